//! The frames that a hosted Claude Code writes, with only the fields that Smoor reads. Field and
//! variant names are Claude Code's own.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::SessionId;
use smoor_core::catalog::Payer;

use crate::claude::API_KEY_VARIABLE;

/// One line of Claude Code's standard output.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Frame {
    System(SystemFrame),
    /// Claude Code reports that a message which Smoor sent has been queued, started or finished.
    CommandLifecycle {
        command_uuid: String,
        state: MessageState,
    },
    /// A piece of the model's response, as the API streams it.
    StreamEvent {
        parent_tool_use_id: Option<String>,
        event: StreamEvent,
    },
    /// A finished block of the model's response, in the shape of a transcript record.
    Assistant {
        parent_tool_use_id: Option<String>,
        uuid: Option<String>,
        #[serde(default)]
        aborted: bool,
        #[serde(default)]
        message: Value,
    },
    /// A tool result or a command's output, in the shape of a transcript record.
    User {
        parent_tool_use_id: Option<String>,
    },
    Result(TurnResult),
    RateLimitEvent {
        rate_limit_info: Value,
    },
    /// The user has run `/clear`.
    ConversationReset,
    /// Claude Code is renewing its sign-in to a cloud provider.
    AuthStatus {
        #[serde(default)]
        output: Vec<String>,
        error: Option<String>,
    },
    /// The goal that the session is working towards has been set or cleared.
    ActiveGoal {
        #[serde(default)]
        value: Value,
    },
    ControlRequest {
        request_id: String,
        /// An [`IncomingRequest`]. It is parsed later, because even a request that cannot be parsed
        /// needs a reply.
        request: Value,
    },
    /// Claude Code no longer needs the reply to one of its control requests.
    ControlCancelRequest {
        request_id: String,
    },
    ControlResponse {
        response: ControlResponse,
    },
    #[serde(other)]
    Other,
}

impl Frame {
    /// Whether the frame shows that Claude Code is past the hooks that can block a message.
    pub(super) fn shows_work(&self) -> bool {
        matches!(
            self,
            Self::Assistant { .. }
                | Self::User { .. }
                | Self::StreamEvent { .. }
                | Self::ConversationReset
                | Self::System(SystemFrame::Status { .. } | SystemFrame::CompactBoundary)
        )
    }
}

/// How far Claude Code has got with a message that Smoor sent.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MessageState {
    Queued,
    Started,
    Cancelled,
    /// Claude Code has finished with the message. Any state that a later version adds also counts
    /// as finished.
    #[serde(other)]
    Finished,
}

/// A `system` frame that changes the codec's state. Any other is parsed as a [`SystemReport`].
#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum SystemFrame {
    /// A turn is starting. Despite its name, this frame is not sent when the process starts.
    Init {
        session_id: SessionId,
        model: String,
        #[serde(default)]
        mcp_servers: Value,
        #[serde(default)]
        plugin_errors: Value,
    },
    /// A model request is starting, the permission mode has changed, or a compaction has ended.
    Status {
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
        status: Option<String>,
        compact_error: Option<String>,
    },
    /// One of Smoor's control requests is still running.
    ControlRequestProgress {
        request_id: String,
        status: String,
        error_status: Option<u16>,
    },
    SessionStateChanged {
        state: String,
    },
    BackgroundTasksChanged {
        #[serde(default)]
        tasks: Vec<BackgroundTask>,
    },
    TaskStarted {
        task_id: String,
        tool_use_id: Option<String>,
    },
    /// A task of Claude Code's, such as a background command or a subagent, has ended.
    TaskNotification {
        task_id: String,
        status: String,
    },
    /// The conversation has been compacted.
    CompactBoundary,
    /// The list of slash commands has changed.
    CommandsChanged,
    ApiRetry {
        attempt: u32,
        max_retries: u32,
        error: String,
    },
    #[serde(other)]
    Other,
}

