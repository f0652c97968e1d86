//! What each request of the user does to a session in each state.

use super::change::{Goal, Message};
use super::process::Sender;
use super::{Action, Caller, Context, Effect, NewSession, Purpose, Restore, Session, Subject};
use crate::Refusal;
use crate::agent::{AgentCommand, Answer, Opening};
use crate::session::State;

impl Session {
    pub(super) fn begin(&mut self, caller: Caller, new: NewSession, cx: &mut Context) {
        let message = Some(Message { text: new.text, wait: new.wait });
        let goal = Goal::Run { folder: Some(new.folder), message, may_start_work: false };
        self.launch(caller, goal, Opening::New, cx);
    }

    pub(super) fn request(&mut self, caller: Caller, action: Action, cx: &mut Context) {
        match action {
            Action::Answer { .. } | Action::Acknowledge => self.serve(caller, action, cx),
            Action::Send { .. } => {
                self.abort_park_check(cx);
                self.backlog.push_back((caller, action));
            }
            Action::Close => {
                self.call_off_start(cx);
                self.backlog.push_back((caller, action));
            }
            Action::Park | Action::Restore(_) | Action::Release { .. } | Action::Forget => {
                self.backlog.push_back((caller, action))
            }
        }
    }

    /// Requests take turns, so none ever meets a session that is between two states.
    pub(super) fn serve_backlog(&mut self, cx: &mut Context) {
        while self.phase().is_none()
            && let Some((caller, action)) = self.backlog.pop_front()
        {
            self.serve(caller, action, cx);
        }
    }

    fn serve(&mut self, caller: Caller, action: Action, cx: &mut Context) {
        if cx.quitting {
            return cx.refuse(caller, Refusal::Quitting);
        }
        if self.never_began() {
            return cx.refuse(caller, Refusal::NeverBegan);
        }
        if self.facts.is_forgotten && matches!(action, Action::Restore(_) | Action::Release { .. }) {
            return cx.refuse(caller, Refusal::Forgotten);
        }
        let would_touch_it = match action {
            Action::Send { .. } | Action::Release { .. } => true,
            Action::Acknowledge => false,
            Action::Answer { .. } | Action::Park | Action::Close | Action::Restore(_) | Action::Forget => {
                self.is_external()
            }
        };
        if let Some(external) = self.external.as_ref().filter(|_| would_touch_it) {
            return self.turn_down(caller, Refusal::AlreadyOpen { pid: external.pid }, cx);
        }
        match (action, self.state()) {
            (Action::Send { .. } | Action::Park, State::Closed) => cx.refuse(caller, Refusal::Closed),
            (Action::Send { text, wait }, State::Live | State::Idle) => self.send(caller, Message { text, wait }, cx),
            (Action::Send { text, wait }, State::Parked) => {
                let goal = Goal::Run { folder: None, message: Some(Message { text, wait }), may_start_work: false };
                self.prove_for(caller, goal, self.subject(None), cx);
            }

            (Action::Park, State::Live) => self.turn_down(caller, Refusal::Live, cx),
            (Action::Park, State::Idle) => {
                let subject = Subject { purpose: Purpose::Stop, ..self.subject(None) };
                self.prove_for(caller, Goal::Park { folder: None }, subject, cx);
            }

            (Action::Close, State::Live | State::Idle | State::Parked) => self.close(caller, cx),

            (Action::Restore(restore), State::Parked | State::Closed) => self.restore(caller, restore, cx),

            (Action::Release { .. }, State::Live | State::Idle) => self.turn_down(caller, Refusal::Live, cx),
            (Action::Release { folder, consent }, State::Parked | State::Closed) => {
                self.prove_for(caller, Goal::Release, Subject { consent, ..self.subject(folder) }, cx);
            }

            (Action::Forget, State::Closed) => self.forget(caller, cx),
            (Action::Forget, State::Live | State::Idle | State::Parked) => cx.refuse(caller, Refusal::NotClosed),

            (Action::Park, State::Parked)
            | (Action::Close, State::Closed)
            | (Action::Restore(_), State::Live | State::Idle) => cx.done(caller, self.id()),

            (Action::Answer { prompt, answer, wait }, _) => {
                if let Err(refusal) = self.answer(Sender { caller, wait }, prompt.as_deref(), answer, cx) {
                    cx.refuse(caller, refusal);
                }
            }
            (Action::Acknowledge, _) => {
                (self.news, self.refusal) = (None, None);
                cx.done(caller, self.id());
            }
        }
    }

    fn restore(&mut self, caller: Caller, Restore { folder, parked, consent }: Restore, cx: &mut Context) {
        let subject = Subject { consent, ..self.subject(folder.clone()) };
        if parked {
            self.prove_for(caller, Goal::Park { folder }, Subject { purpose: Purpose::Shelve, ..subject }, cx);
        } else {
            let goal = Goal::Run { folder, message: None, may_start_work: consent.start_work };
            self.prove_for(caller, goal, subject, cx);
        }
    }

    /// The caller hears back once the agent has accepted the message, so that a client can keep
    /// the text until then.
    pub(super) fn send(&mut self, caller: Caller, Message { text, wait }: Message, cx: &mut Context) {
        let Some(process) = &mut self.process else { return cx.refuse(caller, Refusal::Closed) };
        process.unaccepted.push_back(Sender { caller, wait });
        cx.emit(Effect::Tell { generation: process.generation, command: AgentCommand::Send(text) });
        (self.news, self.refusal, self.verdict) = (None, None, None);
        if !self.record.unsent.is_empty() {
            self.record.unsent.clear();
            cx.record(self.record.clone());
        }
    }

    fn answer(&mut self, sender: Sender, named: Option<&str>, answer: Answer, cx: &mut Context) -> Result<(), Refusal> {
        let process = self.process.as_mut().filter(|process| process.hosting).ok_or(Refusal::NoPrompt)?;
        let index = process.find_prompt(named)?;
        process.prompts[index].accepts(&answer)?;
        let prompt = process.prompts.remove(index).id;
        cx.emit(Effect::Tell { generation: process.generation, command: AgentCommand::Answer { prompt, answer } });
        self.reply_or_wait(sender, cx);
        Ok(())
    }

    pub(super) fn reply_or_wait(&mut self, Sender { caller, wait }: Sender, cx: &mut Context) {
        match &mut self.process {
            Some(process) if wait && process.in_turn() && process.prompts.is_empty() => process.waiting.push(caller),
            _ => cx.done(caller, self.id()),
        }
    }

    /// Refuses a change of state, and keeps the reason for the card.
    pub(super) fn turn_down(&mut self, caller: Caller, refusal: Refusal, cx: &mut Context) {
        self.refusal = Some(refusal.clone());
        cx.refuse(caller, refusal);
    }
}
