//! Follows the terminal UI to the thread that it shows.
//!
//! The server does not say which thread that is. It announces a new thread or a fork to every client.
//! Of a resumed thread it reports only the status, when the thread is loaded or starts a turn.

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::{Refusal, SessionId};

use super::mirror::SettingsMirror;
use super::threads::ThreadKind;
use super::{SharedProtocol, Stage, UiAction, action_of};
use crate::CodecOutput;
use crate::codex::protocol::client::RequestPurpose;
use crate::codex::protocol::rpc::RpcResult;
use crate::codex::protocol::settings::ModelSettings;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

/// Where a thread that the UI has opened comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    New,
    Fork,
    Existing,
}

/// One request on the way to a thread that the UI has opened. The steps run in this order, and each
/// origin skips some of them.
pub(crate) enum JoinStep {
    /// Finds out what a thread is that was loaded without an announcement.
    Identify,
    /// Makes the server write a new thread's file, without which no other client can subscribe.
    /// Codex does not list such a thread until it has a message.
    Save {
        thread: String,
    },
    Subscribe(Origin),
    /// Finds the turn that began before Smoor had subscribed.
    FindTurn,
    /// Reads the configuration from which the thread's permissions follow.
    ReadConfig(Origin),
    SetPermissions(Origin),
}

impl SharedProtocol {
    pub(super) fn on_thread_started(&mut self, thread: &Value, out: &mut CodecOutput) {
        let (id, kind) = (str_or_empty(&thread["id"]), ThreadKind::of(thread));
        // The model can also start conversations, with tools that the UI gives it.
        if kind == ThreadKind::Auxiliary || thread["threadSource"] != "user" {
            return self.threads.set_kind(id, kind);
        }
        // The kind stays open, so that an early turn does not make this look like a resumed thread.
        self.threads.notice(id);
        if thread["forkedFromId"].is_null() {
            // Moving a thread to the section that it is already in has no other effect.
            let params = json!({"threadId": id, "sectionId": null});
            let thread = id.to_owned();
            self.request(
                JoinStep::Save { thread },
                "thread/section/move",
                params,
                out,
            );
        } else {
            self.subscribe(id, Origin::Fork, out);
        }
    }

    pub(super) fn on_other_status(&mut self, params: &Value, out: &mut CodecOutput) {
        let id = str_or_empty(&params["threadId"]);
        let status = str_or_empty(&params["status"]["type"]);
        if status == "notLoaded" || self.stage() == Stage::Connecting {
            self.protocol.tasks.set_conversation_active(id, false);
        } else if self.threads.notice(id) {
            self.request(
                JoinStep::Identify,
                "thread/read",
                json!({"threadId": id}),
                out,
            );
        } else if self.threads.is_conversation(id) {
            self.on_conversation_status(id, status == "active", out);
        }
    }

    /// Counts another conversation's turn as background work. The session follows a conversation
    /// that starts a turn, unless the session's own turn may be what has started it.
    fn on_conversation_status(&mut self, id: &str, is_active: bool, out: &mut CodecOutput) {
        if !self.protocol.tasks.set_conversation_active(id, is_active) {
            return;
        }
        if is_active && self.protocol.turn.is_idle() {
            self.subscribe(id, Origin::Existing, out);
        } else {
            self.protocol.refresh_tasks(out);
        }
    }

    pub(super) fn on_join_reply(
        &mut self,
        step: JoinStep,
        result: RpcResult,
        out: &mut CodecOutput,
    ) -> Option<UiAction> {
        match (step, result) {
            (JoinStep::Identify, Ok(reply)) => self.on_identified(&reply["thread"], out),
            (JoinStep::Save { thread }, _) => self.subscribe(&thread, Origin::New, out),
            (JoinStep::Subscribe(origin), Ok(reply)) => {
                self.enter(origin, &reply, out);
                return Some(UiAction::Command);
            }
            (JoinStep::FindTurn, Ok(turns)) => {
                let turn = &turns["data"][0];
                self.catch_up(turn, out);
                return action_of(&turn["items"][0]);
            }
            (JoinStep::ReadConfig(origin), Ok(config)) => {
                let protocol = &mut self.protocol;
                let params = protocol
                    .permissions
                    .ask_for_chosen(&config, &protocol.client);
                let step = JoinStep::SetPermissions(origin);
                self.request(step, "thread/settings/update", params, out);
            }
            (JoinStep::SetPermissions(_), Ok(_)) => self.finish_join(out),
            // The UI starts each new thread read-only, which is safe to go on with.
            (
                JoinStep::ReadConfig(Origin::New) | JoinStep::SetPermissions(Origin::New),
                Err(cause),
            ) => {
                let text = format!("Codex refused your usual permissions: {cause}");
                out.events.push(AgentEvent::Notice(Notice::warning(text)));
                self.finish_join(out);
            }
            // The thread has been closed again, or its turn has ended.
            (JoinStep::Identify | JoinStep::FindTurn, Err(_)) => {}
            (_, Err(cause)) => out
                .events
                .push(AgentEvent::Unusable(Refusal::AgentRefused { cause })),
        }
        None
    }

