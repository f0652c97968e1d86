//! The codec of a terminal session. It starts the UI, and adds what only the terminal shows to the
//! events of the app-server's protocol: the UI's dialogs, and whether it may hold a draft.

use std::mem;
use std::process::Command;
use std::time::Duration;

use smoor_core::agent::{AgentCommand, AgentEvent, Prompt};
use smoor_core::session::Hold;

use super::draft::DraftTracker;
use super::keys::KeyReader;
use super::status::UiStatus;
use crate::codex::protocol::{SharedProtocol, Stage};
use crate::{Codec, CodecOutput, TerminalEvent};

/// How long the UI may take to show a conversation before it is taken to wait in a dialog that it
/// does not report.
const START_DELAY: Duration = Duration::from_secs(10);
/// How long the UI must be blocked with no request open before its dialog is taken to be one of its
/// own. The UI's status and the server's requests can arrive in either order.
const DIALOG_DELAY: Duration = Duration::from_secs(2);
const DIALOG_PROMPT_ID: &str = "terminal";

/// The codec of one Codex server and its terminal UI.
pub(super) struct TerminalCodec {
    protocol: SharedProtocol,
    /// The command that runs the UI, until the server is ready for it.
    ui: Option<Command>,
    opens_picker: bool,
    status: UiStatus,
    keys: KeyReader,
    draft: DraftTracker,
    /// The stored draft, until the UI is ready to have it pasted.
    stored_draft: String,
    /// Whether a prompt that stands for a dialog of the UI is open on the board.
    has_dialog_prompt: bool,
    /// Whether the board has last been told that the UI may hold a draft.
    is_held: bool,
    is_ui_ready: bool,
    is_stopping: bool,
}

impl TerminalCodec {
    pub(super) fn new(
        protocol: SharedProtocol,
        ui: Command,
        opens_picker: bool,
        stored_draft: String,
    ) -> Self {
        Self {
            protocol,
            ui: Some(ui),
            opens_picker,
            status: UiStatus::default(),
            keys: KeyReader::default(),
            draft: DraftTracker::default(),
            stored_draft,
            has_dialog_prompt: false,
            is_held: false,
            is_ui_ready: false,
            is_stopping: false,
        }
    }

    fn start_ui(&mut self, ui: Command, out: &mut CodecOutput) {
        out.start_ui = Some(ui);
        out.timeout = Some(START_DELAY);
        if self.protocol.stage() == Stage::SignedOut {
            self.open_dialog_prompt("Asks you to sign in", out);
        } else if self.opens_picker {
            self.open_dialog_prompt("Asks which conversation to fork", out);
        }
    }

    fn on_status(&mut self, status: UiStatus, out: &mut CodecOutput) {
        if status == self.status {
            return;
        }
        self.status = status;
        self.draft.on_status(status);
        self.withdraw_dialog_prompt(out);
        match status {
            UiStatus::AskingTrust => {
                self.open_dialog_prompt("Asks whether to trust this folder", out)
            }
            UiStatus::StartupDialog => {
                self.open_dialog_prompt("Waits for you in the terminal", out)
            }
            UiStatus::Starting => out.timeout = Some(START_DELAY),
            UiStatus::Blocked => out.timeout = Some(DIALOG_DELAY),
            UiStatus::Idle | UiStatus::Working | UiStatus::Done => {}
        }
    }

    /// Follows the user's keys. Only a key shows that a plan was declined, because the server hears
    /// nothing of that.
    fn on_typed(&mut self, input: &[u8], out: &mut CodecOutput) {
        for key in self.keys.read(input) {
            let closes_menu = self.protocol.awaits_plan_choice() && key.closes_plan_menu();
            if closes_menu {
                self.protocol.withdraw_plan(out);
            }
            // With text in the message box, the UI may not have opened the menu.
            if !closes_menu || self.draft.may_hold_text() {
                self.draft.on_key(key);
            }
        }
    }

    fn open_dialog_prompt(&mut self, title: &str, out: &mut CodecOutput) {
        if !self.has_dialog_prompt {
            self.has_dialog_prompt = true;
            let prompt = Prompt::terminal(DIALOG_PROMPT_ID.to_owned(), title, String::new());
            out.events.push(AgentEvent::PromptOpened(prompt));
        }
    }

    fn withdraw_dialog_prompt(&mut self, out: &mut CodecOutput) {
        if self.has_dialog_prompt {
            self.has_dialog_prompt = false;
            let prompt = DIALOG_PROMPT_ID.to_owned();
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
    }

    /// Reports whatever has changed in the draft, in the UI's readiness and in a pending stop.
    fn report(&mut self, out: &mut CodecOutput) {
        if self.is_held != self.draft.may_hold_text() {
            self.is_held = !self.is_held;
            let holds = self.is_held.then_some(Hold::UnsentDraft);
            out.events.push(AgentEvent::Holds(Vec::from_iter(holds)));
        }
        if self.is_stopping {
            out.may_stop = !self.protocol.has_running_turns();
        } else if !self.is_ui_ready
            && self.protocol.stage() == Stage::Ready
            && self.status.takes_text()
            && !self.protocol.has_open_request()
        {
            self.is_ui_ready = true;
            out.is_ui_ready = true;
            self.protocol.send_first_input(out);
        }
        if self.is_ui_ready && !self.is_stopping && !self.stored_draft.is_empty() {
            out.draft_to_paste = Some(mem::take(&mut self.stored_draft));
        }
    }
}

impl Codec for TerminalCodec {
    fn open(&mut self, pid: u32, out: &mut CodecOutput) {
        self.protocol.open(pid, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        self.protocol.encode(command, out);
    }

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let had_request = self.protocol.has_open_request();
        if let Some(action) = self.protocol.decode(line, out) {
            self.draft.on_action(&action);
        }
        if self.protocol.stage() != Stage::Connecting
            && !self.is_stopping
            && let Some(ui) = self.ui.take()
        {
            self.start_ui(ui, out);
        }
        if self.status == UiStatus::Blocked && had_request != self.protocol.has_open_request() {
            self.withdraw_dialog_prompt(out);
            out.timeout = Some(DIALOG_DELAY);
        }
        self.report(out);
    }

    fn observe(&mut self, event: TerminalEvent, out: &mut CodecOutput) {
        match event {
            TerminalEvent::Status(payload) => self.on_status(self.status.after(&payload), out),
            TerminalEvent::Typed(input) => self.on_typed(&input, out),
        }
        self.report(out);
    }

    fn restore_draft(&mut self, draft: String, out: &mut CodecOutput) {
        self.stored_draft.insert_str(0, &draft);
        self.report(out);
    }

    fn handle_timeout(&mut self, out: &mut CodecOutput) {
        if !self.status.takes_text() && !self.protocol.has_prompt() {
            self.open_dialog_prompt("Waits for you in the terminal", out);
        }
    }

    /// Interrupts every turn. A server on a socket does not exit while a turn is running.
    fn prepare_to_stop(&mut self, out: &mut CodecOutput) {
        self.is_stopping = true;
        self.protocol.encode(AgentCommand::Interrupt, out);
        self.report(out);
    }
}
