//! Distinguishes a session's move to another folder from a `cd` in its shell.
//!
//! Each record has the `cwd` of the agent's shell. A `cd` changes that while a command runs, so the
//! change first shows in a tool result or in the reply around it. A move (a resume in another
//! folder, or `/cd`) changes it between two turns, so the change first shows in a user's message.

use std::path::Path;

use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use smoor_core::session::FolderHistory;

use super::RecordType;
use super::outline::RecordOutline;
use crate::claude::project_folder_name;

/// Builds the history of a session's working folders. This is stored between scans, so the
/// serialized names must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FolderTracker {
    history: FolderHistory,
    /// The `cwd` of the latest message.
    shell_folder: Option<String>,
    /// Whether any record has named the working folder after which the transcript's own folder is
    /// named.
    has_seen_project: bool,
}

impl FolderTracker {
    pub(super) fn history(&self) -> &FolderHistory {
        &self.history
    }

    /// Whether a record names a different working folder than the session's latest message did.
    pub(super) fn is_in_another_folder(&self, record: &RecordOutline) -> bool {
        record.cwd.is_some() && record.cwd.as_deref() != self.shell_folder.as_deref()
    }

    /// Updates the history of the session's working folders from one record. `project_folder` is
    /// the name of the folder that holds the transcript, and `last_message` is the time of the
    /// newest message before this record.
    pub(super) fn add(
        &mut self,
        record: &RecordOutline,
        line: &[u8],
        project_folder: &str,
        last_message: Option<Timestamp>,
    ) {
        let cwd = record.cwd.as_deref();
        let Some(cwd) = cwd.filter(|_| self.is_in_another_folder(record)) else {
            return;
        };
        // When Claude Code resumes an unfinished turn, it writes a synthetic reply that is already
        // in the new folder. That reply must not hide the move.
        let message = record.message.as_ref();
        let is_synthetic = message.is_some_and(|message| message.is_synthetic());
        let is_message = record.is_main_message() && !is_synthetic;
        // A record that is written a second time keeps its old time and folder.
        let is_new = record.timestamp >= last_message;
        let is_user_message = is_message && record.kind == RecordType::User;
        let is_move = is_user_message && is_new && !self.is_from_shell(cwd, line);
        // A fork can begin in its parent's folder, and a tool can move a session into a worktree.
        // In both cases, Claude Code files the transcript under the new folder.
        let reaches_project = !self.has_seen_project && project_folder_name(cwd) == project_folder;
        self.has_seen_project |= reaches_project;
        if is_move || reaches_project || self.history.latest().is_none() {
            self.history.enter(Path::new(cwd), record.timestamp);
        }
        if is_message {
            self.shell_folder = Some(cwd.to_owned());
        }
    }

    /// Whether a user record is a tool result, or a `!` command that may have changed the folder.
    fn is_from_shell(&self, cwd: &str, line: &[u8]) -> bool {
        let contains = |text: &str| memmem::find(line, text.as_bytes()).is_some();
        let session_folder = self.history.latest();
        let is_subfolder = session_folder.is_some_and(|folder| Path::new(cwd).starts_with(folder));
        contains("\"tool_use_id\"") || (contains("\"<bash-") && (is_subfolder || contains("cd ")))
    }
}
