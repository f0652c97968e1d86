//! Parking, closing and forgetting.

use super::change::{Awaiting, Change, Goal};
use super::time::ANSWER_WITHIN;
use super::{Caller, Context, Effect, ProofPurpose, ProofRequest, Session, Ticket};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::session::{CloseCause, InactiveState, ParkCause};

impl Session {
    pub(super) fn can_park_by_itself(&self) -> bool {
        self.hosting().is_some_and(|process| !process.is_live())
            && self.phase().is_none()
            && self.external.is_none()
    }

    /// The agent is asked first, since only it knows of all its work.
    pub(super) fn park_by_itself(&mut self, cause: ParkCause, cx: &mut Context) {
        self.tell(AgentCommand::Probe, cx);
        let awaiting = Awaiting::Work {
            due: cx.now.awake + ANSWER_WITHIN,
        };
        self.change = Some(Change {
            caller: None,
            goal: Goal::Park {
                folder: None,
                cause,
                then_release: None,
            },
            awaiting,
        });
    }

    /// With the agent's answer, or the lack of one.
    pub(super) fn work_known(&mut self, outcome: Result<(), Refusal>, cx: &mut Context) {
        let Some(Change { goal, .. }) = self
            .change
            .take_if(|it| matches!(it.awaiting, Awaiting::Work { .. }))
        else {
            return;
        };
        match outcome {
            _ if self.hosting().is_none_or(|process| process.is_live()) => {}
            Ok(()) => self.prove_for(None, goal, self.subject_of_a_stop(), cx),
            Err(refusal) => self.fail(None, &goal, refusal, cx),
        }
    }

    pub(super) fn release(
        &mut self,
        caller: Option<Caller>,
        options: super::ReleaseOptions,
        cx: &mut Context,
    ) {
        let request = ProofRequest {
            home: options.home,
            consent: options.consent,
            ..self.proof_request(options.folder)
        };
        self.prove_for(caller, Goal::Release, request, cx);
    }

    pub(super) fn park(
        &mut self,
        caller: Caller,
        then_release: Option<super::ReleaseOptions>,
        cx: &mut Context,
    ) {
        self.prove_for(
            Some(caller),
            Goal::Park {
                folder: None,
                cause: ParkCause::User,
                then_release,
            },
            self.subject_of_a_stop(),
            cx,
        );
    }

    /// A message shows that the session is wanted after all.
    pub(super) fn abort_check(&mut self, cx: &mut Context) {
        let is_running = self.process.is_some();
        let is_checking = |change: &mut Change| match (&change.goal, change.awaiting) {
            // The message must go to a process that has read the transcript again.
            (
                Goal::Park {
                    cause: ParkCause::Exited,
                    ..
                },
                _,
            ) => false,
            (Goal::Park { .. }, Awaiting::Work { .. } | Awaiting::Proof(_)) => is_running,
            (Goal::Close { .. }, Awaiting::Proof(_)) => true,
            _ => false,
        };
        if let Some(change) = self.change.take_if(is_checking) {
            cx.refuse(change.caller, Refusal::Live);
        }
    }

    /// For a deliberate close, which needs no proof.
    pub(super) fn close(&mut self, caller: Option<Caller>, cause: CloseCause, cx: &mut Context) {
        self.record_for(
            caller,
            Goal::Close { cause },
            InactiveState::closed(cx.now.wall, cause),
            cx,
        );
    }

    pub(super) fn close_by_itself(&mut self, cause: CloseCause, cx: &mut Context) {
        self.prove_for(
            None,
            Goal::Close { cause },
            ProofRequest {
                purpose: ProofPurpose::Inform,
                ..self.proof_request(None)
            },
            cx,
        );
    }

    /// The park or close is recorded. What the user has yet to see outlasts one that they did not ask for.
    pub(super) fn come_to_rest(&mut self, caller: Option<Caller>, goal: Goal, cx: &mut Context) {
        let is_deliberate = caller.is_some()
            || matches!(
                goal,
                Goal::Close {
                    cause: CloseCause::Exited | CloseCause::Expired
                }
            );
        if is_deliberate {
            self.mark_seen();
        }
        self.refusal = None;
        if matches!(goal, Goal::Close { .. }) {
            self.record.unsent.extend(
                self.record
                    .queued
                    .drain(..)
                    .map(|message| message.display_text()),
            );
        }
        self.stop(cx);
        self.change = Some(Change {
            caller,
            goal,
            awaiting: Awaiting::Exit,
        });
        if self.process.is_none() {
            self.stopped(cx);
        }
    }

    /// Finishes a park or a close, now that there is no process. False if none waited for that.
    pub(super) fn stopped(&mut self, cx: &mut Context) -> bool {
        let Some(Change { caller, goal, .. }) = self.take_change(Awaiting::Exit) else {
            return false;
        };
        match goal {
            Goal::Close {
                cause: CloseCause::User | CloseCause::Exited,
            } if !cx.quitting => {
                self.prove_for(
                    caller,
                    Goal::Warn,
                    ProofRequest {
                        purpose: ProofPurpose::Inform,
                        ..self.proof_request(None)
                    },
                    cx,
                );
            }
            Goal::Park {
                then_release: Some(_),
                ..
            } if cx.quitting => cx.refuse(caller, Refusal::Quitting),
            Goal::Park {
                then_release: Some(options),
                ..
            } => self.release(caller, options, cx),
            _ => cx.done(caller, self.id()),
        }
        true
    }

    /// A park or close is being written.
    pub(super) fn is_being_put_to_rest(&self) -> bool {
        self.change.as_ref().is_some_and(|change| {
            matches!(
                (&change.goal, &change.awaiting),
                (
                    Goal::Park { .. } | Goal::Close { .. },
                    Awaiting::Record { .. }
                )
            )
        })
    }

    pub(super) fn forget(&mut self, caller: Caller, cx: &mut Context) {
        let ticket = cx.ticket();
        cx.emit(Effect::Erase {
            ticket,
            id: self.id().clone(),
        });
        self.change = Some(Change {
            caller: Some(caller),
            goal: Goal::Forget,
            awaiting: Awaiting::Erasure(ticket),
        });
    }

    pub(super) fn erased(
        &mut self,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
        cx: &mut Context,
    ) {
        let Some(Change { caller, .. }) = self.take_change(Awaiting::Erasure(ticket)) else {
            return;
        };
        if let Err(refusal) = outcome {
            return self.turn_down(caller, refusal, cx);
        }
        self.facts.forget();
        self.notices = Default::default();
        self.record.queued.clear();
        (
            self.record.title,
            self.record.preferences.name,
            self.record.unsent,
            self.tasks,
        ) = Default::default();
        (
            self.last_reply,
            self.verdict,
            self.refusal,
            self.record.first_message,
        ) = (None, None, None, None);
        self.mark_seen();
        cx.done(caller, self.id());
    }

    /// An agent can stop writing without a word.
    fn subject_of_a_stop(&self) -> ProofRequest {
        let last_reply = self
            .process
            .as_ref()
            .map(|process| process.saved.clone())
            .unwrap_or_default();
        ProofRequest {
            purpose: ProofPurpose::Stop,
            last_reply,
            ..self.proof_request(None)
        }
    }
}
