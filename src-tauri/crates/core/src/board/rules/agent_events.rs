//! What word from its process does to a session.

use std::mem;

use super::process::Asked;
use super::{Context, Effect, Session, Ticket};
use crate::Refusal;
use crate::agent::{AgentCommand, AgentEvent, Choice};
use crate::conversation::{Role, headline};
use crate::session::{Attention, TurnOutcome, UnseenResult};
use crate::warm::WarmEnd;

impl Session {
    pub(super) fn heard(&mut self, event: AgentEvent, cx: &mut Context) {
        let Some(process) = self
            .process
            .as_mut()
            .filter(|process| process.ending.is_none())
        else {
            return;
        };
        match event {
            AgentEvent::Ready { pid } => {
                (process.pid, process.unanswered_probes) = (Some(pid), 0);
                self.ready(cx);
            }
            AgentEvent::Unusable(refusal) => self.give_up_on_process(refusal, cx),
            AgentEvent::Accepted => {
                process.busy = true;
                self.allowance.note_more_work();
                if let Some(sender) = process
                    .unaccepted
                    .pop_front()
                    .and_then(|message| message.sender)
                {
                    self.reply_or_wait(sender, cx);
                }
            }
            AgentEvent::Rejected(refusal) => {
                if let Some(message) = process.unaccepted.pop_front() {
                    self.give_one_back(message, &refusal, cx);
                }
            }
            AgentEvent::UnsavedMessages(messages) => process.held = messages,
            AgentEvent::MessageReturned(text) => self.record.unsent.push(text),
            AgentEvent::Busy => {
                let was_in_turn = process.in_turn();
                (process.busy, self.verdict) = (true, None);
                if !was_in_turn {
                    self.last_turn = None;
                }
                self.allowance.note_more_work();
                self.enforce_budgets_on_busy(was_in_turn, cx);
            }
            AgentEvent::Requesting => {
                (process.requested_at, process.is_request_stale) = (Some(cx.now), false);
                self.allowance.note_more_work();
            }
            AgentEvent::Usage { model, request } => {
                self.notices.end_retries();
                self.allowance.note_billed(&model);
                self.billed(&model, request, cx);
            }
            AgentEvent::PrefixChanged => self.spoil(WarmEnd::Changed, cx),
            AgentEvent::Compacted => self.spoil(WarmEnd::Compacted, cx),
            AgentEvent::PingFinished(number, outcome) => self.land(Ticket(number), outcome, cx),
            AgentEvent::TurnInfo { id, model } if id == self.record.id => {
                self.facts.model = Some(model)
            }
            AgentEvent::TurnInfo { id, .. } => {
                self.give_up_on_process(Refusal::opened_another(&id), cx)
            }
            AgentEvent::ChoiceApplied(choice) => {
                let asked = Asked::Choice(choice.clone());
                process
                    .asks
                    .extract_if(.., |ask| ask.what == asked)
                    .for_each(|ask| cx.done(ask.caller, &self.record.id));
                self.choose(choice, cx);
            }
            AgentEvent::ChoiceRejected(choice, cause) => {
                let (asked, refusal) = (
                    Asked::Choice(choice),
                    Refusal::Unsupported(format!("The agent refused that: {cause}")),
                );
                process
                    .asks
                    .extract_if(.., |ask| ask.what == asked)
                    .for_each(|ask| cx.refuse(ask.caller, refusal.clone()));
            }
            AgentEvent::Permissions(permissions) => {
                self.record.ran_unchecked = permissions.skips_checks;
                process.permissions = Some(permissions);
            }
            AgentEvent::ModeCleared => self.record.preferences.permission_mode = None,
            AgentEvent::Notice(notice) => self.notices.add(notice),
            AgentEvent::Overage(is_in_overage) => {
                process.is_in_overage = is_in_overage;
                cx.accounts.note_overage(&self.record.agent, is_in_overage);
            }
            AgentEvent::Payer(payer) => {
                process.former_payer = self
                    .record
                    .payer
                    .replace(payer)
                    .filter(|&former| former != payer);
            }
            AgentEvent::UsageWindow(window) => {
                cx.accounts.note(&self.record.agent, &window);
                match process
                    .usage_windows
                    .iter_mut()
                    .find(|known| known.label == window.label)
                {
                    Some(known) => *known = window,
                    None => process.usage_windows.push(window),
                }
            }
            AgentEvent::ContextSize(tokens) => process.context_size = Some(tokens),
            AgentEvent::Entry(entry) if entry.role == Role::Assistant => {
                self.notices.end_retries();
                self.last_reply = Some(headline(&entry.text));
                self.record.has_used_model = self.record.preferences.model.is_some();
            }
            AgentEvent::ReplyMarker(texts) => {
                (process.saved, self.record.first_message) = (texts, None)
            }
            AgentEvent::PromptOpened(prompt) => {
                if process.prompts.is_empty() {
                    process.asking_since = Some(cx.now.wall);
                }
                process.prompts.push(prompt);
                self.release_waiting(cx);
            }
            AgentEvent::PromptWithdrawn { prompt } => {
                process.prompts.retain(|open| open.id != prompt)
            }
            AgentEvent::TurnFailed(error) => {
                self.last_turn = Some(TurnOutcome::Failed);
                self.report_error(error, cx);
            }
            AgentEvent::TurnCompleted => self.note_turn_completed(),
            AgentEvent::TurnBlocked(reason) => {
                self.last_turn = Some(TurnOutcome::Blocked);
                self.report_error(reason, cx);
            }
            AgentEvent::LimitReached(error) => {
                self.last_turn = Some(TurnOutcome::Limit);
                self.record.unseen = Some(UnseenResult::new(
                    Attention::Limit,
                    Some(error),
                    cx.now.wall,
                ));
            }
            AgentEvent::Idle { background } => {
                process.background = background;
                let was_interrupted = process.asks.iter().any(|ask| ask.what == Asked::Interrupt);
                if mem::take(&mut process.busy) && !process.in_turn() {
                    self.refusal = None;
                    self.notices.end_retries();
                    let outcome = if was_interrupted {
                        TurnOutcome::Interrupted
                    } else {
                        TurnOutcome::Finished
                    };
                    if *self.last_turn.get_or_insert(outcome) == TurnOutcome::Finished {
                        self.record.unseen.get_or_insert(UnseenResult::new(
                            Attention::Finished,
                            None,
                            cx.now.wall,
                        ));
                    }
                }
                if !process.in_turn() {
                    self.release_waiting(cx);
                }
            }
            AgentEvent::Task { id, event: news } => self.tasks.apply(id, news),
            AgentEvent::Probed { has_work } => {
                process.unanswered_probes = 0;
                process
                    .asks
                    .extract_if(.., |ask| ask.what == Asked::Probe)
                    .for_each(|ask| cx.done(ask.caller, &self.record.id));
                self.work_known(if has_work { Err(Refusal::Live) } else { Ok(()) }, cx);
            }
            AgentEvent::Memory(bytes) => process.memory = Some(bytes),
            AgentEvent::Entry(_)
            | AgentEvent::TranscriptOnly
            | AgentEvent::TextDelta(_)
            | AgentEvent::Progress => {}
            AgentEvent::IdAssigned(_)
            | AgentEvent::Cleared(_)
            | AgentEvent::ReplyAborted
            | AgentEvent::Catalog(_) => {}
        }
    }

