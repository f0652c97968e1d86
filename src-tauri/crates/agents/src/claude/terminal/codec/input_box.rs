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
    /// The beginning of the stored draft that is not in the box yet, because the plugin has not
    /// connected or a dialog is open.
    missing: String,
    /// The beginning of the stored draft that the plugin is putting into the box at this moment.
    filling: Option<String>,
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

impl InputBox {
    pub(super) fn new(stored: String) -> Self {
        let mut input_box = Self::default();
        input_box.add_stored(&stored);
        input_box
    }

    /// Notes that the engine's store has this text in front of the draft that is in the box.
    pub(super) fn add_stored(&mut self, text: &str) {
        self.stored.insert_str(0, text);
        self.missing.insert_str(0, text);
    }

    /// Whether the plugin is putting the stored draft back at this moment.
    pub(super) fn is_restoring(&self) -> bool {
        self.filling.is_some()
    }

    /// Whether stopping the process would lose any of the user's input.
    pub(super) fn holds_unsaved_input(&self) -> bool {
        let is_stored =
            self.is_restored() && self.stored == self.full_text() && !self.may_be_shell_prompt;
        self.has_stash || !(self.text.is_empty() || is_stored || self.is_restoring())
    }

    /// Puts the stored draft back into the box, unless that has been done.
    pub(super) fn restore(&mut self, out: &mut CodecOutput) {
        if !self.missing.is_empty() && !self.is_restoring() {
            let text = mem::take(&mut self.missing);
            self.filling = Some(text.clone());
            Command::Fill { text }.send(out);
        }
    }

    /// Notes that the plugin has not put the stored draft back, so that it must be asked again.
    pub(super) fn abandon_restoring(&mut self) {
        self.missing.extend(self.filling.take());
    }

    /// Handles the result of putting the stored draft back.
    pub(super) fn finish_restoring(&mut self, result: &Value, out: &mut CodecOutput) {
        if result["isFilled"] != true {
            return self.abandon_restoring();
        }
        self.filling = None;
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
        if self.is_restored() && draft != self.stored {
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

    fn is_restored(&self) -> bool {
        self.missing.is_empty() && !self.is_restoring()
    }

    /// The text in the box, with a restored draft in place of its label.
    fn full_text(&self) -> String {
        match &self.collapsed {
            Some((label, draft)) => self.text.replacen(label, draft, 1),
            None => self.text.clone(),
        }
    }
}
