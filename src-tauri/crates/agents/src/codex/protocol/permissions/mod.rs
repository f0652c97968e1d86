//! The session's permission mode: the one that the user chose, and the permissions that are in
//! force.
//!
//! A mode counts as chosen only when Codex has accepted its settings. A running turn keeps the
//! permissions with which it began, so a change is reported when that turn ends.

mod in_force;
mod modes;
mod sandbox;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, Choice, Launch};
use smoor_core::notices::Notice;

pub(super) use self::modes::Mode;
pub(crate) use self::modes::{CONFIGURED_MODE, permission_modes, terminal_arguments};
pub(super) use self::sandbox::ConfiguredPermissions;

use self::in_force::ThreadPermissions;
use super::client::{RequestPurpose, ThreadClient};
use super::rpc::RpcResult;
use super::turn::TurnState;
use crate::CodecOutput;
use crate::codex::trust;

/// Applies the user's choice of permission mode, and reports the thread's permissions.
pub(super) struct PermissionState {
    /// The permission mode that was chosen in Smoor. In plan mode, this is the mode that was chosen
    /// before plan mode.
    chosen_mode: Option<Mode>,
    is_planning: bool,
    /// The permissions that Codex will apply to the thread's next turn.
    thread: ThreadPermissions,
    /// Whether the running turn has a sandbox. Between turns, whether the next turn will have one.
    is_sandboxed: bool,
    /// The permissions that Smoor has last asked the thread to take. They tell Smoor's own change
    /// from one that a terminal UI has made.
    asked: Value,
}

impl PermissionState {
    pub(super) fn new(launch: &Launch) -> Result<Self, Refusal> {
        let parse = |id: &Option<String>| id.as_deref().map(Mode::from_id).transpose();
        let mode = parse(&launch.permission_mode)?;
        let is_planning = mode == Some(Mode::PLAN);
        Ok(Self {
            chosen_mode: if is_planning {
                parse(&launch.former_mode)?
            } else {
                mode
            },
            is_planning,
            thread: ThreadPermissions::default(),
            is_sandboxed: true,
            asked: Value::Null,
        })
    }

    pub(super) fn chosen_mode(&self) -> Option<Mode> {
        self.chosen_mode
    }

    pub(super) fn is_planning(&self) -> bool {
        self.is_planning
    }

    pub(super) fn is_sandboxed(&self) -> bool {
        self.is_sandboxed
    }

    /// Records the permissions of the thread that Codex has just opened. A thread that was left in
    /// plan mode stays in plan mode, unless the user has chosen another mode since.
    pub(super) fn on_thread_opened(&mut self, launch: &Launch, thread: &Value) {
        self.thread.update(thread);
        if launch.permission_mode.is_none() && thread["collaborationMode"]["mode"] == "plan" {
            self.is_planning = true;
        }
    }

    /// Begins switching the thread to the permission mode with this id.
    pub(super) fn choose(
        &mut self,
        id: &str,
        turn: &TurnState,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) {
        match Mode::from_id(id) {
            Ok(Mode::PLAN) => self.begin_planning(turn, out),
            Ok(mode) => client.read_config(RequestPurpose::ConfigForMode(mode), out),
            Err(refusal) => out.events.push(rejected(id, refusal.to_string())),
        }
    }

    /// Continues a change of mode, by sending the settings that `mode` has in this configuration.
    pub(super) fn on_config_read(
        &mut self,
        mode: Mode,
        result: RpcResult,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) {
        match result {
            Ok(config) => {
                let params = self.ask_for(mode, &config, client);
                let settings = params.clone();
                let purpose = RequestPurpose::ModeChange { mode, settings };
                client.request(purpose, "thread/settings/update", params, out);
            }
            Err(cause) => out.events.push(rejected(mode.id(), cause)),
        }
    }

    /// Returns the parameters of `thread/settings/update` that give the thread the chosen mode, or
    /// else the permissions of the user's configuration.
    pub(super) fn ask_for_chosen(&mut self, config: &Value, client: &ThreadClient) -> Value {
        self.ask_for(self.chosen_mode.unwrap_or(Mode::DEFAULT), config, client)
    }

    fn ask_for(&mut self, mode: Mode, config: &Value, client: &ThreadClient) -> Value {
        let trust = trust::configured_level(config, client.folder());
        self.asked = mode.update_params(&ConfiguredPermissions::new(config, trust));
        self.asked["threadId"] = json!(client.thread());
        self.asked.clone()
    }

