//! Answers requests: checks what a client sent, and turns it into an input or a look at the board.

use smoor_core::session::Preference;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Once};

use serde::Serialize;
use smoor_api::{
    Advice, ApiError, CacheSpend, DetachedProcess, Failure, Focus, Found, Hit, Overview, Page,
    Paths, Request, Session, SettingsFile, SpendRow, Status, Synced, Terminal,
};
use smoor_core::board::{self, Action, BulkAction, Input};
use smoor_core::catalog::{Catalog, ProjectChoices};
use smoor_core::checkup::Check;
use smoor_core::conversation::{Entry, headline};
use smoor_core::session::State;
use smoor_core::tasks::Task;
use smoor_core::{AgentId, Message, Refusal, SessionId, Verdict};
use smoor_history::{Depth, History, PresenceMonitor, ScanWorker};
use smoor_store::Store;

use crate::actor::Inbox;
use crate::choices::Choices;
use crate::settings::{LiveSettings, expand_home};
use crate::store_failed;
use crate::worktrees::{IgnoredFiles, Worktrees};
use crate::writing::message;

/// The key of the draft for a session that has not begun.
const NEW_SESSION_DRAFT: &str = "new";

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Reply {
    Status(Status),
    Sessions(Vec<Session>),
    Session(Box<Session>),
    Verdict(Verdict),
    Entries(Vec<Entry>),
    Spend(Vec<SpendRow>),
    Hits(Vec<Hit>),
    Synced(Synced),
    Checks(Vec<Check>),
    Terminal(Terminal),
    Tasks(Vec<Task>),
    Detached(Vec<DetachedProcess>),
    Focus(Focus),
    Catalog(Catalog),
    ProjectChoices(Option<ProjectChoices>),
    Files(Vec<String>),
    Draft(Message),
    Page(Page),
    Found(Found),
    Overview(Overview),
    Caches(CacheSpend),
    Advice(Advice),
    Settings(SettingsFile),
    Done(()),
}

#[derive(Clone)]
pub(crate) struct Service {
    pub inbox: Inbox,
    pub history: History,
    pub follower: ScanWorker,
    pub presence: PresenceMonitor,
    pub store: Store,
    pub paths: Paths,
    pub settings: LiveSettings,
    pub worktrees: Worktrees,
    pub board_filled: Arc<Once>,
}

