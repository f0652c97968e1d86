//! Keep-warm pings.
//!
//! A ping is a *fork*: Claude Code sends its latest model request again with one more message, and
//! neither shows nor saves the reply.

use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::warm::PingOutcome;

use super::wire::Outcome;
use crate::CodecOutput;
use crate::claude::protocol::complete_usage;
use crate::common::json::str_or_empty;

/// Reports how a ping has ended.
pub(super) fn report(number: u64, fork: &Outcome, out: &mut CodecOutput) {
    let used = complete_usage(&fork.result["usage"]).counts;
    let mut warn = |cause: &str| {
        let notice = Notice::warning(format!("A keep-warm ping failed. {cause}"));
        out.events.push(AgentEvent::Notice(notice));
    };
    let outcome = match (&fork.error, str_or_empty(&fork.result["reason"])) {
        _ if used.tokens().prompt() > 0 => PingOutcome::Used(used),
        (Some(error), _) => {
            warn(error);
            PingOutcome::Unknown
        }
        // A process that has resumed a conversation has made no request that it could repeat.
        (None, "nothing-to-fork") => PingOutcome::Refused,
        // A request that got an HTTP error was not billed. A request that got no response may be.
        (None, "api-error") if fork.result["status"].is_number() => {
            warn(&format!(
                "The API answered with error {}.",
                fork.result["status"]
            ));
            PingOutcome::Refused
        }
        (None, "api-error" | "aborted") => PingOutcome::Unknown,
        (None, _) => PingOutcome::Unaccounted,
    };
    out.events.push(AgentEvent::PingFinished(number, outcome));
}
