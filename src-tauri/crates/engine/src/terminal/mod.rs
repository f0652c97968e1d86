//! The terminals of terminal sessions: the agents' screens, and the clients that are attached.
//!
//! A session has one terminal, which outlives its processes. A host runs each process in a [`Pty`],
//! and each client has an [`Attachment`]. Both change the terminal's [`state`] under a lock, and
//! neither ever waits for the other:
//!
//! - Output goes through the [`screen`], which answers the agent's queries, and then into each
//!   client's [`view`].
//! - [`keys`] go to the [`process`] once it is ready for them, and are held until then.
//! - The actor keeps each terminal's [`standing`] current, so a terminal knows of a park before the
//!   process is told to stop.
//!
//! Screens and keys exist only in memory, and no type that holds them can be logged. The one
//! exception is text that is still held when a terminal ends without a client, which is saved as a
//! draft.

mod attachment;
mod clients;
mod ended;
mod keys;
mod process;
mod pty;
mod screen;
mod screens;
mod shared;
mod standing;
mod state;
#[cfg(test)]
mod tests;
mod view;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smoor_api::{ApiError, EndReason, Failure, TerminalSize, TerminalTraits};
use smoor_core::SessionId;
use smoor_core::agent::ExitStatus;
use smoor_core::board::{Board, Effect, Session};
use uuid::Uuid;

pub(crate) use self::attachment::{Attachment, Controls, Wake};
pub(crate) use self::pty::{Ending, Pty};

use self::ended::Ended;
use self::shared::Terminal;
use self::standing::Standing;
use self::state::TerminalState;
use crate::actor::Inbox;

/// How long a terminal waits for the client that has reserved it.
const RESERVATION_TIMEOUT: Duration = Duration::from_secs(60);

/// The terminals of all sessions.
#[derive(Clone)]
pub(crate) struct Terminals {
    /// This is locked before any terminal's own lock, never after.
    registry: Arc<Mutex<Registry>>,
    inbox: Inbox,
}

#[derive(Default)]
struct Registry {
    by_session: HashMap<SessionId, Arc<Terminal>>,
    by_attachment: HashMap<String, Controls>,
}

impl Terminals {
    pub(crate) fn new(inbox: Inbox) -> Self {
        Self {
            registry: Arc::default(),
            inbox,
        }
    }

    /// Prepares the terminal of a session that is about to start, for the client that will attach
    /// next. That client gets the agent's screen and exit code even if the agent has exited by
    /// then.
    pub(crate) fn reserve(&self, id: &SessionId, size: TerminalSize, traits: TerminalTraits) {
        let terminal = self.with_terminal(id, |terminal| {
            terminal.update(|state| state.reserve(size, traits));
            terminal.clone()
        });
        let (terminals, terminal) = (self.clone(), Arc::downgrade(&terminal));
        tokio::spawn(async move {
            tokio::time::sleep(RESERVATION_TIMEOUT).await;
            if let Some(terminal) = terminal.upgrade() {
                terminal.lock().cancel_reservation();
                terminals.remove_unused();
            }
        });
    }

    /// Opens the pseudo-terminal for a session's next process.
    pub(crate) fn open_pty(&self, id: &SessionId) -> io::Result<Pty> {
        self.with_terminal(id, |terminal| Pty::open(terminal.clone()))
    }

    /// Attaches a client to the terminal of the session that has, or once had, the id `id`.
    pub(crate) async fn attach(
        &self,
        id: SessionId,
        size: TerminalSize,
        traits: TerminalTraits,
    ) -> Result<Attachment, ApiError> {
        let terminals = self.clone();
        // This runs on the actor, so that no change of the session can be missed.
        let attach = move |board: &Board| {
            let not_found = || Failure::NotFound {
                prefix: id.to_string(),
            };
            let session = board.get(&id).ok_or_else(not_found)?;
            let mut registry = terminals.registry.lock();
            let terminal = registry.by_session.entry(session.id().clone());
            let terminal = terminal
                .or_insert_with(|| terminals.new_terminal(session.id(), Standing::of(session)));
            let attachment = Uuid::new_v4().to_string();
            terminal.update(|state| state.attach(attachment.clone(), id, size, traits));
            let controls = Controls::new(attachment.clone(), terminal.clone());
            registry.by_attachment.insert(attachment, controls.clone());
            drop(registry);
            Ok(Attachment::new(terminals, controls))
        };
        self.inbox.with_board(attach).await?
    }

