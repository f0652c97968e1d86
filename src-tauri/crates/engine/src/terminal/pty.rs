//! The pseudo-terminal in which one agent process runs, and the task that serves it.

use std::future::pending;
use std::io;
use std::pin::pin;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use smoor_agents::TerminalEvent;
use smoor_system::pty::{self, Device, Reader, Writer};
use smoor_system::tasks::catch_panic;
use tokio::process::Child;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::process::{Process, ProcessPhase};
use super::screen::ScreenId;
use super::shared::Terminal;

/// The terminal type whose escape sequences the screen understands.
const TERMINAL_TYPE: &str = "xterm-256color";
/// How long output is still read after the process has gone. The end of the output normally comes
/// sooner, but a process that the agent has left behind can keep the terminal open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
/// The most events that can wait for the host. The oldest are dropped first.
const MAX_EVENTS: usize = 256;
const READ_BUFFER_BYTES: usize = 16 << 10;

/// Why a terminal UI's screen is final.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Ending {
    /// Smoor is about to stop the process. Whatever it writes from now on is not shown.
    Stopping,
    /// The process has exited by itself. All that it has written is shown.
    Exited,
}

/// The pseudo-terminal for one process of a terminal session. Dropping it hangs up the terminal.
pub(crate) struct Pty {
    terminal: Arc<Terminal>,
    screen: ScreenId,
    device: Option<Device>,
    events: broadcast::Receiver<TerminalEvent>,
    _hang_up: DropGuard,
}

impl Pty {
    pub(super) fn open(terminal: Arc<Terminal>) -> io::Result<Self> {
        let size = terminal.lock().size();
        let (reader, writer, device) = pty::open(size.rows, size.columns)?;
        let (sender, events) = broadcast::channel(MAX_EVENTS);
        let screen = terminal.update(|state| state.begin_process(Process::new(sender)));
        terminal.report_held_message();

        let hang_up = CancellationToken::new();
        let pump = Pump {
            terminal: terminal.clone(),
            screen,
            reader,
            writer,
        };
        tokio::spawn(pump.run(hang_up.clone()));
        Ok(Self {
            terminal,
            screen,
            device: Some(device),
            events,
            _hang_up: hang_up.drop_guard(),
        })
    }

    /// Starts the terminal UI, as the leader of a new session. This can be done once. The process
    /// is killed if its handle is dropped.
    pub(crate) fn spawn(&mut self, mut command: Command) -> io::Result<Child> {
        let device = self.device.take().ok_or(io::ErrorKind::ResourceBusy)?;
        command
            .env("TERM", TERMINAL_TYPE)
            .env_remove("LINES")
            .env_remove("COLUMNS");
        device.spawn(command)
    }

    /// Waits for the next event. Cancelling the call loses nothing.
    pub(crate) async fn next_event(&mut self) -> TerminalEvent {
        loop {
            match self.events.recv().await {
                Ok(event) => return event,
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return pending().await,
            }
        }
    }

    /// Lets keys through, because the UI now accepts them in its message field.
    pub(crate) fn set_ready(&self) {
        self.terminal.report_held_message();
        self.advance(ProcessPhase::Ready);
    }

    /// Pastes text into the UI's message field once that takes keys, and does not send it.
    pub(crate) fn paste_draft(&self, text: &str) {
        self.terminal.update(|state| state.paste_draft(text));
    }

    /// Makes the screen final, and holds all further keys. Only the first call has an effect.
    pub(crate) fn finish(&self, ending: Ending) {
        self.advance(match ending {
            Ending::Stopping => ProcessPhase::Frozen,
            Ending::Exited => ProcessPhase::Exited,
        });
    }

    fn advance(&self, phase: ProcessPhase) {
        self.terminal
            .update(|state| state.advance_process(self.screen, phase));
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.finish(Ending::Stopping);
    }
}

/// Moves bytes between a pseudo-terminal and the terminal's state. Output is always read, however
/// slow the clients are, and also while the process reads no input.
struct Pump {
    terminal: Arc<Terminal>,
    screen: ScreenId,
    reader: Reader,
    writer: Writer,
}

impl Pump {
    async fn run(mut self, hang_up: CancellationToken) {
        let drained = async {
            hang_up.cancelled().await;
            sleep(DRAIN_TIMEOUT).await;
        };
        let outcome = tokio::select! {
            outcome = catch_panic(self.relay()) => outcome,
            () = drained => Some(()),
        };
        // The host has yet to say how the process ended. After a panic, the hang-up ends it.
        if outcome.is_some() {
            hang_up.cancelled().await;
        }
        self.terminal
            .update(|state| state.remove_process(self.screen));
    }

    /// Relays until the output ends, or until a newer process has taken over the terminal.
    async fn relay(&mut self) {
        let Self {
            terminal,
            screen,
            reader,
            writer,
        } = self;
        let mut output = vec![0; READ_BUFFER_BYTES];
        let mut input = Vec::new();
        let mut size = None;
        loop {
            let changed = pin!(terminal.changed());
            let Some(work) = terminal.lock().pty_work(*screen, &mut input) else {
                return;
            };
            if size.replace(work.size) != Some(work.size)
                && let Err(error) = writer.resize(work.size.rows, work.size.columns)
            {
                tracing::warn!(%error, "could not resize a terminal");
            }
            tokio::select! {
                read = reader.read(&mut output) => {
                    let Some(length) = read else { return };
                    let output = &output[..length];
                    terminal.update(|state| state.process_output(*screen, output, Instant::now()));
                }
                written = writer.write(&input), if !input.is_empty() => {
                    // A write fails only once the process has closed the terminal.
                    input.drain(..written.unwrap_or(input.len()));
                    terminal.announce_change();
                }
                () = sleep_until_some(work.deadline) => terminal.update(|_| ()),
                () = changed => {}
            }
        }
    }
}

async fn sleep_until_some(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}
