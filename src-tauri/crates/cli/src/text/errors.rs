//! Renders errors and verdicts.
//!
//! The engine's messages name no commands or flags, because the window shows them too. This module
//! adds the command or flag for each next step.

use smoor_api::{ApiError, ErrorCode, FailureCode};
use smoor_core::{RefusalCode, Remedy, Verdict};

use super::{BAD, GOOD, labelled, sanitize};

pub(crate) fn error(error: &ApiError) -> String {
    let label = match error.code {
        ErrorCode::Refused(_) => "Refused",
        ErrorCode::Failed(_) | ErrorCode::Unknown(_) => "Error",
    };
    let mut lines = vec![labelled(BAD, label, &error.message)];
    lines.extend(error_hints(error));
    lines.join("\n")
}

pub(crate) fn verdict(verdict: &Verdict) -> String {
    let (style, result) = if verdict.restorable {
        (GOOD, "Restorable")
    } else {
        (BAD, "Not restorable")
    };
    let mut lines = vec![labelled(style, result, &verdict.message)];
    lines.extend(verdict_notes(verdict));
    lines.extend(remedy_hints(&verdict.remedies));
    lines.join("\n")
}

pub(super) fn verdict_notes(verdict: &Verdict) -> impl Iterator<Item = String> {
    verdict
        .notes
        .iter()
        .map(|note| format!("Note: {}", sanitize(note)))
}

/// Returns the hints for an error's remedies and for its code.
pub(super) fn error_hints(error: &ApiError) -> impl Iterator<Item = String> {
    remedy_hints(&error.remedies).chain(code_hint(&error.code).map(str::to_owned))
}

pub(super) fn remedy_hints(remedies: &[Remedy]) -> impl Iterator<Item = String> {
    remedies
        .iter()
        .map(|remedy| remedy_hint(*remedy).to_owned())
}

/// Returns how to apply a remedy with `smoorctl`.
fn remedy_hint(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::ChooseFolder => {
            "To use another folder, add `--cwd DIR` to `new`, `run` or `restore`."
        }
        Remedy::TrustFolder => "To trust the folder, name it with `--cwd DIR`.",
        Remedy::ChooseHome => {
            "To move the session to another agent home, add `--home DIR` to `restore`."
        }
        Remedy::Accept => {
            "To continue with the transcript as it is now, run `smoorctl restore ID --accept`."
        }
        Remedy::FromVault => {
            "To use the vault's copy, run `smoorctl restore ID --from-vault`. The current file is \
             kept in Smoor's data folder."
        }
        Remedy::Repair => {
            "To continue with a repaired copy and see what it leaves out, run \
             `smoorctl restore ID --repair`."
        }
        Remedy::StartWork => {
            "To let the agent start this work, run `smoorctl restore ID --start-work`."
        }
        Remedy::AllowUnpriced => {
            "To continue without counting this model in any budget, run \
             `smoorctl allow-unpriced ID`."
        }
        Remedy::IgnoreInvalidSettings => {
            "To start without that file, add `--ignore-invalid-settings` to `new` or `restore`."
        }
        Remedy::ChoosePayer => {
            "To choose, set agents.<agent>.pay_with to \"subscription\" or \"api_key\" in \
             config.toml."
        }
        Remedy::SkipChecks => "To confirm this mode, add `--skip-checks`.",
        Remedy::AsText => "To send the text to the model, add `--as-text`.",
        Remedy::WithIgnored => "To delete these too, add `--with-ignored`.",
    }
}

/// Returns the next step for an error that is resolved by another command, not by a remedy.
fn code_hint(code: &ErrorCode) -> Option<&'static str> {
    let refusal = match code {
        ErrorCode::Refused(refusal) => refusal,
        ErrorCode::Failed(FailureCode::NotFound) => {
            return Some("To list the sessions and their ids, run `smoorctl ls`.");
        }
        ErrorCode::Failed(FailureCode::NoEditor) => {
            return Some("To choose an editor, set editor.command in config.toml.");
        }
        ErrorCode::Failed(_) | ErrorCode::Unknown(_) => return None,
    };
    Some(match refusal {
        RefusalCode::NotRunning => "To run Smoor without a window, use `smoorctl serve`.",
        RefusalCode::AlreadyRunning => "To end the running Smoor, use `smoorctl quit`.",
        RefusalCode::AlreadyOpen => {
            "To move the session into Smoor when that program exits, run `smoorctl adopt ID`."
        }
        RefusalCode::AgentMissing => {
            "To use an agent that is not on the PATH, set agents.<agent>.path in config.toml."
        }
        RefusalCode::PoolFull => {
            "To run more agents at once, raise pool.max_processes in config.toml."
        }
        RefusalCode::Live | RefusalCode::NoTask => {
            "To list the session's background tasks, run `smoorctl tasks ID`."
        }
        RefusalCode::NotDetached => {
            "To list the session's detached processes, run `smoorctl detached ID`."
        }
        RefusalCode::NotExternal => {
            "To open the session in this terminal, run `smoorctl resume ID`."
        }
        RefusalCode::OverBudget => {
            "To raise a session's budget, run `smoorctl budget ID USD`. The daily budget is \
             budget.day_usd in config.toml."
        }
        RefusalCode::UnpricedModel => {
            "To give the model a price, add it under [[prices]] in config.toml."
        }
        RefusalCode::WouldLose | RefusalCode::AnswerInTerminal => {
            "To open the session's terminal, run `smoorctl attach ID`."
        }
        RefusalCode::TerminalOnly => {
            "To open the session's terminal, run `smoorctl attach ID`. To switch to chat, run \
             `smoorctl switch ID chat`."
        }
        RefusalCode::Closed => "To restore the session, run `smoorctl restore ID`.",
        RefusalCode::NotClosed => "To close the session, run `smoorctl close ID`.",
        RefusalCode::NotBegun => "To send the waiting message, run `smoorctl queued ID confirm`.",
        RefusalCode::SeveralPrompts => "To choose a prompt, add `--prompt PROMPT`.",
        _ => return None,
    })
}
