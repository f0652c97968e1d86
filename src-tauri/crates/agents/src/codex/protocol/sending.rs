//! A message as a request. Codex has no lasting settings of Smoor's, so each turn brings the user's choices.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice, PermissionMode};
use smoor_core::{Message, Refusal};

use super::{Protocol, Purpose};
use crate::Translation;
use crate::json::words;

pub(super) const ASKING_MODE: &str = "on-request";
/// For Codex this is a way of working, beside its approvals.
pub(super) const PLAN_MODE: &str = "plan";

pub(crate) fn permission_modes() -> Vec<PermissionMode> {
    let modes = [
        (ASKING_MODE, "Ask to leave the sandbox"),
        ("untrusted", "Ask before most commands"),
        ("never", "Never ask"),
        (PLAN_MODE, "Plan first"),
    ];
    modes.map(|(id, label)| PermissionMode::new(id, label)).into()
}

impl Protocol {
    pub(super) fn send(&mut self, message: &Message, out: &mut Translation) {
        let (command, rest) = message.text.trim().split_once(char::is_whitespace).unwrap_or((message.text.trim(), ""));
        let is_command = matches!(command, "/compact" | "/review");
        let advice = match command {
            "/clear" | "/new" => Some("Codex cannot clear a hosted thread. Start a new session."),
            "/compact" if !rest.is_empty() => Some("Codex takes no instructions for that. Send /compact alone."),
            _ if is_command && !message.images.is_empty() => Some("Codex takes no image with that command. Remove it."),
            _ if is_command && !self.is_between_turns() => {
                Some("Codex takes that command only between turns. Wait, or interrupt it.")
            }
            _ => None,
        };
        if let Some(advice) = advice {
            out.events.push(AgentEvent::Rejected(Refusal::Unsupported(advice.to_owned())));
            return self.ask_what_goes_on(out);
        }
        let mut params = json!({"threadId": self.launch.id});
        let method = match (command, rest) {
            ("/compact", _) => "thread/compact/start",
            ("/review", instructions) => {
                let custom = json!({"type": "custom", "instructions": instructions});
                params["target"] = if instructions.is_empty() { json!({"type": "uncommittedChanges"}) } else { custom };
                "review/start"
            }
            _ => {
                params = self.turn_with(message);
                "turn/start"
            }
        };
        let steering = (!self.is_between_turns()).then(|| message.in_words());
        self.is_compacting |= command == "/compact";
        self.wire.ask(Purpose::Send { steering }, method, params, out);
    }

    pub(super) fn sent(&mut self, steering: Option<String>, outcome: Result<Value, String>, out: &mut Translation) {
        match outcome {
            Ok(reply) => {
                let turn = reply["turn"]["id"].as_str().filter(|id| self.ended_turn.as_deref() != Some(id));
                self.held.extend(steering.filter(|_| turn.is_some() && turn == self.turn.as_deref()));
                self.turn = turn.map(str::to_owned).or(self.turn.take());
                out.events.extend([AgentEvent::Accepted, AgentEvent::Holding(self.held.clone())]);
                if self.wants_interrupt {
                    self.interrupt(out);
                }
            }
            Err(cause) => {
                self.is_compacting = false;
                out.events.push(AgentEvent::Rejected(Refusal::AgentRefused { cause }));
            }
        }
        self.ask_what_goes_on(out);
    }

    /// It has read a message that came in mid-turn.
    pub(super) fn read(&mut self, item: &Value, out: &mut Translation) {
        let text = Message::from(words(&item["content"][0]["text"])).in_words();
        if let Some(index) = self.held.iter().position(|held| *held == text) {
            self.held.remove(index);
            out.events.push(AgentEvent::Holding(self.held.clone()));
        }
    }

    pub(super) fn choose(&mut self, choice: Choice, out: &mut Translation) {
        self.has_chosen_in_turn |= self.turn.is_some() && !matches!(choice, Choice::Mode(_));
        match choice.clone() {
            Choice::Model(model) => self.model = model,
            Choice::Effort(effort) => self.launch.effort = Some(effort),
            Choice::DefaultEffort => self.launch.effort = None,
            Choice::Mode(mode) => self.launch.permission_mode = Some(mode),
        }
        out.events.push(AgentEvent::Chosen(choice));
    }

    pub(super) fn approvals(&self) -> &str {
        self.launch.permission_mode.as_deref().filter(|mode| *mode != PLAN_MODE).unwrap_or(ASKING_MODE)
    }

    /// During a turn, this steers that turn.
    fn turn_with(&mut self, Message { text, images }: &Message) -> Value {
        let words = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
        let input: Value =
            words.into_iter().chain(images.iter().map(|url| json!({"type": "image", "url": url}))).collect();
        let (model, effort) = (Some(&self.model).filter(|model| !model.is_empty()), &self.launch.effort);
        let is_planning = self.launch.permission_mode.as_deref() == Some(PLAN_MODE);
        self.has_planned |= is_planning;
        let way = json!({"mode": if is_planning { "plan" } else { "default" }, "settings": {"model": model, "reasoning_effort": effort}});
        // With full access Codex would never ask.
        let sandbox = (self.has_full_access && self.approvals() != "never").then(|| json!({"type": "workspaceWrite"}));
        json!({
            "threadId": self.launch.id, "input": input, "model": model, "effort": effort, "approvalPolicy": self.approvals(),
            "sandboxPolicy": sandbox, "collaborationMode": self.has_planned.then_some(way),
        })
    }
}