    /// Returns the controls of an attached client.
    pub(crate) fn controls(&self, attachment: &str) -> Option<Controls> {
        self.registry.lock().by_attachment.get(attachment).cloned()
    }

    /// Brings the terminals up to date with one step of the board. Moves and endings come first, so
    /// that no client sees a state that its session only passed through. Returns the text that was
    /// held for each terminal which has ended with no client to hand it back to.
    pub(crate) fn follow(&self, effects: &[Effect], board: &Board) -> Vec<(SessionId, String)> {
        let mut unsent = Vec::new();
        for effect in effects {
            match effect {
                Effect::ProcessMoved { from, to } => self.move_session(from, to),
                Effect::TerminalEnded { id, status } => {
                    unsent.extend(self.end(id, board.get(id), *status));
                }
                _ => {}
            }
        }
        for effect in effects {
            if let Effect::SessionChanged(id) = effect
                && let Some(terminal) = self.find(id)
            {
                match board.get(id) {
                    Some(session) if !session.facts().is_forgotten => {
                        terminal.update(|state| state.set_standing(Standing::of(session)));
                    }
                    _ => unsent.extend(self.end(id, None, None)),
                }
            }
        }
        unsent
    }

    /// Ends every terminal, because the engine is quitting. Returns the text that is held for each
    /// session which has no client to hand it back to.
    pub(crate) fn end_all(&self) -> Vec<(SessionId, String)> {
        let mut unsent = Vec::new();
        for (id, terminal) in self.registry.lock().by_session.drain() {
            let ended = Ended::new(EndReason::Quit, "Smoor has quit.");
            let text = terminal.update(|state| state.end(ended));
            unsent.extend(text.map(|text| (id, text)));
        }
        unsent
    }

    /// Gives a terminal to the session `to`. If that replaces a terminal which has no client, the
    /// text that was held there goes into the message field of the terminal that has moved.
    fn move_session(&self, from: &SessionId, to: &SessionId) {
        let mut registry = self.registry.lock();
        let Some(terminal) = registry.by_session.remove(from) else {
            return;
        };
        terminal.update(|state| state.set_id(to.clone()));
        if let Some(replaced) = registry.by_session.insert(to.clone(), terminal.clone()) {
            let message = "The session was resumed in another terminal.";
            let ended = Ended::new(EndReason::Replaced, message);
            if let Some(text) = replaced.update(|state| state.end(ended)) {
                terminal.update(|state| state.paste_draft(&text));
            }
        }
    }

    /// Ends a session's terminal, and returns the held text that no client is given. `status` is
    /// that of an agent which has exited by itself.
    fn end(
        &self,
        id: &SessionId,
        session: Option<&Session>,
        status: Option<ExitStatus>,
    ) -> Option<(SessionId, String)> {
        let terminal = self.find(id)?;
        let text =
            terminal.update(|state| state.end(Ended::of(session, status, state.has_exited())));
        self.remove_unused();
        text.map(|text| (id.clone(), text))
    }

    fn find(&self, id: &SessionId) -> Option<Arc<Terminal>> {
        self.registry.lock().by_session.get(id).cloned()
    }

    /// Runs `work` on the terminal of a session that is starting. The terminal is created if the
    /// session has none that is still usable.
    fn with_terminal<T>(&self, id: &SessionId, work: impl FnOnce(&Arc<Terminal>) -> T) -> T {
        let mut registry = self.registry.lock();
        let usable = registry.by_session.remove(id);
        let usable = usable.filter(|terminal| !terminal.lock().has_ended());
        let terminal = usable.unwrap_or_else(|| self.new_terminal(id, Standing::starting()));
        work(registry.by_session.entry(id.clone()).or_insert(terminal))
    }

    fn new_terminal(&self, id: &SessionId, standing: Standing) -> Arc<Terminal> {
        let state = TerminalState::new(id.clone(), standing);
        Arc::new(Terminal::new(state, self.inbox.clone()))
    }

    fn remove_attachment(&self, attachment: &str) {
        self.registry.lock().by_attachment.remove(attachment);
        self.remove_unused();
    }

    fn remove_unused(&self) {
        let terminals = &mut self.registry.lock().by_session;
        terminals.retain(|_, terminal| terminal.lock().is_worth_keeping());
    }
}
