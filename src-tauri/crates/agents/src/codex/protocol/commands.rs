//! Tracks the shell commands that Codex is running. A command that Codex still lists after its turn
//! has ended becomes a background task, and only then is it reported to the board.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{self, OUTPUT_BYTES, TaskEvent, TaskStatus};

use super::client::{RequestPurpose, ThreadClient};
use crate::CodecOutput;
use crate::common::json::{str_or_empty, string_or_empty};

/// The shell commands that Codex has started and that have not ended, by the id that Codex gave
/// each command's item.
#[derive(Default)]
pub(super) struct RunningCommands(HashMap<String, RunningCommand>);

#[derive(Default)]
struct RunningCommand {
    /// The thread that runs the command. This is empty if only the command's output has been seen.
    thread: String,
    /// The most recent output of the running command.
    output: String,
    /// The id by which Codex can terminate the command, which is not a pid. Only a background
    /// command has this id.
    handle: Option<Value>,
    /// Whether Codex's latest list of the thread's running commands included this command.
    is_listed: bool,
    is_stopping: bool,
}

impl RunningCommands {
    /// Returns the ids of the Codex threads, the session's or its subagents', that may be running a
    /// command.
    pub(super) fn threads(&self) -> BTreeSet<String> {
        self.0
            .values()
            .map(|command| command.thread.clone())
            .filter(|thread| !thread.is_empty())
            .collect()
    }

    pub(super) fn background_count(&self) -> usize {
        self.0.values().filter(|command| command.is_listed).count()
    }

    pub(super) fn on_started(&mut self, thread: &str, id: &str) {
        self.0.entry(id.to_owned()).or_default().thread = thread.to_owned();
    }

    pub(super) fn on_output(&mut self, id: &str, delta: &str, out: &mut CodecOutput) {
        let command = self.0.entry(id.to_owned()).or_default();
        command.output = tasks::tail(&format!("{}{delta}", command.output), OUTPUT_BYTES);
        if command.handle.is_some() {
            report(id, TaskEvent::Output(command.output.clone()), out);
        }
    }

    /// Handles Codex's list of the commands that a thread is running between its turns. Each
    /// command that is listed for the first time is reported as a new background task.
    pub(super) fn on_listed(&mut self, thread: &str, terminals: &[Value], out: &mut CodecOutput) {
        for command in self.0.values_mut() {
            if command.thread == thread {
                command.is_listed = false;
            }
        }
        for terminal in terminals {
            let id = str_or_empty(&terminal["itemId"]);
            let command = self.0.entry(id.to_owned()).or_default();
            if command.handle.is_none() {
                let started = TaskEvent::Started {
                    command: string_or_empty(&terminal["command"]),
                };
                report(id, started, out);
                report(id, TaskEvent::Output(command.output.clone()), out);
            }
            command.thread = thread.to_owned();
            command.handle = Some(terminal["processId"].clone());
            command.is_listed = true;
        }
        // Codex never reports the end of a command that was interrupted while it awaited approval.
        self.0
            .retain(|_, command| command.thread != thread || command.handle.is_some());
    }

    pub(super) fn on_ended(&mut self, item: &Value, out: &mut CodecOutput) {
        let id = str_or_empty(&item["id"]);
        let Some(command) = self.0.remove(id) else {
            return;
        };
        if command.handle.is_none() {
            return;
        }
        // Only the final output includes what the command printed right at its start.
        if let Some(output) = item["aggregatedOutput"].as_str() {
            report(id, TaskEvent::Output(output.to_owned()), out);
        }
        let status = match str_or_empty(&item["status"]) {
            "completed" => TaskStatus::Completed,
            _ if command.is_stopping => TaskStatus::Stopped,
            _ => TaskStatus::Failed,
        };
        report(id, TaskEvent::Ended(status), out);
    }

    /// Asks Codex to terminate a background command.
    pub(super) fn stop(&mut self, id: &str, client: &mut ThreadClient, out: &mut CodecOutput) {
        let Some(command) = self.0.get_mut(id) else {
            return;
        };
        command.is_stopping = true;
        if let Some(handle) = &command.handle {
            let params = json!({"threadId": command.thread, "processId": handle});
            let method = "thread/backgroundTerminals/terminate";
            client.request(RequestPurpose::Stop, method, params, out);
        }
    }
}

fn report(id: &str, event: TaskEvent, out: &mut CodecOutput) {
    out.events.push(AgentEvent::Task {
        id: id.to_owned(),
        event,
    });
}
