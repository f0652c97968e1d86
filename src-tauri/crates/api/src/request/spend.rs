//! The requests for reports on spend.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{DateRange, Grouping};

/// Asks for the tokens used and their cost over a range of days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SpendRequest {
    pub by: Grouping,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Whether `project` is a project's own path, and selects none of the projects below it.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub exact_project: bool,
    #[serde(flatten)]
    pub days: DateRange,
}

/// Asks what keep-warm and expired caches cost over a range of days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CachesRequest(pub DateRange);

/// Asks which keep-warm settings would have saved the most money.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AdviseRequest {
    /// The number of past days to consider. The default is 30.
    pub days: Option<u16>,
}
