//! Codex's notifications, and what each one changes.

use std::mem;

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Prompt};
use smoor_core::conversation::{Entry, Role};
use smoor_core::notices::Notice;
use smoor_core::tasks::{TaskEvent, TaskStatus};

use super::notices::{self, HookResult};
use super::{Protocol, Purpose, offers, prompts};
use crate::CodecOutput;
use crate::common::json::{str_or_empty, string_or_empty, take};

type Handler = fn(&mut Protocol, Value, &mut CodecOutput);

/// Whether the codec acts on the notification with this method.
pub(super) fn is_handled(method: &str) -> bool {
    handler(method).is_some() || notices::wording(method).is_some()
}

fn handler(method: &str) -> Option<Handler> {
    Some(match method {
        "turn/started" => Protocol::turn_started,
        "turn/completed" => Protocol::turn_completed,
        "item/started" => |protocol, params, out| protocol.item_changed(params, false, out),
        "item/completed" => |protocol, params, out| protocol.item_changed(params, true, out),
        "item/commandExecution/outputDelta" => |protocol, params, out| {
            out.events.extend(protocol.commands.printed(
                str_or_empty(&params["itemId"]),
                str_or_empty(&params["delta"]),
            ));
        },
        "item/agentMessage/delta" => |protocol, params, out| {
            if protocol.is_own(&params) {
                out.events
                    .push(AgentEvent::TextDelta(string_or_empty(&params["delta"])));
            }
        },
        "serverRequest/resolved" => |protocol, params, out| {
            let prompt = protocol.prompt_id(&params["requestId"]);
            if protocol.prompts.remove(&prompt).is_some() {
                out.events.push(AgentEvent::PromptWithdrawn { prompt });
            }
        },
        "error" => Protocol::error_reported,
        "hook/completed" => Protocol::hook_completed,
        "thread/settings/updated" => |protocol, params, out| {
            if protocol.is_own(&params) {
                protocol.permissions.update(&params["threadSettings"]);
                protocol.report_permissions(out);
            }
        },
        "thread/tokenUsage/updated" => |protocol, params, out| {
            if protocol.is_own(&params) {
                protocol.note_usage(&params, out);
            }
        },
        "account/rateLimits/updated" => |protocol, params, out| {
            out.events
                .extend(offers::usage_windows(&params["rateLimits"]).map(AgentEvent::UsageWindow));
            out.events.extend(
                protocol
                    .credits
                    .update(&params["rateLimits"])
                    .map(AgentEvent::Overage),
            );
        },
        _ => return None,
    })
}

impl Protocol {
    pub(super) fn notified(&mut self, method: &str, params: Value, out: &mut CodecOutput) {
        if method == "configWarning"
            && str_or_empty(&params["summary"]).starts_with("Invalid configuration")
        {
            self.config_error = Some(string_or_empty(&params["details"]));
        }
        if let Some(handle) = handler(method) {
            handle(self, params, out);
        } else if let Some(put_into_words) = notices::wording(method) {
            out.events
                .extend(put_into_words(&params).map(AgentEvent::Notice));
        }
    }

    /// Whether a notification is about the session's own thread, and not about a subagent's.
    fn is_own(&self, params: &Value) -> bool {
        params["threadId"] == self.launch.id.as_str()
    }

    fn turn_started(&mut self, params: Value, out: &mut CodecOutput) {
        let turn = string_or_empty(&params["turn"]["id"]);
        if self.is_own(&params) {
            self.turn = Some(turn);
            let speaking = AgentEvent::TurnInfo {
                id: self.launch.id.clone(),
                model: self.model.clone(),
            };
            self.turn_model.clone_from(&self.model);
            out.events
                .extend([AgentEvent::Busy, speaking, AgentEvent::Requesting]);
        } else {
            let (id, command) = (
                string_or_empty(&params["threadId"]),
                "A subagent".to_owned(),
            );
            self.busy_subagents.insert(id.clone(), turn);
            out.events.push(AgentEvent::Task {
                id,
                event: TaskEvent::Started { command },
            });
            self.ask_what_goes_on(out);
        }
    }

    fn turn_completed(&mut self, params: Value, out: &mut CodecOutput) {
        if self.is_own(&params) {
            self.own_turn_completed(&params["turn"], out);
        } else {
            let id = string_or_empty(&params["threadId"]);
            self.busy_subagents.remove(&id);
            let status = match str_or_empty(&params["turn"]["status"]) {
                "completed" => TaskStatus::Completed,
                "interrupted" => TaskStatus::Stopped,
                _ => TaskStatus::Failed,
            };
            out.events.push(AgentEvent::Task {
                id,
                event: TaskEvent::Ended(status),
            });
        }
        self.ask_what_goes_on(out);
    }

