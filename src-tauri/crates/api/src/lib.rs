//! The one API of Smoor's engine, and the client that speaks it.
//!
//! The window, the tray and `smoorctl` all use it and hold no rule of their own. The window's
//! TypeScript types are generated from the types here. `docs/api.md` describes the wire.

mod alerts;
mod client;
mod error;
mod export;
mod images;
mod paths;
mod conversation;
mod request;
mod search;
mod session;
mod spend;
mod status;
mod terminal;
mod streams;
mod warm;

pub use self::alerts::{Alert, Alerts, Notifications, as_label};
pub use self::client::{Client, Subscription};
pub use self::error::{ApiError, ErrorCode, Failure, FailureCode, Outcome};
pub use self::export::{heading, markdown};
pub use self::images::{image_at, image_bytes, image_url};
pub use self::paths::Paths;
pub use self::conversation::{EditedFile, Found, Overview, Page, Place, ReadingUpdate, TurnCost, Which};
pub use self::request::{Filter, MAX_MESSAGE_BYTES, NewRequest, Request, RestoreRequest};
pub use self::search::{Hit, SearchRequest, SnippetPart};
pub use self::session::{DetachedProcess, Session};
pub use self::spend::{Days, Grouping, SpendRequest, SpendRow, spend_csv};
pub use self::status::{Pass, Pool, Progress, SettingsFile, Status, Synced};
pub use self::terminal::{Focus, Terminal};
pub use self::streams::{BoardUpdate, ConversationUpdate, Mirror};
pub use self::warm::{Advice, BudgetUse, CacheSpend, Trial, Warm};
