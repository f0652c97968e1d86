//! The token usage of all responses, as an append-only log of `postcard`-encoded batches. Each row
//! holds one page of that log.

use smoor_core::usage::UsageBatch;
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// The format number of a *page*, which is a database row that holds many usage records. A new
/// format also needs a migration, because an older Smoor would otherwise mistake the new pages for
/// damage.
const FORMAT: i64 = 1;
/// The size at which a database row of packed usage records is full. A smaller last row is appended
/// to, so that a live session does not create a row for each reply.
const FULL_PAGE_BYTES: i64 = 16 << 10;
const PAGES_PER_QUERY: i64 = 4;
const TYPICAL_RECORD_BYTES: u64 = 24;

impl Store {
    /// Estimates the number of model responses whose usage is stored, so that the memory for
    /// loading them can be allocated once.
    pub async fn estimated_response_count(&self) -> Result<usize, StoreError> {
        let query = sqlx::query_scalar("SELECT coalesce(sum(length(page)), 0) FROM usage_pages");
        let bytes: u64 = query.fetch_one(&self.pool).await?;
        Ok((bytes / TYPICAL_RECORD_BYTES) as usize)
    }

    /// Calls `visit` with every stored batch of token usage records, in the order in which the
    /// batches were stored.
    pub async fn read_usage(&self, mut visit: impl FnMut(UsageBatch)) -> Result<(), StoreError> {
        let mut last = 0;
        loop {
            let query = sqlx::query_as(
                "SELECT id, format, page FROM usage_pages WHERE id > ? ORDER BY id LIMIT ?",
            );
            let pages: Vec<(i64, i64, Vec<u8>)> = query
                .bind(last)
                .bind(PAGES_PER_QUERY)
                .fetch_all(&self.pool)
                .await?;
            let Some((newest, ..)) = pages.last() else {
                return Ok(());
            };
            last = *newest;
            for (id, format, page) in pages {
                let mut rest = &page[..];
                while !rest.is_empty() {
                    let next = postcard::take_from_bytes(rest)
                        .ok()
                        .filter(|_| format == FORMAT);
                    let (usage, after) =
                        next.ok_or_else(|| StoreError::Corrupt(format!("page {id} of usage")))?;
                    visit(usage);
                    rest = after;
                }
            }
        }
    }
}

pub(super) async fn append(db: &mut SqliteConnection, usage: &[UsageBatch]) -> sqlx::Result<()> {
    if usage.is_empty() {
        return Ok(());
    }
    let last_page: Option<(i64, Vec<u8>)> = sqlx::query_as(
        "SELECT id, page FROM usage_pages
         WHERE id = (SELECT max(id) FROM usage_pages) AND format = ? AND length(page) < ?",
    )
    .bind(FORMAT)
    .bind(FULL_PAGE_BYTES)
    .fetch_optional(&mut *db)
    .await?;
    // Without an id, SQLite starts a new page.
    let (id, page) = last_page.unzip();
    let mut page = page.unwrap_or_default();
    for batch in usage {
        page =
            postcard::to_extend(batch, page).map_err(|error| sqlx::Error::Encode(error.into()))?;
    }
    sqlx::query("INSERT OR REPLACE INTO usage_pages (id, format, page) VALUES (?, ?, ?)")
        .bind(id)
        .bind(FORMAT)
        .bind(page)
        .execute(db)
        .await?;
    Ok(())
}
