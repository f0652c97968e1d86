//! An agent's background tasks: the commands, subagents and scheduled prompts that outlive a turn.

use serde::{Deserialize, Serialize};
use strum::Display;
use ts_rs::TS;

use crate::fallback::or_fallback;

/// The size limit for the list of one session's background tasks. Even with the longest commands,
/// 448 running tasks fit.
pub(crate) const MAX_BYTES: usize = 256 << 10;
/// How many bytes of the end of a background task's output are kept, as long as the session's task
/// list is within its size limit.
pub const OUTPUT_BYTES: usize = 4 << 10;
/// How much of the start of a task's command is kept.
const COMMAND_BYTES: usize = 512;
/// The bytes that each background task counts for against the size limit of its session's task
/// list, in addition to its texts.
const ENTRY_OVERHEAD_BYTES: usize = 32;
const ELLIPSIS: &str = "…";

/// A command, subagent or scheduled prompt that an agent runs in the background.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Task {
    pub id: String,
    pub command: String,
    #[serde(deserialize_with = "or_fallback")]
    pub status: TaskStatus,
    /// The end of the task's output.
    pub output: String,
    /// Whether the task is a prompt that the agent has scheduled for itself.
    #[serde(default)]
    pub is_timer: bool,
}

/// Whether a background task is running, or how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Running,
    Completed,
    Failed,
    Stopped,
    /// A task status that only a newer engine knows. Only a client can have this value; see
    /// [`crate::fallback`].
    #[serde(skip)]
    Unknown,
}

/// A change in a background task, as the agent reports it.
#[derive(Debug, Clone, PartialEq)]
pub enum TaskEvent {
    Started {
        command: String,
    },
    /// The agent has scheduled a prompt for itself.
    Scheduled {
        what: String,
    },
    /// All of the task's output so far, or the end of that output.
    Output(String),
    Ended(TaskStatus),
}

/// A session's background tasks, oldest first, within a fixed size. A task that has ended stays in
/// the list until its space is needed.
#[derive(Debug, Default)]
pub struct TaskList(Vec<Task>);

impl TaskList {
    pub fn all(&self) -> &[Task] {
        &self.0
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.running().any(|task| task.id == id)
    }

    pub fn is_timer(&self, id: &str) -> bool {
        self.running().any(|task| task.id == id && task.is_timer)
    }

    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.0
            .iter()
            .filter(|task| task.status == TaskStatus::Running)
    }

    /// Returns how many bytes the task counts for against the size limit of the session's task
    /// list.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Task::bytes).sum()
    }

    /// Applies an event to the background task with this id. If the list has no room for a new
    /// task, the task is left out of the list, although the agent runs it.
    pub fn apply(&mut self, id: String, event: TaskEvent) {
        match event {
            TaskEvent::Started { command } => self.start(id, &command, false),
            TaskEvent::Scheduled { what } => self.start(id, &what, true),
            TaskEvent::Output(text) => {
                if let Some(task) = self.find_mut(&id) {
                    task.output = tail(&text, OUTPUT_BYTES);
                }
            }
            TaskEvent::Ended(status) => {
                if let Some(task) = self.find_mut(&id) {
                    task.end(status);
                }
            }
        }
        self.make_room();
    }

    /// Marks all running tasks as stopped, once the agent's process has ended.
    pub(crate) fn mark_all_stopped(&mut self) {
        for task in &mut self.0 {
            task.end(TaskStatus::Stopped);
        }
    }

    fn find_mut(&mut self, id: &str) -> Option<&mut Task> {
        self.0.iter_mut().find(|task| task.id == id)
    }

    /// Lists a task as running. A task that has ended can start again, as when a subagent is given
    /// more work.
    fn start(&mut self, id: String, command: &str, is_timer: bool) {
        if self.is_running(&id) {
            return;
        }
        self.0.retain(|task| task.id != id);
        let task = Task {
            id,
            command: shorten_command(command),
            status: TaskStatus::Running,
            output: String::new(),
            is_timer,
        };
        let needed: usize = self
            .running()
            .chain([&task])
            .map(Task::bytes_without_output)
            .sum();
        if needed <= MAX_BYTES {
            self.0.push(task);
        }
    }

    /// Shrinks the task list to [`MAX_BYTES`]: first drops the oldest tasks that have ended, and
    /// then shortens the output of the rest to equal shares.
    fn make_room(&mut self) {
        let mut excess = self.bytes().saturating_sub(MAX_BYTES);
        self.0.retain(|task| {
            if excess == 0 || task.status == TaskStatus::Running {
                return true;
            }
            excess = excess.saturating_sub(task.bytes());
            false
        });
        if excess > 0 {
            let fixed: usize = self.0.iter().map(Task::bytes_without_output).sum();
            let share = (MAX_BYTES - fixed) / self.0.len();
            for task in &mut self.0 {
                task.output = tail(&task.output, share);
            }
        }
    }
}

