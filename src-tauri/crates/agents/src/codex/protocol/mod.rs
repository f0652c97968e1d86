//! The protocol of `codex app-server`, with one thread and its subagents to a process.

mod access;
mod caching;
mod choices;
mod commands;
mod modes;
mod notices;
mod notifications;
mod offers;
mod opening;
mod patch;
mod prompts;
mod proved;
mod sending;
mod wire;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Launch, Prompt};
use smoor_core::notices::Notice;
use smoor_core::usage::Speed;

pub(super) use self::modes::{permission_modes, terminal_arguments};
pub(super) use self::offers::Enquiry;
pub(super) use self::proved::{PathCheck, Proved};

use self::commands::Commands;
use self::modes::{Mode, OwnSettings, ThreadPermissions};
use self::offers::Credits;
use self::opening::Step;
use self::prompts::{Asked, Context, Kind};
use self::wire::{Incoming, Wire, write};
use super::trust::Trust;
use crate::common::json::array_or_empty;
use crate::{Codec, CodecOutput};

const LIST_COMMANDS: &str = "thread/backgroundTerminals/list";
const NO_SUCH_METHOD: i32 = -32601;

pub(super) struct Protocol {
    launch: Launch,
    proved: Option<Proved>,
    trust: Trust,
    pid: u32,
    wire: Wire<Purpose>,
    model: String,
    /// The effort of the next turn, chosen or not. `None` is the model's own.
    effort: Option<String>,
    /// That of the latest turn. A choice holds from the next.
    turn_model: String,
    has_chosen_in_turn: bool,
    speed: Speed,
    total_usage: Value,
    unsent_ping: Option<u64>,
    credits: Credits,
    /// The mode that was chosen in Smoor. While the session plans, this is the mode from before that.
    mode: Option<Mode>,
    /// The user's settings as they were read while opening, if a mode needed them.
    own_settings: Option<OwnSettings>,
    /// Why Codex could not load its settings, until the start has been refused for that.
    config_error: Option<String>,
    /// The permissions of the next turn.
    permissions: ThreadPermissions,
    /// Whether the running turn, or else the next one, has a sandbox.
    is_sandboxed: bool,
    is_planning: bool,
    /// Once a thread has had a collaboration mode, each turn names one.
    names_collaboration_mode: bool,
    /// The reason of a hook that has blocked the running turn, unless the turn goes on after all.
    hook_block: Option<String>,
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
    /// Reads the user's settings, in order to change to this mode.
    SettingsFor(Mode),
    Mode {
        mode: Mode,
        settings: Value,
    },
    /// Lists the models, in order to find the effort that goes with this choice.
    EffortsFor(Choice),
    Hooks,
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
    fn open(&mut self, pid: u32, out: &mut CodecOutput) {
        self.pid = pid;
        self.take(Step::Greet, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        match command {
            AgentCommand::Send(message) => self.send(&message, out),
            AgentCommand::Choose(choice) => self.choose(choice, out),
            AgentCommand::Interrupt => self.interrupt(out),
            AgentCommand::StopTask(id) => {
                if let Some(turn) = self.busy_subagents.get(&id) {
                    self.wire.ask(
                        Purpose::Other,
                        "turn/interrupt",
                        json!({"threadId": id, "turnId": turn}),
                        out,
                    );
                } else if let Some((thread, process)) = self.commands.stopping(&id) {
                    let params = json!({"threadId": thread, "processId": process});
                    self.wire.ask(
                        Purpose::Other,
                        "thread/backgroundTerminals/terminate",
                        params,
                        out,
                    );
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
    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        match self.wire.read(line, out) {
            Some(Incoming::Reply { purpose, outcome }) => self.replied(purpose, outcome, out),
            Some(Incoming::Notification { method, params }) => self.notified(&method, params, out),
            Some(Incoming::Request { id, method, params }) => {
                self.requested(&id, &method, params, out)
            }
            None => {}
        }
    }
}

/// Whether the codec acts on the request or notification with this method.
pub(super) fn is_handled(method: &str) -> bool {
    Kind::of(method).is_some() || notifications::is_handled(method)
}

impl Protocol {
    pub(super) fn new(
        launch: Launch,
        proved: Option<Proved>,
        trust: Trust,
    ) -> Result<Self, Refusal> {
        let named = |mode: &Option<String>| mode.as_deref().map(Mode::named).transpose();
        let chosen = named(&launch.permission_mode)?;
        let is_planning = chosen == Some(Mode::PLAN);
        Ok(Self {
            mode: if is_planning {
                named(&launch.former_mode)?
            } else {
                chosen
            },
            launch,
            proved,
            trust,
            pid: 0,
            wire: Wire::new(),
            model: String::new(),
            effort: None,
            turn_model: String::new(),
            has_chosen_in_turn: false,
            speed: Speed::Standard,
            total_usage: Value::Null,
            unsent_ping: None,
            credits: Credits::default(),
            own_settings: None,
            config_error: None,
            permissions: ThreadPermissions::default(),
            is_sandboxed: true,
            is_planning,
            names_collaboration_mode: false,
            hook_block: None,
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
        })
    }

    fn requested(&mut self, id: &Value, method: &str, params: Value, out: &mut CodecOutput) {
        match Asked::new(id.clone(), method, params) {
            Ok(asked) => {
                let changes = self
                    .patches
                    .get(asked.item())
                    .map_or(&[][..], array_or_empty);
                let context = Context {
                    folder: &self.launch.folder,
                    is_sandboxed: self.is_sandboxed,
                    changes,
                };
                let is_of_subagent = asked.thread() != self.launch.id.as_str();
                let prompt = Prompt {
                    is_of_subagent,
                    ..asked.prompt(self.prompt_id(id), &context)
                };
                self.prompts.insert(prompt.id.clone(), asked);
                out.events.push(AgentEvent::PromptOpened(prompt));
            }
            // Left unanswered, the turn would wait for ever.
            Err(subject) => {
                write(
                    json!({"id": id, "error": {"code": NO_SUCH_METHOD, "message": "Smoor cannot do this"}}),
                    out,
                );
                out.events.push(AgentEvent::Notice(Notice::warning(format!(
                    "Codex made a request that Smoor cannot serve ({subject}), and may take that as your refusal. If \
                     the session needs it, continue in a terminal."
                ))));
            }
        }
    }

    fn replied(&mut self, purpose: Purpose, outcome: Result<Value, String>, out: &mut CodecOutput) {
        out.is_control_reply = true;
        match (purpose, outcome) {
            (Purpose::Opening(step), outcome) => {
                if let Err(refusal) = self.taken(step, outcome, out) {
                    out.events.push(AgentEvent::Unusable(refusal));
                }
            }
            (Purpose::Send { steering }, outcome) => self.sent(steering, outcome, out),
            (Purpose::Reason { denial }, _) => write(denial, out),
            (Purpose::SettingsFor(mode), Ok(config)) => self.request_mode(mode, &config, out),
            (Purpose::Mode { mode, settings }, Ok(_)) => self.enter_mode(mode, &settings, out),
            (Purpose::SettingsFor(mode) | Purpose::Mode { mode, .. }, Err(cause)) => {
                out.events.push(AgentEvent::ChoiceRejected(
                    Choice::Mode(mode.id().to_owned()),
                    cause,
                ));
            }
            (Purpose::EffortsFor(choice), Ok(models)) => self.apply_choice(choice, &models, out),
            (Purpose::EffortsFor(choice), Err(cause)) => {
                out.events.push(AgentEvent::ChoiceRejected(choice, cause))
            }
            (Purpose::Hooks, Ok(hooks)) => out
                .events
                .extend(notices::skipped_hooks(&hooks).map(AgentEvent::Notice)),
            (Purpose::Ping(number), reply) => caching::finish_ping(number, reply, out),
            (Purpose::LatestTurn, turns) => self.latest_turn_known(&turns.unwrap_or_default(), out),
            (Purpose::Models, Ok(models)) => {
                self.wire.ask(
                    Purpose::Skills { models },
                    offers::SKILLS,
                    json!({"cwds": [self.launch.folder]}),
                    out,
                );
            }
            (Purpose::Skills { models }, skills) => {
                out.events.push(AgentEvent::Catalog(offers::catalog(
                    &models,
                    &skills.unwrap_or_default(),
                )));
            }
            (Purpose::Commands(thread), Ok(reply)) => {
                self.commands_listed(&thread, Some(array_or_empty(&reply["data"])), out)
            }
            // A subagent's thread can be gone. Of its own, what was known still holds.
            (Purpose::Commands(thread), Err(_)) => self.commands_listed(
                &thread,
                (thread != self.launch.id.as_str()).then_some(&[]),
                out,
            ),
            (Purpose::Hooks | Purpose::Models | Purpose::Other, _) => {}
        }
    }

    /// Each process counts its requests from 0, and an answer to a dead one's must not reach its successor's.
    fn prompt_id(&self, request: &Value) -> String {
        format!("{}-{request}", self.pid)
    }

    fn answer(&mut self, prompt: &str, answer: Answer, out: &mut CodecOutput) {
        if self.plan.take_if(|plan| plan == prompt).is_some()
            && matches!(answer, Answer::Allow | Answer::Always)
        {
            self.finish_planning(out);
        }
        let Some(asked) = self.prompts.remove(prompt) else {
            return;
        };
        if answer == Answer::Always && asked.is_for_access() {
            self.permissions.note_grant();
        }
        // A denial has no field for it, so it goes ahead as a message. The model may read that one first.
        if let Answer::DenyBecause(reason) = &answer {
            let input = json!([{"type": "text", "text": format!("Denied: {reason}")}]);
            let params =
                json!({"threadId": asked.thread(), "expectedTurnId": asked.turn(), "input": input});
            self.wire.ask(
                Purpose::Reason {
                    denial: json!({"id": asked.id, "result": asked.result(answer)}),
                },
                "turn/steer",
                params,
                out,
            );
        } else {
            write(json!({"id": asked.id, "result": asked.result(answer)}), out);
        }
    }

    /// A subagent's turn is stopped too, or it would go on spending.
    fn interrupt(&mut self, out: &mut CodecOutput) {
        let own = self.turn.iter().map(|turn| (self.launch.id.as_str(), turn));
        for (thread, turn) in own.chain(
            self.busy_subagents
                .iter()
                .map(|(thread, turn)| (thread.as_str(), turn)),
        ) {
            self.wire.ask(
                Purpose::Other,
                "turn/interrupt",
                json!({"threadId": thread, "turnId": turn}),
                out,
            );
        }
        self.wants_interrupt = self
            .wire
            .awaits(|purpose| matches!(purpose, Purpose::Send { .. }));
    }

    /// The thread counts as idle while its commands and subagents run on.
    fn ask_what_goes_on(&mut self, out: &mut CodecOutput) {
        if self.is_between_turns() {
            self.list_commands(out);
        }
    }

    fn list_commands(&mut self, out: &mut CodecOutput) {
        let mut threads = self.commands.threads();
        threads.insert(self.launch.id.to_string());
        for thread in threads {
            self.wire.ask(
                Purpose::Commands(thread.clone()),
                LIST_COMMANDS,
                json!({"threadId": thread}),
                out,
            );
        }
    }

    fn commands_listed(
        &mut self,
        thread: &str,
        terminals: Option<&[Value]>,
        out: &mut CodecOutput,
    ) {
        let is_quiet = self.is_between_turns();
        if let Some(terminals) =
            terminals.filter(|_| is_quiet && !self.busy_subagents.contains_key(thread))
        {
            out.events.extend(self.commands.listed(thread, terminals));
        }
        if !self
            .wire
            .awaits(|purpose| matches!(purpose, Purpose::Commands(_)))
        {
            let background = (self.commands.in_background() + self.busy_subagents.len())
                .try_into()
                .unwrap_or(u32::MAX);
            out.events
                .extend(is_quiet.then_some(AgentEvent::Idle { background }));
            let has_work = !is_quiet || background > 0;
            out.events
                .extend(mem::take(&mut self.owes_probe).then_some(AgentEvent::Probed { has_work }));
        }
    }

    fn is_between_turns(&self) -> bool {
        self.turn.is_none()
            && !self.is_compacting
            && !self
                .wire
                .awaits(|purpose| matches!(purpose, Purpose::Send { .. }))
    }
}
