//! A project as clients see it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A repository, or a folder outside any repository, in which there is at least one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectSummary {
    /// The shortest name that tells the project from every other project.
    pub name: String,
    /// The repository's main checkout, or the folder itself outside a repository.
    pub path: PathBuf,
    /// The number of sessions in the project, open or closed.
    pub sessions: usize,
    /// When a session in the project was last active.
    #[ts(type = "string")]
    pub last_activity: Timestamp,
    /// Whether the project's folder exists and can be reached.
    pub exists: bool,
}
