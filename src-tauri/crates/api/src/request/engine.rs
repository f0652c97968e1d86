//! The requests about the engine and its settings.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

/// Asks for the engine's version. [`Client`](crate::Client) sends this first on every connection;
/// other programs need not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HelloRequest {}

/// Asks for the state of the engine as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StatusRequest {}

/// Parks every hosted session, and ends the engine. The reply comes before the engine has ended.
/// This request and its reply keep their shape in every protocol.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct QuitRequest {
    /// Whether to interrupt no work. Each session is then parked when it becomes idle, and the
    /// engine ends when none is running.
    #[serde(default)]
    pub when_idle: bool,
}

/// Runs the health checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DoctorRequest {}

/// Asks the engine to scan, index, copy and verify the whole history, and replies when that is
/// done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SyncRequest {}

/// Asks for the contents of `config.toml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SettingsRequest {}

/// Changes `config.toml`, preserving its comments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ConfigureRequest {
    /// The values to change, in the shape of the file. A null removes that key.
    #[ts(type = "Record<string, unknown>")]
    pub patch: Map<String, Value>,
}
