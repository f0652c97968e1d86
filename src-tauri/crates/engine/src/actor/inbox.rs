//! The interface through which other tasks talk to the actor.

use std::sync::Arc;

use smoor_api::{BoardUpdate, Session, Status};
use smoor_core::board::{Action, Board, BulkAction, Caller, Input, Paging, SessionFilter};
use smoor_core::session::WithdrawnMessage;
use smoor_core::{Refusal, SessionId};
use smoor_history::{Report, Reporter};
use tokio::sync::{broadcast, mpsc, oneshot};

use super::Actor;
use super::feed::{self, UpdateReceiver};
use crate::conversation_feed::{ConversationEvent, LiveTail};
use crate::settings::Settings;

/// A piece of work that runs on the task which owns the board (the actor), between two of the
/// board's inputs.
type ActorMessage = Box<dyn FnOnce(&mut Actor) + Send>;

/// A handle for sending messages to the actor, the task that owns the board. The actor handles
/// messages in the order they were sent.
///
/// After the actor has quit, messages are dropped, and the methods that wait for an answer return
/// [`Refusal::Quitting`].
#[derive(Clone)]
pub(crate) struct Inbox(mpsc::UnboundedSender<ActorMessage>);

/// Keeps a terminal in the engine's count of attached terminals, until this is dropped.
pub(crate) struct AttachedTerminal(Inbox);

impl Drop for AttachedTerminal {
    fn drop(&mut self) {
        self.0.send(|actor| actor.feed.terminal_detached());
    }
}

/// The receiving end of the channel to the actor, the task that owns the board.
pub(crate) struct InboxReceiver(mpsc::UnboundedReceiver<ActorMessage>);

impl InboxReceiver {
    pub(super) async fn next(&mut self) -> Option<ActorMessage> {
        self.0.recv().await
    }

    pub(super) fn close(&mut self) {
        self.0.close();
    }
}

