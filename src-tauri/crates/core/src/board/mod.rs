//! The lifecycle of every session, and the pool that their processes share.
//!
//! [`Board::step`] is the only way to change either. It never waits: slow work leaves as an
//! [`Effect`], and its outcome comes back as an [`Input`].

mod change;
mod external;
mod io;
mod pool;
mod process;
mod reports;
mod requests;
mod session;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub use self::io::{Action, Caller, Consent, Effect, Generation, Input, NewSession, Purpose, Restore, Subject, Ticket};
pub use self::pool::PoolUse;
pub use self::session::Session;

use self::pool::Pool;
use crate::agent::AgentEvent;
use crate::session::{Holder, Record, Summary};
use crate::{AgentId, Refusal, SessionId};

#[derive(Debug)]
pub struct Board {
    sessions: BTreeMap<SessionId, Session>,
    /// By provisional id, the id that the agent gave.
    named: BTreeMap<SessionId, SessionId>,
    pool: Pool,
    last_ticket: u64,
    quitting: bool,
}

/// What a rule may use beside its own session, for the length of one step.
struct Context<'a> {
    now: Timestamp,
    quitting: bool,
    pool: &'a mut Pool,
    last_ticket: &'a mut u64,
    effects: &'a mut Vec<Effect>,
}

impl Board {
    pub fn new(cap: usize, records: Vec<Record>) -> Self {
        let named = records.iter().filter_map(|it| Some((it.provisional_id.clone()?, it.id.clone()))).collect();
        let sessions = records.into_iter().map(|record| (record.id.clone(), Session::new(record)));
        Self { sessions: sessions.collect(), named, pool: Pool::new(cap), last_ticket: 0, quitting: false }
    }

    pub fn step(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        let mut step = Step { board: self, now, effects: Vec::new() };
        match input {
            Input::Start { caller, new } => step.start(caller, new),
            Input::Act { caller, id, action } => step.act(caller, &id, action),
            Input::Found(summaries) => summaries.into_iter().for_each(|summary| step.found(summary)),
            Input::Judged(verdicts) => {
                for (id, verdict) in verdicts {
                    step.apply(&id, |session, cx| session.judged(verdict, cx.now));
                }
            }
            Input::OpenElsewhere(holders) => step.open_elsewhere(&holders),
            Input::Proved { id, ticket, proof } => step.apply(&id, |session, cx| session.proved(ticket, proof, cx)),
            Input::Recorded { id, ticket, outcome } => {
                step.apply(&id, |session, cx| session.recorded(ticket, outcome, cx));
            }
            Input::Erased { id, ticket, outcome } => step.apply(&id, |session, cx| session.erased(ticket, outcome, cx)),
            Input::Heard { generation, event: AgentEvent::Named(id) } => step.name(generation, id),
            Input::Heard { generation, event } => step.heard(generation, event),
            Input::Exited { generation, exit } => {
                if let Some(id) = step.board.pool.release(generation) {
                    step.apply(&id, |session, cx| session.exited(&exit, cx));
                }
            }
            Input::Quit => step.quit(),
        }
        step.effects
    }

    /// A provisional id will do too.
    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(self.named.get(id).unwrap_or(id))
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values()
    }

    pub fn beginning_with(&self, prefix: &str) -> Vec<&SessionId> {
        let own = self.sessions.range(SessionId::from(prefix)..).map(|(id, _)| id);
        let provisional = self.named.iter().filter(|(old, _)| old.as_str().starts_with(prefix)).map(|(_, id)| id);
        let ids: BTreeSet<_> = own.take_while(|id| id.as_str().starts_with(prefix)).chain(provisional).collect();
        ids.into_iter().collect()
    }

    /// The session that a process belongs to.
    pub fn host_of(&self, generation: Generation) -> Option<&SessionId> {
        self.pool.owner(generation)
    }

    pub fn pool(&self) -> PoolUse {
        self.pool.usage()
    }

    /// True once a quit has no process and no write left to wait for.
    pub fn has_quit(&self) -> bool {
        self.quitting && !self.sessions().any(Session::is_active)
    }
}

