//! Judges whether Codex's UI may hold text that the user has not sent.
//!
//! Codex reports neither its message box nor its queue, so the judgement rests on the user's keys
//! and errs towards "it may". Enter alone proves nothing, since it can also complete a file's name
//! or add a line. Text counts as gone only when the server shows its effect, or when the keys can
//! have left nothing but the name of a slash command.

use std::mem;

use super::keys::Key;
use super::status::UiStatus;
use crate::codex::protocol::UiAction;

/// How many typed bytes are remembered. A longer draft cannot be seen to be erased key by key.
const MAX_REMEMBERED: usize = 1024;
/// How many characters from the end of a line must be found in the message that it became.
const ENDING_LENGTH: usize = 4;

/// What is known about the UI's message box and its queue of messages.
#[derive(Default)]
pub(super) struct DraftTracker {
    status: UiStatus,
    /// What has been typed since the last Enter.
    line: Line,
    /// The last line that was ended with Enter or Tab, until its effect is seen.
    submitted: Option<Submission>,
    /// Whether Tab was pressed during a turn, so that messages can be waiting in any order.
    may_have_queue: bool,
    /// Whether the menu of a slash command or of a plan may be taking the keys.
    may_be_in_menu: bool,
    /// Whether a view or a search may be open, which Ctrl+C would close in place of the draft.
    may_be_in_view: bool,
    /// The keys that were pressed in the open dialog since its last possible answer. The UI reports
    /// the end of a dialog late, so these may have reached the message box.
    late_keys: Option<Vec<Key>>,
}

#[derive(Default)]
struct Line {
    /// The characters that were typed last, with no other key between them.
    typed: String,
    rest: Rest,
}

/// What the message box may hold apart from the characters that were typed last.
#[derive(Default, PartialEq)]
enum Rest {
    #[default]
    Nothing,
    /// An earlier message, which has not been edited.
    Recalled,
    Unknown,
}

struct Submission {
    /// The end of the line's last word.
    ending: String,
    /// Whether the line may be a slash command, a shell command or a choice in a menu.
    may_be_command: bool,
}

impl DraftTracker {
    pub(super) fn may_hold_text(&self) -> bool {
        !self.line.is_empty() || self.submitted.is_some() || self.may_have_queue
    }

    pub(super) fn on_key(&mut self, key: Key) {
        if self.status.takes_text() {
            self.press(key);
        } else {
            self.press_in_dialog(key);
        }
    }

    pub(super) fn on_status(&mut self, status: UiStatus) {
        self.status = status;
        if status == UiStatus::Done {
            self.may_have_queue = false;
        }
        if status.takes_text() {
            for key in self.late_keys.take().unwrap_or_default() {
                self.press(key);
            }
        }
    }

    pub(super) fn on_action(&mut self, action: &UiAction) {
        match action {
            UiAction::Message { text, has_images } => {
                // The pasted path of an image is not in the message's text.
                let is_last = |line: &mut Submission| *has_images || text.contains(&line.ending);
                if self.submitted.take_if(is_last).is_some() {
                    self.may_be_in_menu = false;
                }
            }
            UiAction::Command => {
                self.submitted.take_if(|line| line.may_be_command);
                if self.may_be_in_menu && self.line.is_menu_shortcut() {
                    self.line = Line::default();
                }
            }
            UiAction::Plan => self.may_be_in_menu = true,
            UiAction::Rewind => self.line.rest = Rest::Unknown,
        }
    }

    fn press_in_dialog(&mut self, key: Key) {
        match (key, &mut self.late_keys) {
            (Key::Previous | Key::Move | Key::Tab, _) => {}
            (Key::Enter | Key::Escape | Key::Cancel, _) | (_, None) => {
                self.late_keys = Some(Vec::new());
            }
            (_, Some(keys)) if keys.len() < MAX_REMEMBERED => keys.push(key),
            (_, Some(keys)) => *keys = vec![Key::Other],
        }
    }

