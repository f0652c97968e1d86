//! The vendor-neutral interface between Smoor and a hosted agent.
//!
//! Smoor starts an agent with a [`Launch`], sends it [`AgentCommand`]s and receives
//! [`AgentEvent`]s. The `smoor-agents` crate translates these to and from each agent's own
//! protocol.

mod prompt;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::prompt::{Answer, Prompt, PromptKind, Question, ReplyFormat};

use crate::activity::ActivityEvent;
use crate::catalog::{Catalog, Payer, UsageWindow};
use crate::conversation::Entry;
use crate::notices::Notice;
use crate::session::{Hold, Interface, MissingFeature};
use crate::tasks::TaskEvent;
use crate::usage::UsageRecord;
use crate::warm::{Caching, PingOutcome};
use crate::{AgentId, Message, Refusal, SessionId};

/// The description of an agent that a client needs in order to offer it to the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AgentInfo {
    pub id: AgentId,
    pub name: String,
    /// Whether Smoor can start and restore the agent's sessions, which holds for every registered
    /// agent.
    pub can_host: bool,
    /// The agent's permission modes that the user can choose from. Without a choice, the agent
    /// follows its own settings.
    pub permission_modes: Vec<PermissionMode>,
    /// The prefix of the full names of the agent's models. The agent accepts any name with this
    /// prefix, even a name that its catalog does not list.
    #[serde(default)]
    pub model_prefix: Option<String>,
    /// Whether a message that is sent during a turn interrupts the reply. If not, the message waits
    /// for the end of the agent's current step.
    #[serde(default)]
    pub steers: bool,
    #[serde(default)]
    pub caching: Caching,
}

/// One of an agent's modes for deciding what it may do without asking.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PermissionMode {
    pub id: String,
    pub label: String,
    /// One sentence on what the agent may do in this mode.
    #[serde(default)]
    pub description: String,
    /// Whether the agent neither asks for permission nor runs in a sandbox. Choosing such a mode
    /// requires a confirmation.
    #[serde(default)]
    pub skips_checks: bool,
    /// Whether the agent's process must be restarted to enter this mode.
    #[serde(default)]
    pub needs_restart: bool,
    /// Whether this permission mode keeps the sandbox of the agent's settings or of the previous
    /// mode, so that a session can still run without any checks. Clients are not sent this field.
    #[serde(skip)]
    pub inherits_checks: bool,
}

impl PermissionMode {
    pub fn new(id: &str, label: &str, description: &str) -> Self {
        Self {
            id: id.to_owned(),
            label: label.to_owned(),
            description: description.to_owned(),
            skips_checks: false,
            needs_restart: false,
            inherits_checks: false,
        }
    }

    /// Whether a session in this mode is sure to have permission prompts or a sandbox.
    pub(crate) fn guarantees_checks(&self) -> bool {
        !self.skips_checks && !self.inherits_checks
    }
}

/// The permissions that are actually in force in a process, whether they come from the user's
/// choice or from the agent's settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Permissions {
    /// The id of one of the agent's permission modes, or else the agent's own name for its mode.
    pub mode: String,
    /// A short description of the sandbox, such as "workspace, no network", if the agent reports
    /// one.
    pub sandbox: Option<String>,
    /// Whether the agent neither asks for permission nor runs in a sandbox.
    pub skips_checks: bool,
}

/// The options with which to start an agent's process.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The permission mode that the user chose in Smoor, or in which the session last ran.
    pub permission_mode: Option<String>,
    /// The permission mode that was chosen before the current one. If an agent's plan mode has no
    /// permissions of its own, the agent is launched with those of this earlier mode.
    pub former_mode: Option<String>,
    pub opening: Opening,
    pub interface: Interface,
    /// The user's own arguments for the agent's terminal UI.
    pub terminal_options: Vec<String>,
    /// Whether the agent needs a new id, because the session is starting over and its first process
    /// may have left files under `id`.
    pub needs_new_id: bool,
    /// Whether to request a one-hour lifetime for the prompt cache, if the agent supports that.
    pub caches_an_hour: bool,
    /// Whether the user agreed to start even though the agent would ignore a settings file that has
    /// an error.
    pub ignores_invalid_settings: bool,
    /// Whether the user has trusted `folder` in Smoor. The board does not track trust, so the
    /// engine sets this field.
    pub trusts_folder: bool,
}

/// Whether a process starts a new conversation or resumes an existing one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opening {
    New,
    Resume {
        /// Whether the agent may start work by itself, such as a scheduled prompt. If not, and the
        /// agent would, the launch is refused.
        may_start_work: bool,
    },
}

/// A setting that the user can change in a session.
#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Model(String),
    Effort(String),
    /// The model's default effort, which replaces an effort that was chosen for another model.
    DefaultEffort,
    /// The session's permission mode, given by its id.
    Mode(String),
}

/// An instruction from Smoor to a running agent.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AgentCommand {
    Send(Message),
    Choose(Choice),
    Answer {
        prompt: String,
        answer: Answer,
    },
    /// Ends the running turn. The agent returns the messages that were waiting behind that turn.
    Interrupt,
    /// Stops the background task that has this id.
    StopTask(String),
    /// Asks what the agent is doing and what its background tasks have printed. This also serves as
    /// a health check, and costs no tokens.
    Probe,
    /// Refreshes the prompt cache without adding to the conversation. The agent answers with
    /// [`AgentEvent::PingFinished`] and the same number.
    Ping(u64),
    /// Cancels the keep-warm ping that has this number. If the ping cannot be cancelled, the agent
    /// reports its outcome as usual when it ends.
    CancelPing(u64),
}