    /// Drops the choice of the configured permissions, now that the thread has them. They may come
    /// from flags, and a later process without those flags must not widen them.
    pub(super) fn leave_default_to_thread(&mut self, out: &mut CodecOutput) {
        if self.chosen_mode == Some(Mode::DEFAULT) && !self.is_planning {
            self.chosen_mode = None;
            out.events.push(AgentEvent::ModeCleared);
        }
    }

    /// Takes over the permissions and the plan mode of an existing thread that the UI has opened.
    pub(super) fn adopt_existing(&mut self, thread: &Value) {
        self.thread = ThreadPermissions::of(thread);
        self.chosen_mode = None;
        self.is_planning = thread["collaborationMode"]["mode"] == "plan";
    }

    /// Takes over the permissions of a thread that the UI has started after another. The chosen
    /// mode stays, but such a thread does not plan.
    pub(super) fn adopt_successor(
        &mut self,
        thread: &Value,
        turn: &TurnState,
        out: &mut CodecOutput,
    ) {
        self.thread = ThreadPermissions::of(thread);
        if self.is_planning {
            self.finish_planning(turn, out);
        }
    }

    /// Makes the permissions in the thread's `settings` the session's choice, if the terminal UI
    /// has just changed them. Returns whether it has.
    pub(super) fn adopt_change(&mut self, settings: &Value, out: &mut CodecOutput) -> bool {
        let new = ThreadPermissions::of(settings);
        if new.is_like(&self.thread) || in_force::fulfils(settings, &self.asked) {
            return false;
        }
        self.asked = Value::Null;
        // The thread itself restores any permissions that no mode stands for.
        self.chosen_mode = new.preset();
        if !self.is_planning {
            out.events
                .push(self.chosen_mode.map_or(AgentEvent::ModeCleared, applied));
        }
        true
    }

    /// Finishes a change of mode, when Codex has accepted or rejected its `settings`.
    pub(super) fn on_mode_changed(
        &mut self,
        mode: Mode,
        settings: &Value,
        result: RpcResult,
        turn: &TurnState,
        out: &mut CodecOutput,
    ) {
        if let Err(cause) = result {
            out.events.push(rejected(mode.id(), cause));
            return;
        }
        self.thread.update(settings);
        self.chosen_mode = Some(mode);
        self.is_planning = false;
        if turn.is_running() {
            let text =
                "The new mode applies from the next turn. The current turn keeps its permissions.";
            out.events.push(AgentEvent::Notice(Notice::info(text)));
        }
        self.report(turn, out);
        out.events.push(applied(mode));
    }

    pub(super) fn on_settings_updated(
        &mut self,
        settings: &Value,
        turn: &TurnState,
        out: &mut CodecOutput,
    ) {
        self.thread.update(settings);
        self.report(turn, out);
    }

    /// Enters plan mode. Planning changes no permission, so the next turn only has to say that it
    /// plans.
    pub(super) fn begin_planning(&mut self, turn: &TurnState, out: &mut CodecOutput) {
        self.is_planning = true;
        self.report(turn, out);
        out.events.push(applied(Mode::PLAN));
    }

    /// Leaves plan mode, and returns to the mode that was chosen before it, if any.
    pub(super) fn finish_planning(&mut self, turn: &TurnState, out: &mut CodecOutput) {
        self.is_planning = false;
        out.events
            .push(self.chosen_mode.map_or(AgentEvent::ModeCleared, applied));
        self.report(turn, out);
    }

    /// Records that the user has granted access beyond the sandbox for the rest of the session.
    pub(super) fn note_grant(&mut self) {
        self.thread.note_grant();
    }

    /// Reports the next turn's permissions, unless a turn is still running with the previous ones.
    pub(super) fn report(&mut self, turn: &TurnState, out: &mut CodecOutput) {
        if !turn.is_running() {
            self.is_sandboxed = self.thread.is_sandboxed();
            let permissions = self.thread.describe(self.chosen_mode, self.is_planning);
            out.events.push(AgentEvent::Permissions(permissions));
        }
    }
}

fn applied(mode: Mode) -> AgentEvent {
    AgentEvent::ChoiceApplied(Choice::Mode(mode.id().to_owned()))
}

fn rejected(id: &str, cause: String) -> AgentEvent {
    AgentEvent::ChoiceRejected(Choice::Mode(id.to_owned()), cause)
}
