//! The state of one session's terminal. It does no I/O, and is given the time.

use std::mem;
use std::time::Duration;

use smoor_api::{TerminalBytes, TerminalSize, TerminalTraits, TerminalUpdate};
use smoor_core::SessionId;
use tokio::time::Instant;

use super::clients::Clients;
use super::ended::Ended;
use super::keys::{HeldKeys, Key, KeyKind, MAX_WAITING_BYTES};
use super::process::{Gate, Process, ProcessPhase};
use super::screen::ScreenId;
use super::screens::Screens;
use super::standing::{Stage, Standing};

/// The shortest time between two reports to the board that the user is typing.
const TYPING_REPORT_INTERVAL: Duration = Duration::from_secs(1);
/// How long the status line says that a key was kept from a dialog. The line covers the dialog's
/// last row, so it does not stay.
const EARLY_KEY_NOTICE_TIME: Duration = Duration::from_secs(2);

/// One session's terminal: its screens, its clients, its process and the keys that wait for that.
///
/// After changing the state, call [`settle`](Self::settle), which draws the consequences.
pub(super) struct TerminalState {
    id: SessionId,
    standing: Standing,
    screens: Screens,
    clients: Clients,
    /// The process that has the latest screen, until the last of its output has been read.
    process: Option<Process>,
    /// Whether the process has exited by itself, and the board has yet to say what comes next.
    has_exited: bool,
    held: HeldKeys,
    last_held_key: Option<Instant>,
    /// Until when the status line says that a key came too early for the open dialog.
    early_key_notice: Option<Instant>,
    last_typing_report: Option<Instant>,
    /// Whether a request to start the session's UI is under way.
    is_waking: bool,
    /// Why the last request to start the session's UI was refused.
    wake_refusal: Option<String>,
    /// The line that the clients show while the agent takes no keys.
    status: Option<String>,
    /// Whether the terminal is kept for a client that has yet to attach.
    is_reserved: bool,
    ending: Option<Ended>,
}

/// What the task that serves a pseudo-terminal has to do next.
pub(super) struct PtyWork {
    pub(super) size: TerminalSize,
    /// When the state must next be [settled](TerminalState::settle).
    pub(super) deadline: Option<Instant>,
}

impl TerminalState {
    pub(super) fn new(id: SessionId, standing: Standing) -> Self {
        Self {
            id,
            status: Some(standing.stage.status_line()),
            standing,
            screens: Screens::new(),
            clients: Clients::default(),
            process: None,
            has_exited: false,
            held: HeldKeys::default(),
            last_held_key: None,
            early_key_notice: None,
            last_typing_report: None,
            is_waking: false,
            wake_refusal: None,
            is_reserved: false,
            ending: None,
        }
    }

    /// Applies what follows from the other changes to the state, and from the passing of time.
    pub(super) fn settle(&mut self, now: Instant) {
        if let Some(process) = self.process.as_mut().filter(|process| process.is_alive()) {
            process.update(&self.standing, self.held.has_message(), now);
            self.screens.latest_mut().resize(self.clients.size());
            let gate = process.gate(&self.standing);
            if gate != Gate::Closed {
                self.screens.mark_usable();
            }
            if process.has_reported_prompt(&self.standing) {
                self.held.keep_as_draft();
            } else if gate == Gate::Open {
                let marks_pastes = self.screens.latest().modes().has_bracketed_paste();
                let mut keys = Vec::new();
                self.held.deliver(now, marks_pastes, &mut keys);
                process.write_held(keys);
            }
        } else if self.standing.stage.is_at_rest() && !self.is_waking {
            // The user will not expect a message to be sent whenever the session next runs.
            self.held.keep_as_draft();
        }
        let has_dialog = self.process.as_ref().is_some_and(Process::has_dialog);
        self.early_key_notice = self
            .early_key_notice
            .filter(|until| has_dialog && now < *until);
        self.status = self.status_line();
        let scene = self.screens.scene(self.status.as_deref());
        for view in self.clients.views() {
            view.note_scene(&scene);
        }
    }

