//! Where the process of an external session runs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Holder;
use crate::Refusal;

/// Where the process that has an external session open is running.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Location {
    /// The process runs in a terminal or an editor on this machine.
    Local,
    /// The process runs in the agent's background daemon, as the job with this id.
    Daemon { job: String },
    /// The process runs in a container on this machine.
    Container,
    /// The process runs on another machine, or in a container that Smoor cannot look into. The only
    /// evidence is the file `entry`, which stays behind if the process is killed.
    Remote { entry: PathBuf },
}

impl Location {
    /// Describes the location for the user, in words that follow "The session is open".
    pub fn description(&self) -> &'static str {
        match self {
            Self::Local => "in a terminal or an editor",
            Self::Daemon { .. } => "in the agent's background daemon",
            Self::Container => "in a container",
            Self::Remote { .. } => "on another machine or in a container",
        }
    }
}

impl Holder {
    /// Returns the reason why Smoor will not start or change the session while this process has it
    /// open.
    pub fn refusal(&self) -> Refusal {
        match &self.location {
            Location::Remote { entry } => Refusal::OpenRemotely {
                entry: entry.clone(),
            },
            _ => Refusal::AlreadyOpen {
                pid: self.pid.unwrap_or_default(),
            },
        }
    }
}
