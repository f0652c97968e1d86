//! The model, effort and permission mode that the user chooses while the thread is open.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice};
use smoor_core::notices::Notice;

use super::modes::{Mode, OwnSettings};
use super::{Protocol, Purpose};
use crate::Translation;

impl Protocol {
    /// A model or an effort goes with the next turn. A mode is chosen once Codex has accepted it.
    pub(super) fn choose(&mut self, choice: Choice, out: &mut Translation) {
        match choice.clone() {
            Choice::Model(model) => self.model = model,
            Choice::Effort(effort) => self.effort = Some(effort),
            Choice::DefaultEffort => self.reset_effort(),
            Choice::Mode(id) => {
                match Mode::named(&id) {
                    Ok(mode) => self.read_settings(Purpose::SettingsFor(mode), out),
                    Err(refusal) => out.events.push(AgentEvent::NotChosen(choice, refusal.to_string())),
                }
                return;
            }
        }
        self.has_chosen_in_turn |= self.turn.is_some();
        out.events.push(AgentEvent::Chosen(choice));
    }

    /// A turn with no effort keeps the thread's effort. Only a collaboration mode can unset it.
    pub(super) fn reset_effort(&mut self) {
        (self.effort, self.names_collaboration_mode) = (None, true);
    }

    pub(super) fn read_settings(&mut self, purpose: Purpose, out: &mut Translation) {
        self.wire.ask(purpose, "config/read", json!({"cwd": self.launch.folder}), out);
    }

    pub(super) fn request_mode(&mut self, mode: Mode, config: &Value, out: &mut Translation) {
        let mut params = mode.update_params(&OwnSettings::new(config, self.trust.level()));
        params["threadId"] = json!(self.launch.id);
        self.wire.ask(Purpose::Mode { mode, settings: params.clone() }, "thread/settings/update", params, out);
    }

    pub(super) fn enter_mode(&mut self, mode: Mode, settings: &Value, out: &mut Translation) {
        self.permissions.update(settings);
        (self.mode, self.is_planning) = (Some(mode), mode == Mode::PLAN);
        if self.turn.is_some() {
            let text = "The running turn keeps its permissions. The new mode applies from the next turn.";
            out.events.push(AgentEvent::Notice(Notice::info(text)));
        }
        self.report_permissions(out);
        out.events.push(AgentEvent::Chosen(Choice::Mode(mode.id().to_owned())));
    }

    /// Planning changes no permission, so the next turn only has to name the default collaboration mode.
    pub(super) fn finish_planning(&mut self, out: &mut Translation) {
        self.is_planning = false;
        if self.mode == Some(Mode::PLAN) {
            self.mode = Some(Mode::DEFAULT);
            out.events.push(AgentEvent::Chosen(Choice::Mode(Mode::DEFAULT.id().to_owned())));
        }
        self.report_permissions(out);
    }

    /// A running turn keeps the permissions that it began with, so a change is reported when the turn ends.
    pub(super) fn report_permissions(&mut self, out: &mut Translation) {
        if self.turn.is_none() {
            self.is_sandboxed = self.permissions.is_sandboxed();
            out.events.push(AgentEvent::Permissions(self.permissions.describe(self.mode, self.is_planning)));
        }
    }
}
