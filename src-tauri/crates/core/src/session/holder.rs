//! The processes that have a conversation open, as the agents' presence checks report them.

use jiff::Timestamp;

use super::{Attention, Location};
use crate::activity::CurrentActivity;
use crate::{AgentId, SessionId};

/// A running process that has a conversation open.
#[derive(Debug, Clone, PartialEq)]
pub struct Holder {
    pub agent: AgentId,
    pub session: SessionId,
    /// The process's id on this machine, or `None` for a [`Location::Remote`] process.
    pub pid: Option<u32>,
    pub location: Location,
    pub activity_source: ActivitySource,
}

/// How to tell whether a process that has a conversation open is busy: from its own reports, or
/// from the transcript.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ActivitySource {
    /// The process reports its own activity.
    Reported(Activity),
    /// The process is busy if the transcript ends inside a turn that began after this time, at
    /// which the process started. An older turn was left open by an earlier process.
    TranscriptSince(Timestamp),
}

/// What the process of an external session is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// A turn is running.
    Busy,
    /// The agent is waiting for the user.
    Waiting(Attention),
    /// No turn is running, but a background shell is.
    Background,
    Idle,
}

/// What Smoor finds out about an external session beyond its process's own reports: the agent's
/// current activity and its tmux pane.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ExternalDetails {
    /// What the agent is doing, if the transcript ends inside a turn.
    pub activity: Option<CurrentActivity>,
    /// The name of the tmux pane that the process runs in, such as `work:0.1`.
    pub tmux_pane: Option<String>,
}

/// The report that an external process no longer has its conversation open.
#[derive(Debug, Clone, PartialEq)]
pub struct ExternalExit {
    pub session: SessionId,
    /// The process was killed, or the machine went down.
    pub was_killed: bool,
    /// The transcript does not end with a reply.
    pub lacks_reply: bool,
}
