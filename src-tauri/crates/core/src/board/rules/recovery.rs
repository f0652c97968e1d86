//! Contains a panic in a rule, so that one bug neither hangs a caller nor takes a slot for good.
//!
//! The session whose rule panicked may be half changed. It is put into a known state: its process
//! is stopped, which frees the slot, and its messages are given back. Other sessions are untouched.

use std::collections::BTreeSet;

use super::step::Step;
use super::time::TRY_AGAIN_WITHIN;
use super::warming::Warm;
use super::{Caller, Context, Effect, Session};
use crate::Refusal;

impl Step<'_> {
    /// Refuses the callers that have had no reply, and that no session holds any more.
    pub(super) fn refuse_dropped_callers(&mut self) {
        let sessions = &self.board.sessions;
        self.board.bulk_actions.fail_dropped(|caller, id| {
            sessions
                .get(id)
                .is_some_and(|session| session.callers().contains(&caller))
        });
        let held: BTreeSet<Caller> = self.board.sessions().flat_map(Session::callers).collect();
        for caller in self
            .board
            .unanswered
            .extract_if(.., |caller| !held.contains(caller))
        {
            self.effects.push(Effect::Reply {
                caller,
                outcome: Err(Refusal::Internal),
            });
        }
    }
}

impl Session {
    pub(super) fn recover_from_panic(&mut self, cx: &mut Context) {
        self.change = None;
        self.backlog.clear();
        self.warm = Warm::default();
        // A timer that panicked is still due.
        self.try_again_at = Some(cx.now.awake + TRY_AGAIN_WITHIN);
        self.give_back(&Refusal::Internal, cx);
        self.report_error(Refusal::Internal.to_string(), cx);
        if self.process.is_some() {
            self.give_up_on_process(Refusal::Internal, cx);
        } else if let Some(generation) = cx.pool.slot_of(self.id()) {
            cx.emit(Effect::StopProcess { generation });
        }
    }

    /// Everyone who waits for a reply from this session.
    fn callers(&self) -> Vec<Caller> {
        let mut callers = Vec::from_iter(self.change.as_ref().and_then(|change| change.caller));
        callers.extend(self.backlog.iter().map(|(caller, _)| caller));
        callers.extend(self.writing_for.iter().map(|(_, caller)| caller));
        callers.extend(self.outbox.iter().filter_map(|message| message.caller()));
        if let Some(process) = &self.process {
            callers.extend(
                process
                    .unaccepted
                    .iter()
                    .filter_map(|message| message.caller()),
            );
            callers.extend(process.asks.iter().map(|ask| ask.caller));
            callers.extend(process.pings.iter().flat_map(|ping| ping.callers()));
            callers.extend(&process.waiting);
        }
        callers
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::Timestamp;

    use super::*;
    use crate::agent::{Exit, ExitStatus};
    use crate::board::{Board, Generation, Input, Limits, NewSession, Now};

    fn at(seconds: u64) -> Now {
        Now {
            wall: Timestamp::UNIX_EPOCH,
            awake: Duration::from_secs(seconds),
        }
    }

    fn start(board: &mut Board, id: &str, second: u64) {
        let (model, effort, permission_mode) = (None, None, None);
        let (id, agent, folder, message) =
            (id.into(), "agent".into(), "/shop".into(), "hello".into());
        let new = NewSession {
            id,
            agent,
            folder,
            model,
            effort,
            permission_mode,
            ignores_invalid_settings: false,
            message,
            wait: false,
        };
        board.step(
            Input::Start {
                caller: Caller(second),
                new,
            },
            at(second),
        );
    }

    #[test]
    fn a_rule_that_panics_answers_its_caller_and_frees_its_slot_and_spares_other_sessions() {
        let half_done: [fn(&mut Session); 3] = [
            |_| (),
            |session| session.outbox.clear(),
            |session| session.process = None,
        ];
        for damage in half_done {
            let mut board = Board::new(Limits::default(), Vec::new());
            start(&mut board, "faulty", 1);
            start(&mut board, "bystander", 2);

            let effects = Step::run(&mut board, at(3), |step| {
                step.apply(&"faulty".into(), |session, _| {
                    damage(session);
                    panic!("this rule is meant to panic");
                });
            });

            let replies = Vec::from_iter(
                effects
                    .iter()
                    .filter(|effect| matches!(effect, Effect::Reply { .. })),
            );
            assert_eq!(
                replies,
                [&Effect::Reply {
                    caller: Caller(1),
                    outcome: Err(Refusal::Internal)
                }]
            );
            assert!(effects.contains(&Effect::StopProcess {
                generation: Generation(1)
            }));
            let exit = Exit {
                status: ExitStatus::Signal(15),
                stderr: String::new(),
            };
            board.step(
                Input::ProcessExited {
                    generation: Generation(1),
                    exit,
                },
                at(4),
            );
            assert_eq!(
                (
                    board.pool_usage().used,
                    board.session_of_process(Generation(2))
                ),
                (1, Some(&"bystander".into()))
            );
        }
    }
}