/// A `system` frame from Claude Code whose main purpose is to be shown to the user.
#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum SystemReport {
    Informational(Informational),
    Notification {
        key: Option<String>,
        text: String,
        priority: Option<String>,
    },
    LocalCommandOutput {
        content: String,
    },
    HookResponse(HookResponse),
    /// Claude Code has switched to another model, because the model refused the request or because
    /// the user declined to pay for extra usage. The second case has its own subtype, which the
    /// SDK's types do not list.
    #[serde(alias = "model_consent_fallback")]
    ModelRefusalFallback {
        content: String,
        fallback_model: String,
        scope: Option<String>,
    },
    ModelFallback {
        content: String,
    },
    ModelRefusalNoFallback {
        content: String,
    },
    SessionWritesLost {
        error_code: String,
        lost: Vec<String>,
    },
    PluginInstall {
        status: String,
        name: Option<String>,
        error: Option<String>,
    },
    MemoryRecall {
        memories: Vec<Value>,
    },
    ElicitationComplete {
        mcp_server_name: String,
    },
    #[serde(other)]
    Other,
}

/// A message from Claude Code itself to the user.
#[derive(Deserialize)]
pub(super) struct Informational {
    /// The uuid under which the transcript records this notice.
    pub uuid: Option<String>,
    pub content: String,
    pub level: Option<String>,
    /// Whether this notice says that a hook has stopped the turn.
    #[serde(default)]
    pub prevent_continuation: bool,
    /// What became of the user's message, if this notice comes from a hook that ran when that
    /// message was submitted.
    pub prompt_submit_outcome: Option<PromptSubmitOutcome>,
    /// Describes a hook's response to the user's message, or to the expansion of a slash command.
    #[serde(default)]
    pub prompt_hook_notice: Value,
}

impl Informational {
    /// If this notice says that a hook blocked the user's message, returns whether the message is
    /// in the transcript all the same.
    pub(super) fn is_blocked_prompt_kept(&self) -> Option<bool> {
        match &self.prompt_submit_outcome {
            Some(outcome) => Some(outcome.prompt_kept),
            None => (self.prompt_hook_notice["kind"] == "blocked").then_some(false),
        }
    }
}

/// What became of a user's message that a hook stopped.
#[derive(Deserialize)]
pub(super) struct PromptSubmitOutcome {
    /// Whether the message was added to the conversation, although the model was not called.
    #[serde(default)]
    pub prompt_kept: bool,
}

/// The result of running one of the user's hooks.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct HookResponse {
    pub hook_name: String,
    pub hook_event: String,
    stdout: String,
    pub stderr: String,
    pub exit_code: Option<i64>,
    pub outcome: String,
}

/// An entry in the list of running background tasks.
#[derive(Deserialize)]
pub(super) struct BackgroundTask {
    pub task_id: String,
    #[serde(default)]
    pub description: String,
}

/// A streaming event of the Messages API.
#[derive(Deserialize)]
pub(super) struct StreamEvent {
    pub delta: Option<Delta>,
    /// The block of the response that begins with this event, if one does.
    #[serde(default)]
    pub content_block: Value,
    /// The response's model and input usage. Only the first event of a response has this.
    #[serde(default)]
    pub message: Value,
    /// The response's final usage. Only the event that ends a response has this.
    #[serde(default)]
    pub usage: Value,
}

/// What a streaming event adds to the response.
#[derive(Deserialize)]
pub(super) struct Delta {
    pub text: Option<String>,
    pub stop_reason: Option<String>,
}

/// The frame that ends a turn. Its `subtype` is "success" even after an API error, so only
/// `is_error` shows a failure.
#[derive(Deserialize)]
pub(super) struct TurnResult {
    pub is_error: bool,
    pub result: Option<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(default, rename = "modelUsage")]
    pub model_usage: Value,
}

/// A control request from Claude Code to Smoor.
#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum IncomingRequest {
    CanUseTool(Box<ToolRequest>),
    Elicitation(ElicitationRequest),
    #[serde(rename = "request_user_dialog")]
    UserDialog {
        dialog_kind: String,
        #[serde(default)]
        payload: Value,
    },
    #[serde(other)]
    Other,
}

/// A request for permission to run a tool.
#[derive(Deserialize, Default)]
pub(in crate::claude) struct ToolRequest {
    pub tool_name: String,
    pub input: Value,
    /// The id of the subagent that made the tool call, if a subagent made it.
    pub agent_id: Option<String>,
    /// The changes of permissions that would allow such calls from now on.
    pub permission_suggestions: Option<Vec<Value>>,
    /// The reason why Claude Code is asking for permission.
    pub decision_reason: Option<String>,
    pub decision_reason_type: Option<String>,
    pub blocked_path: Option<String>,
    pub matched_ask_rule: Option<Value>,
    #[serde(default)]
    pub suppress_always_allow_rule: bool,
    #[serde(default)]
    pub auto_mode_unchecked: bool,
    #[serde(default)]
    pub default_to_no: bool,
}

