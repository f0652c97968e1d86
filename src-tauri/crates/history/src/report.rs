//! How the background workers run, and what they tell the engine.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use smoor_api::Progress;
use smoor_core::session::{ExternalDetails, ExternalExit, Holder, SessionSummary};
use smoor_core::{BackgroundVerdict, SessionId, Spend};

/// Whether the background workers act by themselves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunMode {
    /// The workers start at once and react to every change, as an engine that serves clients needs.
    Continuous,
    /// The workers act only when they are asked to, as a single command needs.
    OnRequest,
}

impl RunMode {
    pub(crate) fn is_continuous(self) -> bool {
        self == Self::Continuous
    }
}

/// How thoroughly history is read. Each depth includes the depths before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// History is read only for titles and spend. This is the *fast pass*.
    Fast,
    /// History is also added to the search index.
    Search,
    /// History is also copied to the vault, and its sessions are proved.
    Vault,
}

/// A message from a background worker to the engine.
#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    /// The latest summaries of sessions that are new or have changed.
    Sessions(Vec<SessionSummary>),
    /// The verdicts of sessions that the vault worker has proved in the background.
    Verdicts(Vec<(SessionId, BackgroundVerdict)>),
    /// The progress of one kind of scan, or `None` once that scan has caught up.
    Progress(Depth, Option<Progress>),
    /// The problems that keep one kind of scan from being complete. They replace the earlier
    /// problems of that kind of scan.
    Notices(Depth, Vec<String>),
    /// Today's total spend. It is first reported after the first scan for titles and spend.
    Today(Spend),
    /// Whether the spend totals are up to date. They are not while new usage cannot be stored.
    SpendIsCurrent(bool),
    /// An external process has closed its session or has ended.
    Departed(ExternalExit),
    /// Every external process that has a session open.
    OpenElsewhere(Vec<Holder>),
    /// What an external session is doing, and where.
    ExternalDetails(SessionId, ExternalDetails),
    /// All of the sessions' working folders that do not exist at the moment.
    FoldersMissing(BTreeSet<PathBuf>),
}

/// The callback that receives [`Report`]s. It can be called while the scan state is locked, so it
/// must not call back into this crate.
pub type Reporter = Arc<dyn Fn(Report) + Send + Sync>;
