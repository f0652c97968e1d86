//! The messages that the user sends to a terminal session through Smoor.

use std::collections::VecDeque;

use smoor_core::agent::AgentEvent;
use smoor_core::{Message, Refusal};

use super::wire::{Command, Outcome};
use crate::CodecOutput;
use crate::common::ansi::strip_ansi;

/// The size of the longest message that is sure to fit through the plugin's connection.
const MAX_MESSAGE_BYTES: usize = 500_000;

/// The messages that have not entered the conversation yet, oldest first.
///
/// A message that is in Claude Code's own queue cannot be taken back. So messages wait here until
/// the running turn ends, and an interrupt can still return them.
#[derive(Default)]
pub(super) struct MessageQueue {
    waiting: VecDeque<Message>,
    /// The message that the plugin has been given.
    submitted: Option<Message>,
}

impl MessageQueue {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.submitted.is_none()
    }

    /// Accepts or rejects a message.
    pub(super) fn add(&mut self, message: Message, out: &mut CodecOutput) {
        if let Some(reason) = obstacle(&message) {
            let refusal = Refusal::Unsupported(reason.to_owned());
            out.events.push(AgentEvent::Rejected(refusal));
            return;
        }
        self.waiting.push_back(message);
        out.events.push(AgentEvent::Accepted);
        self.report_unsaved(out);
    }

    /// Gives the oldest message to the plugin, unless the plugin still has one.
    pub(super) fn submit_next(&mut self, out: &mut CodecOutput) {
        if self.submitted.is_some() {
            return;
        }
        let Some(message) = self.waiting.pop_front() else {
            return;
        };
        let command = match slash_command(&message.text) {
            Some((name, arguments)) => Command::RunSlash {
                name: name.to_owned(),
                arguments: arguments.to_owned(),
            },
            None => Command::Submit {
                text: message.text.clone(),
            },
        };
        command.send(out);
        self.submitted = Some(message);
    }

    /// Handles the plugin's report on the message that it was given.
    pub(super) fn finish_submission(&mut self, outcome: &Outcome, out: &mut CodecOutput) {
        let Some(message) = self.submitted.take() else {
            return;
        };
        if let Some(error) = &outcome.error {
            out.events.push(AgentEvent::MessageReturned(message));
            // The error begins with the names of the plugin and of its call.
            let cause = error.splitn(3, ": ").last().unwrap_or(error);
            let text = format!("Claude Code did not take the message: {cause}.");
            out.events.push(AgentEvent::TurnFailed(text));
        } else if let Some(reason) = outcome.result["drop"].as_str() {
            // A hook's reason quotes the message that the hook has blocked. Other reasons do not.
            if !reason.contains(message.text.trim()) {
                out.events.push(AgentEvent::MessageReturned(message));
            }
            out.events.push(AgentEvent::TurnBlocked(strip_ansi(reason)));
        }
        self.report_unsaved(out);
    }

    /// Returns the messages that the plugin has not been given to the user.
    pub(super) fn return_waiting(&mut self, out: &mut CodecOutput) {
        if !self.waiting.is_empty() {
            let returned = self.waiting.drain(..).map(AgentEvent::MessageReturned);
            out.events.extend(returned);
            self.report_unsaved(out);
        }
    }

    /// Returns the message that the plugin had to the user, after the plugin was loaded again.
    pub(super) fn return_submitted(&mut self, out: &mut CodecOutput) {
        if let Some(message) = self.submitted.take() {
            out.events.push(AgentEvent::MessageReturned(message));
            self.report_unsaved(out);
        }
    }

    fn report_unsaved(&self, out: &mut CodecOutput) {
        let unsaved = self.submitted.iter().chain(&self.waiting).cloned();
        out.events
            .push(AgentEvent::UnsavedMessages(unsaved.collect()));
    }
}

/// Returns the reason why a plugin cannot submit this message, if there is one.
fn obstacle(message: &Message) -> Option<&'static str> {
    let is_path = |(name, _): (&str, &str)| name.is_empty() || name.contains('/');
    if !message.images.is_empty() {
        Some(
            "Claude Code's terminal cannot be sent an image. Paste the image into the terminal, or \
             switch the session to Chat.",
        )
    } else if message.text.len() > MAX_MESSAGE_BYTES {
        Some(
            "The message is too long to send to Claude Code's terminal. Save it as a file, and ask \
             for that file to be read.",
        )
    } else if slash_command(&message.text).is_some_and(is_path) {
        Some(
            "Claude Code's terminal takes a message that begins with a slash for a command. Begin \
             the message with a word.",
        )
    } else {
        None
    }
}

/// Splits a message that begins with a slash into the command's name and its arguments.
fn slash_command(text: &str) -> Option<(&str, &str)> {
    let line = text.trim().strip_prefix('/')?;
    Some(line.split_once(char::is_whitespace).unwrap_or((line, "")))
}
