//! One step of the board: routes an input to the sessions that it concerns, and then allocates the
//! pool's slots.
//!
//! A step contains panics. The effects that were emitted before a panic are kept, the session whose
//! rule panicked is reset, and every caller that the panic dropped is refused.

mod processes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Duration;

use super::pool::{self, PoolMove};
use super::rules::lifecycle::{self, close, exit, park, start};
use super::rules::{
    self, budget, external, messages, recovery, requests, saving, scans, terminal, timers,
};
use super::{
    Action, Board, BulkAction, Caller, Context, Effect, Input, Limits, NewSession, Now, Session,
    bulk,
};
use crate::catalog::Payer;
use crate::session::{Holder, Interface, ParkCause, SessionSummary};
use crate::{AgentId, Refusal, RefusalCode, SessionId};

/// The handling of one input by the board, with the effects that have been produced so far.
pub(super) struct Step<'a> {
    board: &'a mut Board,
    now: Now,
    effects: Vec<Effect>,
}

impl Step<'_> {
    /// Runs `work`, gives free process slots to waiting sessions, and returns all the effects that
    /// result.
    pub(super) fn run(board: &mut Board, now: Now, work: impl FnOnce(&mut Step)) -> Vec<Effect> {
        let mut step = Step {
            board,
            now,
            effects: Vec::new(),
        };
        let worked = catch_unwind(AssertUnwindSafe(|| work(&mut step)));
        let allocated = catch_unwind(AssertUnwindSafe(|| step.allocate_slots()));
        if worked.is_err() || allocated.is_err() {
            step.effects.push(Effect::Panicked);
        }
        if step.effects.contains(&Effect::Panicked) {
            step.refuse_dropped_callers();
        }
        step.effects
    }

    pub(super) fn route(&mut self, input: Input) {
        match input {
            Input::Start { caller, new } => {
                self.board.shared.replies.expect(caller);
                self.start(caller, new);
            }
            Input::Act { caller, id, action } => {
                self.board.shared.replies.expect(caller);
                self.act(caller, &id, action);
            }
            Input::ActOnMany { caller, action } => self.act_on_many(caller, action),
            Input::SessionsScanned(summaries) => {
                for summary in summaries {
                    self.session_scanned(summary);
                }
            }
            Input::ProjectsChanged(projects) => {
                for session in self.board.sessions.all_mut() {
                    if session.update_project(&projects) {
                        let id = session.id().clone();
                        self.effects.push(Effect::SessionChanged(id));
                    }
                }
                self.board.shared.projects = projects;
            }
            Input::VerdictsUpdated(verdicts) => {
                for (id, verdict) in verdicts {
                    self.apply(&id, |session, cx| scans::on_verdict(session, verdict, cx));
                }
            }
            Input::FoldersMissing(folders) => self.folders_missing(folders),
            Input::ExternalDetailsChanged { id, details } => {
                self.apply(&id, |session, _| {
                    session.external_mut().set_details(details)
                });
            }
            Input::ExternalProcessesListed(holders) => self.external_processes_listed(&holders),
            Input::ExternalProcessExited(exit) => self.apply(&exit.session, |session, cx| {
                external::on_gone(session, Some(&exit), cx);
            }),
            Input::ViewChanged { id, is_viewed } => {
                self.apply(&self.resolve(&id), |session, cx| {
                    session.idle_clock_mut().note_view(is_viewed, cx.now.awake);
                });
            }
            Input::TerminalTyped { id } => self.apply(&self.resolve(&id), terminal::on_typed),
            Input::LimitsChanged(limits) => self.limits_changed(limits),
            Input::PricesChanged(terms) => {
                self.board.shared.accounts.set_terms(terms);
                self.review_open_sessions();
            }
            Input::SpendIsCurrent(is_current) => {
                if self.board.shared.accounts.update_spend_stale(!is_current) {
                    self.review_open_sessions();
                }
            }
            Input::SpentToday(spent) => {
                let has_changed = self.board.shared.accounts.update_spent_today(spent);
                if has_changed && self.board.day_budget().is_some() {
                    self.review_open_sessions();
                }
            }
            Input::Tick => {
                self.fire_due_timers();
                self.continue_wind_down();
            }
            Input::ProofFinished { id, ticket, proof } => self.apply(&id, |session, cx| {
                lifecycle::on_proof_finished(session, ticket, proof, cx);
            }),
            Input::SaveFinished {
                id,
                ticket,
                outcome,
            } => self.apply(&self.resolve(&id), |session, cx| {
                saving::on_save_finished(session, ticket, outcome, cx);
            }),
            Input::EraseFinished {
                id,
                ticket,
                outcome,
            } => self.apply(&id, |session, cx| {
                close::on_erase_finished(session, ticket, outcome, cx);
            }),
            Input::AgentEvent { generation, event } => self.agent_event(generation, event),
            Input::ProcessExited { generation, exit } => {
                if let Some(id) = self.board.shared.pool.release(generation) {
                    self.apply(&id, |session, cx| {
                        exit::on_process_exited(session, &exit, cx)
                    });
                }
            }
            Input::Unattended(is_unattended) => {
                let wind_down = &mut self.board.shared.wind_down;
                wind_down.set_unattended(is_unattended, self.now.awake);
            }
            Input::QuitWhenIdle => self.board.shared.wind_down.request(self.now.awake),
            Input::Quit => self.quit(),
        }
    }

    /// Runs `rule`, a function that updates one session. Then makes the updates that follow every
    /// change, such as those of budgets and keep-warm, and saves the session if it has changed.
    fn apply(&mut self, id: &SessionId, rule: impl FnOnce(&mut Session, &mut Context)) {
        let Some(session) = self.board.sessions.get_mut(id) else {
            return;
        };
        let mut cx = Context::new(id, self.now, &mut self.board.shared, &mut self.effects);
        let (from, former_interface) = (session.status(), session.interface());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            rule(session, &mut cx);
            rules::after_every_rule(session, &mut cx);
        }));
        if outcome.is_err() {
            cx.emit(Effect::Panicked);
            recovery::reset_after_panic(session, &mut cx);
        }
        saving::save_if_changed(session, &mut cx);

        if (former_interface, session.interface()) == (Interface::Terminal, Interface::Chat) {
            let id = id.clone();
            cx.emit(Effect::TerminalEnded { id, status: None });
        }
        let to = session.status();
        if from != to {
            let id = id.clone();
            cx.emit(Effect::StatusChanged { id, from, to });
        }
        cx.emit(Effect::SessionChanged(id.clone()));
        session.update_project(&self.board.shared.projects);
        self.board.sessions.reindex(id);
    }

    /// Re-checks a session's budgets, timers and keep-warm after a change outside the session, such
    /// as new settings.
    fn review(&mut self, id: &SessionId) {
        self.apply(id, |_, _| ());
    }

    fn review_open_sessions(&mut self) {
        for id in self.board.sessions.open_ids(|_| true) {
            self.review(&id);
        }
    }

    fn context<'a>(&'a mut self, id: &'a SessionId) -> Context<'a> {
        Context::new(id, self.now, &mut self.board.shared, &mut self.effects)
    }

    fn resolve(&self, id: &SessionId) -> SessionId {
        self.board.sessions.resolve(id).clone()
    }

    /// Starts, evicts and queues sessions until the pool has nothing more to do. One such action
    /// can enable another: a refused start, for example, lets the next request join the line.
    fn allocate_slots(&mut self) {
        self.board.shared.pool.advance_to(self.now.awake);
        if self.board.shared.is_quitting {
            return;
        }
        let cap = self.board.shared.limits.max_processes;
        while let Some(next) = pool::next_move(&self.board.sessions, &self.board.shared.pool, cap) {
            match next {
                PoolMove::Start(id) => self.apply(&id, start::take_slot),
                PoolMove::Queue(id) => self.apply(&id, messages::queue_until_slot_is_free),
                PoolMove::Evict(id) => self.apply(&id, |session, cx| {
                    park::begin_by_asking(session, None, ParkCause::Evicted, cx);
                }),
            }
        }
        for (id, position) in pool::outdated_queue_positions(&self.board.sessions) {
            self.apply(&id, |session, _| {
                session.transitions_mut().set_queue_position(position);
            });
        }
    }

    fn fire_due_timers(&mut self) {
        if self.board.shared.is_quitting {
            return;
        }
        let is_due = |session: &Session| {
            timers::next_due(session, &self.board.shared.limits, self.now)
                .is_some_and(|at| at <= self.now.awake)
        };
        for id in self.board.sessions.open_ids(is_due) {
            self.apply(&id, timers::fire_due_timers);
        }
    }

    /// Parks the sessions that are due to be parked because the engine is winding down, and quits
    /// if none is left running.
    fn continue_wind_down(&mut self) {
        let now = self.now.awake;
        let is_due = |due: Option<Duration>| due.is_some_and(|at| at <= now);
        let Board { sessions, shared } = &*self.board;
        if is_due(shared.wind_down.quit_due(sessions)) {
            return self.quit();
        }
        for id in sessions.open_ids(|session| is_due(shared.wind_down.park_due(session))) {
            self.apply(&id, |session, cx| {
                park::begin_by_asking(session, None, ParkCause::Quit, cx);
            });
        }
    }

    fn quit(&mut self) {
        if mem::replace(&mut self.board.shared.is_quitting, true) {
            return;
        }
        for id in self.board.sessions.open_ids(Session::has_work_in_flight) {
            self.apply(&id, exit::on_quit);
        }
    }

    fn start(&mut self, caller: Caller, new: NewSession) {
        let session = Session::unsaved(&new, self.latest_payer(&new.agent), self.now.wall);
        let mut cx = self.context(&new.id);
        if cx.is_quitting() {
            return cx.refuse(caller, Refusal::Quitting);
        }
        if let Err(refusal) = budget::check_may_spend(&session, &cx) {
            return cx.refuse(caller, refusal);
        }
        self.board.shared.wind_down.cancel_request();
        self.board.sessions.insert(session);
        self.apply(&new.id, |session, cx| match new.message {
            Some(message) => messages::enqueue(session, caller, message, new.wait, cx),
            None => {
                start::wake(session, caller, cx);
                if new.replies_at_once {
                    start::release_caller(session, cx);
                }
            }
        });
    }

    /// Returns the account that paid for the agent's most recently used session. A new session
    /// starts with this value, so that its card can warn of a change of account too.
    fn latest_payer(&self, agent: &AgentId) -> Option<Payer> {
        let latest = self
            .board
            .sessions()
            .filter(|session| session.agent() == agent && session.record().payer.is_some())
            .max_by_key(|session| session.last_activity())?;
        latest.record().payer
    }

    fn act(&mut self, caller: Caller, id: &SessionId, action: Action) {
        let id = self.resolve(id);
        if self.board.sessions.get(&id).is_none() {
            return self.context(&id).refuse(caller, Refusal::NeverBegan);
        }
        self.apply(&id, |session, cx| {
            requests::submit(session, caller, action, cx);
        });
    }

    fn act_on_many(&mut self, caller: Caller, action: BulkAction) {
        let plan = bulk::plan(self.board, action);
        let ids = plan.iter().map(|(id, _)| id.clone());
        let empty_reply = self.board.shared.replies.expect_bulk(caller, ids);
        self.effects.extend(empty_reply);
        for (id, action) in plan {
            self.act(caller, &id, action);
        }
    }

    fn limits_changed(&mut self, limits: Limits) {
        let before = mem::replace(&mut self.board.shared.limits, limits);
        if limits.max_processes > before.max_processes {
            for id in self
                .board
                .sessions
                .open_ids(|session| session.refusal().is_some())
            {
                self.apply(&id, |session, _| {
                    session.checks_mut().drop_outdated(RefusalCode::PoolFull);
                });
            }
        }
        let has_keep_warm_changed =
            before.warm.mode != limits.warm.mode || before.warm.paused != limits.warm.paused;
        if !has_keep_warm_changed && before.budgets == limits.budgets {
            return;
        }
        // A closed session's card shows its keep-warm mode and budget too.
        let ids: Vec<SessionId> = self.board.sessions().map(Session::id).cloned().collect();
        for id in ids {
            self.apply(&id, |session, _| {
                if has_keep_warm_changed && session.hosting_process().is_some() {
                    session.warm_state_mut().enable();
                }
            });
        }
    }

    fn folders_missing(&mut self, folders: BTreeSet<PathBuf>) {
        let is_outdated = |session: &&Session| {
            let is_missing = session.folder().is_some_and(|path| folders.contains(path));
            is_missing != session.is_folder_missing()
        };
        let outdated = self.board.sessions().filter(is_outdated);
        let ids: Vec<SessionId> = outdated.map(Session::id).cloned().collect();
        self.board.shared.missing_folders = folders;
        for id in ids {
            self.review(&id);
        }
    }

    fn session_scanned(&mut self, summary: SessionSummary) {
        let id = summary.id.clone();
        self.add_if_unknown(&id, &summary.agent);
        self.apply(&id, |session, cx| scans::on_summary(session, summary, cx));
    }

    fn external_processes_listed(&mut self, holders: &[Holder]) {
        let holders: BTreeMap<&SessionId, &Holder> = holders
            .iter()
            .map(|holder| (&holder.session, holder))
            .collect();
        // A session that is to be adopted may have lost its process while Smoor was not running.
        let has_lost_holder = |session: &Session| {
            (session.external().is_open() || session.record().adopts_on_exit)
                && !holders.contains_key(session.id())
        };
        for id in self.board.sessions.open_ids(has_lost_holder) {
            self.apply(&id, |session, cx| external::on_gone(session, None, cx));
        }
        for (id, holder) in holders {
            self.add_if_unknown(id, &holder.agent);
            self.apply(id, |session, cx| external::on_listed(session, holder, cx));
        }
    }

    fn add_if_unknown(&mut self, id: &SessionId, agent: &AgentId) {
        if self.board.sessions.get(id).is_none() {
            let session = Session::found(id, agent, self.now.wall);
            self.board.sessions.insert(session);
        }
    }

    /// Refuses every request that has had no reply and that no session is going to answer, as can
    /// happen after a panic.
    fn refuse_dropped_callers(&mut self) {
        let mut held = Vec::new();
        for session in self.board.sessions.all() {
            held.extend(session.callers().map(|caller| (caller, session.id())));
        }
        let replies = self.board.shared.replies.refuse_dropped(&held);
        self.effects.extend(replies);
    }
}
