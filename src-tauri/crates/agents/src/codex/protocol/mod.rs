//! The protocol of `codex app-server`, with one thread and its subagents to a process.

mod commands;
mod opening;
mod prompts;
mod wire;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Launch, PermissionMode};
use smoor_core::conversation::{Entry, Role};
use smoor_core::tasks::{TaskNews, TaskStatus};

pub(super) use self::opening::Proved;

use self::commands::Commands;
use self::opening::Step;
use self::prompts::{Asked, list, text};
use self::wire::{Incoming, Wire, write};
use crate::{Codec, Translation};

const ASKING_MODE: &str = "on-request";
const LIST_COMMANDS: &str = "thread/backgroundTerminals/list";
const NO_SUCH_METHOD: i32 = -32601;

pub(super) struct Protocol {
    launch: Launch,
    proved: Option<Proved>,
    pid: u32,
    wire: Wire<Purpose>,
    model: String,
    /// The thread was left with full access, under which Codex would never ask.
    needs_sandbox: bool,
    /// The thread's own turn, and the one before it.
    turn: Option<String>,
    ended_turn: Option<String>,
    /// An interrupt came before the turn had its id.
    wants_interrupt: bool,
    /// By thread, its turn.
    busy_subagents: HashMap<String, String>,
    commands: Commands,
    owes_probe: bool,
    prompts: HashMap<String, Asked>,
    /// By item, the changes of each patch that has not ended.
    patches: HashMap<String, Value>,
}

enum Purpose {
    Opening(Step),
    Send,
    /// Of this thread.
    Commands(String),
    Stop,
}

pub(super) fn permission_modes() -> Vec<PermissionMode> {
    let modes =
        [(ASKING_MODE, "Ask to leave the sandbox"), ("untrusted", "Ask before most commands"), ("never", "Never ask")];
    modes.map(|(id, label)| PermissionMode { id: id.to_owned(), label: label.to_owned() }).into()
}

impl Codec for Protocol {
    fn open(&mut self, pid: u32, out: &mut Translation) {
        self.pid = pid;
        self.take(Step::Greet, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut Translation) {
        match command {
            // During a turn, this steers that turn.
            AgentCommand::Send(text) => {
                let sandbox = self.needs_sandbox.then(|| json!({"type": "workspaceWrite"}));
                let input = json!([{"type": "text", "text": text}]);
                let params = json!({"threadId": self.launch.id, "input": input, "sandboxPolicy": sandbox});
                self.wire.ask(Purpose::Send, "turn/start", params, out);
            }
            AgentCommand::Interrupt => self.interrupt(out),
            AgentCommand::StopTask(id) => {
                if let Some(turn) = self.busy_subagents.get(&id) {
                    self.wire.ask(Purpose::Stop, "turn/interrupt", json!({"threadId": id, "turnId": turn}), out);
                } else if let Some((thread, process)) = self.commands.stopping(&id) {
                    let params = json!({"threadId": thread, "processId": process});
                    self.wire.ask(Purpose::Stop, "thread/backgroundTerminals/terminate", params, out);
                }
            }
            AgentCommand::Probe => {
                self.owes_probe = true;
                self.list_commands(out);
            }
            AgentCommand::Answer { prompt, answer } => {
                if let Some(asked) = self.prompts.remove(&prompt) {
                    write(json!({"id": asked.id, "result": asked.result(answer)}), out);
                }
            }
        }
    }

    /// Lines of a kind that Smoor does not know are passed over: each version adds some.
    fn decode(&mut self, line: &[u8], out: &mut Translation) {
        match self.wire.read(line) {
            Some(Incoming::Reply { purpose, outcome }) => self.replied(purpose, outcome, out),
            Some(Incoming::Notification { method, params }) => self.notified(&method, params, out),
            Some(Incoming::Request { id, method, params }) => match Asked::of(id.clone(), &method, params) {
                Some(asked) => {
                    let prompt = asked.prompt(self.patches.get(asked.item()));
                    self.prompts.insert(prompt.id.clone(), asked);
                    out.events.push(AgentEvent::Asked(prompt));
                }
                // Left unanswered, the turn would wait for ever.
                None => {
                    write(json!({"id": id, "error": {"code": NO_SUCH_METHOD, "message": "Smoor cannot do this"}}), out)
                }
            },
            None => {}
        }
    }
}

impl Protocol {
    pub(super) fn new(launch: Launch, proved: Option<Proved>) -> Self {
        Self {
            launch,
            proved,
            pid: 0,
            wire: Wire::new(),
            model: String::new(),
            needs_sandbox: false,
            turn: None,
            ended_turn: None,
            wants_interrupt: false,
            busy_subagents: HashMap::new(),
            commands: Commands::default(),
            owes_probe: false,
            prompts: HashMap::new(),
            patches: HashMap::new(),
        }
    }

