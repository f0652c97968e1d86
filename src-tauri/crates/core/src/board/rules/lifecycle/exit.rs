//! What becomes of a session when its process, its conversation or Smoor ends.

use crate::session::Preference;
use std::mem;

use super::change::{Awaiting, Change, Goal, Run};
use super::process::{Ask, Asked, Ending, Process};
use super::time::SECOND_CRASH_WITHIN;
use super::{Action, Context, Effect, Session};
use crate::agent::{Exit, ExitStatus};
use crate::session::{CloseCause, InactiveState, ParkCause, Phase, SessionRecord};
use crate::warm::WarmEnd;
use crate::{Refusal, SessionId};

impl Session {
    pub(super) fn exited(&mut self, exit: &Exit, cx: &mut Context) {
        let was_in_turn = self.in_turn();
        self.lose_pings(cx);
        let Some(Process {
            ending,
            hosting,
            unaccepted,
            held,
            waiting,
            asks,
            ..
        }) = self.process.take()
        else {
            return;
        };
        let is_deliberate = ending.is_none() && exit.status == ExitStatus::Code(0);
        let cause = if ending == Some(Ending::Hung) {
            "it stopped answering".to_owned()
        } else {
            exit.to_string()
        };
        let failure = match &ending {
            Some(Ending::Unusable(refusal)) => refusal.clone(),
            _ => Refusal::AgentRefused {
                cause: cause.clone(),
            },
        };
        self.tasks.mark_all_stopped();
        self.notices.end_retries();
        self.record.unsent.extend(held);
        unaccepted
            .into_iter()
            .for_each(|message| self.give_one_back(message, &failure, cx));
        for Ask { caller, what, .. } in asks.into_iter().rev() {
            match what {
                Asked::Choice(choice) => self
                    .backlog
                    .push_front((caller, Action::SetPreference(Preference::Agent(choice)))),
                Asked::Interrupt | Asked::StopTask(_) | Asked::Probe => cx.done(caller, self.id()),
            }
        }
        waiting
            .into_iter()
            .for_each(|caller| cx.refuse(caller, Refusal::TurnCutShort));
        if !hosting {
            return self.fail_start(failure, cx);
        }
        if self.stopped(cx) || ending == Some(Ending::Asked) || self.is_being_put_to_rest() {
            return;
        }
        if let Some(check) = self.change.take() {
            cx.refuse(check.caller, failure.clone());
        }
        self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::Crashed);
        match ending {
            // Codex exits with 0 on a SIGTERM too, and nobody ends a turn in that way on purpose.
            None if is_deliberate && !was_in_turn && self.record.preferences.is_pinned => {
                self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::Exited);
            }
            None if is_deliberate && !was_in_turn => self.close(None, CloseCause::Exited, cx),
            Some(Ending::Unusable(refusal)) => self.report_error(refusal.to_string(), cx),
            _ => self.crashed(&cause, cx),
        }
    }

    /// Whatever fails from here on leaves it parked, with the error: that does not show that its work is over.
    fn crashed(&mut self, cause: &str, cx: &mut Context) {
        let before = self.crashed_at.replace(cx.now.awake);
        let is_second = before.is_some_and(|before| cx.now.awake <= before + SECOND_CRASH_WITHIN);
        let what = if is_second {
            "crashed again, and is not reopened"
        } else {
            "crashed, and is reopened once"
        };
        self.report_error(
            format!("The agent {what}: {cause}. No message is sent again."),
            cx,
        );
        match (is_second, self.record.preferences.is_pinned) {
            _ if cx.quitting => {}
            // It has just freed its own slot.
            (false, _) => self.run(
                None,
                Run {
                    place: Some(0),
                    ..Run::default()
                },
                cx,
            ),
            (true, false) => self.close_by_itself(CloseCause::Crashed, cx),
            (true, true) => {}
        }
    }

    /// Closes this conversation, and returns the session that goes on in its process.
    pub(super) fn hand_over(&mut self, id: SessionId, cx: &mut Context) -> Option<Session> {
        // A process that is about to be stopped stays with the session that will stop it.
        if self.is_stopping() || self.is_being_put_to_rest() {
            return None;
        }
        self.abort_check(cx);
        self.call_off_pings(cx);
        self.warm.scheduler.invalidate(WarmEnd::Changed);
        let mut process = self.process.take_if(|process| process.hosting)?;
        process.saved.clear();
        let record = self.record.successor(
            id,
            InactiveState::parked(cx.now.wall, ParkCause::Interrupted),
        );
        let mut heir = Session::new(SessionRecord {
            folder: self.folder().map(Into::into),
            ..record
        });
        (heir.process, heir.tasks, heir.last_used) =
            (Some(process), mem::take(&mut self.tasks), cx.now.awake);
        (self.record.inactive_state, self.record.unseen) = (
            InactiveState::closed(cx.now.wall, CloseCause::Cleared),
            None,
        );
        self.record.unsent.extend(
            self.record
                .queued
                .drain(..)
                .map(|message| message.display_text()),
        );
        heir.write(cx);
        Some(heir)
    }

    /// A park or close that is being recorded or carried out goes on. All else is called off.
    pub(super) fn quit(&mut self, cx: &mut Context) {
        let goes_on = |change: &mut Change| match change.awaiting {
            Awaiting::Record { .. } | Awaiting::Exit => !matches!(change.goal, Goal::Run(_)),
            Awaiting::Erasure(_) => true,
            Awaiting::Work { .. }
            | Awaiting::Proof(_)
            | Awaiting::Slot { .. }
            | Awaiting::Ready => false,
        };
        match self.change.take_if(|change| !goes_on(change)) {
            Some(Change {
                caller,
                goal: Goal::Warn,
                ..
            }) => cx.done(caller, self.id()),
            Some(Change { caller, goal, .. }) => self.fail(caller, &goal, Refusal::Quitting, cx),
            None => {}
        }
        if self.hosting().is_some() && self.phase() != Some(Phase::Stopping) {
            self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::Quit);
            self.record.unseen = self.interruption().or(self.record.unseen.take());
        }
        self.stop(cx);
    }

    /// Stops a process that is of no use. A start that needed it is refused once it is gone.
    pub(super) fn give_up_on_process(&mut self, failure: Refusal, cx: &mut Context) {
        self.end_process(Ending::Unusable(failure), cx);
    }

    pub(super) fn stop(&mut self, cx: &mut Context) {
        self.end_process(Ending::Asked, cx);
    }

    pub(super) fn end_process(&mut self, ending: Ending, cx: &mut Context) {
        if let Some(process) = self
            .process
            .as_mut()
            .filter(|process| process.ending.is_none())
        {
            process.ending = Some(ending);
            process.prompts.clear();
            cx.emit(Effect::StopProcess {
                generation: process.generation,
            });
        }
    }
}
