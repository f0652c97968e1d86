//! What Smoor and a hosted agent say to each other, whoever made the agent.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::catalog::{Catalog, Payer, UsageWindow};
use crate::conversation::{Entry, FileChange};
use crate::tasks::TaskNews;
use crate::usage::Sighting;
use crate::warm::{Caching, PingOutcome};
use crate::{AgentId, Message, Refusal, SessionId};

/// What a client needs in order to offer an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AgentInfo {
    pub id: AgentId,
    pub name: String,
    /// Smoor can start and restore its sessions. That holds for every agent that it knows.
    pub can_host: bool,
    /// The first is the default, in which the agent asks before it acts.
    pub permission_modes: Vec<PermissionMode>,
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
}

/// How to start an agent's process.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub opening: Opening,
    /// The session starts afresh, and what its first process left behind may still occupy `id`.
    pub needs_new_id: bool,
    /// Its cache entries are to last an hour, if it can ask for that.
    pub caches_an_hour: bool,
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
    Mode(String),
}

#[derive(Debug, Clone, PartialEq)]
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

#[derive(Debug, Clone, PartialEq)]
pub enum AgentEvent {
    /// The agent chose this id for a new conversation. It comes before `Ready`.
    Named(SessionId),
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
    Holding(Vec<String>),
    /// It accepted this message, and then dropped it unread.
    GivenBack(String),
    /// A turn is running, asked for or not.
    Busy,
    /// The conversation and model that the running turn uses.
    Speaking {
        id: SessionId,
        model: String,
    },
    /// The user cleared the conversation, and the process carries on with this new one.
    Cleared(SessionId),
    /// It is in force, whoever asked for it.
    Chosen(Choice),
    NotChosen(Choice, String),
    Offers(Catalog),
    Pays(Payer),
    UsageWindow(UsageWindow),
    ContextSize(u64),
    /// The conversation's next request is sent now, or later.
    Requesting,
    /// What is known so far of that request's usage. It comes again under the same key as that grows.
    Billed {
        model: String,
        request: Sighting,
    },
    /// The next request may begin otherwise than the last one did.
    PrefixChanged,
    Compacted,
    Pinged(u64, PingOutcome),
    /// More text of the reply being written.
    Streamed(String),
    /// The reply being written will never be finished.
    BrokenOff,
    Said(Entry),
    /// Something was said or done that only the transcript puts into words.
    Elided,
    Asked(Prompt),
    Withdrawn {
        prompt: String,
    },
    TurnFailed(String),
    /// The turn failed because the account has reached its usage limit.
    LimitReached(String),
    /// The transcript has the latest reply once it has a line with all of these texts.
    Saved(Vec<String>),
    Task {
        id: String,
        news: TaskNews,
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
    Quiet {
        background: u32,
    },
}

/// Something the agent waits on the user for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Prompt {
    pub id: String,
    pub kind: PromptKind,
    /// What the agent wants, as in "Wants to run a command".
    pub title: String,
    /// Exactly what would be allowed, or the questions.
    pub text: String,
    pub questions: Vec<Question>,
    /// The agent goes on meanwhile, and takes the next message for its answer.
    #[serde(default)]
    pub by_message: bool,
    /// What `text` says of files, as diffs.
    #[serde(default)]
    pub changes: Vec<FileChange>,
    /// `text` is a plan, in Markdown. A reason for denying it says what to change.
    #[serde(default)]
    pub is_plan: bool,
    #[serde(default)]
    pub is_of_subagent: bool,
    /// The agent's own reason for asking.
    #[serde(default)]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Permission,
    Question,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    /// Of each option, if they have any.
    #[serde(default)]
    pub descriptions: Vec<String>,
    /// A reply can name several, with commas between them.
    #[serde(default)]
    pub takes_several: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    /// Allow, and do not ask about the same thing again while this process runs.
    Always,
    Deny,
    /// The model is told why.
    DenyBecause(String),
    /// One reply for each of the prompt's questions, in order.
    Replies(Vec<String>),
}

impl Prompt {
    pub fn permission(id: String, title: &str, text: String) -> Self {
        Self {
            id,
            kind: PromptKind::Permission,
            title: title.to_owned(),
            text,
            questions: Vec::new(),
            by_message: false,
            changes: Vec::new(),
            is_plan: false,
            is_of_subagent: false,
            reason: None,
        }
    }

    pub fn plan(id: String, text: String) -> Self {
        Self { is_plan: true, ..Self::permission(id, "Wants its plan approved", text) }
    }

    pub fn asking(id: String, questions: Vec<Question>) -> Self {
        let text = questions.iter().map(|question| question.text.as_str()).collect::<Vec<_>>().join("\n");
        Self { kind: PromptKind::Question, questions, ..Self::permission(id, "Asks a question", text) }
    }

    /// The answer as a message, unless it is a bare denial. Each reply stands under its question.
    pub fn message(&self, answer: &Answer) -> Option<String> {
        match answer {
            Answer::Allow | Answer::Always => Some("Implement the plan.".to_owned()),
            Answer::Deny => None,
            Answer::DenyBecause(reason) => Some(reason.clone()),
            Answer::Replies(replies) => {
                let pairs = self.questions.iter().zip(replies).map(|(it, reply)| format!("> {}\n{reply}", it.text));
                Some(pairs.collect::<Vec<_>>().join("\n\n"))
            }
        }
    }

    pub(crate) fn accepts(&self, answer: &Answer) -> Result<(), Refusal> {
        let questions = self.questions.len();
        match (self.kind, answer) {
            (_, Answer::Deny | Answer::DenyBecause(_)) | (PromptKind::Permission, Answer::Allow | Answer::Always) => {
                Ok(())
            }
            (PromptKind::Question, Answer::Replies(replies)) if replies.len() == questions => Ok(()),
            (PromptKind::Question, _) => Err(Refusal::NeedsReplies { questions }),
            (PromptKind::Permission, Answer::Replies(_)) => Err(Refusal::NeedsDecision),
        }
    }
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
            ExitStatus::Signal(signal) => write!(f, "it was ended by signal {signal}")?,
            ExitStatus::Unknown => write!(f, "it ended")?,
        }
        match self.stderr.trim() {
            "" => Ok(()),
            words => write!(f, ", saying \"{words}\""),
        }
    }
}
