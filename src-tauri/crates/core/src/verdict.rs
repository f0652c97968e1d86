use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::conversation;
use crate::fallback::known_items;
use crate::fallback::or_fallback;
use crate::{Refusal, RefusalCode, Remedy};

/// A transcript that the agent would resume without losing anything.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Verified {
    pub turns: u32,
    /// Harmless oddities that the user may still want to know of.
    pub notes: Vec<String>,
    /// The agent no longer has it, or all that it needs. A restore takes that from the vault.
    pub is_in_vault: bool,
}

/// The bytes of a transcript when it was last proved whole. Agents only append, so a healthy
/// file goes on beginning with them.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint {
    pub length: u64,
    pub hash: String,
    /// The file's name. A session can go on in a file with a later one.
    pub name: Option<String>,
    /// A hash of the history that it takes from other files.
    pub inherited: Option<String>,
    pub turns: Option<u32>,
    /// Of the agent's format. An agent can rewrite a file into a later one.
    pub edition: Option<u32>,
}

/// Whether a session can be restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Verdict {
    pub restorable: bool,
    #[serde(default, deserialize_with = "or_fallback")]
    pub reason: Option<RefusalCode>,
    pub message: String,
    pub notes: Vec<String>,
    #[serde(deserialize_with = "known_items")]
    pub remedies: Vec<Remedy>,
}

impl From<&Result<Verified, Refusal>> for Verdict {
    fn from(proof: &Result<Verified, Refusal>) -> Self {
        match proof {
            Ok(Verified {
                turns,
                notes,
                is_in_vault,
            }) => Self {
                restorable: true,
                reason: None,
                message: format!(
                    "{}, verified{}",
                    conversation::turns(*turns),
                    if *is_in_vault { " in the vault" } else { "" },
                ),
                notes: notes.clone(),
                remedies: Vec::new(),
            },
            Err(refusal) => Self {
                restorable: false,
                reason: Some(refusal.code()),
                message: refusal.to_string(),
                notes: Vec::new(),
                remedies: refusal.remedies(),
            },
        }
    }
}
