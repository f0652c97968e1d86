//! The state of one session.
//!
//! A [`Session`] is a set of parts. Each part keeps its fields private and offers only the
//! operations that preserve its own invariants. What an event does across several parts is decided
//! in `rules`, which has no access to any field.
//!
//! | part            | what it holds                                                            |
//! |-----------------|--------------------------------------------------------------------------|
//! | `CurrentRecord` | everything that survives a restart, including the user's preferences     |
//! | `Saves`         | what the store was last given, and who waits for a save                  |
//! | `Transcript`    | the facts and the spend that the last scan found                         |
//! | `Checks`        | the latest verdict, and why the last change of state was refused         |
//! | `Transitions`   | the change of state in progress, and the requests that wait behind it    |
//! | `Outbox`        | the messages that wait for a process                                     |
//! | `Process`       | Smoor's own agent process, if there is one                               |
//! | `External`      | a terminal's or an editor's process, if there is one                     |
//! | `LatestTurn`    | how the latest turn ended, and the latest reply                          |
//! | `IdleClock`     | when the session was last used, and the back-off after a failed park     |
//! | `BudgetState`   | the session's standing against its budgets                               |
//! | `WarmState`     | the prompt cache and the keep-warm schedule                              |
//!
//! `card.rs` has the public, read-only view that clients are shown.

mod budget_state;
mod card;
mod checks;
mod current_record;
mod external;
mod idle_clock;
mod latest_turn;
mod outbox;
mod process;
mod saves;
mod transcript;
mod transition;
mod warm_state;

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub(super) use self::outbox::{PendingMessage, Sender};
pub(super) use self::process::{
    AwaitedCommand, COMMAND_TIMEOUT, PendingPing, PingStage, Process, StopReason, UnfinishedWork,
};
pub(super) use self::transition::{AfterPark, Awaiting, Goal, ParkPlan, RunPlan, Transition};

pub(super) use self::warm_state::BookingOwner;

use self::budget_state::BudgetState;
use self::checks::Checks;
use self::current_record::{CurrentRecord, ProcessSettings};
use self::external::External;
use self::idle_clock::IdleClock;
use self::latest_turn::LatestTurn;
use self::outbox::Outbox;
use self::saves::Saves;
use self::transcript::Transcript;
use self::transition::Transitions;
use self::warm_state::WarmState;
use super::{Caller, Generation, NewSession, Now};
use crate::catalog::Payer;
use crate::conversation::headline;
use crate::notices::{Notice, Notices};
use crate::project::{Project, ProjectMap};
use crate::session::{
    Activity, CloseCause, InactiveState, Interface, LifecycleStatus, ParkCause, Preferences,
    SessionRecord, UnseenResult,
};
use crate::tasks::TaskList;
use crate::{AgentId, Refusal, SessionId};

/// One conversation on the board.
///
/// A board can hold tens of thousands of closed sessions, so the large parts that a closed session
/// lacks are boxed, here and within the other parts.
#[derive(Debug)]
pub struct Session {
    record: CurrentRecord,
    saves: Saves,
    transcript: Transcript,
    project: Option<Arc<Project>>,
    checks: Checks,
    transitions: Transitions,
    outbox: Outbox,
    process: Option<Box<Process>>,
    external: External,
    latest_turn: LatestTurn,
    idle_clock: IdleClock,
    budget: BudgetState,
    warm: WarmState,
    notices: Notices,
    tasks: TaskList,
}

/// A running process on its way from one session to another, with what goes along with it.
pub(super) struct Handover {
    process: Box<Process>,
    tasks: TaskList,
    /// The interface that the user wants, which differs from the process's during a pending switch.
    interface: Interface,
    settings: ProcessSettings,
    folder: Option<PathBuf>,
}

impl Handover {
    pub(super) fn pid(&self) -> Option<u32> {
        self.process.pid()
    }
}

// Creating a session.
impl Session {
    /// Creates a session from its stored record.
    pub fn from_record(record: SessionRecord) -> Self {
        Self {
            saves: Saves::loaded(record.clone()),
            ..Self::new(CurrentRecord::new(record))
        }
    }

