//! Handles the requests that act on an existing session. Most of them become a single board action.

use std::str::FromStr;

use smoor_api::{
    AcknowledgeRequest, AdoptRequest, AllowUnpricedRequest, AnswerRequest, ApiError, BudgetRequest,
    CloseRequest, ConfirmRequest, ContinueRequest, DismissNoticesRequest, DropOldCopiesRequest,
    ForgetRequest, InterruptRequest, KeepRequest, ParkRequest, PingRequest, RemoveWorktreeRequest,
    RenameRequest, SendRequest, Session, SetInterfaceRequest, StopTaskRequest, TasksRequest,
    WarmRequest, WithdrawRequest, Withdrawal,
};
use smoor_core::Refusal;
use smoor_core::board::{self, Action, BulkAction};
use smoor_core::conversation::headline;
use smoor_core::session::{Interface, Preference, State};
use smoor_core::tasks::Task;
use smoor_history::ScanWorker;
use smoor_store::Store;

use super::drafts::NEW_SESSION_DRAFT;
use super::message::validate_message;
use super::{BoardAccess, Dependencies, require_terminals, usage};
use crate::worktrees::{IgnoredFiles, Worktrees};

type SessionResult = Result<Session, ApiError>;

pub(super) struct SessionHandlers {
    board: BoardAccess,
    scan_worker: ScanWorker,
    store: Store,
    worktrees: Worktrees,
}

