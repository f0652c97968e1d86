//! The protocol of a server that Smoor shares with Codex's terminal UI.
//!
//! [`SharedProtocol`] wraps [`Protocol`], and adds what a second client makes necessary:
//!
//! - The UI opens new threads and moves between threads, and Smoor follows it (`threads`, `join`).
//! - Either client can change the thread's settings, and the other keeps in step (`mirror`).
//! - The first answer to a request wins, even an error, so a request that Smoor cannot show is left
//!   to the UI.

mod join;
mod mirror;
mod threads;

use std::mem;
use std::path::PathBuf;

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::notices::Notice;

pub(super) use self::join::JoinStep;

use self::mirror::SettingsMirror;
use self::threads::OtherThreads;
use super::client::RequestPurpose;
use super::rpc::{Incoming, RpcResult};
use super::startup::StartupStep;
use super::{Protocol, billing, prompts};
use crate::common::json::{array_or_empty, str_or_empty};
use crate::{Codec, CodecOutput};

/// How far a server and its thread have come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// The server is not yet ready for the UI.
    Connecting,
    /// The UI is to open a thread, once the user has signed in there.
    SignedOut,
    /// The UI is to open a thread.
    AwaitingThread,
    Ready,
}

/// Something that has happened in the UI, as far as the server shows it.
pub(crate) enum UiAction {
    /// A message from the UI has reached the thread.
    Message { text: String, has_images: bool },
    /// Something has happened that a slash command or a shell command brings about.
    Command,
    /// The model is proposing a plan, about which the UI then asks in a menu.
    Plan,
    /// The thread was rewound, which puts the dropped message back into the UI's message box.
    Rewind,
}

/// What the user's command line asks of the threads, beyond the server's own settings.
pub(crate) struct ThreadOverrides {
    /// Whether the server's permissions come from flags, and so replace those of an existing thread.
    pub(crate) has_permission_flags: bool,
    /// The folders that each thread may write to, beside its own.
    pub(crate) extra_folders: Vec<PathBuf>,
    /// The `input` of the first turn, or an empty list. Smoor sends this in place of the UI, which
    /// would start the turn before the thread has its permissions.
    pub(crate) first_input: Vec<Value>,
}

/// The app-server's protocol, for a server that has a terminal UI as its other client.
pub(crate) struct SharedProtocol {
    protocol: Protocol,
    overrides: ThreadOverrides,
    threads: OtherThreads,
    mirror: SettingsMirror,
}

impl SharedProtocol {
    pub(crate) fn new(protocol: Protocol, overrides: ThreadOverrides) -> Self {
        Self {
            protocol,
            overrides,
            threads: OtherThreads::default(),
            mirror: SettingsMirror::default(),
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        self.protocol.stage
    }

    /// Whether a turn waits for the answer to a request that the board shows.
    pub(crate) fn has_open_request(&self) -> bool {
        self.protocol.prompts.has_open_request()
    }

    /// Whether the board shows any prompt of the server's, including a plan.
    pub(crate) fn has_prompt(&self) -> bool {
        !self.protocol.prompts.is_empty()
    }

    /// Whether a turn has ended with a plan, so that the UI asks in a menu whether to implement it.
    pub(crate) fn awaits_plan_choice(&self) -> bool {
        self.protocol.prompts.has_plan() && self.protocol.turn.is_idle()
    }

    pub(crate) fn withdraw_plan(&mut self, out: &mut CodecOutput) {
        self.protocol.prompts.withdraw_plan(out);
    }

    pub(crate) fn has_running_turns(&self) -> bool {
        !self.protocol.turn.is_idle() || self.protocol.tasks.has_subagents()
    }

    pub(crate) fn open(&mut self, pid: u32, out: &mut CodecOutput) {
        self.protocol.open(pid, out);
    }

    pub(crate) fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        if command == AgentCommand::Probe && self.stage() != Stage::Ready {
            return out.events.push(AgentEvent::Probed { has_work: false });
        }
        self.protocol.encode(command, out);
        self.mirror.publish(&mut self.protocol, out);
    }

    /// Translates a line from the server, and returns what the line shows about the UI.
    pub(crate) fn decode(&mut self, line: &[u8], out: &mut CodecOutput) -> Option<UiAction> {
        let action = match self.protocol.client.read(line, out)? {
            Incoming::Reply { purpose, result } => self.on_reply(purpose, result, out),
            Incoming::Notification { method, params } => self.on_notification(&method, params, out),
            Incoming::Request { id, method, params } => {
                if prompts::can_show(&method, &params) {
                    self.protocol.on_request(id, &method, params, out);
                }
                None
            }
        };
        self.mirror.publish(&mut self.protocol, out);
        self.threads.release_idle(&mut self.protocol, out);
        action
    }

