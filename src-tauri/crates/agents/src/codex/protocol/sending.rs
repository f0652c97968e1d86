//! A message as a request. Each turn brings the model, the effort and the collaboration mode.

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::{Message, Refusal};

use super::{Protocol, Purpose};
use crate::CodecOutput;
use crate::common::json::str_or_empty;

impl Protocol {
    pub(super) fn send(&mut self, message: &Message, out: &mut CodecOutput) {
        let (command, rest) = message
            .text
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((message.text.trim(), ""));
        let is_command = matches!(command, "/compact" | "/review");
        let advice = match command {
            "/clear" | "/new" => Some("Codex cannot clear a hosted thread. Start a new session."),
            "/compact" if !rest.is_empty() => {
                Some("Codex takes no instructions for that. Send /compact alone.")
            }
            _ if is_command && !message.images.is_empty() => {
                Some("Codex takes no image with that command. Remove it.")
            }
            _ if is_command && !self.is_between_turns() => {
                Some("Codex takes that command only between turns. Wait, or interrupt it.")
            }
            _ => None,
        };
        if let Some(advice) = advice {
            out.events.push(AgentEvent::Rejected(Refusal::Unsupported(
                advice.to_owned(),
            )));
            return self.ask_what_goes_on(out);
        }
        let mut params = json!({"threadId": self.launch.id});
        let method = match (command, rest) {
            ("/compact", _) => "thread/compact/start",
            ("/review", instructions) => {
                let custom = json!({"type": "custom", "instructions": instructions});
                params["target"] = if instructions.is_empty() {
                    json!({"type": "uncommittedChanges"})
                } else {
                    custom
                };
                "review/start"
            }
            _ => {
                params = self.turn_with(message);
                "turn/start"
            }
        };
        let steering = (!self.is_between_turns()).then(|| message.display_text());
        self.is_compacting |= command == "/compact";
        self.wire
            .ask(Purpose::Send { steering }, method, params, out);
    }

    pub(super) fn sent(
        &mut self,
        steering: Option<String>,
        outcome: Result<Value, String>,
        out: &mut CodecOutput,
    ) {
        match outcome {
            Ok(reply) => {
                let turn = reply["turn"]["id"]
                    .as_str()
                    .filter(|id| self.ended_turn.as_deref() != Some(id));
                self.held
                    .extend(steering.filter(|_| turn.is_some() && turn == self.turn.as_deref()));
                self.turn = turn.map(str::to_owned).or(self.turn.take());
                out.events.extend([
                    AgentEvent::Accepted,
                    AgentEvent::UnsavedMessages(self.held.clone()),
                ]);
                if self.wants_interrupt {
                    self.interrupt(out);
                }
            }
            Err(cause) => {
                self.is_compacting = false;
                out.events
                    .push(AgentEvent::Rejected(Refusal::AgentRefused { cause }));
            }
        }
        self.ask_what_goes_on(out);
    }

    /// It has read a message that came in mid-turn.
    pub(super) fn read(&mut self, item: &Value, out: &mut CodecOutput) {
        let text = Message::from(str_or_empty(&item["content"][0]["text"])).display_text();
        if let Some(index) = self.held.iter().position(|held| *held == text) {
            self.held.remove(index);
            out.events
                .push(AgentEvent::UnsavedMessages(self.held.clone()));
        }
    }

    /// During a turn, this steers that turn.
    fn turn_with(&mut self, Message { text, images }: &Message) -> Value {
        let words = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
        let input: Value = words
            .into_iter()
            .chain(
                images
                    .iter()
                    .map(|url| json!({"type": "image", "url": url})),
            )
            .collect();
        let (model, effort) = (
            Some(&self.model).filter(|model| !model.is_empty()),
            &self.effort,
        );
        let mut params =
            json!({"threadId": self.launch.id, "input": input, "model": model, "effort": effort});
        self.names_collaboration_mode |= self.is_planning;
        if self.names_collaboration_mode {
            let mode = if self.is_planning { "plan" } else { "default" };
            params["collaborationMode"] =
                json!({"mode": mode, "settings": {"model": model, "reasoning_effort": effort}});
        }
        params
    }
}
