//! The steps from one state to another. Each begins when the one before it has reported.
//!
//! | goal    | steps                                                                    |
//! |---------|--------------------------------------------------------------------------|
//! | run     | prove (unless new), wait for a slot, launch, record, send the messages   |
//! | park    | ask for work in flight (if automatic), prove, record, stop any process   |
//! | close   | prove (if automatic), record, stop any process, prove in order to warn   |
//! | release | prove                                                                    |
//! | forget  | erase                                                                    |

use std::path::PathBuf;
use std::time::Duration;

use super::time::{TRY_AGAIN_AFTER, TRY_AGAIN_WITHIN};
use super::{Caller, Context, Effect, ProofRequest, Session, Ticket};
use crate::session::{CloseCause, InactiveState, ParkCause, Phase};
use crate::{Refusal, Verdict, Verified};

#[derive(Debug)]
pub(super) struct Change {
    pub caller: Option<Caller>,
    pub goal: Goal,
    pub awaiting: Awaiting,
}

/// A `folder` replaces the session's own once the change is recorded.
#[derive(Debug)]
pub(super) enum Goal {
    Run(Run),
    Park {
        folder: Option<PathBuf>,
        cause: ParkCause,
        then_release: Option<super::ReleaseOptions>,
    },
    Close {
        cause: CloseCause,
    },
    /// The end of a close.
    Warn,
    Release,
    Forget,
}

#[derive(Debug, Default)]
pub(super) struct Run {
    pub subject: Option<ProofRequest>,
    pub folder: Option<PathBuf>,
    /// Among those that wait for a slot. The lowest is first.
    pub place: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Awaiting {
    Work {
        due: Duration,
    },
    Proof(Ticket),
    Slot {
        proved_at: Duration,
    },
    Ready,
    Record {
        ticket: Ticket,
        rest: InactiveState,
        is_retry: bool,
    },
    Erasure(Ticket),
    Exit,
}

impl Session {
    pub fn phase(&self) -> Option<Phase> {
        let of_change = |change: &Change| match (&change.awaiting, &change.goal) {
            (Awaiting::Work { .. } | Awaiting::Proof(_), _) => Phase::Checking,
            _ if self.is_queued() => Phase::Queued,
            (_, Goal::Run(_)) => Phase::Starting,
            _ => Phase::Stopping,
        };
        if self.is_stopping() {
            Some(Phase::Stopping)
        } else {
            self.change.as_ref().map(of_change)
        }
    }

    /// What a proof's outcome means for this session.
    pub fn verdict_of(&self, proof: &Result<Verified, Refusal>) -> Verdict {
        if !self.was_never_written(proof) {
            return Verdict::from(proof);
        }
        let note = "The agent ended before it wrote anything, so a restore offers its first message again.";
        Verdict::from(&Ok(Verified {
            notes: vec![note.to_owned()],
            ..Verified::default()
        }))
    }

    fn was_never_written(&self, proof: &Result<Verified, Refusal>) -> bool {
        self.record.first_message.is_some()
            && matches!(proof, Err(Refusal::Missing { .. } | Refusal::Empty { .. }))
    }

    pub(super) fn prove_for(
        &mut self,
        caller: Option<Caller>,
        goal: Goal,
        subject: ProofRequest,
        cx: &mut Context,
    ) {
        let ticket = cx.ticket();
        cx.emit(Effect::Prove { ticket, subject });
        self.refusal = None;
        self.change = Some(Change {
            caller,
            goal,
            awaiting: Awaiting::Proof(ticket),
        });
    }

    pub(super) fn proved(
        &mut self,
        ticket: Ticket,
        proof: Result<Verified, Refusal>,
        cx: &mut Context,
    ) {
        let Some(Change { caller, goal, .. }) = self.take_change(Awaiting::Proof(ticket)) else {
            return;
        };
        let was_never_written = self.was_never_written(&proof);
        self.verdict = Some((self.verdict_of(&proof), cx.now.wall));
        if proof.is_ok() {
            self.record.first_message = None;
        }
        match (goal, proof) {
            (goal @ (Goal::Run(_) | Goal::Park { .. }), _)
                if was_never_written && self.process.is_none() =>
            {
                self.record.folder = goal.folder().or(self.record.folder.as_ref()).cloned();
                self.start_afresh(caller, cx)
            }
            // There is no conversation that a park could lose.
            (goal @ Goal::Park { cause, .. }, _) if was_never_written => {
                self.verdict = None;
                self.record_for(caller, goal, InactiveState::parked(cx.now.wall, cause), cx)
            }
            (Goal::Warn | Goal::Forget, _) | (Goal::Release, Ok(_)) => cx.done(caller, self.id()),
            (goal, Err(refusal)) => self.fail(caller, &goal, refusal, cx),
            (Goal::Run(run), Ok(_)) => self.join_line(caller, run, cx),
            (goal @ Goal::Park { cause, .. }, Ok(_)) => {
                self.record_for(caller, goal, InactiveState::parked(cx.now.wall, cause), cx)
            }
            (goal @ Goal::Close { cause }, Ok(_)) => {
                self.record_for(caller, goal, InactiveState::closed(cx.now.wall, cause), cx)
            }
        }
    }

    /// Gives up a change, and leaves the session where it was, with the reason.
    pub(super) fn fail(
        &mut self,
        caller: Option<Caller>,
        goal: &Goal,
        refusal: Refusal,
        cx: &mut Context,
    ) {
        match goal {
            Goal::Run(_) => self.give_back(&refusal, cx),
            _ if caller.is_none() => {
                self.last_delay = (self.last_delay * 2).clamp(TRY_AGAIN_AFTER, TRY_AGAIN_WITHIN);
                self.try_again_at = Some(cx.now.awake + self.last_delay);
            }
            _ => {}
        }
        self.turn_down(caller, refusal, cx);
    }

    /// Refuses a change of state, and keeps the reason for the card.
    pub(super) fn turn_down(
        &mut self,
        caller: impl Into<Option<Caller>>,
        refusal: Refusal,
        cx: &mut Context,
    ) {
        self.refusal = Some(refusal.clone());
        cx.refuse(caller, refusal);
    }

    pub(super) fn take_change(&mut self, awaiting: Awaiting) -> Option<Change> {
        self.change.take_if(|change| change.awaiting == awaiting)
    }
}

impl Goal {
    pub(super) fn folder(&self) -> Option<&PathBuf> {
        match self {
            Self::Run(Run { folder, .. }) | Self::Park { folder, .. } => folder.as_ref(),
            Self::Close { .. } | Self::Warn | Self::Release | Self::Forget => None,
        }
    }
}
