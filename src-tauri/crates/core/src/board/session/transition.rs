//! A session's change of state in progress, and the requests that wait behind it.
//!
//! This file has only the data. `rules::lifecycle` lists the steps of each kind of transition.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::board::{Action, Caller, ProofRequest, ReleaseOptions, Ticket};
use crate::session::{CloseCause, InactiveState, ParkCause};

/// A change of a session's state, such as a start or a park, that has begun and is waiting for an
/// input before its next step.
#[derive(Debug)]
pub(crate) struct Transition {
    /// The request that asked for the change of state, or `None` if Smoor began the change by
    /// itself.
    pub caller: Option<Caller>,
    pub goal: Goal,
    pub awaiting: Awaiting,
}

/// What a session's change of state is meant to achieve.
#[derive(Debug)]
pub(crate) enum Goal {
    /// Start a process for the session.
    Run(RunPlan),
    Park(ParkPlan),
    Close(CloseCause),
    /// Prove a session that has just been closed, so as to warn the user if it cannot be restored.
    CheckAfterClose,
    /// Prove a session that the user has just resumed in another session's process.
    CheckAfterHandover,
    /// Prove the session for a terminal that is about to open it.
    Release,
    Forget,
}

/// The details of a state change that starts a process for a session.
#[derive(Debug, Default)]
pub(crate) struct RunPlan {
    /// The request for the proof that must succeed before the process starts. A process that
    /// begins a new conversation needs no proof.
    pub proof: Option<ProofRequest>,
    /// The folder that the user has chosen for the session, which takes effect once the start is
    /// saved.
    pub folder: Option<PathBuf>,
    /// The session's place among those that wait for a process slot. The lowest number is first.
    pub place: Option<u64>,
    /// Whether the session waits for a slot in a full pool even if it has no message to send.
    pub may_queue: bool,
    /// Whether the session has begun to wait for a slot without a message.
    pub is_queued: bool,
}

/// The details of a state change that parks a session.
#[derive(Debug)]
pub(crate) struct ParkPlan {
    pub cause: ParkCause,
    /// The folder that the user has chosen for the session, which takes effect once the park is
    /// saved.
    pub folder: Option<PathBuf>,
    pub then: AfterPark,
}

/// What a park goes on to do as soon as the session's process has exited.
#[derive(Debug)]
pub(crate) enum AfterPark {
    Nothing,
    /// Hand the session over to a terminal outside Smoor.
    Release(ReleaseOptions),
    /// Serve the request that needed the park.
    Serve(Action),
}

/// The input that a session's change of state is waiting for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Awaiting {
    /// An automatic park is waiting for the agent to say whether it has work in progress.
    WorkReport {
        due: Duration,
    },
    Proof(Ticket),
    /// The session is waiting for a free process slot in the pool.
    Slot {
        proved_at: Duration,
    },
    /// The session is waiting for its new process to report that it has opened the conversation.
    Ready,
    /// The session is waiting for its record to be saved with the new `state`.
    Save {
        ticket: Ticket,
        state: InactiveState,
        is_retry: bool,
    },
    Erasure(Ticket),
    /// The session is waiting for its process to exit.
    Exit,
}

impl Goal {
    /// The working folder that the user has chosen for the session as part of this state change, if
    /// any.
    pub(crate) fn folder(&self) -> Option<&Path> {
        match self {
            Self::Run(plan) => plan.folder.as_deref(),
            Self::Park(plan) => plan.folder.as_deref(),
            Self::Close(_)
            | Self::CheckAfterClose
            | Self::CheckAfterHandover
            | Self::Release
            | Self::Forget => None,
        }
    }

    pub(crate) fn park_cause(&self) -> Option<ParkCause> {
        match self {
            Self::Park(plan) => Some(plan.cause),
            _ => None,
        }
    }

    pub(crate) fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    fn is_park_or_close(&self) -> bool {
        matches!(self, Self::Park(_) | Self::Close(_))
    }
}

impl ParkPlan {
    pub(crate) fn new(cause: ParkCause) -> Self {
        Self {
            cause,
            folder: None,
            then: AfterPark::Nothing,
        }
    }
}

/// A session's one transition in progress, and the requests that are deferred until it has ended.
///
/// A transition is never edited in place. A rule takes the transition out, and either finishes it
/// or puts it back with the next thing to wait for.
#[derive(Debug, Default)]
pub(crate) struct Transitions {
    current: Option<Box<Transition>>,
    deferred: VecDeque<(Caller, Action)>,
    ignores_invalid_settings: bool,
    /// The session's position in the queue for a process slot, as last computed while the session
    /// was queued.
    queue_position: usize,
}

// The transition in progress.
impl Transitions {
    pub(crate) fn current(&self) -> Option<&Transition> {
        self.current.as_deref()
    }

