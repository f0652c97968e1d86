//! A conversation in the vendor-neutral form that Smoor displays, and helpers for shortening text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fallback::or_fallback;

/// The most characters of a tool call's input that are kept in an entry of a conversation.
pub const CALL_CHARACTERS: usize = 100_000;
/// The most characters of a tool's result that are kept in an entry of a conversation.
pub const RESULT_CHARACTERS: usize = 4_000;

/// The most characters of any one text that are sent to the window. More would stall the window.
const VIEW_CHARACTERS: usize = 100_000;

/// One item of a conversation, such as a message, a tool call or a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Entry {
    /// An id that is the same whether the entry was streamed or read from the transcript.
    pub id: String,
    #[serde(deserialize_with = "or_fallback")]
    pub role: Role,
    pub text: String,
    #[ts(type = "string | null")]
    pub at: Option<Timestamp>,
    /// Structured details for display, such as a tool call's diff. An entry has them only if it was
    /// read as part of a page of the transcript.
    #[serde(
        default,
        deserialize_with = "or_fallback",
        skip_serializing_if = "Option::is_none"
    )]
    #[ts(optional)]
    pub detail: Option<Detail>,
}

/// The structured details with which the window displays an entry of a conversation, such as a tool
/// call or an image. The `url` of an image is a `data:` URL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Detail {
    Call(Call),
    Outcome(CallOutcome),
    Image {
        url: String,
    },
    Compaction,
    Error,
    /// The entry is a notice whose text is Markdown, such as the report of a slash command.
    Markdown,
}

/// A call that the model made to a tool.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Call {
    /// The id of the tool call, by which its results refer to the call.
    pub call: String,
    pub tool: String,
    /// A readable name for the tool, such as "Shell", if the name in `tool` is technical.
    #[serde(default)]
    pub label: Option<String>,
    /// A one-line summary of what the call is for.
    pub subject: String,
    #[serde(deserialize_with = "or_fallback")]
    pub kind: CallKind,
    #[serde(default, deserialize_with = "or_fallback")]
    pub action: CallAction,
    /// The file that the call reads, if it reads one.
    #[serde(default)]
    pub file: Option<String>,
    /// The tool call's complete input as text, apart from file changes and to-do items, which have
    /// their own fields.
    pub input: String,
    pub changes: Vec<FileChange>,
    pub todos: Vec<Todo>,
}

/// How a tool call is displayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    #[default]
    Tool,
    /// The call proposes a plan, and its input is Markdown.
    Plan,
    /// The call starts a subagent, and its input is Markdown.
    Subagent,
}

/// What a tool call does, in terms that are the same for every agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CallAction {
    Read,
    /// The call searches files or the web.
    Search,
    Command,
    Edit,
    /// The call asks the user questions. Its input is the questions, and its result the answers.
    Question,
    #[default]
    Other,
}

/// A result of a tool call. One call can have several results.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct CallOutcome {
    /// The id of the call that this outcome belongs to.
    pub call: String,
    /// Whether the call did not succeed. Unless `rejection` is set, the tool ran and failed.
    pub is_error: bool,
    /// Why the call was not carried out, if it was not. A rejected call changed nothing.
    #[serde(default, deserialize_with = "or_fallback")]
    pub rejection: Option<Rejection>,
    pub images: Vec<String>,
    /// The file changes as the tool actually made them, if the tool's result describes them better
    /// than its input does.
    pub changes: Vec<FileChange>,
    /// The name under which to request the conversation of the subagent that this call started.
    /// Until this name is known, the call's id may work in its place.
    pub subagent: Option<String>,
}

/// Why a tool call was not carried out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    /// The user denied the call, or interrupted the permission prompt.
    Denied,
    /// A permission rule, a mode, a hook or the sandbox blocked the call.
    Blocked,
}

/// A change to one file, as a diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FileChange {
    pub path: String,
    /// What happens to the file apart from the changed lines, such as "deleted".
    pub remark: Option<String>,
    pub added: u32,
    pub removed: u32,
    /// The changed lines. Each line begins with `+`, `-` or a space, or with `@` where lines are
    /// omitted.
    pub diff: String,
    /// Whether the positions of the lines in the file are known. If they are, the diff begins at
    /// line 1, and each `@@ -OLD +NEW @@` line gives the numbers of the line that follows it.
    #[serde(default)]
    pub is_numbered: bool,
}

/// An item of the agent's to-do list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

/// The progress of an item of the agent's to-do list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[serde(alias = "inProgress")]
    InProgress,
    Completed,
    #[serde(other)]
    Pending,
}

/// How much of the model's context window a conversation fills.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ContextUse {
    /// The number of tokens with which the next request would begin.
    pub used: u64,
    /// The size of the context window in tokens, if it is known.
    pub size: Option<u64>,
}

/// Who or what produced an entry of a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    ToolCall,
    ToolResult,
    /// A report from the agent's program rather than the model, such as an error, a compaction or
    /// an interrupt.
    Notice,
    /// The model's reasoning. Such entries are included only when a transcript is read in pages.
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

    /// Shortens each of the entry's texts to a length that the window can display.
    pub fn truncated(mut self) -> Self {
        let (input, changes) = match &mut self.detail {
            Some(Detail::Call(call)) => (Some(&mut call.input), &mut call.changes[..]),
            Some(Detail::Outcome(outcome)) => (None, &mut outcome.changes[..]),
            _ => (None, &mut [][..]),
        };
        let diffs = changes.iter_mut().map(|change| &mut change.diff);
        for text in diffs.chain(input).chain([&mut self.text]) {
            if let Some((end, _)) = text.char_indices().nth(VIEW_CHARACTERS) {
                let omitted = text.len() - end;
                *text = format!("{}\n… {omitted} more bytes are not shown", &text[..end]);
            }
        }
        self
    }
}

impl FileChange {
    /// Creates the description of a change to one file, and counts the lines that `diff` adds and
    /// removes.
    pub fn new(path: &str, remark: Option<String>, diff: String) -> Self {
        let count = |mark| diff.lines().filter(|line| line.starts_with(mark)).count() as u32;
        Self {
            path: path.to_owned(),
            remark,
            added: count('+'),
            removed: count('-'),
            diff,
            is_numbered: false,
        }
    }

    /// Declares that the diff's line numbers are those of the file.
    pub fn numbered(self) -> Self {
        Self {
            is_numbered: true,
            ..self
        }
    }
}

impl Role {
    /// Whether an entry with this role replaces the partial reply that was being streamed. A
    /// streamed text ends either as a complete reply, or with a notice such as that of a retry.
    pub fn ends_draft(self) -> bool {
        matches!(self, Self::Assistant | Self::Notice)
    }
}

/// Returns the first `limit` characters of `text`, with an ellipsis if there were more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// Condenses `text` into one short line that can serve as a title.
pub fn headline(text: &str) -> String {
    const LENGTH: usize = 100;
    let words: Vec<&str> = text.split_whitespace().take(LENGTH).collect();
    clip(&words.join(" "), LENGTH)
}

/// Formats a number of turns, such as "1 turn" or "2 turns".
pub fn turns(count: u32) -> String {
    format!("{count} turn{}", if count == 1 { "" } else { "s" })
}

/// Whether a terminal, a menu or a notification would act on this character instead of showing it.
/// That includes the Unicode characters that change the direction of text.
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
