//! A conversation as a person reads it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Of a tool's call and of its result, an entry holds this much.
pub const CALL_CHARACTERS: usize = 100_000;
pub const RESULT_CHARACTERS: usize = 4_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Entry {
    /// The same whether the entry was streamed or read from the transcript.
    pub id: String,
    pub role: Role,
    pub text: String,
    #[ts(type = "string | null")]
    pub at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    ToolCall,
    ToolResult,
    /// Said by the agent's program and not by the model: an error, a compaction, an interrupt.
    Notice,
}

impl Role {
    /// Streamed text ends as a reply, or is dropped with a notice such as that of a retry.
    pub fn ends_draft(self) -> bool {
        matches!(self, Self::Assistant | Self::Notice)
    }
}

/// The first `limit` characters of `text`, with an ellipsis if there were more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// `text` as one short line, fit for a title.
pub fn headline(text: &str) -> String {
    const LENGTH: usize = 100;
    let words: Vec<&str> = text.split_whitespace().take(LENGTH).collect();
    clip(&words.join(" "), LENGTH)
}

/// As in "1 turn".
pub fn turns(count: u32) -> String {
    format!("{count} turn{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters_and_not_bytes() {
        assert_eq!(clip("日本語のテキスト", 3), "日本語…");
        assert_eq!(clip("日本語", 3), "日本語");
    }

    #[test]
    fn a_headline_is_one_line() {
        assert_eq!(headline("  Fix\r\n\tthe   test\n"), "Fix the test");
        assert_eq!(headline(&"a".repeat(500)), format!("{}…", "a".repeat(100)));
    }
}
