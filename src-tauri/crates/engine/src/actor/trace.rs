//! Logs the board's inputs, effects and state transitions, so that a hang can be found from the
//! log alone.
//!
//! Only names, ids and refusal codes are logged. Never log an input or an effect with `{:?}`,
//! because many of them contain the user's text.

use smoor_core::agent::AgentEvent;
use smoor_core::board::{Board, Effect, Input};
use smoor_core::{Refusal, SessionId};
use tracing::field::debug;

/// Logs an input at `debug`, or at `trace` if it comes many times in one turn. Call this before
/// the board's step, while the input's process still belongs to a session.
pub(super) fn log_input(board: &Board, input: &Input) {
    let session = board.session_of_input(input).map(SessionId::as_str);
    let (name, detail) = (input.name(), input.detail());
    if is_frequent(input) {
        tracing::trace!(session, detail, "input {name}");
    } else {
        let refusal = refusal_in(input).map(|refusal| debug(refusal.code()));
        tracing::debug!(session, detail, refusal, "input {name}");
    }
}

/// Logs an effect at `debug`, or at `trace` if it only redraws a session.
pub(super) fn log_effect(board: &Board, effect: &Effect) {
    let session = board.session_of_effect(effect).map(SessionId::as_str);
    let (name, detail) = (effect.name(), effect.detail());
    match effect {
        Effect::StatusChanged { from, to, .. } => {
            tracing::debug!(session, "transition {from} -> {to}");
        }
        Effect::SessionChanged(_) => tracing::trace!(session, "effect {name}"),
        Effect::Reply {
            outcome: Err(refusal),
            ..
        } => tracing::debug!(session, detail, refusal = ?refusal.code(), "effect {name}"),
        _ => tracing::debug!(session, detail, "effect {name}"),
    }
}

fn is_frequent(input: &Input) -> bool {
    matches!(
        input,
        Input::AgentEvent {
            event: AgentEvent::TextDelta(_) | AgentEvent::Progress,
            ..
        }
    )
}

/// Returns the refusal that an input reports, if there is one.
fn refusal_in(input: &Input) -> Option<&Refusal> {
    match input {
        Input::ProofFinished { proof, .. } => proof.as_ref().err(),
        Input::SaveFinished { outcome, .. } | Input::EraseFinished { outcome, .. } => {
            outcome.as_ref().err()
        }
        Input::AgentEvent {
            event: AgentEvent::Unusable(refusal) | AgentEvent::Rejected(refusal),
            ..
        } => Some(refusal),
        _ => None,
    }
}
