//! The ways in which creating or removing a worktree can fail, and how clients are told of them.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use smoor_api::ApiError;
use smoor_core::Refusal;
use smoor_system::subprocess::SubprocessError;
use thiserror::Error;

use super::contents::LocalItem;

/// How many files or other items are listed by name in the refusal to remove a worktree. The rest
/// are only counted.
const MAX_LISTED_ITEMS: usize = 5;

/// A failure of a git command, or of the file operations around it.
///
/// Each message completes a sentence such as "Git could not create the worktree: …". The messages
/// can contain a worktree's name, which comes from the user's first message, so they must not be
/// logged.
#[derive(Debug, Error)]
pub(crate) enum GitError {
    #[error("git was not found on the PATH. Install git, then try again.")]
    NotInstalled,
    #[error("git could not be run in {} ({source}).", folder.display())]
    CannotRun { folder: PathBuf, source: io::Error },
    /// Git exceeded its time limit or its output limit.
    #[error("{0}. Check the repository's hooks and filters.")]
    Stopped(SubprocessError),
    /// Git failed and printed this message.
    #[error("{0}")]
    Failed(String),
    #[error("git or one of its hooks failed without a message ({0}).")]
    FailedSilently(ExitStatus),
    #[error("{} could not be {action} ({source}).", path.display())]
    File {
        path: PathBuf,
        /// What could not be done to the file, as a past participle such as "created".
        action: &'static str,
        source: io::Error,
    },
    #[error("a folder could not be read ({0}).")]
    Walk(#[from] walkdir::Error),
    #[error("Smoor could not start a thread to run git ({0}).")]
    NoThread(io::Error),
    #[error("Smoor hit an internal error. See its log for details.")]
    Panicked,
}

impl GitError {
    /// Returns a function for `map_err` that describes a failed operation on `path`.
    pub(super) fn file(
        path: impl Into<PathBuf>,
        action: &'static str,
    ) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File {
            path: path.into(),
            action,
            source,
        }
    }
}

/// The reason why a worktree was not created.
#[derive(Debug, Error)]
pub(crate) enum CreateError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(
        "the current branch has no commit yet. Make a commit, or start the session without a \
         worktree."
    )]
    NoCommit,
    /// The checkout failed, and so did the clean-up after it.
    #[error(
        "{cause}\nSmoor could not clean up afterwards. Delete the folder {} and the branch \
         {branch}.",
        root.display()
    )]
    LeftBehind {
        cause: GitError,
        root: PathBuf,
        branch: String,
    },
}

/// The reason why a worktree was not removed. The matching [`Refusal`] has the user's message.
#[derive(Debug)]
pub(crate) enum RemoveError {
    Git(GitError),
    /// The folder is not inside a worktree that Smoor created.
    NotAWorktree,
    /// The session with this title still uses the worktree.
    InUse {
        title: String,
    },
    /// The worktree has work that the user must commit, push or discard first.
    UnsavedWork {
        root: PathBuf,
        items: Vec<LocalItem>,
    },
    /// The worktree has items, such as ignored files, that are deleted only after confirmation.
    NeedsConfirmation {
        items: Vec<LocalItem>,
    },
    /// The board could not be asked which sessions use the worktree.
    BoardUnavailable(Refusal),
}

impl From<GitError> for RemoveError {
    fn from(error: GitError) -> Self {
        Self::Git(error)
    }
}

impl From<CreateError> for ApiError {
    fn from(error: CreateError) -> Self {
        let refusal = Refusal::GitRefused {
            what: "create the worktree",
            cause: error.to_string(),
        };
        refusal.into()
    }
}

impl From<RemoveError> for ApiError {
    fn from(error: RemoveError) -> Self {
        let refusal = match error {
            RemoveError::Git(error) => Refusal::GitRefused {
                what: "remove the worktree",
                cause: error.to_string(),
            },
            RemoveError::NotAWorktree => Refusal::NoWorktree,
            RemoveError::InUse { title } => Refusal::WorktreeInUse { title },
            RemoveError::UnsavedWork { root, items } => Refusal::UnsavedWork {
                path: root,
                what: summarize(&items),
            },
            RemoveError::NeedsConfirmation { items } => Refusal::IgnoredFiles {
                what: summarize(&items),
            },
            RemoveError::BoardUnavailable(refusal) => refusal,
        };
        refusal.into()
    }
}

/// Lists the first few items and counts the others, as in "a, b, c, d, e and 2 more".
fn summarize(items: &[LocalItem]) -> String {
    let (listed, others) = items.split_at(items.len().min(MAX_LISTED_ITEMS));
    let names: Vec<String> = listed.iter().map(LocalItem::to_string).collect();
    match others.len() {
        0 => names.join(", "),
        count => format!("{} and {count} more", names.join(", ")),
    }
}