    /// Adds the folders of `--add-dir` to the thread that Codex describes in `reply`.
    pub(super) fn add_extra_folders(&mut self, reply: &Value, out: &mut CodecOutput) {
        let mut roots = array_or_empty(&reply["runtimeWorkspaceRoots"]).to_vec();
        let folders = self.overrides.extra_folders.iter();
        let mut missing: Vec<Value> = folders
            .map(|folder| folder.to_string_lossy().into())
            .collect();
        missing.retain(|folder| !roots.contains(folder));
        if missing.is_empty() {
            return;
        }
        roots.append(&mut missing);
        let local =
            json!({"environmentId": "local", "cwd": reply["cwd"], "runtimeWorkspaceRoots": roots});
        let params = json!({"threadId": reply["thread"]["id"], "environments": [local]});
        let client = &mut self.protocol.client;
        client.request(
            RequestPurpose::Unawaited,
            "thread/settings/update",
            params,
            out,
        );
    }

    fn on_identified(&mut self, thread: &Value, out: &mut CodecOutput) {
        let (id, kind) = (str_or_empty(&thread["id"]), ThreadKind::of(thread));
        let status = str_or_empty(&thread["status"]["type"]);
        if status == "notLoaded" {
            return;
        }
        self.threads.set_kind(id, kind);
        match kind {
            ThreadKind::Auxiliary => {}
            ThreadKind::Conversation if self.protocol.turn.is_idle() => {
                self.subscribe(id, Origin::Existing, out);
            }
            ThreadKind::Conversation => self.on_conversation_status(id, status == "active", out),
        }
    }

    fn subscribe(&mut self, thread: &str, origin: Origin, out: &mut CodecOutput) {
        let params = json!({"threadId": thread, "excludeTurns": true});
        self.request(JoinStep::Subscribe(origin), "thread/resume", params, out);
    }

    /// Makes the thread that Codex describes in `reply` the session's own.
    fn enter(&mut self, origin: Origin, reply: &Value, out: &mut CodecOutput) {
        let id = SessionId::from(str_or_empty(&reply["thread"]["id"]));
        if id == *self.protocol.client.thread() {
            return;
        }
        let is_first = self.stage() != Stage::Ready;
        let protocol = &mut self.protocol;
        if is_first {
            protocol.adopt_thread_settings(reply);
        } else {
            self.threads
                .on_moved(protocol.client.thread().as_str(), id.as_str());
            protocol.leave_thread(out);
        }
        protocol.enter_thread(&id, reply);
        match origin {
            Origin::Existing => {
                // The board moves only a session that has started.
                if is_first {
                    protocol.become_ready(out);
                }
                protocol.settings = ModelSettings::of_thread(reply);
                protocol.permissions.adopt_existing(reply);
                out.events.push(AgentEvent::Switched(id));
                // The thread has its own permissions, which the former thread's mode could widen.
                out.events.push(AgentEvent::ModeCleared);
            }
            _ if is_first => out.events.push(AgentEvent::IdAssigned(id)),
            _ => {
                out.events.push(AgentEvent::Cleared(id));
                protocol
                    .permissions
                    .adopt_successor(reply, &protocol.turn, out);
            }
        }
        self.mirror = SettingsMirror::of(reply);
        self.add_extra_folders(reply, out);

        if reply["thread"]["status"]["type"] == "active" {
            let params = json!({"threadId": reply["thread"]["id"], "limit": 1});
            self.request(JoinStep::FindTurn, "thread/turns/list", params, out);
        }
        // A UI with `--remote` ignores the configured sandbox of a new thread. A fork that is made
        // in the UI has the permissions that were in force.
        let needs_permissions = match origin {
            Origin::New => true,
            Origin::Fork => is_first && self.overrides.has_permission_flags,
            Origin::Existing => self.overrides.has_permission_flags,
        };
        if needs_permissions {
            let purpose = RequestPurpose::Join(JoinStep::ReadConfig(origin));
            self.protocol.client.read_config(purpose, out);
        } else {
            self.finish_join(out);
        }
    }

    fn catch_up(&mut self, turn: &Value, out: &mut CodecOutput) {
        let protocol = &mut self.protocol;
        let id = string_or_empty(&turn["id"]);
        let is_known = protocol.turn.is_running() || protocol.turn.last_ended() == Some(&id);
        if turn["status"] == "inProgress" && !is_known {
            let params = json!({"threadId": protocol.client.thread(), "turn": turn});
            protocol.on_turn_started(params, out);
        }
    }

    fn finish_join(&mut self, out: &mut CodecOutput) {
        let protocol = &mut self.protocol;
        protocol.permissions.leave_default_to_thread(out);
        if protocol.stage == Stage::Ready {
            protocol.permissions.report(&protocol.turn, out);
            protocol.refresh_tasks(out);
        } else {
            protocol.become_ready(out);
        }
    }

    fn request(&mut self, step: JoinStep, method: &str, params: Value, out: &mut CodecOutput) {
        let client = &mut self.protocol.client;
        client.request(RequestPurpose::Join(step), method, params, out);
    }
}
