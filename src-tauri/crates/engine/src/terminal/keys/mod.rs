//! What a client's terminal sends: the user's keys, and the terminal's own reports.

mod held;
mod reader;
#[cfg(test)]
mod tests;

pub(super) use self::held::HeldKeys;
pub(super) use self::reader::KeyReader;

/// The most input that can wait for an agent. More is taken only once the agent has read some.
pub(super) const MAX_WAITING_BYTES: usize = 4 << 20;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// One key, a run of typed text, a paste or a report.
pub(super) struct Key {
    pub(super) kind: KeyKind,
    /// The bytes that the client's terminal sent.
    pub(super) bytes: Vec<u8>,
}

/// What a [`Key`] means, as far as holding it for an agent that is not ready is concerned.
#[derive(PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(super) enum KeyKind {
    /// Typed or pasted text, in UTF-8.
    Text(Vec<u8>),
    Enter,
    Backspace,
    /// Ctrl+C.
    Cancel,
    /// Esc or Ctrl+D, which can open a dialog or end the agent.
    Leave,
    /// Ctrl+Z. It is never passed on, because no shell could resume the agent.
    Suspend,
    /// Any other key, such as an arrow.
    Other,
    /// A report of the mouse, the focus, the colour scheme or the release of a key.
    Report,
    /// A late answer to one of the client's own queries, which the agent has not asked for.
    Answer,
}

impl Key {
    /// Whether the user has pressed a key that is meant for the agent.
    pub(super) fn is_typed(&self) -> bool {
        !matches!(
            self.kind,
            KeyKind::Report | KeyKind::Answer | KeyKind::Suspend
        )
    }
}