impl Inbox {
    pub(crate) fn new() -> (Self, InboxReceiver) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), InboxReceiver(receiver))
    }

    /// Waits until the actor has quit.
    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }

    /// Counts one of the user's own terminals as attached, until the returned guard is dropped.
    pub(crate) fn count_attached_terminal(&self) -> AttachedTerminal {
        self.send(|actor| actor.feed.terminal_attached());
        AttachedTerminal(self.clone())
    }

    /// Passes an input to the board, without waiting.
    pub(crate) fn input(&self, input: Input) {
        self.send(|actor| actor.step(input));
    }

    /// Passes an input to the board like [`input`](Self::input), but builds the input only when the
    /// actor gets to it. The input's data is then at least as recent as that of earlier inputs.
    pub(crate) fn input_lazily(&self, make: impl FnOnce() -> Input + Send + 'static) {
        self.send(|actor| actor.step(make()));
    }

    /// Passes a report from a background scan or proof to the actor.
    pub(crate) fn report(&self, report: Report) {
        self.send(|actor| actor.handle_report(report));
    }

    /// Returns a callback through which background scans and proofs send their reports to the task
    /// that owns the board.
    pub(crate) fn reporter(&self) -> Reporter {
        let inbox = self.clone();
        Arc::new(move |report| inbox.report(report))
    }

    /// Tells the board's watchers that the settings file was read again.
    pub(crate) fn settings_reloaded(&self, settings: Settings) {
        self.send(|actor| actor.feed.settings_reloaded(settings));
    }

    /// Passes a request about one session to the board, and waits for the reply. `make_input`
    /// receives the caller number that the board will reply to.
    pub(crate) async fn ask(
        &self,
        make_input: impl FnOnce(Caller) -> Input + Send + 'static,
    ) -> Result<Session, Refusal> {
        let (sender, reply) = oneshot::channel();
        self.send(|actor| {
            let caller = actor.callers.register(sender);
            actor.step(make_input(caller));
        });
        self.wait_for(reply).await?
    }

    /// Withdraws a session's waiting messages, and returns the board's reply and those messages. If
    /// the session cannot be saved afterwards, the reply is a refusal and there are still messages.
    pub(crate) async fn withdraw(
        &self,
        id: SessionId,
    ) -> (Result<Session, Refusal>, Vec<WithdrawnMessage>) {
        let (sender, reply) = oneshot::channel();
        let (message_sender, mut messages) = oneshot::channel();
        self.send(move |actor| {
            let caller = actor.callers.register_withdrawal(sender, message_sender);
            let action = Action::Withdraw;
            actor.step(Input::Act { caller, id, action });
        });
        let reply = self.wait_for(reply).await.flatten();
        (reply, messages.try_recv().unwrap_or_default())
    }

    /// Runs a bulk action, and returns the sessions that it applied to. A session for which the
    /// action failed has its `refusal` set.
    pub(crate) async fn ask_many(&self, action: BulkAction) -> Result<Vec<Session>, Refusal> {
        let (sender, reply) = oneshot::channel();
        self.send(move |actor| {
            let caller = actor.callers.register_bulk(sender);
            actor.step(Input::ActOnMany { caller, action });
        });
        self.wait_for(reply).await
    }

    /// Runs `read` on the board while no input is being handled, and returns its result.
    pub(crate) async fn with_board<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Board) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.query(|actor| read(&actor.board)).await
    }

    /// Waits until the board knows what external sessions are doing and which folders are missing.
    pub(crate) async fn refresh_details(&self) -> Result<(), Refusal> {
        let refreshed = self.query(|actor| actor.observers.refresh()).await?;
        refreshed.await;
        Ok(())
    }

    pub(crate) async fn status(&self) -> Result<Status, Refusal> {
        self.query(|actor| actor.feed.status(&actor.board)).await
    }

    /// Returns the sessions that have a card and match `filter`.
    pub(crate) async fn listed_sessions(
        &self,
        filter: SessionFilter,
    ) -> Result<Vec<Session>, Refusal> {
        self.with_board(move |board| feed::listed_sessions(board, &filter))
            .await
    }

    /// Returns the notices about mistakes in the settings file.
    pub(crate) async fn settings_notices(&self) -> Result<Vec<String>, Refusal> {
        self.query(|actor| actor.feed.settings_notices().to_vec())
            .await
    }

    /// Returns a snapshot of the board, and a receiver for every update after that snapshot. With
    /// `paging`, both have only the closed sessions that the client of the stream `watch_id` has
    /// asked for.
    pub(crate) async fn watch_board(
        &self,
        watch_id: String,
        paging: Option<Paging>,
    ) -> Result<(BoardUpdate, UpdateReceiver), Refusal> {
        self.query(|actor| match paging {
            Some(paging) => actor.feed.subscribe_paged(watch_id, paging, &actor.board),
            None => (actor.feed.snapshot(&actor.board), actor.feed.subscribe()),
        })
        .await
    }

    /// Changes which closed sessions are sent on the `watch` stream `watch_id`, and returns whether
    /// that stream exists.
    pub(crate) async fn set_paging(
        &self,
        watch_id: String,
        paging: Paging,
    ) -> Result<bool, Refusal> {
        self.query(move |actor| actor.feed.set_paging(&watch_id, paging, &actor.board))
            .await
    }

    /// Returns a receiver for the board's updates, without a snapshot.
    pub(crate) async fn board_updates(&self) -> Result<UpdateReceiver, Refusal> {
        self.query(|actor| actor.feed.subscribe()).await
    }

    /// Returns a receiver for the changes of a conversation. For a hosted session, also returns the
    /// latest entries, which its transcript may not have yet.
    pub(crate) async fn subscribe_conversation(
        &self,
        id: SessionId,
    ) -> Result<(Option<LiveTail>, broadcast::Receiver<ConversationEvent>), Refusal> {
        self.query(move |actor| {
            let (tail, events) = actor.conversations.subscribe(&id);
            // A new session has no transcript yet. An empty tail marks that as expected.
            let is_new = actor.board.get(&id).is_some_and(|session| session.is_new());
            (tail.or(is_new.then(LiveTail::default)), events)
        })
        .await
    }

    async fn query<T: Send + 'static>(
        &self,
        run: impl FnOnce(&mut Actor) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, reply) = oneshot::channel();
        self.send(|actor| {
            sender.send(run(actor)).ok();
        });
        self.wait_for(reply).await
    }

    async fn wait_for<T>(&self, reply: oneshot::Receiver<T>) -> Result<T, Refusal> {
        match reply.await {
            Ok(value) => Ok(value),
            Err(_) if self.0.is_closed() => Err(Refusal::Quitting),
            // While the actor runs, only a panic drops a reply's sender.
            Err(_) => Err(Refusal::Internal),
        }
    }

    fn send(&self, message: impl FnOnce(&mut Actor) + Send + 'static) {
        self.0.send(Box::new(message)).ok();
    }
}
