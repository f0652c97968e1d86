//! The lines that a hosted Claude Code writes, as far as Smoor needs them.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::SessionId;
use smoor_core::catalog::Payer;

use crate::claude::payer::KEY_VARIABLE;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Frame {
    System(System),
    CommandLifecycle {
        command_uuid: String,
        state: String,
    },
    StreamEvent {
        parent_tool_use_id: Option<String>,
        event: StreamEvent,
    },
    Assistant {
        parent_tool_use_id: Option<String>,
        uuid: Option<String>,
        #[serde(default)]
        aborted: bool,
        #[serde(default)]
        message: Value,
    },
    User {
        parent_tool_use_id: Option<String>,
    },
    Result(TurnResult),
    RateLimitEvent {
        rate_limit_info: Value,
    },
    ConversationReset,
    /// A cloud provider's sign-in is being renewed.
    AuthStatus {
        #[serde(default)]
        output: Vec<String>,
        error: Option<String>,
    },
    ActiveGoal {
        #[serde(default)]
        value: Value,
    },
    ControlRequest {
        request_id: String,
        /// A [`Request`]. It is read later, since even one that cannot be read needs a reply.
        request: Value,
    },
    ControlCancelRequest {
        request_id: String,
    },
    ControlResponse {
        response: Response,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum System {
    /// Comes at the start of every turn, not at the spawn.
    Init {
        session_id: SessionId,
        model: String,
        #[serde(default)]
        mcp_servers: Value,
        #[serde(default)]
        plugin_errors: Value,
    },
    Status {
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
        status: Option<String>,
        compact_error: Option<String>,
    },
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
        tasks: Vec<Listed>,
    },
    TaskStarted {
        task_id: String,
        tool_use_id: Option<String>,
    },
    TaskNotification {
        task_id: String,
        status: String,
    },
    CompactBoundary,
    CommandsChanged,
    ApiRetry {
        attempt: u32,
        max_retries: u32,
        error: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Listed {
    pub task_id: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Deserialize)]
pub(super) struct StreamEvent {
    pub delta: Option<Delta>,
    /// At the start of a response.
    #[serde(default)]
    pub message: Value,
    /// At its end.
    #[serde(default)]
    pub usage: Value,
}

#[derive(Deserialize)]
pub(super) struct Delta {
    pub text: Option<String>,
    pub stop_reason: Option<String>,
}

/// Its `subtype` says "success" even after an API error, so only `is_error` counts.
#[derive(Deserialize)]
pub(super) struct TurnResult {
    pub is_error: bool,
    pub result: Option<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(default, rename = "modelUsage")]
    pub by_model: Value,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum Request {
    CanUseTool(Box<ToolRequest>),
    Elicitation {
        mcp_server_name: String,
        message: String,
        url: Option<String>,
        #[serde(default)]
        requested_schema: Value,
        #[serde(default)]
        property_order: Vec<Value>,
    },
    #[serde(rename = "request_user_dialog")]
    UserDialog {
        dialog_kind: String,
        #[serde(default)]
        payload: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct ToolRequest {
    pub tool_name: String,
    pub input: Value,
    pub agent_id: Option<String>,
    pub permission_suggestions: Option<Vec<Value>>,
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

#[derive(Deserialize)]
pub(super) struct Response {
    pub request_id: String,
    pub response: Option<Value>,
    pub error: Option<String>,
    pub error_code: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Status {
    pub pid: u32,
    pub account: Account,
    pub session_state: String,
    pub work_in_flight: Work,
    pub current_permission_mode: Option<String>,
    pub sandbox_enabled: Option<bool>,
}

/// Names where the credential comes from. The credential itself is never on the wire.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    token_source: Option<String>,
    api_key_source: Option<String>,
    api_provider: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Work {
    pub background_tasks: u32,
    pub session_crons: u32,
    #[serde(default)]
    pub busy: bool,
    #[serde(default)]
    pub session_cron_list: Vec<Cron>,
}

#[derive(Deserialize)]
pub(super) struct Cron {
    pub id: String,
    #[serde(default)]
    pub schedule: String,
    #[serde(default)]
    pub prompt: String,
}

impl Account {
    /// A key goes before a login.
    pub(super) fn payer(&self) -> Payer {
        let has_key = self
            .api_key_source
            .as_deref()
            .is_some_and(|source| source != "none");
        match (self.api_provider.as_deref(), self.token_source.as_deref()) {
            (Some(provider), _) if provider != "firstParty" => Payer::Provider,
            (_, Some("ANTHROPIC_AUTH_TOKEN" | "apiKeyHelper")) => Payer::ApiKey,
            _ if has_key => Payer::ApiKey,
            _ => Payer::Subscription,
        }
    }

    /// Whether there is a subscription's login, and a key in the environment that is billed in its place.
    pub(super) fn key_overrides_subscription(&self) -> bool {
        let is_login = |source: &str| source == "claude.ai" || source.contains("OAUTH_TOKEN");
        self.payer() == Payer::ApiKey
            && self.api_key_source.as_deref() == Some(KEY_VARIABLE)
            && self.token_source.as_deref().is_some_and(is_login)
    }

    /// Cloud providers have credentials of their own, of which Claude Code says nothing.
    pub(super) fn is_signed_out(&self) -> bool {
        self.api_provider.as_deref() == Some("firstParty")
            && self.token_source.as_deref() == Some("none")
            && self
                .api_key_source
                .as_deref()
                .is_none_or(|source| source == "none")
    }
}
