//! Where an agent keeps its sessions' files.

use std::io;
use std::path::{Path, PathBuf};

use smoor_core::SessionId;

use crate::BaseReference;

/// Maps between sessions and the files in an agent's home.
///
/// A *history file* is any file that Smoor reads for titles or usage. A *transcript* is a history
/// file from which the agent can resume a session.
pub trait HomeLayout {
    /// The names of files whose presence shows that a folder is a home of this agent.
    fn home_markers(&self) -> &'static [&'static str];

    /// The files and folders that hold the agent's history. They need not exist.
    fn history_roots(&self) -> Vec<PathBuf>;

    /// Whether Smoor reads this file for titles or usage. The file is at or under one of the
    /// [history roots](Self::history_roots).
    fn is_history_file(&self, path: &Path) -> bool;

    /// Whether the agent might resume a session from this file.
    fn is_transcript(&self, path: &Path) -> bool;

    /// The session that a file belongs to, if the file's path shows it.
    fn session_of(&self, path: &Path) -> Option<SessionId>;

    /// A name for a session's file that stays the same when the agent moves or compresses the file.
    /// If a session has several transcripts, the one whose name sorts last is current.
    fn stable_name(&self, path: &Path) -> Option<String>;

    /// Lists every transcript of a session.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>>;

    /// Lists the other files that belong to a transcript's session, such as subagents' transcripts
    /// and saved tool results.
    fn companions(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Finds the file of the subagent that an entry of `transcript` refers to as `name`.
    fn subagent_file(&self, transcript: &Path, name: &str) -> io::Result<Option<PathBuf>>;

    /// Returns the ending of a subagent's file name that stays the same when the agent moves or
    /// compresses the file. Smoor finds the vault's copy by that ending after the agent has deleted
    /// the original.
    fn subagent_name_suffix(&self, name: &str) -> String {
        format!("-{name}.jsonl")
    }

    /// Finds the file that holds the earlier history of a forked transcript.
    fn find_base(&self, _base: &BaseReference) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Whether the agent deletes transcripts that have gone unused for some time.
    fn deletes_old_transcripts(&self) -> bool;

    /// If `folder` is in a place where the agent creates git worktrees, returns what the path alone
    /// says about the worktree's repository. This still works after the worktree is deleted.
    fn worktree_origin(&self, folder: &Path) -> Option<WorktreeOrigin>;
}

/// What the path of a worktree says about the repository that the worktree was made from.
#[derive(Debug, Clone, PartialEq)]
pub enum WorktreeOrigin {
    /// The worktree was made from the checkout at this path.
    Checkout(PathBuf),
    /// Only the repository's name is known. This path ends in that name, and is the same for all of
    /// the repository's worktrees, so it can stand in for a repository that is not found.
    Named(PathBuf),
}