    fn replied(&mut self, purpose: Purpose, outcome: Result<Value, String>, out: &mut Translation) {
        out.is_only_an_answer = true;
        match (purpose, outcome) {
            (Purpose::Opening(step), outcome) => {
                if let Err(refusal) = self.taken(step, outcome, out) {
                    out.events.push(AgentEvent::Unusable(refusal));
                }
            }
            (Purpose::Send, Ok(reply)) => {
                self.turn =
                    Some(text(&reply["turn"]["id"]).to_owned()).filter(|id| self.ended_turn.as_ref() != Some(id));
                out.events.push(AgentEvent::Accepted);
                if self.wants_interrupt {
                    self.interrupt(out);
                }
                self.ask_what_goes_on(out);
            }
            (Purpose::Send, Err(cause)) => {
                out.events.push(AgentEvent::Rejected(Refusal::AgentRefused { cause }));
                self.ask_what_goes_on(out);
            }
            (Purpose::Commands(thread), outcome) => {
                self.commands_listed(&thread, list(&outcome.unwrap_or_default()["data"]), out)
            }
            // What comes of it is notified.
            (Purpose::Stop, _) => {}
        }
    }

    /// A subagent's turn is stopped too, or it would go on spending.
    fn interrupt(&mut self, out: &mut Translation) {
        let own = self.turn.iter().map(|turn| (self.launch.id.as_str(), turn));
        for (thread, turn) in own.chain(self.busy_subagents.iter().map(|(thread, turn)| (thread.as_str(), turn))) {
            self.wire.ask(Purpose::Stop, "turn/interrupt", json!({"threadId": thread, "turnId": turn}), out);
        }
        self.wants_interrupt = self.wire.awaits(|purpose| matches!(purpose, Purpose::Send));
    }

    fn notified(&mut self, method: &str, mut params: Value, out: &mut Translation) {
        let thread = text(&params["threadId"]).to_owned();
        let is_own = thread == self.launch.id.as_str();
        match method {
            "turn/started" if is_own => {
                self.turn = Some(text(&params["turn"]["id"]).to_owned());
                let speaking = AgentEvent::Speaking { id: self.launch.id.clone(), model: self.model.clone() };
                out.events.extend([AgentEvent::Busy, speaking]);
            }
            "turn/completed" if is_own => {
                (self.turn, self.ended_turn) = (None, Some(text(&params["turn"]["id"]).to_owned()));
                out.events.extend(ending(&params["turn"]));
                self.ask_what_goes_on(out);
            }
            "turn/started" => {
                self.busy_subagents.insert(thread.clone(), text(&params["turn"]["id"]).to_owned());
                out.events.push(AgentEvent::Task {
                    id: thread,
                    news: TaskNews::Started { command: "A subagent".to_owned() },
                });
                self.ask_what_goes_on(out);
            }
            "turn/completed" => {
                self.busy_subagents.remove(&thread);
                let status = match text(&params["turn"]["status"]) {
                    "completed" => TaskStatus::Completed,
                    "interrupted" => TaskStatus::Stopped,
                    _ => TaskStatus::Failed,
                };
                out.events.push(AgentEvent::Task { id: thread, news: TaskNews::Ended(status) });
                self.ask_what_goes_on(out);
            }
            "item/commandExecution/outputDelta" => {
                out.events.extend(self.commands.printed(text(&params["itemId"]), text(&params["delta"])));
            }
            "item/agentMessage/delta" if is_own => {
                out.events.push(AgentEvent::Streamed(text(&params["delta"]).to_owned()))
            }
            "item/started" | "item/completed" => {
                self.item_moved(&thread, params["item"].take(), method == "item/completed", out)
            }
            "serverRequest/resolved" => {
                let prompt = params["requestId"].to_string();
                out.events.extend(self.prompts.remove(&prompt).map(|_| AgentEvent::Withdrawn { prompt }));
            }
            "error" if is_own && params["willRetry"] == true => {
                let text = format!("The request failed. {}", text(&params["error"]["message"]));
                out.events.push(AgentEvent::Said(Entry {
                    id: uuid::Uuid::new_v4().to_string(),
                    role: Role::Notice,
                    text,
                    at: None,
                }));
            }
            _ => {}
        }
    }

