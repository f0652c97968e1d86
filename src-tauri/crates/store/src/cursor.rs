//! How far a pass has read in a file.

use std::borrow::Cow;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub stamp: Stamp,
    pub mark: Mark,
}

/// Tells whether a file has been touched. `changed` is its ctime in nanoseconds, which a copy that
/// keeps the modification time cannot hide.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub changed: i64,
}

/// A place in a file, with a hash of the bytes before it to show that they are still there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Mark {
    pub offset: u64,
    pub tail_hash: i64,
}

#[derive(sqlx::FromRow)]
pub(crate) struct CursorRow {
    pub path: String,
    length: u64,
    changed: i64,
    consumed: u64,
    tail_hash: i64,
}

impl From<CursorRow> for Cursor {
    fn from(CursorRow { length, changed, consumed, tail_hash, .. }: CursorRow) -> Self {
        Self { stamp: Stamp { length, changed }, mark: Mark { offset: consumed, tail_hash } }
    }
}

/// A file whose path is not UTF-8 is never found again under this, and so is read anew each time.
pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}
