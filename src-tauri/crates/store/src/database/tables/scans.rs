//! The results of scanning the agents' files, and how far each file has been scanned.
//!
//! Results and checkpoints are committed together, so a scan that is killed continues where it
//! stopped. Checkpoints are stored in the table `bookmarks`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use smoor_core::session::Facts;
use smoor_core::usage::UsageBatch;
use smoor_core::{AgentId, SessionId};
use sqlx::{QueryBuilder, SqliteConnection};

use super::homes::{self, OnConflict};
use super::{ROWS_PER_INSERT, facts, usage, versions};
use crate::cursor::{CursorRow, FileCursor, FilePosition, FileStamp, path_key};
use crate::{FileVersion, SessionHome, Store, StoreError};

/// All that is needed to continue scanning a file.
#[derive(Debug, Clone, PartialEq)]
pub struct ScanCheckpoint {
    pub cursor: FileCursor,
    /// The furthest position in the file that any scan has reached, by which a proof notices lost
    /// lines. It is where the latest scan stopped, unless the file has since been shortened or
    /// replaced.
    pub furthest: FilePosition,
    pub session: Option<SessionId>,
    /// Whether a line could not be read, which makes the session's spend a lower bound.
    pub skipped_line: bool,
    /// The state that the agent's transcript reader needs to continue where the scan stopped. Only
    /// that reader can interpret it.
    pub memo: String,
}

/// The part of a file's stored scan progress that is loaded for every file, whether or not the file
/// has changed.
#[derive(Debug, Clone, PartialEq)]
pub struct KnownFile {
    pub stamp: FileStamp,
    pub session: Option<SessionId>,
    pub skipped_line: bool,
}

/// The results of scanning some files, which are stored in one transaction.
#[derive(Debug, Default)]
pub struct ScanBatch {
    pub checkpoints: Vec<(PathBuf, ScanCheckpoint)>,
    pub facts: HashMap<SessionId, (AgentId, Facts)>,
    pub usage: Vec<UsageBatch>,
    /// The homes of the sessions that were found for the first time.
    pub homes: HashMap<SessionId, SessionHome>,
    /// The hash and other details of the new contents of each file that was rewritten.
    pub versions: Vec<FileVersion>,
}

#[derive(sqlx::FromRow)]
struct CheckpointRow {
    #[sqlx(flatten)]
    cursor: CursorRow,
    furthest: u64,
    furthest_hash: i64,
    session_id: Option<String>,
    skipped_line: bool,
    memo: String,
}

impl Store {
    /// Returns all scanned files by path. The keys are `OsString`s because those hash several times
    /// faster than paths, which hash by component.
    pub async fn known_files(&self) -> Result<HashMap<OsString, KnownFile>, StoreError> {
        type Row = (PathBuf, u64, i64, Option<SessionId>, u8);
        let query = "SELECT json_group_array(json_array(
                         path, length, changed, session_id, skipped_line))
                     FROM bookmarks";
        let entry = |(path, length, changed, session, skipped_line): Row| {
            let file = KnownFile {
                stamp: FileStamp { length, changed },
                session,
                skipped_line: skipped_line != 0,
            };
            (path.into(), file)
        };
        Ok(self
            .json_rows(query)
            .await?
            .into_iter()
            .map(entry)
            .collect())
    }

    /// Returns what is needed to continue scanning a file, or `None` if the file has never been
    /// scanned.
    pub async fn checkpoint(&self, path: &Path) -> Result<Option<ScanCheckpoint>, StoreError> {
        let query = sqlx::query_as("SELECT * FROM bookmarks WHERE path = ?").bind(path_key(path));
        Ok(query
            .fetch_optional(&self.pool)
            .await?
            .map(|row: CheckpointRow| ScanCheckpoint {
                cursor: row.cursor.into(),
                furthest: FilePosition {
                    offset: row.furthest,
                    tail_hash: row.furthest_hash,
                },
                session: row.session_id.map(Into::into),
                skipped_line: row.skipped_line,
                memo: row.memo,
            }))
    }

    /// Stores the results of scanning some files in one transaction: all of them, or none.
    pub async fn save_scan_batch(&self, batch: &ScanBatch) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        facts::save(&mut transaction, &batch.facts).await?;
        usage::append(&mut transaction, &batch.usage).await?;
        homes::save(
            &mut transaction,
            batch.homes.iter().collect(),
            OnConflict::Keep,
        )
        .await?;
        for version in &batch.versions {
            versions::save(&mut transaction, version).await?;
        }
        for checkpoints in batch.checkpoints.chunks(ROWS_PER_INSERT) {
            save_checkpoints(&mut transaction, checkpoints).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Makes the next scan read every file from its start. The furthest positions are kept, so that
    /// a shortened file is still noticed.
    pub(crate) async fn rewind_checkpoints(&self) -> Result<(), StoreError> {
        let rewind = "UPDATE bookmarks SET length = 0, changed = 0, consumed = 0, tail_hash = 0,
                      skipped_line = 0, memo = '', furthest = max(furthest, 0)";
        sqlx::query(rewind).execute(&self.pool).await?;
        Ok(())
    }
}

impl ScanBatch {
    pub fn is_empty(&self) -> bool {
        let Self {
            checkpoints,
            facts,
            usage,
            homes,
            versions,
        } = self;
        checkpoints.is_empty()
            && facts.is_empty()
            && usage.is_empty()
            && homes.is_empty()
            && versions.is_empty()
    }
}

impl KnownFile {
    /// Whether the file's checkpoint was reset so that the file is scanned again from its start.
    pub fn is_rewound(&self) -> bool {
        self.stamp
            == FileStamp {
                length: 0,
                changed: 0,
            }
    }
}

async fn save_checkpoints(
    db: &mut SqliteConnection,
    checkpoints: &[(PathBuf, ScanCheckpoint)],
) -> sqlx::Result<()> {
    let mut query = QueryBuilder::new(
        "INSERT INTO bookmarks
         (path, session_id, length, changed, consumed, tail_hash, furthest, furthest_hash,
          skipped_line, memo) ",
    );
    query.push_values(checkpoints, |mut row, (path, checkpoint)| {
        let FileCursor { stamp, mark } = checkpoint.cursor;
        row.push_bind(path_key(path))
            .push_bind(checkpoint.session.as_ref().map(SessionId::as_str))
            .push_bind(stamp.length.cast_signed())
            .push_bind(stamp.changed)
            .push_bind(mark.offset.cast_signed())
            .push_bind(mark.tail_hash)
            .push_bind(checkpoint.furthest.offset.cast_signed())
            .push_bind(checkpoint.furthest.tail_hash)
            .push_bind(checkpoint.skipped_line)
            .push_bind(&checkpoint.memo);
    });
    // If the furthest position differs from the cursor's, the scan only carried it over from the
    // old row. A proof may have reset it since, so the stored value is left as it is.
    query.push(
        " ON CONFLICT (path) DO UPDATE SET session_id = excluded.session_id,
          length = excluded.length, changed = excluded.changed, consumed = excluded.consumed,
          tail_hash = excluded.tail_hash, skipped_line = excluded.skipped_line,
          memo = excluded.memo,
          furthest = iif(excluded.furthest_hash = excluded.tail_hash, excluded.furthest, furthest),
          furthest_hash = iif(excluded.furthest_hash = excluded.tail_hash,
                              excluded.furthest_hash, furthest_hash)",
    );
    query.build().execute(db).await?;
    Ok(())
}
