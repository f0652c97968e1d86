//! What is known of a session, and the words for its state.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

use crate::budget::Budget;
use crate::catalog::Payer;
use crate::warm::{Mode, Warming};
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attention {
    Permission,
    Question,
    Finished,
    Error,
    /// The account has reached its usage limit.
    Limit,
    /// It has neared or passed its budget, or was stopped by the day's.
    Budget,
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
    /// It is from before Smoor last started, and may no longer be wanted.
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
    /// Where Smoor runs it, which need not be where it began.
    pub folder: Option<PathBuf>,
    pub permission_mode: Option<String>,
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
    pub warm_mode: Option<Mode>,
    pub budget: Option<Budget>,
    /// What was cached before this is of no use to its next request.
    pub spoiled_at: Option<Timestamp>,
    pub rest: Rest,
}

impl Record {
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
            folder: None,
            permission_mode: None,
            model: None,
            has_used_model: false,
            effort: None,
            payer: None,
            unsent: Vec::new(),
            warm_mode: None,
            budget: None,
            spoiled_at: None,
            rest,
        }
    }
}

/// What an agent's files say about a session.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Facts {
    pub title: Option<String>,
    /// Given outside the transcript. It goes before the title.
    pub name: Option<String>,
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// Set for a subagent that has an id of its own. It has no card of its own.
    pub works_for: Option<SessionId>,
    pub last_activity: Option<Timestamp>,
    /// When the turn began that the transcript ends inside, if it does.
    pub open_turn: Option<Timestamp>,
    /// False for a file of bookkeeping alone, which is no session to list.
    pub begun: bool,
    /// At the user's wish it has no title and no card, whatever its files say.
    pub is_forgotten: bool,
}

/// What one file says about a session.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Transcript(Facts),
    /// From a subagent's file, which can outlive the transcript.
    Aside {
        folder: Option<PathBuf>,
        last_activity: Option<Timestamp>,
    },
    Named(String),
}

impl Facts {
    pub fn title(&self) -> Option<&str> {
        self.name.as_deref().or(self.title.as_deref())
    }

    /// It is a conversation of its own: no subagent, and more than bookkeeping.
    pub fn has_card(&self) -> bool {
        self.begun && self.works_for.is_none() && !self.is_forgotten
    }

    pub fn forget(&mut self) {
        (self.title, self.name, self.is_forgotten) = (None, None, true);
    }

    /// A file that has been emptied or damaged does not wipe what was known.
    pub fn learn(&mut self, finding: Finding) {
        match finding {
            Finding::Named(name) => self.name = Some(name).filter(|name| !name.is_empty()),
            Finding::Aside { folder, last_activity } => {
                self.folder = self.folder.take().or(folder);
                self.last_activity = self.last_activity.max(last_activity);
                self.begun = true;
            }
            Finding::Transcript(new) => {
                // A session can have several transcripts, which are read in any order.
                if new.last_activity >= self.last_activity {
                    (self.last_activity, self.open_turn) = (new.last_activity, new.open_turn);
                    self.model.take_if(|_| new.model.is_some());
                }
                self.model = self.model.take().or(new.model);
                if new.folder.is_some() {
                    (self.folder, self.branch) = (new.folder, new.branch);
                }
                self.title = new.title.or(self.title.take());
                self.works_for = new.works_for.or(self.works_for.take());
                self.begun |= new.begun;
            }
        }
        if self.is_forgotten {
            self.forget();
        }
    }
}

/// A living process that has a conversation open.
#[derive(Debug, Clone, PartialEq)]
pub struct Holder {
    pub agent: AgentId,
    pub session: SessionId,
    pub pid: u32,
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
    Idle,
}

/// All that the agent's history holds on one session.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub id: SessionId,
    pub agent: AgentId,
    pub facts: Facts,
    pub spend: Spend,
    pub warming: Warming,
    /// When its transcript was written or removed, if that is the reason for this summary.
    pub changed_at: Option<Timestamp>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_conversation_of_its_own_has_a_card() {
        let own = Facts { begun: true, ..Facts::default() };
        let subagent = Facts { works_for: Some("other".into()), ..own.clone() };
        let forgotten = Facts { is_forgotten: true, ..own.clone() };
        assert_eq!([own, subagent, forgotten, Facts::default()].map(|it| it.has_card()), [true, false, false, false]);
    }

    #[test]
    fn the_newest_transcript_gives_the_model_in_any_order_and_an_empty_name_is_none() {
        let file = |second, model: &str| {
            let last_activity = Timestamp::from_second(second).ok();
            Finding::Transcript(Facts { last_activity, model: Some(model.into()), ..Facts::default() })
        };
        for order in [[file(1, "old"), file(2, "new")], [file(2, "new"), file(1, "old")]] {
            let mut facts = Facts::default();
            order.into_iter().chain([Finding::Named(String::new())]).for_each(|finding| facts.learn(finding));
            assert_eq!((facts.model.as_deref(), facts.name), (Some("new"), None));
        }
    }
}
