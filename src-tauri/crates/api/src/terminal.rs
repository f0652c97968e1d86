//! Replies that lead the user to a terminal: where a session runs, or the command that opens it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use ts_rs::TS;

/// Where an external session runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Focus {
    /// The id of the agent's process, or null if the process runs on another machine.
    pub pid: Option<u32>,
    /// The tmux pane in which the session runs, and which the `focus` request has selected.
    pub pane: Option<String>,
    /// The terminal device that the process is attached to.
    pub terminal: Option<String>,
    /// The name of the process's nearest ancestor that is not a shell, such as an editor.
    pub program: Option<String>,
    /// The command that shows the session in a terminal, if the session runs in its agent's
    /// background daemon.
    pub attach: Option<Terminal>,
    /// A description of the location, written for the user.
    pub message: String,
}

/// A command that opens a session in its agent's own terminal UI.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Terminal {
    /// The session that the command opens. After a repair, this is the id of the repaired copy.
    pub id: SessionId,
    /// Harmless oddities that the proof found in the session's transcript, to show to the user.
    pub notes: Vec<String>,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// The changes to make to the terminal's environment. A null value removes that variable.
    pub environment: BTreeMap<String, Option<String>>,
}

impl Terminal {
    /// Describes `command` in a form that can be sent to a client.
    pub fn new(id: SessionId, notes: Vec<String>, command: &Command) -> Self {
        let to_string = |text: &OsStr| text.to_string_lossy().into_owned();
        Self {
            id,
            notes,
            program: command.get_program().into(),
            arguments: command.get_args().map(to_string).collect(),
            cwd: command.get_current_dir().map(PathBuf::from),
            environment: command
                .get_envs()
                .map(|(name, value)| (to_string(name), value.map(to_string)))
                .collect(),
        }
    }

    /// Returns the program followed by its arguments. On Unix, an `env` prefix applies the changes
    /// to the environment, because a terminal that is already running would not inherit them.
    pub fn argv(&self) -> Vec<String> {
        let mut argv = Vec::new();
        if cfg!(unix) && !self.environment.is_empty() {
            argv.push("env".to_owned());
            // `env` requires its options before the assignments.
            let mut assignments = Vec::new();
            for (name, value) in &self.environment {
                match value {
                    Some(value) => assignments.push(format!("{name}={value}")),
                    None => argv.extend(["-u".to_owned(), name.clone()]),
                }
            }
            argv.extend(assignments);
        }
        argv.push(self.program.display().to_string());
        argv.extend(self.arguments.iter().cloned());
        argv
    }

    /// Builds the command, for running it from this process.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
