//! The state of the engine as a whole.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::agent::AgentInfo;
use smoor_core::warm::WarmPolicy;
use ts_rs::TS;

use crate::{BudgetUse, Notifications};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Status {
    pub version: String,
    /// The engine's process.
    pub pid: u32,
    pub pool: Pool,
    /// Since local midnight, over all sessions. It leaves out `today_unpriced_models`.
    pub today_usd: f64,
    pub today_unpriced_models: Vec<String>,
    pub today_lower_bound: bool,
    #[serde(default)]
    pub day_budget: Option<BudgetUse>,
    #[serde(default)]
    pub keep_warm: WarmPolicy,
    #[serde(default)]
    pub notifications: Notifications,
    /// It goes up whenever `config.toml` is read again.
    #[serde(default)]
    pub settings_revision: u64,
    /// History is being read, so the board is not complete yet.
    pub scanning: bool,
    /// Set while a pass over the history has much left to do.
    pub progress: Option<Progress>,
    pub agents: Vec<AgentInfo>,
    /// Troubles that belong to no one session, each with its next step.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Pool {
    pub used: usize,
    pub cap: usize,
    /// Messages that wait for a process.
    pub waiting: usize,
    /// Hosted sessions whose work a quit would cut short.
    #[serde(default)]
    pub live: usize,
    #[serde(default)]
    pub memory_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Progress {
    pub pass: Pass,
    pub bytes_done: u64,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    /// For titles and spend.
    Fast,
    /// For search, the vault and proofs.
    Deep,
}

/// What a `sync` found. Bytes are as they lie on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Synced {
    pub sessions: usize,
    pub files: usize,
    pub files_read: usize,
    pub bytes_read: u64,
    pub files_indexed: usize,
    /// Files that could not be read in full. `doctor` names them.
    pub files_flawed: usize,
    #[serde(default)]
    pub sessions_proved: usize,
    /// What the vault grew by.
    #[serde(default)]
    pub bytes_vaulted: u64,
}

/// `config.toml` as it stands, in force or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SettingsFile {
    pub path: PathBuf,
    /// Null if it cannot be read as TOML.
    #[ts(type = "Record<string, unknown> | null")]
    pub values: Option<serde_json::Value>,
    /// What is in force for the keys that it lacks, in the same shape.
    #[ts(type = "Record<string, unknown>")]
    pub defaults: serde_json::Value,
    pub vault: PathBuf,
}