    /// Items here are not those of the rollout: one script there can be several commands here.
    fn item_moved(&mut self, thread: &str, mut item: Value, has_ended: bool, out: &mut Translation) {
        let (id, is_own) = (text(&item["id"]).to_owned(), thread == self.launch.id.as_str());
        match (text(&item["type"]), has_ended) {
            ("agentMessage", true) if is_own => {
                out.events.extend(prompts::in_message(&item).map(AgentEvent::Asked));
                let text = text(&item["text"]).to_owned();
                return out.events.push(AgentEvent::Said(Entry { id, role: Role::Assistant, text, at: None }));
            }
            ("fileChange", false) => drop(self.patches.insert(id, item["changes"].take())),
            ("fileChange", true) => drop(self.patches.remove(&id)),
            ("commandExecution", false) => self.commands.started(thread, &id),
            ("commandExecution", true) => {
                out.events.extend(self.commands.ended(&item));
                self.ask_what_goes_on(out);
            }
            _ => {}
        }
        out.events.extend(is_own.then_some(AgentEvent::Elided));
    }

    /// The thread counts as idle while its commands and subagents run on.
    fn ask_what_goes_on(&mut self, out: &mut Translation) {
        if self.is_between_turns() {
            self.list_commands(out);
        }
    }

    fn list_commands(&mut self, out: &mut Translation) {
        let mut threads = self.commands.threads();
        threads.insert(self.launch.id.to_string());
        for thread in threads {
            self.wire.ask(Purpose::Commands(thread.clone()), LIST_COMMANDS, json!({"threadId": thread}), out);
        }
    }

    fn commands_listed(&mut self, thread: &str, terminals: &[Value], out: &mut Translation) {
        let is_quiet = self.is_between_turns();
        if is_quiet && !self.busy_subagents.contains_key(thread) {
            out.events.extend(self.commands.listed(thread, terminals));
        }
        if !self.wire.awaits(|purpose| matches!(purpose, Purpose::Commands(_))) {
            let background = (self.commands.in_background() + self.busy_subagents.len()).try_into().unwrap_or(u32::MAX);
            out.events.extend(is_quiet.then_some(AgentEvent::Quiet { background }));
            let has_work = !is_quiet || background > 0;
            out.events.extend(mem::take(&mut self.owes_probe).then_some(AgentEvent::Probed { has_work }));
        }
    }

    fn is_between_turns(&self) -> bool {
        self.turn.is_none() && !self.wire.awaits(|purpose| matches!(purpose, Purpose::Send))
    }
}

fn ending(turn: &Value) -> Option<AgentEvent> {
    let words = format!("The turn failed. {}", text(&turn["error"]["message"])).trim_end().to_owned();
    match text(&turn["status"]) {
        "completed" => Some(AgentEvent::Saved(vec!["\"task_complete\"".to_owned(), text(&turn["id"]).to_owned()])),
        "failed" if turn["error"]["codexErrorInfo"] == "usageLimitExceeded" => Some(AgentEvent::LimitReached(words)),
        "failed" => Some(AgentEvent::TurnFailed(words)),
        _ => None,
    }
}
