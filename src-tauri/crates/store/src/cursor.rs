//! How far a pass has read in a file.

use std::borrow::Cow;
use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};
use smoor_system::files;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileCursor {
    pub stamp: FileStamp,
    pub mark: FilePosition,
}

/// Tells whether a file has been touched. `changed` is in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    pub length: u64,
    pub changed: i64,
}

/// A place in a file, with a hash of the bytes before it to show that they are still there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct FilePosition {
    pub offset: u64,
    pub tail_hash: i64,
}

impl FileStamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            length: file.len(),
            changed: files::changed(file),
        }
    }

    /// `None` if there is no such file.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

impl FilePosition {
    /// How many bytes before the place are hashed, if there are that many.
    pub const TAIL_BYTES: u64 = 1024;

    /// For a place that was reached in a damaged file. Any file that reaches as far will do.
    pub(crate) const ANY_TAIL: i64 = 0;

    /// Whether what is at its place `now` will do for it.
    pub fn matches(self, now: Self) -> bool {
        self == now || (self.offset == now.offset && self.tail_hash == Self::ANY_TAIL)
    }

    pub fn after(tail: &[u8], offset: u64) -> Self {
        let mut hash = [0; 8];
        blake3::Hasher::new()
            .update(tail)
            .finalize_xof()
            .fill(&mut hash);
        Self {
            offset,
            tail_hash: i64::from_le_bytes(hash),
        }
    }
}

#[derive(sqlx::FromRow)]
pub(crate) struct CursorRow {
    pub path: String,
    length: u64,
    changed: i64,
    consumed: u64,
    tail_hash: i64,
}

impl From<CursorRow> for FileCursor {
    fn from(
        CursorRow {
            length,
            changed,
            consumed,
            tail_hash,
            ..
        }: CursorRow,
    ) -> Self {
        Self {
            stamp: FileStamp { length, changed },
            mark: FilePosition {
                offset: consumed,
                tail_hash,
            },
        }
    }
}

/// A file whose path is not UTF-8 is never found again under this, and so is read anew each time.
pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}
