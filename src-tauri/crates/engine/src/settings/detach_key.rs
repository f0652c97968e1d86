//! The key that detaches `smoorctl` from a terminal session.

use std::fmt;

use serde::Deserialize;

/// The letters that cannot be the detach key. With Ctrl, a terminal cannot tell H, I, J and M from
/// Backspace, Tab and Enter, while C and Z interrupt and suspend.
const RESERVED_LETTERS: &str = "chijmz";

/// A key that is pressed with Ctrl, written as in `ctrl+q`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct DetachKey(char);

impl DetachKey {
    /// Returns the key without Ctrl: a lowercase letter, `\` or `]`.
    pub fn character(self) -> char {
        self.0
    }
}

impl Default for DetachKey {
    /// Neither the agents nor tmux use this key, and a shell's line editor ignores it.
    fn default() -> Self {
        Self('\\')
    }
}

impl TryFrom<String> for DetachKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_ascii_lowercase();
        match text.strip_prefix("ctrl+").map(str::parse) {
            Some(Ok(key @ ('a'..='z' | '\\' | ']'))) if !RESERVED_LETTERS.contains(key) => {
                Ok(Self(key))
            }
            _ => Err(
                "expected \"ctrl+\" and then \\, ] or a letter other than c, h, i, j, m and z, \
                 such as \"ctrl+q\"",
            ),
        }
    }
}

impl fmt::Display for DetachKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ctrl+{}", self.0)
    }
}
