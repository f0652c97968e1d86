//! The actions with which a user can get past a refusal.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A way past a refusal. The window offers it as a button, and `smoorctl` prints it as a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Repeat the request with another `cwd`.
    ChooseFolder,
    /// Repeat the request with a `home`.
    ChooseHome,
    /// Repeat the request with `trust`.
    TrustFolder,
    /// Repeat the request with `accept`.
    Accept,
    /// Repeat the request with `from_vault`.
    FromVault,
    /// Repeat the request with `repair`.
    Repair,
    /// Repeat the request with `start_work`.
    StartWork,
    /// Repeat the request with `with_ignored`.
    WithIgnored,
    /// Send `allow_unpriced` for the session, then repeat the request.
    AllowUnpriced,
    /// Repeat the request with `ignore_invalid_settings`.
    IgnoreInvalidSettings,
    /// Set `agents.<agent>.pay_with` in the settings, then repeat the request.
    ChoosePayer,
    /// Repeat the request with `skip_checks`.
    SkipChecks,
    /// Repeat the request with `as_text`.
    AsText,
}
