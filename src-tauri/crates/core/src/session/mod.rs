//! The vocabulary that describes a session, shared by the board, the store and the clients.
//!
//! What is known about a session has three sources, and each has its own type:
//!
//! - [`SessionRecord`] is what Smoor and the user have decided. Smoor stores it.
//! - [`Facts`] is what the agent's own files say. A scan can always read it again.
//! - [`Holder`] is a running process that has the conversation open.
//!
//! The board combines the three into the [`State`] that a card shows.

mod attention;
mod facts;
mod folders;
mod holder;
mod interface;
mod location;
mod preferences;
mod record;
mod state;

pub use self::attention::{Attention, AttentionKind, TurnOutcome, UnseenResult};
pub use self::facts::{Facts, FactsUpdate, TurnFailure};
pub use self::folders::FolderHistory;
pub use self::holder::{Activity, ActivitySource, ExternalDetails, ExternalExit, Holder};
pub use self::interface::{Hold, Interface, MissingFeature};
pub use self::location::Location;
pub use self::preferences::{Preference, Preferences};
pub use self::record::{Queued, SessionRecord, WaitsFor, WithdrawnMessage};
pub use self::state::{
    CloseCause, Closed, InactiveState, LifecycleStatus, ParkCause, Parked, Phase, State,
};

use jiff::Timestamp;

use crate::warm::CacheHistory;
use crate::{AgentId, SessionId, Spend};

/// The title of a session that has no other.
pub const UNTITLED: &str = "Untitled";

/// Everything that a scan of the agent's files has found out about one session.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionSummary {
    pub id: SessionId,
    pub agent: AgentId,
    pub facts: Facts,
    pub spend: Spend,
    pub cache_history: CacheHistory,
    /// When the transcript was written or removed, if that change is the reason for this summary.
    pub changed_at: Option<Timestamp>,
}
