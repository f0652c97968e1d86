//! Decides which request a message from the user becomes. Codex's slash commands belong to its
//! terminal UI, and only two of them have a counterpart in the protocol.

use serde_json::{Value, json};
use smoor_core::{Message, Refusal};

/// What a message from the user asks for.
#[derive(PartialEq)]
pub(super) enum MessageKind {
    /// A message for the model, which starts a turn or steers the running turn.
    Prompt,
    /// The `/compact` command.
    Compact,
    /// The `/review` command, with the `target` parameter of `review/start`.
    Review { target: Value },
}

impl MessageKind {
    /// Classifies a message. Fails for a command that Codex cannot run in this form or at this
    /// time.
    pub(super) fn of(message: &Message, is_between_turns: bool) -> Result<Self, Refusal> {
        let refuse = |advice: String| Err(Refusal::Unsupported(advice));
        let text = message.text.trim();
        let (command, instructions) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let kind = match (command, instructions) {
            ("/clear" | "/new", _) => {
                return refuse(format!(
                    "Codex does not support {command} in Smoor. Start a new session instead."
                ));
            }
            ("/compact", "") => Self::Compact,
            ("/compact", _) => {
                return refuse(format!(
                    "Codex does not accept instructions for {command}. Send {command} alone."
                ));
            }
            ("/review", "") => Self::Review {
                target: json!({"type": "uncommittedChanges"}),
            },
            ("/review", _) => Self::Review {
                target: json!({"type": "custom", "instructions": instructions}),
            },
            _ => return Ok(Self::Prompt),
        };
        if !message.images.is_empty() {
            return refuse(format!(
                "Codex does not accept images with {command}. Remove them and send it again."
            ));
        }
        if !is_between_turns {
            return refuse(format!(
                "Codex accepts {command} only between turns. Wait for the turn to finish, or \
                 interrupt it."
            ));
        }
        Ok(kind)
    }
}

/// Returns a message's text and images as the `input` parameter of `turn/start`.
pub(super) fn input(message: &Message) -> Value {
    let mut parts = Vec::new();
    if !message.text.trim().is_empty() {
        parts.push(json!({"type": "text", "text": message.text}));
    }
    for url in &message.images {
        parts.push(json!({"type": "image", "url": url}));
    }
    Value::Array(parts)
}
