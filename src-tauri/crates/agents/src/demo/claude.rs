//! The stand-in as Claude Code: the `stream-json` protocol, and Claude Code's transcript records.

use std::path::PathBuf;
use std::time::Duration;
use std::{io, mem, process};

use serde_json::{Value, json};

use super::conversation::{Conversation, UserMessage, new_id};
use super::dialect::{
    DemoModel, Dialect, Input, Mode, StepEnd, TurnEnd, plan_items, question_options,
};
use super::script::{Edit, Tool};
use super::stand_in::current_branch;
use crate::claude::{ID, USUAL_HOME, project_folder_name};
use crate::common::diff::unified_diff;
use crate::common::json::{str_or_empty, string_or_empty};

const MODELS: [DemoModel; 2] = [
    DemoModel {
        id: "claude-opus-5-6",
        name: "Opus",
    },
    DemoModel {
        id: "claude-sonnet-5-6",
        name: "Sonnet",
    },
];
const CONTEXT_WINDOW_TOKENS: u64 = 200_000;

/// The state of the demo's imitation of one Claude Code process.
#[derive(Default)]
pub(super) struct ClaudeDialect {
    /// The uuid of the transcript's last message, which is the parent of the next.
    last_record: Option<String>,
    permission_mode: Option<String>,
    is_in_turn: bool,
    /// The uuid of each message of the current turn, and whether the message has been read.
    messages: Vec<(String, bool)>,
    /// The id of the current tool call, which is also the id of the call's permission request.
    call: String,
    /// Whether the current call is waiting for the user.
    is_asking: bool,
    /// The usage of the response that is being streamed.
    usage: Value,
    /// The tokens that keep-warm pings have read from the cache.
    ping_tokens: u64,
}

