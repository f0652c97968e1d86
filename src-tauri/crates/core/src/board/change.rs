//! The steps from one state to another. Each begins when the one before it has reported.
//!
//! | goal    | steps                                                  |
//! |---------|--------------------------------------------------------|
//! | run     | prove (unless new), launch, record, send any message   |
//! | park    | prove, record, stop any process                        |
//! | close   | record, stop any process, prove in order to warn       |
//! | release | prove                                                  |
//! | forget  | erase                                                  |

use std::path::PathBuf;

use super::process::Process;
use super::{Caller, Context, Effect, Purpose, Session, Subject, Ticket};
use crate::agent::{Launch, Opening};
use crate::session::{CloseCause, ParkCause, Phase, Record, Rest};
use crate::{Refusal, Verdict, Whole};

#[derive(Debug)]
pub(super) struct Change {
    caller: Caller,
    goal: Goal,
    awaiting: Awaiting,
}

/// A `folder` replaces the session's own once the change is recorded.
#[derive(Debug)]
pub(super) enum Goal {
    Run { folder: Option<PathBuf>, message: Option<Message>, may_start_work: bool },
    Park { folder: Option<PathBuf> },
    Close,
    Release,
    Forget,
}

#[derive(Debug)]
pub(super) struct Message {
    pub text: String,
    pub wait: bool,
}

#[derive(Debug, PartialEq)]
enum Awaiting {
    Proof(Ticket),
    Ready,
    Record(Ticket, Record),
    Erasure(Ticket),
    Exit,
}

impl Change {
    pub(super) fn phase(&self) -> Phase {
        match (&self.awaiting, &self.goal) {
            (Awaiting::Proof(_), _) => Phase::Checking,
            (_, Goal::Run { .. }) => Phase::Starting,
            (_, Goal::Park { .. } | Goal::Close | Goal::Release | Goal::Forget) => Phase::Stopping,
        }
    }

    pub(super) fn carries_message(&self) -> bool {
        matches!(self.goal, Goal::Run { message: Some(_), .. })
    }
}

impl Session {
    pub(super) fn prove_for(&mut self, caller: Caller, goal: Goal, subject: Subject, cx: &mut Context) {
        let ticket = cx.ticket();
        cx.emit(Effect::Prove { ticket, subject });
        self.refusal = None;
        self.change = Some(Change { caller, goal, awaiting: Awaiting::Proof(ticket) });
    }

    pub(super) fn proved(&mut self, ticket: Ticket, proof: Result<Whole, Refusal>, cx: &mut Context) {
        let Some(Change { caller, goal, .. }) = self.take_change(&Awaiting::Proof(ticket)) else { return };
        self.verdict = Some((Verdict::from(&proof), cx.now));
        match (&goal, proof) {
            (Goal::Close | Goal::Forget, _) | (Goal::Release, Ok(_)) => cx.done(caller, self.id()),
            (_, Err(refusal)) => self.turn_down(caller, refusal, cx),
            (&Goal::Run { may_start_work, .. }, Ok(_)) => {
                self.launch(caller, goal, Opening::Resume { may_start_work }, cx)
            }
            (Goal::Park { .. }, Ok(_)) => self.record_for(caller, goal, Rest::parked(cx.now, ParkCause::User), cx),
        }
    }

    pub(super) fn launch(&mut self, caller: Caller, goal: Goal, opening: Opening, cx: &mut Context) {
        let Some(folder) = self.subject(goal.folder()).folder else {
            return self.turn_down(caller, Refusal::FolderMissing { path: None }, cx);
        };
        let generation = match cx.pool.take(self.id()) {
            Ok(generation) => generation,
            Err(refusal) => return self.turn_down(caller, refusal, cx),
        };
        let Record { id, agent, model, permission_mode, .. } = self.record.clone();
        cx.emit(Effect::Launch { generation, launch: Launch { id, agent, folder, model, permission_mode, opening } });
        self.process = Some(Process::new(generation));
        self.change = Some(Change { caller, goal, awaiting: Awaiting::Ready });
    }