impl SessionHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            scan_worker: dependencies.scan_worker.clone(),
            store: dependencies.store.clone(),
            worktrees: dependencies.worktrees.clone(),
        }
    }

    pub(super) async fn send(&self, request: SendRequest) -> SessionResult {
        let message = validate_message(request.text, &request.images, request.as_text)?;
        let wait = request.wait;
        let action = Action::Send { message, wait };
        self.act_on_turn(&request.id, action, wait).await
    }

    pub(super) async fn answer(&self, request: AnswerRequest) -> SessionResult {
        let action = Action::Answer {
            prompt: request.prompt,
            answer: request.answer,
            wait: request.wait,
        };
        self.act_on_turn(&request.id, action, request.wait).await
    }

    pub(super) async fn interrupt(&self, request: InterruptRequest) -> SessionResult {
        self.board.act(&request.id, Action::Interrupt).await
    }

    pub(super) async fn continue_turn(&self, request: ContinueRequest) -> SessionResult {
        let ContinueRequest { id, wait } = request;
        self.act_on_turn(&id, Action::Continue { wait }, wait).await
    }

    pub(super) async fn confirm(&self, request: ConfirmRequest) -> SessionResult {
        self.board.act(&request.id, Action::Confirm).await
    }

    pub(super) async fn withdraw(&self, request: WithdrawRequest) -> Result<Withdrawal, ApiError> {
        let withdrawal = self.board.withdraw(&request.id).await?;
        self.roll_back_worktree_if_removed(&withdrawal.session)
            .await;
        Ok(withdrawal)
    }

    pub(super) async fn acknowledge(&self, request: AcknowledgeRequest) -> SessionResult {
        self.board.act(&request.id, Action::Acknowledge).await
    }

    pub(super) async fn dismiss_notices(&self, request: DismissNoticesRequest) -> SessionResult {
        self.board.act(&request.id, Action::DismissNotices).await
    }

    pub(super) async fn tasks(&self, request: TasksRequest) -> Result<Vec<Task>, ApiError> {
        let session = self.board.act(&request.id, Action::RefreshTasks).await?;
        self.board
            .read(&session.id, |session| session.tasks().to_vec())
            .await
    }

    pub(super) async fn stop_task(&self, request: StopTaskRequest) -> SessionResult {
        let action = Action::StopTask(request.task);
        self.board.act(&request.id, action).await
    }

    pub(super) async fn rename(&self, request: RenameRequest) -> SessionResult {
        let name = Some(headline(&request.title)).filter(|name| !name.is_empty());
        self.set(&request.id, Preference::Name(name)).await
    }

    pub(super) async fn pin(&self, request: KeepRequest) -> SessionResult {
        self.set(&request.id, Preference::Pinned(request.kept))
            .await
    }

    pub(super) async fn warm(&self, request: WarmRequest) -> SessionResult {
        let mode = parse_override(&request.mode)?;
        self.set(&request.id, Preference::WarmMode(mode)).await
    }

    pub(super) async fn ping(&self, request: PingRequest) -> SessionResult {
        self.board.act(&request.id, Action::Ping).await
    }

    pub(super) async fn budget(&self, request: BudgetRequest) -> SessionResult {
        let budget = parse_override(&request.usd)?;
        self.set(&request.id, Preference::Budget(budget)).await
    }

    pub(super) async fn allow_unpriced(&self, request: AllowUnpricedRequest) -> SessionResult {
        self.set(&request.id, Preference::AllowUnpriced).await
    }

    pub(super) async fn park(&self, request: ParkRequest) -> SessionResult {
        self.board.act(&request.id, Action::Park).await
    }

    pub(super) async fn set_interface(&self, request: SetInterfaceRequest) -> SessionResult {
        if request.interface == Interface::Terminal {
            require_terminals()?;
        }
        let action = Action::SetInterface(request.interface);
        self.board.act(&request.id, action).await
    }

    pub(super) async fn adopt(&self, request: AdoptRequest) -> SessionResult {
        if request.on_exit {
            require_terminals()?;
        }
        let action = Action::AdoptOnExit(request.on_exit);
        self.board.act(&request.id, action).await
    }

    pub(super) async fn park_idle(&self) -> Result<Vec<Session>, ApiError> {
        self.board.act_on_many(BulkAction::ParkIdle).await
    }

    /// Closes a session. Closing a session that never started removes it, so its messages are first
    /// saved in the draft for the next new session.
    pub(super) async fn close(&self, request: CloseRequest) -> SessionResult {
        let id = self.board.resolve(&request.id).await?;
        let messages_if_new = |session: &board::Session| {
            if session.is_new() {
                session.stored_messages()
            } else {
                Vec::new()
            }
        };
        let messages = self.board.read(&id, messages_if_new).await?;
        if !messages.is_empty() {
            self.store
                .append_to_draft(NEW_SESSION_DRAFT, messages)
                .await
                .map_err(|error| Refusal::NotRecorded {
                    cause: error.to_string(),
                })?;
        }
        let session = self.board.act(id.as_str(), Action::Close).await?;
        self.roll_back_worktree_if_removed(&session).await;
        Ok(session)
    }

    pub(super) async fn forget(&self, request: ForgetRequest) -> SessionResult {
        self.board.act(&request.id, Action::Forget).await
    }

    pub(super) async fn drop_old_copies(&self, request: DropOldCopiesRequest) -> SessionResult {
        let id = self.board.resolve(&request.id).await?;
        self.board.refresh().await?;
        self.scan_worker.drop_old_copies(&id).await?;
        self.board.current_session(&id).await
    }

    pub(super) async fn remove_worktree(&self, request: RemoveWorktreeRequest) -> SessionResult {
        let id = self.board.resolve(&request.id).await?;
        let session = self.board.current_session(&id).await?;
        let ignored_files = if request.with_ignored {
            IgnoredFiles::Delete
        } else {
            IgnoredFiles::Refuse
        };
        self.worktrees
            .remove(session.cwd.as_deref(), ignored_files)
            .await?;
        Ok(session)
    }

    async fn set(&self, id: &str, preference: Preference) -> SessionResult {
        self.board.act(id, Action::SetPreference(preference)).await
    }

    /// Sends an action that starts or continues a turn. A client that waits for the turn also gets
    /// the turn's cost in the reply.
    async fn act_on_turn(&self, id: &str, action: Action, wait: bool) -> SessionResult {
        let session = self.board.act(id, action).await?;
        if wait {
            return Ok(self.board.with_latest_cost(session).await);
        }
        Ok(session)
    }

    /// Removes the unused git worktree of a session that the board has removed because it never
    /// started. The board reports such a session as both new and closed.
    async fn roll_back_worktree_if_removed(&self, session: &Session) {
        if session.is_new
            && session.state == State::Closed
            && let Some(folder) = &session.cwd
        {
            self.worktrees.roll_back(folder).await;
        }
    }
}

/// Parses a session's own value for a setting. "default" gives `None`: follow the settings.
fn parse_override<T: FromStr<Err = &'static str>>(text: &str) -> Result<Option<T>, ApiError> {
    if text.trim() == "default" {
        return Ok(None);
    }
    match text.parse() {
        Ok(value) => Ok(Some(value)),
        Err(expected) => Err(usage(format!("\"{text}\" is not valid: {expected}."))),
    }
}
