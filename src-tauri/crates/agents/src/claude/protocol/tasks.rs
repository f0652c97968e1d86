//! Background commands and subagents. Claude Code tells of one in three frames: the tool call has
//! its command, a list shows that it outlives the turn, and a third ties the two together.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{TaskEvent, TaskStatus};

use super::frames::{Cron, Listed};

/// A task starts a moment after its call.
const CALLS_REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Tasks {
    /// The latest calls that had a command, by their ids.
    calls: VecDeque<(String, String)>,
    /// By task, its command if it has one.
    started: HashMap<String, Option<String>>,
    /// By task, its description.
    listed: BTreeMap<String, String>,
    crons: Vec<String>,
}

impl Tasks {
    pub(super) fn running(&self) -> impl Iterator<Item = &String> {
        self.listed.keys()
    }

    pub(super) fn note_calls(&mut self, message: &Value) {
        let call = |block: &Value| {
            Some((
                block["id"].as_str()?.to_owned(),
                block["input"]["command"].as_str()?.to_owned(),
            ))
        };
        self.calls.extend(
            message["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(call),
        );
        self.calls
            .drain(..self.calls.len().saturating_sub(CALLS_REMEMBERED));
    }

    pub(super) fn start(&mut self, task: String, call: Option<String>) -> Option<AgentEvent> {
        let command = self
            .calls
            .iter()
            .find(|(id, _)| Some(id) == call.as_ref())
            .map(|(_, command)| command.clone());
        self.started.insert(task.clone(), command);
        self.announce(&task)
    }

    /// `None` if the list is as it was. It is repeated with each status.
    pub(super) fn list(&mut self, tasks: Vec<Listed>) -> Option<Vec<AgentEvent>> {
        let before = std::mem::replace(
            &mut self.listed,
            tasks
                .into_iter()
                .map(|it| (it.task_id, it.description))
                .collect(),
        );
        let new = self.running().filter(|task| !before.contains_key(*task));
        (!before.keys().eq(self.running()))
            .then(|| new.filter_map(|task| self.announce(task)).collect())
    }

    pub(super) fn list_crons(&mut self, crons: &[Cron]) -> Vec<AgentEvent> {
        let before = std::mem::replace(
            &mut self.crons,
            crons.iter().map(|cron| cron.id.clone()).collect(),
        );
        let scheduled = |Cron {
                             id,
                             schedule,
                             prompt,
                         }: &Cron| {
            (
                id.clone(),
                TaskEvent::Scheduled {
                    what: format!("At {schedule}: {prompt}"),
                },
            )
        };
        let new = crons
            .iter()
            .filter(|cron| !before.contains(&cron.id))
            .map(scheduled);
        let ended = before
            .iter()
            .filter(|id| !self.crons.contains(id))
            .map(|id| (id.clone(), TaskEvent::Ended(TaskStatus::Completed)));
        new.chain(ended)
            .map(|(id, news)| AgentEvent::Task { id, event: news })
            .collect()
    }

    pub(super) fn end(&mut self, task: String, status: &str) -> AgentEvent {
        self.started.remove(&task);
        let status = match status {
            "completed" => TaskStatus::Completed,
            "stopped" | "killed" => TaskStatus::Stopped,
            _ => TaskStatus::Failed,
        };
        AgentEvent::Task {
            id: task,
            event: TaskEvent::Ended(status),
        }
    }

    fn announce(&self, task: &str) -> Option<AgentEvent> {
        let (command, description) = (self.started.get(task)?, self.listed.get(task)?);
        let command = command.as_ref().unwrap_or(description).clone();
        Some(AgentEvent::Task {
            id: task.to_owned(),
            event: TaskEvent::Started { command },
        })
    }
}
