//! Who gets a slot, and who must give one up. This alone starts processes, so nothing passes the cap.

use super::Session;
use super::change::{Awaiting, Goal};
use super::step::Step;
use crate::SessionId;
use crate::session::ParkCause;

impl Step<'_> {
    pub(super) fn share_slots(&mut self) {
        if self
            .board
            .pool
            .next_start
            .is_some_and(|at| at <= self.now.awake)
        {
            self.board.pool.next_start = None;
        }
        // A refusal can let a request that waited behind it join the line.
        while !self.board.quitting && self.share_once() {}
    }

    /// True if it changed anything.
    fn share_once(&mut self) -> bool {
        let mut line: Vec<_> = self
            .board
            .open_sessions()
            .filter_map(|it| Some((it.place_in_line()?, it)))
            .collect();
        line.sort_by_key(|(place, _)| *place);
        let (cap, used) = (self.board.limits.max_processes, self.board.pool.used());
        let staying = used
            - self
                .board
                .open_sessions()
                .filter(|session| session.is_giving_up_slot())
                .count();
        let may_start = self.board.pool.next_start.is_none();

        let mut with_slots = line.iter().take(cap.saturating_sub(used));
        let mut without = line.iter().skip(cap.saturating_sub(staying));
        if let Some((_, next)) = with_slots
            .next()
            .filter(|(_, next)| may_start && next.awaits_slot())
        {
            self.apply(&next.id().clone(), Session::take_slot);
        } else if let Some(victim) = self.victim().filter(|_| staying + line.len() > cap) {
            self.apply(&victim, |session, cx| {
                session.park_by_itself(ParkCause::Evicted, cx)
            });
        } else if let Some((_, stranded)) =
            without.find(|(_, it)| it.awaits_slot() && !it.is_queued())
        {
            self.apply(&stranded.id().clone(), Session::wait_in_queue);
        } else {
            return false;
        }
        true
    }

    /// The idle session that was used least recently. One in view is spared longer, one that is being kept
    /// warm longer still, and a kept one longest.
    fn victim(&self) -> Option<SessionId> {
        let idle = self
            .board
            .open_sessions()
            .filter(|it| it.can_park_by_itself() && it.try_again_at.is_none());
        idle.min_by_key(|it| {
            (
                it.record.preferences.is_pinned,
                it.keep_warm().is_active(),
                it.viewers > 0,
                it.last_used,
            )
        })
        .map(|it| it.id().clone())
    }
}

impl Session {
    pub(super) fn awaits_slot(&self) -> bool {
        self.change
            .as_ref()
            .is_some_and(|change| matches!(change.awaiting, Awaiting::Slot { .. }))
    }

    /// It holds its place while it is proved again.
    fn place_in_line(&self) -> Option<u64> {
        match &self
            .change
            .as_ref()
            .filter(|_| self.process.is_none())?
            .goal
        {
            Goal::Run(run) => run.place,
            _ => None,
        }
    }

    fn is_giving_up_slot(&self) -> bool {
        let is_resting = self
            .change
            .as_ref()
            .is_some_and(|it| matches!(it.goal, Goal::Park { .. } | Goal::Close { .. }));
        self.process.is_some() && (self.is_stopping() || is_resting)
    }
}