impl Service {
    pub(crate) async fn call(&self, request: Request) -> Result<Reply, ApiError> {
        if let Some(agent) = request.agent() {
            self.check_agent(agent)?;
        }
        let session = match request {
            Request::Status => {
                return Ok(Reply::Status(self.inbox.status().await?));
            }
            Request::List(filter) => return self.list(filter).await.map(Reply::Sessions),
            Request::Check { id, cwd } => return self.check(&id, cwd).await.map(Reply::Verdict),
            Request::Log { id } => return self.log(&id).await.map(Reply::Entries),
            Request::Spend(request) => return self.spend(&request).await.map(Reply::Spend),
            Request::Caches(days) => return self.cache_spend(&days).await.map(Reply::Caches),
            Request::Advise { days } => return self.advise(days).await.map(Reply::Advice),
            Request::Settings => return Ok(Reply::Settings(self.settings_file())),
            Request::ParkIdle => return self.park_idle().await.map(Reply::Sessions),
            Request::Configure { patch } => return self.configure(patch).await.map(Reply::Status),
            Request::Search(request) => return self.search(request).await.map(Reply::Hits),
            Request::Sync => return self.read_through(Depth::Vault).await.map(Reply::Synced),
            Request::Doctor => return self.doctor().await.map(Reply::Checks),
            Request::Resume(resume) => return self.resume(resume).await.map(Reply::Terminal),
            Request::RestoreLost => return self.restore_lost().await.map(Reply::Sessions),
            Request::Tasks { id } => return self.tasks(&id).await.map(Reply::Tasks),
            Request::Detached { id } => return self.detached(&id).await.map(Reply::Detached),
            Request::StopDetached { id, pid } => {
                return self.stop_detached(&id, pid).await.map(Reply::Detached);
            }
            Request::Focus { id } => return self.focus(&id).await.map(Reply::Focus),
            Request::Catalog { agent, cwd } => {
                return self.catalog(&agent, cwd).await.map(Reply::Catalog);
            }
            Request::ProjectChoices { cwd } => {
                return self.project_choices(&cwd).await.map(Reply::ProjectChoices);
            }
            Request::Files { cwd, text } => return self.files(&cwd, text).await.map(Reply::Files),
            Request::Draft { key } => {
                return Ok(Reply::Draft(
                    self.store.draft(&key).await.map_err(store_failed)?,
                ));
            }
            Request::SaveDraft { key, text, images } => {
                return self.save_draft(&key, text, images).await.map(Reply::Done);
            }
            Request::Page {
                id,
                subagent,
                which,
            } => return self.page(&id, subagent, which).await.map(Reply::Page),
            Request::Find { id, text, near } => {
                return self.find(&id, &text, near).await.map(Reply::Found);
            }
            Request::Overview { id } => return self.overview(&id).await.map(Reply::Overview),
            Request::Show { id } => self.show(self.resolve(&id).await?).await,
            Request::New(new) => self.start(new).await,
            Request::Send {
                id,
                text,
                images,
                wait,
            } => {
                self.act(
                    &id,
                    Action::Send {
                        message: message(text, &images)?,
                        wait,
                    },
                )
                .await
            }
            Request::Set {
                id,
                model,
                effort,
                permission_mode,
                skip_checks,
            } => {
                self.choose(
                    &id,
                    &Choices {
                        model,
                        effort,
                        permission_mode,
                        skip_checks,
                    },
                )
                .await
            }
            Request::RemoveWorktree { id, with_ignored } => {
                self.remove_worktree(&id, with_ignored).await
            }
            Request::Answer {
                id,
                prompt,
                answer,
                wait,
            } => {
                self.act(
                    &id,
                    Action::Answer {
                        prompt,
                        answer,
                        wait,
                    },
                )
                .await
            }
            Request::Park { id } => self.act(&id, Action::Park).await,
            Request::Close { id } => self.close(&id).await,
            Request::Withdraw { id } => self.act_for_good(&id, Action::Withdraw).await,
            Request::Confirm { id } => self.act(&id, Action::Confirm).await,
            Request::Interrupt { id } => self.act(&id, Action::Interrupt).await,
            Request::StopTask { id, task } => self.act(&id, Action::StopTask(task)).await,
            Request::Keep { id, kept } => {
                self.act(&id, Action::SetPreference(Preference::Pinned(kept)))
                    .await
            }
            Request::Warm { id, mode } => {
                self.act(
                    &id,
                    Action::SetPreference(Preference::WarmMode(unless_default(&mode)?)),
                )
                .await
            }
            Request::Budget { id, usd } => {
                self.act(
                    &id,
                    Action::SetPreference(Preference::Budget(unless_default(&usd)?)),
                )
                .await
            }
            Request::AllowUnpriced { id } => {
                self.act(&id, Action::SetPreference(Preference::AllowUnpriced))
                    .await
            }
            Request::Ping { id } => self.act(&id, Action::Ping).await,
            Request::Rename { id, title } => {
                self.act(
                    &id,
                    Action::SetPreference(Preference::Name(
                        Some(headline(&title)).filter(|it| !it.is_empty()),
                    )),
                )
                .await
            }
            Request::Restore(restore) => self.restore(restore).await,
            Request::DropOldCopies { id } => self.drop_old_copies(&id).await,
            Request::Forget { id } => self.act(&id, Action::Forget).await,
            Request::DismissNotices { id } => self.act(&id, Action::DismissNotices).await,
            Request::Acknowledge { id } => self.act(&id, Action::Acknowledge).await,
            Request::Watch
            | Request::Follow { .. }
            | Request::Read { .. }
            | Request::View { .. } => Err(usage("A stream needs a connection of its own.")),
        };
        session.map(|session| Reply::Session(Box::new(session)))
    }

    fn check_agent(&self, agent: &AgentId) -> Result<(), ApiError> {
        let known = Vec::from_iter(
            self.history
                .agents()
                .infos()
                .into_iter()
                .map(|info| info.id.to_string()),
        );
        if known.contains(&agent.to_string()) {
            return Ok(());
        }
        Err(usage(format!(
            "There is no agent \"{agent}\". Choose one of: {}.",
            known.join(", ")
        )))
    }

    /// A prefix counts as unique only among all the sessions on disk.
    pub(crate) async fn resolve(&self, prefix: &str) -> Result<SessionId, ApiError> {
        let prefix = prefix.trim().to_owned();
        if prefix.is_empty() {
            return Err(usage(
                "The session's id is empty. `smoorctl ls` lists the ids.",
            ));
        }
        self.fill_board();
        let id = SessionId::from(prefix.as_str());
        if let Ok(id) = self.look(id, |session| session.id().clone()).await {
            return Ok(id);
        }
        self.refresh().await?;
        let found = self
            .inbox
            .with_board(move |board| match board.ids_with_prefix(&prefix)[..] {
                [] => Err(Failure::NotFound { prefix }),
                [only] => Ok(only.clone()),
                [first, second, ..] => Err(Failure::Ambiguous {
                    first: first.clone(),
                    second: second.clone(),
                    prefix,
                }),
            });
        Ok(found.await??)
    }

