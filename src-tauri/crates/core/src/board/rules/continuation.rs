//! Continuing a turn that was interrupted or has failed.
//!
//! The agent already has the turn's prompt, so Smoor never sends that prompt again. It sends one
//! short message, which takes the same path as a message that the user has typed.

use super::messages;
use crate::board::{Caller, Context, Session};

/// The message that asks an agent to resume its unfinished turn.
pub const CONTINUE_MESSAGE: &str = "Continue where you left off.";

/// Serves a request to continue the latest turn. A parked or closed session is started for it.
pub(super) fn request(session: &mut Session, caller: Caller, wait: bool, cx: &mut Context) {
    match session.check_can_continue() {
        Ok(()) => messages::enqueue(session, caller, CONTINUE_MESSAGE.into(), wait, cx),
        Err(refusal) => cx.refuse(caller, refusal),
    }
}
