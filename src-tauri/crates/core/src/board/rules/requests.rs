//! What each request of the user does to a session in each state.

use super::change::{Goal, Run};
use super::outbox::{Letter, Sender};
use super::process::{Ask, Asked};
use super::time::ANSWER_WITHIN;
use super::{Action, Caller, Context, ProofPurpose, ProofRequest, RestoreOptions, Session};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::session::Preference;
use crate::session::{CloseCause, ParkCause, State};

impl Session {
    pub(super) fn request(&mut self, caller: Caller, action: Action, cx: &mut Context) {
        let action = self.answering_by_message(action, cx);
        match action {
            Action::Interrupt if !self.outbox.is_empty() => {
                self.give_back(&Refusal::CalledOff, cx);
                self.call_off_start(cx);
                return cx.done(caller, self.id());
            }
            Action::Answer { .. }
            | Action::Interrupt
            | Action::StopTask(_)
            | Action::RefreshTasks
            | Action::Acknowledge
            | Action::DismissNotices => {
                return self.serve(caller, action, cx);
            }
            Action::Send { .. }
            | Action::Confirm
            | Action::SetPreference(Preference::Pinned(true)) => self.abort_check(cx),
            Action::Restore(_)
                if self
                    .change
                    .as_ref()
                    .is_some_and(|change| change.caller.is_none()) =>
            {
                self.abort_check(cx)
            }
            Action::Close if !self.is_queued() => self.call_off_start(cx),
            // They have their slot, and would be sent before this had its turn.
            Action::Withdraw
                if !self.is_queued() && self.outbox.iter().any(Letter::is_in_queue) =>
            {
                self.give_back(&Refusal::CalledOff, cx);
                self.call_off_start(cx);
            }
            _ => {}
        }
        self.backlog.push_back((caller, action));
    }

    /// Requests take turns, so none ever meets a session that is between two states. A wait in the
    /// queue can be long, and counts as being parked.
    pub(super) fn serve_backlog(&mut self, cx: &mut Context) {
        while (self.phase().is_none() || self.is_queued())
            && let Some((caller, action)) = self.backlog.pop_front()
        {
            self.serve(caller, action, cx);
        }
    }

    fn serve(&mut self, caller: Caller, action: Action, cx: &mut Context) {
        if self.never_began() && matches!(action, Action::Close | Action::Withdraw) {
            return self.discard(caller, cx);
        }
        if let Err(refusal) = self.may(&action, cx) {
            let is_about_it = matches!(
                refusal,
                Refusal::AlreadyOpen { .. } | Refusal::OpenRemotely { .. }
            );
            return if is_about_it {
                self.turn_down(caller, refusal, cx)
            } else {
                cx.refuse(caller, refusal)
            };
        }
        if let Action::Restore(restore) = &action {
            self.ignores_invalid_settings =
                restore.ignores_invalid_settings && self.process.is_none();
        }
        if matches!(
            action,
            Action::Park | Action::Close | Action::ReleaseToTerminal(_)
        ) {
            self.call_off_start(cx);
        }
        match (action, self.state()) {
            (Action::Send { .. } | Action::Confirm | Action::Park, State::Closed) => {
                cx.refuse(caller, Refusal::Closed)
            }
            (Action::Send { message, wait }, _) => self.post(caller, message, wait, cx),
            (Action::SetPreference(Preference::Agent(choice)), State::Live | State::Idle) => {
                self.ask(
                    caller,
                    Asked::Choice(choice.clone()),
                    AgentCommand::Choose(choice),
                    cx,
                );
            }
            (Action::SetPreference(Preference::Agent(choice)), State::Parked | State::Closed) => {
                self.prefer(caller, cx, |it, cx| it.choose(choice, cx));
            }
            (Action::Confirm, _) => self.confirm(caller, cx),
            (Action::Withdraw, _) => self.withdraw(caller, cx),

            (Action::Park | Action::ReleaseToTerminal(_), State::Live) => {
                self.turn_down(caller, Refusal::Live, cx);
            }
            (Action::Park, State::Idle) => self.park(caller, None, cx),
            (Action::ReleaseToTerminal(options), State::Idle) => {
                self.park(caller, Some(options), cx)
            }

            (Action::Close, _) if self.record.is_new => self.discard(caller, cx),
            (Action::Close, State::Live | State::Idle | State::Parked) => {
                self.close(Some(caller), CloseCause::User, cx)
            }

            (Action::Restore(_), _) if self.is_queued() => cx.done(caller, self.id()),
            // Its start was refused for that reason, and the consent holds once its message is sent again.
            (Action::Restore(restore), _)
                if self.record.is_new && restore.ignores_invalid_settings =>
            {
                self.refusal = None;
                cx.done(caller, self.id());
            }
            (Action::Restore(_) | Action::ReleaseToTerminal(_), _) if self.record.is_new => {
                self.turn_down(caller, Refusal::NotBegun, cx)
            }
            (Action::Restore(restore), State::Parked | State::Closed) => {
                self.restore(caller, restore, cx)
            }
            (Action::ReleaseToTerminal(options), State::Parked | State::Closed) => {
                self.release(Some(caller), options, cx)
            }

            (Action::Forget, State::Closed) => self.forget(caller, cx),
            (Action::Forget, State::Live | State::Idle | State::Parked) => {
                cx.refuse(caller, Refusal::NotClosed)
            }

            (Action::Restore(_), State::Live | State::Idle) => {
                self.last_used = cx.now.awake;
                cx.done(caller, self.id());
            }
            (Action::Park, State::Parked) | (Action::Close, State::Closed) => {
                cx.done(caller, self.id())
            }

            (
                Action::Answer {
                    prompt,
                    answer,
                    wait,
                },
                _,
            ) => {
                if let Err(refusal) =
                    self.answer(Sender { caller, wait }, prompt.as_deref(), answer, cx)
                {
                    cx.refuse(caller, refusal);
                }
            }
            (Action::Interrupt, _) if !self.in_turn() => cx.done(caller, self.id()),
            (Action::Interrupt, _) => {
                self.ask(caller, Asked::Interrupt, AgentCommand::Interrupt, cx)
            }
            (Action::StopTask(id), _) if !self.tasks.is_running(&id) => {
                cx.refuse(caller, Refusal::NoTask)
            }
            (Action::StopTask(id), _) if self.tasks.is_timer(&id) => {
                cx.refuse(caller, Refusal::IsTimer)
            }
            (Action::StopTask(id), _) => self.ask(
                caller,
                Asked::StopTask(id.clone()),
                AgentCommand::StopTask(id),
                cx,
            ),
            (Action::RefreshTasks, _) => self.ask(caller, Asked::Probe, AgentCommand::Probe, cx),

            (Action::SetPreference(Preference::Pinned(is_kept)), _) => {
                self.last_used = cx.now.awake;
                self.prefer(caller, cx, |it, _| {
                    it.record.preferences.is_pinned = is_kept
                });
            }
            (Action::SetPreference(Preference::WarmMode(mode)), _) => {
                self.warm.scheduler.enable();
                self.prefer(caller, cx, |it, _| it.record.preferences.warm_mode = mode);
            }
            (Action::SetPreference(Preference::Budget(budget)), _) => {
                self.prefer(caller, cx, |it, _| it.record.preferences.budget = budget)
            }
            (Action::SetPreference(Preference::AllowUnpriced), _) => {
                self.prefer(caller, cx, |session, cx| {
                    let models = session.undecided_models(cx);
                    session.record.preferences.allowed_unpriced.extend(models);
                })
            }
            (Action::Ping, _) => self.ping_now(caller, cx),
            (Action::SetPreference(Preference::Name(name)), _) => {
                self.prefer(caller, cx, |it, _| it.record.preferences.name = name)
            }
            (Action::DismissNotices, _) => {
                self.notices.dismiss();
                cx.done(caller, self.id());
            }
            (Action::Acknowledge, _) => {
                self.refusal = None;
                self.mark_seen();
                cx.done(caller, self.id());
            }
        }
    }

