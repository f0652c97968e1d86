//! The lifecycle of every session, and the pool that their processes share.
//!
//! [`Board::step`] is the only way to change either. It never waits: slow work leaves as an
//! [`Effect`], and its outcome comes back as an [`Input`], as does the [`Board::deadline`].

mod accounts;
mod answers;
mod budgets;
mod bulk;
mod change;
mod clocks;
mod context;
mod effect;
mod endings;
mod external;
mod input;
mod outbox;
mod pool;
mod preferences;
mod process;
mod recovery;
mod reports;
mod requests;
mod resting;
mod session;
mod slots;
mod starting;
mod step;
mod time;
mod unseen;
mod warming;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::effect::{Effect, ProofPurpose, ProofRequest};
pub use self::input::{
    Action, BulkAction, Caller, Consent, Generation, Input, NewSession, ReleaseOptions,
    RestoreOptions, Ticket,
};
pub use self::pool::PoolUsage;
pub use self::session::Session;
pub use self::time::{Limits, Now};

use self::accounts::Accounts;
use self::context::Context;
use self::pool::Pool;
use self::step::Step;
use crate::SessionId;
use crate::budget::{BudgetScope, Gauge};
use crate::session::SessionRecord;
use crate::warm::BillingTerms;

#[derive(Debug)]
pub struct Board {
    sessions: BTreeMap<SessionId, Session>,
    /// The few that are not simply closed. Only they have clocks, or a claim on the pool.
    open: BTreeSet<SessionId>,
    /// By provisional id, the id that the agent gave.
    named: BTreeMap<SessionId, SessionId>,
    pool: Pool,
    accounts: Accounts,
    limits: Limits,
    last_ticket: u64,
    /// The callers that have yet to get their reply.
    unanswered: BTreeSet<Caller>,
    bulk_actions: bulk::PendingBulkActions,
    quitting: bool,
}

impl Board {
    pub fn new(limits: Limits, records: Vec<SessionRecord>) -> Self {
        let named = records
            .iter()
            .filter_map(|it| Some((it.provisional_id.clone()?, it.id.clone())))
            .collect();
        let sessions: BTreeMap<_, _> = records
            .into_iter()
            .map(|it| (it.id.clone(), Session::from_record(it)))
            .collect();
        let open = sessions
            .values()
            .filter(|it| it.is_open())
            .map(|it| it.id().clone())
            .collect();
        Self {
            sessions,
            open,
            named,
            pool: Pool::default(),
            accounts: Accounts::default(),
            limits,
            last_ticket: 0,
            unanswered: BTreeSet::new(),
            bulk_actions: bulk::PendingBulkActions::default(),
            quitting: false,
        }
    }

    pub fn with_terms(mut self, terms: BillingTerms) -> Self {
        self.accounts.terms = terms;
        self
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn day_budget(&self) -> Option<Gauge> {
        self.limits
            .budgets
            .day
            .gauge(BudgetScope::Day, self.accounts.today)
    }

    pub fn step(&mut self, input: Input, now: Now) -> Vec<Effect> {
        Step::run(self, now, |step| step.route(input))
    }

    /// When, by the clock that is `awake`, the next [`Input::Tick`] is due. That can be in the past.
    pub fn deadline(&self, now: Now) -> Option<Duration> {
        let clocks = self
            .open_sessions()
            .filter_map(|session| session.next_alarm(&self.limits, now));
        let next_start = self
            .pool
            .next_start
            .filter(|_| self.open_sessions().any(Session::awaits_slot));
        clocks.chain(next_start).min().filter(|_| !self.quitting)
    }

    /// A provisional id will do too.
    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(self.named.get(id).unwrap_or(id))
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values()
    }

    pub fn ids_with_prefix(&self, prefix: &str) -> Vec<&SessionId> {
        let begins = |id: &&SessionId| id.as_str().starts_with(prefix);
        let own = self
            .sessions
            .range(SessionId::from(prefix)..)
            .map(|(id, _)| id)
            .take_while(begins);
        let ids = own
            .chain(self.named.keys().filter(begins))
            .map(|id| self.named.get(id).unwrap_or(id));
        BTreeSet::from_iter(ids).into_iter().collect()
    }

    /// The session that an input concerns, if it concerns exactly one. Ask before the step.
    pub fn session_of_input<'a>(&'a self, input: &'a Input) -> Option<&'a SessionId> {
        match input {
            Input::Start { new, .. } => Some(&new.id),
            Input::Act { id, .. }
            | Input::ViewChanged { id, .. }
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
            | Effect::Erase { id, .. }
            | Effect::SessionChanged(id)
            | Effect::StatusChanged { id, .. } => Some(id),
            Effect::BulkReply { .. } | Effect::Panicked => None,
        }
    }

    /// The session that a process belongs to.
    pub fn session_of_process(&self, generation: Generation) -> Option<&SessionId> {
        self.pool.owner(generation)
    }

    pub fn pool_usage(&self) -> PoolUsage {
        PoolUsage {
            used: self.pool.used(),
            cap: self.limits.max_processes,
            live: self
                .open_sessions()
                .filter(|it| it.hosting().is_some_and(process::Process::is_live))
                .count(),
            waiting: self.open_sessions().map(Session::messages_waiting).sum(),
            memory: self.open_sessions().filter_map(Session::memory).sum(),
        }
    }

    /// True once a quit has no process and no write left to wait for.
    pub fn has_quit(&self) -> bool {
        self.quitting && !self.open_sessions().any(Session::is_active)
    }

    fn open_sessions(&self) -> impl Iterator<Item = &Session> {
        self.open.iter().filter_map(|id| self.sessions.get(id))
    }
}
