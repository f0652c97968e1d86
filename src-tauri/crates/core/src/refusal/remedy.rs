//! The actions with which a user can get past a refusal.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// An action that can get the user past a refusal. The window offers the action as a button, and
/// `smoorctl` prints it as a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Choose another folder for the session, and repeat the request with that folder as `cwd`.
    ChooseFolder,
    /// Choose another agent home for the session, and repeat the request with `home`.
    ChooseHome,
    /// Confirm that the folder is trusted, by repeating the request with `trust`.
    TrustFolder,
    /// Accept a transcript that has changed, by repeating the request with `accept`.
    Accept,
    /// Replace the transcript with the vault's copy, by repeating the request with `from_vault`.
    FromVault,
    /// Continue in a repaired copy of the transcript, by repeating the request with `repair`.
    Repair,
    /// Let the agent resume its pending work, by repeating the request with `start_work`.
    StartWork,
    /// Delete the worktree's ignored files too, by repeating the request with `with_ignored`.
    WithIgnored,
    /// Allow the session to use models that have no price, although it has a budget: send
    /// `allow_unpriced` for the session, then repeat the request.
    AllowUnpriced,
    /// Start the agent despite an invalid settings file, by repeating the request with
    /// `ignore_invalid_settings`.
    IgnoreInvalidSettings,
    /// Choose which account pays for the agent: set `agents.<agent>.pay_with` in the settings, then
    /// repeat the request.
    ChoosePayer,
    /// Confirm a permission mode that skips all checks, by repeating the request with
    /// `skip_checks`.
    SkipChecks,
    /// Confirm that a message which looks like a shell command is meant for the model, by repeating
    /// the request with `as_text`.
    AsText,
}
