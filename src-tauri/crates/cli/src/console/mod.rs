//! The user's terminal, while `smoorctl` shows a terminal session in it.
//!
//! A [`Console`] gives the terminal back as it found it however the command ends, even by a panic.

pub(crate) mod keys;
mod traits;

use std::time::Duration;
use std::{io, mem, panic};

use smoor_api::{ApiError, Failure, TerminalSize, TerminalTraits};
use smoor_engine::require_terminals;
use smoor_system::tty::{self, Event, Events, Settings};
use tokio::time::timeout;

use self::traits::Replies;

/// How long to wait for a terminal that does not answer queries.
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
const SAVE_TITLE: &str = "\x1b[22;0t";
const SHOW_CURSOR: &str = "\x1b[?25h";
/// Turns off whatever a session's output can turn on. It changes nothing that is off already.
const RESET: &str = concat!(
    // The keyboard protocols. Each of the two screens has its own, so this comes first.
    "\x1b[<u\x1b[>4m\x1b[?1l\x1b>",
    // Reports of the mouse, the focus, pastes and the colour scheme, and synchronized output.
    "\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1005l\x1b[?1006l\x1b[?1016l",
    "\x1b[?1004l\x1b[?2004l\x1b[?2031l\x1b[?2026l",
    // Leaving the alternate screen without being on it would move the cursor, so it is entered.
    "\x1b[?1049h\x1b[?1049l",
    // Resetting the scroll region moves the cursor too, so the cursor is saved around it.
    "\x1b7\x1b[r\x1b8",
    // Colours, an open link, line wrapping, the cursor's shape and visibility, and the title.
    "\x1b[m\x1b]8;;\x1b\\\x1b[?7h\x1b[0 q\x1b[?25h\x1b[23;0t",
);
/// Makes room for a message below a screen that the session's UI has left in place.
const NEW_LINE: &str = "\r\n\x1b[J";

/// The terminal on stdin and stdout. From the moment it is opened, keys are neither echoed nor
/// changed, and wait to be read. Ctrl+C interrupts until [`take_over`](Self::take_over).
pub(crate) struct Console {
    original: Settings,
    events: Events,
    /// The keys that arrived among the terminal's replies to queries.
    early_keys: Vec<u8>,
    is_taken_over: bool,
}

impl Console {
    pub(crate) fn open() -> Result<Self, ApiError> {
        require_terminals()?;
        let original = Settings::current().map_err(unusable)?;
        let console = Self {
            original: original.clone(),
            events: Events::open().map_err(unusable)?,
            early_keys: Vec::new(),
            is_taken_over: false,
        };
        original.interruptible().apply().map_err(unusable)?;
        // Dropping the console would come too late: the message would be on the alternate screen.
        let print_panic = panic::take_hook();
        panic::set_hook(Box::new(move |details| {
            tty::write([RESET, NEW_LINE].concat().as_bytes()).ok();
            original.apply().ok();
            print_panic(details);
        }));
        Ok(console)
    }

    pub(crate) fn size() -> TerminalSize {
        let (rows, columns) = tty::size();
        TerminalSize { rows, columns }
    }

    /// Asks the terminal for its colours, its name and its keyboard protocol.
    pub(crate) async fn query_traits(&mut self) -> TerminalTraits {
        let mut replies = Replies::default();
        let read_replies = async {
            tty::write(traits::QUERIES.as_bytes()).ok()?;
            while !replies.is_complete() {
                replies.add(&self.events.next_input().await?);
            }
            Some(())
        };
        // Whatever has not been answered stays unknown.
        timeout(REPLY_TIMEOUT, read_replies).await.ok();
        let (traits, keys) = replies.finish();
        self.early_keys.extend(keys);
        traits
    }

    /// Prepares the terminal for a session's output. Every key is then input, Ctrl+C too.
    pub(crate) fn take_over(&mut self) -> io::Result<()> {
        self.is_taken_over = true;
        self.original.raw().apply()?;
        tty::write(SAVE_TITLE.as_bytes())
    }

    /// Waits for the next event. Returns `None` if the terminal is gone. This is cancel-safe.
    pub(crate) async fn next_event(&mut self) -> Option<Event> {
        if self.early_keys.is_empty() {
            return self.events.next().await;
        }
        Some(Event::Input(mem::take(&mut self.early_keys)))
    }

    /// Gives the terminal back after the agent has exited. The cursor stays where the agent put it.
    pub(crate) fn close_after_exit(mut self) {
        self.give_back("");
    }

    /// Gives the terminal back to the shell, and returns when the shell continues this process.
    pub(crate) fn suspend(&mut self) -> Result<(), ApiError> {
        self.give_back(NEW_LINE);
        tty::suspend().map_err(unusable)?;
        self.original.interruptible().apply().map_err(unusable)
    }

    /// Undoes all changes to the terminal, and then writes `ending` if a session was shown. Errors
    /// are ignored, because they mean that the terminal is gone.
    fn give_back(&mut self, ending: &str) {
        if mem::take(&mut self.is_taken_over) {
            tty::write([RESET, ending].concat().as_bytes()).ok();
        } else {
            // An interrupted picker leaves the cursor hidden.
            tty::write(SHOW_CURSOR.as_bytes()).ok();
        }
        self.original.apply().ok();
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.give_back(NEW_LINE);
    }
}

fn unusable(error: io::Error) -> ApiError {
    Failure::Usage(format!(
        "This terminal cannot be used: {error}. Run the command in another terminal."
    ))
    .into()
}