    /// Creates the session that the user has just asked to start.
    pub(super) fn unsaved(new: &NewSession, payer: Option<Payer>, now: Timestamp) -> Self {
        let state = InactiveState::parked(now, ParkCause::Interrupted);
        let record = SessionRecord {
            title: new
                .message
                .as_ref()
                .map(|message| headline(&message.display_text())),
            is_new: true,
            is_blank: new.message.is_none(),
            interface: new.interface,
            folder: Some(new.folder.clone()),
            preferences: Preferences {
                model: new.model.clone(),
                effort: new.effort.clone(),
                permission_mode: new.permission_mode.clone(),
                terminal_options: new.terminal_options.clone(),
                ..Preferences::default()
            },
            payer,
            ..SessionRecord::new(new.id.clone(), new.agent.clone(), state)
        };
        let mut session = Self::new(CurrentRecord::unsaved(record));
        session
            .transitions
            .set_ignores_invalid_settings(new.ignores_invalid_settings);
        session
    }

    /// Creates a session that Smoor has only found in the agent's files or processes.
    pub(super) fn found(id: &SessionId, agent: &AgentId, now: Timestamp) -> Self {
        let state = InactiveState::closed(now, CloseCause::Found);
        let record = SessionRecord::new(id.clone(), agent.clone(), state);
        Self::new(CurrentRecord::new(record))
    }

    /// Creates the new session that continues in this session's process after the user has cleared
    /// the conversation.
    pub(super) fn successor(&self, id: SessionId, handover: Handover, now: Now) -> Self {
        let state = InactiveState::parked(now.wall, ParkCause::Interrupted);
        let record = SessionRecord {
            is_blank: handover.process.interface() == Interface::Terminal,
            ..self.record.successor(id, state)
        };
        let mut successor = Self::new(CurrentRecord::new(record));
        successor.receive_process(handover, now);
        successor
    }

    fn new(record: CurrentRecord) -> Self {
        Self {
            record,
            saves: Saves::default(),
            transcript: Transcript::default(),
            project: None,
            checks: Checks::default(),
            transitions: Transitions::default(),
            outbox: Outbox::default(),
            process: None,
            external: External::default(),
            latest_turn: LatestTurn::default(),
            idle_clock: IdleClock::default(),
            budget: BudgetState::default(),
            warm: WarmState::default(),
            notices: Notices::default(),
            tasks: TaskList::default(),
        }
    }
}

// Changes that concern several parts at once.
impl Session {
    /// Looks up the project of the session's folder, and returns whether the project has changed.
    pub(super) fn update_project(&mut self, projects: &ProjectMap) -> bool {
        let project = self.folder().map(|folder| projects.project_of(folder));
        mem::replace(&mut self.project, project) != self.project
    }

    /// Attaches a process that is being launched. The notices of the previous process are dropped.
    pub(super) fn attach_process(&mut self, generation: Generation, now: Duration) {
        let process = Process::new(generation, self.record.interface, now);
        self.process = Some(Box::new(process));
        self.notices = Notices::default();
    }

    /// Detaches the session's process and its background tasks, so that another session can take
    /// them over.
    pub(super) fn hand_over(&mut self) -> Option<Handover> {
        let mut process = self.process.take()?;
        process.turn_mut().set_reply_marker(Vec::new());
        Some(Handover {
            settings: self
                .record
                .process_settings(process.reports().permissions()),
            process,
            tasks: mem::take(&mut self.tasks),
            interface: self.record.interface,
            folder: self.folder().map(Into::into),
        })
    }

    /// Attaches the running process in which the user has resumed this session. The session takes
    /// that process's options and permission mode, so that a wake cannot widen its permissions.
    pub(super) fn take_over(&mut self, handover: Handover, now: Now) {
        let former_options = self.preferences().terminal_options.clone();
        self.record.adopt_settings(handover.settings.clone());
        self.receive_process(handover, now);
        if !former_options.is_empty() && former_options != self.preferences().terminal_options {
            self.notices.add(Notice::warning(
                "This session no longer has the options that you started it with. It has those of \
                 the terminal in which you resumed it.",
            ));
        }
    }

    fn receive_process(&mut self, handover: Handover, now: Now) {
        if self.folder().is_none() {
            self.record.move_to(handover.folder.as_deref());
        }
        self.record.set_interface(handover.interface);
        self.record.set_parked(ParkCause::Interrupted, now.wall);
        self.process = Some(handover.process);
        self.tasks = handover.tasks;
        self.notices = Notices::default();
        self.idle_clock.note_use(now.awake);
    }

    /// Detaches the session's process, which has exited. Its background tasks and its retries of
    /// model requests have ended with it.
    pub(super) fn take_process(&mut self) -> Option<Process> {
        let process = *self.process.take()?;
        self.tasks.mark_all_stopped();
        self.notices.end_retries();
        Some(process)
    }

    /// Clears every mark that asks for the user's attention, except an open prompt.
    pub(super) fn mark_seen(&mut self) {
        self.record.clear_unseen();
        self.budget.dismiss_warning();
        self.saves.dismiss_failure();
    }

