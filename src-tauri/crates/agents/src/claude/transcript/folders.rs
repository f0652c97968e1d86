//! Tells a session's move to another folder from a `cd` in its shell.
//!
//! Each record has the `cwd` of the agent's shell. A `cd` changes that while a command runs, so the
//! change first shows in a tool's result or in the reply around it. A move (a resume in another
//! folder, or `/cd`) changes it between two turns, so the change first shows in a prompt.

use std::path::Path;

use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use smoor_core::session::FolderHistory;

use super::Kind;
use super::brief::Brief;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct FolderTracker {
    history: FolderHistory,
    /// The `cwd` of the latest message.
    shell_folder: Option<String>,
    /// A record has named the folder that the transcript is filed under.
    has_seen_project: bool,
}

impl FolderTracker {
    pub(super) fn history(&self) -> &FolderHistory {
        &self.history
    }

    /// Whether this record names another folder than the latest message did.
    pub(super) fn differs(&self, brief: &Brief) -> bool {
        brief.cwd.is_some() && brief.cwd.as_deref() != self.shell_folder.as_deref()
    }

    /// `last_message` is the time of the newest message before this record.
    pub(super) fn add(
        &mut self,
        brief: &Brief,
        line: &[u8],
        project_folder: &str,
        last_message: Option<Timestamp>,
    ) {
        let Some(cwd) = brief.cwd.as_deref().filter(|_| self.differs(brief)) else {
            return;
        };
        // Claude Code writes a reply of its own when it resumes an unfinished turn, already in the new folder.
        let is_message = matches!(brief.kind, Kind::User | Kind::Assistant)
            && !brief.is_sidechain()
            && !brief
                .message
                .as_ref()
                .is_some_and(|message| message.is_synthetic());
        // A line that is written a second time keeps its time and its folder.
        let is_new = brief.timestamp >= last_message;
        let is_move =
            is_message && is_new && brief.kind == Kind::User && !self.is_from_shell(cwd, line);
        // A fork can begin with its parent's folder, and a tool can move a session into a worktree.
        // Either way Claude Code files the transcript under the new folder.
        let reaches_project = !self.has_seen_project && folder_name(cwd) == project_folder;
        self.has_seen_project |= reaches_project;
        if is_move || reaches_project || self.history.latest().is_none() {
            self.history.enter(Path::new(cwd), brief.timestamp);
        }
        if is_message {
            self.shell_folder = Some(cwd.to_owned());
        }
    }

    /// Whether a user's record is a tool's result, or a `!` command that may have changed the folder.
    fn is_from_shell(&self, cwd: &str, line: &[u8]) -> bool {
        let has = |text: &str| memmem::find(line, text.as_bytes()).is_some();
        let is_inside = self
            .history
            .latest()
            .is_some_and(|folder| Path::new(cwd).starts_with(folder));
        has("\"tool_use_id\"") || (has("\"<bash-") && (is_inside || has("cd ")))
    }
}

/// The name of a folder under `projects/`. This loses information, so it is never turned back into a path.
pub(crate) fn folder_name(cwd: &str) -> String {
    let kept = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii_alphanumeric)
            .map_or('-', char::from)
    };
    cwd.encode_utf16().map(kept).collect()
}
