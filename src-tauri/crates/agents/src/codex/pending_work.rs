//! A thread's active goal and queued input, which a resume sets going at once. They are in Codex's
//! databases and not in the rollout. Starting Codex to ask for them would write to its home.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_core::conversation::headline;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

/// What cannot be ruled out counts as work.
pub(super) fn work(folder: &Path, thread: &SessionId) -> Vec<String> {
    let goals = "SELECT objective FROM thread_goals WHERE thread_id = ? AND status = 'active'";
    let queue = "SELECT id FROM queued_items WHERE thread_id = ?";
    let goals =
        ask(folder, "goals_", goals, thread).map(|goals| goals.iter().map(|it| goal(it)).collect());
    let queue =
        ask(folder, "queue_", queue, thread).map(|items| Vec::from_iter(queued(items.len())));
    let unknown = |what, error| {
        vec![format!(
            "any {what}, as those in {} cannot be read ({error})",
            folder.display()
        )]
    };
    [
        goals.unwrap_or_else(|error| unknown("goal", error)),
        queue.unwrap_or_else(|error| unknown("queued input", error)),
    ]
    .concat()
}

pub(super) fn goal(objective: &str) -> String {
    format!("the goal \"{}\"", headline(objective))
}

pub(super) fn queued(count: usize) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "{count} queued message{}",
            if count == 1 { "" } else { "s" }
        )
    })
}

/// Asks a copy, since even a reader of such a database makes files beside it.
fn ask(
    folder: &Path,
    name: &str,
    query: &'static str,
    thread: &SessionId,
) -> io::Result<Vec<String>> {
    let Some(database) = newest(folder, name)? else {
        return Ok(Vec::new());
    };
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("copy.sqlite");
    // The log goes first: what leaves it in the meantime is in the database afterwards.
    for ending in ["sqlite-wal", "sqlite"] {
        match fs::read(database.with_extension(ending)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            bytes => fs::write(copy.with_extension(ending), bytes?)?,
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

/// Codex raises the number in `<name><number>.sqlite` when it starts a database afresh.
fn newest(folder: &Path, name: &str) -> io::Result<Option<PathBuf>> {
    let number = |path: &PathBuf| {
        path.file_name()?
            .to_str()?
            .strip_prefix(name)?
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
