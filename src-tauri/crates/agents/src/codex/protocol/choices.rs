//! The model, effort and permission mode that the user chooses while the thread is open.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice};
use smoor_core::notices::Notice;

use super::modes::{Mode, OwnSettings};
use super::{Protocol, Purpose, offers};
use crate::CodecOutput;
use crate::common::json::array_or_empty;

impl Protocol {
    /// A model or an effort goes with the next turn. A mode is chosen once Codex has accepted it.
    pub(super) fn choose(&mut self, choice: Choice, out: &mut CodecOutput) {
        match &choice {
            Choice::Model(_) | Choice::DefaultEffort if self.effort.is_some() => {
                self.list_efforts(Purpose::EffortsFor(choice), out);
            }
            _ => self.apply_choice(choice, &Value::Null, out),
        }
    }

    /// `models` is Codex's list of models, if the choice needed it.
    pub(super) fn apply_choice(&mut self, choice: Choice, models: &Value, out: &mut CodecOutput) {
        match choice.clone() {
            Choice::Model(model) => {
                self.model = model;
                self.drop_unsupported_effort(models);
            }
            Choice::Effort(effort) => self.effort = Some(effort),
            Choice::DefaultEffort => self.reset_effort(models),
            Choice::Mode(id) => {
                match Mode::named(&id) {
                    Ok(Mode::PLAN) => self.start_planning(out),
                    Ok(mode) => self.read_settings(Purpose::SettingsFor(mode), out),
                    Err(refusal) => out
                        .events
                        .push(AgentEvent::ChoiceRejected(choice, refusal.to_string())),
                }
                return;
            }
        }
        self.has_chosen_in_turn |= self.turn.is_some();
        out.events.push(AgentEvent::ChoiceApplied(choice));
    }

    pub(super) fn list_efforts(&mut self, purpose: Purpose, out: &mut CodecOutput) {
        self.wire
            .ask(purpose, offers::MODELS, json!({"includeHidden": true}), out);
    }

    /// Codex would send the thread's effort to a model that lacks it. The engine resets only an effort that the
    /// user chose, and this covers one that came from the settings or from the thread.
    pub(super) fn drop_unsupported_effort(&mut self, models: &Value) {
        let Some(model) = self.model_in(models) else {
            return;
        };
        let mut efforts = array_or_empty(&model["supportedReasoningEfforts"]).iter();
        if !efforts.any(|effort| effort["reasoningEffort"].as_str() == self.effort.as_deref()) {
            self.reset_effort(models);
        }
    }

    /// A turn with no effort keeps the thread's, so the model's default is named. If Codex lists none, only a
    /// collaboration mode can unset the effort.
    fn reset_effort(&mut self, models: &Value) {
        let default = self
            .model_in(models)
            .and_then(|model| model["defaultReasoningEffort"].as_str());
        self.names_collaboration_mode |= default.is_none() && self.effort.is_some();
        self.effort = default.map(str::to_owned);
    }

    fn model_in<'a>(&self, models: &'a Value) -> Option<&'a Value> {
        array_or_empty(&models["data"])
            .iter()
            .find(|model| model["model"] == self.model)
    }

    pub(super) fn read_settings(&mut self, purpose: Purpose, out: &mut CodecOutput) {
        self.wire.ask(
            purpose,
            "config/read",
            json!({"cwd": self.launch.folder}),
            out,
        );
    }

    pub(super) fn request_mode(&mut self, mode: Mode, config: &Value, out: &mut CodecOutput) {
        let mut params = mode.update_params(&OwnSettings::new(config, self.trust.level()));
        params["threadId"] = json!(self.launch.id);
        self.wire.ask(
            Purpose::Mode {
                mode,
                settings: params.clone(),
            },
            "thread/settings/update",
            params,
            out,
        );
    }

    pub(super) fn enter_mode(&mut self, mode: Mode, settings: &Value, out: &mut CodecOutput) {
        self.permissions.update(settings);
        (self.mode, self.is_planning) = (Some(mode), false);
        if self.turn.is_some() {
            let text =
                "The running turn keeps its permissions. The new mode applies from the next turn.";
            out.events.push(AgentEvent::Notice(Notice::info(text)));
        }
        self.report_permissions(out);
        out.events.push(AgentEvent::ChoiceApplied(Choice::Mode(
            mode.id().to_owned(),
        )));
    }

    /// Planning changes no permission, so the next turn only has to name the collaboration mode.
    fn start_planning(&mut self, out: &mut CodecOutput) {
        self.is_planning = true;
        self.report_permissions(out);
        out.events.push(AgentEvent::ChoiceApplied(Choice::Mode(
            Mode::PLAN.id().to_owned(),
        )));
    }

    /// The session returns to the mode that it had before it planned, if one was chosen.
    pub(super) fn finish_planning(&mut self, out: &mut CodecOutput) {
        self.is_planning = false;
        let chosen = self
            .mode
            .map(|mode| AgentEvent::ChoiceApplied(Choice::Mode(mode.id().to_owned())));
        out.events.push(chosen.unwrap_or(AgentEvent::ModeCleared));
        self.report_permissions(out);
    }

    /// A running turn keeps the permissions that it began with, so a change is reported when the turn ends.
    pub(super) fn report_permissions(&mut self, out: &mut CodecOutput) {
        if self.turn.is_none() {
            self.is_sandboxed = self.permissions.is_sandboxed();
            out.events.push(AgentEvent::Permissions(
                self.permissions.describe(self.mode, self.is_planning),
            ));
        }
    }
}
