//! Starting an agent, and exchanging messages with its process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use smoor_core::agent::{AgentCommand, AgentEvent, Launch};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_core::{Refusal, SessionId};

use crate::TerminalEvent;

/// The environment variables with which an agent's process is started.
pub type Environment = BTreeMap<OsString, OsString>;

/// Builds the commands that run an agent, and asks the agent about itself.
pub trait AgentLauncher {
    /// Finds the agent's executable. The search is repeated on every call, so that an agent can be
    /// installed without restarting Smoor.
    fn program(&self) -> Result<PathBuf, Refusal>;

    /// Runs the agent to check its version, its sign-in, and anything else about this home that the
    /// user should know.
    fn check_up(&self) -> Vec<Check>;

    /// Asks the agent which models and commands it offers. The agent runs briefly in an empty
    /// folder and opens no conversation.
    fn catalog(&self) -> Result<Catalog, Refusal>;

    /// Returns the command that starts a chat session, and the codec for that process. For a
    /// resume, `transcript` is the file that was verified. The caller runs the command in
    /// `environment`, with the changes that the launcher has made to the command's own.
    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        environment: &Environment,
    ) -> Result<(Command, Box<dyn Codec>), Refusal>;

    /// Prepares a session to be opened in the agent's own terminal UI, and returns the command that
    /// opens it. `mode` is the permission mode that the session was given in Smoor, and `options`
    /// are the user's own flags for the session.
    ///
    /// Unlike the other methods of the capability traits, this one may change a session's files:
    /// an archived transcript is unarchived.
    fn prepare_terminal(
        &self,
        id: &SessionId,
        transcript: &Path,
        folder: &Path,
        mode: Option<&str>,
        options: &[String],
    ) -> Result<Command, Refusal>;

    /// The command that shows a job of the agent's background daemon in a terminal, or `None` if
    /// the agent has no such jobs.
    fn attach_command(&self, _job: &str) -> Result<Option<Command>, Refusal> {
        Ok(None)
    }
}

/// Translates between Smoor's commands and events and the protocol of one agent process. A codec
/// does not touch the process: the caller writes the lines and delivers the events that it returns.
pub trait Codec: Send {
    /// Begins the handshake with a process that has just started.
    fn open(&mut self, pid: u32, out: &mut CodecOutput);

    /// Translates a command from Smoor.
    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput);

    /// Translates one line that the process has sent.
    fn decode(&mut self, line: &[u8], out: &mut CodecOutput);

    /// Takes note of an event in the terminal of a terminal session.
    fn observe(&mut self, _event: TerminalEvent, _out: &mut CodecOutput) {}

    /// Puts the stored draft of a conversation that the terminal UI has switched to into the UI,
    /// before any text that is there.
    fn restore_draft(&mut self, _draft: String, _out: &mut CodecOutput) {}

    /// Called when the time that was set in [`CodecOutput::timeout`] has passed.
    fn handle_timeout(&mut self, _out: &mut CodecOutput) {}

    /// Begins whatever must happen before the process is stopped, such as reading an unsent draft.
    /// The caller goes on relaying lines, for a limited time, until the codec sets
    /// [`CodecOutput::may_stop`].
    fn prepare_to_stop(&mut self, out: &mut CodecOutput) {
        out.may_stop = true;
    }
}

/// The lines and events that result from calls to a [`Codec`].
#[derive(Debug, Default)]
pub struct CodecOutput {
    /// The lines to write to the process, without line endings.
    pub lines: Vec<String>,
    /// The events to report to the board.
    pub events: Vec<AgentEvent>,
    /// Whether the decoded line was only a reply to a request from Smoor. Such a line does not show
    /// that a turn is making progress.
    pub is_control_reply: bool,
    /// The command that runs the terminal UI, once a server is ready for the UI to connect.
    pub start_ui: Option<Command>,
    /// Whether the terminal UI now accepts keys and shows no dialog, so that the keys which were
    /// pressed earlier can be delivered.
    pub is_ui_ready: bool,
    /// A stored draft that the codec cannot put back by itself. The caller pastes it into the
    /// terminal UI without sending it, and deletes the stored copy.
    pub draft_to_paste: Option<String>,
    /// The time after which to call [`Codec::handle_timeout`]. It replaces a time that is pending.
    pub timeout: Option<Duration>,
    /// Whether the codec has finished [preparing](Codec::prepare_to_stop) the process's stop.
    pub may_stop: bool,
}
