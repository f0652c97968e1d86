//! The one task that owns the board: it feeds the rules, and sets their effects going.

mod feed;
mod recorder;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use smoor_api::{BoardUpdate, Session, Status};
use smoor_core::agent::AgentEvent;
use smoor_core::board::{self, Board, BulkAction, Caller, Effect, Generation, Input};
use smoor_core::session::SessionRecord;
use smoor_core::{Refusal, SessionId};
use smoor_history::{History, Report, ScanWorker};
use smoor_store::Store;
use smoor_system::tasks::{catch_panic, next_restart_delay};
use tokio::sync::{broadcast, mpsc, oneshot};

use self::feed::Feed;
use self::recorder::Recorder;
use crate::conversations::{Conversations, Signal, Tail};
use crate::host::Host;
use crate::settings::Settings;
use crate::{Clock, Mode};

pub(crate) struct Actor {
    board: Board,
    mode: Mode,
    clock: Clock,
    feed: Feed,
    conversations: Conversations,
    hosts: HashMap<Generation, Host>,
    callers: HashMap<Caller, oneshot::Sender<Result<Session, Refusal>>>,
    bulk_callers: HashMap<Caller, oneshot::Sender<Vec<Session>>>,
    last_caller: u64,
    panics: u64,
    history: History,
    follower: ScanWorker,
    store: Store,
    recorder: Recorder,
    inbox: Inbox,
}

/// The way in. Messages are handled in the order in which they were sent.
#[derive(Clone)]
pub(crate) struct Inbox(mpsc::UnboundedSender<Message>);

pub(crate) type Message = Box<dyn FnOnce(&mut Actor) + Send>;

impl Inbox {
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<Message>) {
        let (sender, messages) = mpsc::unbounded_channel();
        (Self(sender), messages)
    }

    pub(crate) fn input(&self, input: Input) {
        self.send(|actor| actor.step(input));
    }

    /// Makes the input when its turn comes, so that it is no older than those before it.
    pub(crate) fn input_made(&self, make: impl FnOnce() -> Input + Send + 'static) {
        self.send(|actor| actor.step(make()));
    }

    pub(crate) fn report(&self, report: Report) {
        self.send(|actor| actor.learn(report));
    }

    /// Runs `read` on the board, between two steps.
    pub(crate) async fn with_board<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Board) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.visit(|actor| read(&actor.board)).await
    }

    pub(crate) async fn status(&self) -> Result<Status, Refusal> {
        self.visit(|actor| actor.feed.status(&actor.board)).await
    }

    pub(crate) async fn listed_sessions(&self) -> Result<Vec<Session>, Refusal> {
        self.with_board(feed::listed).await
    }

    pub(crate) async fn watch_board(
        &self,
    ) -> Result<(BoardUpdate, broadcast::Receiver<Arc<BoardUpdate>>), Refusal> {
        self.visit(|actor| actor.feed.subscribe(&actor.board)).await
    }

    pub(crate) async fn board_updates(
        &self,
    ) -> Result<broadcast::Receiver<Arc<BoardUpdate>>, Refusal> {
        self.visit(|actor| actor.feed.changes()).await
    }

    pub(crate) async fn settings_notices(&self) -> Result<Vec<String>, Refusal> {
        self.visit(|actor| actor.feed.settings_notices()).await
    }

    pub(crate) async fn subscribe_conversation(
        &self,
        id: SessionId,
    ) -> Result<(Option<Tail>, broadcast::Receiver<Signal>), Refusal> {
        self.visit(move |actor| {
            let is_new = actor.board.get(&id).is_some_and(|session| session.is_new());
            let (tail, signals) = actor.conversations.subscribe(&id);
            (tail.or(is_new.then(Tail::default)), signals)
        })
        .await
    }

    pub(crate) fn settings_reloaded(&self, settings: Settings) {
        self.send(move |actor| {
            actor.feed.revise(|reported| {
                reported.notifications = settings.notifications;
                reported.settings_notices = settings.notices;
                reported.settings_revision += 1;
            })
        });
    }

    pub(crate) fn database_salvaged(&self, notice: String) {
        self.send(|actor| {
            actor
                .feed
                .revise(|reported| reported.salvage = Some(notice))
        });
    }

    async fn visit<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut Actor) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, seen) = oneshot::channel();
        self.send(|actor| drop(sender.send(look(actor))));
        seen.await.map_err(|_| self.why_unanswered())
    }

    /// Puts a request to the rules, and waits for their reply.
    pub(crate) async fn ask(
        &self,
        input: impl FnOnce(Caller) -> Input + Send + 'static,
    ) -> Result<Session, Refusal> {
        let (sender, reply) = oneshot::channel();
        self.send(|actor| {
            actor.last_caller += 1;
            let caller = Caller(actor.last_caller);
            let input = input(caller);
            actor.callers.insert(caller, sender);
            actor.step(input);
        });
        reply.await.map_err(|_| self.why_unanswered())?
    }

    /// Runs a bulk action, and returns the sessions that it took. A session that refused the action
    /// carries the refusal.
    pub(crate) async fn ask_many(&self, action: BulkAction) -> Result<Vec<Session>, Refusal> {
        let (sender, reply) = oneshot::channel();
        self.send(move |actor| {
            actor.last_caller += 1;
            let caller = Caller(actor.last_caller);
            actor.bulk_callers.insert(caller, sender);
            actor.step(Input::ActOnMany { caller, action });
        });
        reply.await.map_err(|_| self.why_unanswered())
    }

    /// While the actor runs, only a panic drops a caller.
    fn why_unanswered(&self) -> Refusal {
        if self.0.is_closed() {
            Refusal::Quitting
        } else {
            Refusal::Internal
        }
    }

    /// Once the actor has quit there is nobody to tell, and whoever waits is refused.
    fn send(&self, message: impl FnOnce(&mut Actor) + Send + 'static) {
        self.0.send(Box::new(message)).ok();
    }
}

