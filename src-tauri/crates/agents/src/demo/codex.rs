//! The stand-in as Codex: the JSON-RPC of `codex app-server`, and the records of a rollout.

use std::path::{Path, PathBuf};
use std::{io, mem};

use serde_json::{Value, json};

use super::conversation::{Conversation, UserMessage, new_id};
use super::dialect::{
    DemoModel, Dialect, Input, Mode, StepEnd, TurnEnd, plan_items, question_options,
};
use super::script::{Edit, Tool};
use super::stand_in::current_branch;
use crate::codex::{ID, USUAL_HOME};
use crate::common::diff::unified_diff;
use crate::common::json::{str_or_empty, string_or_empty};

const MODELS: [DemoModel; 2] = [
    DemoModel {
        id: "gpt-6.3-astra",
        name: "GPT-6.3 Astra",
    },
    DemoModel {
        id: "gpt-6.2-sol",
        name: "GPT-6.2 Sol",
    },
];
const MINUTES_PER_WEEK: u64 = 7 * 24 * 60;
/// The id of the question in a tool call that asks the user something. The demo asks only one
/// question in each call.
const QUESTION_ID: &str = "choice";

/// The state of the demo's imitation of one Codex process.
#[derive(Default)]
pub(super) struct CodexDialect {
    /// The id of the turn that is running or has been accepted.
    turn: Option<String>,
    /// The id of the current thought, reply or call, which is also the id of a call's approval request.
    item: String,
    /// Whether the current call is waiting for the user.
    is_asking: bool,
    /// The input tokens of all requests so far.
    total_input_tokens: u64,
}

