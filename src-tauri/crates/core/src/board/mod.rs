//! The lifecycle of every session, and the pool that their processes share.
//!
//! The [`Board`] is a pure state machine. [`Board::step`] takes one [`Input`] and the time, and
//! returns the [`Effect`]s that the engine must carry out. The board never waits: slow work leaves
//! as an effect, and its outcome comes back as another input. [`Board::deadline`] says when the
//! engine must send an [`Input::Tick`].
//!
//! # Invariants
//!
//! - Every [`Caller`] gets exactly one reply, even if a rule for its session panics.
//! - Whatever waits has an effect in flight or a deadline.
//! - A process starts only in a free slot of the pool, and a session has at most one process.
//! - A record is saved before any step that cannot be undone.
//! - A message is sent at most once. If it cannot be sent, it is refused or kept for the user.
//!
//! # Layout
//!
//! | module            | job                                                                    |
//! |-------------------|------------------------------------------------------------------------|
//! | `input`, `effect` | what goes in and what comes out                                        |
//! | `step`            | routes an input to the sessions that it concerns                       |
//! | `session`         | one session's state, as parts that each guard their own fields         |
//! | `rules`           | what each event does to one session, written in terms of those parts   |
//! | `pool`            | the slots, who gets one, and who is evicted                            |
//! | `registry`        | the sessions by id                                                     |
//! | `filter`          | whether a session matches a client's filters                           |
//! | `paging`          | the sessions that a client holds, when it does not want them all       |
//! | `replies`, `bulk` | the callers that wait, and the sessions that a bulk action takes       |
//! | `accounts`        | prices, today's spend and usage limits, which all sessions share       |
//! | `wind_down`       | parking sessions as they finish, and then quitting                     |

mod accounts;
mod bulk;
mod clock;
mod context;
mod effect;
mod filter;
mod input;
mod limits;
mod paging;
mod pool;
mod registry;
mod replies;
mod rules;
mod session;
mod step;
mod wind_down;

use std::time::Duration;

pub use self::clock::Now;
pub use self::effect::{Effect, ProofPurpose, ProofRequest};
pub use self::filter::SessionFilter;
pub use self::input::{
    Action, BulkAction, Caller, Consent, Generation, Input, NewSession, ReleaseOptions,
    RestoreOptions, Ticket,
};
pub use self::limits::Limits;
pub use self::paging::{PagedView, Paging, ViewChanges};
pub use self::pool::PoolUsage;
pub use self::rules::continuation::CONTINUE_MESSAGE;
pub use self::session::Session;

use self::context::{Context, Shared};
use self::registry::Registry;
use self::session::Process;
use self::step::Step;
use crate::SessionId;
use crate::agent::AgentInfo;
use crate::budget::BudgetSpend;
use crate::session::SessionRecord;
use crate::warm::BillingTerms;

/// The state of all sessions. Only [`Board::step`] changes it.
#[derive(Debug)]
pub struct Board {
    sessions: Registry,
    shared: Shared,
}

impl Board {
    /// Creates a board from the stored records. No session has a process yet.
    pub fn new(limits: Limits, records: Vec<SessionRecord>) -> Self {
        Self {
            sessions: Registry::from_records(records),
            shared: Shared::new(limits),
        }
    }

    /// Sets the model prices and the agents' prompt cache rules with which the board starts.
    pub fn with_terms(mut self, terms: BillingTerms) -> Self {
        self.shared.accounts.set_terms(terms);
        self
    }

    /// Gives the board a description of each agent, so that the board knows what their permission
    /// modes do.
    pub fn with_agents(mut self, agents: Vec<AgentInfo>) -> Self {
        self.shared.agents = agents;
        self
    }

    /// Applies one input, and returns the effects in the order in which to carry them out.
    pub fn step(&mut self, input: Input, now: Now) -> Vec<Effect> {
        Step::run(self, now, |step| step.route(input))
    }

    /// When the next [`Input::Tick`] is due, on the [`Now::awake`] clock. The time can be in the
    /// past.
    pub fn deadline(&self, now: Now) -> Option<Duration> {
        if self.shared.is_quitting {
            return None;
        }
        let timers = self
            .sessions
            .open()
            .filter_map(|session| rules::timers::next_due(session, &self.shared.limits, now));
        let is_slot_wanted = self
            .sessions
            .open()
            .any(|session| session.transitions().awaits_slot());
        let next_start = self.shared.pool.next_start().filter(|_| is_slot_wanted);
        let wind_down = self.shared.wind_down.next_due(&self.sessions);
        timers.chain(next_start).chain(wind_down).min()
    }

