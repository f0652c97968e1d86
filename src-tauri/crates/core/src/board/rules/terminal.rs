//! What is particular to a session that runs the agent's terminal UI.
//!
//! The user works in that UI directly, so the board learns of keys, dialogs and turns only after
//! they have happened.

use super::lifecycle::start;
use super::messages;
use crate::agent::ExitStatus;
use crate::board::{Context, Effect, Session};
use crate::session::Interface;

/// Notes that the user has typed in the session's terminal, and so has seen its latest result.
pub(crate) fn on_typed(session: &mut Session, cx: &mut Context) {
    let Some(process) = session.process_mut() else {
        return;
    };
    process.note_typing();
    session.idle_clock_mut().note_typing(cx.now.awake);
    session.record_mut().clear_unseen();
}

/// Answers the requests that wait for a start which has stopped at a dialog. The user may take any
/// time to answer the dialog, and a client must be free to show it.
pub(super) fn on_start_blocked(session: &mut Session, cx: &mut Context) {
    start::release_caller(session, cx);
    if !session.outbox().is_empty() {
        messages::store_waiting(session, cx);
    }
}

/// Tells the clients of the session's terminal, if it has one, that there is nothing left to wait
/// for. `status` is that of a UI that has exited by itself.
pub(super) fn end(session: &Session, status: Option<ExitStatus>, cx: &mut Context) {
    if session.interface() == Interface::Terminal {
        let id = session.id().clone();
        cx.emit(Effect::TerminalEnded { id, status });
    }
}