    fn gate(&self) -> Gate {
        let process = self.process.as_ref();
        process.map_or(Gate::Closed, |process| process.gate(&self.standing))
    }

    fn status_line(&self) -> Option<String> {
        let is_closed = self.gate() == Gate::Closed;
        if self.has_exited || (!is_closed && self.early_key_notice.is_none()) {
            return None;
        }
        let stage = &self.standing.stage;
        let mut line = match &self.wake_refusal {
            _ if !is_closed => "Your keys came too early for this dialog.".to_owned(),
            _ if self.is_waking && stage.is_at_rest() => Stage::Starting.status_line(),
            Some(refusal) => format!("{refusal} Press any key to try again."),
            None => stage.status_line(),
        };
        if self.held.has_message() {
            line.push_str(" What you have typed is kept.");
            if is_closed && self.process.as_ref().is_some_and(Process::is_overdue) {
                line.push_str(" To answer a dialog, first discard it with Ctrl+C.");
            }
        }
        Some(line)
    }

    // The session

    pub(super) fn id(&self) -> &SessionId {
        &self.id
    }

    pub(super) fn set_id(&mut self, id: SessionId) {
        self.id = id;
    }

    pub(super) fn set_standing(&mut self, standing: Standing) {
        if self.has_ended() {
            return;
        }
        if standing.stage != self.standing.stage {
            self.wake_refusal = None;
            if standing.stage.is_at_rest() || matches!(standing.stage, Stage::Queued { .. }) {
                self.has_exited = false;
            }
        }
        self.standing = standing;
    }

