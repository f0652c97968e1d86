//! The items of the engine's streams. Each stream begins with a snapshot. A client that falls
//! behind gets a new snapshot instead of the updates that it missed.
//!
//! In a conversation's stream, the *draft* is the part of the agent's current reply that has been
//! streamed so far.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use smoor_core::conversation::Entry;
use smoor_core::session::State;
use ts_rs::TS;

use crate::{Page, Session, Status};

/// An item of the `watch` stream: a snapshot of the board, or a batch of changes to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BoardUpdate {
    /// The update's sequence number. It is one more than the previous update's, except in a
    /// snapshot.
    pub number: u64,
    /// Whether `sessions` replaces the client's copy, rather than holding only what has changed.
    pub snapshot: bool,
    pub sessions: Vec<Session>,
    /// The sessions that are gone from the board. If the client asked for only some of the closed
    /// sessions, this also has those that are no longer among them.
    pub removed: Vec<SessionId>,
    pub status: Status,
    /// The counts and other facts that a client needs if it asked for only some of the closed
    /// sessions. Other clients do not get this field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub paging: Option<PagingState>,
}

/// What a client that asked for only some of the closed sessions cannot work out from the sessions
/// that it was sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PagingState {
    /// The id of this stream, for the `set_paging` request.
    pub watch: String,
    /// The revision number of the client's latest choice of closed sessions that this update
    /// reflects.
    pub revision: u32,
    /// The number of closed sessions that match the filter, whether or not they were sent.
    pub closed_count: usize,
    /// The sessions that were sent but do not belong in the client's filtered list, because they do
    /// not match the filter or are beyond its limit on closed sessions.
    pub hidden: Vec<SessionId>,
    /// A counter that increases whenever any session's spend has changed.
    pub spend_revision: u64,
}

/// An item of the `follow` stream, which delivers a conversation entry by entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(
    clippy::large_enum_variant,
    reason = "an update is sent and dropped, and never stored"
)]
pub enum ConversationUpdate {
    /// The latest entries of the conversation. A snapshot replaces everything received before it.
    Snapshot {
        entries: Vec<Entry>,
        /// The number of the conversation's entries that come before those in this snapshot.
        earlier: usize,
        /// The reply that the agent is writing.
        draft: String,
        /// Why the transcript could not be read.
        problem: Option<String>,
    },
    /// A new entry, which may repeat an entry of the snapshot.
    Entry {
        entry: Entry,
        /// Whether this entry replaces the partial reply that the client is showing.
        ends_draft: bool,
    },
    /// More text of the reply that the agent is writing.
    Text { text: String },
    /// The process continues as the session `id`, for example after the user cleared the
    /// conversation.
    Moved { id: SessionId },
    /// An update from a newer engine. Clients skip it.
    #[serde(other, skip_serializing)]
    #[ts(skip)]
    Unknown,
}

/// An item of the `read` stream, which delivers a conversation as pages of its transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ReadingUpdate {
    /// The latest part of the conversation. This update replaces everything received before it.
    Opened {
        page: Page,
        /// The entries that the agent has reported but not yet written to its transcript.
        said: Vec<Entry>,
        /// The reply that the agent is writing.
        draft: String,
        /// Why the transcript could not be read.
        problem: Option<String>,
    },
    /// A page that has been appended to the transcript.
    Written { page: Page },
    /// An entry that the agent has reported but not yet written to its transcript. The client shows
    /// it until a page contains this entry or a later one.
    Said {
        entry: Entry,
        /// Whether this entry replaces the partial reply that the client is showing.
        ends_draft: bool,
    },
    /// More text of the reply that the agent is writing.
    Text { text: String },
    /// The agent abandoned its reply or exited, so the client should remove the partial reply.
    BrokenOff,
    /// The conversation continues as the session `id`.
    Moved { id: SessionId },
    /// An update from a newer engine. Clients skip it.
    #[serde(other, skip_serializing)]
    #[ts(skip)]
    Unknown,
}

/// A client's copy of the board, kept current by applying each [`BoardUpdate`].
#[derive(Debug, Default)]
pub struct BoardMirror {
    pub sessions: BTreeMap<SessionId, Session>,
    /// The engine's status, or `None` before the first update.
    pub status: Option<Status>,
}

impl BoardMirror {
    pub fn apply(&mut self, update: BoardUpdate) {
        if update.snapshot {
            self.sessions.clear();
        }
        for id in &update.removed {
            self.sessions.remove(id);
        }
        for session in update.sessions {
            self.sessions.insert(session.id.clone(), session);
        }
        self.status = Some(update.status);
    }

    /// Returns the closed sessions, newest first.
    pub fn closed(&self) -> Vec<&Session> {
        let mut closed: Vec<&Session> = self
            .sessions
            .values()
            .filter(|session| session.state == State::Closed)
            .collect();
        closed.sort_unstable_by_key(|session| Reverse(session.newest_time()));
        closed
    }
}
