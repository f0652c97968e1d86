//! Background tasks: commands and subagents that outlive a turn, and scheduled prompts.
//!
//! Claude Code describes a background command in three frames. The tool call has the command line,
//! the list of background tasks shows that the command outlives the turn, and a `task_started`
//! frame links the call to the task. A task is reported once the last two have both arrived.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem;

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{TaskEvent, TaskStatus};

use super::frames::{BackgroundTask, CronJob};
use crate::CodecOutput;
use crate::common::json::array_or_empty;

/// How many recent tool calls are remembered, in order to find the command line of a background
/// task. A task starts a moment after its call, so few are needed.
const MAX_RECENT_CALLS: usize = 64;

/// Combines the frames about background tasks into task events.
#[derive(Default)]
pub(super) struct TaskTracker {
    /// The id and the command line of each recent tool call that has a command, oldest first.
    recent_calls: VecDeque<(String, String)>,
    /// The command line of each background task that has started, by task id. A subagent has no
    /// command line.
    started: HashMap<String, Option<String>>,
    /// The description of each task in the latest list of background tasks, by task id.
    running: BTreeMap<String, String>,
    scheduled: ScheduledPrompts,
}

/// The scheduled prompts that a process last listed.
#[derive(Default)]
pub(in crate::claude) struct ScheduledPrompts {
    ids: Vec<String>,
}

impl TaskTracker {
    /// The ids of the background tasks that are running.
    pub(super) fn running(&self) -> impl Iterator<Item = &String> {
        self.running.keys()
    }

    /// Remembers the command lines of the tool calls in an assistant message.
    pub(super) fn note_tool_calls(&mut self, message: &Value) {
        for block in array_or_empty(&message["content"]) {
            if let Some(id) = block["id"].as_str()
                && let Some(command) = block["input"]["command"].as_str()
            {
                if self.recent_calls.len() == MAX_RECENT_CALLS {
                    self.recent_calls.pop_front();
                }
                self.recent_calls
                    .push_back((id.to_owned(), command.to_owned()));
            }
        }
    }

    pub(super) fn start(&mut self, task_id: String, call_id: Option<&str>, out: &mut CodecOutput) {
        let command = self
            .recent_calls
            .iter()
            .find(|(id, _)| Some(id.as_str()) == call_id)
            .map(|(_, command)| command.clone());
        self.started.insert(task_id.clone(), command);
        self.report_start_if_known(&task_id, out);
    }

    /// Replaces the list of running background tasks, and returns whether it has changed. Claude
    /// Code repeats the list with every status.
    pub(super) fn update_running(
        &mut self,
        tasks: Vec<BackgroundTask>,
        out: &mut CodecOutput,
    ) -> bool {
        let current = tasks
            .into_iter()
            .map(|task| (task.task_id, task.description));
        let previous = mem::replace(&mut self.running, current.collect());
        for task_id in self.running() {
            if !previous.contains_key(task_id) {
                self.report_start_if_known(task_id, out);
            }
        }
        !previous.keys().eq(self.running())
    }

    pub(super) fn update_scheduled(&mut self, jobs: &[CronJob], out: &mut CodecOutput) {
        self.scheduled.replace(jobs, out);
    }

    pub(super) fn end(&mut self, task_id: String, status: &str, out: &mut CodecOutput) {
        self.started.remove(&task_id);
        report(task_id, TaskEvent::Ended(task_status(status)), out);
    }

    /// Reports the start of a background task, once Claude Code has both announced the start and
    /// listed the task as running.
    fn report_start_if_known(&self, task_id: &str, out: &mut CodecOutput) {
        if let Some(command) = self.started.get(task_id)
            && let Some(description) = self.running.get(task_id)
        {
            let command = command.as_ref().unwrap_or(description).clone();
            report(task_id.to_owned(), TaskEvent::Started { command }, out);
        }
    }
}

impl ScheduledPrompts {
    pub(in crate::claude) fn count(&self) -> usize {
        self.ids.len()
    }

    /// Replaces the list of scheduled prompts, and reports those that are new or gone.
    pub(in crate::claude) fn replace(&mut self, jobs: &[CronJob], out: &mut CodecOutput) {
        let current = jobs.iter().map(|job| job.id.clone()).collect();
        let previous = mem::replace(&mut self.ids, current);
        for job in jobs {
            if !previous.contains(&job.id) {
                let what = format!("At {}: {}", job.schedule, job.prompt);
                report(job.id.clone(), TaskEvent::Scheduled { what }, out);
            }
        }
        for id in previous {
            if !self.ids.contains(&id) {
                report(id, TaskEvent::Ended(TaskStatus::Completed), out);
            }
        }
    }
}

/// Converts Claude Code's word for how a background task has ended.
pub(in crate::claude) fn task_status(status: &str) -> TaskStatus {
    match status {
        "completed" => TaskStatus::Completed,
        "stopped" | "killed" => TaskStatus::Stopped,
        _ => TaskStatus::Failed,
    }
}

fn report(id: String, event: TaskEvent, out: &mut CodecOutput) {
    out.events.push(AgentEvent::Task { id, event });
}
