use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Refusal, RefusalCode, Remedy};

/// A transcript that the agent would resume without losing anything.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Whole {
    pub turns: u32,
    /// Harmless oddities that the user may still want to know of.
    pub notes: Vec<String>,
}

/// The bytes of a transcript when it was last proved whole. Agents only append, so a healthy
/// file goes on beginning with them.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint {
    pub length: u64,
    pub hash: String,
}

/// Whether a session can be restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Verdict {
    pub restorable: bool,
    pub reason: Option<RefusalCode>,
    pub message: String,
    pub notes: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl From<&Result<Whole, Refusal>> for Verdict {
    fn from(proof: &Result<Whole, Refusal>) -> Self {
        match proof {
            Ok(Whole { turns, notes }) => Self {
                restorable: true,
                reason: None,
                message: format!("Whole, {turns} turn{}", if *turns == 1 { "" } else { "s" }),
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
