//! Positions in the agents' files, which let a later read continue where the last one stopped.

use std::borrow::Cow;
use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};
use smoor_system::files;

/// How far a file has been read, and the state of the file at that time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileCursor {
    pub stamp: FileStamp,
    pub mark: FilePosition,
}

/// A file's length and change time, which show whether the file has changed without reading it.
/// Stamps are stored as JSON, so the field names must stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    pub length: u64,
    /// The time of the last change, in nanoseconds since 1970.
    pub changed: i64,
}

/// An offset in a file, with a hash of the bytes just before it. The hash tells a file that has
/// grown from one that was replaced. Positions are stored as JSON, so the field names must stay.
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

    /// Returns the stamp of the file at `path`, or `None` if that file cannot be found.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

impl FilePosition {
    /// How many bytes before a saved offset in a file are hashed, in order to tell later whether
    /// the file has only grown or was replaced.
    pub const TAIL_BYTES: u64 = 1024;

    /// The hash that is stored for a position in a damaged file. Any file that is long enough
    /// matches such a position.
    pub(crate) const ANY_TAIL: i64 = 0;

    /// Whether the file still has the bytes that it had just before this stored position. `current`
    /// is the same position, computed from the file as it is now.
    pub fn matches(self, current: Self) -> bool {
        self == current || (self.offset == current.offset && self.tail_hash == Self::ANY_TAIL)
    }

    /// Creates the position at `offset`, where `tail` is the bytes just before that offset.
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

/// The columns in which the main database and the search index store a [`FileCursor`].
#[derive(sqlx::FromRow)]
pub(crate) struct CursorRow {
    pub path: String,
    length: u64,
    changed: i64,
    consumed: u64,
    tail_hash: i64,
}

impl From<CursorRow> for FileCursor {
    fn from(row: CursorRow) -> Self {
        Self {
            stamp: FileStamp {
                length: row.length,
                changed: row.changed,
            },
            mark: FilePosition {
                offset: row.consumed,
                tail_hash: row.tail_hash,
            },
        }
    }
}

/// Returns the text under which a path is stored. A path that is not UTF-8 is not found again under
/// that text, so its file is read from the start each time.
pub(crate) fn path_key(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}
