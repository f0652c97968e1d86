//! What the `smoorctl` that started or attached to a session has passed on for the session's
//! processes. None of it is ever written to disk.

use std::collections::HashMap;
use std::ffi::OsString;
use std::mem;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_agents::Environment;
use smoor_core::SessionId;

/// What a caller has passed on for one session. The type is not `Debug`, so that it cannot be
/// logged.
#[derive(Clone)]
pub(crate) struct Caller {
    /// The environment of every process of the session, in a terminal or in chat.
    pub(crate) environment: Environment,
    /// The arguments that only the session's next terminal process is given, such as the first
    /// message.
    pub(crate) prompt: Vec<String>,
}

/// The [`Caller`] of each session that has one. Other sessions run in the engine's environment.
#[derive(Clone, Default)]
pub(crate) struct Callers {
    by_session: Arc<Mutex<HashMap<SessionId, Caller>>>,
}

impl Callers {
    pub(crate) fn set(&self, id: &SessionId, caller: Caller) {
        self.by_session.lock().insert(id.clone(), caller);
    }

    /// Returns the environment of a session's caller, if the session has a caller.
    pub(crate) fn environment(&self, id: &SessionId) -> Option<Environment> {
        let callers = self.by_session.lock();
        callers.get(id).map(|caller| caller.environment.clone())
    }

    /// Removes and returns a session's [prompt](Caller::prompt), so that a restart after a crash
    /// cannot send it a second time.
    pub(crate) fn take_prompt(&self, id: &SessionId) -> Vec<String> {
        let mut callers = self.by_session.lock();
        let caller = callers.get_mut(id);
        caller.map_or_else(Vec::new, |caller| mem::take(&mut caller.prompt))
    }

    /// Gives session `to`, which now runs in the process of session `from`, the same caller.
    pub(crate) fn share(&self, from: &SessionId, to: &SessionId) {
        let mut callers = self.by_session.lock();
        if let Some(caller) = callers.get_mut(from) {
            let environment = caller.environment.clone();
            let prompt = mem::take(&mut caller.prompt);
            callers.insert(
                to.clone(),
                Caller {
                    environment,
                    prompt,
                },
            );
        }
    }

    pub(crate) fn remove(&self, id: &SessionId) {
        self.by_session.lock().remove(id);
    }
}

/// Makes `command` run in `environment` instead of the engine's own. The variables that were set on
/// the command, or removed from it, stay so.
pub(crate) fn apply_environment(command: &mut Command, environment: &Environment) {
    let changes: Vec<(OsString, Option<OsString>)> = command
        .get_envs()
        .map(|(name, value)| (name.to_owned(), value.map(ToOwned::to_owned)))
        .collect();
    command.env_clear().envs(environment);
    for (name, value) in changes {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
