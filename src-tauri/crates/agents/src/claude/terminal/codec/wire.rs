//! The lines that the codec and Smoor's plugin exchange. Each line is one JSON object. Most of the
//! plugin's lines carry one of Claude Code's own events, with the fields that Claude Code gave it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::CodecOutput;
use crate::claude::protocol::{CronJob, ToolRequest};
use crate::common::json;

/// The end of the reason that Claude Code gives for asking permission when it has no particular
/// one. Such a reason is not worth showing.
const GENERIC_REASON_END: &str = "but you haven't granted it yet.";

/// An instruction to the plugin,  which answers each one with [`Report::Done`].
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Command {
    /// Asks for the [`Status`].
    Status {
        purpose: StatusPurpose,
    },
    /// Starts a turn with a message, as soon as no turn runs and no dialog is open.
    Submit {
        text: String,
    },
    /// Runs a slash command.
    RunSlash {
        name: String,
        arguments: String,
    },
    /// Puts text into the input box, before any text that is there.
    Fill {
        text: String,
    },
    Abort {
        turn: String,
    },
    /// Ends a permission request. Without a decision, Claude Code's own dialog decides.
    Answer {
        request: u64,
        decision: Option<Value>,
    },
    Ping {
        number: u64,
        text: String,
    },
    CancelPing {
        number: u64,
    },
    StopTask {
        task: String,
    },
    ListCrons,
}

/// The reason for which the codec asks for the status.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum StatusPurpose {
    /// The work seems to have ended, and the status will show whether more has begun.
    ConfirmIdle,
    Probe,
    /// The process is about to be stopped, so its draft must be saved.
    Stop,
}

/// A line from the plugin.
#[derive(Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub(super) enum Report {
    /// The plugin has been loaded into the process with this pid. The transport adds this line.
    Connected {
        pid: Option<u32>,
    },
    /// The first line of each load of the plugin.
    Hello {
        id: String,
        mode: Option<String>,
    },
    Done(Outcome),

    State(SessionState),
    /// The process has opened a conversation, or has compacted the open one.
    SessionOpened {
        session_id: String,
        source: String,
    },
    /// The conversation has been rewound, or swapped for another.
    HistoryReplaced {},
    /// A row has been added to the conversation of the session or of a subagent.
    Row(Row),
    Measured(Measurement),

    TurnStarted(TurnEvent),
    /// The main conversation is about to send a model request.
    Requesting {
        model: String,
        #[serde(default)]
        effort: Value,
    },
    Text {
        text: String,
    },
    /// The response to the main conversation's model request is complete.
    #[serde(rename_all = "camelCase")]
    Responded {
        stop_reason: Option<String>,
        #[serde(default)]
        usage: Value,
    },
    /// The model has added a step to its to-do list.
    StepAdded {
        tool_response: Value,
    },
    Compacting {
        agent_id: Option<String>,
    },
    /// The model has ended its turn, and this work remains.
    Stopped {
        #[serde(default)]
        background_tasks: Vec<BackgroundTask>,
        #[serde(default)]
        session_crons: Vec<CronJob>,
    },
    Failed(Failure),
    Interrupted {
        source: String,
    },
    TurnEnded(TurnEvent),

    CallNeedsApproval(CallToApprove),
    PermissionRequested(Box<PermissionRequest>),
    Notified {
        notification_type: String,
    },

    ModeChanged {
        value: String,
    },
    ModelSwitched {
        to_model: String,
        requested_model: Option<String>,
        source: String,
    },
    CommandRan(CommandRun),

    /// The text in the input box has changed, other than by an edit.
    InputChanged {
        text: String,
        origin: Origin,
    },
    /// The user has edited a draft that may contain a placeholder.
    InputEdited {
        text: String,
    },
    /// The user has turned the input box into a shell prompt.
    ShellMode {},
    StashKey {},
    EscapeKey {},
}

/// How one of the codec's commands has ended.
#[derive(Deserialize)]
pub(super) struct Outcome {
    /// The command, without its texts.
    pub command: Command,
    #[serde(default)]
    pub result: Value,
    pub error: Option<String>,
}

/// The result of [`Command::Status`].
#[derive(Deserialize)]
pub(super) struct Status {
    /// The session's working folder, which a `cd` in the model's shell does not change.
    pub folder: Option<PathBuf>,
    pub draft: String,
    #[serde(default)]
    pub state: SessionState,
}

/// What Claude Code says that the session is doing.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionState {
    status: String,
    waiting_for: Option<String>,
}

/// The start or the end of a turn.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnEvent {
    pub turn_id: String,
    /// The id of the subagent whose turn it is, or `None` for the main conversation.
    pub agent_id: Option<String>,
}

