//! Sessions that a terminal or an editor has open. Smoor shows them, and never touches them.

use std::time::Duration;

use jiff::Timestamp;

use super::time::ENDED_WITH_ITS_PROCESS;
use super::{Context, Session};
use crate::Refusal;
use crate::session::{
    Activity, ActivitySource, Attention, CloseCause, ExternalExit, Holder, InactiveState,
    ParkCause, UnseenResult,
};

#[derive(Debug)]
pub(super) struct External {
    holder: Holder,
    /// When the holder's sign last changed.
    pub since: Timestamp,
    turn_ended_at: Option<Duration>,
}

impl External {
    pub(super) fn refusal(&self) -> Refusal {
        self.holder.refusal()
    }
}

impl Session {
    /// The process that has the session open, if the session is external.
    pub fn holder(&self) -> Option<&Holder> {
        Some(
            &self
                .external
                .as_ref()
                .filter(|_| self.hosting().is_none())?
                .holder,
        )
    }

    /// What its process elsewhere is doing, if it has one and none of Smoor's.
    pub(super) fn activity_elsewhere(&self) -> Option<Activity> {
        Some(match self.holder()?.activity_source {
            ActivitySource::Reported(activity) => activity,
            ActivitySource::TranscriptSince(start) if self.facts.open_turn >= Some(start) => {
                Activity::Busy
            }
            ActivitySource::TranscriptSince(_) => Activity::Idle,
        })
    }

    pub(super) fn opened_elsewhere(&mut self, holder: &Holder, cx: &mut Context) {
        if self.process.is_some() && self.external.is_none() {
            let warning = holder.refusal();
            self.report_error(format!("{warning} Until then Smoor sends it nothing."), cx);
        }
        // Its model, its mode and its folder can be changed there, and then the transcript has them.
        if self.process.is_none() {
            (
                self.record.preferences.model,
                self.record.preferences.permission_mode,
                self.record.folder,
            ) = (None, None, None);
        }
        // When another process takes the conversation over, no turn has ended.
        if self
            .external
            .as_ref()
            .is_some_and(|external| external.holder.pid != holder.pid)
        {
            self.external = None;
        }
        let unchanged = self
            .external
            .as_ref()
            .filter(|external| external.holder.activity_source == holder.activity_source);
        let (since, turn_ended_at) =
            unchanged.map_or((cx.now.wall, None), |it| (it.since, it.turn_ended_at));
        let external = External {
            holder: holder.clone(),
            since,
            turn_ended_at,
        };
        self.noticing_turns(cx, |session| session.external = Some(external));
    }

    pub(super) fn left_elsewhere(&mut self, departure: Option<&ExternalExit>, cx: &mut Context) {
        let was_in_turn = self
            .external
            .as_ref()
            .and_then(|it| it.turn_ended_at)
            .is_some_and(|at| cx.now.awake <= at + ENDED_WITH_ITS_PROCESS)
            || matches!(
                self.activity_elsewhere(),
                Some(Activity::Busy | Activity::Waiting(_))
            );
        let is_lost = departure.is_some_and(|it| it.was_killed || (was_in_turn && it.lacks_reply));
        let was_shared = self.external.is_some() && self.hosting().is_some();
        (self.external, self.refusal, self.record.unseen) = (None, None, None);
        if was_shared {
            self.catch_up(cx);
        }
        // Messages that wait for the user's word keep it on the board.
        if self.is_listed() && !self.is_active() && !self.awaits_confirmation() {
            self.record.inactive_state = match (self.record.preferences.is_pinned, is_lost) {
                (true, _) => InactiveState::parked(cx.now.wall, ParkCause::Exited),
                (false, true) => InactiveState::closed(cx.now.wall, CloseCause::Lost),
                (false, false) => InactiveState::closed(cx.now.wall, CloseCause::Exited),
            };
            self.write(cx);
        }
    }

    /// Smoor's process has not seen what was said in the other, and its next message would branch off before that.
    fn catch_up(&mut self, cx: &mut Context) {
        if self.can_park_by_itself() {
            self.park_by_itself(ParkCause::Exited, cx);
        } else if self.phase().is_none() {
            let warning = "This process has not seen what was said in the other one. Park it before you go on.";
            self.report_error(warning.to_owned(), cx);
        }
    }

    /// A turn that `change` shows to have ended elsewhere wants attention, as a hosted one does.
    pub(super) fn noticing_turns(&mut self, cx: &mut Context, change: impl FnOnce(&mut Self)) {
        let before = self.activity_elsewhere();
        change(self);
        match (before, self.activity_elsewhere()) {
            (Some(Activity::Busy), Some(Activity::Idle | Activity::Background)) => {
                self.record.unseen =
                    Some(UnseenResult::new(Attention::Finished, None, cx.now.wall));
                self.external
                    .iter_mut()
                    .for_each(|external| external.turn_ended_at = Some(cx.now.awake));
                // A session that Smoor has only found has no record yet in which the mark could outlast a restart.
                if self.is_listed() {
                    self.write(cx);
                }
            }
            (_, Some(Activity::Busy | Activity::Waiting(_))) => self.record.unseen = None,
            _ => {}
        }
    }
}
