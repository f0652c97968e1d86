//! The reply that leads the user to an editor.

use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};
use smoor_system::subprocess;
use ts_rs::TS;

use crate::Failure;

/// A command that opens a file or a folder in the user's editor. The client runs the command,
/// because the engine may have neither a display nor a terminal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct EditorCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Whether the editor runs in a terminal, rather than in a window of its own.
    pub needs_terminal: bool,
    /// The file or folder that the command opens.
    pub target: PathBuf,
}

impl EditorCommand {
    /// Returns the program followed by its arguments.
    pub fn argv(&self) -> Vec<String> {
        let mut argv = vec![self.program.display().to_string()];
        argv.extend(self.arguments.iter().cloned());
        argv
    }

    /// Builds the command, for running it in this process's terminal.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// Starts an editor that has a window of its own, and does not wait for it.
    pub fn spawn(&self) -> Result<(), Failure> {
        subprocess::spawn_detached(&self.program, &self.arguments)
            .map_err(|error| self.failure(&error))
    }

    /// Returns the failure to report if the editor could not be started.
    pub fn failure(&self, error: &std::io::Error) -> Failure {
        let cause = format!("{} did not start ({error})", self.program.display());
        Failure::NoEditor { cause }
    }
}