impl Dialect for CodexDialect {
    fn models(&self) -> &'static [DemoModel] {
        &MODELS
    }

    fn create_transcript(&self, chat: &mut Conversation) -> PathBuf {
        let (session, now) = (&chat.session, chat.now());
        let name = now.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
        let file = format!("sessions/{name}-{}.jsonl", session.id);
        let path = session.home.join(USUAL_HOME).join(file);
        let header = json!({
            "id": session.id, "timestamp": now, "cwd": session.folder.to_string_lossy(),
            "source": "cli", "originator": "smoor-demo", "cli_version": "0.177.3",
            "git": {"branch": session.branch},
        });
        record(chat, "session_meta", &header);
        chat.write_to(path.clone());
        path
    }

    fn start(&mut self, _: &mut Conversation, arguments: &[String]) -> io::Result<Mode> {
        Ok(match arguments.first().map(String::as_str) {
            Some("app-server") => Mode::Protocol,
            Some("login") => Mode::SignIn("Logged in with a made-up account"),
            _ => Mode::Terminal,
        })
    }

    fn receive(&mut self, chat: &mut Conversation, frame: &Value) -> io::Result<Option<Input>> {
        let (id, params) = (&frame["id"], &frame["params"]);
        let Some(method) = frame["method"].as_str() else {
            let was_asking = mem::take(&mut self.is_asking);
            return Ok(was_asking.then(|| Input::Answer(answer(&frame["result"]))));
        };
        if let Some(model) = params["model"].as_str() {
            model.clone_into(&mut chat.session.model);
        }
        if matches!(method, "thread/compact/start" | "review/start") {
            let error = json!({"message": "the demo's agents have no slash commands"});
            chat.send(&json!({"id": id, "error": error}));
        } else if !id.is_null() {
            let result = self.result(chat, method, params)?;
            chat.send(&json!({"id": id, "result": result}));
        }
        Ok(match method {
            "turn/start" | "turn/steer" => {
                let text = params["input"][0]["text"].as_str().unwrap_or("An image");
                Some(Input::Message(UserMessage {
                    id: new_id(),
                    text: text.to_owned(),
                }))
            }
            "turn/interrupt" => Some(Input::Interrupt),
            _ => None,
        })
    }

    fn begin_turn(&mut self, chat: &mut Conversation) {
        let turn = self.turn.get_or_insert_with(new_id).clone();
        record(
            chat,
            "event_msg",
            &json!({"type": "task_started", "turn_id": turn}),
        );
        let folder = chat.session.folder.to_string_lossy();
        let context = json!({"turn_id": turn, "cwd": folder, "model": chat.session.model});
        record(chat, "turn_context", &context);
        self.notify(chat, "turn/started", json!({"turn": {"id": turn}}));
        let window = json!({"usedPercent": 38, "windowDurationMins": MINUTES_PER_WEEK});
        self.notify(
            chat,
            "account/rateLimits/updated",
            json!({"rateLimits": {"primary": window}}),
        );
    }

    fn read_message(&mut self, chat: &mut Conversation, message: &UserMessage) {
        let content = json!([{"type": "input_text", "text": message.text}]);
        record(
            chat,
            "response_item",
            &json!({"type": "message", "role": "user", "content": content}),
        );
        let item = json!({"type": "userMessage", "id": message.id, "content": content});
        self.notify(chat, "item/completed", json!({"item": item}));
    }

    fn begin_thinking(&mut self, chat: &mut Conversation) {
        self.item = new_id();
        let item = json!({"type": "reasoning", "id": self.item});
        self.notify(chat, "item/started", json!({"item": item}));
    }

    fn end_thinking(&mut self, chat: &mut Conversation) {
        let item = json!({"type": "reasoning", "id": self.item});
        self.notify(chat, "item/completed", json!({"item": item}));
    }

    fn begin_reply(&mut self, chat: &mut Conversation) {
        self.item = new_id();
        let item = json!({"type": "agentMessage", "id": self.item});
        self.notify(chat, "item/started", json!({"item": item}));
    }

    fn stream_reply(&mut self, chat: &mut Conversation, words: &str) {
        self.notify(chat, "item/agentMessage/delta", json!({"delta": words}));
    }

    fn end_reply(&mut self, chat: &mut Conversation, text: &str, _: bool) {
        let content = json!([{"type": "output_text", "text": text}]);
        let message =
            json!({"type": "message", "id": self.item, "role": "assistant", "content": content});
        record(chat, "response_item", &message);
        let item = json!({"type": "agentMessage", "id": self.item, "text": text});
        self.notify(chat, "item/completed", json!({"item": item}));
        self.report_usage(chat);
    }

    fn begin_call(&mut self, chat: &mut Conversation, tool: Tool) {
        self.item = new_id();
        let mut call = rollout_call(tool);
        call["call_id"] = json!(self.item);
        record(chat, "response_item", &call);
        self.report_usage(chat);
        if let Tool::Plan(steps, current) = tool {
            let mut plan = plan_items(steps, current, "step");
            plan[current]["status"] = json!("inProgress");
            self.notify(chat, "turn/plan/updated", json!({"plan": plan}));
        }
        self.notify_of_call(chat, "item/started", tool, "inProgress");
    }

    fn ask_user(&mut self, chat: &mut Conversation, tool: Tool) {
        self.is_asking = true;
        let (method, params) = match tool {
            Tool::Edit(_) => ("item/fileChange/requestApproval", json!({})),
            Tool::Question(text, options) => {
                ("item/tool/requestUserInput", questions(text, options))
            }
            _ => (
                "item/commandExecution/requestApproval",
                json!({"command": command(tool)}),
            ),
        };
        let params = self.with_ids(chat, params);
        chat.send(&json!({"id": self.item, "method": method, "params": params}));
    }

    fn end_call(&mut self, chat: &mut Conversation, tool: Tool, end: &StepEnd) {
        if mem::take(&mut self.is_asking) {
            self.notify(
                chat,
                "serverRequest/resolved",
                json!({"requestId": self.item}),
            );
        }
        let (status, output) = match (end, tool) {
            (StepEnd::Denied, _) => ("declined", "rejected by user"),
            (StepEnd::Interrupted, _) => ("failed", "aborted by user"),
            (StepEnd::Answered(answer), _) => ("completed", answer.as_str()),
            (StepEnd::Done, Tool::Run(_, output) | Tool::Search(_, output)) => {
                ("completed", output)
            }
            (StepEnd::Done, _) => ("completed", "Done."),
        };
        let kind = match tool {
            Tool::Edit(_) => "custom_tool_call_output",
            _ => "function_call_output",
        };
        record(
            chat,
            "response_item",
            &json!({"type": kind, "call_id": self.item, "output": output}),
        );
        self.notify_of_call(chat, "item/completed", tool, status);
    }

    fn end_turn(&mut self, chat: &mut Conversation, end: TurnEnd) {
        let (status, kind, error) = match end {
            TurnEnd::Completed => ("completed", "task_complete", Value::Null),
            TurnEnd::Interrupted => ("interrupted", "turn_aborted", Value::Null),
            TurnEnd::Failed(error) => ("failed", "task_complete", json!({"message": error})),
        };
        let id = self.turn.take();
        record(
            chat,
            "event_msg",
            &json!({"type": kind, "turn_id": id, "error": error}),
        );
        let turn = json!({"id": id, "status": status, "error": error});
        self.notify(chat, "turn/completed", json!({"turn": turn}));
    }
}

impl CodexDialect {
    /// Acts on one of Smoor's requests, and returns the result for the reply.
    fn result(
        &mut self,
        chat: &mut Conversation,
        method: &str,
        params: &Value,
    ) -> io::Result<Value> {
        Ok(match method {
            "account/read" => json!({"account": {"type": "chatgpt"}, "requiresOpenaiAuth": true}),
            "model/list" => json!({"data": MODELS.map(listed_model)}),
            "thread/start" => {
                chat.session.branch = current_branch();
                let path = self.create_transcript(chat);
                opened_thread(chat, &path, params)
            }
            "thread/resume" | "thread/read" => {
                let (path, _) = chat.resume(ID, str_or_empty(&params["threadId"]))?;
                opened_thread(chat, &path, params)
            }
            "turn/start" => json!({"turn": {"id": self.turn.get_or_insert_with(new_id)}}),
            "thread/turns/list" => json!({"data": [{"id": new_id()}]}),
            "thread/sample" => {
                let tokens = chat.ping();
                json!({"inputTokens": tokens, "cachedInputTokens": tokens})
            }
            _ => json!({}),
        })
    }

