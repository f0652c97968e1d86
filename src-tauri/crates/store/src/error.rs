//! The errors of both databases.

use std::path::{Path, PathBuf};

// SQLite's primary result codes.
const SQLITE_ERROR: i32 = 1;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_CONSTRAINT: i32 = 19;
const SQLITE_MISMATCH: i32 = 20;
const SQLITE_NOTADB: i32 = 26;

/// A failure of the main database or of the search index.
///
/// The messages of `Open` and `Newer` are complete sentences. The others are clauses, which callers
/// include in a longer message.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "Smoor cannot open the database {path}: {cause}. Check that its folder is writable and \
         that the disk has free space."
    )]
    Open { path: PathBuf, cause: String },
    #[error(
        "The database {path} was written by a newer version of Smoor, and has been left \
         unchanged. Upgrade Smoor to open it."
    )]
    Newer { path: PathBuf },
    #[error("the deleted text could not be removed from {path}: {cause}")]
    NotErased { path: PathBuf, cause: String },
    #[error("the database reported an error: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the database contains an invalid value: {0}")]
    Corrupt(String),
}

impl StoreError {
    pub(crate) fn open(path: &Path, cause: impl ToString) -> Self {
        Self::Open {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    pub(crate) fn not_erased(path: &Path, cause: impl ToString) -> Self {
        Self::NotErased {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    pub(crate) fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }

    /// Whether the database's file is damaged, so that trying again will not help.
    pub fn is_damage(&self) -> bool {
        let has_invalid_value = matches!(
            self,
            Self::Corrupt(_) | Self::Query(sqlx::Error::ColumnDecode { .. })
        );
        has_invalid_value || matches!(self.sqlite_code(), Some(SQLITE_CORRUPT | SQLITE_NOTADB))
    }

    /// Whether the data is at fault rather than the disk: the file is damaged, or SQLite rejected a
    /// statement or a value.
    pub(crate) fn is_caused_by_data(&self) -> bool {
        self.is_damage()
            || matches!(
                self.sqlite_code(),
                Some(SQLITE_ERROR | SQLITE_CONSTRAINT | SQLITE_MISMATCH)
            )
    }

    /// Returns SQLite's primary result code, which is the low byte of the extended code.
    fn sqlite_code(&self) -> Option<i32> {
        let Self::Query(error) = self else {
            return None;
        };
        let extended: i32 = error.as_database_error()?.code()?.parse().ok()?;
        Some(extended & 0xff)
    }
}
