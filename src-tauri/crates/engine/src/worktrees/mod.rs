//! The git worktrees that Smoor creates for sessions, at `worktrees/<repository>/<name>` in the
//! data folder.
//!
//! Two invariants hold. A worktree is never removed while it has work that exists nowhere else. A
//! session that never starts leaves no worktree or branch behind, even if the engine is killed
//! during the start.
//!
//! A worktree's name comes from the session's first message, so neither its path nor an error
//! about it may be logged.

mod contents;
mod error;
mod git;
mod lifecycle;

use std::path::{Path, PathBuf};
use std::thread;

use smoor_core::board::Session;
use smoor_core::session::State;
use tokio::sync::oneshot;

use self::error::{CreateError, GitError, RemoveError};
use crate::actor::Inbox;

/// Creates and removes the worktrees in one data folder.
#[derive(Clone)]
pub(crate) struct Worktrees {
    /// The folder that holds all worktrees.
    base: PathBuf,
    /// The actor's inbox, for asking the board which sessions are in a worktree.
    inbox: Inbox,
}

/// What to do when a worktree that is to be removed has ignored files, or other items that need
/// the user's confirmation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IgnoredFiles {
    Refuse,
    Delete,
}

/// Whether the session that a worktree was created for has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StartOutcome {
    Started,
    Failed,
}

impl Worktrees {
    pub(crate) fn new(base: PathBuf, inbox: Inbox) -> Self {
        Self { base, inbox }
    }

    /// Creates a worktree on a new branch from the commit that `folder` is at. Returns the folder
    /// in the worktree that corresponds to `folder`.
    ///
    /// Call [`finish_start`](Self::finish_start) once the session has started or failed to.
    pub(crate) async fn create(
        &self,
        folder: &Path,
        first_message: &str,
    ) -> Result<PathBuf, CreateError> {
        let base = self.base.clone();
        let folder = folder.to_owned();
        let name = lifecycle::name_for(first_message);
        run_on_thread(move || lifecycle::create(&base, &folder, &name)).await
    }

    /// Records how the start of the session in the worktree `folder` ended. After a failed start,
    /// the unused worktree is removed.
    pub(crate) async fn finish_start(&self, folder: &Path, outcome: StartOutcome) {
        let Some(root) = self.root_of(folder) else {
            return;
        };
        if outcome == StartOutcome::Failed {
            self.roll_back(folder).await;
        }
        lifecycle::remove_start_marker(&root);
    }

    /// Returns the root of the worktree that contains `folder`, if Smoor created that worktree and
    /// it still exists.
    pub(crate) fn root_of(&self, folder: &Path) -> Option<PathBuf> {
        let base = self.base.canonicalize().ok()?;
        folder
            .ancestors()
            .find(|ancestor| ancestor.ancestors().nth(2) == Some(&base))
            .filter(|root| root.is_dir())
            .map(Path::to_owned)
    }

    /// Removes the worktree that contains a session's folder, at the user's request. The branch
    /// is kept.
    pub(crate) async fn remove(
        &self,
        folder: Option<&Path>,
        ignored_files: IgnoredFiles,
    ) -> Result<(), RemoveError> {
        let root = folder
            .and_then(|folder| self.root_of(folder))
            .ok_or(RemoveError::NotAWorktree)?;
        let is_open =
            |session: &Session| session.state() != State::Closed || session.phase().is_some();
        self.ensure_unused(&root, is_open).await?;
        run_on_thread(move || lifecycle::remove(&root, ignored_files)).await
    }

    /// Removes the worktree and branch of a session in `folder` that never started. The worktree
    /// is kept if another session uses it or someone has worked in it.
    pub(crate) async fn roll_back(&self, folder: &Path) {
        let Some(root) = self.root_of(folder) else {
            return;
        };
        let is_user = |session: &Session| !session.is_discarded();
        if self.ensure_unused(&root, is_user).await.is_ok()
            && let Err(error) = run_on_thread(move || lifecycle::roll_back(&root)).await
        {
            log_kept_worktree(&error);
        }
    }

    /// Removes, in the background, the worktrees of sessions that were still starting when the
    /// previous engine ended. Call this before serving requests, or it would mistake a new
    /// session's worktree for one of them.
    pub(crate) fn roll_back_interrupted_starts(&self) {
        let roots = lifecycle::find_interrupted(&self.base);
        let worktrees = self.clone();
        tokio::spawn(async move {
            for root in roots {
                match worktrees.roll_back_interrupted(root.clone()).await {
                    Ok(()) | Err(RemoveError::InUse { .. }) => {}
                    // The marker stays, so that the next engine tries again.
                    Err(RemoveError::BoardUnavailable(_)) => return,
                    Err(error) => log_kept_worktree(&error),
                }
                lifecycle::remove_start_marker(&root);
            }
        });
    }

    async fn roll_back_interrupted(&self, root: PathBuf) -> Result<(), RemoveError> {
        self.ensure_unused(&root, |_| true).await?;
        run_on_thread(move || lifecycle::roll_back_interrupted(&root)).await
    }

    /// Fails if a session that matches `filter` has its folder in the worktree at `root`.
    async fn ensure_unused(
        &self,
        root: &Path,
        filter: fn(&Session) -> bool,
    ) -> Result<(), RemoveError> {
        let root = root.to_owned();
        let title = self.inbox.with_board(move |board| {
            board
                .sessions()
                .filter(|session| filter(session))
                .find(|session| {
                    session
                        .folder()
                        .is_some_and(|folder| folder.starts_with(&root))
                })
                .map(|session| session.title().to_owned())
        });
        match title.await.map_err(RemoveError::BoardUnavailable)? {
            Some(title) => Err(RemoveError::InUse { title }),
            None => Ok(()),
        }
    }
}

/// Logs that an unused worktree could not be removed. The error itself is left out, because it
/// contains the worktree's name, which comes from the user's first message.
fn log_kept_worktree(error: &RemoveError) {
    let has_unsaved_work = matches!(error, RemoveError::UnsavedWork { .. });
    tracing::warn!(
        has_unsaved_work,
        "kept the worktree of a session that never started"
    );
}

/// Runs blocking git commands on a thread of their own.
///
/// `spawn_blocking` is not used because the runtime waits for its blocking threads when it shuts
/// down, so a slow git hook would delay quitting.
async fn run_on_thread<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<GitError> + Send + 'static,
{
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new()
        .spawn(move || {
            sender.send(work()).ok();
        })
        .map_err(GitError::NoThread)?;
    receiver.await.map_err(|_| GitError::Panicked)?
}
