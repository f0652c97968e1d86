//! The results of a proof, which is Smoor's check that an agent would resume all of a transcript.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::conversation;
use crate::fallback::known_items;
use crate::fallback::or_fallback;
use crate::{Refusal, RefusalCode, Remedy};

/// The details of a successful proof: the agent would resume the transcript without losing
/// anything.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Verified {
    pub turns: u32,
    /// Harmless oddities in the transcript that the user may still want to know about.
    pub notes: Vec<String>,
    /// Whether the transcript, or a file that it needs, exists only in the vault. A restore puts
    /// such files back.
    pub is_in_vault: bool,
}

/// Identifies the contents of a transcript at its last successful proof. Agents only append, so a
/// healthy transcript keeps beginning with those contents.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint {
    /// The length of the transcript at its last successful proof, in bytes.
    pub length: u64,
    /// The hash of the transcript's contents at its last successful proof.
    pub hash: String,
    /// The file's name. A session can continue in a new file with a later name.
    pub name: Option<String>,
    /// A hash of the history that the transcript takes from other files.
    pub inherited: Option<String>,
    pub turns: Option<u32>,
    /// The version of the agent's file format. An agent can rewrite a transcript in a later
    /// version.
    pub edition: Option<u32>,
}

/// The result of a proof, as clients see it: whether the session can be restored, and if not, why.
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

/// The verdict of a proof that ran in the background, without a request from the board.
#[derive(Debug, Clone, PartialEq)]
pub enum BackgroundVerdict {
    /// A background proof has just run, and had this result.
    Proved(Result<Verified, Refusal>),
    /// An earlier proof reached this verdict, and the session's files have not changed since.
    Stored(Verdict),
}

impl BackgroundVerdict {
    /// Whether this verdict finds the same fault in the transcript as the earlier `refusal`, so
    /// that the refusal still applies.
    pub(crate) fn upholds(&self, refusal: &Refusal) -> bool {
        match self {
            Self::Proved(proof) => proof.as_ref().err() == Some(refusal),
            // The files are unchanged, so the details of the refusal are too.
            Self::Stored(verdict) => verdict.reason == Some(refusal.code()),
        }
    }
}

impl From<BackgroundVerdict> for Verdict {
    fn from(verdict: BackgroundVerdict) -> Self {
        match verdict {
            BackgroundVerdict::Proved(proof) => Self::from(&proof),
            BackgroundVerdict::Stored(verdict) => verdict,
        }
    }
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
