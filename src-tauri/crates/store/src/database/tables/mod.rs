//! The queries of the main database. Each file adds the [`Store`](super::Store) methods for one
//! subject, and defines the types of that subject's rows.

mod catalogs;
mod drafts;
mod facts;
pub(crate) mod homes;
mod pings;
pub(crate) mod processes;
mod project_choices;
pub(crate) mod proofs;
mod records;
pub(crate) mod replies;
mod repositories;
pub(crate) mod scans;
mod usage;
pub(crate) mod versions;

use jiff::Timestamp;

use crate::StoreError;

/// How many rows one `INSERT` statement writes. A statement for each row is many times slower.
const ROWS_PER_INSERT: usize = 500;

/// Converts a stored time, in milliseconds since 1970.
fn timestamp(milliseconds: i64) -> Result<Timestamp, StoreError> {
    Timestamp::from_millisecond(milliseconds).map_err(StoreError::corrupt)
}
