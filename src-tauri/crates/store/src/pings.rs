//! The ping ledger.

use smoor_core::warm::{PingRecord, PingRecordKind};
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    pub async fn pings(&self) -> Result<Vec<PingRecord>, StoreError> {
        self.table("SELECT '[' || coalesce(group_concat(booking), '') || ']' FROM pings")
            .await
    }

    pub async fn save_ping(&self, booking: &PingRecord) -> Result<(), StoreError> {
        let key = booking.request.key.0.cast_signed();
        let query = match booking.kind {
            PingRecordKind::Void => sqlx::query("DELETE FROM pings WHERE key = ?").bind(key),
            _ => sqlx::query("INSERT OR REPLACE INTO pings (key, booking) VALUES (?, ?)")
                .bind(key)
                .bind(Json(booking)),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }
}
