//! One client's connection to a terminal.

use std::sync::Arc;
use std::time::Duration;

use smoor_api::{ApiError, TerminalBytes, TerminalSize, TerminalUpdate};
use smoor_core::SessionId;
use tokio::time::{Instant, sleep_until, timeout};

use super::Terminals;
use super::keys::{Key, KeyKind};
use super::shared::Terminal;

/// The shortest time between two frames that are drawn for a client.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How long input waits for an agent that has not read its earlier input.
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);

/// The error for input that an agent has no room for.
#[derive(Debug, thiserror::Error)]
#[error(
    "The agent is not reading its input, so the last of what you typed or pasted was not sent. \
     Wait until the agent responds, or park the session."
)]
pub(crate) struct InputRefused;

/// The stream of one attached client. Dropping it detaches the client.
pub(crate) struct Attachment {
    terminals: Terminals,
    controls: Controls,
    next_frame: Option<Instant>,
}

/// Sends the input of one attached client to its terminal.
#[derive(Clone)]
pub(crate) struct Controls {
    attachment: String,
    terminal: Arc<Terminal>,
}

/// What a client's input asks of the engine, apart from reaching the agent.
pub(crate) struct AcceptedInput {
    /// The wake to carry out, if the user has pressed a key and the session has no terminal UI.
    pub(crate) wake: Option<Wake>,
    /// Whether the user has pressed Ctrl+C.
    pub(crate) cancels: bool,
}

/// A request to start a session's terminal UI, of which a terminal has at most one at a time. It
/// ends when it is dropped.
pub(crate) struct Wake {
    terminal: Arc<Terminal>,
    refusal: Option<String>,
}

impl Attachment {
    pub(super) fn new(terminals: Terminals, controls: Controls) -> Self {
        Self {
            terminals,
            controls,
            next_frame: None,
        }
    }

    pub(crate) fn controls(&self) -> &Controls {
        &self.controls
    }

    /// Waits for the next item of the client's stream. Cancelling the call loses nothing.
    pub(crate) async fn next(&mut self) -> TerminalUpdate {
        if let Some(time) = self.next_frame {
            sleep_until(time).await;
        }
        let Controls {
            attachment,
            terminal,
        } = &self.controls;
        let next = terminal.wait_for(|state| state.next_update(attachment, Instant::now()));
        let (update, was_drawn) = next.await;
        self.next_frame = was_drawn.then(|| Instant::now() + FRAME_INTERVAL);
        update
    }

    /// Detaches the client, and returns the output that resets its terminal.
    pub(crate) fn leave(self) -> TerminalUpdate {
        let mut state = self.controls.terminal.lock();
        let data = TerminalBytes(state.take_farewell(&self.controls.attachment).into_bytes());
        TerminalUpdate::Output { data }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let Controls {
            attachment,
            terminal,
        } = &self.controls;
        terminal.update(|state| state.detach(attachment));
        self.terminals.remove_attachment(attachment);
    }
}

impl Controls {
    pub(super) fn new(attachment: String, terminal: Arc<Terminal>) -> Self {
        Self {
            attachment,
            terminal,
        }
    }

    pub(crate) fn attachment(&self) -> &str {
        &self.attachment
    }

    pub(crate) fn session(&self) -> SessionId {
        self.terminal.lock().id().clone()
    }

    pub(crate) fn resize(&self, size: TerminalSize) {
        self.terminal
            .update(|state| state.resize(&self.attachment, size));
    }

    /// Takes what the client's terminal has sent.
    pub(crate) async fn input(&self, input: &[u8]) -> Result<AcceptedInput, InputRefused> {
        let terminal = &self.terminal;
        let room = terminal.wait_for(|state| state.has_room_for_input().then_some(()));
        timeout(INPUT_TIMEOUT, room)
            .await
            .map_err(|_| InputRefused)?;

        let keys = terminal.lock().read_keys(&self.attachment, input);
        if keys.iter().any(Key::is_typed) {
            terminal.report_typing().await;
        }
        let cancels = keys.iter().any(|key| key.kind == KeyKind::Cancel);
        let needs_wake =
            terminal.update(|state| state.accept_keys(&self.attachment, keys, Instant::now()));
        let wake = needs_wake.then(|| self.new_wake());
        Ok(AcceptedInput { wake, cancels })
    }

    /// Returns a wake that the caller must carry out, if the session has no terminal UI.
    pub(crate) fn wake(&self) -> Option<Wake> {
        let needs_wake = self.terminal.update(|state| state.begin_waking());
        needs_wake.then(|| self.new_wake())
    }

    /// Whether the terminal has ended, so that its stream is about to say why.
    pub(crate) fn has_ended(&self) -> bool {
        self.terminal.lock().has_ended()
    }

    fn new_wake(&self) -> Wake {
        Wake {
            terminal: self.terminal.clone(),
            refusal: None,
        }
    }
}

impl Wake {
    pub(crate) fn session(&self) -> SessionId {
        self.terminal.lock().id().clone()
    }

    /// Whether the session must first be switched from chat.
    pub(crate) fn is_in_chat(&self) -> bool {
        self.terminal.lock().is_chat()
    }

    /// Waits until the session's last process has gone. Returns false if the terminal has ended
    /// meanwhile, or the session has stayed in chat.
    pub(crate) async fn is_still_wanted(&self) -> bool {
        let settled = self.terminal.wait_for(|state| {
            (!state.is_winding_down()).then(|| !state.has_ended() && !state.is_chat())
        });
        settled.await
    }

    /// Shows the terminal's clients why the session could not be started.
    pub(crate) fn refuse(mut self, error: &ApiError) {
        self.refusal = Some(error.message.clone());
    }
}

impl Drop for Wake {
    fn drop(&mut self) {
        self.terminal
            .update(|state| state.finish_waking(self.refusal.take()));
    }
}
