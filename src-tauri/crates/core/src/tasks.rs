//! The commands and subagents that outlive their turn.

use serde::{Deserialize, Serialize};
use strum::Display;
use ts_rs::TS;

use crate::fallback::or_fallback;

/// For all the tasks of one session. Even with the longest commands, 448 can run within it.
pub(crate) const MAX_BYTES: usize = 256 << 10;
/// Of a task's output, this much of the end is kept while there is room.
pub const OUTPUT_BYTES: usize = 4 << 10;
const COMMAND_BYTES: usize = 512;
const BYTES_AN_ENTRY: usize = 32;
const CUT: &str = "…";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Task {
    pub id: String,
    pub command: String,
    #[serde(deserialize_with = "or_fallback")]
    pub status: TaskStatus,
    /// The end of it.
    pub output: String,
    /// A prompt that the agent has scheduled for itself.
    #[serde(default)]
    pub is_timer: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Running,
    Completed,
    Failed,
    Stopped,
    /// A value from a newer engine. Only a client can have it; see [`crate::fallback`].
    #[serde(skip)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TaskEvent {
    Started {
        command: String,
    },
    Scheduled {
        what: String,
    },
    /// All of it so far, or its end.
    Output(String),
    Ended(TaskStatus),
}

/// Oldest first. What has ended stays in the list until its room is needed.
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

    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|task| task.bare_bytes() + task.output.len())
            .sum()
    }

    /// A new task for which there is no room is not listed. It runs all the same.
    pub fn apply(&mut self, id: String, news: TaskEvent) {
        let known = self.0.iter().position(|task| task.id == id);
        let is_timer = matches!(news, TaskEvent::Scheduled { .. });
        match (news, known) {
            // A subagent can be given more work.
            (TaskEvent::Started { command } | TaskEvent::Scheduled { what: command }, _)
                if !self.is_running(&id) =>
            {
                self.0.retain(|task| task.id != id);
                let task = Task {
                    id,
                    command: beginning(&command),
                    status: TaskStatus::Running,
                    output: String::new(),
                    is_timer,
                };
                if self
                    .running()
                    .chain([&task])
                    .map(Task::bare_bytes)
                    .sum::<usize>()
                    <= MAX_BYTES
                {
                    self.0.push(task);
                }
            }
            (TaskEvent::Output(text), Some(index)) => {
                self.0[index].output = tail(&text, OUTPUT_BYTES)
            }
            (TaskEvent::Ended(status), Some(index))
                if self.0[index].status == TaskStatus::Running =>
            {
                self.0[index].status = status
            }
            _ => {}
        }
        self.make_room();
    }

    pub(crate) fn mark_all_stopped(&mut self) {
        let running = self
            .0
            .iter_mut()
            .filter(|task| task.status == TaskStatus::Running);
        running.for_each(|task| task.status = TaskStatus::Stopped);
    }

    fn make_room(&mut self) {
        let mut excess = self.bytes().saturating_sub(MAX_BYTES);
        self.0.retain(|task| {
            let goes = excess > 0 && task.status != TaskStatus::Running;
            excess = excess.saturating_sub(if goes {
                task.bare_bytes() + task.output.len()
            } else {
                0
            });
            !goes
        });
        if excess > 0 {
            let share =
                (MAX_BYTES - self.0.iter().map(Task::bare_bytes).sum::<usize>()) / self.0.len();
            self.0
                .iter_mut()
                .for_each(|task| task.output = tail(&task.output, share));
        }
    }
}

impl Task {
    fn bare_bytes(&self) -> usize {
        BYTES_AN_ENTRY + self.id.len() + self.command.len()
    }
}

fn beginning(text: &str) -> String {
    if text.len() <= COMMAND_BYTES {
        text.to_owned()
    } else {
        format!(
            "{}{CUT}",
            &text[..text.floor_char_boundary(COMMAND_BYTES - CUT.len())]
        )
    }
}

/// At most the last `bytes` of a text.
pub fn tail(text: &str, bytes: usize) -> String {
    match bytes.checked_sub(CUT.len()) {
        _ if text.len() <= bytes => text.to_owned(),
        Some(room) => format!(
            "{CUT}{}",
            &text[text.ceil_char_boundary(text.len() - room)..]
        ),
        None => String::new(),
    }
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
    fn a_huge_command_keeps_its_beginning_and_huge_output_its_end() {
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
    fn at_the_bound_a_new_one_is_refused_until_another_has_ended() {
        let mut tasks = TaskList::default();
        (0..449).for_each(|number| start(&mut tasks, number));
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
    fn only_as_many_ended_ones_go_as_make_room_and_output_keeps_what_is_left() {
        let mut tasks = TaskList::default();
        for number in 0..100 {
            start(&mut tasks, number);
            tasks.apply(id(number), TaskEvent::Ended(TaskStatus::Completed));
        }
        assert_eq!((tasks.all().len(), &tasks.all()[0].id), (56, &id(44)));
        (100..200).for_each(|number| start(&mut tasks, number));
        assert!(tasks.bytes() > MAX_BYTES * 99 / 100);
    }

    #[test]
    fn word_that_is_repeated_or_late_changes_nothing() {
        let mut tasks = TaskList::default();
        let started = TaskEvent::Started {
            command: "make".into(),
        };
        let [failed, stopped] = [TaskStatus::Failed, TaskStatus::Stopped].map(TaskEvent::Ended);
        for news in [
            started.clone(),
            TaskEvent::Output("error".into()),
            started,
            failed,
            stopped,
        ] {
            tasks.apply(id(0), news);
        }
        assert_eq!(
            (&*tasks.all()[0].output, tasks.all()[0].status),
            ("error", TaskStatus::Failed)
        );
    }

    #[test]
    fn the_bound_is_in_bytes_and_not_in_entries() {
        let mut tasks = TaskList::default();
        (0..2_000).for_each(|number| {
            tasks.apply(
                id(number),
                TaskEvent::Started {
                    command: "sleep 9".into(),
                },
            )
        });
        assert_eq!(tasks.running().count(), 2_000);
    }
}