    pub(crate) async fn look<T: Send + 'static>(
        &self,
        id: SessionId,
        at: impl FnOnce(&board::Session) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let prefix = id.to_string();
        let seen = self
            .inbox
            .with_board(move |board| board.get(&id).map(at))
            .await?;
        Ok(seen.ok_or(Failure::NotFound { prefix })?)
    }

    pub(crate) async fn act(&self, id: &str, action: Action) -> Result<Session, ApiError> {
        let wait = matches!(
            action,
            Action::Send { wait: true, .. } | Action::Answer { wait: true, .. }
        );
        let id = self.resolve(id).await?;
        self.presence.refresh().await;
        let session = self
            .inbox
            .ask(|caller| Input::Act { caller, id, action })
            .await?;
        Ok(if wait {
            self.with_latest_cost(session).await
        } else {
            session
        })
    }

    async fn remove_worktree(&self, id: &str, with_ignored: bool) -> Result<Session, ApiError> {
        let session = self.show(self.resolve(id).await?).await?;
        let ignored_files = if with_ignored {
            IgnoredFiles::Delete
        } else {
            IgnoredFiles::Refuse
        };
        self.worktrees
            .remove(session.cwd.as_deref(), ignored_files)
            .await?;
        Ok(session)
    }

    async fn park_idle(&self) -> Result<Vec<Session>, ApiError> {
        self.presence.refresh().await;
        Ok(self.inbox.ask_many(BulkAction::ParkIdle).await?)
    }

    /// Closing a session that never began removes it, so its messages first become the draft of the next new one.
    async fn close(&self, id: &str) -> Result<Session, ApiError> {
        let id = self.resolve(id).await?;
        let messages = self
            .look(id.clone(), |session| {
                session.is_new().then(|| session.stored_messages())
            })
            .await?;
        if let Some(messages) = messages.filter(|messages| !messages.is_empty()) {
            let saved = self
                .store
                .append_to_draft(NEW_SESSION_DRAFT, messages)
                .await;
            saved.map_err(|error| Refusal::NotRecorded {
                cause: error.to_string(),
            })?;
        }
        self.act_for_good(id.as_str(), Action::Close).await
    }

    /// For an action that removes a session which never began. The reply is then the last of it.
    async fn act_for_good(&self, id: &str, action: Action) -> Result<Session, ApiError> {
        let session = self.act(id, action).await?;
        if session.is_new
            && session.state == State::Closed
            && let Some(folder) = &session.cwd
        {
            self.worktrees.roll_back(folder).await;
        }
        Ok(session)
    }

    /// Whoever waited for a turn wants its cost too. The turn did happen, so a failed scan must
    /// not turn the reply into an error; the status carries that failure.
    pub(crate) async fn with_latest_cost(&self, session: Session) -> Session {
        self.show(session.id.clone()).await.unwrap_or(session)
    }

    pub(crate) fn absolute(&self, typed: &Path) -> Result<PathBuf, ApiError> {
        let path =
            Some(expand_home(typed, &self.paths.user_home)).filter(|path| path.is_absolute());
        path.ok_or_else(|| {
            usage(format!(
                "\"{}\" is not a full path. Begin it with / or ~/.",
                typed.display()
            ))
        })
    }

    /// With what earlier scans found. A command that only adds up or searches never needs that.
    pub(crate) fn fill_board(&self) {
        let history = self.history.clone();
        self.board_filled.call_once(|| {
            self.inbox
                .input_made(move || Input::SessionsScanned(history.scan_state().summaries()))
        });
    }

    /// Brings the board up to date with the disk and the processes.
    pub(crate) async fn refresh(&self) -> Result<(), ApiError> {
        self.fill_board();
        tokio::join!(self.read_through(Depth::Fast), self.presence.refresh())
            .0
            .map(drop)
    }

    pub(crate) async fn read_through(&self, depth: Depth) -> Result<Synced, ApiError> {
        Ok(self.follower.refresh(depth).await.map_err(Failure::Store)?)
    }
}

fn unless_default<T: FromStr<Err = &'static str>>(text: &str) -> Result<Option<T>, ApiError> {
    let own = (text.trim() != "default").then(|| text.parse());
    own.transpose()
        .map_err(|advice| usage(format!("\"{text}\" will not do: {advice}.")))
}

pub(crate) fn usage(message: impl Into<String>) -> ApiError {
    Failure::Usage(message.into()).into()
}
