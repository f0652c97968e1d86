//! The user's settings for the vault.

use bytesize::ByteSize;
use serde::Deserialize;

/// Which sessions the vault copies, and how large it may grow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VaultPolicy {
    pub scope: VaultScope,
    pub max_size: ByteSize,
}

/// Which sessions the vault copies.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VaultScope {
    /// Every session in the agents' homes is copied.
    All,
    /// Only the sessions that Smoor has started or restored are copied.
    Hosted,
    /// No copy is added or evicted. The existing copies can still be restored.
    Off,
}

impl Default for VaultPolicy {
    fn default() -> Self {
        Self {
            scope: VaultScope::All,
            max_size: ByteSize::gb(5),
        }
    }
}