/// A report from a running agent to Smoor.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AgentEvent {
    /// The agent chose this id for a new conversation. This event comes before `Ready`.
    IdAssigned(SessionId),
    /// The agent has its conversation open and accepts messages.
    Ready { pid: u32 },
    /// The agent's process cannot be used and must be stopped. The refusal says why.
    Unusable(Refusal),
    /// The agent has accepted the oldest of the user's messages that it had not yet acknowledged.
    Accepted,
    /// The agent has rejected the oldest of the user's messages that it had not yet acknowledged.
    Rejected(Refusal),
    /// The texts of the accepted messages that are not in the transcript yet, and so would be lost
    /// if the process ended.
    UnsavedMessages(Vec<Message>),
    /// The agent accepted the message with this text, and then dropped it without reading it.
    MessageReturned(Message),
    /// A turn is running, whether the user or the agent itself started it.
    Busy,
    /// The ids of the conversation and of the model that the running turn uses.
    TurnInfo { id: SessionId, model: String },
    /// The user cleared the conversation, and the process continues with the new conversation that
    /// has this id.
    Cleared(SessionId),
    /// The user has resumed another conversation in the terminal UI, and the process continues with
    /// the existing conversation that has this id.
    Switched(SessionId),
    /// The agent has moved the session to this working folder, such as a worktree of its own.
    FolderChanged(PathBuf),
    /// The complete list of what a park would lose in the terminal UI.
    Holds(Vec<Hold>),
    /// The complete list of the features that the terminal session lacks.
    FeaturesOff(Vec<MissingFeature>),
    /// The text that the user has typed into the terminal UI and not sent. The engine stores it for
    /// the session's next terminal process.
    Draft(String),
    /// A model, effort or permission mode is now in force, whether the user chose it in Smoor or
    /// through the agent. The session's next process must be launched with the same choice. A mode
    /// that comes only from the agent's settings is not reported here.
    ChoiceApplied(Choice),
    /// The agent refused to apply a choice of model, effort or permission mode.
    ChoiceRejected(Choice, String),
    /// The agent can apply this choice only when it is launched.
    ChoiceNeedsRestart(Choice),
    /// The permissions that are now in force.
    Permissions(Permissions),
    /// The agent has left the permission mode that was chosen in Smoor, so the session's next
    /// process is launched without a mode.
    ModeCleared,
    /// A message that the agent's terminal would show, and that is not part of the conversation.
    Notice(Notice),
    /// Whether a subscription's requests are being billed as extra usage.
    Overage(bool),
    /// The models and slash commands that the agent offers.
    Catalog(Catalog),
    /// How the session's requests are billed.
    Payer(Payer),
    /// The state of one of the subscription's usage limits.
    UsageWindow(UsageWindow),
    /// The size of the model's context window, in tokens.
    ContextSize(u64),
    /// The agent is about to send a request to the model. The age of that request's entry in the
    /// prompt cache is counted from this event.
    Requesting,
    /// The token usage of the current model request so far. The event is repeated with the same key
    /// as the usage grows.
    Usage { model: String, request: UsageRecord },
    /// The next model request may begin with different tokens than the last request did, and so
    /// miss the prompt cache.
    PrefixChanged,
    /// The agent has replaced the conversation's history with a summary.
    Compacted,
    /// A keep-warm ping has finished. The number identifies the ping.
    PingFinished(u64, PingOutcome),
    /// More text of the reply that is being written.
    TextDelta(String),
    /// A change in what the agent is doing within its turn.
    Activity(ActivityEvent),
    /// The reply that was being written will never be finished.
    ReplyAborted,
    /// The agent has completed an entry of the conversation, such as a reply or a tool call.
    Entry(Entry),
    /// The conversation has gained an entry that the agent does not stream, and that can be read
    /// only from the transcript.
    TranscriptOnly,
    /// The agent is waiting for the user to answer this prompt.
    PromptOpened(Prompt),
    /// The agent no longer needs an answer to the prompt that has this id.
    PromptWithdrawn { prompt: String },
    /// The turn ended with an error, whose message is included.
    TurnFailed(String),
    /// The turn ran to its end. Any interrupt that was sent meanwhile came too late to stop it.
    TurnCompleted,
    /// The user has ended the turn in the terminal UI. This event comes before `Idle`.
    TurnInterrupted,
    /// A hook kept the message from the model, or ended the turn. The text includes the hook's
    /// reason.
    TurnBlocked(String),
    /// The turn failed because the account has reached its usage limit.
    LimitReached(String),
    /// The texts that identify the latest reply. The reply has been saved once the transcript has a
    /// line that contains all of them.
    ReplyMarker(Vec<String>),
    /// A background task has started, printed output or ended.
    Task { id: String, event: TaskEvent },
    /// The agent has answered a health probe. Any change of state that the probe revealed has
    /// already been reported.
    Probed { has_work: bool },
    /// The agent has written some output, of any kind, and so is not hung.
    Progress,
    /// The memory that the agent and its descendants use, in bytes.
    Memory(u64),
    /// No turn is running. `background` counts the commands and timers that are still pending.
    Idle { background: u32 },
}

/// How an agent's process ended, with the end of what it wrote to standard error. The text form is
/// a clause, such as "it exited with code 1".
#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    pub status: ExitStatus,
    pub stderr: String,
}

/// The exit code of a process, or the signal that ended it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Code(i32),
    Signal(i32),
    /// The process never started, or the system could not say how it ended.
    Unknown,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            ExitStatus::Code(code) => write!(f, "it exited with code {code}")?,
            ExitStatus::Signal(signal) => write!(f, "it was terminated by signal {signal}")?,
            ExitStatus::Unknown => write!(f, "it ended")?,
        }
        match self.stderr.trim() {
            "" => Ok(()),
            stderr => write!(f, " and printed \"{stderr}\""),
        }
    }
}