/// Routes one input to the sessions that it concerns.
struct Step<'a> {
    board: &'a mut Board,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Step<'_> {
    fn start(&mut self, caller: Caller, new: NewSession) {
        if self.board.quitting {
            return self.refuse(caller, Refusal::Quitting);
        }
        let id = new.id.clone();
        self.board.sessions.insert(id.clone(), Session::unborn(&new, self.now));
        self.apply(&id, |session, cx| session.begin(caller, new, cx));
    }

    fn act(&mut self, caller: Caller, id: &SessionId, action: Action) {
        match self.board.get(id).map(|session| session.id().clone()) {
            Some(id) => self.apply(&id, |session, cx| session.request(caller, action, cx)),
            None => self.refuse(caller, Refusal::NeverBegan),
        }
    }

    fn found(&mut self, summary: Summary) {
        let id = summary.id.clone();
        self.enter(&id, &summary.agent);
        self.apply(&id, |session, cx| session.noticing_turns(cx, |session| session.learn(summary)));
    }

    fn open_elsewhere(&mut self, holders: &[Holder]) {
        let holders: BTreeMap<&SessionId, &Holder> = holders.iter().map(|holder| (&holder.session, holder)).collect();
        let left = self.board.sessions().filter(|it| it.external.is_some() && !holders.contains_key(it.id()));
        for id in left.map(|session| session.id().clone()).collect::<Vec<_>>() {
            self.apply(&id, Session::left_elsewhere);
        }
        for (id, holder) in holders {
            self.enter(id, &holder.agent);
            self.apply(id, |session, cx| session.opened_elsewhere(holder, cx));
        }
    }

    fn enter(&mut self, id: &SessionId, agent: &AgentId) {
        self.board.sessions.entry(id.clone()).or_insert_with(|| Session::found(id, agent, self.now));
    }

    fn name(&mut self, generation: Generation, id: SessionId) {
        let Board { sessions, named, pool, .. } = &mut *self.board;
        let unborn = pool.owner(generation).filter(|old| sessions.get(old).is_some_and(|session| session.unborn));
        let Some((old, mut session)) = unborn.and_then(|old| sessions.remove_entry(old)) else { return };
        (session.record.id, session.record.provisional_id) = (id.clone(), Some(old.clone()));
        sessions.insert(id.clone(), session);
        named.insert(old.clone(), id.clone());
        pool.transfer(generation, id.clone());
        self.effects.extend([Effect::Changed(old), Effect::Changed(id)]);
    }

    fn heard(&mut self, generation: Generation, event: AgentEvent) {
        let Some(id) = self.board.pool.owner(generation).cloned() else { return };
        let mut heir = None;
        self.apply(&id, |session, cx| match event {
            AgentEvent::Cleared(new_id) => heir = session.hand_over(new_id, cx),
            event => session.heard(event, cx),
        });
        if let Some(heir) = heir {
            let id = heir.id().clone();
            self.board.pool.transfer(generation, id.clone());
            self.board.sessions.insert(id.clone(), heir);
            self.effects.push(Effect::Changed(id));
        }
    }

    fn quit(&mut self) {
        self.board.quitting = true;
        let active = self.board.sessions.values().filter(|session| session.is_active());
        for id in active.map(|session| session.id().clone()).collect::<Vec<_>>() {
            self.apply(&id, Session::quit);
        }
    }

    fn refuse(&mut self, caller: Caller, refusal: Refusal) {
        self.effects.push(Effect::Reply { caller, outcome: Err(refusal) });
    }

    /// Runs a rule on one session, then lets the requests that waited for it go on.
    fn apply(&mut self, id: &SessionId, rule: impl FnOnce(&mut Session, &mut Context)) {
        let Board { sessions, pool, last_ticket, quitting, .. } = &mut *self.board;
        let Some(session) = sessions.get_mut(id) else { return };
        let mut cx = Context { now: self.now, quitting: *quitting, pool, last_ticket, effects: &mut self.effects };
        rule(session, &mut cx);
        session.serve_backlog(&mut cx);
        if session.never_began() {
            sessions.remove(id);
        }
        self.effects.push(Effect::Changed(id.clone()));
    }
}

impl Context<'_> {
    fn ticket(&mut self) -> Ticket {
        *self.last_ticket += 1;
        Ticket(*self.last_ticket)
    }

    fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    fn done(&mut self, caller: Caller, id: &SessionId) {
        self.emit(Effect::Reply { caller, outcome: Ok(id.clone()) });
    }

    fn refuse(&mut self, caller: Caller, refusal: Refusal) {
        self.emit(Effect::Reply { caller, outcome: Err(refusal) });
    }

    /// Stores a record. Whoever must not act before it is safe keeps the ticket.
    fn record(&mut self, record: Record) -> Ticket {
        let ticket = self.ticket();
        self.emit(Effect::Record { ticket, record });
        ticket
    }
}
