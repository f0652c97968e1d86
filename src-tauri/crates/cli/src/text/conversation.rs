//! Renders a conversation, and the messages that are waiting to join it.

use smoor_api::{Session, Withdrawal, heading};
use smoor_core::conversation::{Entry, Role};
use smoor_core::session::WaitsFor;

use super::{DIM, HIGHLIGHT, labelled, local_time, sanitize};

const NO_MESSAGES: &str = "No messages are waiting.";

pub(crate) fn log(entries: &[Entry]) -> String {
    let entries: Vec<String> = entries.iter().map(entry).collect();
    entries.join("\n\n")
}

/// Renders an entry as a line with its speaker and time, followed by its text.
pub(crate) fn entry(entry: &Entry) -> String {
    let style = if entry.role == Role::User {
        HIGHLIGHT
    } else {
        DIM
    };
    let speaker = format!("{style}{}{style:#}", heading(entry));
    let text = sanitize(&entry.text);
    match entry.at {
        Some(time) => format!("{speaker} {DIM}{}{DIM:#}\n{text}", local_time(time)),
        None => format!("{speaker}\n{text}"),
    }
}

/// Lists a session's waiting and unsent messages.
pub(crate) fn queued(session: &Session) -> String {
    let lines = queued_lines(session);
    if lines.is_empty() {
        NO_MESSAGES.to_owned()
    } else {
        lines.join("\n")
    }
}

/// Shows a message that has not reached the agent, after a label that says why.
fn message_line(label: &str, text: &str) -> String {
    labelled(
        HIGHLIGHT,
        label,
        &smoor_core::Message::from(text).display_text(),
    )
}

/// Lists the messages that were withdrawn.
pub(crate) fn withdrawn(withdrawal: &Withdrawal) -> String {
    let lines: Vec<String> = withdrawal
        .withdrawn
        .iter()
        .map(|withdrawn| message_line("Withdrawn", &withdrawn.message.text))
        .collect();
    if lines.is_empty() {
        NO_MESSAGES.to_owned()
    } else {
        lines.join("\n")
    }
}

/// Returns a line for each waiting or unsent message, and how to confirm those that need it.
pub(super) fn queued_lines(session: &Session) -> Vec<String> {
    let mut lines = Vec::new();
    for message in &session.queued {
        let label = match message.waits_for {
            WaitsFor::Slot => "Waiting for a free slot",
            WaitsFor::Confirmation => "Waiting for your confirmation",
            WaitsFor::Unknown => "Waiting",
        };
        lines.push(message_line(label, &message.text));
    }
    for text in &session.unsent {
        lines.push(message_line("Not sent", text));
    }
    if session
        .queued
        .iter()
        .any(|message| message.waits_for == WaitsFor::Confirmation)
    {
        let id = sanitize(session.id.as_str());
        lines.push(format!(
            "Run `smoorctl queued {id} confirm` to send the waiting messages."
        ));
    }
    lines
}
