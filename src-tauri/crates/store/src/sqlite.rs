//! Operations on the files of an SQLite database, which both databases need.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use smoor_system::files::private_options;
use sqlx::SqliteConnection;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};

use crate::StoreError;

/// Returns the options for opening a database, whose file is first created if it is missing.
///
/// SQLite would create the file readable by all users. Its side files copy the mode of this file.
pub(crate) fn private_database(path: &Path) -> Result<SqliteConnectOptions, StoreError> {
    // An existing file must not be opened here: closing it would drop this process's locks on it.
    if let Err(error) = private_options().create_new(true).write(true).open(path)
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(StoreError::open(path, error));
    }
    Ok(SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal))
}

/// Returns the path of a database, followed by the two side files that SQLite may keep beside it.
pub(crate) fn with_side_files(path: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"]
        .map(|suffix| OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into())
}

/// Deletes a database and its side files. Failures are ignored, because a file that remains causes
/// an error when the database is next opened.
pub(crate) fn delete_database(path: &Path) {
    for file in with_side_files(path) {
        fs::remove_file(file).ok();
    }
}

/// Rebuilds a database from its rows and empties its write-ahead log, so that no deleted text
/// remains in either file.
pub(crate) async fn purge_deleted(
    db: &mut SqliteConnection,
    path: &Path,
) -> Result<(), StoreError> {
    sqlx::query("VACUUM").execute(&mut *db).await?;
    let is_busy: bool = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)")
        .fetch_one(db)
        .await?;
    if is_busy {
        let cause = "another program is reading it. Close that program, then try again";
        return Err(StoreError::not_erased(path, cause));
    }
    Ok(())
}
