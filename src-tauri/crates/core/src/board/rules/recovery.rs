//! Resetting a session after one of its rules has panicked.
//!
//! One bug must neither leave a caller waiting nor occupy a slot for good. The session may be half
//! changed, so it is put into a known state. Other sessions are not touched.

use super::messages;
use crate::Refusal;
use crate::board::session::StopReason;
use crate::board::{Context, Effect, Session};

/// Puts a session into a safe state after a panic while it was being updated: drops the state
/// change in progress, gives waiting messages back to their senders, and stops the process. The
/// requests that this leaves unanswered are refused once the board has handled the current input.
pub(crate) fn reset_after_panic(session: &mut Session, cx: &mut Context) {
    session.transitions_mut().clear();
    session.warm_state_mut().reset();
    // A timer whose rule panicked is still due, and would panic again at once.
    session.idle_clock_mut().back_off_fully(cx.now.awake);
    messages::return_all(session, &Refusal::Internal, cx);
    session
        .record_mut()
        .report_error(Refusal::Internal.to_string(), cx.now.wall);

    if let Some(process) = session.process_mut() {
        process.stop(StopReason::Unusable(Refusal::Internal), cx);
    } else if let Some(generation) = cx.pool().slot_of(session.id()) {
        cx.emit(Effect::StopProcess { generation });
    }
}
