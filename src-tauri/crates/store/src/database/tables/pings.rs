//! The records of keep-warm pings, which no transcript holds. Each record is JSON, in a column
//! named `booking`.

use smoor_core::warm::{PingRecord, PingRecordKind};
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    /// Returns the latest record of every ping.
    pub async fn pings(&self) -> Result<Vec<PingRecord>, StoreError> {
        self.json_rows("SELECT '[' || coalesce(group_concat(booking), '') || ']' FROM pings")
            .await
    }

    /// Stores a ping's record in place of any earlier record of that ping. A record which says that
    /// the ping was never billed deletes the ping instead.
    pub async fn save_ping(&self, ping: &PingRecord) -> Result<(), StoreError> {
        let key = ping.request.key.0.cast_signed();
        let query = match ping.kind {
            PingRecordKind::Void => sqlx::query("DELETE FROM pings WHERE key = ?").bind(key),
            _ => sqlx::query("INSERT OR REPLACE INTO pings (key, booking) VALUES (?, ?)")
                .bind(key)
                .bind(Json(ping)),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }
}
