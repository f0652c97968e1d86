//! What goes into the rules and what comes out.

use std::path::PathBuf;

use super::Limits;
use crate::agent::{AgentCommand, AgentEvent, Answer, Choice, Exit, Launch};
use crate::budget::Budget;
use crate::session::{Departure, Holder, Record, Summary};
use crate::warm::{BillingTerms, PingRecord, WarmMode};
use crate::{AgentId, Message, Money, Refusal, SessionId, Verdict, Verified};

/// Whoever waits for the outcome of one request. Each gets exactly one [`Effect::Reply`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller(pub u64);

/// Names one process, so that word from an ended one cannot touch its successor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation(pub u64);

/// Names one proof or write, so that an outcome nobody waits for any more is ignored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Start {
        caller: Caller,
        new: NewSession,
    },
    Act {
        caller: Caller,
        id: SessionId,
        action: Action,
    },
    Found(Vec<Summary>),
    /// What proofs that nobody waited for have found.
    Judged(Vec<(SessionId, Verdict)>),
    /// All the processes that have a conversation open, apart from Smoor's own.
    OpenElsewhere(Vec<Holder>),
    /// It comes before the list that no longer has that process.
    Departed(Departure),
    /// A visible window has begun, or ceased, to show this session.
    Viewed {
        id: SessionId,
        is_viewed: bool,
    },
    Configured(Limits),
    /// For the requests from now on. A cache keeps the prices at which it was written.
    Priced(BillingTerms),
    /// What all sessions have spent since midnight.
    Today(Money),
    /// Whether the totals follow the transcripts. While they do not, no budget is known to hold.
    SpendIsCurrent(bool),
    /// The [deadline](super::Board::deadline) may have come.
    Tick,
    Proved {
        id: SessionId,
        ticket: Ticket,
        proof: Result<Verified, Refusal>,
    },
    Recorded {
        id: SessionId,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
    },
    Erased {
        id: SessionId,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
    },
    Heard {
        generation: Generation,
        event: AgentEvent,
    },
    /// The process and its descendants are gone. Every launch ends in exactly one of these.
    Exited {
        generation: Generation,
        exit: Exit,
    },
    Quit,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NewSession {
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub ignores_invalid_settings: bool,
    pub message: Message,
    pub wait: bool,
}

/// With `wait`, the reply comes when the turn ends or needs the user.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Send {
        message: Message,
        wait: bool,
    },
    Answer {
        prompt: Option<String>,
        answer: Answer,
        wait: bool,
    },
    Choose(Choice),
    Interrupt,
    StopTask(String),
    /// Has its process report on its tasks.
    Probe,
    /// Sends the messages that were waiting when Smoor last ended.
    Confirm,
    /// Drops all the messages that wait.
    Withdraw,
    Keep(bool),
    /// With `None`, this and the next follow the settings.
    Warm(Option<WarmMode>),
    Budget(Option<Budget>),
    /// Lets the session go on with the unpriced models that it has used, although it has a budget.
    AllowUnpriced,
    /// Sends the next ping of its period at once.
    Ping,
    Rename(Option<String>),
    Park,
    Close,
    Restore(Restore),
    /// Proves it for a terminal, which is about to open it. It must have no process.
    Release {
        folder: Option<PathBuf>,
        home: Option<PathBuf>,
        consent: Consent,
    },
    Forget,
    /// The user has seen how the last turn or request ended.
    Acknowledge,
    DismissNotices,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Restore {
    /// Run it here from now on.
    pub folder: Option<PathBuf>,
    /// Move it to this agent home, because its own is gone.
    pub home: Option<PathBuf>,
    /// Put it back on the board without starting a process.
    pub parked: bool,
    /// Start it although the agent would ignore a settings file that has a mistake.
    pub ignores_invalid_settings: bool,
    pub consent: Consent,
}

/// The remedies that the user has chosen.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Consent {
    /// Go on although the transcript is not what Smoor last saw.
    pub accept: bool,
    /// Replace a transcript that is refused with the vault's copy.
    pub from_vault: bool,
    /// Let the agent take up its goals, queued input and timers.
    pub start_work: bool,
}

#[derive(Debug, Clone, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "a step has few effects, and none is kept"
)]
pub enum Effect {
    Prove {
        ticket: Ticket,
        subject: Subject,
    },
    /// Records must be stored in the order in which they are given.
    Record {
        ticket: Ticket,
        record: Record,
    },
    /// In the same order, and with the same `Recorded` for an answer. The totals must have it by then.
    Book {
        ticket: Ticket,
        booking: PingRecord,
    },
    /// Removes the record of a session that never began, in the same order.
    Discard(SessionId),
    /// Removes its copy in the vault, its title and its search entries.
    Erase {
        ticket: Ticket,
        id: SessionId,
    },
    Launch {
        generation: Generation,
        launch: Launch,
    },
    Tell {
        generation: Generation,
        command: AgentCommand,
    },
    Stop {
        generation: Generation,
    },
    Reply {
        caller: Caller,
        outcome: Result<SessionId, Refusal>,
    },
    /// This session may look different now, or be gone.
    Changed(SessionId),
    /// A rule panicked, and the board has recovered. It is worth a line in the log.
    Panicked,
}

/// The session to prove restorable.
#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: Option<PathBuf>,
    /// The agent home that the user has chosen for it, because its own is gone.
    pub home: Option<PathBuf>,
    /// Smoor's own process for it, which does not make it open elsewhere.
    pub own_pid: Option<u32>,
    pub consent: Consent,
    pub purpose: Purpose,
    /// The texts of a line that the transcript must have.
    pub last_reply: Vec<String>,
}

impl Subject {
    pub fn new(id: SessionId, agent: AgentId, purpose: Purpose) -> Self {
        let consent = Consent::default();
        Self {
            id,
            agent,
            folder: None,
            home: None,
            own_pid: None,
            consent,
            purpose,
            last_reply: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A process is about to open it.
    Run,
    /// It goes back on the board. Work that a process would start is a matter for its wake.
    Shelve,
    /// Its process is to stop, or has. Only the agent's own file counts, as the vault can be behind.
    Stop,
    /// To tell the user whether its conversation could come back.
    Inform,
}
