use super::accounts::Accounts;
use super::pool::Pool;
use super::{Caller, Effect, Limits, Now, Ticket};
use crate::{Refusal, SessionId};

/// What a rule may use beside its own session, for the length of one step.
pub(super) struct Context<'a> {
    pub now: Now,
    pub limits: Limits,
    pub quitting: bool,
    pub pool: &'a mut Pool,
    pub accounts: &'a mut Accounts,
    pub last_ticket: &'a mut u64,
    pub effects: &'a mut Vec<Effect>,
}

impl Context<'_> {
    pub(super) fn ticket(&mut self) -> Ticket {
        *self.last_ticket += 1;
        Ticket(*self.last_ticket)
    }

    pub(super) fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// What Smoor does by itself has no caller.
    pub(super) fn done(&mut self, caller: impl Into<Option<Caller>>, id: &SessionId) {
        self.effects
            .extend(caller.into().map(|caller| Effect::Reply {
                caller,
                outcome: Ok(id.clone()),
            }));
    }

    pub(super) fn refuse(&mut self, caller: impl Into<Option<Caller>>, refusal: Refusal) {
        self.effects
            .extend(caller.into().map(|caller| Effect::Reply {
                caller,
                outcome: Err(refusal),
            }));
    }
}
