//! What an agent is doing at this moment of its turn.
//!
//! A hosted agent's codec and an external agent's transcript both yield [`ActivityEvent`]s. An
//! [`ActivityTracker`] turns those events into the [`CurrentActivity`] that a card shows.

mod plan;

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::plan::{PlanChange, PlanStep};

use self::plan::Plan;
use crate::conversation::{clip, headline};
use crate::fallback::or_fallback;

/// The most characters that are kept of an action's detail, such as its command or file path. The
/// detail is shortened further for display, once a path has been made relative.
const MAX_DETAIL_CHARACTERS: usize = 1_000;
/// The most unfinished actions, such as tool calls, that are tracked for one agent. The limit is
/// needed because an agent may never report the end of an action.
const MAX_OPEN_ACTIONS: usize = 64;

/// What a session's agent is doing in its running turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CurrentActivity {
    #[serde(deserialize_with = "or_fallback")]
    pub kind: ActivityKind,
    /// One short line, such as the command, the file's path or the reason for a retry.
    pub detail: Option<String>,
    #[ts(type = "string")]
    pub since: Timestamp,
    /// The step of the agent's to-do list that is in progress.
    pub step: Option<PlanStep>,
}

/// The kind of work that an agent is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    /// The agent is waiting for the model, or the model is reasoning.
    Thinking,
    /// The model is writing a reply.
    Writing,
    Command,
    Editing,
    Reading,
    Searching,
    /// The agent is using any other tool.
    Tool,
    /// The agent is waiting for its subagents.
    Subagents,
    /// A request has failed, and the agent is repeating it.
    Retrying,
    /// The agent is replacing the conversation's history with a summary.
    Compacting,
}

/// One piece of an agent's work, such as a tool call or a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentAction {
    id: String,
    kind: ActivityKind,
    detail: Option<String>,
}

/// A change in what an agent is doing.
#[derive(Debug, Clone, PartialEq)]
pub enum ActivityEvent {
    TurnStarted,
    TurnEnded,
    /// The agent has begun an action. Older actions may continue in the background.
    Started(AgentAction),
    /// The model has asked for an action, such as a tool call, which the agent begins only after
    /// its unfinished actions have ended.
    Requested(AgentAction),
    /// The agent is waiting for more output from its latest shell command. The id is that of the
    /// tool call which does the waiting.
    AwaitingCommand(String),
    /// The action that has this id has ended.
    Ended(String),
    /// A model request has failed for this reason, and the agent is repeating the request.
    Retrying(String),
    /// The model has answered, so any retries are over.
    Responded,
    Plan(PlanChange),
}

/// Works out what an agent is doing at the moment, from the events of its turns.
#[derive(Debug, Default)]
pub struct ActivityTracker {
    /// When the turn began or an action last ended. This is `None` between turns.
    thinking_since: Option<Timestamp>,
    /// The agent's actions, such as tool calls, that have not ended. The last one is shown to the
    /// user.
    open: Vec<OpenAction>,
    latest_command: Option<OpenAction>,
    retry: Option<OpenAction>,
    plan: Plan,
}

#[derive(Debug, Clone)]
struct OpenAction {
    action: AgentAction,
    since: Timestamp,
    /// Whether the action begins only when the actions before it have ended.
    is_waiting: bool,
}

impl AgentAction {
    /// Creates a piece of an agent's work, such as a tool call. `detail` is its command, path or
    /// the like, and can be empty.
    pub fn new(id: &str, kind: ActivityKind, detail: &str) -> Self {
        let detail = detail.trim();
        Self {
            id: id.to_owned(),
            kind,
            detail: (!detail.is_empty()).then(|| clip(detail, MAX_DETAIL_CHARACTERS)),
        }
    }
}

impl OpenAction {
    fn new(action: AgentAction, since: Timestamp) -> Self {
        Self {
            action,
            since,
            is_waiting: false,
        }
    }
}

impl CurrentActivity {
    /// Creates the activity "thinking", which is shown for a turn about which nothing more is
    /// known.
    pub(crate) fn thinking(since: Timestamp) -> Self {
        Self {
            kind: ActivityKind::Thinking,
            detail: None,
            since,
            step: None,
        }
    }