/// An MCP server's request that the user fill in a form or, if it has a `url`, open a link.
#[derive(Deserialize)]
pub(super) struct ElicitationRequest {
    pub mcp_server_name: String,
    pub message: String,
    pub url: Option<String>,
    #[serde(default)]
    pub requested_schema: Value,
    #[serde(default)]
    pub property_order: Vec<Value>,
}

/// Claude Code's reply to a control request from Smoor.
#[derive(Deserialize)]
pub(super) struct ControlResponse {
    pub request_id: String,
    pub response: Option<Value>,
    pub error: Option<String>,
    pub error_code: Option<String>,
}

/// The reply to a status request.
#[derive(Deserialize)]
pub(super) struct ProcessStatus {
    pub pid: u32,
    pub account: Account,
    pub session_state: String,
    pub work_in_flight: WorkInFlight,
    pub current_permission_mode: Option<String>,
    pub sandbox_enabled: Option<bool>,
}

/// Where the process's credentials come from. The credentials themselves are never sent to Smoor.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    token_source: Option<String>,
    api_key_source: Option<String>,
    api_provider: Option<String>,
}

/// The work that a Claude Code process has besides its turn, such as scheduled prompts, which
/// Claude Code calls *crons*.
#[derive(Deserialize)]
pub(super) struct WorkInFlight {
    pub background_tasks: u32,
    pub session_crons: u32,
    #[serde(default)]
    pub busy: bool,
    #[serde(default)]
    pub session_cron_list: Vec<CronJob>,
}

/// A scheduled prompt in a running process.
#[derive(Deserialize)]
pub(in crate::claude) struct CronJob {
    pub id: String,
    #[serde(default, alias = "cron")]
    pub schedule: String,
    #[serde(default)]
    pub prompt: String,
}

impl HookResponse {
    /// The hook's instructions to Claude Code, or null if the hook's output is not JSON.
    pub(super) fn json_output(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_default()
    }
}

impl StreamEvent {
    pub(super) fn starts_response(&self) -> bool {
        self.message.is_object()
    }
}

impl ControlResponse {
    /// The reply's content, or null if it has none.
    pub(super) fn body(&self) -> &Value {
        self.response.as_ref().unwrap_or(&Value::Null)
    }

    /// The string at a JSON pointer in the reply's content.
    pub(super) fn text(&self, pointer: &str) -> Option<String> {
        self.body().pointer(pointer)?.as_str().map(str::to_owned)
    }
}

impl Account {
    /// Who is billed for the process's requests. An API key takes precedence over a subscription.
    pub(super) fn payer(&self) -> Payer {
        match (self.api_provider.as_deref(), self.token_source.as_deref()) {
            (Some(provider), _) if provider != "firstParty" => Payer::Provider,
            (_, Some("ANTHROPIC_AUTH_TOKEN" | "apiKeyHelper")) => Payer::ApiKey,
            _ if self.has_api_key() => Payer::ApiKey,
            _ => Payer::Subscription,
        }
    }

    /// Whether the user is signed in to a subscription, but an API key in the environment is
    /// billed.
    pub(super) fn key_overrides_subscription(&self) -> bool {
        let is_login = |source: &str| source == "claude.ai" || source.contains("OAUTH_TOKEN");
        self.payer() == Payer::ApiKey
            && self.api_key_source.as_deref() == Some(API_KEY_VARIABLE)
            && self.token_source.as_deref().is_some_and(is_login)
    }

    /// Whether the process is known to have no credentials. Claude Code does not report those of a
    /// cloud provider, so a process that uses one never counts as signed out.
    pub(super) fn is_signed_out(&self) -> bool {
        self.api_provider.as_deref() == Some("firstParty")
            && self.token_source.as_deref() == Some("none")
            && !self.has_api_key()
    }

    fn has_api_key(&self) -> bool {
        let source = self.api_key_source.as_deref();
        source.is_some_and(|source| source != "none")
    }
}
