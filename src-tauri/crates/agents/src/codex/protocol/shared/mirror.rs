//! Keeps the thread's settings the same in Smoor and in the terminal UI.
//!
//! The thread is the one place for them: a choice in Smoor is written to the thread at once, from
//! where the UI takes it, and a change by the UI becomes the session's choice. So no turn has to name
//! any setting.

use serde_json::{Value, json};
use smoor_core::agent::Choice;

use super::Stage;
use crate::CodecOutput;
use crate::codex::protocol::Protocol;
use crate::codex::protocol::client::RequestPurpose;
use crate::common::json::string_or_empty;

/// The settings that a turn could name.
#[derive(Clone, PartialEq, Default)]
struct TurnSettings {
    model: String,
    effort: Option<String>,
    is_planning: bool,
}

/// The thread's model, effort and plan mode, as Codex has them and as it is about to have them.
#[derive(Default)]
pub(super) struct SettingsMirror {
    reported: TurnSettings,
    expected: TurnSettings,
}

impl TurnSettings {
    /// Reads the reply that opens a thread, or the settings in a notification.
    fn of(settings: &Value) -> Self {
        let effort = settings.get("effort").or(settings.get("reasoningEffort"));
        Self {
            model: string_or_empty(&settings["model"]),
            effort: effort.and_then(Value::as_str).map(str::to_owned),
            is_planning: settings["collaborationMode"]["mode"] == "plan",
        }
    }

    fn chosen(protocol: &Protocol) -> Self {
        Self {
            model: protocol.settings.model().to_owned(),
            effort: protocol.settings.effort().map(str::to_owned),
            is_planning: protocol.permissions.is_planning(),
        }
    }
}

impl SettingsMirror {
    /// Creates the mirror of the thread that Codex describes in `reply`.
    pub(super) fn of(reply: &Value) -> Self {
        let settings = TurnSettings::of(reply);
        Self {
            reported: settings.clone(),
            expected: settings,
        }
    }

    /// Writes Smoor's choices to the thread, unless the thread has them.
    pub(super) fn publish(&mut self, protocol: &mut Protocol, out: &mut CodecOutput) {
        let chosen = TurnSettings::chosen(protocol);
        if protocol.stage != Stage::Ready || chosen == self.expected {
            return;
        }
        // Only a collaboration mode can clear the effort, so it carries all three settings.
        let mode = json!({
            "mode": if chosen.is_planning { "plan" } else { "default" },
            "settings": {"model": chosen.model, "reasoning_effort": chosen.effort},
        });
        let params = json!({"threadId": protocol.client.thread(), "collaborationMode": mode});
        let client = &mut protocol.client;
        client.request(
            RequestPurpose::Unawaited,
            "thread/settings/update",
            params,
            out,
        );
        self.expected = chosen;
    }

    /// Makes whatever the UI has changed in the thread's `settings` the session's choice. Returns
    /// whether the UI has changed anything.
    pub(super) fn adopt(
        &mut self,
        settings: &Value,
        protocol: &mut Protocol,
        out: &mut CodecOutput,
    ) -> bool {
        let (new, old) = (TurnSettings::of(settings), &self.reported);
        let expected = &mut self.expected;
        let turn = &protocol.turn;
        let mut has_changed = protocol.permissions.adopt_change(settings, out);
        if new.model != old.model && new.model != expected.model {
            has_changed = true;
            expected.model.clone_from(&new.model);
            let choice = Choice::Model(new.model.clone());
            protocol.settings.apply(choice, &Value::Null, turn, out);
        }
        if new.effort != old.effort && new.effort != expected.effort {
            has_changed = true;
            expected.effort.clone_from(&new.effort);
            let choice = new
                .effort
                .clone()
                .map_or(Choice::DefaultEffort, Choice::Effort);
            protocol.settings.apply(choice, &Value::Null, turn, out);
        }
        if new.is_planning != old.is_planning && new.is_planning != expected.is_planning {
            has_changed = true;
            expected.is_planning = new.is_planning;
            if new.is_planning {
                protocol.permissions.begin_planning(turn, out);
            } else {
                protocol.permissions.finish_planning(turn, out);
            }
        }
        protocol.usage.on_settings_reported(settings);
        self.reported = new;
        has_changed
    }
}
