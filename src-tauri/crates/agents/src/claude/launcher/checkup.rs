//! The diagnostics for a Claude Code home: whether it is signed in, whether a session would start,
//! and how long it keeps transcripts.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use smoor_core::Refusal;
use smoor_core::checkup::Check;

use super::sign_in::AuthStatus;
use crate::common::json::strip_byte_order_mark;
use crate::common::program;

/// How long Claude Code keeps a transcript unless its settings say otherwise.
const DEFAULT_RETENTION_DAYS: u64 = 30;
/// The shortest time for which Claude Code can be set to keep transcripts without a warning from
/// the health check.
const RECOMMENDED_RETENTION_DAYS: u64 = 365;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RetentionSettings {
    cleanup_period_days: Option<u64>,
}

pub(super) fn check_sign_in(mut claude: Command) -> io::Result<Check> {
    const TOPIC: &str = "Claude Code's sign-in";
    let (_, output) = program::ask(claude.args(["auth", "status"]))?;
    let Ok(status) = serde_json::from_str::<AuthStatus>(&output) else {
        let text = "This version of Claude Code does not report its sign-in. Run \"claude update\" \
                    in a terminal.";
        return Ok(Check::warning(TOPIC, text));
    };
    if !status.logged_in {
        let text = "Not signed in. Run \"claude auth login\" in a terminal.";
        return Ok(Check::warning(TOPIC, text).needing_setup());
    }
    let text = match status.auth_method.as_deref() {
        Some("api_key") => "Signed in with an API key.".to_owned(),
        method => format!(
            "Signed in with {}. On a subscription, the costs shown are API-equivalent, and only \
             extra usage beyond the plan's limits is billed.",
            method.unwrap_or("an account")
        ),
    };
    Ok(Check::fine(TOPIC, text))
}

/// Turns the result of briefly starting Claude Code in an empty folder into a finding of the health
/// check. Returns `None` if the start was refused for lack of a sign-in, which [`check_sign_in`]
/// reports.
pub(super) fn check_trial_start(refusal: Option<Refusal>) -> Option<Check> {
    const TOPIC: &str = "Claude Code's settings";
    let check = match refusal {
        None => Check::fine(
            TOPIC,
            "Claude Code loads your settings file. A project's settings are checked when a \
             session starts.",
        ),
        Some(Refusal::NotSignedIn { .. }) => return None,
        Some(Refusal::InvalidAgentSettings { problems, .. }) => Check::problem(
            TOPIC,
            format!(
                "Claude Code is ignoring a whole settings file, including its deny rules, until \
                 you correct this error: {}",
                problems.join(" ")
            ),
        ),
        Some(refusal @ Refusal::PayerUnclear { .. }) => Check::warning(
            "Claude Code's billing",
            format!("{refusal} You can choose under \"Claude Code billing\" in Settings."),
        ),
        Some(refusal) => Check::warning(
            TOPIC,
            format!("The settings could not be checked. {refusal}"),
        ),
    };
    Some(check)
}

pub(super) fn check_retention(home: &Path) -> Check {
    const TOPIC: &str = "Claude Code's retention";
    let path = home.join("settings.json");
    let file = path.display();
    let days = match read_retention_days(&path) {
        Ok(days) => days.unwrap_or(DEFAULT_RETENTION_DAYS),
        Err(error) => {
            let text = format!("{file} cannot be read: {error}. Correct the file.");
            return Check::warning(TOPIC, text);
        }
    };
    let policy = format!("Claude Code deletes a transcript after {days} days.");
    if days >= RECOMMENDED_RETENTION_DAYS {
        return Check::fine(TOPIC, policy);
    }
    let text = format!(
        "{policy} After that, Smoor can restore the session only from the vault. To keep \
         transcripts for longer, raise cleanupPeriodDays in {file}."
    );
    Check::warning(TOPIC, text)
}

/// Reads from a settings file how many days Claude Code keeps transcripts. A missing file sets no
/// period.
fn read_retention_days(path: &Path) -> io::Result<Option<u64>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text?,
    };
    let settings: RetentionSettings = serde_json::from_str(strip_byte_order_mark(&text))?;
    Ok(settings.cleanup_period_days)
}
