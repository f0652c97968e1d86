//! Whether Claude Code is signed in, whether a session would start, and how long it keeps transcripts.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use smoor_core::Refusal;
use smoor_core::checkup::Check;

use super::payer::SignIn;
use crate::common::program;

const USUAL_RETENTION_DAYS: u64 = 30;
const LONG_ENOUGH_DAYS: u64 = 365;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    cleanup_period_days: Option<u64>,
}

pub(super) fn sign_in(mut claude: Command) -> io::Result<Check> {
    const TOPIC: &str = "Claude Code's sign-in";
    let (_, answer) = program::ask(claude.args(["auth", "status"]))?;
    Ok(match serde_json::from_str(&answer) {
        Ok(SignIn {
            logged_in: true,
            auth_method,
        }) => match auth_method.as_deref() {
            Some("api_key") => Check::fine(TOPIC, "With an API key."),
            method => Check::fine(
                TOPIC,
                format!(
                    "By {}. On a subscription, costs are API-equivalent, and only extra usage beyond its limits is billed.",
                    method.unwrap_or("an account")
                ),
            ),
        },
        Ok(_) => Check::warning(TOPIC, "Not signed in. Run `claude auth login`."),
        Err(_) => Check::warning(TOPIC, "This version does not say. Run `claude update`."),
    })
}

/// Reports why a trial start, in an empty folder, was refused.
pub(super) fn start(refusal: Option<Refusal>) -> Option<Check> {
    const TOPIC: &str = "Claude Code's settings";
    Some(match refusal {
        None => Check::fine(
            TOPIC,
            "It loads your settings file. A project's files are checked when a session starts.",
        ),
        // The check of the sign-in has said so.
        Some(Refusal::NotSignedIn { .. }) => return None,
        Some(Refusal::InvalidAgentSettings { problems, .. }) => Check::problem(
            TOPIC,
            format!(
                "It ignores a whole file, with its deny rules, until you correct it. {}",
                problems.join(" ")
            ),
        ),
        Some(refusal @ Refusal::PayerUnclear { .. }) => Check::warning(
            "Claude Code's payer",
            format!(
                "{refusal} Set agents.claude.pay_with to \"subscription\" or \"api_key\" in config.toml."
            ),
        ),
        Some(refusal) => Check::warning(TOPIC, format!("They could not be checked. {refusal}")),
    })
}

pub(super) fn retention(home: &Path) -> Check {
    const TOPIC: &str = "Claude Code's retention";
    let path = home.join("settings.json");
    let read = || {
        io::Result::<Settings>::Ok(serde_json::from_str(
            fs::read_to_string(&path)?.trim_start_matches('\u{feff}'),
        )?)
    };
    let days = match read() {
        Ok(settings) => settings.cleanup_period_days.unwrap_or(USUAL_RETENTION_DAYS),
        Err(error) if error.kind() == ErrorKind::NotFound => USUAL_RETENTION_DAYS,
        Err(error) => {
            return Check::warning(
                TOPIC,
                format!("{} cannot be read: {error}. Correct it.", path.display()),
            );
        }
    };
    let rule = format!("It deletes a transcript after {days} days.");
    if days >= LONG_ENOUGH_DAYS {
        return Check::fine(TOPIC, rule);
    }
    Check::warning(
        TOPIC,
        format!(
            "{rule} After that Smoor can restore it only from the vault. To keep more, raise cleanupPeriodDays in {}.",
            path.display()
        ),
    )
}
