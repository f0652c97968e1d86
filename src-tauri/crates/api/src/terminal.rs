use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use ts_rs::TS;

/// Where an external session runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Focus {
    /// Null if the process runs on another machine.
    pub pid: Option<u32>,
    /// The tmux pane that is now selected.
    pub pane: Option<String>,
    pub terminal: Option<String>,
    /// The nearest of its parents that is no shell.
    pub program: Option<String>,
    /// The command that shows the session in a terminal, if it runs in its agent's background daemon.
    #[serde(default)]
    pub attach: Option<Terminal>,
    pub message: String,
}

/// The command that opens a proved session in its agent's own UI.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Terminal {
    /// After a repair, that of the copy.
    pub id: SessionId,
    pub notes: Vec<String>,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// Changes to the terminal's own. A variable that is null must be removed.
    pub environment: BTreeMap<String, Option<String>>,
}

impl Terminal {
    pub fn new(id: SessionId, notes: Vec<String>, command: &Command) -> Self {
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        Self {
            id,
            notes,
            program: command.get_program().into(),
            arguments: command.get_args().map(text).collect(),
            cwd: command.get_current_dir().map(Into::into),
            environment: command
                .get_envs()
                .map(|(name, value)| (text(name), value.map(text)))
                .collect(),
        }
    }

    /// The program and its arguments. On Unix they come after an `env` that makes the changes to the
    /// environment, which a terminal that is already running would not inherit.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        if cfg!(unix) && !self.environment.is_empty() {
            let removed = self.environment.iter().filter(|(_, value)| value.is_none());
            words.push("env".to_owned());
            words.extend(removed.flat_map(|(name, _)| ["-u".to_owned(), name.clone()]));
            words.extend(
                self.environment
                    .iter()
                    .filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?))),
            );
        }
        words.push(self.program.display().to_string());
        words.extend(self.arguments.iter().cloned());
        words
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        self.cwd.iter().for_each(|cwd| _ = command.current_dir(cwd));
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
