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
//! `card.rs` has the public, read-only view that clients are shown, and `queries.rs` has the
//! questions that only the rules ask. `handover.rs` moves a process between two sessions.

mod budget_state;
mod card;
mod checks;
mod current_record;
mod external;
mod handover;
mod idle_clock;
mod latest_turn;
mod outbox;
mod process;
mod queries;
mod saves;
mod transcript;
mod transition;
mod warm_state;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub(super) use self::handover::Handover;
pub(super) use self::outbox::{PendingMessage, Sender};
pub(super) use self::process::{
    AwaitedCommand, COMMAND_TIMEOUT, PendingPing, PingStage, Process, StopReason, UnfinishedWork,
};
pub(super) use self::transition::{AfterPark, Awaiting, Goal, ParkPlan, RunPlan, Transition};

pub(super) use self::warm_state::BookingOwner;

use self::budget_state::BudgetState;
use self::checks::Checks;
use self::current_record::CurrentRecord;
use self::external::External;
use self::idle_clock::IdleClock;
use self::latest_turn::LatestTurn;
use self::outbox::Outbox;
use self::saves::Saves;
use self::transcript::Transcript;
use self::transition::Transitions;
use self::warm_state::WarmState;
use super::{Generation, NewSession};
use crate::catalog::Payer;
use crate::conversation::headline;
use crate::notices::Notices;
use crate::project::{Project, ProjectMap};
use crate::session::{CloseCause, InactiveState, ParkCause, Preferences, SessionRecord};
use crate::tasks::TaskList;
use crate::{AgentId, SessionId};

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
