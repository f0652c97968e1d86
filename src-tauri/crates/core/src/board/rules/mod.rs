//! What each event does to one session.
//!
//! A rule is a function of a [`Session`] and a [`Context`]. A rule changes the session only through
//! the methods of its parts, and affects the world only by emitting effects.
//!
//! | module         | rules for                                                           |
//! |----------------|---------------------------------------------------------------------|
//! | `requests`     | the order in which requests are served, and which ones are allowed  |
//! | `lifecycle`    | starting, parking, closing, and the exit of a process               |
//! | `messages`     | sending a message once, or giving the message back                  |
//! | `continuation` | continuing a turn that was interrupted or has failed                |
//! | `prompts`      | answering permission requests and questions                         |
//! | `commands`     | interrupts and other commands that the agent must confirm           |
//! | `preferences`  | changing a preference                                               |
//! | `saving`       | keeping the stored record in step with the session                  |
//! | `agent_events` | the reports of a hosted process                                     |
//! | `scans`        | what scans and background proofs have found                         |
//! | `external`     | sessions that a terminal or an editor has open                      |
//! | `adoption`     | moving an external session into Smoor when its process exits        |
//! | `terminal`     | keys and dialogs in the agent's terminal UI, and that UI's end      |
//! | `timers`       | everything that happens because time passes                         |
//! | `budget`       | warning and stopping a session that spends too much                 |
//! | `keep_warm`    | pings                                                               |
//! | `recovery`     | resetting a session after a rule has panicked                       |

mod adoption;
pub(super) mod agent_events;
pub(super) mod budget;
mod commands;
pub(super) mod continuation;
pub(super) mod external;
mod keep_warm;
pub(super) mod lifecycle;
pub(super) mod messages;
mod preferences;
mod prompts;
pub(super) mod recovery;
pub(super) mod requests;
pub(super) mod saving;
pub(super) mod scans;
pub(super) mod terminal;
pub(super) mod timers;

use super::{Context, Session};

/// Makes the updates that depend on the session's whole state rather than on one event. This runs
/// after every change of a session, so that no handler has to remember to call it.
pub(super) fn after_every_rule(session: &mut Session, cx: &mut Context) {
    requests::serve_deferred(session, cx);
    lifecycle::interface::switch_if_due(session, cx);
    scans::update_folder(session, cx);
    timers::update_clocks(session, cx);
    commands::answer_completed(session, cx);
    budget::enforce_budgets(session, cx);
    keep_warm::reevaluate(session, cx);
}
