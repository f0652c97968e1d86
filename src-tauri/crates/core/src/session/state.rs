//! The four states of a session, the phases between them, and why a session was parked or closed.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

/// The state of a session, which is also the column of its card.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// A turn is running, the agent is waiting for the user, or background work is pending.
    Live,
    /// The process is ready for the next message.
    Idle,
    /// The session has no process. The next message wakes the session.
    Parked,
    /// The session has no process, and must be restored before it takes a message.
    Closed,
    /// A state that only a newer engine knows. Only a client can have this value; see
    /// [`crate::fallback`].
    #[serde(skip)]
    #[strum(disabled)]
    Unknown,
}

// Not derived, because strum's `Display` panics on the variant that it must not parse.
impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Live => "live",
            Self::Idle => "idle",
            Self::Parked => "parked",
            Self::Closed => "closed",
            Self::Unknown => "unknown",
        })
    }
}

/// What a session is doing on its way from one state to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// The session's message is stored, and waits for a slot in the pool.
    Queued,
    /// Smoor is proving the transcript, or asking the agent whether it has work in progress.
    Checking,
    Starting,
    Stopping,
}

/// A session's state together with its phase, as the log reports them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LifecycleStatus {
    pub state: State,
    pub phase: Option<Phase>,
}

impl fmt::Display for LifecycleStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.phase {
            Some(phase) => write!(f, "{}/{phase}", self.state),
            None => write!(f, "{}", self.state),
        }
    }
}

/// The state of a session while it has no process.
///
/// A running session has an inactive state too: the one in which it will be found if Smoor is
/// killed. The store therefore never claims that a process exists.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InactiveState {
    Parked(Parked),
    Closed(Closed),
}

impl InactiveState {
    pub fn parked(at: Timestamp, cause: ParkCause) -> Self {
        Self::Parked(Parked { at, cause })
    }

    pub fn closed(at: Timestamp, cause: CloseCause) -> Self {
        Self::Closed(Closed { at, cause })
    }

    /// When the session was parked or closed.
    pub fn at(self) -> Timestamp {
        let (Self::Parked(Parked { at, .. }) | Self::Closed(Closed { at, .. })) = self;
        at
    }

    /// Why the session was parked, or `None` if it is closed.
    pub fn park_cause(self) -> Option<ParkCause> {
        match self {
            Self::Parked(parked) => Some(parked.cause),
            Self::Closed(_) => None,
        }
    }

    /// Why the session was closed, or `None` if it is parked.
    pub fn close_cause(self) -> Option<CloseCause> {
        match self {
            Self::Parked(_) => None,
            Self::Closed(closed) => Some(closed.cause),
        }
    }
}

/// When and why a session was parked.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Parked {
    #[ts(type = "string")]
    pub at: Timestamp,
    pub cause: ParkCause,
}

/// Why a session was parked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ParkCause {
    /// The user parked the session.
    User,
    /// The session was idle for too long.
    Idle,
    /// The session was parked because another session needed its process slot.
    Evicted,
    /// The session has never started, because it has been waiting for a free process slot.
    Queued,
    /// The session was parked because Smoor quit.
    Quit,
    /// The process of a pinned session ended or moved to another conversation, or an external
    /// process that also had the session open ended.
    Exited,
    /// The agent's process failed.
    Crashed,
    /// Smoor itself ended without a chance to park the session.
    Interrupted,
    /// The agent kept working after a budget had stopped its turn.
    Budget,
    /// The process was stopped to make way for one with the session's other interface.
    Switching,
    /// The session's external process exited, and the user had asked to move it into Smoor.
    Adopted,
}

/// When and why a session was closed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Closed {
    #[ts(type = "string")]
    pub at: Timestamp,
    pub cause: CloseCause,
}

/// Why a session was closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CloseCause {
    /// The user closed the session.
    User,
    /// The agent exited normally without being asked to.
    Exited,
    /// The user cleared the conversation, and the process continued as a new session.
    Cleared,
    /// The user resumed another conversation in the session's terminal.
    Left,
    /// The agent's process crashed twice in a row.
    Crashed,
    /// The session was parked for too long.
    Expired,
    /// The session's terminal or editor ended in mid-turn, was killed, or went down with the
    /// machine.
    Lost,
    /// Smoor found the session in the agent's history, and has never run it.
    Found,
}