    fn own_turn_completed(&mut self, turn: &Value, out: &mut CodecOutput) {
        // The models are listed after the first turn, so that listing them does not delay a wake.
        if self
            .ended_turn
            .replace(string_or_empty(&turn["id"]))
            .is_none()
        {
            self.wire
                .ask(Purpose::Models, offers::MODELS, json!({}), out);
        }
        // A choice in mid-turn has spoiled a cache that the turn has since renewed.
        if mem::take(&mut self.has_chosen_in_turn) {
            out.events.push(AgentEvent::PrefixChanged);
        }
        (self.turn, self.is_compacting) = (None, false);
        out.events
            .extend(self.held.drain(..).map(AgentEvent::MessageReturned));
        out.events.extend([
            AgentEvent::UnsavedMessages(Vec::new()),
            AgentEvent::ReplyAborted,
        ]);
        match str_or_empty(&turn["status"]) {
            "completed" => {
                out.events.push(AgentEvent::ReplyMarker(vec![
                    "\"task_complete\"".to_owned(),
                    string_or_empty(&turn["id"]),
                ]));
                out.events.push(AgentEvent::TurnCompleted);
            }
            "failed" => out.events.push(notices::failure(&turn["error"])),
            _ => {}
        }
        out.events
            .extend(self.hook_block.take().map(AgentEvent::TurnBlocked));
        self.report_permissions(out);
    }

    /// An error that ends the session's own turn comes again with the end of that turn.
    fn error_reported(&mut self, params: Value, out: &mut CodecOutput) {
        let error = &params["error"];
        match (params["willRetry"] == true, self.is_own(&params)) {
            (true, true) => out.events.extend([
                AgentEvent::ReplyAborted,
                AgentEvent::Notice(notices::retry(error)),
            ]),
            (false, false) => {
                let text = format!("A subagent failed. {}", str_or_empty(&error["message"]));
                out.events.push(AgentEvent::Notice(Notice::warning(text)));
            }
            (true, false) | (false, true) => {}
        }
    }

    fn hook_completed(&mut self, params: Value, out: &mut CodecOutput) {
        let notice = match notices::hook_result(&params["run"]) {
            HookResult::Silent => None,
            HookResult::Message(notice) => Some(notice),
            HookResult::Block(reason) if self.is_own(&params) && !self.is_between_turns() => {
                self.hook_block.replace(reason).map(Notice::warning)
            }
            HookResult::Block(reason) => Some(Notice::warning(reason)),
        };
        out.events.extend(notice.map(AgentEvent::Notice));
    }

    /// Items here are not those of the rollout: one script there can be several commands here.
    fn item_changed(&mut self, mut params: Value, has_ended: bool, out: &mut CodecOutput) {
        let (is_own, mut item) = (self.is_own(&params), take(&mut params, "item"));
        let id = string_or_empty(&item["id"]);
        // The turn goes on, so the hook blocked only a part of it, such as a message sent in mid-turn.
        if is_own && item["type"] == "agentMessage" && !has_ended {
            out.events.extend(
                self.hook_block
                    .take()
                    .map(Notice::warning)
                    .map(AgentEvent::Notice),
            );
        }
        match (str_or_empty(&item["type"]), has_ended) {
            ("agentMessage", true) if is_own => {
                out.events
                    .extend(prompts::in_message(&item).map(AgentEvent::PromptOpened));
                return out.events.push(AgentEvent::Entry(Entry::new(
                    id,
                    Role::Assistant,
                    string_or_empty(&item["text"]),
                )));
            }
            // A steer drops the reply before it without a word.
            ("userMessage", true) if is_own => {
                out.events.push(AgentEvent::ReplyAborted);
                self.read(&item, out);
            }
            ("plan", true) if is_own => {
                out.events.extend(
                    self.plan
                        .replace(id.clone())
                        .map(|prompt| AgentEvent::PromptWithdrawn { prompt }),
                );
                out.events.push(AgentEvent::PromptOpened(Prompt {
                    by_message: true,
                    ..Prompt::plan(id, string_or_empty(&item["text"]))
                }));
            }
            ("contextCompaction", true) if is_own => out
                .events
                .extend([AgentEvent::Compacted, AgentEvent::Requesting]),
            ("fileChange", false) => drop(self.patches.insert(id, take(&mut item, "changes"))),
            ("fileChange", true) => drop(self.patches.remove(&id)),
            ("commandExecution", false) => self
                .commands
                .started(str_or_empty(&params["threadId"]), &id),
            ("commandExecution", true) => {
                if is_own && self.turn.is_some() {
                    out.events.push(AgentEvent::Requesting);
                }
                out.events.extend(self.commands.ended(&item));
                self.ask_what_goes_on(out);
            }
            _ => {}
        }
        if is_own {
            out.events.push(AgentEvent::TranscriptOnly);
        }
    }
}