    /// Clears every text that could reveal what the conversation was about, when the user forgets
    /// the session.
    pub(super) fn forget_content(&mut self) {
        self.record.forget_content();
        self.transcript.forget_title();
        self.latest_turn.forget_reply();
        self.checks = Checks::default();
        self.notices = Notices::default();
        self.tasks = TaskList::default();
        self.mark_seen();
    }
}

// Questions that take several parts to answer.
impl Session {
    pub(super) fn status(&self) -> LifecycleStatus {
        LifecycleStatus {
            state: self.state(),
            phase: self.phase(),
        }
    }

    /// The session's hosted process, once that process has finished starting. The process may be
    /// stopping.
    pub(super) fn hosting_process(&self) -> Option<&Process> {
        self.process().filter(|process| process.has_started())
    }

    pub(super) fn is_process_stopping(&self) -> bool {
        self.process().is_some_and(Process::is_stopping)
    }

    /// Whether the session has a process, a state change in progress, or a save that a caller waits
    /// for.
    pub(super) fn has_work_in_flight(&self) -> bool {
        self.process.is_some() || self.transitions.current().is_some() || self.saves.has_waiters()
    }

    /// Whether the session is running or parked, or is closed but still has work in progress.
    pub(super) fn is_open(&self) -> bool {
        matches!(self.record.inactive_state, InactiveState::Parked(_))
            || self.has_work_in_flight()
            || self.external.is_open()
            || self.record.adopts_on_exit
            || self.saves.has_failed()
    }

    /// Whether this is a new session whose start has failed or been cancelled. The board removes
    /// such a session without a trace.
    pub(super) fn is_abandoned(&self) -> bool {
        self.record.is_unsaved() && !self.has_work_in_flight()
    }

    /// Whether the session waits for a slot, with any messages in the stored queue.
    pub(super) fn is_queued(&self) -> bool {
        let is_in_queue = if self.outbox.is_empty() {
            self.transitions
                .run_plan()
                .is_some_and(|plan| plan.is_queued)
        } else {
            self.outbox.is_newest_queued()
        };
        self.transitions.awaits_slot() && is_in_queue
    }

    /// Whether the session's next process, or the one that is starting, begins a new conversation.
    pub(super) fn starts_afresh(&self) -> bool {
        let has_no_proof = self
            .transitions
            .run_plan()
            .is_some_and(|plan| plan.proof.is_none());
        self.is_new() || has_no_proof
    }

    /// Whether the session's start cannot go on until the user answers a dialog in the terminal.
    pub(super) fn is_start_blocked(&self) -> bool {
        let shows_dialog = |process: &Process| process.prompts().has_terminal_dialog();
        self.transitions.awaits_ready() && self.process().is_some_and(shows_dialog)
    }

