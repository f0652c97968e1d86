//! What a rule can use besides its own session.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::accounts::Accounts;
use super::pool::Pool;
use super::replies::PendingReplies;
use super::wind_down::WindDown;
use super::{Caller, Effect, Limits, Now, Ticket};
use crate::agent::{AgentInfo, PermissionMode};
use crate::project::ProjectMap;
use crate::session::SessionRecord;
use crate::{AgentId, Refusal, SessionId};

/// The board's state that belongs to no single session, such as the settings and the pool.
#[derive(Debug)]
pub(super) struct Shared {
    pub limits: Limits,
    pub agents: Vec<AgentInfo>,
    pub is_quitting: bool,
    pub wind_down: WindDown,
    pub pool: Pool,
    pub accounts: Accounts,
    pub projects: Arc<ProjectMap>,
    pub replies: PendingReplies,
    pub missing_folders: BTreeSet<PathBuf>,
    last_ticket: u64,
}

impl Shared {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            agents: Vec::new(),
            is_quitting: false,
            wind_down: WindDown::default(),
            pool: Pool::default(),
            accounts: Accounts::default(),
            projects: Arc::default(),
            replies: PendingReplies::default(),
            missing_folders: BTreeSet::new(),
            last_ticket: 0,
        }
    }
}

/// What a rule can use of the board. A *rule* is a function that updates one session in response to
/// an input.
///
/// A rule can read the settings, use the pool and the spend totals, emit effects and answer
/// requests. A rule cannot reach another session.
pub(super) struct Context<'a> {
    pub now: Now,
    session: &'a SessionId,
    shared: &'a mut Shared,
    effects: &'a mut Vec<Effect>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        session: &'a SessionId,
        now: Now,
        shared: &'a mut Shared,
        effects: &'a mut Vec<Effect>,
    ) -> Self {
        Self {
            now,
            session,
            shared,
            effects,
        }
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.shared.limits
    }

    pub(super) fn is_quitting(&self) -> bool {
        self.shared.is_quitting
    }

    pub(super) fn is_folder_missing(&self, folder: &Path) -> bool {
        self.shared.missing_folders.contains(folder)
    }

    pub(super) fn pool(&mut self) -> &mut Pool {
        &mut self.shared.pool
    }

    pub(super) fn accounts(&self) -> &Accounts {
        &self.shared.accounts
    }

    pub(super) fn accounts_mut(&mut self) -> &mut Accounts {
        &mut self.shared.accounts
    }

    /// Looks up one of an agent's permission modes by its id.
    pub(super) fn permission_mode(&self, agent: &AgentId, id: &str) -> Option<&PermissionMode> {
        let agent = self.shared.agents.iter().find(|info| info.id == *agent)?;
        agent.permission_modes.iter().find(|mode| mode.id == id)
    }

    /// Returns a new ticket: the number that matches a proof, save or erasure with the later report
    /// of its outcome. The ticket is higher than all earlier tickets.
    pub(super) fn new_ticket(&mut self) -> Ticket {
        self.shared.last_ticket += 1;
        Ticket(self.shared.last_ticket)
    }

    pub(super) fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Tells a caller that its request has succeeded. Work that Smoor starts by itself has no
    /// caller, so `None` does nothing.
    pub(super) fn reply(&mut self, caller: impl Into<Option<Caller>>) {
        self.answer(caller.into(), Ok(()));
    }

    /// Tells a caller, if there is one, that its request has failed.
    pub(super) fn refuse(&mut self, caller: impl Into<Option<Caller>>, refusal: Refusal) {
        self.answer(caller.into(), Err(refusal));
    }

    /// Tells a caller that its request has removed the session, whose last state is `record`.
    pub(super) fn reply_removed(&mut self, caller: Caller, record: SessionRecord) {
        let reply = self.shared.replies.finish_removed(caller, record);
        self.emit(reply);
    }

    fn answer(&mut self, caller: Option<Caller>, outcome: Result<(), Refusal>) {
        if let Some(caller) = caller {
            let reply = self.shared.replies.finish(caller, self.session, outcome);
            self.effects.extend(reply);
        }
    }
}