impl Dialect for ClaudeDialect {
    fn models(&self) -> &'static [DemoModel] {
        &MODELS
    }

    fn create_transcript(&self, chat: &mut Conversation) -> PathBuf {
        let session = &chat.session;
        let project = project_folder_name(&session.folder.to_string_lossy());
        let projects = session.home.join(USUAL_HOME).join("projects");
        let path = projects.join(project).join(format!("{}.jsonl", session.id));
        chat.write_to(path.clone());
        path
    }

    fn start(&mut self, chat: &mut Conversation, arguments: &[String]) -> io::Result<Mode> {
        let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
        let option = |prefix: &str| arguments.iter().find_map(|text| text.strip_prefix(prefix));
        if has("auth") {
            return Ok(Mode::SignIn(
                r#"{"loggedIn": true, "authMethod": "a made-up account"}"#,
            ));
        } else if !has("-p") {
            return Ok(Mode::Terminal);
        }
        if let Some(id) = option("--session-id=") {
            chat.session.id = id.into();
            chat.session.branch = current_branch();
            self.create_transcript(chat);
        } else if let Some(id) = option("--resume=") {
            let (_, records) = chat.resume(ID, id)?;
            if let Some(last) = records.iter().rfind(|record| record["uuid"].is_string()) {
                self.last_record = Some(string_or_empty(&last["uuid"]));
                chat.session.branch = last["gitBranch"].as_str().map(str::to_owned);
            }
        }
        if let Some(model) = option("--model=") {
            model.clone_into(&mut chat.session.model);
        }
        self.permission_mode = option("--permission-mode=").map(str::to_owned);
        Ok(Mode::Protocol)
    }

    fn receive(&mut self, chat: &mut Conversation, frame: &Value) -> io::Result<Option<Input>> {
        Ok(match str_or_empty(&frame["type"]) {
            "user" => {
                let id = string_or_empty(&frame["uuid"]);
                let content = &frame["message"]["content"];
                let text = content.as_str().or(content[0]["text"].as_str());
                let text = text.unwrap_or("An image").to_owned();
                send_message_state(chat, &id, "queued");
                self.messages.push((id.clone(), false));
                Some(Input::Message(UserMessage { id, text }))
            }
            "control_request" => {
                let body = self.control_reply(chat, &frame["request"]);
                let response = json!({"request_id": frame["request_id"], "response": body});
                chat.send(&json!({"type": "control_response", "response": response}));
                (frame["request"]["subtype"] == "interrupt").then_some(Input::Interrupt)
            }
            "control_response" if mem::take(&mut self.is_asking) => {
                Some(Input::Answer(answer(&frame["response"]["response"])))
            }
            _ => None,
        })
    }

    fn begin_turn(&mut self, chat: &mut Conversation) {
        self.is_in_turn = true;
        send_system(chat, "session_state_changed", json!({"state": "running"}));
        let init = json!({"session_id": chat.session.id, "model": chat.session.model});
        send_system(chat, "init", init);
        let resets_at = (chat.now() + Duration::from_hours(2)).as_second();
        let limit =
            json!({"rateLimitType": "five_hour", "utilization": 0.62, "resetsAt": resets_at});
        chat.send(&json!({"type": "rate_limit_event", "rate_limit_info": limit}));
    }

    fn read_message(&mut self, chat: &mut Conversation, message: &UserMessage) {
        if let Some((_, is_read)) = self.messages.iter_mut().find(|(id, _)| *id == message.id) {
            *is_read = true;
        }
        send_message_state(chat, &message.id, "started");
        let content = json!({"role": "user", "content": message.text});
        self.record(chat, json!({"uuid": message.id, "message": content}));
    }

    fn begin_thinking(&mut self, chat: &mut Conversation) {
        send_system(chat, "status", json!({"status": "requesting"}));
        begin_block(chat, "thinking");
    }

    fn end_thinking(&mut self, chat: &mut Conversation) {
        send_stream_event(chat, &json!({"type": "content_block_stop"}));
    }

    fn begin_reply(&mut self, chat: &mut Conversation) {
        self.begin_response(chat);
        begin_block(chat, "text");
    }

    fn stream_reply(&mut self, chat: &mut Conversation, words: &str) {
        let delta = json!({"type": "text_delta", "text": words});
        send_stream_event(
            chat,
            &json!({"type": "content_block_delta", "delta": delta}),
        );
    }

    fn end_reply(&mut self, chat: &mut Conversation, text: &str, is_final: bool) {
        let stop_reason = if is_final { "end_turn" } else { "tool_use" };
        self.end_response(chat, &json!({"type": "text", "text": text}), stop_reason);
    }

    fn begin_call(&mut self, chat: &mut Conversation, tool: Tool) {
        self.call = new_id();
        let (name, input) = name_and_input(chat, tool);
        self.begin_response(chat);
        let block = json!({"type": "tool_use", "id": self.call, "name": name, "input": input});
        self.end_response(chat, &block, "tool_use");
    }

    fn ask_user(&mut self, chat: &mut Conversation, tool: Tool) {
        self.is_asking = true;
        let (name, input) = name_and_input(chat, tool);
        let request = json!({
            "subtype": "can_use_tool", "tool_name": name, "input": input, "tool_use_id": self.call,
        });
        chat.send(&json!({"type": "control_request", "request_id": self.call, "request": request}));
    }

    fn end_call(&mut self, chat: &mut Conversation, tool: Tool, end: &StepEnd) {
        if mem::take(&mut self.is_asking) {
            chat.send(&json!({"type": "control_cancel_request", "request_id": self.call}));
        }
        let text = match (end, tool) {
            (StepEnd::Denied, _) => "The user denied this.",
            (StepEnd::Interrupted, _) => "Interrupted by the user.",
            (StepEnd::Answered(answer), _) => answer,
            (StepEnd::Done, Tool::Run(_, output) | Tool::Search(_, output)) => output,
            (StepEnd::Done, _) => "Done.",
        };
        let is_error = matches!(end, StepEnd::Denied | StepEnd::Interrupted);
        let result = json!({
            "type": "tool_result", "tool_use_id": self.call, "content": text, "is_error": is_error,
        });
        let mut fields = json!({"message": {"role": "user", "content": [result]}});
        if let (Tool::Edit(edit), false) = (tool, is_error) {
            fields["toolUseResult"] = applied_edit(chat, edit);
        }
        let record = self.record(chat, fields);
        chat.send(&record);
    }

    fn end_turn(&mut self, chat: &mut Conversation, end: TurnEnd) {
        let mut result = json!({"type": "result", "is_error": end != TurnEnd::Completed});
        result["modelUsage"][&chat.session.model] = json!({"contextWindow": CONTEXT_WINDOW_TOKENS});
        let text_block = |text: &str| json!([{"type": "text", "text": text}]);
        let closing_record = match end {
            TurnEnd::Completed => None,
            TurnEnd::Interrupted => {
                result["terminal_reason"] = json!("aborted_streaming");
                let content = text_block("[Request interrupted by user]");
                Some(json!({"message": {"role": "user", "content": content}}))
            }
            TurnEnd::Failed(error) => {
                result["result"] = json!(error);
                let message = json!({
                    "role": "assistant", "id": new_id(), "model": "<synthetic>",
                    "content": text_block(error),
                });
                Some(json!({"isApiErrorMessage": true, "message": message}))
            }
        };
        if let Some(fields) = closing_record {
            let record = self.record(chat, fields);
            chat.send(&record);
        }
        chat.send(&result);
        for (id, is_read) in self.messages.drain(..) {
            send_message_state(chat, &id, if is_read { "completed" } else { "cancelled" });
        }
        self.is_in_turn = false;
        send_system(chat, "session_state_changed", json!({"state": "idle"}));
    }
}

impl ClaudeDialect {
    /// Acts on one of Smoor's control requests, and returns the body of the reply.
    fn control_reply(&mut self, chat: &mut Conversation, request: &Value) -> Value {
        match str_or_empty(&request["subtype"]) {
            "initialize" => return self.status(),
            "get_context_usage" => return json!({"model": chat.session.model}),
            "get_usage" => {
                let totals = json!({"pings": {"cacheReadInputTokens": self.ping_tokens}});
                return json!({"session": {"model_usage": totals}});
            }
            "side_question" => self.ping_tokens += chat.ping(),
            "set_model" => chat.session.model = string_or_empty(&request["model"]),
            "set_permission_mode" => self.permission_mode = Some(string_or_empty(&request["mode"])),
            _ => {}
        }
        json!({})
    }

