//! An agent as a client finds it without an engine, by the client's own environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_agents::{Agent, Agents, Invocation, ResumeTarget};
use smoor_api::{ApiError, Failure, Paths};
use smoor_core::{AgentId, Refusal};

use crate::settings::Settings;

/// The agent that this process would run, given the user's settings and this process's `PATH`.
pub struct LocalAgent(Arc<dyn Agent>);

/// What a client must do with an agent's command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandLineUse {
    /// Run the agent's own program, because the command opens no session that Smoor can host.
    Direct,
    /// Send the `check_run` request, and run the agent's own program unless that is refused.
    Unhosted,
    /// Send the `run` request.
    Session,
    /// Let the user pick a conversation, and then send the `run` request.
    Picker,
}

impl LocalAgent {
    /// Finds an agent by its id. This writes nothing.
    pub fn find(paths: &Paths, id: &AgentId) -> Result<Self, ApiError> {
        let agents = Agents::discover(&paths.user_home, &Settings::peek(paths).agents);
        match agents.get(id) {
            Ok(agent) => Ok(Self(agent.clone())),
            Err(refusal) => Err(Failure::Usage(refusal.to_string()).into()),
        }
    }

    /// Returns the path of the agent's executable.
    pub fn program(&self) -> Result<PathBuf, Refusal> {
        self.0.launcher().program()
    }

    pub fn classify(&self, arguments: &[OsString]) -> CommandLineUse {
        let to_text = |argument: &OsString| argument.to_string_lossy().into_owned();
        let arguments: Vec<String> = arguments.iter().map(to_text).collect();
        match self.0.terminal().classify(&arguments, Path::new(".")) {
            Invocation::Direct => CommandLineUse::Direct,
            Invocation::Unhosted(_) => CommandLineUse::Unhosted,
            Invocation::Interactive(interactive) => match interactive.resume {
                Some(ResumeTarget::Picker) => CommandLineUse::Picker,
                _ => CommandLineUse::Session,
            },
        }
    }
}
