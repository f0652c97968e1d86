//! The API of Smoor's engine: its requests, replies and streams, and the client that sends them.
//!
//! The window, the tray and `smoorctl` all use this API and contain no rules of their own. The
//! window's TypeScript types are generated from the types here, and `docs/manual/api.md` describes
//! the wire format. Start with the table in `request`, which lists every request with its reply.
//!
//! The API is released, so it only grows: JSON field names and enum strings never change. Three
//! things let a client and an engine of different versions work together:
//!
//! - Both sides ignore fields that they do not know. Give each new field a `#[serde(default)]`,
//!   because the other side may not send it.
//! - A client tolerates enum values that it does not know; see [`smoor_core::fallback`].
//! - A change that cannot be made compatible raises [`PROTOCOL`], which [`Client`] checks on every
//!   connection.

mod alerts;
mod attach;
mod client;
#[cfg(test)]
mod compatibility_tests;
mod conversation;
mod editor;
mod environment;
mod error;
mod export;
mod handshake;
mod images;
mod paths;
mod project;
mod protocol;
mod request;
mod search;
mod session;
mod spend;
mod status;
mod streams;
mod terminal;
mod verbatim;
mod warm;

pub use self::alerts::{Alert, AlertTracker, Notifications, sanitize_label};
pub use self::attach::{EndReason, TerminalBytes, TerminalSize, TerminalTraits, TerminalUpdate};
pub use self::client::{Client, StreamSender, Subscription};
pub use self::conversation::{
    EditedFile, EntryMatches, EntryPosition, Found, Overview, Page, PageSelector, TurnCost,
};
pub use self::editor::EditorCommand;
pub use self::environment::Environment;
pub use self::error::{ApiError, ErrorCode, Failure, FailureCode, Outcome};
pub use self::export::{heading, markdown};
pub use self::handshake::{EngineVersion, PROTOCOL};
pub use self::images::{decode_image_url, encode_image_url, read_image_as_url};
pub use self::paths::Paths;
pub use self::project::ProjectSummary;
pub use self::protocol::{CallRequest, RawJson, StreamRequest};
pub use self::request::*;
pub use self::search::{Hit, HitPlace, SnippetPart};
pub use self::session::{DetachedProcess, Session, Withdrawal};
pub use self::spend::{DateRange, Grouping, SpendRow, spend_csv};
pub use self::status::{Pool, Progress, Quitting, ScanPass, SettingsFile, Status, Synced, Theme};
pub use self::streams::{BoardMirror, BoardUpdate, ConversationUpdate, PagingState, ReadingUpdate};
pub use self::terminal::{Focus, Terminal};
pub use self::verbatim::Verbatim;
pub use self::warm::{Advice, BudgetUse, CacheSpend, Trial, Warm};
