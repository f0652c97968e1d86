use std::collections::VecDeque;

use jiff::Timestamp;

use super::{Caller, Generation};
use crate::Refusal;
use crate::agent::Prompt;

/// A session's process, from before its spawn until it is reaped.
#[derive(Debug)]
pub(super) struct Process {
    pub generation: Generation,
    pub pid: Option<u32>,
    /// Its session has been recorded as running in it.
    pub hosting: bool,
    pub stopping: bool,
    /// Why it is being stopped, when nobody asked for that.
    pub failure: Option<Refusal>,
    pub busy: bool,
    pub background: u32,
    pub prompts: Vec<Prompt>,
    pub asking_since: Option<Timestamp>,
    /// Messages written to it that it has not accepted yet, oldest first.
    pub unaccepted: VecDeque<Sender>,
    /// Messages that it has accepted, and not begun on.
    pub held: Vec<String>,
    /// Callers who wait for the turn to end or to need the user.
    pub waiting: Vec<Caller>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sender {
    pub caller: Caller,
    pub wait: bool,
}

impl Process {
    pub(super) fn new(generation: Generation) -> Self {
        Self {
            generation,
            pid: None,
            hosting: false,
            stopping: false,
            failure: None,
            busy: false,
            background: 0,
            prompts: Vec::new(),
            asking_since: None,
            unaccepted: VecDeque::new(),
            held: Vec::new(),
            waiting: Vec::new(),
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
            (Some(id), prompts) => prompts.iter().position(|prompt| prompt.id == id).ok_or(Refusal::NoPrompt),
            (None, []) => Err(Refusal::NoPrompt),
            (None, [_]) => Ok(0),
            (None, prompts) => {
                Err(Refusal::SeveralPrompts { prompts: prompts.iter().map(|prompt| prompt.id.clone()).collect() })
            }
        }
    }
}
