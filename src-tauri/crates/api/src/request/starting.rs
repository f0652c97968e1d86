//! The requests that start a session and choose its model.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smoor_core::AgentId;
use smoor_core::session::Interface;
use ts_rs::TS;

use crate::{Environment, TerminalSize, TerminalTraits};

/// Lists the folders that complete the partly typed path `text`. Each result keeps the typed parent
/// folder as it is, such as `~/`, and ends with a path separator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FoldersRequest {
    pub text: String,
}

/// Starts a new session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct NewRequest {
    pub agent: AgentId,
    pub cwd: PathBuf,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub interface: Interface,
    /// For a terminal session, the terminal in which the client will show it. An agent can choose
    /// its colours before that client has attached.
    pub traits: Option<TerminalTraits>,
    /// The first message, which can be empty if `interface` is `terminal`.
    pub text: String,
    /// Whether the user has confirmed that a text which begins with `!` is meant for the model.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub as_text: bool,
    /// The attached images, as `data:` URLs.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub images: Vec<Arc<str>>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether the user has confirmed a permission mode that skips all checks.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub skip_checks: bool,
    /// Whether to start even though the agent would ignore an invalid settings file.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub ignore_invalid_settings: bool,
    /// Whether to run the session in a new git worktree of `cwd`, on a new branch.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub worktree: bool,
    /// Whether the user trusts `cwd`. This must be confirmed once for each folder.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub trust: bool,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Starts the terminal session that a command line for an agent asks for, or prepares the session
/// that it resumes. Attach to the session next, with `wake` unless the session `is_new`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct RunRequest {
    pub agent: AgentId,
    /// The caller's working folder.
    pub cwd: PathBuf,
    /// A folder that the user has named instead of `cwd`. A session that is resumed moves there.
    pub folder: Option<PathBuf>,
    /// Whether to run a new session in a new git worktree of the folder, on a new branch.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub worktree: bool,
    /// The agent's own arguments, which must open its terminal UI.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub arguments: Vec<String>,
    /// The id of the session to resume, if the arguments ask for a picker.
    pub picked: Option<String>,
    /// The environment in which the agent runs. It also selects the agent's home.
    pub environment: Environment,
    pub size: TerminalSize,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub traits: TerminalTraits,
}

/// Lists the sessions among which the user picks if a `run` request's arguments ask for a picker,
/// most recent first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResumableRequest(pub RunRequest);

/// Proves the conversation that a command line resumes or forks, before the caller runs that command
/// line without Smoor. A resume is also refused if the conversation is open in any process.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CheckRunRequest(pub RunRequest);

/// Changes a session's model, effort or permission mode from its next model request on. Choices
/// that are left out stay as they are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SetRequest {
    pub id: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether the user has confirmed a permission mode that skips all checks.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub skip_checks: bool,
}

/// Asks for an agent's models and commands. If the agent has never run under Smoor, it is started
/// briefly to report them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct CatalogRequest {
    pub agent: AgentId,
    pub cwd: Option<PathBuf>,
}

/// Asks for the agent, model and other options with which the latest new session in `cwd` was
/// started.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectChoicesRequest {
    pub cwd: PathBuf,
}
