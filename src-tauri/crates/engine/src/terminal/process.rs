//! The state of the process in a terminal, and when the user's keys may reach it.

use std::time::Duration;

use smoor_agents::TerminalEvent;
use tokio::sync::broadcast;
use tokio::time::Instant;

use super::keys::{Key, MAX_WAITING_BYTES};
use super::standing::{Stage, Standing};

/// How long after a UI first drew it is taken to be showing a dialog, if it has reported neither a
/// dialog nor that it is ready. Otherwise a dialog that no agent reports could never be answered.
const UNREPORTED_DIALOG_DELAY: Duration = Duration::from_secs(8);
/// The pause in the user's typing after which a key counts as a response to a dialog that has just
/// appeared, and no longer as a part of what the user was typing blind.
const TYPING_PAUSE: Duration = Duration::from_millis(500);
/// How long a dialog must have been on the screen before a key can be a response to it.
const REACTION_TIME: Duration = Duration::from_millis(300);
/// How long after a dialog has appeared every key counts as a response to it.
const DIALOG_NOTICED_AFTER: Duration = Duration::from_secs(2);

/// What the user's keys can reach.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Gate {
    /// Keys are held.
    Closed,
    /// New keys reach a dialog that the UI shows before it is ready. Held keys stay held.
    Dialog,
    /// The UI is ready.
    Open,
}

/// The terminal UI that runs in a terminal's pseudo-terminal.
pub(super) struct Process {
    phase: ProcessPhase,
    /// Whether the UI's last report of its state said that it waits for the user's answer.
    is_blocked: bool,
    /// The time from which the UI is taken to be showing an unreported dialog.
    overdue_at: Option<Instant>,
    is_overdue: bool,
    /// Whether the UI is taken to be showing an unreported dialog. It never is while a message is
    /// held, because the UI may only be slow, and the rest of the message would overtake its start.
    has_presumed_dialog: bool,
    /// When the UI's open dialog or prompt appeared.
    dialog_since: Option<Instant>,
    /// The keys and answers that have not been written to the pseudo-terminal.
    input: Vec<u8>,
    events: broadcast::Sender<TerminalEvent>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ProcessPhase {
    Starting,
    Ready,
    /// Smoor is stopping the process, and no longer shows its output.
    Frozen,
    /// The process has exited by itself, and the last of its output is being read.
    Exited,
}

impl Process {
    pub(super) fn new(events: broadcast::Sender<TerminalEvent>) -> Self {
        Self {
            phase: ProcessPhase::Starting,
            is_blocked: false,
            overdue_at: None,
            is_overdue: false,
            has_presumed_dialog: false,
            dialog_since: None,
            input: Vec::new(),
            events,
        }
    }

    pub(super) fn is_frozen(&self) -> bool {
        self.phase == ProcessPhase::Frozen
    }

    pub(super) fn is_alive(&self) -> bool {
        matches!(self.phase, ProcessPhase::Starting | ProcessPhase::Ready)
    }

    pub(super) fn set_phase(&mut self, phase: ProcessPhase) {
        self.phase = phase;
    }

    pub(super) fn gate(&self, standing: &Standing) -> Gate {
        match self.phase {
            _ if standing.stage == Stage::Stopping => Gate::Closed,
            ProcessPhase::Ready => Gate::Open,
            ProcessPhase::Starting
                if self.is_blocked || self.has_presumed_dialog || standing.has_dialog =>
            {
                Gate::Dialog
            }
            _ => Gate::Closed,
        }
    }

    /// Whether the agent has said that it waits for the user's answer.
    pub(super) fn has_reported_prompt(&self, standing: &Standing) -> bool {
        self.is_blocked || standing.has_prompt
    }

    /// Whether a key could answer a dialog or a prompt, reported or not.
    pub(super) fn has_dialog(&self) -> bool {
        self.dialog_since.is_some()
    }

    /// Takes note of the time, and of the appearance or disappearance of a dialog or a prompt.
    pub(super) fn update(&mut self, standing: &Standing, has_held_message: bool, now: Instant) {
        if self.overdue_at.take_if(|time| *time <= now).is_some() {
            self.is_overdue = true;
        }
        self.has_presumed_dialog = self.is_overdue && !has_held_message;
        let has_dialog = match self.gate(standing) {
            Gate::Closed => false,
            Gate::Dialog => true,
            Gate::Open => self.has_reported_prompt(standing),
        };
        self.dialog_since = has_dialog.then(|| self.dialog_since.unwrap_or(now));
    }

    /// Returns when [`update`](Self::update) must next be called.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.overdue_at
            .filter(|_| self.phase == ProcessPhase::Starting)
    }

    /// Whether the UI has been on the screen for long without becoming ready.
    pub(super) fn is_overdue(&self) -> bool {
        self.is_overdue && self.phase == ProcessPhase::Starting
    }

    /// Whether a key that is pressed now is meant for the open dialog. `first_frame` is when the
    /// key's client was first sent the screen.
    pub(super) fn has_shown_dialog(
        &self,
        first_frame: Option<Instant>,
        last_held_key: Option<Instant>,
        now: Instant,
    ) -> bool {
        let times = self.dialog_since.zip(first_frame);
        times.is_some_and(|(opened, first_frame)| {
            let shown = opened.max(first_frame);
            let has_paused = last_held_key.is_none_or(|time| now >= time + TYPING_PAUSE);
            (has_paused && now >= shown + REACTION_TIME) || now >= shown + DIALOG_NOTICED_AFTER
        })
    }

    /// Notes that the UI has put its first text on the screen.
    pub(super) fn note_first_text(&mut self, now: Instant) {
        self.overdue_at = Some(now + UNREPORTED_DIALOG_DELAY);
    }

    /// Takes a report of the UI's state, in which colons separate `key=value` fields.
    pub(super) fn report_status(&mut self, payload: String) {
        let is_about_task = payload.split(':').any(|field| field.starts_with("id="));
        if !is_about_task {
            self.is_blocked = payload.split(':').any(|field| field == "state=blocked");
        }
        self.events.send(TerminalEvent::Status(payload)).ok();
    }

    /// Queues the user's keys, and tells the agent's codec about them.
    pub(super) fn write_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        let mut typed = Vec::new();
        for key in keys {
            self.input.extend(&key.bytes);
            if key.is_typed() {
                typed.extend(&key.bytes);
            }
        }
        self.announce(typed);
    }

    /// Queues keys that were held, and tells the agent's codec about them.
    pub(super) fn write_held(&mut self, typed: Vec<u8>) {
        self.input.extend(&typed);
        self.announce(typed);
    }

    /// Queues the answers to the UI's queries. A UI that reads no input loses them.
    pub(super) fn write_answers(&mut self, answers: &str) {
        if self.input.len() < MAX_WAITING_BYTES {
            self.input.extend(answers.as_bytes());
        }
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.input.len()
    }

    pub(super) fn take_input(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.input)
    }

    fn announce(&self, typed: Vec<u8>) {
        if !typed.is_empty() {
            self.events.send(TerminalEvent::Typed(typed)).ok();
        }
    }
}
