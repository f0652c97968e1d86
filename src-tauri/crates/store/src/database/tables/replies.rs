//! The replies that an agent has given, and that no proof has found in its transcript yet.

use smoor_core::SessionId;
use sqlx::SqliteConnection;
use sqlx::types::Json;

use crate::{Store, StoreError};

/// A reply that a session's transcript must contain.
#[derive(Debug, Clone, PartialEq)]
pub struct ExpectedReply {
    /// The texts that identify the reply's line in the transcript.
    pub marker: Vec<String>,
    /// Whether Smoor has waited for the reply to appear in the transcript, and it did not.
    pub is_missing: bool,
}

impl Store {
    /// Stores a session's latest reply, so that the next proof checks that the transcript has it.
    /// It replaces the session's earlier replies, except for those known to be missing. The
    /// session's cached verdict is removed.
    pub async fn expect_reply(
        &self,
        id: &SessionId,
        reply: &ExpectedReply,
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for query in [
            "DELETE FROM expected_replies WHERE session_id = ? AND NOT is_missing",
            "DELETE FROM verdicts WHERE session_id = ?",
        ] {
            sqlx::query(query)
                .bind(id.as_str())
                .execute(&mut *transaction)
                .await?;
        }
        let query = "INSERT OR IGNORE INTO expected_replies (session_id, marker, is_missing)
                     VALUES (?, ?, ?)";
        sqlx::query(query)
            .bind(id.as_str())
            .bind(Json(&reply.marker))
            .bind(reply.is_missing)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn expected_replies(
        &self,
        ids: &[SessionId],
    ) -> Result<Vec<(SessionId, ExpectedReply)>, StoreError> {
        let query = sqlx::query_as(
            "SELECT session_id, marker, is_missing FROM expected_replies
             WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        let rows: Vec<(String, String, bool)> = query.bind(Json(ids)).fetch_all(&self.pool).await?;
        let entry = |(id, marker, is_missing): (String, String, bool)| {
            let marker = serde_json::from_str(&marker).map_err(StoreError::corrupt)?;
            Ok((id.into(), ExpectedReply { marker, is_missing }))
        };
        rows.into_iter().map(entry).collect()
    }
}

pub(super) async fn remove(
    db: &mut SqliteConnection,
    id: &SessionId,
    reply: &ExpectedReply,
) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM expected_replies WHERE session_id = ? AND marker = ?");
    query
        .bind(id.as_str())
        .bind(Json(&reply.marker))
        .execute(db)
        .await?;
    Ok(())
}
