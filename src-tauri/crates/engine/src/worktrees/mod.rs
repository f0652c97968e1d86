//! Git worktrees of Smoor's making, at `worktrees/<repository>/<name>` in its data folder.

mod contents;
mod git;
mod lifecycle;

use std::path::{Path, PathBuf};
use std::thread;

use smoor_api::{ApiError, Session};
use smoor_core::session::State;
use smoor_core::{Refusal, board};
use tokio::sync::oneshot;

use self::lifecycle::{CREATE, REMOVE};
use crate::service::Service;

impl Service {
    /// Makes a worktree on a new branch from the commit that `folder` is at, named after the first message.
    /// Returns the place in the worktree that corresponds to `folder`.
    pub(crate) async fn add_worktree(
        &self,
        folder: &Path,
        message: &str,
    ) -> Result<PathBuf, Refusal> {
        let (worktrees, folder, name) = (
            self.paths.worktrees(),
            folder.to_owned(),
            lifecycle::name_for(message),
        );
        on_own_thread(CREATE, move || {
            lifecycle::create(&worktrees, &folder, &name)
        })
        .await
    }

    /// The root of the one that this folder is in, while that exists.
    pub(crate) fn worktree_of(&self, folder: Option<&Path>) -> Option<PathBuf> {
        let all = self.paths.worktrees().canonicalize().ok()?;
        let root = folder?
            .ancestors()
            .find(|root| root.ancestors().nth(2) == Some(&all))?;
        root.is_dir().then(|| root.to_owned())
    }

    /// A session that never began leaves no worktree, unless another has worked there.
    pub(crate) async fn undo_worktree(&self, folder: Option<&Path>) {
        let Some(root) = self.worktree_of(folder) else {
            return;
        };
        if self.session_in(root.clone(), |_| true).await == Ok(None)
            && let Err(error) = on_own_thread(REMOVE, move || lifecycle::undo(&root)).await
        {
            // The refusal names the worktree's folder, whose name comes from a prompt, so only its kind is logged.
            let has_work = matches!(error, Refusal::UnsavedWork { .. });
            tracing::warn!(
                has_work,
                "the worktree of a session that never began was kept"
            );
        }
    }

    /// Ends what [`add_worktree`](Self::add_worktree) began, once the start has been answered.
    pub(crate) async fn settle_worktree(&self, folder: &Path, has_started: bool) {
        let root = self.worktree_of(Some(folder));
        if !has_started {
            self.undo_worktree(Some(folder)).await;
        }
        if let Some(root) = root {
            lifecycle::mark_answered(&root);
        }
    }

    /// Removes, in the background, the worktrees that the last engine made for sessions that never began.
    /// It must be called before any request is taken.
    pub(crate) fn undo_unanswered_worktrees(&self) {
        let (service, roots) = (self.clone(), lifecycle::unanswered(&self.paths.worktrees()));
        tokio::spawn(async move {
            for root in roots {
                let Ok(user) = service.session_in(root.clone(), |_| true).await else {
                    return;
                };
                let doomed = root.clone();
                if user.is_none()
                    && on_own_thread(REMOVE, move || lifecycle::undo_unanswered(&doomed))
                        .await
                        .is_err()
                {
                    tracing::warn!("the worktree of a start that was cut off was kept");
                }
                lifecycle::mark_answered(&root);
            }
        });
    }

    /// The title of one that `counts`.
    async fn session_in(
        &self,
        root: PathBuf,
        counts: fn(&board::Session) -> bool,
    ) -> Result<Option<String>, Refusal> {
        let user = self.inbox.visit(move |actor| {
            actor
                .board
                .sessions()
                .filter(|it| counts(it))
                .find(|it| it.folder().is_some_and(|folder| folder.starts_with(&root)))
                .map(|it| it.title().to_owned())
        });
        user.await
    }

    pub(crate) async fn remove_worktree(
        &self,
        id: &str,
        with_ignored: bool,
    ) -> Result<Session, ApiError> {
        let session = self.show(self.resolve(id).await?).await?;
        let root = self
            .worktree_of(session.cwd.as_deref())
            .ok_or(Refusal::NoWorktree)?;
        if let Some(title) = self
            .session_in(root.clone(), |it| {
                it.state() != State::Closed || it.phase().is_some()
            })
            .await?
        {
            return Err(Refusal::WorktreeInUse { title }.into());
        }
        on_own_thread(REMOVE, move || lifecycle::remove(&root, with_ignored)).await?;
        Ok(session)
    }
}

/// Runs blocking git commands. A runtime waits for its own blocking threads when it shuts down, so there a
/// slow hook would hold up a quit.
async fn on_own_thread<T: Send + 'static>(
    purpose: &'static str,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let failed = |cause: String| Refusal::GitRefused {
        what: purpose,
        cause,
    };
    let (sender, outcome) = oneshot::channel();
    let spawned = thread::Builder::new().spawn(move || drop(sender.send(work())));
    spawned.map_err(|error| failed(format!("no thread could be started for it ({error}).")))?;
    outcome
        .await
        .map_err(|_| failed("Smoor has a bug. Its log has the details.".to_owned()))?
}
