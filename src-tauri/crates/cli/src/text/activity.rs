//! Renders what a session's agent is doing.

use std::time::Duration;

use indicatif::HumanDuration;
use jiff::Timestamp;
use smoor_core::activity::{ActivityKind, CurrentActivity, PlanStep};
use smoor_core::conversation::clip;

/// How many characters of an activity's detail, such as a command, fit in a column of the session
/// list.
const MAX_BRIEF_CHARACTERS: usize = 40;

/// Renders an activity for the session list, as in "[3/7] Running: cargo test (2m)".
pub(super) fn brief(activity: &CurrentActivity) -> String {
    let work = clip(&work(activity), MAX_BRIEF_CHARACTERS);
    let text = format!("{work} ({:#})", elapsed(activity));
    match &activity.step {
        Some(PlanStep { number, total, .. }) => format!("[{number}/{total}] {text}"),
        None => text,
    }
}

/// Renders an activity in full, as in "Running: cargo test (for 2 minutes)".
pub(super) fn action(activity: &CurrentActivity) -> String {
    format!("{} (for {})", work(activity), elapsed(activity))
}

pub(super) fn step(step: &PlanStep) -> String {
    format!("{} of {}: {}", step.number, step.total, step.text)
}

fn work(activity: &CurrentActivity) -> String {
    let verb = match activity.kind {
        ActivityKind::Thinking => "Thinking",
        ActivityKind::Writing => "Writing",
        ActivityKind::Command => "Running",
        ActivityKind::Editing => "Editing",
        ActivityKind::Reading => "Reading",
        ActivityKind::Searching => "Searching",
        ActivityKind::Tool => "Using a tool",
        ActivityKind::Subagents => "Waiting for subagents",
        ActivityKind::Retrying => "Retrying",
        ActivityKind::Compacting => "Compacting",
    };
    match &activity.detail {
        Some(detail) => format!("{verb}: {detail}"),
        None => verb.to_owned(),
    }
}

fn elapsed(activity: &CurrentActivity) -> HumanDuration {
    let elapsed = Timestamp::now().duration_since(activity.since);
    // An external agent's clock can be ahead of this machine's.
    HumanDuration(Duration::try_from(elapsed).unwrap_or_default())
}
