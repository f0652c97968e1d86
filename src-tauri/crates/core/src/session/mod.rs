//! What is known of a session, and the words for its state.

mod facts;
mod folders;
mod location;

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

pub use self::facts::{Facts, FactsUpdate};
pub use self::folders::FolderHistory;
pub use self::location::Location;

use crate::budget::Budget;
use crate::catalog::Payer;
use crate::warm::{CacheHistory, WarmMode};
use crate::{AgentId, Message, SessionId, Spend};

pub const UNTITLED: &str = "Untitled";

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
    /// Its message is stored, and waits for a slot in the pool.
    Queued,
    Checking,
    Starting,
    Stopping,
}

/// Why a session needs the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attention {
    Permission,
    Question,
    Finished,
    Error,
    /// The account has reached its usage limit.
    Limit,
    /// The session has neared or passed its budget, or a budget has stopped it.
    Budget,
}

/// How a hosted session's latest turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    Finished,
    /// The user interrupted it.
    Interrupted,
    Failed,
    /// A hook kept the message from the model, or ended the turn.
    Blocked,
    /// The account has reached its usage limit.
    Limit,
    /// A budget stopped it.
    Budget,
}

impl TurnOutcome {
    /// Whether the turn ended early against the user's wish.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Finished | Self::Interrupted)
    }
}

/// An outcome that the user has not seen yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Unseen {
    pub kind: Attention,
    /// What went wrong. A turn that has simply finished has no message.
    pub message: Option<String>,
    pub at: Timestamp,
}

impl Unseen {
    pub fn new(kind: Attention, message: Option<String>, at: Timestamp) -> Self {
        Self { kind, message, at }
    }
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

    pub fn at(self) -> Timestamp {
        let (Self::Parked(Parked { at, .. }) | Self::Closed(Closed { at, .. })) = self;
        at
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
    /// It was not used for too long.
    Idle,
    /// Its slot was needed.
    Evicted,
    /// It has never had a slot.
    Queued,
    /// Smoor quit.
    Quit,
    /// It is kept, and its terminal or editor has ended.
    Exited,
    /// The agent's process failed.
    Crashed,
    /// Smoor itself ended without a chance to park it.
    Interrupted,
    /// The agent kept working after a budget had stopped it.
    Budget,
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
    /// Its process crashed twice in a row.
    Crashed,
    /// It was parked for too long.
    Expired,
    /// Its terminal or editor ended in mid-turn, was killed, or went down with the machine.
    Lost,
    /// It was in the agent's history.
    Found,
}

/// A message that is stored, and has not been sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Queued {
    pub text: String,
    pub waits_for: WaitsFor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WaitsFor {
    Slot,
    /// Smoor or the agent ended before the message was sent, and it may no longer be wanted.
    Confirmation,
}

/// What Smoor has decided about a session. Only sessions that it has acted on have one stored.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub id: SessionId,
    /// What it was known by until the agent named it.
    pub provisional_id: Option<SessionId>,
    pub agent: AgentId,
    /// Stands in until the transcript gives a title.
    pub title: Option<String>,
    /// Given by the user. It goes before any title.
    pub name: Option<String>,
    /// It is never parked by the clock or closed automatically, and is the last to be evicted.
    pub is_kept: bool,
    /// No agent has had it yet.
    pub is_new: bool,
    /// Messages that wait for a slot, or after a restart for the user's word.
    pub queued: Vec<Message>,
    /// Kept until the agent has written it, so that the session can start afresh if it never does.
    pub first_message: Option<Message>,
    /// Where Smoor runs it, which need not be where it began.
    pub folder: Option<PathBuf>,
    pub permission_mode: Option<String>,
    /// The value that `permission_mode` had before its latest change.
    pub former_mode: Option<String>,
    /// Its last process neither asked nor was sandboxed, and no mode has been chosen since that ended.
    pub ran_unchecked: bool,
    /// As the user named it. A resume does not always go on with the model of its transcript.
    pub model: Option<String>,
    /// It has replied since that was chosen.
    pub has_used_model: bool,
    pub effort: Option<String>,
    /// As its last process said.
    pub payer: Option<Payer>,
    /// Messages that were accepted, and never begun on.
    pub unsent: Vec<String>,
    /// These two go before the settings.
    pub warm_mode: Option<WarmMode>,
    pub budget: Option<Budget>,
    /// The models without a price that the user allows, although no budget can count them.
    pub allowed_unpriced: Vec<String>,
    pub unseen: Option<Unseen>,
    /// What was cached before this is of no use to its next request.
    pub spoiled_at: Option<Timestamp>,
    pub rest: Rest,
}

impl Record {
    /// The record of a new conversation that goes on in this session's process, and so keeps its settings.
    pub(crate) fn successor(&self, id: SessionId, rest: Rest) -> Self {
        Self {
            permission_mode: self.permission_mode.clone(),
            former_mode: self.former_mode.clone(),
            ran_unchecked: self.ran_unchecked,
            model: self.model.clone(),
            effort: self.effort.clone(),
            payer: self.payer,
            is_kept: self.is_kept,
            warm_mode: self.warm_mode,
            budget: self.budget,
            allowed_unpriced: self.allowed_unpriced.clone(),
            ..Self::new(id, self.agent.clone(), rest)
        }
    }
    pub fn new(id: SessionId, agent: AgentId, rest: Rest) -> Self {
        Self {
            id,
            provisional_id: None,
            agent,
            title: None,
            name: None,
            is_kept: false,
            is_new: false,
            queued: Vec::new(),
            first_message: None,
            folder: None,
            permission_mode: None,
            former_mode: None,
            ran_unchecked: false,
            model: None,
            has_used_model: false,
            effort: None,
            payer: None,
            unsent: Vec::new(),
            warm_mode: None,
            budget: None,
            allowed_unpriced: Vec::new(),
            unseen: None,
            spoiled_at: None,
            rest,
        }
    }
}

/// A living process that has a conversation open.
#[derive(Debug, Clone, PartialEq)]
pub struct Holder {
    pub agent: AgentId,
    pub session: SessionId,
    /// The pid on this machine. Only a [`Location::Remote`] process has none.
    pub pid: Option<u32>,
    pub location: Location,
    pub sign: Sign,
}

/// A process that had a conversation open elsewhere no longer has.
#[derive(Debug, Clone, PartialEq)]
pub struct Departure {
    pub session: SessionId,
    /// It was killed, or the machine went down.
    pub was_cut_off: bool,
    /// The transcript does not end with a reply.
    pub lacks_reply: bool,
}

/// How to tell what a process is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Says(Activity),
    /// By its transcript. A turn from before it started was left open by an earlier process.
    StartedAt(Timestamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Busy,
    Waiting(Attention),
    /// No turn is running, but a background shell is.
    Background,
    Idle,
}

/// All that the agent's history holds on one session.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub id: SessionId,
    pub agent: AgentId,
    pub facts: Facts,
    pub spend: Spend,
    pub warming: CacheHistory,
    /// When its transcript was written or removed, if that is the reason for this summary.
    pub changed_at: Option<Timestamp>,
}
