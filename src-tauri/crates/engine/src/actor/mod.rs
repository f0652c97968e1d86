//! The actor: the one task that owns the board and changes it.
//!
//! The actor takes messages from its [`Inbox`] one at a time, passes each input to the board's
//! pure rules, and carries out the effects that they return. Its state is private, so other tasks
//! reach it only through the inbox.
//!
//! Two invariants hold. The actor never waits for I/O: slow effects run in [`workers`], which
//! report back with another input. And a panic never ends the actor, because only the actor can
//! stop the agents and answer the waiting requests.

mod callers;
mod feed;
mod inbox;
mod observers;
mod paged_watch;
mod recorder;
mod trace;
mod workers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use smoor_core::SessionId;
use smoor_core::agent::AgentEvent;
use smoor_core::board::{Action, Board, Effect, Input};
use smoor_history::Report;
use smoor_system::tasks::next_restart_delay;

pub(crate) use self::feed::Feed;
pub(crate) use self::inbox::{AttachedTerminal, Inbox, InboxReceiver};
pub(crate) use self::observers::Observers;
pub(crate) use self::workers::Workers;

use self::callers::Callers;
use crate::conversation_feed::ConversationFeed;
use crate::terminal::Terminals;
use crate::{Clock, EngineMode};

/// The state of the task that owns the board. This task passes each input to the board, and carries
/// out the effects that result.
pub(crate) struct Actor {
    board: Board,
    mode: EngineMode,
    clock: Clock,
    feed: Feed,
    conversations: ConversationFeed,
    callers: Callers,
    workers: Workers,
    observers: Observers,
    terminals: Terminals,
    /// How many panics have been caught, in the board or in the task that runs it.
    panic_count: u64,
}

impl Actor {
    pub(crate) fn new(
        board: Board,
        mode: EngineMode,
        clock: Clock,
        feed: Feed,
        workers: Workers,
        observers: Observers,
        terminals: Terminals,
    ) -> Self {
        Self {
            board,
            mode,
            clock,
            feed,
            conversations: ConversationFeed::default(),
            callers: Callers::default(),
            workers,
            observers,
            terminals,
            panic_count: 0,
        }
    }

    /// Handles messages and timers until the board has quit, and then waits for pending writes.
    pub(crate) async fn run(mut self, mut inbox: InboxReceiver) {
        let mut backoff = TickBackoff::default();
        while !self.board.has_quit() {
            let deadline = self.deadline().map(|deadline| backoff.postpone(deadline));
            tokio::select! {
                Some(message) = inbox.next() => self.contain_panic(message),
                () = self.clock.sleep_until(deadline) => self.tick(&mut backoff),
                () = self.feed.batch_due() => self.feed.publish(&self.board),
            }
        }
        tracing::debug!("the board has quit; waiting for pending writes");
        inbox.close();
        for (id, text) in self.terminals.end_all() {
            self.save_unsent_text(id, text);
        }
        self.feed.publish(&self.board);
        self.workers.finish().await;
    }

    /// Returns when the board's next timer is due, on the clock that stops while the machine
    /// sleeps.
    fn deadline(&self) -> Option<Duration> {
        match self.mode {
            EngineMode::Serving(_) => self.board.deadline(self.clock.now()),
            EngineMode::Reading => None,
        }
    }

    fn tick(&mut self, backoff: &mut TickBackoff) {
        let panics_before = self.panic_count;
        self.contain_panic(|actor| actor.step(Input::Tick));
        if self.panic_count == panics_before {
            *backoff = TickBackoff::default();
        } else {
            backoff.increase(self.clock.now().awake);
        }
    }

    /// Passes one input to the board, and carries out the effects. A panic while observing the
    /// input or carrying out one effect does not prevent the rest.
    fn step(&mut self, input: Input) {
        self.contain_panic(|actor| actor.observe(&input));
        if is_only_for_followers(&input) {
            return;
        }
        let effects = self.board.step(input, self.clock.now());
        self.contain_panic(|actor| {
            for (id, text) in actor.terminals.follow(&effects, &actor.board) {
                actor.save_unsent_text(id, text);
            }
        });
        for effect in effects {
            self.contain_panic(|actor| actor.execute(effect));
        }
    }

    /// Saves the text that a terminal still held when it ended. If the session will not run again,
    /// the text goes to the draft of the next new session.
    fn save_unsent_text(&self, id: SessionId, text: String) {
        let recorder = self.workers.recorder();
        match self.board.get(&id) {
            Some(session) if session.facts().is_forgotten => {}
            Some(session) if !session.is_discarded() => {
                recorder.append_terminal_draft(session.id().clone(), text);
            }
            _ => recorder.append_new_session_draft(id, text),
        }
    }

    /// Logs an input of the board, and updates the engine's state outside the board that depends on
    /// that input.
    fn observe(&mut self, input: &Input) {
        trace::log_input(&self.board, input);
        match input {
            Input::AgentEvent { generation, event } => {
                if let Some(id) = self.board.session_of_process(*generation) {
                    self.conversations.agent_reported(id, event);
                }
            }
            Input::ProcessExited { generation, .. } => {
                self.workers.drop_host(*generation);
                if let Some(id) = self.board.session_of_process(*generation) {
                    self.conversations.process_ended(id);
                }
            }
            Input::Act {
                id,
                action: Action::Park | Action::Close | Action::Interrupt | Action::Withdraw,
                ..
            } => self.workers.drop_first_message(id),
            Input::LimitsChanged(_) | Input::QuitWhenIdle | Input::Quit => {
                self.feed.status_changed();
            }
            _ => {}
        }
    }