    pub(super) fn ready(&mut self, cx: &mut Context) {
        if let Some(Change { caller, goal, .. }) = self.take_change(&Awaiting::Ready) {
            self.record_for(caller, goal, Rest::parked(cx.now, ParkCause::Interrupted), cx);
        }
    }

    pub(super) fn close(&mut self, caller: Caller, cx: &mut Context) {
        self.record_for(caller, Goal::Close, Rest::closed(cx.now, CloseCause::User), cx);
    }

    pub(super) fn forget(&mut self, caller: Caller, cx: &mut Context) {
        let ticket = cx.ticket();
        cx.emit(Effect::Erase { ticket, id: self.id().clone() });
        self.change = Some(Change { caller, goal: Goal::Forget, awaiting: Awaiting::Erasure(ticket) });
    }

    pub(super) fn erased(&mut self, ticket: Ticket, outcome: Result<(), Refusal>, cx: &mut Context) {
        let Some(Change { caller, .. }) = self.take_change(&Awaiting::Erasure(ticket)) else { return };
        if let Err(refusal) = outcome {
            return self.turn_down(caller, refusal, cx);
        }
        self.facts.forget();
        self.record.unsent.clear();
        (self.record.title, self.last_reply, self.verdict, self.refusal) = (None, None, None, None);
        cx.done(caller, self.id());
    }

    fn record_for(&mut self, caller: Caller, goal: Goal, rest: Rest, cx: &mut Context) {
        let folder = goal.folder().or_else(|| self.record.folder.clone());
        let record = Record { folder, ..self.at_rest(rest) };
        let ticket = cx.record(record.clone());
        self.change = Some(Change { caller, goal, awaiting: Awaiting::Record(ticket, record) });
    }

    pub(super) fn recorded(&mut self, ticket: Ticket, outcome: Result<(), Refusal>, cx: &mut Context) {
        let awaited = |change: &mut Change| matches!(change.awaiting, Awaiting::Record(own, _) if own == ticket);
        let Some(Change { caller, goal, awaiting: Awaiting::Record(_, record) }) = self.change.take_if(awaited) else {
            if let Err(refusal) = outcome {
                self.report_error(refusal.to_string(), cx);
            }
            return;
        };
        match (goal, outcome) {
            (goal @ Goal::Run { .. }, Err(refusal)) => {
                self.give_up_on_process(refusal, cx);
                self.change = Some(Change { caller, goal, awaiting: Awaiting::Exit });
            }
            (_, Err(refusal)) => self.turn_down(caller, refusal, cx),
            (goal @ Goal::Run { .. }, Ok(())) if self.is_stopping() => {
                self.change = Some(Change { caller, goal, awaiting: Awaiting::Record(ticket, record) });
            }
            (Goal::Run { message, .. }, Ok(())) => {
                (self.record, self.unborn, self.news) = (record, false, None);
                if let Some(process) = &mut self.process {
                    process.hosting = true;
                }
                match message {
                    Some(message) => self.send(caller, message, cx),
                    None => cx.done(caller, self.id()),
                }
            }
            // The agent can start a turn by itself, and may have done so since the request.
            (Goal::Park { .. }, Ok(())) if self.hosting().is_some_and(Process::is_live) => {
                self.turn_down(caller, Refusal::Live, cx);
            }
            (goal, Ok(())) => {
                (self.record, self.news, self.refusal) = (record, None, None);
                self.stop(cx);
                self.change = Some(Change { caller, goal, awaiting: Awaiting::Exit });
                if self.process.is_none() {
                    self.stopped(cx);
                }
            }
        }
    }