    /// Starts a turn with the message from the command line, if there was one.
    pub(crate) fn send_first_input(&mut self, out: &mut CodecOutput) {
        let input = mem::take(&mut self.overrides.first_input);
        if !input.is_empty() {
            let client = &mut self.protocol.client;
            let params = json!({"threadId": client.thread(), "input": input});
            client.request(RequestPurpose::Unawaited, "turn/start", params, out);
        }
    }

    fn on_reply(
        &mut self,
        purpose: RequestPurpose,
        result: RpcResult,
        out: &mut CodecOutput,
    ) -> Option<UiAction> {
        out.is_control_reply = true;
        match (purpose, result) {
            (RequestPurpose::Join(step), result) => return self.on_join_reply(step, result, out),
            (RequestPurpose::Account, Ok(account)) => {
                out.events.push(AgentEvent::Payer(billing::payer(&account)));
            }
            (RequestPurpose::Unawaited, Err(cause)) => {
                let text = format!("Codex refused a request from Smoor: {cause}");
                out.events.push(AgentEvent::Notice(Notice::warning(text)));
            }
            (purpose @ RequestPurpose::Startup(StartupStep::OpenThread), Ok(thread)) => {
                self.mirror = SettingsMirror::of(&thread);
                self.protocol.on_reply(purpose, Ok(thread.clone()), out);
                self.add_extra_folders(&thread, out);
                self.protocol.permissions.leave_default_to_thread(out);
            }
            (purpose, result) => self.protocol.on_reply(purpose, result, out),
        }
        None
    }

    fn on_notification(
        &mut self,
        method: &str,
        params: Value,
        out: &mut CodecOutput,
    ) -> Option<UiAction> {
        let protocol = &mut self.protocol;
        let is_own = protocol.client.is_own_thread(&params);
        let mut action = None;
        match method {
            "thread/started" => self.on_thread_started(&params["thread"], out),
            "thread/status/changed" if !is_own => self.on_other_status(&params, out),
            "thread/closed" => self.threads.forget(str_or_empty(&params["threadId"])),
            "account/updated" => {
                let client = &mut protocol.client;
                client.request(RequestPurpose::Account, "account/read", json!({}), out);
            }
            _ if !is_own => {}
            "thread/settings/updated" => {
                let has_changed = self.mirror.adopt(&params["threadSettings"], protocol, out);
                action = has_changed.then_some(UiAction::Command);
            }
            "thread/name/updated" | "thread/goal/updated" | "thread/goal/cleared" => {
                action = Some(UiAction::Command);
            }
            "thread/reverted" => {
                protocol.turn.forget_last_ended();
                // The last reply is now rightly missing from the thread's current file.
                out.events.push(AgentEvent::ReplyMarker(Vec::new()));
                out.events.push(AgentEvent::PrefixChanged);
                action = Some(UiAction::Rewind);
            }
            "turn/completed" if params["turn"]["status"] == "interrupted" => {
                out.events.push(AgentEvent::TurnInterrupted);
            }
            "item/started" => action = action_of(&params["item"]),
            _ => {}
        }
        if let Some(UiAction::Message { .. } | UiAction::Rewind) = action {
            self.protocol.prompts.withdraw_answered_by_message(out);
        }
        self.protocol.on_notification(method, params, out);
        action
    }
}

/// Returns what the start of this item shows about the UI, if anything.
fn action_of(item: &Value) -> Option<UiAction> {
    match str_or_empty(&item["type"]) {
        // Only the UI gives its messages an id.
        "userMessage" if !item["clientId"].is_null() => {
            let parts = array_or_empty(&item["content"]);
            let is_image = |part: &Value| part["type"] == "localImage" || part["type"] == "image";
            Some(UiAction::Message {
                text: parts
                    .iter()
                    .map(|part| str_or_empty(&part["text"]))
                    .collect(),
                has_images: parts.iter().any(is_image),
            })
        }
        "commandExecution" if item["source"] == "userShell" => Some(UiAction::Command),
        "enteredReviewMode" => Some(UiAction::Command),
        "plan" => Some(UiAction::Plan),
        _ => None,
    }
}
