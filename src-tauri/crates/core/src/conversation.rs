//! A conversation as a person reads it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fallback::or_fallback;

/// Of a tool's call and of its result, an entry holds this much.
pub const CALL_CHARACTERS: usize = 100_000;
pub const RESULT_CHARACTERS: usize = 4_000;

/// In a view, of any one text. More would stall the window.
const VIEW_CHARACTERS: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Entry {
    /// The same whether the entry was streamed or read from the transcript.
    pub id: String,
    #[serde(deserialize_with = "or_fallback")]
    pub role: Role,
    pub text: String,
    #[ts(type = "string | null")]
    pub at: Option<Timestamp>,
    /// Only the entries of a page have one.
    #[serde(
        default,
        deserialize_with = "or_fallback",
        skip_serializing_if = "Option::is_none"
    )]
    #[ts(optional)]
    pub detail: Option<Detail>,
}

/// An image is a `data:` URL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Detail {
    Call(Call),
    Outcome(CallOutcome),
    Image { url: String },
    Compaction,
    Error,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Call {
    pub call: String,
    pub tool: String,
    /// A readable name for the tool, such as "Shell", if the name in `tool` is technical.
    #[serde(default)]
    pub label: Option<String>,
    /// What it is for, in one line.
    pub subject: String,
    #[serde(deserialize_with = "or_fallback")]
    pub kind: CallKind,
    /// All that it was given, but for `changes` and `todos`.
    pub input: String,
    pub changes: Vec<FileChange>,
    pub todos: Vec<Todo>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    #[default]
    Tool,
    /// Its input is Markdown, here and for a subagent.
    Plan,
    Subagent,
}

/// A call can have several.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct CallOutcome {
    pub call: String,
    /// The call did not succeed. Unless `rejection` is set, it ran and failed.
    pub is_error: bool,
    /// Set if the call was not carried out, and so changed nothing.
    #[serde(default, deserialize_with = "or_fallback")]
    pub rejection: Option<Rejection>,
    pub images: Vec<String>,
    /// As they were made, if that says more than the call does.
    pub changes: Vec<FileChange>,
    /// Names its conversation. Until there is one, the call's id may do.
    pub subagent: Option<String>,
}

/// Why a tool call was not carried out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    /// The user said no, or interrupted the prompt.
    Denied,
    /// A rule, a mode, a hook or the sandbox said no.
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FileChange {
    pub path: String,
    /// What else happens to it, as in "deleted".
    pub remark: Option<String>,
    pub added: u32,
    pub removed: u32,
    /// Each line begins with `+`, `-` or a space, or with `@` where lines are left out.
    pub diff: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    InProgress,
    Completed,
    #[serde(other)]
    Pending,
}

/// The tokens that the next request would begin with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ContextUse {
    pub used: u64,
    pub size: Option<u64>,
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
    /// Only a page has these.
    Thinking,
}

impl Entry {
    pub fn new(id: String, role: Role, text: String) -> Self {
        Self {
            id,
            role,
            text,
            at: None,
            detail: None,
        }
    }

    /// With every text within [`VIEW_CHARACTERS`].
    pub fn truncated(mut self) -> Self {
        let (input, changes) = match &mut self.detail {
            Some(Detail::Call(call)) => (Some(&mut call.input), &mut call.changes[..]),
            Some(Detail::Outcome(outcome)) => (None, &mut outcome.changes[..]),
            _ => (None, &mut [][..]),
        };
        for text in changes
            .iter_mut()
            .map(|change| &mut change.diff)
            .chain(input)
            .chain([&mut self.text])
        {
            if let Some((end, _)) = text.char_indices().nth(VIEW_CHARACTERS) {
                *text = format!(
                    "{}\n… {} more bytes are not shown",
                    &text[..end],
                    text.len() - end
                );
            }
        }
        self
    }

    /// All of it that a person can read.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let call = if let Some(Detail::Call(call)) = &self.detail {
            Some(call)
        } else {
            None
        };
        let of_call = call.into_iter().flat_map(|call| {
            let todos = call.todos.iter().map(|todo| &todo.text);
            call.changes
                .iter()
                .map(|change| &change.diff)
                .chain(todos)
                .chain([&call.input])
        });
        of_call.chain([&self.text]).map(String::as_str)
    }
}

impl FileChange {
    pub fn new(path: &str, remark: Option<String>, diff: String) -> Self {
        let count = |mark| diff.lines().filter(|line| line.starts_with(mark)).count() as u32;
        Self {
            path: path.to_owned(),
            remark,
            added: count('+'),
            removed: count('-'),
            diff,
        }
    }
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

/// A terminal, a menu or a notification would obey it, and not show it.
pub fn is_control_character(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
