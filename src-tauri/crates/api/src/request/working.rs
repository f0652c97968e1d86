//! The requests for writing messages and working in a session.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smoor_core::agent::Answer;
use ts_rs::TS;

/// Asks for a draft: a message that the user has begun to write and has not sent. The reply is an
/// empty message if there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DraftRequest {
    /// A session's full id, or "new" for the draft of the next new session.
    pub key: String,
}

/// Saves a message that the user has begun to write and has not sent. If the text or the images are
/// left out, that part stays as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SaveDraftRequest {
    /// A session's full id, or "new" for the draft of the next new session.
    pub key: String,
    pub text: Option<String>,
    /// The attached images, as `data:` URLs.
    pub images: Option<Vec<Arc<str>>>,
}

/// Suggests the paths under `cwd` that match `text` best, for an `@` mention. Files that git
/// ignores are left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FilesRequest {
    pub cwd: PathBuf,
    pub text: String,
}

/// Sends a message to a session, waking it first if it is parked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SendRequest {
    pub id: String,
    pub text: String,
    /// Whether the user has confirmed that a text which begins with `!` is meant for the model.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub as_text: bool,
    /// The attached images, as `data:` URLs.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub images: Vec<Arc<str>>,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Answers a permission prompt or a question from the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AnswerRequest {
    pub id: String,
    /// The id of the prompt. It can be left out while only one prompt is open.
    pub prompt: Option<String>,
    pub answer: Answer,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Interrupts the current turn, and replies once the turn has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct InterruptRequest {
    pub id: String,
}

/// Asks the agent to resume a turn that was interrupted or has failed. A parked or closed session
/// is started first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ContinueRequest {
    pub id: String,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Sends the messages that were still queued when Smoor or the agent last exited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ConfirmRequest {
    pub id: String,
}

/// Takes back a session's queued and unsent messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WithdrawRequest {
    pub id: String,
}

/// Marks a finished turn, an error or a refusal as seen by the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AcknowledgeRequest {
    pub id: String,
}

/// Clears a session's notices: the warnings that its agent has reported outside the conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DismissNoticesRequest {
    pub id: String,
}

/// Lists a session's background tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TasksRequest {
    pub id: String,
}

/// Stops one of a session's background tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StopTaskRequest {
    pub id: String,
    /// The id of the task.
    pub task: String,
}

/// Lists the processes that a session's agent started and that now run independently of the agent,
/// such as a tmux server or a `nohup` job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DetachedRequest {
    pub id: String,
}

/// Stops a process that has detached from a session's agent, such as a `nohup` job, with its
/// descendants. The reply lists the detached processes that remain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StopDetachedRequest {
    pub id: String,
    pub pid: u32,
}