/// A row of a conversation, which becomes one record of its transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub uuid: String,
    /// The kind of row, such as `prompt`, `response` or `tool-result`.
    pub door: String,
    pub origin: Origin,
    pub message: Value,
    pub agent_id: Option<String>,
}

/// Who or what has caused a row, or a change in the input box.
#[derive(Deserialize)]
pub(super) struct Origin {
    pub kind: String,
    pub model: Option<String>,
}

/// The figures that Claude Code gives to its status line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Measurement {
    #[serde(default)]
    pub context: Value,
    #[serde(default)]
    pub rate_limits: Vec<RateLimit>,
}

/// One of a subscription's usage limits.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RateLimit {
    pub kind: String,
    pub percent_used: f64,
    #[serde(default, deserialize_with = "json::time")]
    pub resets_at: Option<Timestamp>,
}

/// A command, subagent or other task that outlives a turn.
#[derive(Deserialize)]
pub(super) struct BackgroundTask {
    pub id: String,
    #[serde(default)]
    pub description: String,
}

/// An error that has ended a turn.
#[derive(Deserialize)]
pub(super) struct Failure {
    /// Claude Code's name for the kind of error.
    pub error: String,
    pub last_assistant_message: Option<String>,
    pub agent_id: Option<String>,
    /// Whether the user's settings let Claude Code wait for a usage limit to reset.
    pub waits_for_limit: bool,
}

/// A tool call that Claude Code's rules neither allow nor deny, with the reason.
#[derive(Deserialize)]
pub(super) struct CallToApprove {
    pub tool_use_id: String,
    pub tool: String,
    pub input: Value,
    #[serde(rename = "agentId")]
    pub agent_id: Option<String>,
    pub reason: Option<String>,
    /// The rule in the settings that requires approval, if a rule does.
    pub rule: Option<String>,
    /// The event of the hook that requires approval, if a hook does.
    pub hook: Option<String>,
}

/// A request for permission to run a tool, for which Claude Code shows a dialog.
#[derive(Deserialize)]
pub(super) struct PermissionRequest {
    /// The number by which the plugin knows the request.
    pub request: u64,
    pub tool_name: String,
    pub tool_input: Value,
    pub agent_id: Option<String>,
    pub permission_suggestions: Option<Vec<Value>>,
}

/// A slash command that has finished.
#[derive(Deserialize)]
pub(super) struct CommandRun {
    pub command: String,
    pub args: String,
    /// The default effort of each model in the user's settings, before the command.
    #[serde(default)]
    pub efforts_before: Value,
    #[serde(default)]
    pub efforts_after: Value,
}

impl Command {
    /// Queues the command for the plugin.
    pub(super) fn send(&self, out: &mut CodecOutput) {
        out.lines.extend(serde_json::to_string(self));
    }
}

impl SessionState {
    /// Whether a turn, a subagent or one of the user's own commands is running.
    pub(super) fn is_busy(&self) -> bool {
        self.status == "busy"
    }

    /// Whether the UI shows any dialog.
    pub(super) fn is_waiting(&self) -> bool {
        self.status == "waiting"
    }

    /// Whether the UI shows a tool's request for permission, or the model's question.
    pub(super) fn shows_request(&self) -> bool {
        let reason = self.waiting_for.as_deref();
        matches!(reason, Some("permission prompt" | "input needed"))
    }
}

impl Row {
    /// The text with which the row begins.
    pub(super) fn text(&self) -> &str {
        json::str_or_empty(&self.message["content"][0]["text"])
    }

    /// The values that a field has in the row's content blocks.
    pub(super) fn block_fields(&self, field: &str) -> impl Iterator<Item = &str> {
        let blocks = json::array_or_empty(&self.message["content"]).iter();
        blocks.filter_map(move |block| block[field].as_str())
    }
}

impl PermissionRequest {
    /// Converts the request to the form in which headless Claude Code makes it. `call` says why
    /// the request is made.
    pub(super) fn into_tool_request(self, call: CallToApprove) -> ToolRequest {
        let reason_type = match (call.hook, call.rule) {
            (Some(_), _) => Some("hook"),
            (None, Some(_)) => Some("rule"),
            (None, None) => None,
        };
        // For a plan or a question, the reason only repeats the dialog's title.
        let is_own_dialog = matches!(&*self.tool_name, "ExitPlanMode" | "AskUserQuestion");
        let is_telling = |reason: &String| !is_own_dialog && !reason.ends_with(GENERIC_REASON_END);
        ToolRequest {
            tool_name: self.tool_name,
            input: self.tool_input,
            agent_id: self.agent_id,
            permission_suggestions: self.permission_suggestions,
            decision_reason: call.reason.filter(is_telling),
            decision_reason_type: reason_type.map(str::to_owned),
            ..ToolRequest::default()
        }
    }
}