    /// Ends the terminal. Its clients are told once the last of its output has been read, and are
    /// given the held text. If there is no client, this returns that text for the caller to keep.
    pub(super) fn end(&mut self, ended: Ended) -> Option<String> {
        self.advance_process(self.screens.latest().id(), ProcessPhase::Frozen);
        self.ending.get_or_insert(ended);
        if !self.clients.is_empty() {
            return None;
        }
        mem::take(&mut self.held).text()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// Whether the terminal's last process has exited by itself.
    pub(super) fn has_exited(&self) -> bool {
        self.has_exited
    }

    /// Keeps the terminal, and prepares it, for a client that is about to attach.
    pub(super) fn reserve(&mut self, size: TerminalSize, traits: TerminalTraits) {
        self.clients.expect(size, traits);
        self.is_reserved = true;
    }

    pub(super) fn cancel_reservation(&mut self) {
        self.is_reserved = false;
    }

    /// Whether a client that attaches later should find this terminal, rather than a new one.
    pub(super) fn is_worth_keeping(&self) -> bool {
        let is_in_use =
            !self.clients.is_empty() || !self.screens.is_unused() || self.held.has_message();
        self.is_reserved || (is_in_use && !self.has_ended())
    }

    // Waking

    /// Whether the session has no terminal UI and none is on its way. If so, the caller must ask
    /// for one, and then call [`finish_waking`](Self::finish_waking).
    pub(super) fn begin_waking(&mut self) -> bool {
        let needs_wake = match self.standing.stage {
            Stage::Queued { .. } | Stage::Starting => false,
            Stage::Running => !self.process.as_ref().is_some_and(Process::is_alive),
            _ => true,
        };
        let begins = needs_wake && !self.is_waking && !self.has_ended();
        if begins {
            (self.is_waking, self.wake_refusal) = (true, None);
        }
        begins
    }

    pub(super) fn finish_waking(&mut self, refusal: Option<String>) {
        self.is_waking = false;
        self.wake_refusal = refusal.filter(|_| self.standing.stage.is_at_rest());
    }

    pub(super) fn is_chat(&self) -> bool {
        self.standing.is_chat
    }

    /// Whether the session's process is on its way out, so that it is too early to ask for another.
    pub(super) fn is_winding_down(&self) -> bool {
        match self.standing.stage {
            _ if self.has_ended() => false,
            Stage::Stopping | Stage::Switching => true,
            Stage::Running => !self.process.as_ref().is_some_and(Process::is_alive),
            _ => false,
        }
    }

    // The process

    /// Gives a new process an empty screen. Returns that screen's id, by which the process is
    /// known.
    pub(super) fn begin_process(&mut self, process: Process) -> ScreenId {
        self.process = Some(process);
        self.has_exited = false;
        self.screens.begin(self.clients.size())
    }

    pub(super) fn size(&self) -> TerminalSize {
        self.clients.size()
    }

    pub(super) fn has_held_message(&self) -> bool {
        self.held.has_message()
    }

    pub(super) fn advance_process(&mut self, screen: ScreenId, phase: ProcessPhase) {
        if let Some(process) = self.process_of(screen).filter(|process| process.is_alive()) {
            process.set_phase(phase);
            self.has_exited = phase == ProcessPhase::Exited;
        }
    }

    /// Notes that the last of a process's output has been read.
    pub(super) fn remove_process(&mut self, screen: ScreenId) {
        if self.process_of(screen).is_some() {
            self.process = None;
        }
    }

    pub(super) fn process_output(&mut self, screen: ScreenId, output: &[u8], now: Instant) {
        let is_current = screen == self.screens.latest().id();
        let is_shown = |process: &&mut Process| is_current && !process.is_frozen();
        let Some(process) = self.process.as_mut().filter(is_shown) else {
            return;
        };
        let traits = self.clients.traits();
        let mut processed = self.screens.latest_mut().process(output, traits);
        process.write_answers(&processed.answers);
        for status in processed.statuses.drain(..) {
            process.report_status(status);
        }
        if self.screens.reveal_first_text() {
            process.note_first_text(now);
        }
        self.held.note_output(now);
        let scene = self.screens.scene(self.status.as_deref());
        for view in self.clients.views() {
            view.relay(&processed, &scene);
        }
    }

    /// Moves the bytes that are due to be written to a process into `input`, if that is empty.
    /// Returns `None` if a newer process has taken over the terminal.
    pub(super) fn pty_work(&mut self, screen: ScreenId, input: &mut Vec<u8>) -> Option<PtyWork> {
        let delivery = self.held.deadline().filter(|_| self.gate() == Gate::Open);
        let (size, notice) = (self.screens.latest().grid().size(), self.early_key_notice);
        let process = self.process_of(screen)?;
        if input.is_empty() {
            *input = process.take_input();
        }
        let deadline = [process.deadline(), delivery, notice]
            .into_iter()
            .flatten()
            .min();
        Some(PtyWork { size, deadline })
    }

    fn process_of(&mut self, screen: ScreenId) -> Option<&mut Process> {
        let is_current = screen == self.screens.latest().id();
        self.process.as_mut().filter(|_| is_current)
    }

    // The clients

    /// Adds a client that knows the session by the id `known_as`.
    pub(super) fn attach(
        &mut self,
        attachment: String,
        known_as: SessionId,
        size: TerminalSize,
        traits: TerminalTraits,
    ) {
        self.clients.add(attachment, known_as, size, traits);
        self.is_reserved = false;
    }

    pub(super) fn detach(&mut self, attachment: &str) {
        self.clients.remove(attachment);
    }

    pub(super) fn resize(&mut self, attachment: &str, size: TerminalSize) {
        self.clients.resize(attachment, size);
    }

    /// Returns the next item of a client's stream, if there is one, and whether it had to be drawn.
    pub(super) fn next_update(
        &mut self,
        attachment: &str,
        now: Instant,
    ) -> Option<(TerminalUpdate, bool)> {
        let client = self.clients.get_mut(attachment)?;
        if client.session != self.id {
            client.session.clone_from(&self.id);
            let id = self.id.clone();
            return Some((TerminalUpdate::Moved { id }, false));
        }
        let is_reading = self.has_exited && self.process.is_some();
        let ending = self.ending.as_ref().filter(|_| !is_reading);
        let output = match ending {
            Some(_) => client
                .view
                .take_farewell(self.screens.shown(), self.held.text()),
            // Whether the screen will be redrawn or left behind is not known yet.
            None if self.has_exited => client.view.take_pending(),
            None => {
                let scene = self.screens.scene(self.status.as_deref());
                client.view.take_output(&scene)
            }
        };
        if !output.is_empty() {
            client.first_frame.get_or_insert(now);
            let data = TerminalBytes(output.into_bytes());
            return Some((TerminalUpdate::Output { data }, !client.view.is_following()));
        }
        Some((ending?.to_update(), false))
    }

    /// Returns the output that resets the terminal of a client whose stream is about to fail.
    pub(super) fn take_farewell(&mut self, attachment: &str) -> String {
        let client = self.clients.get_mut(attachment);
        client.map_or_else(String::new, |client| {
            client
                .view
                .take_farewell(self.screens.shown(), self.held.text())
        })
    }

    // The keys

    /// Pastes text into the UI's message field once that takes keys, and does not send it.
    pub(super) fn paste_draft(&mut self, text: &str) {
        self.held.prepend_draft(text);
    }

    pub(super) fn has_room_for_input(&self) -> bool {
        let unread = self.process.as_ref().map_or(0, Process::waiting_bytes);
        unread + self.held.size() < MAX_WAITING_BYTES
    }

    /// Splits a client's input into keys, and leaves out those that must not reach the agent.
    pub(super) fn read_keys(&mut self, attachment: &str, input: &[u8]) -> Vec<Key> {
        let rows = self.clients.size().rows;
        let Some(client) = self.clients.get_mut(attachment) else {
            return Vec::new();
        };
        // A client that is too short may show other rows, so its clicks would hit the wrong ones.
        let is_aligned = client.view.size().rows >= rows;
        let mut keys = client.keys.read(input);
        keys.retain(|key| key.is_typed() || (is_aligned && key.kind == KeyKind::Report));
        keys
    }

    /// Whether the board is due to be told that the user is typing. If so, the caller must tell it.
    pub(super) fn begin_typing_report(&mut self, now: Instant) -> bool {
        let last = self.last_typing_report;
        let is_due = last.is_none_or(|time| now >= time + TYPING_REPORT_INTERVAL);
        if is_due {
            self.last_typing_report = Some(now);
        }
        is_due
    }

    /// Passes a client's keys to the agent, or holds them. Returns true if they
    /// [begin a wake](Self::begin_waking).
    pub(super) fn accept_keys(&mut self, attachment: &str, keys: Vec<Key>, now: Instant) -> bool {
        let is_typed = keys.iter().any(Key::is_typed);
        if is_typed {
            self.clients.give_lead(attachment);
            self.early_key_notice = None;
        }
        let (gate, last_held_key) = (self.gate(), self.last_held_key);
        let client = self.clients.get_mut(attachment);
        let first_frame = client.and_then(|client| client.first_frame);
        match (gate, self.process.as_mut()) {
            (Gate::Open, Some(process)) if !process.has_dialog() => {
                process.write_keys(keys.into_iter().filter_map(|key| self.held.pass(key)));
            }
            (Gate::Open | Gate::Dialog, Some(process))
                if process.has_shown_dialog(first_frame, last_held_key, now) =>
            {
                process.write_keys(keys);
            }
            _ if is_typed => {
                self.last_held_key = Some(now);
                self.early_key_notice = Some(now + EARLY_KEY_NOTICE_TIME);
                for key in keys {
                    self.held.hold(key);
                }
            }
            _ => {}
        }
        is_typed && self.begin_waking()
    }
}