    /// Fails if the session's process takes no commands from Smoor. `what` names the command, as in
    /// "send a message".
    pub(super) fn check_takes_commands(&self, what: &'static str) -> Result<(), Refusal> {
        match self.process() {
            Some(process) if !process.terminal().takes_commands() => {
                Err(Refusal::TerminalOnly { what })
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the session can take over a process in which the user has resumed it.
    pub(super) fn check_can_take_over(&self) -> Result<(), Refusal> {
        let cause = if self.facts().is_forgotten {
            "is one that you told Smoor to forget"
        } else if self.has_work_in_flight() || self.external.is_open() || self.is_new() {
            "is already open elsewhere"
        } else {
            return Ok(());
        };
        Err(Refusal::CannotFollow { cause })
    }

    /// Fails unless the latest turn was cut short and nothing has happened or been sent since. A
    /// message that never reached the model comes first, because the model cannot continue with it.
    pub(super) fn check_can_continue(&self) -> Result<(), Refusal> {
        let is_at_work = self.in_turn() || !self.prompts().is_empty() || !self.outbox.is_empty();
        if is_at_work || self.external.is_open() {
            Err(Refusal::NothingToContinue)
        } else if self.record.awaits_confirmation() || !self.record.unsent.is_empty() {
            Err(Refusal::MessageNotSent)
        } else if self.record.has_unfinished_turn {
            Ok(())
        } else {
            Err(Refusal::NothingToContinue)
        }
    }

    /// Fails if stopping the session's process is known to lose something.
    pub(super) fn check_nothing_to_lose(&self) -> Result<(), Refusal> {
        match self.hosting_process() {
            Some(process) if process.is_live() => Err(Refusal::Live),
            Some(process) => process.terminal().check_no_holds(),
            None => Ok(()),
        }
    }

    /// Whether the session's terminal can have a draft or background work that Smoor cannot see.
    pub(super) fn may_hide_work(&self) -> bool {
        self.process()
            .is_some_and(|process| process.terminal().may_hide_work())
    }

    /// Whether the session has an idle process, which nothing is known to need.
    pub(super) fn is_ready_to_stop(&self) -> bool {
        self.hosting_process().is_some()
            && self.check_nothing_to_lose().is_ok()
            && self.phase().is_none()
            && !self.external.is_open()
    }

    /// Whether Smoor may begin to park the session without being asked.
    pub(super) fn can_auto_park(&self) -> bool {
        self.is_ready_to_stop() && !self.may_hide_work() && !self.idle_clock.is_typing()
    }

    /// What the external process is doing, unless Smoor is hosting the session itself.
    pub(super) fn external_activity(&self) -> Option<Activity> {
        if self.hosting_process().is_some() {
            return None;
        }
        self.external.activity(self.facts())
    }

    /// The number of messages that have not reached a process yet.
    pub(super) fn waiting_message_count(&self) -> usize {
        self.record.queued.len() + self.outbox.len() + self.transitions.deferred_message_count()
    }

    /// Returns the message that the user should find after a restart if Smoor is killed now, in the
    /// middle of a turn or a prompt.
    pub(super) fn interruption_notice(&self) -> Option<UnseenResult> {
        let process = self.process().filter(|process| process.is_running())?;
        let message = if !process.prompts().is_empty() {
            "Smoor stopped running while the agent was waiting for your answer, so the request \
             was not answered."
        } else if process.turn().is_running() {
            "Smoor stopped running while the agent was working, so the turn was interrupted."
        } else {
            return None;
        };
        Some(UnseenResult::error(message, process.live_since()?))
    }

    /// Every caller that waits for a reply from this session.
    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.transitions
            .callers()
            .chain(self.saves.callers())
            .chain(self.outbox.callers())
            .chain(self.process().into_iter().flat_map(Process::callers))
    }
}

// The parts, for the rules.
impl Session {
    pub(super) fn record(&self) -> &CurrentRecord {
        &self.record
    }

    pub(super) fn record_mut(&mut self) -> &mut CurrentRecord {
        &mut self.record
    }

    pub(super) fn saves(&self) -> &Saves {
        &self.saves
    }

    pub(super) fn saves_mut(&mut self) -> &mut Saves {
        &mut self.saves
    }

    pub(super) fn transcript_mut(&mut self) -> &mut Transcript {
        &mut self.transcript
    }

    pub(super) fn checks_mut(&mut self) -> &mut Checks {
        &mut self.checks
    }

    pub(super) fn transitions(&self) -> &Transitions {
        &self.transitions
    }

    pub(super) fn transitions_mut(&mut self) -> &mut Transitions {
        &mut self.transitions
    }

    pub(super) fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    pub(super) fn outbox_mut(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    pub(super) fn external(&self) -> &External {
        &self.external
    }

    pub(super) fn external_mut(&mut self) -> &mut External {
        &mut self.external
    }

    pub(super) fn latest_turn(&self) -> &LatestTurn {
        &self.latest_turn
    }

    pub(super) fn latest_turn_mut(&mut self) -> &mut LatestTurn {
        &mut self.latest_turn
    }

    pub(super) fn idle_clock(&self) -> &IdleClock {
        &self.idle_clock
    }

    pub(super) fn idle_clock_mut(&mut self) -> &mut IdleClock {
        &mut self.idle_clock
    }

    pub(super) fn budget_state(&self) -> &BudgetState {
        &self.budget
    }

    pub(super) fn budget_state_mut(&mut self) -> &mut BudgetState {
        &mut self.budget
    }

    pub(super) fn warm_state(&self) -> &WarmState {
        &self.warm
    }

    pub(super) fn warm_state_mut(&mut self) -> &mut WarmState {
        &mut self.warm
    }

    pub(super) fn notices_mut(&mut self) -> &mut Notices {
        &mut self.notices
    }

    pub(super) fn task_list(&self) -> &TaskList {
        &self.tasks
    }

    pub(super) fn task_list_mut(&mut self) -> &mut TaskList {
        &mut self.tasks
    }

    pub(super) fn process(&self) -> Option<&Process> {
        self.process.as_deref()
    }

    pub(super) fn process_mut(&mut self) -> Option<&mut Process> {
        self.process.as_deref_mut()
    }
}
