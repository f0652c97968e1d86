//! What word from its process does to a session.

use std::mem;

use super::session::News;
use super::{Context, Session};
use crate::agent::{AgentEvent, Exit, ExitStatus};
use crate::conversation::{Role, headline};
use crate::session::{CloseCause, ParkCause, Record, Rest};
use crate::{Refusal, SessionId};

impl Session {
    pub(super) fn heard(&mut self, event: AgentEvent, cx: &mut Context) {
        let Some(process) = self.process.as_mut().filter(|process| !process.stopping) else { return };
        match event {
            AgentEvent::Ready { pid } => {
                process.pid = Some(pid);
                self.ready(cx);
            }
            AgentEvent::Unusable(refusal) => self.give_up_on_process(refusal, cx),
            AgentEvent::Accepted => {
                process.busy = true;
                if let Some(sender) = process.unaccepted.pop_front() {
                    self.reply_or_wait(sender, cx);
                }
            }
            AgentEvent::Rejected(cause) => {
                if let Some(sender) = process.unaccepted.pop_front() {
                    cx.refuse(sender.caller, Refusal::AgentRefused { cause });
                }
            }
            AgentEvent::Holding(messages) => process.held = messages,
            AgentEvent::Busy => (process.busy, self.verdict) = (true, None),
            AgentEvent::Speaking { id, model } if id == self.record.id => self.facts.model = Some(model),
            AgentEvent::Speaking { id, .. } => self.give_up_on_process(Refusal::opened_another(&id), cx),
            AgentEvent::PermissionMode(mode) => self.remember(cx, |record| record.permission_mode = Some(mode)),
            AgentEvent::ModelChosen(model) => self.remember(cx, |record| record.model = Some(model)),
            AgentEvent::Said(entry) if entry.role == Role::Assistant => {
                self.last_reply = Some(headline(&entry.text));
                self.remember(cx, |record| record.model = None);
            }
            AgentEvent::Said(_)
            | AgentEvent::Elided
            | AgentEvent::Streamed(_)
            | AgentEvent::Named(_)
            | AgentEvent::Cleared(_) => {}
            AgentEvent::Asked(prompt) => {
                if process.prompts.is_empty() {
                    process.asking_since = Some(cx.now);
                }
                process.prompts.push(prompt);
                self.release_waiting(cx);
            }
            AgentEvent::Withdrawn { prompt } => process.prompts.retain(|open| open.id != prompt),
            AgentEvent::TurnFailed(error) => self.report_error(error, cx),
            AgentEvent::Quiet { background } => {
                process.background = background;
                if mem::take(&mut process.busy) && !process.in_turn() {
                    self.news.get_or_insert(News { at: cx.now, error: None });
                }
                if !process.in_turn() {
                    self.release_waiting(cx);
                }
            }
        }
    }

    pub(super) fn exited(&mut self, exit: &Exit, cx: &mut Context) {
        let Some(process) = self.process.take() else { return };
        let asked_for = process.stopping && process.failure.is_none();
        let deliberate = !process.stopping && exit.status == ExitStatus::Code(0);
        let failure = process.failure.unwrap_or_else(|| Refusal::AgentRefused { cause: exit.to_string() });
        for sender in process.unaccepted {
            cx.refuse(sender.caller, failure.clone());
        }
        for caller in process.waiting {
            if deliberate { cx.done(caller, self.id()) } else { cx.refuse(caller, Refusal::TurnCutShort) }
        }
        if !process.hosting {
            return self.fail_start(failure, cx);
        }
        if self.stopped(cx) || asked_for || self.is_being_put_to_rest() {
            return;
        }
        self.record.unsent.extend(process.held);
        if deliberate {
            (self.record.rest, self.news) = (Rest::closed(cx.now, CloseCause::Exited), None);
        } else {
            self.record.rest = Rest::parked(cx.now, ParkCause::Crashed);
            let error = if process.stopping {
                failure.to_string()
            } else {
                format!("The agent stopped: {exit}. The next message wakes it.")
            };
            self.report_error(error, cx);
        }
        cx.record(self.record.clone());
    }

    /// Closes this conversation, and returns the session that goes on in its process.
    pub(super) fn hand_over(&mut self, id: SessionId, cx: &mut Context) -> Option<Session> {
        // A process that is about to be stopped stays with the session that will stop it.
        if self.is_stopping() || self.is_being_put_to_rest() {
            return None;
        }
        self.abort_park_check(cx);
        let process = self.process.take_if(|process| process.hosting)?;
        let folder = self.folder().map(ToOwned::to_owned);
        let rest = Rest::parked(cx.now, ParkCause::Interrupted);
        let mut heir =
            Session::new(Record { id, provisional_id: None, title: None, folder, rest, ..self.record.clone() });
        heir.process = Some(process);
        (self.record.rest, self.news) = (Rest::closed(cx.now, CloseCause::Cleared), None);
        cx.record(self.record.clone());
        cx.record(heir.record.clone());
        Some(heir)
    }

    pub(super) fn report_error(&mut self, error: String, cx: &Context) {
        self.news = Some(News { at: cx.now, error: Some(error) });
    }

    /// For the choices that an agent does not restore on a resume.
    fn remember(&mut self, cx: &mut Context, choose: impl FnOnce(&mut Record)) {
        let mut record = self.record.clone();
        choose(&mut record);
        if self.hosting().is_some() && !self.is_being_put_to_rest() && record != self.record {
            cx.record(record.clone());
            self.record = record;
        }
    }

    fn release_waiting(&mut self, cx: &mut Context) {
        let Some(process) = &mut self.process else { return };
        for caller in process.waiting.drain(..) {
            cx.done(caller, &self.record.id);
        }
    }
}
