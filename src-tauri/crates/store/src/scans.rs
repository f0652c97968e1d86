//! What was read from the agents' files, together with how far the reading got.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use smoor_core::session::Facts;
use smoor_core::usage::UsageBatch;
use smoor_core::{AgentId, SessionId};
use sqlx::{QueryBuilder, SqliteConnection};

use crate::cursor::{CursorRow, FileCursor, FilePosition, FileStamp, name_of};
use crate::homes::{self, OnConflict};
use crate::{
    FileVersion, ROWS_A_STATEMENT, SessionHome, Store, StoreError, facts, usage, versions,
};

/// All that is needed to read on in a file.
#[derive(Debug, Clone, PartialEq)]
pub struct ScanCheckpoint {
    pub cursor: FileCursor,
    /// The cursor's mark, or where that was before the file was cut or replaced.
    pub furthest: FilePosition,
    pub session: Option<SessionId>,
    pub skipped_line: bool,
    pub memo: String,
}

/// The part of a bookmark that is needed for every file, changed or not.
#[derive(Debug, Clone, PartialEq)]
pub struct KnownFile {
    pub stamp: FileStamp,
    pub session: Option<SessionId>,
    pub skipped_line: bool,
}

/// The outcome of reading some files, which is stored whole or not at all.
#[derive(Debug, Default)]
pub struct ScanBatch {
    pub checkpoints: Vec<(PathBuf, ScanCheckpoint)>,
    pub facts: HashMap<SessionId, (AgentId, Facts)>,
    pub usage: Vec<UsageBatch>,
    /// The homes of the sessions that were found for the first time.
    pub homes: HashMap<SessionId, SessionHome>,
    /// The new text of the files that were rewritten.
    pub versions: Vec<FileVersion>,
}

#[derive(sqlx::FromRow)]
struct BookmarkRow {
    #[sqlx(flatten)]
    cursor: CursorRow,
    furthest: u64,
    furthest_hash: i64,
    session_id: Option<String>,
    skipped_line: bool,
    memo: String,
}

impl Store {
    /// By path. As bytes, those hash several times faster than by their parts.
    pub async fn known_files(&self) -> Result<HashMap<OsString, KnownFile>, StoreError> {
        let query = "SELECT json_group_array(json_array(path, length, changed, session_id, skipped_line)) FROM bookmarks";
        let entry = |(path, length, changed, session, skipped): (
            PathBuf,
            u64,
            i64,
            Option<SessionId>,
            u8,
        )| {
            (
                path.into(),
                KnownFile {
                    stamp: FileStamp { length, changed },
                    session,
                    skipped_line: skipped != 0,
                },
            )
        };
        Ok(self.table(query).await?.into_iter().map(entry).collect())
    }

    pub async fn checkpoint(&self, path: &Path) -> Result<Option<ScanCheckpoint>, StoreError> {
        let query = sqlx::query_as("SELECT * FROM bookmarks WHERE path = ?").bind(name_of(path));
        Ok(query
            .fetch_optional(&self.pool)
            .await?
            .map(|row: BookmarkRow| ScanCheckpoint {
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

    pub async fn save_scan_batch(&self, readings: &ScanBatch) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        facts::save(&mut transaction, &readings.facts).await?;
        usage::append(&mut transaction, &readings.usage).await?;
        homes::save(
            &mut transaction,
            readings.homes.iter().collect(),
            OnConflict::Keep,
        )
        .await?;
        for version in &readings.versions {
            versions::save(&mut transaction, version).await?;
        }
        for bookmarks in readings.checkpoints.chunks(ROWS_A_STATEMENT) {
            save_bookmarks(&mut transaction, bookmarks).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Each file is then read from its start. How far it once reached is kept, to notice a cut.
    pub(crate) async fn rewind_bookmarks(&self) -> Result<(), StoreError> {
        let rewind = "UPDATE bookmarks SET length = 0, changed = 0, consumed = 0, tail_hash = 0, skipped_line = 0,
                      memo = '', furthest = max(furthest, 0)";
        Ok(sqlx::query(rewind).execute(&self.pool).await.map(drop)?)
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
    pub fn is_rewound(&self) -> bool {
        self.stamp
            == FileStamp {
                length: 0,
                changed: 0,
            }
    }
}

async fn save_bookmarks(
    db: &mut SqliteConnection,
    bookmarks: &[(PathBuf, ScanCheckpoint)],
) -> sqlx::Result<()> {
    let mut query = QueryBuilder::new(
        "INSERT INTO bookmarks
         (path, session_id, length, changed, consumed, tail_hash, furthest, furthest_hash, skipped_line, memo) ",
    );
    query.push_values(
        bookmarks,
        |mut row,
         (
            path,
            ScanCheckpoint {
                cursor,
                furthest,
                session,
                skipped_line,
                memo,
            },
        )| {
            row.push_bind(name_of(path))
                .push_bind(session.as_ref().map(SessionId::as_str));
            row.push_bind(cursor.stamp.length.cast_signed())
                .push_bind(cursor.stamp.changed);
            for mark in [&cursor.mark, furthest] {
                row.push_bind(mark.offset.cast_signed())
                    .push_bind(mark.tail_hash);
            }
            row.push_bind(skipped_line).push_bind(memo);
        },
    );
    // A furthest mark that is not the cursor's was only carried over, and a proof may have overruled it since.
    query.push(
        " ON CONFLICT (path) DO UPDATE SET session_id = excluded.session_id, length = excluded.length,
          changed = excluded.changed, consumed = excluded.consumed, tail_hash = excluded.tail_hash,
          skipped_line = excluded.skipped_line, memo = excluded.memo,
          furthest = iif(excluded.furthest_hash = excluded.tail_hash, excluded.furthest, furthest),
          furthest_hash = iif(excluded.furthest_hash = excluded.tail_hash, excluded.furthest_hash, furthest_hash)",
    );
    query.build().execute(db).await.map(drop)
}
