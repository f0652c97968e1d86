//! The protocol of `codex app-server`, with one thread and its subagents to a process.

mod caching;
mod commands;
mod offers;
mod opening;
mod prompts;
mod proved;
mod sending;
mod wire;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Launch, Prompt};
use smoor_core::conversation::{Entry, Role};
use smoor_core::tasks::{TaskNews, TaskStatus};
use smoor_core::usage::Speed;

pub(super) use self::offers::Enquiry;
pub(super) use self::proved::{PathCheck, Proved};
pub(super) use self::sending::permission_modes;

use self::commands::Commands;
use self::opening::Step;
use self::prompts::Asked;
use self::sending::ASKING_MODE;
use self::wire::{Incoming, Wire, write};
use crate::json::{list, string, take, words};
use crate::{Codec, Translation};

const LIST_COMMANDS: &str = "thread/backgroundTerminals/list";
const NO_SUCH_METHOD: i32 = -32601;

pub(super) struct Protocol {
    launch: Launch,
    proved: Option<Proved>,
    pid: u32,
    wire: Wire<Purpose>,
    model: String,
    /// That of the latest turn. A choice holds from the next.
    turn_model: String,
    has_chosen_in_turn: bool,
    speed: Speed,
    total_usage: Value,
    unsent_ping: Option<u64>,
    has_full_access: bool,
    /// It stays in plan mode until a turn says otherwise.
    has_planned: bool,
    /// The prompt for its latest plan.
    plan: Option<String>,
    /// The reply to that request names no turn.
    is_compacting: bool,
    /// Messages that came in mid-turn, and that it has yet to read.
    held: Vec<String>,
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
    /// With its words, if a turn was running.
    Send {
        steering: Option<String>,
    },
    /// The denial follows once its reason is in the turn.
    Reason {
        denial: Value,
    },
    Ping(u64),
    LatestTurn,
    Models,
    Skills {
        models: Value,
    },
    /// Of this thread.
    Commands(String),
    /// What comes of it is notified.
    Other,
}

