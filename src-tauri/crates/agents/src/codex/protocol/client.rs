//! The connection through which the parts of the codec send their requests.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smoor_core::agent::{Choice, Launch};
use smoor_core::{Message, SessionId};

use super::permissions::Mode;
use super::rpc::{Incoming, RpcClient};
use super::shared::JoinStep;
use super::startup::StartupStep;
use crate::CodecOutput;

/// Why a request was sent, with whatever is needed to handle its reply.
pub(super) enum RequestPurpose {
    Startup(StartupStep),
    Join(JoinStep),
    /// Finds out who pays, after the user has signed in or out in the terminal UI.
    Account,
    /// Changes a thread that has a terminal UI. A refusal becomes a notice.
    Unawaited,
    /// Sends a message from the user.
    Message {
        /// The message, if it was sent during a turn in order to steer that turn.
        steering: Option<Message>,
    },
    /// Tells the model why the user denied a permission request. The denial itself is sent once
    /// Codex has acknowledged the reason.
    DenialReason {
        denial: Value,
    },
    /// Reads the user's Codex configuration, on which the settings of the chosen permission mode
    /// are based.
    ConfigForMode(Mode),
    /// Applies the settings of a permission mode to the thread.
    ModeChange {
        mode: Mode,
        settings: Value,
    },
    /// Lists Codex's models, to find which effort level goes with the user's choice of model or
    /// effort.
    ModelsForChoice(Choice),
    /// Lists the hooks, to warn about those that Codex skips.
    Hooks,
    /// Sends the keep-warm ping with this number.
    Ping(u64),
    /// Finds the id of the thread's latest turn, which Codex requires for a keep-warm ping.
    LatestTurn,
    /// Lists the models for the session's catalog.
    CatalogModels,
    /// Lists the skills, which complete the session's catalog.
    CatalogSkills {
        models: Value,
    },
    /// Lists the commands that are running in a thread.
    Commands {
        thread: String,
    },
    /// Stops a turn, a command or a subscription. The reply is ignored, because a notification
    /// reports the outcome.
    Stop,
}

/// A JSON-RPC client that knows the session's thread and folder.
pub(super) struct ThreadClient {
    rpc: RpcClient<RequestPurpose>,
    thread: SessionId,
    folder: PathBuf,
}

impl ThreadClient {
    pub(super) fn new(launch: &Launch) -> Self {
        Self {
            rpc: RpcClient::new(),
            thread: launch.id.clone(),
            folder: launch.folder.clone(),
        }
    }

    /// The id of the session's thread. A new session has a placeholder until its thread is open.
    pub(super) fn thread(&self) -> &SessionId {
        &self.thread
    }

    pub(super) fn set_thread(&mut self, thread: SessionId) {
        self.thread = thread;
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn set_folder(&mut self, folder: PathBuf) {
        self.folder = folder;
    }

    /// Whether a message with these parameters is about the session's thread, and not a subagent's.
    pub(super) fn is_own_thread(&self, params: &Value) -> bool {
        params["threadId"] == self.thread.as_str()
    }

    pub(super) fn read(
        &mut self,
        line: &[u8],
        out: &mut CodecOutput,
    ) -> Option<Incoming<RequestPurpose>> {
        self.rpc.read(line, out)
    }

    pub(super) fn request(
        &mut self,
        purpose: RequestPurpose,
        method: &str,
        params: Value,
        out: &mut CodecOutput,
    ) {
        self.rpc.request(purpose, method, params, out);
    }

    /// Reads the user's configuration as it applies to the session's folder.
    pub(super) fn read_config(&mut self, purpose: RequestPurpose, out: &mut CodecOutput) {
        self.request(purpose, "config/read", json!({"cwd": self.folder}), out);
    }

    /// Lists the models with their efforts, including the models that Codex hides from its menu.
    pub(super) fn list_all_models(&mut self, purpose: RequestPurpose, out: &mut CodecOutput) {
        self.request(purpose, "model/list", json!({"includeHidden": true}), out);
    }

    pub(super) fn interrupt_turn(&mut self, thread: &str, turn: &str, out: &mut CodecOutput) {
        let params = json!({"threadId": thread, "turnId": turn});
        self.request(RequestPurpose::Stop, "turn/interrupt", params, out);
    }
}
