//! An agent's to-do list, and the step of that list which is in progress.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::conversation::{Todo, TodoStatus, headline};

/// The step of an agent's to-do list that is in progress.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PlanStep {
    pub text: String,
    /// The step's place in the agent's to-do list, counted from 1.
    pub number: usize,
    /// The number of steps in the agent's to-do list.
    pub total: usize,
}

/// A change that an agent makes to its to-do list. Some agents send the whole list each time, and
/// others change one step by its id.
#[derive(Debug, Clone, PartialEq)]
pub enum PlanChange {
    Replaced(Vec<Todo>),
    StepAdded { id: String, text: String },
    StatusChanged { id: String, status: TodoStatus },
    StepRemoved { id: String },
}

/// An agent's to-do list, as far as its changes have been seen.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The steps in order, each with its id if it has one.
    steps: Vec<(Option<String>, Todo)>,
    /// Whether the running turn has changed the to-do list. A list that an earlier turn has left
    /// unfinished may have nothing to do with the running turn, and is not shown.
    is_in_use: bool,
}

impl Plan {
    pub(super) fn apply(&mut self, change: PlanChange) {
        self.is_in_use = true;
        match change {
            PlanChange::Replaced(todos) => {
                self.steps = todos.into_iter().map(|todo| (None, todo)).collect();
            }
            PlanChange::StepAdded { id, text } => {
                // A step that follows a completed list begins a new list.
                if self
                    .todos()
                    .all(|todo| todo.status == TodoStatus::Completed)
                {
                    self.steps.clear();
                }
                let status = TodoStatus::Pending;
                self.steps.push((Some(id), Todo { text, status }));
            }
            PlanChange::StatusChanged { id, status } => {
                if let Some(index) = self.index_of(&id) {
                    self.steps[index].1.status = status;
                }
            }
            PlanChange::StepRemoved { id } => {
                if let Some(index) = self.index_of(&id) {
                    self.steps.remove(index);
                }
            }
        }
    }

    /// Hides the to-do list until the agent changes it again, because the list may not apply to the
    /// next turn.
    pub(super) fn set_aside(&mut self) {
        self.is_in_use = false;
    }

    pub(super) fn current_step(&self) -> Option<PlanStep> {
        let (todo, number) = self
            .todos()
            .zip(1..)
            .find(|(todo, _)| self.is_in_use && todo.status == TodoStatus::InProgress)?;
        Some(PlanStep {
            text: headline(&todo.text),
            number,
            total: self.steps.len(),
        })
    }

    fn todos(&self) -> impl Iterator<Item = &Todo> {
        self.steps.iter().map(|(_, todo)| todo)
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.steps
            .iter()
            .position(|(step_id, _)| step_id.as_deref() == Some(id))
    }
}