impl Task {
    /// Gives a running task its final status. A task that has ended keeps the status that it has.
    fn end(&mut self, status: TaskStatus) {
        if self.status == TaskStatus::Running {
            self.status = status;
        }
    }

    fn bytes(&self) -> usize {
        self.bytes_without_output() + self.output.len()
    }
    fn bytes_without_output(&self) -> usize {
        ENTRY_OVERHEAD_BYTES + self.id.len() + self.command.len()
    }
}

fn shorten_command(text: &str) -> String {
    if text.len() <= COMMAND_BYTES {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(COMMAND_BYTES - ELLIPSIS.len());
    format!("{}{ELLIPSIS}", &text[..end])
}

/// Returns the end of `text`, within `bytes`. If the text is shortened, it starts with an ellipsis.
pub fn tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let Some(room) = bytes.checked_sub(ELLIPSIS.len()) else {
        return String::new();
    };
    let start = text.ceil_char_boundary(text.len() - room);
    format!("{ELLIPSIS}{}", &text[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: usize) -> String {
        format!("exec-{number:036}")
    }

    fn start(tasks: &mut TaskList, number: usize) {
        tasks.apply(
            id(number),
            TaskEvent::Started {
                command: "x".repeat(100_000),
            },
        );
        tasks.apply(
            id(number),
            TaskEvent::Output("語".repeat(10_000) + "the end"),
        );
        assert!(tasks.bytes() <= MAX_BYTES);
    }

    #[test]
    fn a_huge_command_keeps_its_start_and_huge_output_keeps_its_end() {
        let mut tasks = TaskList::default();
        start(&mut tasks, 0);
        let Task {
            command, output, ..
        } = &tasks.all()[0];
        assert!(command.len() == COMMAND_BYTES && command.ends_with("x…"));
        assert!(
            output.len() <= OUTPUT_BYTES
                && output.starts_with("…語")
                && output.ends_with("the end")
        );
    }

    #[test]
    fn a_full_list_omits_a_new_task_until_another_task_ends() {
        let mut tasks = TaskList::default();
        for number in 0..449 {
            start(&mut tasks, number);
        }
        assert!(
            (0..448).all(|number| tasks.is_running(&id(number))) && !tasks.is_running(&id(448))
        );

        tasks.apply(id(7), TaskEvent::Ended(TaskStatus::Completed));
        start(&mut tasks, 448);
        assert_eq!(
            (
                tasks.is_running(&id(448)),
                tasks.running().count(),
                tasks.all().len()
            ),
            (true, 448, 448)
        );
    }

    #[test]
    fn ended_tasks_are_dropped_only_as_needed_and_output_fills_the_remaining_room() {
        let mut tasks = TaskList::default();
        for number in 0..100 {
            start(&mut tasks, number);
            tasks.apply(id(number), TaskEvent::Ended(TaskStatus::Completed));
        }
        assert_eq!((tasks.all().len(), &tasks.all()[0].id), (56, &id(44)));
        for number in 100..200 {
            start(&mut tasks, number);
        }
        assert!(tasks.bytes() > MAX_BYTES * 99 / 100);
    }

    #[test]
    fn repeated_and_late_events_change_nothing() {
        let mut tasks = TaskList::default();
        let started = TaskEvent::Started {
            command: "make".into(),
        };
        let [failed, stopped] = [TaskStatus::Failed, TaskStatus::Stopped].map(TaskEvent::Ended);
        for event in [
            started.clone(),
            TaskEvent::Output("error".into()),
            started,
            failed,
            stopped,
        ] {
            tasks.apply(id(0), event);
        }
        assert_eq!(
            (&*tasks.all()[0].output, tasks.all()[0].status),
            ("error", TaskStatus::Failed)
        );
    }

    #[test]
    fn the_limit_counts_bytes_rather_than_tasks() {
        let mut tasks = TaskList::default();
        for number in 0..2_000 {
            let command = "sleep 9".into();
            tasks.apply(id(number), TaskEvent::Started { command });
        }
        assert_eq!(tasks.running().count(), 2_000);
    }
}
