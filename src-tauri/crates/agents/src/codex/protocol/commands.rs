//! Commands that are running. One that is still listed after its turn has become a background task.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{self, OUTPUT_BYTES, TaskEvent, TaskStatus};

use crate::common::json::str_or_empty;

/// By item.
#[derive(Default)]
pub(super) struct Commands(HashMap<String, Command>);

#[derive(Default)]
struct Command {
    thread: String,
    output: String,
    /// Codex's handle on it, once it is in the background. That is no pid.
    process: Option<Value>,
    is_listed: bool,
    is_being_stopped: bool,
}

impl Commands {
    pub(super) fn started(&mut self, thread: &str, id: &str) {
        self.0.entry(id.to_owned()).or_default().thread = thread.to_owned();
    }

    /// Those that may have one running.
    pub(super) fn threads(&self) -> BTreeSet<String> {
        self.0
            .values()
            .map(|command| command.thread.clone())
            .filter(|thread| !thread.is_empty())
            .collect()
    }

    pub(super) fn in_background(&self) -> usize {
        self.0.values().filter(|command| command.is_listed).count()
    }

    /// Takes all that a thread has running, between its turns.
    pub(super) fn listed(&mut self, thread: &str, terminals: &[Value]) -> Vec<AgentEvent> {
        let mut events = Vec::new();
        self.0
            .values_mut()
            .filter(|command| command.thread == thread)
            .for_each(|command| command.is_listed = false);
        for terminal in terminals {
            let id = str_or_empty(&terminal["itemId"]);
            let command = self.0.entry(id.to_owned()).or_default();
            (command.thread, command.is_listed) = (thread.to_owned(), true);
            if command
                .process
                .replace(terminal["processId"].clone())
                .is_none()
            {
                let started = TaskEvent::Started {
                    command: str_or_empty(&terminal["command"]).to_owned(),
                };
                events.extend(
                    [started, TaskEvent::Output(command.output.clone())].map(|news| task(id, news)),
                );
            }
        }
        // One that was interrupted while it waited for approval never ends.
        self.0
            .retain(|_, command| command.thread != thread || command.process.is_some());
        events
    }

    pub(super) fn printed(&mut self, id: &str, more: &str) -> Option<AgentEvent> {
        let command = self.0.entry(id.to_owned()).or_default();
        command.output = tasks::tail(&format!("{}{more}", command.output), OUTPUT_BYTES);
        command
            .process
            .as_ref()
            .map(|_| task(id, TaskEvent::Output(command.output.clone())))
    }

    pub(super) fn ended(&mut self, item: &Value) -> Vec<AgentEvent> {
        let id = str_or_empty(&item["id"]);
        let Some(command) = self
            .0
            .remove(id)
            .filter(|command| command.process.is_some())
        else {
            return Vec::new();
        };
        let status = match (command.is_being_stopped, str_or_empty(&item["status"])) {
            (_, "completed") => TaskStatus::Completed,
            (true, _) => TaskStatus::Stopped,
            (false, _) => TaskStatus::Failed,
        };
        // What it printed right at its start is only here.
        let output = item["aggregatedOutput"]
            .as_str()
            .map(|all| TaskEvent::Output(all.to_owned()));
        output
            .into_iter()
            .chain([TaskEvent::Ended(status)])
            .map(|news| task(id, news))
            .collect()
    }

    /// Returns its thread, and the handle by which to stop it.
    pub(super) fn stopping(&mut self, id: &str) -> Option<(String, Value)> {
        let command = self.0.get_mut(id)?;
        command.is_being_stopped = true;
        Some((command.thread.clone(), command.process.clone()?))
    }
}

fn task(id: &str, news: TaskEvent) -> AgentEvent {
    AgentEvent::Task {
        id: id.to_owned(),
        event: news,
    }
}