    /// Finishes a park or a close, now that there is no process. False if none waited for that.
    pub(super) fn stopped(&mut self, cx: &mut Context) -> bool {
        let Some(Change { caller, goal, .. }) = self.take_change(&Awaiting::Exit) else { return false };
        match goal {
            Goal::Close if !cx.quitting => {
                self.prove_for(caller, goal, Subject { purpose: Purpose::Inform, ..self.subject(None) }, cx)
            }
            Goal::Close | Goal::Park { .. } | Goal::Run { .. } | Goal::Release | Goal::Forget => {
                cx.done(caller, self.id())
            }
        }
        true
    }

    /// Gives up a start, and leaves the session where it was.
    pub(super) fn fail_start(&mut self, refusal: Refusal, cx: &mut Context) {
        let Some(change) = self.change.take() else { return };
        if matches!(change.awaiting, Awaiting::Record(..)) && !self.unborn {
            cx.record(self.record.clone());
        }
        self.turn_down(change.caller, refusal, cx);
    }

    /// A park or close is being written, and no other record may overtake it.
    pub(super) fn is_being_put_to_rest(&self) -> bool {
        self.change.as_ref().is_some_and(|change| {
            matches!((&change.goal, &change.awaiting), (Goal::Park { .. } | Goal::Close, Awaiting::Record(..)))
        })
    }

    /// A message shows that the session is wanted after all.
    pub(super) fn abort_park_check(&mut self, cx: &mut Context) {
        let running = self.process.is_some();
        let checking = |change: &mut Change| {
            running && matches!((&change.goal, &change.awaiting), (Goal::Park { .. }, Awaiting::Proof(_)))
        };
        if let Some(change) = self.change.take_if(checking) {
            cx.refuse(change.caller, Refusal::Live);
        }
    }

    /// An agent that hangs at its start must not hold up a close.
    pub(super) fn call_off_start(&mut self, cx: &mut Context) {
        if self.change.as_ref().is_some_and(|change| change.awaiting == Awaiting::Ready) {
            self.give_up_on_process(Refusal::CalledOff, cx);
        }
    }

    /// A park or close that is being recorded or carried out goes on. All else is called off.
    pub(super) fn quit(&mut self, cx: &mut Context) {
        if let Some(Change { caller, goal, .. }) = self.change.take_if(|change| change.phase() == Phase::Checking) {
            match goal {
                Goal::Close => cx.done(caller, self.id()),
                Goal::Run { .. } | Goal::Park { .. } | Goal::Release | Goal::Forget => {
                    cx.refuse(caller, Refusal::Quitting)
                }
            }
        }
        if self.phase() == Some(Phase::Starting) {
            self.fail_start(Refusal::Quitting, cx);
        } else if self.hosting().is_some() && self.phase().is_none() {
            self.record = self.at_rest(Rest::parked(cx.now, ParkCause::Quit));
            cx.record(self.record.clone());
        }
        self.stop(cx);
    }

    /// Stops a process that is of no use. A start that needed it is refused once it is gone.
    pub(super) fn give_up_on_process(&mut self, failure: Refusal, cx: &mut Context) {
        if let Some(process) = self.process.as_mut().filter(|process| !process.stopping) {
            process.failure = Some(failure);
            self.stop(cx);
        }
    }

    fn stop(&mut self, cx: &mut Context) {
        if let Some(process) = self.process.as_mut().filter(|process| !process.stopping) {
            process.stopping = true;
            process.prompts.clear();
            cx.emit(Effect::Stop { generation: process.generation });
        }
    }

    /// Its record, should its process end now.
    fn at_rest(&self, rest: Rest) -> Record {
        let held = self.process.iter().flat_map(|process| &process.held);
        Record { rest, unsent: self.unsent().iter().chain(held).cloned().collect(), ..self.record.clone() }
    }

    fn take_change(&mut self, awaiting: &Awaiting) -> Option<Change> {
        self.change.take_if(|change| change.awaiting == *awaiting)
    }
}

impl Goal {
    fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Run { folder, .. } | Self::Park { folder } => folder.clone(),
            Self::Close | Self::Release | Self::Forget => None,
        }
    }
}
