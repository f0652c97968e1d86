//! The work that outlives a turn: background tasks and scheduled prompts.
//!
//! The UI's status reports announce each task as it starts and ends, but forget the tasks when the
//! user opens another conversation. The complete lists come with the end of each finished turn.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde::Deserialize;
use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{TaskEvent, TaskStatus};

use super::wire::{BackgroundTask, Command};
use crate::CodecOutput;
use crate::claude::protocol::{CronJob, ScheduledPrompts, task_status};
use crate::common::markup::inside;

/// The tools with which the model changes its scheduled prompts.
const SCHEDULING_TOOLS: [&str; 3] = ["CronCreate", "CronDelete", "ScheduleWakeup"];

/// Tracks what would be lost in the background if the process were stopped.
pub(super) struct BackgroundWork {
    running: BTreeSet<String>,
    /// The tasks that have ended since the session was last idle, with the status to report if
    /// Claude Code gives none.
    ended: BTreeMap<String, TaskStatus>,
    scheduled: ScheduledPrompts,
    schedule: ScheduleKnowledge,
}

/// Whether the list of scheduled prompts is up to date.
#[derive(PartialEq)]
enum ScheduleKnowledge {
    Current,
    Stale,
    /// The list has been asked for, and has not arrived or was refused.
    Requested,
}

impl BackgroundWork {
    pub(super) fn new(may_have_scheduled_prompts: bool) -> Self {
        Self {
            running: BTreeSet::new(),
            ended: BTreeMap::new(),
            scheduled: ScheduledPrompts::default(),
            schedule: if may_have_scheduled_prompts {
                ScheduleKnowledge::Stale
            } else {
                ScheduleKnowledge::Current
            },
        }
    }

    /// The number of tasks and scheduled prompts. An unknown list of scheduled prompts counts as
    /// one more, so that the session is not parked.
    pub(super) fn count(&self) -> u32 {
        let unknown = usize::from(self.schedule == ScheduleKnowledge::Requested);
        let count = self.running.len() + self.scheduled.count() + unknown;
        u32::try_from(count).unwrap_or(u32::MAX)
    }

    pub(super) fn is_running(&self, id: &str) -> bool {
        self.running.contains(id)
    }

    pub(super) fn start_task(&mut self, id: String, description: String, out: &mut CodecOutput) {
        self.ended.remove(&id);
        if self.running.insert(id.clone()) {
            let event = TaskEvent::Started {
                command: description,
            };
            out.events.push(AgentEvent::Task { id, event });
        }
    }

    /// Notes that a task has ended. How it ended is not known until its notification arrives.
    pub(super) fn end_task(&mut self, id: &str) {
        if let Some(id) = self.running.take(id) {
            self.ended.insert(id, TaskStatus::Completed);
        }
    }

    /// Reports how a task has ended, if `text` is the notification that tells the model so.
    pub(super) fn note_notification(&mut self, text: &str, out: &mut CodecOutput) {
        let status = inside(text, "status");
        if text.starts_with("<task-notification>") && !status.is_empty() {
            self.finish_task(inside(text, "task-id"), task_status(status), out);
        }
    }

    /// Reports that a task has ended with this status.
    pub(super) fn finish_task(&mut self, id: &str, status: TaskStatus, out: &mut CodecOutput) {
        self.running.remove(id);
        self.ended.insert(id.to_owned(), status);
        let (id, event) = (id.to_owned(), TaskEvent::Ended(status));
        out.events.push(AgentEvent::Task { id, event });
    }

    /// Reports the end of the tasks for which no notification has come.
    pub(super) fn report_ended_tasks(&mut self, out: &mut CodecOutput) {
        for (id, status) in mem::take(&mut self.ended) {
            let event = TaskEvent::Ended(status);
            out.events.push(AgentEvent::Task { id, event });
        }
    }

    /// Replaces both lists with those that Claude Code gives at the end of a turn. A status report
    /// can overtake those lists, so a task that is known to have ended does not start again.
    pub(super) fn replace(
        &mut self,
        tasks: Vec<BackgroundTask>,
        crons: &[CronJob],
        out: &mut CodecOutput,
    ) {
        for id in self.running.clone() {
            if !tasks.iter().any(|task| task.id == id) {
                self.end_task(&id);
            }
        }
        for task in tasks {
            if !self.ended.contains_key(&task.id) {
                self.start_task(task.id, task.description, out);
            }
        }
        self.scheduled.replace(crons, out);
        self.schedule = ScheduleKnowledge::Current;
    }

    pub(super) fn note_tool_call(&mut self, tool: &str) {
        if SCHEDULING_TOOLS.contains(&tool) {
            self.forget_schedule();
        }
    }

    /// Notes that the scheduled prompts may have changed.
    pub(super) fn forget_schedule(&mut self) {
        self.schedule = ScheduleKnowledge::Stale;
    }

    /// Asks for the scheduled prompts if they may have changed. The request is a tool call, which
    /// runs the user's hooks, and so is not made without a reason.
    pub(super) fn refresh_schedule(&mut self, out: &mut CodecOutput) {
        if self.schedule == ScheduleKnowledge::Stale {
            self.schedule = ScheduleKnowledge::Requested;
            Command::ListCrons.send(out);
        }
    }

    /// Handles the result of the request for the scheduled prompts. If the request has failed, as
    /// when a hook denies it, the list stays unknown until the next turn ends.
    pub(super) fn set_schedule(&mut self, result: &Value, out: &mut CodecOutput) {
        let Ok(crons) = Vec::<CronJob>::deserialize(&result["result"]["jobs"]) else {
            return;
        };
        self.scheduled.replace(&crons, out);
        if self.schedule == ScheduleKnowledge::Requested {
            self.schedule = ScheduleKnowledge::Current;
        }
    }
}
