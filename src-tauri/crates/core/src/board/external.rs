//! Sessions that a terminal or an editor has open. Smoor shows them, and never touches them.

use jiff::Timestamp;

use super::session::News;
use super::{Context, Session};
use crate::Refusal;
use crate::session::{Activity, CloseCause, Holder, Rest, Sign};

#[derive(Debug)]
pub(super) struct External {
    pub pid: u32,
    sign: Sign,
    /// When that last changed.
    pub since: Timestamp,
}

impl Session {
    /// What its process elsewhere is doing, if it has one and none of Smoor's.
    pub(super) fn activity_elsewhere(&self) -> Option<Activity> {
        let external = self.external.as_ref().filter(|_| self.hosting().is_none())?;
        Some(match external.sign {
            Sign::Says(activity) => activity,
            Sign::StartedAt(start) if self.facts.open_turn >= Some(start) => Activity::Busy,
            Sign::StartedAt(_) => Activity::Idle,
        })
    }

    pub(super) fn opened_elsewhere(&mut self, holder: &Holder, cx: &mut Context) {
        if self.hosting().is_some() && self.external.is_none() {
            let warning = Refusal::AlreadyOpen { pid: holder.pid };
            self.report_error(format!("{warning} Until then Smoor sends it nothing."), cx);
        }
        let unchanged = self.external.as_ref().filter(|it| it.sign == holder.sign);
        let external = External { pid: holder.pid, sign: holder.sign, since: unchanged.map_or(cx.now, |it| it.since) };
        self.noticing_turns(cx, |session| session.external = Some(external));
    }

    pub(super) fn left_elsewhere(&mut self, cx: &mut Context) {
        (self.external, self.refusal, self.news) = (None, None, None);
        if self.is_listed() && !self.is_active() {
            self.record.rest = Rest::closed(cx.now, CloseCause::Exited);
            cx.record(self.record.clone());
        }
    }

    /// A turn that `change` shows to have ended elsewhere wants attention, as a hosted one does.
    pub(super) fn noticing_turns(&mut self, cx: &Context, change: impl FnOnce(&mut Self)) {
        let before = self.activity_elsewhere();
        change(self);
        match (before, self.activity_elsewhere()) {
            (Some(Activity::Busy), Some(Activity::Idle)) => self.news = Some(News { at: cx.now, error: None }),
            (_, Some(Activity::Busy | Activity::Waiting(_))) => self.news = None,
            _ => {}
        }
    }
}