    fn report_usage(&mut self, chat: &mut Conversation) {
        let tokens = chat.request_tokens();
        self.total_input_tokens += tokens.context;
        let usage = json!({
            "input_tokens": tokens.context,
            "cached_input_tokens": tokens.cached,
            "output_tokens": tokens.output,
        });
        record(
            chat,
            "token_usage_record",
            &json!({"response_id": new_id(), "usage": usage}),
        );
        let last = json!({
            "inputTokens": tokens.context,
            "cachedInputTokens": tokens.cached,
            "outputTokens": tokens.output,
        });
        let usage = json!({"last": last, "total": {"inputTokens": self.total_input_tokens}});
        self.notify(
            chat,
            "thread/tokenUsage/updated",
            json!({"tokenUsage": usage}),
        );
    }

    /// Tells Smoor that a command or a patch has started or ended. No notification is sent for
    /// other tool calls.
    fn notify_of_call(&self, chat: &mut Conversation, method: &str, tool: Tool, status: &str) {
        let mut item = match tool {
            Tool::Run(..) => json!({"type": "commandExecution", "command": command(tool)}),
            Tool::Search(pattern, _) => json!({
                "type": "commandExecution", "command": command(tool),
                "commandActions": [{"type": "search", "query": pattern}],
            }),
            Tool::Edit(Edit { path, old, new }) => {
                let change = json!({
                    "path": chat.absolute_path(path), "kind": {"type": "update"},
                    "diff": unified_diff(old, new),
                });
                json!({"type": "fileChange", "changes": [change]})
            }
            Tool::Plan(..) | Tool::Question(..) => return,
        };
        item["id"] = json!(self.item);
        item["status"] = json!(status);
        self.notify(chat, method, json!({"item": item}));
    }

    fn notify(&self, chat: &mut Conversation, method: &str, params: Value) {
        let params = self.with_ids(chat, params);
        chat.send(&json!({"method": method, "params": params}));
    }

    fn with_ids(&self, chat: &Conversation, mut params: Value) -> Value {
        params["threadId"] = json!(chat.session.id);
        params["turnId"] = json!(self.turn);
        params["itemId"] = json!(self.item);
        params
    }
}

fn record(chat: &mut Conversation, kind: &str, payload: &Value) {
    chat.record(&json!({"timestamp": chat.now(), "type": kind, "payload": payload}));
}

/// The reply to a request that opens a thread with these parameters.
fn opened_thread(chat: &Conversation, rollout: &Path, params: &Value) -> Value {
    json!({
        "thread": {"id": chat.session.id, "path": rollout.to_string_lossy()},
        "model": chat.session.model,
        "approvalPolicy": params["approvalPolicy"].as_str().unwrap_or("on-request"),
        "approvalsReviewer": params["approvalsReviewer"],
        "sandbox": {"type": "workspaceWrite"},
    })
}

fn listed_model(DemoModel { id, name }: DemoModel) -> Value {
    let efforts = ["low", "medium", "high"].map(|effort| json!({"reasoningEffort": effort}));
    json!({
        "model": id, "displayName": name,
        "supportedReasoningEfforts": efforts, "defaultReasoningEffort": "medium",
    })
}

/// Reads Smoor's reply to a request for approval or to a question.
fn answer(result: &Value) -> StepEnd {
    match &result["answers"][QUESTION_ID]["answers"][0] {
        Value::Null if str_or_empty(&result["decision"]).starts_with("accept") => StepEnd::Done,
        Value::Null => StepEnd::Denied,
        answer => StepEnd::Answered(string_or_empty(answer)),
    }
}

/// The shell command of a call that runs one. Codex has no search tool, and uses ripgrep instead.
fn command(tool: Tool) -> Option<String> {
    match tool {
        Tool::Run(command, _) => Some(command.to_owned()),
        Tool::Search(pattern, _) => Some(format!("rg {pattern}")),
        Tool::Edit(_) | Tool::Plan(..) | Tool::Question(..) => None,
    }
}

fn questions(text: &str, options: &[(&str, &str)]) -> Value {
    let options = question_options(options);
    json!({"questions": [{"id": QUESTION_ID, "question": text, "options": options}]})
}

/// A call as the rollout records it, without its id.
fn rollout_call(tool: Tool) -> Value {
    let (name, arguments) = match tool {
        Tool::Run(..) | Tool::Search(..) => ("exec_command", json!({"cmd": command(tool)})),
        Tool::Plan(steps, current) => (
            "update_plan",
            json!({"plan": plan_items(steps, current, "step")}),
        ),
        Tool::Question(text, options) => ("request_user_input", questions(text, options)),
        Tool::Edit(Edit { path, old, new }) => {
            let diff = unified_diff(old, new);
            let patch = format!("*** Begin Patch\n*** Update File: {path}\n{diff}*** End Patch");
            return json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch});
        }
    };
    json!({"type": "function_call", "name": name, "arguments": arguments.to_string()})
}