    fn may(&self, action: &Action, cx: &Context) -> Result<(), Refusal> {
        let would_touch_it = match action {
            Action::Send { .. } | Action::Confirm | Action::ReleaseToTerminal(_) => true,
            Action::SetPreference(Preference::Pinned(_))
            | Action::SetPreference(Preference::Name(_))
            | Action::Withdraw
            | Action::RefreshTasks
            | Action::Acknowledge
            | Action::DismissNotices => false,
            Action::SetPreference(Preference::WarmMode(_))
            | Action::SetPreference(Preference::Budget(_))
            | Action::SetPreference(Preference::AllowUnpriced)
            | Action::Ping => false,
            _ => self.is_external(),
        };
        let would_spend = match action {
            Action::Restore(restore) => restore.consent.start_work && !restore.parked,
            _ => matches!(action, Action::Send { .. } | Action::Confirm),
        };
        match &self.external {
            _ if cx.quitting => Err(Refusal::Quitting),
            _ if self.never_began() => Err(Refusal::NeverBegan),
            _ if self.facts.is_forgotten
                && matches!(
                    action,
                    Action::Restore(_)
                        | Action::ReleaseToTerminal(_)
                        | Action::SetPreference(Preference::Name(_))
                ) =>
            {
                Err(Refusal::Forgotten)
            }
            Some(external) if would_touch_it => Err(external.refusal()),
            _ if would_spend => self.may_spend(cx),
            _ => Ok(()),
        }
    }

    fn restore(
        &mut self,
        caller: Caller,
        RestoreOptions {
            folder,
            home,
            parked,
            consent,
            ..
        }: RestoreOptions,
        cx: &mut Context,
    ) {
        let subject = ProofRequest {
            home,
            consent,
            ..self.proof_request(folder.clone())
        };
        if parked {
            let goal = Goal::Park {
                folder,
                cause: ParkCause::User,
                then_release: None,
            };
            self.prove_for(
                Some(caller),
                goal,
                ProofRequest {
                    purpose: ProofPurpose::RestoreParked,
                    ..subject
                },
                cx,
            );
        } else {
            self.run(
                Some(caller),
                Run {
                    subject: Some(subject),
                    folder,
                    place: None,
                },
                cx,
            );
        }
    }

    /// With no process to ask there is nothing to wait for.
    fn ask(&mut self, caller: Caller, what: Asked, command: AgentCommand, cx: &mut Context) {
        let Some(process) = self
            .process
            .as_mut()
            .filter(|it| it.hosting && it.ending.is_none())
        else {
            return cx.done(caller, self.id());
        };
        process.asks.push(Ask {
            caller,
            what,
            due: cx.now.awake + ANSWER_WITHIN,
        });
        self.tell(command, cx);
    }

    pub(super) fn reply_or_wait(&mut self, Sender { caller, wait }: Sender, cx: &mut Context) {
        match &mut self.process {
            Some(process) if wait && process.in_turn() && process.prompts.is_empty() => {
                process.waiting.push(caller)
            }
            _ => cx.done(caller, self.id()),
        }
    }
}
