//! Routes one input to the sessions that it concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{
    Action, Board, Caller, Context, Effect, Generation, Input, Limits, NewSession, Now, Session,
};
use crate::agent::AgentEvent;
use crate::session::{Holder, SessionSummary};
use crate::{AgentId, Refusal, SessionId};

pub(super) struct Step<'a> {
    pub board: &'a mut Board,
    pub now: Now,
    pub effects: Vec<Effect>,
}

impl Step<'_> {
    /// Does the work of one input, and then shares out the slots. The effects survive a panic.
    pub(super) fn run(board: &mut Board, now: Now, work: impl FnOnce(&mut Step)) -> Vec<Effect> {
        let mut step = Step {
            board,
            now,
            effects: Vec::new(),
        };
        let routed = catch_unwind(AssertUnwindSafe(|| work(&mut step)));
        let shared = catch_unwind(AssertUnwindSafe(|| step.share_slots()));
        if routed.is_err() || shared.is_err() {
            step.effects.push(Effect::Panicked);
        }
        for effect in &step.effects {
            if let Effect::Reply { caller, .. } | Effect::RemovedReply { caller, .. } = effect {
                step.board.unanswered.remove(caller);
            }
        }
        if step.effects.contains(&Effect::Panicked) {
            step.refuse_dropped_callers();
        }
        step.effects.extend(step.board.bulk_actions.take_finished());
        step.effects
    }

    /// Runs a rule on one session, lets all that waited for it go on, and stores what has changed.
    pub(super) fn apply(&mut self, id: &SessionId, rule: impl FnOnce(&mut Session, &mut Context)) {
        let earlier_effects = self.effects.len();
        let (sessions, open, mut cx) = self.parts();
        let Some(session) = sessions.get_mut(id) else {
            return;
        };
        let from = session.status();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            rule(session, &mut cx);
            session.serve_backlog(&mut cx);
            session.settle(&mut cx);
            session.enforce_budgets(&mut cx);
            session.mind_cache(&mut cx);
        }));
        if outcome.is_err() {
            cx.emit(Effect::Panicked);
            session.recover_from_panic(&mut cx);
        }
        session.write_changes(&mut cx);
        let to = session.status();
        if from != to {
            cx.emit(Effect::StatusChanged {
                id: id.clone(),
                from,
                to,
            });
        }
        if session.is_open() && !session.never_began() {
            open.insert(id.clone())
        } else {
            open.remove(id)
        };
        if session.never_began() {
            sessions.remove(id);
        }
        let mut effects = self.effects.split_off(earlier_effects);
        effects.retain(|effect| !self.board.bulk_actions.collect(id, effect));
        self.effects.append(&mut effects);
        self.effects.push(Effect::SessionChanged(id.clone()));
    }

    /// Has every open session take a change of the whole board into account.
    fn review_open_sessions(&mut self) {
        for id in self.ids(|_| true) {
            self.apply(&id, |_, _| ());
        }
    }

    pub(super) fn ids(&self, is_wanted: impl Fn(&Session) -> bool) -> Vec<SessionId> {
        self.board
            .open_sessions()
            .filter(|session| is_wanted(session))
            .map(|session| session.id().clone())
            .collect()
    }

    /// All sessions, the ids of the open ones, and the rest of the board.
    fn parts(
        &mut self,
    ) -> (
        &mut BTreeMap<SessionId, Session>,
        &mut BTreeSet<SessionId>,
        Context<'_>,
    ) {
        let Board {
            sessions,
            open,
            pool,
            accounts,
            limits,
            last_ticket,
            quitting,
            ..
        } = &mut *self.board;
        let (now, effects) = (self.now, &mut self.effects);
        (
            sessions,
            open,
            Context {
                now,
                limits: *limits,
                quitting: *quitting,
                pool,
                accounts,
                last_ticket,
                effects,
            },
        )
    }

    pub(super) fn route(&mut self, input: Input) {
        if let Input::Start { caller, .. } | Input::Act { caller, .. } = &input {
            self.board.unanswered.insert(*caller);
        }
        match input {
            Input::Start { caller, new } => self.start(caller, new),
            Input::ActOnMany { caller, action } => {
                let plan = super::bulk::plan(self.board, action);
                self.board
                    .bulk_actions
                    .begin(caller, plan.iter().map(|(id, _)| id.clone()));
                for (id, action) in plan {
                    self.act(caller, &id, action);
                }
            }
            Input::Act { caller, id, action } => self.act(caller, &id, action),
            Input::SessionsScanned(summaries) => summaries
                .into_iter()
                .for_each(|summary| self.found(summary)),
            Input::VerdictsUpdated(verdicts) => {
                for (id, verdict) in verdicts {
                    self.apply(&id, |session, cx| session.judged(verdict, cx.now.wall));
                }
            }
            Input::ExternalProcessesListed(holders) => self.open_elsewhere(&holders),
            Input::ExternalProcessExited(departure) => self.apply(&departure.session, |it, cx| {
                it.left_elsewhere(Some(&departure), cx)
            }),
            Input::ViewChanged { id, is_viewed } => {
                let id = self.board.named.get(&id).cloned().unwrap_or(id);
                self.apply(&id, |session, cx| session.viewed(is_viewed, cx));
            }
            Input::LimitsChanged(limits) => self.configured(limits),
            Input::PricesChanged(terms) => {
                self.board.accounts.terms = terms;
                self.review_open_sessions();
            }
            Input::SpendIsCurrent(is_current) => {
                if mem::replace(&mut self.board.accounts.is_spend_stale, !is_current) == is_current
                {
                    self.review_open_sessions();
                }
            }
            Input::SpentToday(spent) => {
                if mem::replace(&mut self.board.accounts.today, spent) != spent
                    && self.board.day_budget().is_some()
                {
                    self.review_open_sessions();
                }
            }
            Input::Tick => {
                let is_due = |it: &Session| {
                    it.next_alarm(&self.board.limits, self.now)
                        .is_some_and(|at| at <= self.now.awake)
                };
                self.ids(|it| is_due(it) && !self.board.quitting)
                    .iter()
                    .for_each(|id| self.apply(id, Session::ring));
            }
            Input::ProofFinished { id, ticket, proof } => {
                self.apply(&id, |session, cx| session.proved(ticket, proof, cx))
            }
            Input::SaveFinished {
                id,
                ticket,
                outcome,
            } => {
                let id = self.board.named.get(&id).cloned().unwrap_or(id);
                self.apply(&id, |session, cx| session.recorded(ticket, outcome, cx));
            }
            Input::EraseFinished {
                id,
                ticket,
                outcome,
            } => self.apply(&id, |session, cx| session.erased(ticket, outcome, cx)),
            Input::AgentEvent { generation, event } => self.heard(generation, event),
            Input::ProcessExited { generation, exit } => {
                if let Some(id) = self.board.pool.release(generation) {
                    self.apply(&id, |session, cx| session.exited(&exit, cx));
                }
            }
            Input::Quit => {
                self.board.quitting = true;
                self.ids(Session::is_active)
                    .iter()
                    .for_each(|id| self.apply(id, Session::quit));
            }
        }
    }

    fn configured(&mut self, limits: Limits) {
        let before = mem::replace(&mut self.board.limits, limits);
        let is_turned_on =
            (before.warm.mode, before.warm.paused) != (limits.warm.mode, limits.warm.paused);
        if is_turned_on || before.budgets != limits.budgets {
            for id in Vec::from_iter(self.board.sessions.keys().cloned()) {
                self.apply(&id, |session, _| {
                    if is_turned_on && session.hosting().is_some() {
                        session.warm.scheduler.enable();
                    }
                });
            }
        }
    }

    fn start(&mut self, caller: Caller, new: NewSession) {
        if self.board.quitting {
            return self.effects.push(Effect::Reply {
                caller,
                outcome: Err(Refusal::Quitting),
            });
        }
        // So that a change of who pays shows on a new session too.
        let paid = self
            .board
            .sessions()
            .filter(|it| *it.agent() == new.agent && it.record.payer.is_some());
        let payer = paid
            .max_by_key(|it| it.last_activity())
            .and_then(|it| it.record.payer);
        let session = Session::unborn(&new, payer, self.now.wall);
        if let Err(refusal) = session.may_spend(&self.parts().2) {
            return self.effects.push(Effect::Reply {
                caller,
                outcome: Err(refusal),
            });
        }
        self.board.sessions.insert(new.id.clone(), session);
        self.apply(&new.id, |session, cx| {
            session.post(caller, new.message, new.wait, cx)
        });
    }

    fn act(&mut self, caller: Caller, id: &SessionId, action: Action) {
        match self.board.get(id).map(|session| session.id().clone()) {
            Some(id) => self.apply(&id, |session, cx| session.request(caller, action, cx)),
            None => self.effects.push(Effect::Reply {
                caller,
                outcome: Err(Refusal::NeverBegan),
            }),
        }
    }

    fn found(&mut self, summary: SessionSummary) {
        let id = summary.id.clone();
        self.enter(&id, &summary.agent);
        let now = self.now;
        self.apply(&id, |session, cx| {
            session.noticing_turns(cx, |session| session.learn(summary, now))
        });
    }

    fn open_elsewhere(&mut self, holders: &[Holder]) {
        let holders: BTreeMap<&SessionId, &Holder> = holders
            .iter()
            .map(|holder| (&holder.session, holder))
            .collect();
        for id in self.ids(|it| it.external.is_some() && !holders.contains_key(it.id())) {
            self.apply(&id, |session, cx| session.left_elsewhere(None, cx));
        }
        for (id, holder) in holders {
            self.enter(id, &holder.agent);
            self.apply(id, |session, cx| session.opened_elsewhere(holder, cx));
        }
    }

    fn enter(&mut self, id: &SessionId, agent: &AgentId) {
        self.board
            .sessions
            .entry(id.clone())
            .or_insert_with(|| Session::found(id, agent, self.now.wall));
    }

    fn heard(&mut self, generation: Generation, event: AgentEvent) {
        let Some(id) = self.board.pool.owner(generation).cloned() else {
            return;
        };
        let mut successor = None;
        match event {
            AgentEvent::IdAssigned(own) => successor = self.take_name(&id, own),
            AgentEvent::Cleared(new) => {
                self.apply(&id, |session, cx| successor = session.hand_over(new, cx))
            }
            // These are most of all events, and no card changes for them.
            AgentEvent::Progress
                if self
                    .board
                    .sessions
                    .get_mut(&id)
                    .is_some_and(|it| it.note_progress(self.now)) => {}
            event => self.apply(&id, |session, cx| session.heard(event, cx)),
        }
        if let Some(successor) = successor {
            let id = successor.id().clone();
            self.board.pool.transfer(generation, id.clone());
            self.board.sessions.insert(id.clone(), successor);
            self.apply(&id, |_, _| ());
        }
    }

    fn take_name(&mut self, old: &SessionId, own: SessionId) -> Option<Session> {
        self.board
            .sessions
            .get(old)
            .filter(|session| session.record.is_new)?;
        let mut session = self.board.sessions.remove(old)?;
        session
            .record
            .provisional_id
            .get_or_insert_with(|| old.clone());
        for target in self
            .board
            .named
            .values_mut()
            .filter(|target| *target == old)
        {
            target.clone_from(&own);
        }
        self.board.named.insert(old.clone(), own.clone());
        self.board.open.remove(old);
        session.record.id = own;
        self.effects.push(Effect::SessionChanged(old.clone()));
        if session.written.is_some() {
            // A kill between the two leaves its message waiting twice, and never not at all.
            session.write(&mut self.parts().2);
            self.effects.push(Effect::DeleteRecord(old.clone()));
        }
        Some(session)
    }
}
