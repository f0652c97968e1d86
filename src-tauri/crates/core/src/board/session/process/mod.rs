use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

use super::outbox::Letter;
use super::warming::Flight;
use super::{Caller, Generation, Now};
use crate::Refusal;
use crate::agent::{Choice, Permissions, Prompt};
use crate::catalog::{Payer, UsageWindow};

/// A session's process, from before its spawn until it is reaped. Its times are by the clock that is awake.
#[derive(Debug)]
pub(super) struct Process {
    pub generation: Generation,
    pub pid: Option<u32>,
    /// Its session has been recorded as running in it.
    pub hosting: bool,
    /// Why it is being stopped, if it is.
    pub ending: Option<Ending>,
    pub memory: Option<u64>,
    pub former_payer: Option<Payer>,
    pub usage_windows: Vec<UsageWindow>,
    pub context_size: Option<u64>,
    pub permissions: Option<Permissions>,
    pub is_in_overage: bool,

    pub busy: bool,
    pub background: u32,
    pub prompts: Vec<Prompt>,
    pub asking_since: Option<Timestamp>,
    /// When it last went from idle to live, while it is live.
    pub live_since: Option<Timestamp>,
    /// What shows that the transcript has its latest reply.
    pub saved: Vec<String>,

    /// Messages written to it that it has not accepted yet, oldest first.
    pub unaccepted: VecDeque<Letter>,
    /// Messages that it has accepted, and not begun on.
    pub held: Vec<String>,
    /// Callers who wait for the turn to end or to need the user.
    pub waiting: Vec<Caller>,
    pub asks: Vec<Ask>,
    /// The request that is not billed yet was sent no earlier than this.
    pub requested_at: Option<Now>,
    /// The prefix has changed since then.
    pub is_request_stale: bool,
    pub pings: Vec<Flight>,

    pub probed_at: Duration,
    pub unanswered_probes: u32,
    pub fetched_at: Duration,
    pub progress_at: Duration,
    pub is_stalled: bool,
    /// As of the last step.
    pub was_working: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Asked,
    Unusable(Refusal),
    /// It counts as a crash.
    Hung,
}

/// A caller who waits for the agent to do something.
#[derive(Debug)]
pub(super) struct Ask {
    pub caller: Caller,
    pub what: Asked,
    pub due: Duration,
}

#[derive(Debug, PartialEq)]
pub(super) enum Asked {
    Interrupt,
    StopTask(String),
    Choice(Choice),
    Probe,
}

impl Process {
    pub(super) fn new(generation: Generation, now: Duration) -> Self {
        Self {
            generation,
            pid: None,
            hosting: false,
            ending: None,
            memory: None,
            former_payer: None,
            usage_windows: Vec::new(),
            context_size: None,
            permissions: None,
            is_in_overage: false,
            busy: false,
            background: 0,
            prompts: Vec::new(),
            asking_since: None,
            live_since: None,
            saved: Vec::new(),
            unaccepted: VecDeque::new(),
            held: Vec::new(),
            waiting: Vec::new(),
            asks: Vec::new(),
            requested_at: None,
            is_request_stale: false,
            pings: Vec::new(),
            probed_at: now,
            unanswered_probes: 0,
            fetched_at: now,
            progress_at: now,
            is_stalled: false,
            was_working: false,
        }
    }

    pub(super) fn in_turn(&self) -> bool {
        self.busy || !self.unaccepted.is_empty()
    }

    pub(super) fn is_live(&self) -> bool {
        self.in_turn() || !self.prompts.is_empty() || self.background > 0
    }

    /// The index of the prompt that an answer is for. It is never a guess among several.
    pub(super) fn find_prompt(&self, named: Option<&str>) -> Result<usize, Refusal> {
        match (named, self.prompts.as_slice()) {
            (Some(id), prompts) => prompts
                .iter()
                .position(|prompt| prompt.id == id)
                .ok_or(Refusal::NoPrompt),
            (None, []) => Err(Refusal::NoPrompt),
            (None, [_]) => Ok(0),
            (None, prompts) => Err(Refusal::SeveralPrompts {
                prompts: prompts.iter().map(|prompt| prompt.id.clone()).collect(),
            }),
        }
    }
}
