//! The ping ledger.

use smoor_core::warm::{Booking, BookingKind};
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    pub async fn bookings(&self) -> Result<Vec<Booking>, StoreError> {
        self.table("SELECT '[' || coalesce(group_concat(booking), '') || ']' FROM pings")
            .await
    }

    pub async fn book(&self, booking: &Booking) -> Result<(), StoreError> {
        let key = booking.request.key.0.cast_signed();
        let query = match booking.kind {
            BookingKind::Void => sqlx::query("DELETE FROM pings WHERE key = ?").bind(key),
            _ => sqlx::query("INSERT OR REPLACE INTO pings (key, booking) VALUES (?, ?)")
                .bind(key)
                .bind(Json(booking)),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }
}
