//! What is known of a session, and the words for its state.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

use crate::{AgentId, SessionId, Spend};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// A turn is running, the agent waits on the user, or background work is pending.
    Live,
    /// The process is ready for the next message.
    Idle,
    /// There is no process. The next message wakes it.
    Parked,
    /// There is no process, and it takes a restore to get one.
    Closed,
}

/// A step on the way from one state to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Checking,
    Starting,
    Stopping,
}

/// Why a session needs the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attention {
    Permission,
    Question,
    Finished,
    Error,
}

/// Where a session is while it has no process. A running session has one too: where it will be
/// found if Smoor dies. So the store never claims that a process exists.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rest {
    Parked(Parked),
    Closed(Closed),
}

impl Rest {
    pub fn parked(at: Timestamp, cause: ParkCause) -> Self {
        Self::Parked(Parked { at, cause })
    }

    pub fn closed(at: Timestamp, cause: CloseCause) -> Self {
        Self::Closed(Closed { at, cause })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Parked {
    #[ts(type = "string")]
    pub at: Timestamp,
    pub cause: ParkCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ParkCause {
    User,
    /// Smoor quit.
    Quit,
    /// The agent's process failed.
    Crashed,
    /// Smoor itself ended without a chance to park it.
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Closed {
    #[ts(type = "string")]
    pub at: Timestamp,
    pub cause: CloseCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CloseCause {
    User,
    /// The agent ended of its own accord.
    Exited,
    Cleared,
    /// It was in the agent's history.
    Found,
}

/// What Smoor has decided about a session. Only sessions that it has acted on have one stored.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub id: SessionId,
    pub agent: AgentId,
    /// Stands in until the transcript gives a title.
    pub title: Option<String>,
    /// Where Smoor runs it, which need not be where it began.
    pub folder: Option<PathBuf>,
    pub permission_mode: Option<String>,
    /// Chosen since the last reply. From the next one on, the transcript tells a resume which to use.
    pub model: Option<String>,
    /// Messages that its last process had accepted, and never began on.
    pub unsent: Vec<String>,
    pub rest: Rest,
}

/// What a transcript says about its session.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Facts {
    pub title: Option<String>,
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub last_activity: Option<Timestamp>,
    /// False for a file of bookkeeping alone, which is no session to list.
    pub begun: bool,
}

/// All that the agent's history holds on one session.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub id: SessionId,
    pub agent: AgentId,
    pub facts: Facts,
    pub spend: Spend,
    /// When its transcript was written or removed, if that is the reason for this summary.
    pub changed_at: Option<Timestamp>,
}