impl Actor {
    #[expect(clippy::too_many_arguments, reason = "the actor's parts")]
    pub(crate) fn new(
        mode: Mode,
        settings: &Settings,
        records: Vec<SessionRecord>,
        clock: Clock,
        history: History,
        follower: ScanWorker,
        store: Store,
        inbox: Inbox,
    ) -> Self {
        Self {
            clock,
            mode,
            feed: Feed::new(history.agents().infos(), settings),
            board: Board::new(settings.limits, records)
                .with_terms(history.agents().pricing(settings.prices.clone())),
            conversations: Conversations::default(),
            hosts: HashMap::new(),
            callers: HashMap::new(),
            bulk_callers: HashMap::new(),
            last_caller: 0,
            panics: 0,
            recorder: Recorder::spawn(store.clone(), history.clone(), inbox.clone()),
            history,
            follower,
            store,
            inbox,
        }
    }

    pub(crate) async fn run(mut self, mut messages: mpsc::UnboundedReceiver<Message>) {
        let (mut pause, mut paused_until) = (Duration::ZERO, Duration::ZERO);
        while !self.board.has_quit() {
            let deadline = self
                .board
                .deadline(self.clock.now())
                .filter(|_| self.mode == Mode::Serving);
            tokio::select! {
                Some(message) = messages.recv() => {
                    self.contain_panic(message);
                }
                () = self.clock.reaches(deadline.map(|at| at.max(paused_until))) => {
                    // After a panic its deadline is still due.
                    let is_sound = self.contain_panic(|actor| actor.step(Input::Tick));
                    pause = if is_sound { Duration::ZERO } else { next_restart_delay(pause) };
                    paused_until = self.clock.now().awake + pause;
                }
                () = self.feed.due() => self.feed.publish(&self.board),
            }
        }
        messages.close();
        self.feed.publish(&self.board);
        self.recorder.finish().await;
    }

