//! Works out what a `run` request means, as the agent itself would from its arguments, its working
//! folder and its environment.

use std::path::PathBuf;
use std::sync::Arc;

use smoor_agents::{Agent, Environment, InteractiveUse, Invocation};
use smoor_api::{ApiError, RunRequest};
use smoor_history::History;

use crate::callers::Caller;
use crate::handlers::{Folders, require_known_agent, usage};

/// A command line that opens an agent's terminal UI.
#[derive(Clone)]
pub(super) struct CommandLine {
    /// The agent in the home that the caller's environment selects, which decides the account.
    pub home: Arc<dyn Agent>,
    pub interactive: InteractiveUse,
    /// Whether Smoor can host the session that the command line opens.
    pub is_hostable: bool,
    /// The canonical path of the folder to work in.
    pub folder: PathBuf,
    /// Whether the user has named `folder`, rather than just being in it.
    pub is_folder_named: bool,
    pub wants_worktree: bool,
    environment: Environment,
}

impl CommandLine {
    pub(super) fn read(
        request: &RunRequest,
        history: &History,
        folders: &Folders,
    ) -> Result<Self, ApiError> {
        require_known_agent(history, &request.agent)?;
        let environment = request.environment.clone().into_variables();
        let base = folders.absolute(request.folder.as_ref().unwrap_or(&request.cwd))?;
        let agents = history.agents();
        let home = agents.for_environment(&request.agent, &environment, folders.user_home(), &base);
        let classify = |home: &Arc<dyn Agent>| home.terminal().classify(&request.arguments, &base);
        let invocation = home.as_ref().map(classify);
        let is_hostable = matches!(invocation, Some(Invocation::Interactive(_)));
        let (
            Some(home),
            Some(Invocation::Interactive(interactive) | Invocation::Unhosted(interactive)),
        ) = (home, invocation)
        else {
            return Err(usage(
                "These arguments do not open the agent's terminal UI. Run the agent directly.",
            ));
        };
        let folder = match &interactive.folder {
            Some(named) => base.join(named),
            None => base,
        };
        Ok(Self {
            home,
            is_hostable,
            folder: folders.usable(&folder)?,
            is_folder_named: request.folder.is_some() || interactive.folder.is_some(),
            wants_worktree: request.worktree || interactive.wants_worktree,
            interactive,
            environment,
        })
    }

    /// Returns what the session's processes get from this command line's caller.
    pub(super) fn caller(&self) -> Caller {
        Caller {
            environment: self.environment.clone(),
            prompt: self.interactive.prompt.clone(),
        }
    }
}
