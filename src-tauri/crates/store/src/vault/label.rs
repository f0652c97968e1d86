//! The label that describes a vault copy, and its encoding in the copy's file.
//!
//! A label is JSON inside a zstd skippable frame, which zstd tools ignore. The JSON keys are part
//! of the vault's format, so fields must keep their serialized names.

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId};

use crate::{FilePosition, FileStamp};

/// The first of the magic numbers that zstd reserves for skippable frames.
const SKIPPABLE_FRAME: [u8; 4] = 0x184D_2A50_u32.to_le_bytes();
/// The bytes with which the JSON of every label begins, by which labels are found in a vault file.
const JSON_PREFIX: &[u8] = br#"{"smoor_vault":"#;
const FORMAT: u32 = 1;
/// An upper bound on the size of the label that describes a vault copy, which holds two paths and a
/// name.
pub(super) const MAX_LABEL_BYTES: u64 = 16 << 10;

/// Describes a vault copy: the file that it is a copy of, and how much of that file it holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VaultLabel {
    pub agent: AgentId,
    pub session: SessionId,
    /// A name for the copied file that stays the same when the agent moves that file.
    pub name: String,
    /// The agent home that held the file that was copied.
    pub home: PathBuf,
    /// The last known path of the file that was copied, relative to its agent `home`.
    pub place: PathBuf,
    /// The length and change time of the agent's file when Smoor last looked at it.
    pub stamp: FileStamp,
    /// The modification time of the agent's file when Smoor last looked at it, in seconds since
    /// 1970.
    pub modified: i64,
    /// The position in the agent's file up to which the vault has copied its text.
    pub end: FilePosition,
    /// When this label was written.
    pub written: Timestamp,
    /// Whether text was appended to the vault copy without checking that the agent's file still
    /// begins with all of the text that was copied earlier.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unchecked: bool,
}

/// The fields that the labels of every format have.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The number of the format. This field comes first, so that [`JSON_PREFIX`] finds it.
    smoor_vault: u32,
    /// The offset at which the label's frame begins. A label that a transcript merely quotes is at
    /// another offset, and so is never mistaken for a real label.
    at: u64,
}

#[derive(Serialize)]
struct LabelJson<'a> {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    label: &'a VaultLabel,
}

/// A label that was found in a file.
pub(super) struct FoundLabel {
    /// The offset in the file at which the label's frame ends.
    pub end: u64,
    /// The label, or an error if it has a newer format than this version of Smoor can read.
    pub label: io::Result<VaultLabel>,
}

impl VaultLabel {
    /// Encodes this label as a frame, to be written at `offset` in a file.
    pub(super) fn encode(&self, offset: u64) -> io::Result<Vec<u8>> {
        let header = Header {
            smoor_vault: FORMAT,
            at: offset,
        };
        let json = serde_json::to_vec(&LabelJson {
            header,
            label: self,
        })?;
        let length = (json.len() as u32).to_le_bytes();
        Ok([&SKIPPABLE_FRAME[..], &length, &json].concat())
    }

    /// Decodes the label with which `bytes` begin, if any. `offset` is their position in the file.
    pub(super) fn decode(bytes: &[u8], offset: u64) -> Option<FoundLabel> {
        let (length, rest) = bytes.strip_prefix(&SKIPPABLE_FRAME)?.split_first_chunk()?;
        let json = rest.get(..u32::from_le_bytes(*length) as usize)?;
        if !json.starts_with(JSON_PREFIX) {
            return None;
        }
        let header: Header = serde_json::from_slice(json).ok()?;
        if header.at != offset {
            return None;
        }
        let label = match header.smoor_vault {
            FORMAT => Ok(serde_json::from_slice(json).ok()?),
            _ => Err(io::Error::other(
                "it was written by a newer version of Smoor",
            )),
        };
        let frame_bytes = bytes.len() - rest.len() + json.len();
        Some(FoundLabel {
            end: offset + frame_bytes as u64,
            label,
        })
    }
}