    fn press(&mut self, key: Key) {
        let line = &mut self.line;
        match key {
            // In an empty box, a question mark shows the shortcuts.
            Key::Text('?') if line.is_empty() => {}
            Key::Text(character) => line.push(character),
            Key::Backspace => line.erase(),
            Key::DeleteLine if line.rest == Rest::Nothing && !line.typed.contains('\n') => {
                line.typed.clear();
            }
            Key::Previous if line.is_empty() && !self.may_be_in_menu => line.rest = Rest::Recalled,
            // These keys act on the list of commands, which is open.
            Key::Previous | Key::Move | Key::Tab if line.is_command_name() => {}
            Key::Previous | Key::Move if line.rest == Rest::Recalled => {}
            Key::Previous | Key::Move | Key::Escape | Key::DeleteLine => line.forget_if_filled(),
            Key::View => {
                line.forget_if_filled();
                self.may_be_in_view = true;
            }
            Key::Other => {
                line.forget();
                self.may_be_in_view = true;
            }
            Key::Cancel => self.cancel(),
            Key::Enter => self.submit(),
            Key::Tab => {
                self.may_have_queue |= self.status == UiStatus::Working && !line.is_empty();
                self.submit();
            }
        }
    }

    fn cancel(&mut self) {
        if mem::take(&mut self.may_be_in_view) {
            return;
        }
        self.line = Line::default();
        // During a turn the key can interrupt, which puts unread messages back into the box.
        if self.status != UiStatus::Working {
            self.submitted = None;
            self.may_have_queue = false;
        }
    }

    fn submit(&mut self) {
        let line = mem::take(&mut self.line);
        if line.is_empty() {
            // The last Enter or Tab may have completed a word, and so changed the line's ending.
            if let Some(submitted) = &mut self.submitted {
                submitted.ending.clear();
            }
        } else if line.is_command_name() {
            self.may_be_in_menu = true;
        } else if line.rest != Rest::Recalled {
            self.may_be_in_view = false;
            self.submitted = Some(Submission {
                ending: line.ending(),
                may_be_command: self.may_be_in_menu || line.typed.starts_with(['/', '!']),
            });
        }
    }
}

impl Line {
    fn is_empty(&self) -> bool {
        self.typed.is_empty() && self.rest == Rest::Nothing
    }

    /// Whether the line is a slash and part of a command's name, and nothing else.
    fn is_command_name(&self) -> bool {
        let is_name = |name: &str| {
            name.chars()
                .all(|letter| letter.is_alphabetic() || letter == '-')
        };
        self.rest == Rest::Nothing && self.typed.strip_prefix('/').is_some_and(is_name)
    }

    /// Whether the line may be the numbers of menu items, and one letter that confirms the last.
    fn is_menu_shortcut(&self) -> bool {
        let after_numbers = self
            .typed
            .trim_start_matches(|digit: char| digit.is_ascii_digit());
        self.rest == Rest::Nothing && after_numbers.len() <= 1
    }

    fn ending(&self) -> String {
        let word = self
            .typed
            .split_whitespace()
            .next_back()
            .unwrap_or_default();
        let skipped = word.chars().count().saturating_sub(ENDING_LENGTH);
        // A character that was cut in two on its way here is not the one that Codex has received.
        let ending = word.chars().skip(skipped);
        ending
            .take_while(|letter| *letter != char::REPLACEMENT_CHARACTER)
            .collect()
    }

    fn push(&mut self, character: char) {
        if self.rest == Rest::Recalled || self.typed.len() >= MAX_REMEMBERED {
            self.forget();
        }
        self.typed.push(character);
    }

    fn erase(&mut self) {
        if self.typed.pop().is_none() {
            self.forget_if_filled();
        }
    }

    /// Notes that the box may now hold any text.
    fn forget(&mut self) {
        self.typed.clear();
        self.rest = Rest::Unknown;
    }

    fn forget_if_filled(&mut self) {
        if !self.is_empty() {
            self.forget();
        }
    }
}
