//! The model and the reasoning effort of the session's next turn. Codex takes both as parameters of
//! each turn, so a choice needs no request of its own and applies from the next turn.

use std::mem;

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice, Launch};

use super::turn::TurnState;
use crate::CodecOutput;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

/// The model and the effort level that are sent to Codex with each turn.
#[derive(Default)]
pub(super) struct ModelSettings {
    model: String,
    /// The effort, whether the user chose it or the thread had it. `None` is the model's default.
    effort: Option<String>,
    /// Whether the user chose another model or effort during the running turn.
    has_changed_in_turn: bool,
    /// Whether each turn must name its collaboration mode, which is Codex's term for planning or
    /// not planning. A thread keeps that mode, so this stays set once the thread has had one.
    sends_collaboration_mode: bool,
}

impl ModelSettings {
    /// Creates the settings from the model and effort that the user chose, or else from those of
    /// the `thread` that Codex opened.
    pub(super) fn new(launch: &Launch, thread: &Value) -> Self {
        let own = Self::of_thread(thread);
        Self {
            model: launch.model.clone().unwrap_or(own.model),
            effort: launch.effort.clone().or(own.effort),
            ..own
        }
    }

    /// Creates the settings from those of a `thread` that Codex has opened.
    pub(super) fn of_thread(thread: &Value) -> Self {
        Self {
            model: string_or_empty(&thread["model"]),
            effort: thread["reasoningEffort"].as_str().map(str::to_owned),
            has_changed_in_turn: false,
            sends_collaboration_mode: thread["collaborationMode"]["mode"] == "plan",
        }
    }

    pub(super) fn model(&self) -> &str {
        &self.model
    }

    pub(super) fn effort(&self) -> Option<&str> {
        self.effort.as_deref()
    }

    /// Whether the effort level was taken from the `thread` that Codex opened, although the session
    /// now uses another model. That model may not support the effort level.
    pub(super) fn has_effort_of_other_model(&self, launch: &Launch, thread: &Value) -> bool {
        self.model != str_or_empty(&thread["model"]) && self.effort != launch.effort
    }

    /// Whether [`apply`](Self::apply) needs Codex's list of models for this choice.
    pub(super) fn needs_model_list(&self, choice: &Choice) -> bool {
        matches!(choice, Choice::Model(_) | Choice::DefaultEffort) && self.effort.is_some()
    }

    /// Applies a choice of model or effort. `models` is the reply to `model/list`, or null if the
    /// choice does not need that list.
    pub(super) fn apply(
        &mut self,
        choice: Choice,
        models: &Value,
        turn: &TurnState,
        out: &mut CodecOutput,
    ) {
        match &choice {
            Choice::Model(model) => {
                self.model.clone_from(model);
                self.drop_unsupported_effort(models);
            }
            Choice::Effort(effort) => self.effort = Some(effort.clone()),
            Choice::DefaultEffort => self.reset_effort(models),
            // Permission modes are applied by `PermissionState`.
            Choice::Mode(_) => return,
        }
        self.has_changed_in_turn |= turn.is_running();
        out.events.push(AgentEvent::ChoiceApplied(choice));
    }

    /// Resets the effort if the model does not support it, because Codex would send it regardless.
    /// The engine does this for an effort that the user chose, but it does not know of an effort
    /// that came from Codex's configuration or from the thread.
    pub(super) fn drop_unsupported_effort(&mut self, models: &Value) {
        let Some(model) = self.find_model(models) else {
            return;
        };
        let is_supported = array_or_empty(&model["supportedReasoningEfforts"])
            .iter()
            .any(|effort| effort["reasoningEffort"].as_str() == self.effort.as_deref());
        if !is_supported {
            self.reset_effort(models);
        }
    }

    /// Returns the settings as parameters of `turn/start`.
    pub(super) fn turn_params(&mut self, is_planning: bool) -> Value {
        let model = (!self.model.is_empty()).then_some(&self.model);
        let mut params = json!({"model": model, "effort": self.effort});
        self.sends_collaboration_mode |= is_planning;
        if self.sends_collaboration_mode {
            params["collaborationMode"] = json!({
                "mode": if is_planning { "plan" } else { "default" },
                "settings": {"model": model, "reasoning_effort": self.effort},
            });
        }
        params
    }

    /// Tells the board that the prompt cache is useless, if the user chose another model or effort
    /// during the turn that has just ended. That turn kept renewing its cache, but the next turn
    /// cannot use the cache.
    pub(super) fn on_turn_completed(&mut self, out: &mut CodecOutput) {
        if mem::take(&mut self.has_changed_in_turn) {
            out.events.push(AgentEvent::PrefixChanged);
        }
    }

    /// Switches to the model's default effort. That default has to be named, because a turn without
    /// an effort keeps the thread's. If Codex lists no default, only a collaboration mode can clear
    /// the thread's effort.
    fn reset_effort(&mut self, models: &Value) {
        let default = self
            .find_model(models)
            .and_then(|model| model["defaultReasoningEffort"].as_str());
        self.sends_collaboration_mode |= default.is_none() && self.effort.is_some();
        self.effort = default.map(str::to_owned);
    }

    fn find_model<'a>(&self, models: &'a Value) -> Option<&'a Value> {
        array_or_empty(&models["data"])
            .iter()
            .find(|model| model["model"] == self.model)
    }
}
