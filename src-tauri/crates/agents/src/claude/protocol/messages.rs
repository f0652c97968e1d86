//! The user's messages, from when Smoor sends each one until Claude Code has finished with it.

use serde_json::{Value, json};
use smoor_core::Message;
use smoor_core::agent::AgentEvent;
use smoor_core::conversation::{Entry, Role};
use uuid::Uuid;

use super::control::{ControlRequest, ControlRequests};
use super::frames::MessageState;
use super::write_frame;
use crate::CodecOutput;
use crate::claude::transcript::entry_id;

/// The slash commands that leave the prompt cache valid. Any other command may change the tools or
/// the system prompt.
const CACHE_SAFE_COMMANDS: [&str; 14] = [
    "/btw", "/color", "/context", "/copy", "/cost", "/diff", "/export", "/help", "/rename",
    "/stats", "/status", "/tasks", "/theme", "/usage",
];

/// The messages that Claude Code has not finished with, oldest first.
///
/// A message is *held* from when Claude Code accepts it until it reaches the transcript. A held
/// message would be lost with the process, so the board is told which messages are held.
#[derive(Default)]
pub(super) struct SentMessages {
    messages: Vec<SentMessage>,
}

struct SentMessage {
    uuid: String,
    content: Message,
    /// How far Claude Code has got with the user's message, or `None` before it has accepted the
    /// message.
    state: Option<MessageState>,
    /// Whether the transcript has the message, or the notice that a hook blocked it.
    is_recorded: bool,
}

impl SentMessages {
    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub(super) fn send(&mut self, message: &Message, out: &mut CodecOutput) {
        let uuid = Uuid::new_v4().to_string();
        let frame = json!({
            "type": "user",
            "uuid": uuid,
            "parent_tool_use_id": null,
            "message": {"role": "user", "content": content(message)},
        });
        write_frame(&frame, out);
        self.messages.push(SentMessage {
            uuid,
            content: message.clone(),
            state: None,
            is_recorded: false,
        });
    }

    /// Handles Claude Code's report that the message with this uuid is in a new state.
    pub(super) fn update(
        &mut self,
        uuid: &str,
        state: MessageState,
        requests: &mut ControlRequests,
        out: &mut CodecOutput,
    ) {
        let Some(index) = self.messages.iter().position(|sent| sent.uuid == uuid) else {
            return;
        };
        let message = &mut self.messages[index];
        let previous = message.state.replace(state);
        if previous.is_none() {
            out.events.push(AgentEvent::Accepted);
        }

        let had_started = previous == Some(MessageState::Started);
        let has_started = match state {
            MessageState::Queued => false,
            MessageState::Cancelled => had_started,
            MessageState::Started | MessageState::Finished => true,
        };
        let is_done = matches!(state, MessageState::Cancelled | MessageState::Finished);
        if has_started && !had_started && message.command().is_some_and(may_invalidate_cache) {
            out.events.push(AgentEvent::PrefixChanged);
        }
        if has_started && is_done {
            message.report_recorded(out);
        }

        if is_done {
            let message = self.messages.remove(index);
            if !has_started {
                out.events
                    .push(AgentEvent::MessageReturned(message.content));
            } else if let Some(request) = message.follow_up_request() {
                requests.send(request, out);
            }
            requests.send(ControlRequest::Status, out);
        }
        self.report_held(out);
    }

    /// Reports every user message that Claude Code has started on as part of the conversation. Such
    /// a message is only known to be in the transcript once Claude Code makes its next model
    /// request.
    pub(super) fn report_started(&mut self, out: &mut CodecOutput) {
        self.report_started_where(|_| true, out);
    }

    /// Reports every started slash command as part of the conversation. A command may never make a
    /// model request, so it counts as recorded at the first sign that no hook has blocked it.
    pub(super) fn report_started_commands(&mut self, out: &mut CodecOutput) {
        self.report_started_where(|message| message.command().is_some(), out);
    }

    fn report_started_where(&mut self, applies: fn(&SentMessage) -> bool, out: &mut CodecOutput) {
        let mut has_reported = false;
        for message in &mut self.messages {
            if message.awaits_recording() && applies(message) {
                message.report_recorded(out);
                has_reported = true;
            }
        }
        if has_reported {
            self.report_held(out);
        }
    }

    /// Forgets a message that a hook blocked, without reporting the message as part of the
    /// conversation. `notice` is Claude Code's notice of the block, which ends with the message
    /// unless the hook hides that. In that case, the oldest started message is taken to be the
    /// blocked one.
    pub(super) fn discard_blocked(&mut self, notice: &str, out: &mut CodecOutput) {
        let is_quoted = |message: &SentMessage| {
            let text = message.content.text.trim();
            message.state == Some(MessageState::Started)
                && !text.is_empty()
                && notice.trim().ends_with(text)
        };
        let quoted = self.messages.iter().position(is_quoted);
        let oldest = || self.messages.iter().position(SentMessage::awaits_recording);
        if let Some(index) = quoted.or_else(oldest) {
            self.messages[index].is_recorded = true;
            self.report_held(out);
        }
    }

    fn report_held(&self, out: &mut CodecOutput) {
        let held = self
            .messages
            .iter()
            .filter(|message| message.state.is_some() && !message.is_recorded)
            .map(|message| message.content.clone());
        out.events.push(AgentEvent::UnsavedMessages(held.collect()));
    }
}

impl SentMessage {
    fn awaits_recording(&self) -> bool {
        self.state == Some(MessageState::Started) && !self.is_recorded
    }

    /// Reports the message as an entry of the conversation, at most once.
    fn report_recorded(&mut self, out: &mut CodecOutput) {
        if !self.is_recorded {
            self.is_recorded = true;
            let entry = Entry::new(
                entry_id(&self.uuid, 0),
                Role::User,
                self.content.text.clone(),
            );
            out.events.push(AgentEvent::Entry(entry));
        }
    }

    /// The slash command that the message begins with, if any.
    fn command(&self) -> Option<&str> {
        let first_word = self.content.text.split_whitespace().next()?;
        first_word.starts_with('/').then_some(first_word)
    }

    /// Returns the control request that finds out what changed, if the user's message is a `/model`
    /// or `/effort` command.
    fn follow_up_request(&self) -> Option<ControlRequest> {
        let command = self.command()?;
        if command.starts_with("/model") {
            Some(ControlRequest::CurrentModel)
        } else if command.starts_with("/effort") {
            Some(ControlRequest::CurrentEffort)
        } else {
            None
        }
    }
}

/// Whether a slash command, named with its slash, may change the beginning of the model's requests.
pub(in crate::claude) fn may_invalidate_cache(command: &str) -> bool {
    !CACHE_SAFE_COMMANDS.contains(&command)
}

/// A message's content as the API takes it. The text comes first, so that its entry has the same id
/// in the protocol and in the transcript.
fn content(Message { text, images }: &Message) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let mut blocks = Vec::new();
    if !text.trim().is_empty() {
        blocks.push(json!({"type": "text", "text": text}));
    }
    blocks.extend(images.iter().filter_map(|url| image_block(url)));
    blocks.into()
}

fn image_block(data_url: &str) -> Option<Value> {
    let (media_type, data) = data_url.strip_prefix("data:")?.split_once(";base64,")?;
    let source = json!({"type": "base64", "media_type": media_type, "data": data});
    Some(json!({"type": "image", "source": source}))
}
