//! The text that the user has typed into Claude Code's input box and not sent.

use std::mem;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use smoor_core::agent::AgentEvent;

use super::wire::Command;
use crate::CodecOutput;
use crate::common::json::str_or_empty;

/// The label that stands in the input box for a long paste or an image. A plugin can read the label
/// but not the content.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(?:Pasted text|\.\.\.Truncated text|Image|Audio) #\d+[^\[\]]*\]")
        .expect("the pattern is tested")
});

/// Restores the draft of the session's last process, keeps the stored draft up to date, and knows
/// whether the input box holds anything that could not be restored.
#[derive(Default)]
pub(super) struct InputBox {
    /// The draft that the engine has in its store.
    stored: String,
    restoration: Restoration,
    /// The label to which Claude Code collapsed a long restored draft, and that draft.
    collapsed: Option<(String, String)>,
    /// The text in the box when the plugin last reported it.
    text: String,
    /// Whether the box may be a shell prompt, which a plugin can neither see nor restore.
    may_be_shell_prompt: bool,
    /// Whether the user has put a draft aside, where a plugin cannot read it.
    has_stash: bool,
    /// Whether the box's next change is caused by the key that stashes a draft or brings it back.
    was_stash_key_pressed: bool,
}

/// The progress of putting the stored draft back into the box.
#[derive(Default, PartialEq)]
enum Restoration {
    /// The draft is waiting for the plugin to connect, or for a dialog to close.
    Due,
    Requested,
    #[default]
    Done,
}

impl InputBox {
    pub(super) fn new(stored: String) -> Self {
        let restoration = if stored.is_empty() {
            Restoration::Done
        } else {
            Restoration::Due
        };
        Self {
            stored,
            restoration,
            ..Self::default()
        }
    }

    /// Whether the plugin is putting the stored draft back at this moment.
    pub(super) fn is_restoring(&self) -> bool {
        self.restoration == Restoration::Requested
    }

    /// Whether stopping the process would lose any of the user's input.
    pub(super) fn holds_unsaved_input(&self) -> bool {
        let is_stored = self.restoration == Restoration::Done
            && self.stored == self.full_text()
            && !self.may_be_shell_prompt;
        self.has_stash || !(self.text.is_empty() || is_stored || self.is_restoring())
    }

    /// Puts the stored draft back into the box, unless that has been done.
    pub(super) fn restore(&mut self, out: &mut CodecOutput) {
        if self.restoration == Restoration::Due {
            self.restoration = Restoration::Requested;
            let text = self.stored.clone();
            Command::Fill { text }.send(out);
        }
    }

    /// Handles the result of putting the stored draft back.
    pub(super) fn finish_restoring(&mut self, result: &Value, out: &mut CodecOutput) {
        if result["isFilled"] != true {
            self.restoration = Restoration::Due;
            return;
        }
        self.restoration = Restoration::Done;
        let text = str_or_empty(&result["text"]);
        if PLACEHOLDER.is_match(text) {
            self.collapsed = Some((text.to_owned(), self.stored.clone()));
        }
        self.set_text(text.to_owned(), out);
    }

    /// Handles a change other than an edit. `was_emptied` is true if a submission, a stash or the
    /// like has taken the draft.
    pub(super) fn note_change(&mut self, text: String, was_emptied: bool, out: &mut CodecOutput) {
        if mem::take(&mut self.was_stash_key_pressed) {
            self.has_stash = was_emptied;
        }
        self.may_be_shell_prompt &= !was_emptied;
        self.set_text(text, out);
    }

    /// Records the text in the box, and stores as much of it as can be restored.
    pub(super) fn set_text(&mut self, text: String, out: &mut CodecOutput) {
        self.text = text;
        let draft = PLACEHOLDER.replace_all(&self.full_text(), "").into_owned();
        if self.restoration == Restoration::Done && draft != self.stored {
            self.stored.clone_from(&draft);
            out.events.push(AgentEvent::Draft(draft));
        }
    }

    pub(super) fn note_shell_mode(&mut self) {
        self.may_be_shell_prompt = true;
    }

    pub(super) fn note_stash_key(&mut self) {
        self.was_stash_key_pressed = true;
    }

    /// Notes that the user has sent a message, after which Claude Code brings a stashed draft back.
    pub(super) fn note_submission(&mut self) {
        self.has_stash = false;
    }

    /// The text in the box, with a restored draft in place of its label.
    fn full_text(&self) -> String {
        match &self.collapsed {
            Some((label, draft)) => self.text.replacen(label, draft, 1),
            None => self.text.clone(),
        }
    }
}
