//! Commands that are running. One that is still listed after its turn has become a background task.

use std::collections::HashMap;

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{self, OUTPUT_BYTES, TaskNews, TaskStatus};

use super::prompts::text;

/// By item.
#[derive(Default)]
pub(super) struct Commands(HashMap<String, Command>);

#[derive(Default)]
struct Command {
    output: String,
    /// Codex's handle on it, once it is in the background. That is no pid.
    process: Option<Value>,
    is_being_stopped: bool,
}

impl Commands {
    pub(super) fn listed(&mut self, terminals: &[Value]) -> Vec<AgentEvent> {
        let mut events = Vec::new();
        for terminal in terminals {
            let id = text(&terminal["itemId"]);
            let command = self.0.entry(id.to_owned()).or_default();
            if command.process.replace(terminal["processId"].clone()).is_none() {
                let started = TaskNews::Started { command: text(&terminal["command"]).to_owned() };
                events.extend([started, TaskNews::Output(command.output.clone())].map(|news| task(id, news)));
            }
        }
        events
    }

    pub(super) fn printed(&mut self, id: &str, more: &str) -> Option<AgentEvent> {
        let command = self.0.entry(id.to_owned()).or_default();
        command.output = tasks::end(&format!("{}{more}", command.output), OUTPUT_BYTES);
        command.process.as_ref().map(|_| task(id, TaskNews::Output(command.output.clone())))
    }

    pub(super) fn ended(&mut self, item: &Value) -> Vec<AgentEvent> {
        let id = text(&item["id"]);
        let Some(command) = self.0.remove(id).filter(|command| command.process.is_some()) else { return Vec::new() };
        let status = match (command.is_being_stopped, text(&item["status"])) {
            (_, "completed") => TaskStatus::Completed,
            (true, _) => TaskStatus::Stopped,
            (false, _) => TaskStatus::Failed,
        };
        // What it printed right at its start is only here.
        let output = item["aggregatedOutput"].as_str().map(|all| TaskNews::Output(all.to_owned()));
        output.into_iter().chain([TaskNews::Ended(status)]).map(|news| task(id, news)).collect()
    }

    /// Returns the handle by which to stop it.
    pub(super) fn stopping(&mut self, id: &str) -> Option<Value> {
        let command = self.0.get_mut(id)?;
        command.is_being_stopped = true;
        command.process.clone()
    }
}

fn task(id: &str, news: TaskNews) -> AgentEvent {
    AgentEvent::Task { id: id.to_owned(), news }
}