    /// Returns false if `work` panicked, here or in a rule. One bug must not end the task that can stop every agent.
    fn contain_panic(&mut self, work: impl FnOnce(&mut Self)) -> bool {
        let before = self.panics;
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            self.note_panic();
        }
        self.panics == before
    }

    fn note_panic(&mut self) {
        self.panics += 1;
        tracing::error!("the engine recovered from a panic");
    }

    fn learn(&mut self, report: Report) {
        match report {
            Report::Sessions(summaries) => {
                for summary in summaries
                    .iter()
                    .filter(|summary| summary.changed_at.is_some())
                {
                    self.conversations.transcript_changed(&summary.id);
                }
                self.step(Input::SessionsScanned(summaries));
            }
            Report::Verdicts(verdicts) => self.step(Input::VerdictsUpdated(verdicts)),
            Report::Departed(departure) => self.step(Input::ExternalProcessExited(departure)),
            Report::OpenElsewhere(holders) => self.step(Input::ExternalProcessesListed(holders)),
            Report::Progress(depth, progress) => self
                .feed
                .revise(|scans| *scans.progress.entry(depth).or_default() = progress),
            Report::Notices(depth, notices) => self
                .feed
                .revise(|scans| *scans.notices.entry(depth).or_default() = notices),
            Report::SpendIsCurrent(is_current) => self.step(Input::SpendIsCurrent(is_current)),
            Report::Today(spend) => {
                self.step(Input::SpentToday(spend.priced));
                self.feed.revise(|scans| scans.today = Some(spend));
            }
        }
    }

    /// The board gets every input and every effect is carried out, whatever else panics.
    fn step(&mut self, input: Input) {
        self.contain_panic(|actor| actor.observe(&input));
        // These are the bulk of all events, and no concern of the board.
        if let Input::AgentEvent {
            event: AgentEvent::TextDelta(_) | AgentEvent::TranscriptOnly | AgentEvent::ReplyAborted,
            ..
        } = input
        {
            return;
        }
        for effect in self.board.step(input, self.clock.now()) {
            self.contain_panic(|actor| actor.carry_out(effect));
        }
    }

    fn observe(&mut self, input: &Input) {
        match input {
            Input::AgentEvent { generation, event } => {
                if let Some(id) = self.board.session_of_process(*generation) {
                    self.conversations.heard(id, event);
                }
            }
            Input::ProcessExited { generation, exit } => {
                tracing::info!(generation = generation.0, status = ?exit.status, "an agent ended");
                self.hosts.remove(generation);
                if let Some(id) = self.board.session_of_process(*generation) {
                    self.conversations.process_ended(id);
                }
            }
            Input::LimitsChanged(_) => self.feed.schedule(),
            _ => {}
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Prove { ticket, subject } => {
                let (history, inbox, id) =
                    (self.history.clone(), self.inbox.clone(), subject.id.clone());
                tokio::spawn(async move {
                    let failed = Err(Refusal::Internal);
                    let proof = catch_panic(history.prover().prove(subject))
                        .await
                        .unwrap_or(failed);
                    inbox.input(Input::ProofFinished { id, ticket, proof });
                });
            }
            Effect::SaveRecord { ticket, record } => self.recorder.save(ticket, record),
            Effect::SaveBooking { ticket, booking } => self.recorder.book(ticket, booking),
            Effect::DeleteRecord(id) => self.recorder.remove(id),
            Effect::Erase { ticket, id } => {
                let (follower, inbox) = (self.follower.clone(), self.inbox.clone());
                tokio::spawn(async move {
                    let outcome = follower
                        .forget(id.clone())
                        .await
                        .map_err(|cause| Refusal::NotRecorded { cause });
                    inbox.input(Input::EraseFinished {
                        id,
                        ticket,
                        outcome,
                    });
                });
            }
            Effect::Launch { generation, launch } => {
                tracing::info!(generation = generation.0, session = %launch.id, "starting an agent");
                self.hosts.insert(
                    generation,
                    Host::spawn(
                        generation,
                        launch,
                        self.history.clone(),
                        self.store.clone(),
                        self.inbox.clone(),
                    ),
                );
            }
            Effect::SendCommand {
                generation,
                command,
            } => {
                if let Some(host) = self.hosts.get(&generation) {
                    host.tell(command);
                }
            }
            // Without its handle, a host stops its process.
            Effect::StopProcess { generation } => drop(self.hosts.remove(&generation)),
            Effect::Reply { caller, outcome } => {
                if let Some(sender) = self.callers.remove(&caller) {
                    let session =
                        outcome.and_then(|id| self.board.get(&id).ok_or(Refusal::NeverBegan));
                    sender.send(session.map(Session::from)).ok();
                }
            }
            Effect::RemovedReply { caller, record } => {
                if let Some(sender) = self.callers.remove(&caller) {
                    let removed = board::Session::from_record(record);
                    sender.send(Ok(Session::from(&removed))).ok();
                }
            }
            Effect::BulkReply { caller, outcomes } => {
                if let Some(sender) = self.bulk_callers.remove(&caller) {
                    let sessions = outcomes.into_iter().filter_map(|(id, outcome)| {
                        let mut session = Session::from(self.board.get(&id)?);
                        if let Err(refusal) = outcome {
                            session.refusal = Some(refusal.into());
                        }
                        Some(session)
                    });
                    sender.send(sessions.collect()).ok();
                }
            }
            Effect::StatusChanged { id, from, to } => {
                tracing::debug!(session = %id, %from, %to, "session status changed");
            }
            Effect::SessionChanged(id) => self.feed.touch(id),
            Effect::Panicked => self.note_panic(),
        }
    }
}