    fn execute(&mut self, effect: Effect) {
        trace::log_effect(&self.board, &effect);
        match effect {
            Effect::Prove { ticket, subject } => self.workers.prove(ticket, subject),
            Effect::SaveRecord { ticket, record } => {
                self.workers.find_project(record.folder.as_deref());
                self.workers.recorder().save_record(ticket, record);
            }
            Effect::SaveBooking { ticket, booking } => {
                self.workers.recorder().save_booking(ticket, booking);
            }
            Effect::DeleteRecord(id) => self.workers.recorder().delete_record(id),
            Effect::CleanUp {
                id,
                keeps_draft,
                vacated_folder,
            } => self.workers.clean_up(id, keeps_draft, vacated_folder),
            Effect::Erase { ticket, id } => self.workers.erase(ticket, id),
            Effect::Launch { generation, launch } => self.workers.launch(generation, launch),
            Effect::SendCommand {
                generation,
                command,
            } => self.workers.send_command(generation, command),
            Effect::StopProcess { generation } => self.workers.drop_host(generation),
            Effect::Reply { caller, outcome } => self.callers.reply(caller, outcome, &self.board),
            Effect::RemovedReply { caller, record } => self.callers.reply_removed(caller, record),
            Effect::MessagesWithdrawn { caller, messages } => {
                self.callers.hand_back(caller, messages);
            }
            Effect::BulkReply { caller, outcomes } => {
                self.callers.reply_bulk(caller, outcomes, &self.board);
            }
            Effect::SessionChanged(id) => {
                if let Some(session) = self.board.get(&id) {
                    self.observers.note_session(session);
                }
                self.feed.session_changed(id);
            }
            // The terminals have already followed these effects.
            Effect::ProcessMoved { .. } | Effect::TerminalEnded { .. } => {}
            // This effect exists only to be logged.
            Effect::StatusChanged { .. } => {}
            Effect::Panicked => self.note_panic(),
        }
    }

    /// Passes a report from a background scan or proof to the board, to the clients or to both.
    fn handle_report(&mut self, report: Report) {
        self.observers.note_report(&report, &self.board);
        match report {
            Report::Sessions(summaries) => {
                for summary in &summaries {
                    self.workers.find_project(summary.facts.folder.as_deref());
                    if summary.changed_at.is_some() {
                        self.conversations.transcript_changed(&summary.id);
                    }
                    let known = self.board.get(&summary.id);
                    if known.is_none_or(|session| *session.spend() != summary.spend) {
                        self.feed.spend_changed();
                    }
                }
                self.step(Input::SessionsScanned(summaries));
            }
            Report::Verdicts(verdicts) => self.step(Input::VerdictsUpdated(verdicts)),
            Report::Departed(exit) => self.step(Input::ExternalProcessExited(exit)),
            Report::OpenElsewhere(holders) => self.step(Input::ExternalProcessesListed(holders)),
            Report::ExternalDetails(id, details) => {
                self.step(Input::ExternalDetailsChanged { id, details });
            }
            Report::FoldersMissing(folders) => self.step(Input::FoldersMissing(folders)),
            Report::Progress(depth, progress) => self.feed.set_scan_progress(depth, progress),
            Report::Notices(depth, notices) => self.feed.set_scan_notices(depth, notices),
            Report::SpendIsCurrent(is_current) => self.step(Input::SpendIsCurrent(is_current)),
            Report::Today(spend) => {
                self.step(Input::SpentToday(spend.priced));
                self.feed.set_spent_today(spend);
            }
        }
    }

    fn contain_panic(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            self.note_panic();
        }
    }

    fn note_panic(&mut self) {
        self.panic_count += 1;
        tracing::error!("the engine recovered from a panic");
    }
}

/// Returns whether an input concerns only the clients that follow a conversation. Such inputs are
/// the bulk of all agent events, so they bypass the board.
fn is_only_for_followers(input: &Input) -> bool {
    matches!(
        input,
        Input::AgentEvent {
            event: AgentEvent::TextDelta(_) | AgentEvent::TranscriptOnly | AgentEvent::ReplyAborted,
            ..
        }
    )
}

/// Delays the board's next check of its timers after such a check has panicked. The timer that
/// caused the panic is still due, so without a delay the engine would spin.
#[derive(Default)]
struct TickBackoff {
    delay: Duration,
    /// The earliest time at which the board's timers are next checked, on the clock that stops
    /// while the machine sleeps.
    not_before: Duration,
}

impl TickBackoff {
    fn postpone(&self, deadline: Duration) -> Duration {
        deadline.max(self.not_before)
    }

    fn increase(&mut self, now: Duration) {
        self.delay = next_restart_delay(self.delay);
        self.not_before = now + self.delay;
    }
}
