//! The protocol of `codex app-server`, with one thread and its subagents to a process.

mod opening;
mod prompts;
mod wire;

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent, Launch, PermissionMode};
use smoor_core::conversation::{Entry, Role};

pub(super) use self::opening::Proved;

use self::opening::Step;
use self::prompts::{Asked, list, text};
use self::wire::{Incoming, Wire, write};
use crate::{Codec, Translation};

const ASKING_MODE: &str = "on-request";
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
    busy_subagents: HashSet<String>,
    prompts: HashMap<String, Asked>,
    /// By item, the changes of each patch that has not ended.
    patches: HashMap<String, Value>,
}

enum Purpose {
    Opening(Step),
    Send,
    Background,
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
            busy_subagents: HashSet::new(),
            prompts: HashMap::new(),
            patches: HashMap::new(),
        }
    }

    fn replied(&mut self, purpose: Purpose, outcome: Result<Value, String>, out: &mut Translation) {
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
                self.ask_what_goes_on(out);
            }
            (Purpose::Send, Err(cause)) => {
                out.events.push(AgentEvent::Rejected(cause));
                self.ask_what_goes_on(out);
            }
            (Purpose::Background, outcome) if self.is_between_turns() => {
                let commands = outcome.map_or(0, |reply| list(&reply["data"]).len());
                let background = (commands + self.busy_subagents.len()).try_into().unwrap_or(u32::MAX);
                out.events.push(AgentEvent::Quiet { background });
            }
            (Purpose::Background, _) => {}
        }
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
                if params["turn"]["status"] == "failed" {
                    let words = text(&params["turn"]["error"]["message"]);
                    out.events.push(AgentEvent::TurnFailed(format!("The turn failed. {words}").trim_end().to_owned()));
                }
                self.ask_what_goes_on(out);
            }
            "turn/started" => {
                self.busy_subagents.insert(thread);
                self.ask_what_goes_on(out);
            }
            "turn/completed" => {
                self.busy_subagents.remove(&thread);
                self.ask_what_goes_on(out);
            }
            "item/agentMessage/delta" if is_own => {
                out.events.push(AgentEvent::Streamed(text(&params["delta"]).to_owned()))
            }
            "item/started" | "item/completed" => {
                self.item_moved(params["item"].take(), method == "item/completed", is_own, out)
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
    fn item_moved(&mut self, mut item: Value, has_ended: bool, is_own: bool, out: &mut Translation) {
        let id = text(&item["id"]).to_owned();
        match (text(&item["type"]), has_ended) {
            ("agentMessage", true) if is_own => {
                let text = text(&item["text"]).to_owned();
                return out.events.push(AgentEvent::Said(Entry { id, role: Role::Assistant, text, at: None }));
            }
            ("fileChange", false) => drop(self.patches.insert(id, item["changes"].take())),
            ("fileChange", true) => drop(self.patches.remove(&id)),
            ("commandExecution", true) => self.ask_what_goes_on(out),
            _ => {}
        }
        out.events.extend(is_own.then_some(AgentEvent::Elided));
    }

    /// The thread counts as idle while its commands and subagents run on.
    fn ask_what_goes_on(&mut self, out: &mut Translation) {
        if self.is_between_turns() {
            self.wire.ask(
                Purpose::Background,
                "thread/backgroundTerminals/list",
                json!({"threadId": self.launch.id}),
                out,
            );
        }
    }

    fn is_between_turns(&self) -> bool {
        self.turn.is_none() && !self.wire.awaits(|purpose| matches!(purpose, Purpose::Send))
    }
}
