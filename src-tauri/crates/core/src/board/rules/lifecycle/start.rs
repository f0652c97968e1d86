//! From the wish for a process to one that has the conversation open.

use super::change::{Awaiting, Change, Goal, Run};
use super::process::Process;
use super::time::{BETWEEN_STARTS, PROOF_HOLDS};
use super::{Caller, Context, Effect, Session};
use crate::Refusal;
use crate::agent::{Launch, Opening};
use crate::notices::Notices;
use crate::session::{InactiveState, ParkCause, SessionRecord};

impl Session {
    pub(super) fn run(&mut self, caller: Option<Caller>, mut run: Run, cx: &mut Context) {
        if self.record.is_new {
            return self.join_line(caller, run, cx);
        }
        let subject = run
            .subject
            .get_or_insert_with(|| self.proof_request(None))
            .clone();
        self.prove_for(caller, Goal::Run(run), subject, cx);
    }

    /// Makes a session new again, because its agent ended before writing anything. The first message
    /// waits for the user's confirmation, since Smoor never sends a message again by itself.
    pub(super) fn start_afresh(&mut self, caller: Option<Caller>, cx: &mut Context) {
        let Some(first) = self.record.first_message.clone() else {
            return;
        };
        self.record
            .unsent
            .retain(|text| *text != first.display_text());
        self.record.queued.retain(|message| *message != first);
        self.record.queued.insert(0, first.clone());
        (self.record.is_new, self.record.provisional_id, self.verdict) = (true, None, None);
        if matches!(self.record.inactive_state, InactiveState::Closed(_)) {
            self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::User);
        }
        if self
            .outbox
            .front()
            .is_some_and(|letter| letter.message == first)
        {
            return self.join_line(caller, Run::default(), cx);
        }
        // Any other message was written for a conversation that turns out not to exist.
        self.give_back(&Refusal::NotBegun, cx);
        if let Some(caller) = caller {
            self.write_for(caller, cx);
        }
    }

    pub(super) fn join_line(&mut self, caller: Option<Caller>, mut run: Run, cx: &mut Context) {
        run.place.get_or_insert_with(|| cx.ticket().0);
        self.change = Some(Change {
            caller,
            goal: Goal::Run(run),
            awaiting: Awaiting::Slot {
                proved_at: cx.now.awake,
            },
        });
    }

    pub(super) fn take_slot(&mut self, cx: &mut Context) {
        let Some(Change {
            caller,
            goal: Goal::Run(run),
            awaiting: Awaiting::Slot { proved_at },
        }) = self.change.take()
        else {
            unreachable!("a slot is offered only to a session that awaits one")
        };
        if cx.now.awake > proved_at + PROOF_HOLDS && !self.record.is_new {
            return self.run(caller, run, cx);
        }
        let opening = match &run.subject {
            Some(subject) => Opening::Resume {
                may_start_work: subject.consent.start_work,
            },
            None => Opening::New,
        };
        let (folder, goal) = (
            self.proof_request(run.folder.clone()).folder,
            Goal::Run(run),
        );
        match (folder, &self.external) {
            (_, Some(external)) => self.fail(caller, &goal, external.refusal(), cx),
            (None, None) => self.fail(caller, &goal, Refusal::FolderMissing { path: None }, cx),
            (Some(folder), None) => {
                let SessionRecord {
                    id,
                    agent,
                    preferences:
                        crate::session::Preferences {
                            model,
                            effort,
                            permission_mode,
                            ..
                        },
                    former_mode,
                    ..
                } = self.record.clone();
                let generation = cx.pool.take(&id);
                cx.pool.next_start = Some(cx.now.awake + BETWEEN_STARTS);
                let caches_an_hour = cx.limits.warm.one_hour;
                let needs_new_id = self.record.is_new && self.record.first_message.is_some();
                cx.emit(Effect::Launch {
                    generation,
                    launch: Launch {
                        id,
                        agent,
                        folder,
                        model,
                        effort,
                        permission_mode,
                        former_mode,
                        opening,
                        needs_new_id,
                        caches_an_hour,
                        ignores_invalid_settings: self.ignores_invalid_settings,
                        trusts_folder: false,
                    },
                });
                self.process = Some(Process::new(generation, cx.now.awake));
                self.notices = Notices::default();
                self.change = Some(Change {
                    caller,
                    goal,
                    awaiting: Awaiting::Ready,
                });
            }
        }
    }

    pub(super) fn ready(&mut self, cx: &mut Context) {
        if let Some(Change { caller, goal, .. }) = self.take_change(Awaiting::Ready) {
            self.record_for(
                caller,
                goal,
                InactiveState::parked(cx.now.wall, ParkCause::Interrupted),
                cx,
            );
        }
    }

    /// Its record says that it runs.
    pub(super) fn started(&mut self, caller: Option<Caller>, cx: &mut Context) {
        if self.record.is_new {
            self.record.first_message = self.outbox.front().map(|letter| letter.message.clone());
        }
        (self.unborn, self.record.is_new, self.last_used) = (false, false, cx.now.awake);
        self.ignores_invalid_settings = false;
        // After a crash nobody has asked, and the user has yet to hear of it.
        self.record.unseen.take_if(|_| caller.is_some());
        if let Some(process) = &mut self.process {
            process.hosting = true;
        }
        self.deliver(cx);
        cx.done(caller, self.id());
    }

    /// An agent that hangs at its start, a wake's proof or a wait for a slot must not hold up a close.
    pub(super) fn call_off_start(&mut self, cx: &mut Context) {
        match self
            .change
            .as_ref()
            .map(|change| (change.awaiting, &change.goal, change.caller))
        {
            Some((Awaiting::Ready, ..)) => self.give_up_on_process(Refusal::CalledOff, cx),
            Some((Awaiting::Slot { .. }, ..) | (Awaiting::Proof(_), Goal::Run(_), None)) => {
                self.fail_start(Refusal::CalledOff, cx)
            }
            _ => {}
        }
    }

    pub(super) fn fail_start(&mut self, refusal: Refusal, cx: &mut Context) {
        if let Some(Change { caller, goal, .. }) = self.change.take() {
            self.fail(caller, &goal, refusal, cx);
        }
    }
}
