//! Replies about the engine as a whole: its status, the result of a sync, and its settings file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::agent::AgentInfo;
use smoor_core::fallback::{Fallback, or_fallback};
use smoor_core::warm::WarmPolicy;
use ts_rs::TS;

use crate::{BudgetUse, Notifications};

/// The state of the engine, apart from its sessions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Status {
    /// The Smoor release that the engine belongs to.
    pub version: String,
    /// The id of the engine's process.
    pub pid: u32,
    /// Whether the engine was started for a client, and not with `smoorctl serve`. Such an engine
    /// exits when it has no client and no running session.
    #[serde(default)]
    pub on_demand: bool,
    /// Whether the engine has been asked to quit once its sessions are idle.
    #[serde(default)]
    pub quits_when_idle: bool,
    /// Whether the engine has begun to quit, and accepts no more work.
    #[serde(default)]
    pub is_quitting: bool,
    /// The number of the user's own terminals that are attached to a session. A Terminal tab in the
    /// window does not count.
    #[serde(default)]
    pub attached_terminals: usize,
    pub pool: Pool,
    /// The spend of all sessions since local midnight, not counting `today_unpriced_models`.
    pub today_usd: f64,
    /// The models that were used today but have no price.
    pub today_unpriced_models: Vec<String>,
    /// Whether today's real spend may be higher than `today_usd`.
    pub today_lower_bound: bool,
    /// The daily budget, if one is set.
    pub day_budget: Option<BudgetUse>,
    pub keep_warm: WarmPolicy,
    pub notifications: Notifications,
    #[serde(default, deserialize_with = "or_fallback")]
    pub theme: Theme,
    /// A counter that increases whenever `config.toml` is reloaded.
    pub settings_revision: u64,
    /// Whether the history is still being scanned, in which case the board is incomplete.
    pub scanning: bool,
    /// The progress of a scan of the history, or null unless a scan has much left to read.
    #[serde(default, deserialize_with = "or_fallback")]
    pub progress: Option<Progress>,
    pub agents: Vec<AgentInfo>,
    /// Whether the engine can run the agents' terminal UIs, which it cannot on Windows.
    #[serde(default)]
    pub hosts_terminals: bool,
    /// Problems that do not belong to any one session. Each message includes the next step.
    pub notices: Vec<String>,
}

/// The reply of an engine that has accepted a request to quit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Quitting {
    /// The id of the engine's process.
    pub pid: u32,
    /// The number of sessions that were running, all of which are parked before the engine ends.
    pub running: usize,
}

/// The window's colours: those of the desktop's theme, or always light or dark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl Fallback for Theme {
    const FALLBACK: Self = Self::System;
}

/// The state of the pool, which limits how many agent processes Smoor runs at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Pool {
    /// The number of agent processes that Smoor is running.
    pub used: usize,
    /// The most agent processes that Smoor runs at once.
    pub cap: usize,
    /// The number of messages that are waiting for a slot.
    pub waiting: usize,
    /// The number of hosted sessions whose work would be interrupted if Smoor quit.
    pub live: usize,
    /// The number of terminal sessions with something that a quit would lose, such as unsent text.
    #[serde(default)]
    pub held: usize,
    /// The memory used by all hosted sessions.
    pub memory_bytes: u64,
}

/// How far a scan of the history has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Progress {
    pub pass: ScanPass,
    pub bytes_done: u64,
    /// The total number of bytes that the scan has to read.
    pub bytes: u64,
}

/// One of the two passes that read the agents' transcripts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ScanPass {
    /// The pass that collects titles and spend.
    Fast,
    /// The pass that fills the search index, copies transcripts to the vault and verifies them.
    Deep,
}

/// What a `sync` request found and did. Byte counts are sizes on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
pub struct Synced {
    pub sessions: usize,
    pub files: usize,
    pub files_read: usize,
    pub bytes_read: u64,
    pub files_indexed: usize,
    /// The number of files that could not be read completely. A `doctor` request names them.
    pub files_flawed: usize,
    pub sessions_proved: usize,
    /// The number of bytes by which the vault grew.
    pub bytes_vaulted: u64,
}

/// The current contents of `config.toml`, including any invalid values that are not in effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SettingsFile {
    pub path: PathBuf,
    /// The values in the file, or null if the file cannot be read as TOML.
    #[ts(type = "Record<string, unknown> | null")]
    pub values: Option<serde_json::Value>,
    /// The values that apply to keys which the file does not set, in the same shape as `values`.
    #[ts(type = "Record<string, unknown>")]
    pub defaults: serde_json::Value,
    /// The folder that holds the vault.
    pub vault: PathBuf,
}