    /// An agent does not restore these on a resume.
    pub(super) fn choose(&mut self, choice: Choice, cx: &Context) {
        let is_another = match &choice {
            Choice::Model(model) => {
                self.model() != Some(model) && self.record.preferences.model.as_ref() != Some(model)
            }
            Choice::Effort(effort) => self.effort() != Some(effort),
            Choice::DefaultEffort => self.effort().is_some(),
            Choice::Mode(_) => false,
        };
        // An agent that is starting only says what is in force.
        if is_another && self.process.as_ref().is_none_or(|process| process.hosting) {
            self.spoil(WarmEnd::Changed, cx);
        }
        match choice {
            Choice::Model(model) => {
                (self.record.preferences.model, self.record.has_used_model) = (Some(model), false)
            }
            Choice::Effort(effort) => self.record.preferences.effort = Some(effort),
            Choice::DefaultEffort => self.record.preferences.effort = None,
            Choice::Mode(mode) => {
                if self.record.preferences.permission_mode.as_ref() != Some(&mode) {
                    self.record.former_mode = self.record.preferences.permission_mode.replace(mode);
                }
                self.record.ran_unchecked &= self.process.is_some();
            }
        }
    }

    pub(super) fn tell(&self, command: AgentCommand, cx: &mut Context) {
        cx.effects
            .extend(self.process.as_ref().map(|process| Effect::SendCommand {
                generation: process.generation,
                command,
            }));
    }

    pub(super) fn release_waiting(&mut self, cx: &mut Context) {
        let Some(process) = &mut self.process else {
            return;
        };
        for caller in process.waiting.drain(..) {
            cx.done(caller, &self.record.id);
        }
    }
}
