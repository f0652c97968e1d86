//! What the engine pushes. Each stream begins with a snapshot, and a reader that falls behind gets
//! a new one in place of what it missed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use smoor_core::conversation::Entry;
use smoor_core::session::State;
use ts_rs::TS;

use crate::{Session, Status};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct BoardUpdate {
    /// One more than that of the update before, unless this is a snapshot.
    pub number: u64,
    /// `sessions` holds every session, and not only those that changed.
    pub snapshot: bool,
    pub sessions: Vec<Session>,
    pub removed: Vec<SessionId>,
    pub status: Status,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[ts(export)]
pub enum ConversationUpdate {
    Snapshot {
        entries: Vec<Entry>,
        /// How many entries come before these.
        earlier: usize,
        /// The reply being written.
        draft: String,
        /// Why the transcript could not be read.
        problem: Option<String>,
    },
    /// It can repeat an entry of the snapshot. With `ends_draft`, the draft is to be emptied.
    Entry { entry: Entry, ends_draft: bool },
    /// More of the draft.
    Text { text: String },
    /// The user cleared this conversation, and its process carries on as `id`.
    Moved { id: SessionId },
}

/// A client's copy of the board.
#[derive(Debug, Default)]
pub struct Mirror {
    pub sessions: BTreeMap<SessionId, Session>,
    pub status: Option<Status>,
}

impl Mirror {
    pub fn apply(&mut self, update: BoardUpdate) {
        if update.snapshot {
            self.sessions.clear();
        }
        for id in &update.removed {
            self.sessions.remove(id);
        }
        self.sessions.extend(
            update
                .sessions
                .into_iter()
                .map(|session| (session.id.clone(), session)),
        );
        self.status = Some(update.status);
    }

    /// The newest first.
    pub fn closed(&self) -> Vec<&Session> {
        let mut closed = Vec::from_iter(
            self.sessions
                .values()
                .filter(|session| session.state == State::Closed),
        );
        closed.sort_unstable_by_key(|session| Reverse(session.newest_time()));
        closed
    }
}