impl Codec for Protocol {
    fn open(&mut self, pid: u32, out: &mut Translation) {
        self.pid = pid;
        self.take(Step::Greet, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut Translation) {
        match command {
            AgentCommand::Send(message) => self.send(&message, out),
            AgentCommand::Choose(choice) => self.choose(choice, out),
            AgentCommand::Interrupt => self.interrupt(out),
            AgentCommand::StopTask(id) => {
                if let Some(turn) = self.busy_subagents.get(&id) {
                    self.wire.ask(Purpose::Other, "turn/interrupt", json!({"threadId": id, "turnId": turn}), out);
                } else if let Some((thread, process)) = self.commands.stopping(&id) {
                    let params = json!({"threadId": thread, "processId": process});
                    self.wire.ask(Purpose::Other, "thread/backgroundTerminals/terminate", params, out);
                }
            }
            AgentCommand::Ping(number) => self.ping(number, out),
            AgentCommand::CancelPing(number) => self.cancel_ping(number, out),
            AgentCommand::Probe => {
                self.owes_probe = true;
                self.list_commands(out);
            }
            AgentCommand::Answer { prompt, answer } => self.answer(&prompt, answer, out),
        }
    }

    /// Lines of a kind that Smoor does not know are passed over: each version adds some.
    fn decode(&mut self, line: &[u8], out: &mut Translation) {
        match self.wire.read(line) {
            Some(Incoming::Reply { purpose, outcome }) => self.replied(purpose, outcome, out),
            Some(Incoming::Notification { method, params }) => self.notified(&method, params, out),
            Some(Incoming::Request { id, method, params }) => match Asked::of(id.clone(), &method, params) {
                Some(asked) => {
                    let prompt = asked.prompt(self.prompt_id(&id), self.patches.get(asked.item()), &self.launch.folder);
                    let prompt = Prompt { is_of_subagent: asked.thread() != self.launch.id.as_str(), ..prompt };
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
            turn_model: String::new(),
            has_chosen_in_turn: false,
            speed: Speed::Standard,
            total_usage: Value::Null,
            unsent_ping: None,
            has_full_access: false,
            has_planned: false,
            plan: None,
            is_compacting: false,
            held: Vec::new(),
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
            (Purpose::Send { steering }, outcome) => self.sent(steering, outcome, out),
            (Purpose::Reason { denial }, _) => write(denial, out),
            (Purpose::Ping(number), reply) => out.events.push(AgentEvent::Pinged(number, caching::outcome(reply))),
            (Purpose::LatestTurn, turns) => self.latest_turn_known(&turns.unwrap_or_default(), out),
            (Purpose::Models, Ok(models)) => {
                self.wire.ask(Purpose::Skills { models }, offers::SKILLS, json!({"cwds": [self.launch.folder]}), out);
            }
            (Purpose::Skills { models }, skills) => {
                out.events.push(AgentEvent::Offers(offers::catalog(&models, &skills.unwrap_or_default())));
            }
            (Purpose::Commands(thread), Ok(reply)) => self.commands_listed(&thread, Some(list(&reply["data"])), out),
            // A subagent's thread can be gone. Of its own, what was known still holds.
            (Purpose::Commands(thread), Err(_)) => {
                self.commands_listed(&thread, (thread != self.launch.id.as_str()).then_some(&[]), out)
            }
            (Purpose::Models | Purpose::Other, _) => {}
        }
    }

    /// Each process counts its requests from 0, and an answer to a dead one's must not reach its successor's.
    fn prompt_id(&self, request: &Value) -> String {
        format!("{}-{request}", self.pid)
    }

    fn answer(&mut self, prompt: &str, answer: Answer, out: &mut Translation) {
        if self.plan.take_if(|plan| plan == prompt).is_some() && matches!(answer, Answer::Allow | Answer::Always) {
            self.choose(Choice::Mode(ASKING_MODE.to_owned()), out);
        }
        let Some(asked) = self.prompts.remove(prompt) else { return };
        // A denial has no field for it, so it goes ahead as a message. The model may read that one first.
        if let Answer::DenyBecause(reason) = &answer {
            let input = json!([{"type": "text", "text": format!("Denied: {reason}")}]);
            let params = json!({"threadId": asked.thread(), "expectedTurnId": asked.turn(), "input": input});
            self.wire.ask(
                Purpose::Reason { denial: json!({"id": asked.id, "result": asked.result(answer)}) },
                "turn/steer",
                params,
                out,
            );
        } else {
            write(json!({"id": asked.id, "result": asked.result(answer)}), out);
        }
    }

    /// A subagent's turn is stopped too, or it would go on spending.
    fn interrupt(&mut self, out: &mut Translation) {
        let own = self.turn.iter().map(|turn| (self.launch.id.as_str(), turn));
        for (thread, turn) in own.chain(self.busy_subagents.iter().map(|(thread, turn)| (thread.as_str(), turn))) {
            self.wire.ask(Purpose::Other, "turn/interrupt", json!({"threadId": thread, "turnId": turn}), out);
        }
        self.wants_interrupt = self.wire.awaits(|purpose| matches!(purpose, Purpose::Send { .. }));
    }

    fn notified(&mut self, method: &str, mut params: Value, out: &mut Translation) {
        let thread = words(&params["threadId"]).to_owned();
        let is_own = thread == self.launch.id.as_str();
        match method {
            "turn/started" if is_own => {
                self.turn = Some(words(&params["turn"]["id"]).to_owned());
                let speaking = AgentEvent::Speaking { id: self.launch.id.clone(), model: self.model.clone() };
                self.turn_model.clone_from(&self.model);
                out.events.extend([AgentEvent::Busy, speaking, AgentEvent::Requesting]);
            }
            "turn/completed" if is_own => {
                // Not at the start, where it would hold up a wake.
                if self.ended_turn.replace(string(&params["turn"]["id"])).is_none() {
                    self.wire.ask(Purpose::Models, offers::MODELS, json!({}), out);
                }
                // A choice in mid-turn has spoiled a cache that the turn has since renewed.
                out.events.extend(mem::take(&mut self.has_chosen_in_turn).then_some(AgentEvent::PrefixChanged));
                (self.turn, self.is_compacting) = (None, false);
                out.events.extend(self.held.drain(..).map(AgentEvent::GivenBack));
                out.events.extend([AgentEvent::Holding(Vec::new()), AgentEvent::BrokenOff]);
                out.events.extend(ending(&params["turn"]));
                self.ask_what_goes_on(out);
            }
            "turn/started" => {
                self.busy_subagents.insert(thread.clone(), words(&params["turn"]["id"]).to_owned());
                out.events.push(AgentEvent::Task {
                    id: thread,
                    news: TaskNews::Started { command: "A subagent".to_owned() },
                });
                self.ask_what_goes_on(out);
            }
            "turn/completed" => {
                self.busy_subagents.remove(&thread);
                let status = match words(&params["turn"]["status"]) {
                    "completed" => TaskStatus::Completed,
                    "interrupted" => TaskStatus::Stopped,
                    _ => TaskStatus::Failed,
                };
                out.events.push(AgentEvent::Task { id: thread, news: TaskNews::Ended(status) });
                self.ask_what_goes_on(out);
            }
            "item/commandExecution/outputDelta" => {
                out.events.extend(self.commands.printed(words(&params["itemId"]), words(&params["delta"])));
            }
            "item/agentMessage/delta" if is_own => {
                out.events.push(AgentEvent::Streamed(words(&params["delta"]).to_owned()))
            }
            "item/started" | "item/completed" => {
                self.item_moved(&thread, take(&mut params, "item"), method == "item/completed", out)
            }
            "serverRequest/resolved" => {
                let prompt = self.prompt_id(&params["requestId"]);
                out.events.extend(self.prompts.remove(&prompt).map(|_| AgentEvent::Withdrawn { prompt }));
            }
            "error" if is_own && params["willRetry"] == true => {
                let text = format!("The request failed. {}", words(&params["error"]["message"]));
                out.events.push(AgentEvent::Said(Entry::new(uuid::Uuid::new_v4().to_string(), Role::Notice, text)));
            }
            "thread/tokenUsage/updated" if is_own => self.note_usage(&params, out),
            "account/rateLimits/updated" => {
                out.events.extend(offers::usage_windows(&params["rateLimits"]).map(AgentEvent::UsageWindow));
            }
            _ => {}
        }
    }

    /// Items here are not those of the rollout: one script there can be several commands here.
    fn item_moved(&mut self, thread: &str, mut item: Value, has_ended: bool, out: &mut Translation) {
        let (id, is_own) = (words(&item["id"]).to_owned(), thread == self.launch.id.as_str());
        match (words(&item["type"]), has_ended) {
            ("agentMessage", true) if is_own => {
                out.events.extend(prompts::in_message(&item).map(AgentEvent::Asked));
                let text = words(&item["text"]).to_owned();
                return out.events.push(AgentEvent::Said(Entry::new(id, Role::Assistant, text)));
            }
            // A steer drops the reply before it without a word.
            ("userMessage", true) if is_own => {
                out.events.push(AgentEvent::BrokenOff);
                self.read(&item, out);
            }
            ("plan", true) if is_own => {
                out.events.extend(self.plan.replace(id.clone()).map(|prompt| AgentEvent::Withdrawn { prompt }));
                out.events
                    .push(AgentEvent::Asked(Prompt { by_message: true, ..Prompt::plan(id, string(&item["text"])) }));
            }
            ("contextCompaction", true) if is_own => out.events.extend([AgentEvent::Compacted, AgentEvent::Requesting]),
            ("fileChange", false) => drop(self.patches.insert(id, take(&mut item, "changes"))),
            ("fileChange", true) => drop(self.patches.remove(&id)),
            ("commandExecution", false) => self.commands.started(thread, &id),
            ("commandExecution", true) => {
                out.events.extend((is_own && self.turn.is_some()).then_some(AgentEvent::Requesting));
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

    fn commands_listed(&mut self, thread: &str, terminals: Option<&[Value]>, out: &mut Translation) {
        let is_quiet = self.is_between_turns();
        if let Some(terminals) = terminals.filter(|_| is_quiet && !self.busy_subagents.contains_key(thread)) {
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
        self.turn.is_none()
            && !self.is_compacting
            && !self.wire.awaits(|purpose| matches!(purpose, Purpose::Send { .. }))
    }
}

fn ending(turn: &Value) -> Option<AgentEvent> {
    let failure = format!("The turn failed. {}", words(&turn["error"]["message"])).trim_end().to_owned();
    match words(&turn["status"]) {
        "completed" => Some(AgentEvent::Saved(vec!["\"task_complete\"".to_owned(), words(&turn["id"]).to_owned()])),
        "failed" if turn["error"]["codexErrorInfo"] == "usageLimitExceeded" => Some(AgentEvent::LimitReached(failure)),
        "failed" => Some(AgentEvent::TurnFailed(failure)),
        _ => None,
    }
}
