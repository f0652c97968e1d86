//! The requests that park, close and restore sessions, and that remove their data.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::session::Interface;
use ts_rs::TS;

/// Verifies a session's transcript, then stops its process. The session stays on the board.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ParkRequest {
    pub id: String,
}

/// Parks every idle session that is hosted and not pinned. The reply lists them all; a session that
/// could not be parked has its `refusal` set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ParkIdleRequest {}

/// Stops a session's process, if it has one, and marks the session as closed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CloseRequest {
    pub id: String,
}

/// Verifies a session's transcript, then restores a closed session or wakes a parked one.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct RestoreRequest {
    pub id: String,
    /// A folder to run the session in from now on.
    pub cwd: Option<PathBuf>,
    /// Whether the user trusts `cwd`.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub trust: bool,
    /// An agent home to move the session to, because its own home is gone.
    pub home: Option<PathBuf>,
    /// Whether to put the session back on the board without starting a process.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub parked: bool,
    /// Whether to continue even if the transcript has changed since Smoor last saw it. The
    /// transcript must still pass the proof.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub accept: bool,
    /// Whether to replace a refused transcript with the vault's copy. A missing transcript is
    /// replaced without this.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub from_vault: bool,
    /// Whether to continue with a repaired copy if the transcript is damaged. The copy is a new
    /// session.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub repair: bool,
    /// Whether the agent may resume its goal, queued input or scheduled prompts.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub start_work: bool,
    /// Whether to start even though the agent would ignore an invalid settings file.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub ignore_invalid_settings: bool,
}

/// Restores several sessions. The most recently used ones get the free slots, and the others come
/// back parked. The reply lists them all; a session that could not be restored has its `refusal`
/// set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RestoreManyRequest {
    pub ids: Vec<String>,
    /// Whether to restore all of the sessions as parked.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub parked: bool,
}

/// Restores every session that was lost in a crash or reboot. The reply lists them all; a session
/// that could not be restored has its `refusal` set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RestoreLostRequest {}

/// Prepares a session to be opened in the agent's own terminal UI: verifies it as a restore does,
/// and parks it if it is idle. The `parked` field is ignored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResumeRequest(pub RestoreRequest);

/// Switches a session between chat and the agent's terminal UI. If the switch has to wait for a
/// turn or other work, the reply has `next_interface` set. Naming the interface in use cancels that
/// switch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SetInterfaceRequest {
    pub id: String,
    pub interface: Interface,
}

/// Says whether an external session is to become a parked terminal session when its process exits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AdoptRequest {
    pub id: String,
    pub on_exit: bool,
}

/// Removes a closed session's card, title, search entries and vault copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ForgetRequest {
    pub id: String,
}

/// Deletes Smoor's copies of text that a session's files no longer contain, for example after a
/// redaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DropOldCopiesRequest {
    pub id: String,
}

/// Removes the git worktree of a closed session. The branch is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RemoveWorktreeRequest {
    pub id: String,
    /// Whether files that git ignores may be deleted with the worktree.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub with_ignored: bool,
}
