//! Running an agent's own terminal UI as a hosted process.

use std::path::{Path, PathBuf};
use std::process::Command;

use smoor_core::Refusal;
use smoor_core::agent::Launch;

use crate::{Codec, Environment};

/// Reads an agent's command line, and builds the commands that run its terminal UI under Smoor.
pub trait TerminalLauncher {
    /// Decides what the agent would do if the user ran it with these arguments in the folder `cwd`.
    fn classify(&self, arguments: &[String], cwd: &Path) -> Invocation;

    /// Returns the processes and the codec of a terminal session. For a resume, `transcript` is the
    /// file that was verified. The method may write files, but only into the context's folder.
    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        context: &TerminalContext,
    ) -> Result<TerminalPlan, Refusal>;
}

/// What a command line asks an agent to do.
#[derive(Debug, Clone, PartialEq)]
pub enum Invocation {
    /// The command opens no session that Smoor can host, and so goes straight to the agent.
    Direct,
    /// The command opens an existing conversation in the terminal UI, in a way that Smoor cannot
    /// host. It goes to the agent once that conversation has been proved. The parts say only which
    /// conversation that is.
    Unhosted(InteractiveUse),
    Interactive(InteractiveUse),
}

impl Invocation {
    /// Returns what becomes of a use of the terminal UI that Smoor cannot host.
    pub(crate) fn unhosted(parts: InteractiveUse) -> Self {
        match parts.resume.as_ref().or(parts.fork.as_ref()) {
            None | Some(ResumeTarget::Picker) => Self::Direct,
            Some(_) => Self::Unhosted(InteractiveUse {
                resume: parts.resume,
                fork: parts.fork,
                resumes_any_folder: parts.resumes_any_folder,
                folder: parts.folder,
                ..InteractiveUse::default()
            }),
        }
    }
}

/// A command line that opens the agent's terminal UI, split into its parts.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct InteractiveUse {
    /// The conversation to resume, or `None` for a new conversation.
    pub resume: Option<ResumeTarget>,
    /// The conversation of which the new conversation begins as a copy.
    pub fork: Option<ResumeTarget>,
    /// Whether the conversation to resume or fork may be in any folder, and not only in the working
    /// folder.
    pub resumes_any_folder: bool,
    /// The id that the arguments give to a new conversation.
    pub id: Option<String>,
    /// The working folder that the arguments name, which may be a relative path.
    pub folder: Option<PathBuf>,
    /// Whether the arguments ask for a new git worktree, which Smoor then creates.
    pub wants_worktree: bool,
    /// The model, effort and permission mode that the arguments choose. They become the session's
    /// preferences, which the user can change later, and so are not repeated in `options`.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether `permission_mode` only stands for the permissions that `options` set. A process that
    /// has those options, and no chosen mode, is then already in that mode.
    pub is_mode_from_options: bool,
    /// The user's other flags, which every process of the session is given. They are stored, so
    /// they hold no credential and no relative path.
    pub options: Vec<String>,
    /// The arguments that only the first process is given, such as the first message.
    pub prompt: Vec<String>,
}

/// The conversation that a command line asks an agent to resume.
#[derive(Debug, Clone, PartialEq)]
pub enum ResumeTarget {
    /// The conversation that has this id or name.
    Named(String),
    /// The most recent conversation in the working folder.
    Latest,
    /// A conversation that the user has yet to pick from a list.
    Picker,
}

/// What the engine provides for one launch of a terminal UI.
pub struct TerminalContext {
    /// An empty, private folder, which is deleted when the process ends.
    pub folder: PathBuf,
    /// The path in `folder` of the socket over which the codec's lines travel.
    pub socket: PathBuf,
    /// The environment in which the agent runs. The engine applies it, and then the changes that
    /// the launcher has made to each command's environment.
    pub environment: Environment,
    /// See [`InteractiveUse::prompt`]. The list is empty in all but the first launch.
    pub prompt: Vec<String>,
    /// The unsent text that is stored for the session's terminal.
    pub draft: String,
}

/// The processes of a terminal session, and the codec that talks to them.
pub enum TerminalPlan {
    /// The terminal UI is the agent. Its plugin polls the socket, on which the engine listens.
    Plugin { ui: Command, codec: Box<dyn Codec> },
    /// The agent is a WebSocket server that listens on the socket. The codec asks for the terminal
    /// UI, another client of that server, through
    /// [`CodecOutput::start_ui`](crate::CodecOutput::start_ui).
    Server {
        server: Command,
        codec: Box<dyn Codec>,
    },
}

/// Something that happened in a session's terminal, and that its codec may need to know.
#[derive(Clone, PartialEq)]
pub enum TerminalEvent {
    /// The UI has reported its state. This is the payload of an `OSC 7501` escape sequence, which
    /// is `?` when the UI asks whether its terminal takes such reports.
    Status(String),
    /// The user's terminal has sent these bytes to the UI.
    Typed(Vec<u8>),
}