    /// Shortens the activity's detail, such as a command, to one line for display. A file's path is
    /// made relative to `folder`.
    pub(crate) fn shortened(mut self, folder: Option<&Path>) -> Self {
        let is_path = matches!(self.kind, ActivityKind::Editing | ActivityKind::Reading);
        self.detail = self.detail.map(|detail| {
            let relative = folder
                .filter(|_| is_path)
                .and_then(|folder| Path::new(&detail).strip_prefix(folder).ok()?.to_str());
            headline(relative.unwrap_or(&detail))
        });
        self
    }

    /// Makes the activity begin no earlier than `resumed_at`, so that its duration leaves out the
    /// time that the agent spent waiting for the user.
    pub(crate) fn not_before(mut self, resumed_at: Option<Timestamp>) -> Self {
        self.since = self.since.max(resumed_at.unwrap_or(self.since));
        self
    }
}

impl ActivityTracker {
    pub fn is_in_turn(&self) -> bool {
        self.thinking_since.is_some()
    }

    /// Updates what the agent is doing from an event that happened at the time `at`. Any work
    /// implies that a turn is running, because a transcript may be read from the middle of a turn.
    pub fn apply(&mut self, event: ActivityEvent, at: Timestamp) {
        self.thinking_since.get_or_insert(at);
        match event {
            ActivityEvent::TurnStarted => self.reset(Some(at)),
            ActivityEvent::TurnEnded => self.reset(None),
            ActivityEvent::Started(action) => self.open(OpenAction::new(action, at)),
            ActivityEvent::Requested(action) => self.open(OpenAction {
                is_waiting: !self.open.is_empty(),
                ..OpenAction::new(action, at)
            }),
            ActivityEvent::AwaitingCommand(id) => self.await_command(id, at),
            ActivityEvent::Ended(id) => self.end(&id, at),
            ActivityEvent::Retrying(reason) => {
                let action = AgentAction::new("", ActivityKind::Retrying, &reason);
                let since = self.retry.as_ref().map_or(at, |retry| retry.since);
                self.retry = Some(OpenAction::new(action, since));
            }
            ActivityEvent::Responded => self.retry = None,
            ActivityEvent::Plan(change) => self.plan.apply(change),
        }
    }

    /// What the agent is doing, or `None` between turns.
    pub fn current(&self) -> Option<CurrentActivity> {
        let mut activity = CurrentActivity::thinking(self.thinking_since?);
        activity.step = self.plan.current_step();
        if let Some(shown) = self.retry.as_ref().or(self.open.last()) {
            activity.kind = shown.action.kind;
            activity.since = shown.since;
            activity.detail = match activity.kind {
                ActivityKind::Subagents => self.subagent_names(),
                _ => shown.action.detail.clone(),
            };
        }
        Some(activity)
    }

    fn reset(&mut self, thinking_since: Option<Timestamp>) {
        self.thinking_since = thinking_since;
        self.open.clear();
        self.latest_command = None;
        self.retry = None;
        self.plan.set_aside();
    }

    fn open(&mut self, new: OpenAction) {
        self.retry = None;
        self.open.retain(|open| open.action.id != new.action.id);
        if self.open.len() == MAX_OPEN_ACTIONS {
            self.open.remove(0);
        }
        if new.action.kind == ActivityKind::Command {
            self.latest_command = Some(new.clone());
        }
        let position = if new.is_waiting { 0 } else { self.open.len() };
        self.open.insert(position, new);
    }

    fn await_command(&mut self, id: String, at: Timestamp) {
        let unknown = || OpenAction::new(AgentAction::new("", ActivityKind::Command, ""), at);
        let mut command = self.latest_command.take().unwrap_or_else(unknown);
        command.action.id = id;
        self.open(command);
    }

    fn end(&mut self, id: &str, at: Timestamp) {
        let Some(index) = self.open.iter().position(|open| open.action.id == id) else {
            return;
        };
        self.open.remove(index);
        self.thinking_since = Some(at);
        // Subagents run side by side, so each has been working since it was requested.
        if let Some(next) = self.open.last_mut()
            && next.is_waiting
            && next.action.kind != ActivityKind::Subagents
        {
            next.is_waiting = false;
            next.since = at;
        }
    }

    fn subagent_names(&self) -> Option<String> {
        let names: Vec<&str> = self
            .open
            .iter()
            .rev()
            .filter(|open| open.action.kind == ActivityKind::Subagents)
            .filter_map(|open| open.action.detail.as_deref())
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}