    /// Whether the board has begun to quit, and refuses new work.
    pub fn is_quitting(&self) -> bool {
        self.shared.is_quitting
    }

    /// Whether the board has been asked to quit once its sessions are idle.
    pub fn quits_when_idle(&self) -> bool {
        self.shared.wind_down.is_requested()
    }

    /// Whether the board has finished quitting, so that no process, state change or awaited save is
    /// left.
    pub fn has_quit(&self) -> bool {
        self.shared.is_quitting && !self.sessions.open().any(Session::has_work_in_flight)
    }

    /// Finds a session by its id, or by the provisional id that it once had.
    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(self.sessions.resolve(id))
    }

    /// Returns all sessions in the order of their ids, including those that are not shown on the
    /// board.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.all()
    }

    /// The ids of the sessions whose own or provisional id starts with `prefix`.
    pub fn ids_with_prefix(&self, prefix: &str) -> Vec<&SessionId> {
        self.sessions.ids_with_prefix(prefix)
    }

    /// Returns the session that a process belongs to, or `None` once that process has exited.
    pub fn session_of_process(&self, generation: Generation) -> Option<&SessionId> {
        self.shared.pool.owner(generation)
    }

    /// Returns the session that an input concerns, if the input concerns exactly one session. Call
    /// this before [`Self::step`], which can forget the process that the input came from.
    pub fn session_of_input<'a>(&'a self, input: &'a Input) -> Option<&'a SessionId> {
        match input {
            Input::Start { new, .. } => Some(&new.id),
            Input::Act { id, .. }
            | Input::ViewChanged { id, .. }
            | Input::TerminalTyped { id }
            | Input::ExternalDetailsChanged { id, .. }
            | Input::ProofFinished { id, .. }
            | Input::SaveFinished { id, .. }
            | Input::EraseFinished { id, .. } => Some(id),
            Input::ExternalProcessExited(exit) => Some(&exit.session),
            Input::AgentEvent { generation, .. } | Input::ProcessExited { generation, .. } => {
                self.session_of_process(*generation)
            }
            _ => None,
        }
    }

    /// The session that an effect concerns, if it concerns exactly one.
    pub fn session_of_effect<'a>(&'a self, effect: &'a Effect) -> Option<&'a SessionId> {
        match effect {
            Effect::Prove { subject, .. } => Some(&subject.id),
            Effect::SaveRecord { record, .. } | Effect::RemovedReply { record, .. } => {
                Some(&record.id)
            }
            Effect::SaveBooking { booking, .. } => Some(&booking.session),
            Effect::Launch { launch, .. } => Some(&launch.id),
            Effect::SendCommand { generation, .. } | Effect::StopProcess { generation } => {
                self.session_of_process(*generation)
            }
            Effect::Reply { outcome, .. } => outcome.as_ref().ok(),
            Effect::DeleteRecord(id)
            | Effect::CleanUp { id, .. }
            | Effect::Erase { id, .. }
            | Effect::ProcessMoved { to: id, .. }
            | Effect::TerminalEnded { id, .. }
            | Effect::SessionChanged(id)
            | Effect::StatusChanged { id, .. } => Some(id),
            Effect::MessagesWithdrawn { .. } | Effect::BulkReply { .. } | Effect::Panicked => None,
        }
    }

    pub fn limits(&self) -> Limits {
        self.shared.limits
    }

    /// Today's spend against the daily budget, if a daily budget is set.
    pub fn day_budget(&self) -> Option<BudgetSpend> {
        self.shared.accounts.day_spend(&self.shared.limits)
    }

    pub fn pool_usage(&self) -> PoolUsage {
        let open = || self.sessions.open();
        PoolUsage {
            used: self.shared.pool.used(),
            cap: self.shared.limits.max_processes,
            live: open()
                .filter(|session| session.hosting_process().is_some_and(Process::is_live))
                .count(),
            held: open().filter(|session| !session.holds().is_empty()).count(),
            waiting: open().map(Session::waiting_message_count).sum(),
            memory: open().filter_map(Session::memory).sum(),
        }
    }
}
