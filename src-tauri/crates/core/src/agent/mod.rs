//! What Smoor and a hosted agent say to each other, whoever made the agent.

mod prompt;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::prompt::{Answer, Prompt, PromptKind, Question, ReplyFormat};

use crate::catalog::{Catalog, Payer, UsageWindow};
use crate::conversation::Entry;
use crate::notices::Notice;
use crate::tasks::TaskEvent;
use crate::usage::UsageRecord;
use crate::warm::{Caching, PingOutcome};
use crate::{AgentId, Message, Refusal, SessionId};

/// What a client needs in order to offer an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AgentInfo {
    pub id: AgentId,
    pub name: String,
    /// Smoor can start and restore its sessions. That holds for every agent that it knows.
    pub can_host: bool,
    /// Unless the user chooses one of these, the agent follows its own settings.
    pub permission_modes: Vec<PermissionMode>,
    /// What the full names of its models begin with. It takes such a name even if it does not list it.
    #[serde(default)]
    pub model_prefix: Option<String>,
    /// A message in mid-turn breaks into the reply. Otherwise it waits for the end of the step.
    #[serde(default)]
    pub steers: bool,
    #[serde(default)]
    pub caching: Caching,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PermissionMode {
    pub id: String,
    pub label: String,
    /// The agent neither asks nor is sandboxed. Choosing this mode takes a confirmation.
    #[serde(default)]
    pub skips_checks: bool,
    /// A running process cannot change to this mode.
    #[serde(default)]
    pub needs_restart: bool,
}

impl PermissionMode {
    pub fn new(id: &str, label: &str) -> Self {
        Self {
            id: id.to_owned(),
            label: label.to_owned(),
            skips_checks: false,
            needs_restart: false,
        }
    }
}

/// The permissions that are really in force in a process, whether the user or the agent's settings chose them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Permissions {
    /// The id of one of the agent's permission modes, or else the agent's own word for it.
    pub mode: String,
    /// Its sandbox in a few words, such as "workspace, no network". `None` if the agent reports none.
    pub sandbox: Option<String>,
    /// The agent neither asks nor is sandboxed.
    pub skips_checks: bool,
}

/// How to start an agent's process.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The mode that the user chose in Smoor, or that the session was left in.
    pub permission_mode: Option<String>,
    /// The mode that was chosen before that one. An agent whose plan mode has no permissions of its own uses these.
    pub former_mode: Option<String>,
    pub opening: Opening,
    /// The session starts afresh, and what its first process left behind may still occupy `id`.
    pub needs_new_id: bool,
    /// Its cache entries are to last an hour, if it can ask for that.
    pub caches_an_hour: bool,
    /// The user goes on although the agent would ignore a settings file that has a mistake.
    pub ignores_invalid_settings: bool,
    /// The user has trusted `folder` in Smoor. The board does not know that, so the host sets it.
    pub trusts_folder: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opening {
    New,
    /// Unless it `may_start_work`, it is given up if the agent would do anything unasked.
    Resume {
        may_start_work: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Model(String),
    Effort(String),
    /// The model's own effort, in place of one that was chosen for another model.
    DefaultEffort,
    Mode(String),
}

#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AgentCommand {
    Send(Message),
    Choose(Choice),
    Answer {
        prompt: String,
        answer: Answer,
    },
    /// Ends the turn, and gives back the messages that wait behind it.
    Interrupt,
    StopTask(String),
    /// Asks, at no cost, what it is doing and what its tasks have printed.
    Probe,
    /// Refreshes the cache, outside the conversation. It is answered by `Pinged` with this number.
    Ping(u64),
    /// A ping that cannot be called back is answered when it ends.
    CancelPing(u64),
}

#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AgentEvent {
    /// The agent chose this id for a new conversation. It comes before `Ready`.
    IdAssigned(SessionId),
    /// The agent has its conversation open and will take messages.
    Ready {
        pid: u32,
    },
    /// The process is of no use and must be stopped.
    Unusable(Refusal),
    /// The oldest message not yet accepted is now in the agent's hands.
    Accepted,
    /// The agent would not take the oldest message not yet accepted, for this reason.
    Rejected(Refusal),
    /// The accepted messages that are not in its transcript yet. They end with the process.
    UnsavedMessages(Vec<String>),
    /// It accepted this message, and then dropped it unread.
    MessageReturned(String),
    /// A turn is running, asked for or not.
    Busy,
    /// The conversation and model that the running turn uses.
    TurnInfo {
        id: SessionId,
        model: String,
    },
    /// The user cleared the conversation, and the process carries on with this new one.
    Cleared(SessionId),
    /// The choice is in force, whoever asked for it, and the session's next process must be given it.
    /// A mode that merely comes from the agent's settings is no choice.
    ChoiceApplied(Choice),
    ChoiceRejected(Choice, String),
    Permissions(Permissions),
    /// The session has left a chosen mode for one that nobody chose in Smoor, so the next process is given none.
    ModeCleared,
    /// Something that the agent's terminal would show, and that is no part of the conversation.
    Notice(Notice),
    /// Whether a subscription's requests are being paid for as extra usage.
    Overage(bool),
    Catalog(Catalog),
    Payer(Payer),
    UsageWindow(UsageWindow),
    ContextSize(u64),
    /// The conversation's next request is sent now, or later.
    Requesting,
    /// What is known so far of that request's usage. It comes again under the same key as that grows.
    Usage {
        model: String,
        request: UsageRecord,
    },
    /// The next request may begin otherwise than the last one did.
    PrefixChanged,
    Compacted,
    PingFinished(u64, PingOutcome),
    /// More text of the reply being written.
    TextDelta(String),
    /// The reply being written will never be finished.
    ReplyAborted,
    Entry(Entry),
    /// Something was said or done that only the transcript puts into words.
    TranscriptOnly,
    PromptOpened(Prompt),
    PromptWithdrawn {
        prompt: String,
    },
    TurnFailed(String),
    /// The turn ran to its end. An interrupt that was sent meanwhile came too late to stop anything.
    TurnCompleted,
    /// A hook kept the message from the model, or ended the turn. The text has the hook's reason.
    TurnBlocked(String),
    /// The turn failed because the account has reached its usage limit.
    LimitReached(String),
    /// The transcript has the latest reply once it has a line with all of these texts.
    ReplyMarker(Vec<String>),
    Task {
        id: String,
        event: TaskEvent,
    },
    /// The answer to a probe. Any change of state that it showed has been reported before this.
    Probed {
        has_work: bool,
    },
    /// It has written something, whatever that was.
    Progress,
    /// What it and its descendants use, in bytes.
    Memory(u64),
    /// No turn is running. `background` counts the commands and timers that outlive it.
    Idle {
        background: u32,
    },
}

/// How a process ended, with the last of what it wrote to stderr.
#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    pub status: ExitStatus,
    pub stderr: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Code(i32),
    Signal(i32),
    /// It never started, or the system could not say how it ended.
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
