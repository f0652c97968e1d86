//! The user's own flags for a session, which every process of the session is given. Each option is
//! one word, in which any value is joined to its flag by `=`.

use serde_json::{Value, json};

use crate::common::json::strip_byte_order_mark;

const SETTINGS_FLAG: &str = "--settings";
const WORKTREE_FLAG: &str = "--worktree";

/// The flags that restrict nothing, and that only the terminal UI can follow.
const TERMINAL_ONLY_FLAGS: [&str; 7] = [
    "--ax-screen-reader",
    "--ide",
    "--prompt-suggestions",
    "--rc",
    "--remote-control",
    "--teammate-mode",
    WORKTREE_FLAG,
];

/// Returns the options that apply to a chat session.
pub(super) fn for_chat(options: &[String]) -> Vec<String> {
    without(options, &TERMINAL_ONLY_FLAGS)
}

/// Whether the options ask Claude Code to begin its conversation in a new git worktree.
pub(super) fn wants_worktree(options: &[String]) -> bool {
    options
        .iter()
        .any(|option| flag_of(option) == WORKTREE_FLAG)
}

/// Returns the options with which the terminal UI resumes a conversation. A resumed conversation
/// returns to its worktree without being told.
pub(super) fn for_resume(options: &[String]) -> Vec<String> {
    without(options, &[WORKTREE_FLAG])
}

/// Separates the user's `--settings`, if it is inline JSON, from the other options, so that Smoor's
/// own settings can be added to it: Claude Code uses only the last such option.
///
/// A settings file stays in the options, and so replaces Smoor's settings. A copy of the file would
/// not be equivalent, because the paths in its permission rules are relative to its location.
pub(super) fn split_inline_settings(options: &[String]) -> (Value, Vec<String>) {
    match users_settings(options).and_then(parse_settings) {
        Some(settings) => (settings, without(options, &[SETTINGS_FLAG])),
        None => (json!({}), options.to_vec()),
    }
}

/// The value of the user's `--settings` option, which is either JSON or the path of a file.
pub(super) fn users_settings(options: &[String]) -> Option<&str> {
    let mut last_first = options.iter().rev();
    last_first.find_map(|option| option.strip_prefix(SETTINGS_FLAG)?.strip_prefix('='))
}

pub(super) fn parse_settings(text: &str) -> Option<Value> {
    let settings = serde_json::from_str(strip_byte_order_mark(text)).ok();
    settings.filter(Value::is_object)
}

fn without(options: &[String], flags: &[&str]) -> Vec<String> {
    let is_kept = |option: &&String| !flags.contains(&flag_of(option));
    options.iter().filter(is_kept).cloned().collect()
}

fn flag_of(option: &str) -> &str {
    option.split('=').next().unwrap_or_default()
}