    /// Begins or continues a change of state, which then pauses until `awaiting` has happened.
    pub(crate) fn wait_for(&mut self, awaiting: Awaiting, caller: Option<Caller>, goal: Goal) {
        self.current = Some(Box::new(Transition {
            caller,
            goal,
            awaiting,
        }));
    }

    pub(crate) fn take(&mut self) -> Option<Transition> {
        self.take_if(|_| true)
    }

    pub(crate) fn take_if(&mut self, test: impl FnOnce(&Transition) -> bool) -> Option<Transition> {
        Some(*self.current.take_if(|transition| test(transition))?)
    }

    /// Removes and returns the state change in progress, if that change is waiting for exactly this
    /// input. A late outcome, such as that of a cancelled proof, therefore has no effect.
    pub(crate) fn take_awaiting(&mut self, awaiting: Awaiting) -> Option<Transition> {
        self.take_if(|transition| transition.awaiting == awaiting)
    }

    pub(crate) fn awaits_slot(&self) -> bool {
        matches!(self.awaiting(), Some(Awaiting::Slot { .. }))
    }

    pub(crate) fn awaits_ready(&self) -> bool {
        self.awaiting() == Some(Awaiting::Ready)
    }

    /// The details of the start in progress, if there is one.
    pub(crate) fn run_plan(&self) -> Option<&RunPlan> {
        match self.goal()? {
            Goal::Run(plan) => Some(plan),
            _ => None,
        }
    }

    /// Returns the deadline for the agent to say whether it has work in progress, if a park is
    /// waiting for that answer.
    pub(crate) fn work_report_due(&self) -> Option<Duration> {
        match self.awaiting()? {
            Awaiting::WorkReport { due } => Some(due),
            _ => None,
        }
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.goal().is_some_and(Goal::is_run)
    }

    pub(crate) fn is_parking_or_closing(&self) -> bool {
        self.goal().is_some_and(Goal::is_park_or_close)
    }

    /// Whether a park or a close is being saved. The process is stopped once that save succeeds.
    pub(crate) fn is_saving_park_or_close(&self) -> bool {
        self.is_parking_or_closing() && matches!(self.awaiting(), Some(Awaiting::Save { .. }))
    }

    /// The session's place in the queue for a slot, once it has joined that queue.
    pub(crate) fn place_in_line(&self) -> Option<u64> {
        self.run_plan()?.place
    }

    pub(crate) fn queue_position(&self) -> usize {
        self.queue_position
    }

    pub(crate) fn set_queue_position(&mut self, position: usize) {
        self.queue_position = position;
    }

    fn goal(&self) -> Option<&Goal> {
        self.current().map(|transition| &transition.goal)
    }

    fn awaiting(&self) -> Option<Awaiting> {
        self.current().map(|transition| transition.awaiting)
    }
}

// The deferred requests.
impl Transitions {
    pub(crate) fn defer(&mut self, caller: Caller, action: Action) {
        self.deferred.push_back((caller, action));
    }

    /// Puts back a request that was already being served, so that it is the first to be served when
    /// the session's state change has ended.
    pub(crate) fn defer_first(&mut self, caller: Caller, action: Action) {
        self.deferred.push_front((caller, action));
    }

    pub(crate) fn next_deferred(&mut self) -> Option<(Caller, Action)> {
        self.deferred.pop_front()
    }

    /// Whether any request that is waiting for the session's state change to end would start the
    /// session's process.
    pub(crate) fn has_deferred_start(&self) -> bool {
        self.deferred.iter().any(|(_, action)| match action {
            Action::Send { .. } | Action::Continue { .. } | Action::Confirm | Action::Wake => true,
            Action::Restore(options) => !options.parked,
            _ => false,
        })
    }

    pub(crate) fn has_deferred_close(&self) -> bool {
        let mut deferred = self.deferred.iter();
        deferred.any(|(_, action)| *action == Action::Close)
    }

    pub(super) fn deferred_message_count(&self) -> usize {
        self.deferred
            .iter()
            .filter(|(_, action)| matches!(action, Action::Send { .. }))
            .count()
    }

    /// Drops the session's state change in progress, and the requests that wait for it to end,
    /// without answering their callers.
    pub(crate) fn clear(&mut self) {
        self.current = None;
        self.deferred.clear();
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        let current = self.current().and_then(|transition| transition.caller);
        let deferred = self.deferred.iter().map(|(caller, _)| *caller);
        current.into_iter().chain(deferred)
    }
}

// The user's consent for the next start.
impl Transitions {
    /// Whether the next process may start although it would ignore an invalid settings file.
    pub(crate) fn ignores_invalid_settings(&self) -> bool {
        self.ignores_invalid_settings
    }

    pub(crate) fn set_ignores_invalid_settings(&mut self, has_consent: bool) {
        self.ignores_invalid_settings = has_consent;
    }
}