    fn status(&self) -> Value {
        let models = MODELS.map(|DemoModel { id, name }| {
            json!({
                "value": id, "resolvedModel": id, "displayName": name,
                "supportedEffortLevels": ["low", "medium", "high"],
            })
        });
        json!({
            "pid": process::id(),
            "account": {},
            "models": models,
            "session_state": if self.is_in_turn { "running" } else { "idle" },
            "current_permission_mode": self.permission_mode.as_deref().unwrap_or("default"),
            "work_in_flight": {"background_tasks": 0, "session_crons": 0},
        })
    }

    fn begin_response(&mut self, chat: &mut Conversation) {
        let tokens = chat.request_tokens();
        self.usage = json!({
            "input_tokens": 3,
            "output_tokens": tokens.output,
            "cache_read_input_tokens": tokens.cached,
            "cache_creation_input_tokens": tokens.context - tokens.cached,
        });
        send_system(chat, "status", json!({"status": "requesting"}));
        let message = json!({"model": chat.session.model, "usage": self.usage});
        send_stream_event(chat, &json!({"type": "message_start", "message": message}));
    }

    fn end_response(&mut self, chat: &mut Conversation, block: &Value, stop_reason: &str) {
        let message = json!({
            "role": "assistant", "id": new_id(), "model": chat.session.model,
            "content": [block], "stop_reason": stop_reason, "usage": self.usage,
        });
        let record = self.record(chat, json!({"message": message}));
        chat.send(&record);
        let delta = json!({"stop_reason": stop_reason});
        send_stream_event(
            chat,
            &json!({"type": "message_delta", "delta": delta, "usage": self.usage}),
        );
    }

    /// Completes a message's record, adds the record to the transcript, and returns it.
    fn record(&mut self, chat: &mut Conversation, mut record: Value) -> Value {
        let uuid = record["uuid"].as_str().map_or_else(new_id, str::to_owned);
        record["type"] = record["message"]["role"].clone();
        record["uuid"] = json!(uuid);
        record["parentUuid"] = json!(self.last_record.replace(uuid));
        record["sessionId"] = json!(chat.session.id);
        record["timestamp"] = json!(chat.now());
        record["cwd"] = json!(chat.session.folder.to_string_lossy());
        record["gitBranch"] = json!(chat.session.branch);
        chat.record(&record);
        record
    }
}

/// Reads Smoor's reply to a permission request.
fn answer(reply: &Value) -> StepEnd {
    let answers = reply["updatedInput"]["answers"].as_object();
    match answers.and_then(|answers| answers.values().next()) {
        Some(answer) => StepEnd::Answered(string_or_empty(answer)),
        None if reply["behavior"] == "allow" => StepEnd::Done,
        None => StepEnd::Denied,
    }
}

fn name_and_input(chat: &Conversation, tool: Tool) -> (&'static str, Value) {
    match tool {
        Tool::Run(command, _) => ("Bash", json!({"command": command})),
        Tool::Search(pattern, _) => ("Grep", json!({"pattern": pattern})),
        Tool::Edit(Edit { path, old, new }) => {
            let file = chat.absolute_path(path);
            (
                "Edit",
                json!({"file_path": file, "old_string": old, "new_string": new}),
            )
        }
        Tool::Plan(steps, current) => (
            "TodoWrite",
            json!({"todos": plan_items(steps, current, "content")}),
        ),
        Tool::Question(question, options) => {
            let question = json!({"question": question, "options": question_options(options)});
            ("AskUserQuestion", json!({"questions": [question]}))
        }
    }
}

/// Returns the tool result that Claude Code would record for an edit. The demo's files are short
/// enough for a single hunk from the first line.
fn applied_edit(chat: &Conversation, edit: Edit) -> Value {
    let diff = unified_diff(edit.old, edit.new);
    let hunk = json!({
        "oldStart": 1, "oldLines": edit.old.lines().count(),
        "newStart": 1, "newLines": edit.new.lines().count(),
        "lines": diff.lines().skip(1).collect::<Vec<_>>(),
    });
    json!({"filePath": chat.absolute_path(edit.path), "structuredPatch": [hunk]})
}

fn send_message_state(chat: &mut Conversation, id: &str, state: &str) {
    chat.send(&json!({"type": "command_lifecycle", "command_uuid": id, "state": state}));
}

fn send_system(chat: &mut Conversation, subtype: &str, mut frame: Value) {
    frame["type"] = json!("system");
    frame["subtype"] = json!(subtype);
    chat.send(&frame);
}

fn begin_block(chat: &mut Conversation, kind: &str) {
    let event = json!({"type": "content_block_start", "content_block": {"type": kind}});
    send_stream_event(chat, &event);
}

fn send_stream_event(chat: &mut Conversation, event: &Value) {
    chat.send(&json!({"type": "stream_event", "event": event}));
}
