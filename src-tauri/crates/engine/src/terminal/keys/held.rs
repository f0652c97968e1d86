//! The keys that the user types while the agent's UI cannot take them.
//!
//! The user cannot see what these keys do, so they are reduced to the one thing that is safe to do
//! blind: writing a message, and sending it.
//!
//! - A key that comes before any text only wakes the session. So Enter cannot send a restored
//!   draft, and Backspace cannot shorten one.
//! - Text is delivered as a paste, which no dialog takes for its answer.
//! - Only the first Enter sends. Whatever follows is left in the message field, because the turn
//!   may open a prompt.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::{Key, KeyKind, PASTE_END, PASTE_START};

/// How long a UI is given after it has shown a paste or a sent message. Both agents take an Enter
/// that closely follows text for a line break within that text.
const SETTLE_TIME: Duration = Duration::from_millis(400);
/// How long to wait for a UI that shows nothing in response to a paste or a sent message.
const ECHO_TIMEOUT: Duration = Duration::from_secs(2);

/// The number of steps from which editing keys are dropped. Each step takes time to deliver.
const MAX_STEPS: usize = 32;
/// The most white space that is kept in front of a message.
const MAX_LEADING_SPACE_BYTES: usize = 256;

/// The keys that wait for an agent's UI, as the steps in which they will be delivered.
#[derive(Default)]
pub(in crate::terminal) struct HeldKeys {
    steps: VecDeque<Step>,
    /// The number of bytes that have been held since there were last none.
    size: usize,
    /// Whether the text is only to be put into the message field, whatever keys follow it.
    is_draft: bool,
    /// The wait that follows the delivery of a step.
    pause: Option<Pause>,
}

enum Step {
    Text(Vec<u8>),
    /// A key that edits the text before it, such as an arrow.
    Edit(Vec<u8>),
    Send,
}

#[derive(Clone, Copy)]
struct Pause {
    until: Instant,
    has_seen_echo: bool,
}

impl HeldKeys {
    pub(in crate::terminal) fn size(&self) -> usize {
        self.size
    }

    /// Whether the user has written something that has not been delivered.
    pub(in crate::terminal) fn has_message(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Text(text) => !text.trim_ascii_start().is_empty(),
            Step::Edit(_) => false,
            Step::Send => true,
        })
    }

    /// Returns the text that has not been delivered, if there is any.
    pub(in crate::terminal) fn text(&self) -> Option<String> {
        let parts = self.steps.iter().map(|step| match step {
            Step::Text(text) => text.as_slice(),
            Step::Edit(_) => b"",
            Step::Send => b"\n",
        });
        let text = String::from_utf8_lossy(&parts.collect::<Vec<_>>().concat()).replace('\r', "\n");
        let is_unprintable =
            |character: char| character.is_control() && !"\n\t".contains(character);
        let text = text.replace(is_unprintable, "");
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(in crate::terminal) fn hold(&mut self, key: Key) {
        let is_sent = self.steps.iter().any(|step| matches!(step, Step::Send));
        let has_message = self.has_message();
        if !has_message && self.size > MAX_LEADING_SPACE_BYTES {
            self.steps.clear();
            self.size = 0;
        }
        self.is_draft &= has_message;
        let is_open = has_message && !self.is_draft;
        let can_edit = is_open && !is_sent && self.steps.len() < MAX_STEPS;
        self.size += key.bytes.len();
        match (key.kind, self.steps.back_mut()) {
            (KeyKind::Text(text), _) => self.push_text(&text),
            (KeyKind::Enter, _) if is_sent => self.push_text(b"\n"),
            (KeyKind::Enter, _) if is_open => self.steps.push_back(Step::Send),
            (KeyKind::Backspace, Some(Step::Text(text))) => {
                let is_first_byte = |byte: &u8| byte & 0xc0 != 0x80;
                text.truncate(text.iter().rposition(is_first_byte).unwrap_or(0));
            }
            (KeyKind::Backspace | KeyKind::Other, last) if can_edit => match last {
                Some(Step::Edit(keys)) => keys.extend(key.bytes),
                _ => self.steps.push_back(Step::Edit(key.bytes)),
            },
            (KeyKind::Cancel, _) => self.steps.clear(),
            _ => {}
        }
        if self.steps.is_empty() {
            self.size = 0;
        }
    }

    /// Takes a key that the user has typed into a UI that is ready. Returns the key if it can be
    /// written at once, and holds it if it must wait for earlier keys.
    pub(in crate::terminal) fn pass(&mut self, key: Key) -> Option<Key> {
        if self.has_message() && key.is_typed() {
            self.hold(key);
        } else if key.kind == KeyKind::Enter && self.pause.is_some() {
            self.steps.push_back(Step::Send);
        } else {
            return Some(key);
        }
        None
    }

    /// Keeps the text, but no longer sends it. This is for when something has come between the keys
    /// and the message field, such as a dialog for which they may have been meant.
    pub(in crate::terminal) fn keep_as_draft(&mut self) {
        let is_sent_last = matches!(self.steps.back(), Some(Step::Send));
        self.steps
            .truncate(self.steps.len() - usize::from(is_sent_last));
        for step in &mut self.steps {
            if matches!(step, Step::Send) {
                *step = Step::Text(b"\n".to_vec());
            }
        }
        self.is_draft = true;
        self.pause = None;
    }

    /// Puts text that was typed earlier in front of the held keys. The user has not seen that text
    /// in the message field, so nothing that is held is sent.
    pub(in crate::terminal) fn prepend_draft(&mut self, text: &str) {
        self.steps.push_front(Step::Text(text.as_bytes().to_vec()));
        self.size += text.len();
        self.keep_as_draft();
    }

    /// Notes that the UI has written to its screen.
    pub(in crate::terminal) fn note_output(&mut self, now: Instant) {
        if let Some(pause) = self.pause.as_mut().filter(|pause| !pause.has_seen_echo) {
            pause.until = now + SETTLE_TIME;
            pause.has_seen_echo = true;
        }
    }

    /// Returns when [`deliver`](Self::deliver) can go on, if it is waiting.
    pub(in crate::terminal) fn deadline(&self) -> Option<Instant> {
        self.pause.map(|pause| pause.until)
    }

    /// Appends the keys that are due to `input`. Text is marked as a paste if the UI supports that.
    pub(in crate::terminal) fn deliver(
        &mut self,
        now: Instant,
        marks_pastes: bool,
        input: &mut Vec<u8>,
    ) {
        if self.pause.is_some_and(|pause| now < pause.until) {
            return;
        }
        self.pause = None;
        if !self.has_message() {
            *self = Self::default();
            return;
        }
        match self.steps.pop_front() {
            Some(Step::Text(text)) if marks_pastes => {
                input.extend([PASTE_START, &text, PASTE_END].concat());
            }
            Some(Step::Text(bytes) | Step::Edit(bytes)) => input.extend(bytes),
            Some(Step::Send) => input.push(b'\r'),
            None => {}
        }
        self.pause = Some(Pause {
            until: now + ECHO_TIMEOUT,
            has_seen_echo: false,
        });
    }

    fn push_text(&mut self, text: &[u8]) {
        let mut text = text.to_vec();
        text.retain(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        match self.steps.back_mut() {
            Some(Step::Text(earlier)) => earlier.append(&mut text),
            _ => self.steps.push_back(Step::Text(text)),
        }
    }
}
