//! The tokens of each response, in pages.

use smoor_core::usage::UsageBatch;
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// A new one needs a migration too, or an older Smoor would take its pages for damage.
const FORMAT: i64 = 1;
/// A smaller page is added to, so that a live session does not make a row for each reply.
const FULL_PAGE_BYTES: i64 = 16 << 10;
const PAGES_AT_ONCE: i64 = 4;
const USUAL_SIGHTING_BYTES: u64 = 24;

impl Store {
    /// A guess, so that room for them can be made once.
    pub async fn estimated_response_count(&self) -> Result<usize, StoreError> {
        let query = sqlx::query_scalar("SELECT coalesce(sum(length(page)), 0) FROM usage_pages");
        let bytes: u64 = query.fetch_one(&self.pool).await?;
        Ok((bytes / USUAL_SIGHTING_BYTES) as usize)
    }

    /// Hands all that was ever stored to `each`, in the order in which it was.
    pub async fn read_usage(&self, mut each: impl FnMut(UsageBatch)) -> Result<(), StoreError> {
        let mut last = 0;
        loop {
            let query = sqlx::query_as(
                "SELECT id, format, page FROM usage_pages WHERE id > ? ORDER BY id LIMIT ?",
            );
            let pages: Vec<(i64, i64, Vec<u8>)> = query
                .bind(last)
                .bind(PAGES_AT_ONCE)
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
                    each(usage);
                    rest = after;
                }
            }
        }
    }
}

pub(crate) async fn append(db: &mut SqliteConnection, usage: &[UsageBatch]) -> sqlx::Result<()> {
    if usage.is_empty() {
        return Ok(());
    }
    let open = "SELECT id, page FROM usage_pages WHERE id = (SELECT max(id) FROM usage_pages) AND format = ? AND length(page) < ?";
    let open: Option<(i64, Vec<u8>)> = sqlx::query_as(open)
        .bind(FORMAT)
        .bind(FULL_PAGE_BYTES)
        .fetch_optional(&mut *db)
        .await?;
    let (id, page) = open.unzip();
    let page = usage
        .iter()
        .try_fold(page.unwrap_or_default(), |page, usage| {
            postcard::to_extend(usage, page)
        });
    let query =
        sqlx::query("INSERT OR REPLACE INTO usage_pages (id, format, page) VALUES (?, ?, ?)");
    query
        .bind(id)
        .bind(FORMAT)
        .bind(page.map_err(|error| sqlx::Error::Encode(error.into()))?)
        .execute(db)
        .await
        .map(drop)
}
