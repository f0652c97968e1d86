//! Finds the work that Codex would start by itself on a resume: an active goal, and queued
//! messages.
//!
//! Both are in Codex's SQLite databases and not in the rollout. Smoor reads those databases itself,
//! because starting Codex to ask would write to its home.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_core::conversation::headline;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

const GOALS_QUERY: &str =
    "SELECT objective FROM thread_goals WHERE thread_id = ? AND status = 'active'";
const QUEUE_QUERY: &str = "SELECT id FROM queued_items WHERE thread_id = ?";

/// Describes each piece of work that Codex would start by itself if this session were resumed.
/// `folder` holds Codex's databases. If a database cannot be read, the work that it might hold is
/// listed too.
pub(super) fn find(folder: &Path, thread: &SessionId) -> Vec<String> {
    let unknown = |what: &str, error: io::Error| {
        let folder = folder.display();
        format!("any {what} (Codex's database in {folder} could not be read: {error})")
    };
    let mut work = Vec::new();
    match query_copy(folder, "goals_", GOALS_QUERY, thread) {
        Ok(objectives) => work.extend(objectives.iter().map(|goal| describe_goal(goal))),
        Err(error) => work.push(unknown("goal", error)),
    }
    match query_copy(folder, "queue_", QUEUE_QUERY, thread) {
        Ok(messages) => work.extend(describe_queue(messages.len())),
        Err(error) => work.push(unknown("queued message", error)),
    }
    work
}

pub(super) fn describe_goal(objective: &str) -> String {
    format!("the goal \"{}\"", headline(objective))
}

/// Describes the messages that Codex has queued, as in "2 queued messages", unless there are none.
pub(super) fn describe_queue(count: usize) -> Option<String> {
    match count {
        0 => None,
        1 => Some("1 queued message".to_owned()),
        _ => Some(format!("{count} queued messages")),
    }
}

/// Runs a query on a temporary copy of a database, because even reading a database with a
/// write-ahead log creates files beside it.
fn query_copy(
    folder: &Path,
    prefix: &str,
    query: &'static str,
    thread: &SessionId,
) -> io::Result<Vec<String>> {
    let Some(database) = newest_database(folder, prefix)? else {
        return Ok(Vec::new());
    };
    let scratch = tempfile::tempdir()?;
    smoor_system::files::make_folder_private(scratch.path())?;
    let copy = scratch.path().join("copy.sqlite");
    // Copy the log first: whatever is moved out of it meanwhile is then in the database's copy.
    for extension in ["sqlite-wal", "sqlite"] {
        match fs::read(database.with_extension(extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            bytes => fs::write(copy.with_extension(extension), bytes?)?,
        }
    }
    let rows = futures_executor::block_on(async {
        let mut db =
            SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(&copy)).await?;
        let rows = sqlx::query_scalar(query)
            .bind(thread.as_str())
            .fetch_all(&mut db)
            .await;
        db.close().await.and(rows)
    });
    rows.map_err(io::Error::other)
}

/// Returns the `<prefix><number>.sqlite` with the highest number. Codex raises that number whenever
/// it replaces a database.
fn newest_database(folder: &Path, prefix: &str) -> io::Result<Option<PathBuf>> {
    let number = |path: &PathBuf| {
        path.file_name()?
            .to_str()?
            .strip_prefix(prefix)?
            .strip_suffix(".sqlite")?
            .parse::<u32>()
            .ok()
    };
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        files => Ok(files?
            .flatten()
            .map(|file| file.path())
            .filter(|path| number(path).is_some())
            .max_by_key(number)),
    }
}
