//! Tells the engine how the session's state differs from what it was last told.

use std::mem;

use smoor_core::agent::AgentEvent;
use smoor_core::session::Hold;

use super::wire::StatusPurpose;
use super::{Link, TerminalCodec, request_status};
use crate::CodecOutput;

/// What the engine was last told.
#[derive(Default)]
pub(super) struct Reported {
    is_busy: bool,
    /// The amount of background work with which the session was reported idle.
    background: Option<u32>,
    holds: Vec<Hold>,
    is_ui_ready: bool,
}

impl Reported {
    pub(super) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Causes the session to be reported idle again, even if its background work is unchanged.
    pub(super) fn forget_background(&mut self) {
        self.background = None;
    }
}

impl TerminalCodec {
    /// Takes whatever step has become possible, and tells the engine what has changed.
    pub(super) fn report_changes(&mut self, out: &mut CodecOutput) {
        if matches!(self.link, Link::Plugin | Link::StatusOnly) {
            self.report_activity(out);
            self.report_holds(out);
        }
        self.report_prompts(out);
        if !self.turns.is_main_running() {
            self.messages.submit_next(out);
        }
        self.report_ui_ready(out);
    }

    fn report_activity(&mut self, out: &mut CodecOutput) {
        if self.is_working() {
            if !self.reported.is_busy {
                self.report_busy(out);
            }
        } else if !self.reported.is_busy || self.link == Link::StatusOnly {
            self.report_idle(out);
        } else if !self.state.is_busy() && !mem::replace(&mut self.is_confirming_idle, true) {
            // A turn's last events come in no fixed order, and another turn may follow at once.
            request_status(StatusPurpose::ConfirmIdle, out);
        }
    }

    pub(super) fn report_busy(&mut self, out: &mut CodecOutput) {
        self.reported.is_busy = true;
        self.reported.background = None;
        out.events.push(AgentEvent::Busy);
    }

    pub(super) fn report_idle(&mut self, out: &mut CodecOutput) {
        if mem::take(&mut self.reported.is_busy) {
            self.turns.note_idle();
            self.prompts.close_all_requests(out);
            self.background.report_ended_tasks(out);
        }
        if self.link == Link::Plugin {
            self.background.refresh_schedule(out);
        }
        let background = self.background_count();
        if self.reported.background.replace(background) != Some(background) {
            out.events.push(AgentEvent::Idle { background });
        }
    }

    fn report_holds(&mut self, out: &mut CodecOutput) {
        let (has_input, waits_for_limit) = if self.link == Link::Plugin {
            let has_panel = self.state.is_waiting() && !self.is_working();
            let has_input = has_panel || self.input_box.holds_unsaved_input();
            (has_input, self.usage_limit.is_waiting())
        } else {
            let session = &self.status_only;
            (session.may_have_draft(), session.may_wait_for_limit())
        };
        let mut holds = Vec::new();
        if has_input {
            holds.push(Hold::UnsentDraft);
        }
        if waits_for_limit {
            holds.push(Hold::UsageLimitWait);
        }
        if holds != self.reported.holds {
            self.reported.holds.clone_from(&holds);
            out.events.push(AgentEvent::Holds(holds));
        }
    }

    fn report_prompts(&mut self, out: &mut CodecOutput) {
        if self.state.shows_request() {
            self.prompts.show_requests(out);
        }
        let is_answerable = self.prompts.shows_request();
        let dialog =
            (self.dialog.as_ref()).filter(|dialog| !is_answerable && !dialog.awaits_request);
        let description = dialog.map(|dialog| dialog.description.as_str());
        self.prompts.set_dialog(description, out);
    }

    fn report_ui_ready(&mut self, out: &mut CodecOutput) {
        let is_ready = matches!(self.link, Link::Plugin | Link::StatusOnly)
            && self.dialog.is_none()
            && !self.state.is_waiting()
            && !self.input_box.is_restoring();
        if is_ready && !mem::replace(&mut self.reported.is_ui_ready, true) {
            out.is_ui_ready = true;
        }
    }
}
