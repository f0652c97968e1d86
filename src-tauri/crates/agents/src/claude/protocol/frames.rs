//! The lines that a hosted Claude Code writes, as far as Smoor needs them.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::SessionId;
use smoor_core::catalog::Payer;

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
    ControlRequest {
        request_id: String,
        request: Request,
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
    },
    Status {
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
        status: Option<String>,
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
    ApiRetry {
        uuid: String,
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
    CanUseTool(ToolRequest),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct ToolRequest {
    pub tool_name: String,
    pub input: Value,
    pub agent_id: Option<String>,
    pub permission_suggestions: Option<Vec<Value>>,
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
        let has_key = self.api_key_source.as_deref().is_some_and(|source| source != "none");
        match (self.api_provider.as_deref(), self.token_source.as_deref()) {
            (Some(provider), _) if provider != "firstParty" => Payer::Provider,
            (_, Some("ANTHROPIC_AUTH_TOKEN" | "apiKeyHelper")) => Payer::ApiKey,
            _ if has_key => Payer::ApiKey,
            _ => Payer::Subscription,
        }
    }

    /// Cloud providers have credentials of their own, of which Claude Code says nothing.
    pub(super) fn is_signed_out(&self) -> bool {
        self.api_provider.as_deref() == Some("firstParty")
            && self.token_source.as_deref() == Some("none")
            && self.api_key_source.as_deref().is_none_or(|source| source == "none")
    }
}
