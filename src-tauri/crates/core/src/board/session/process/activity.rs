//! What a hosted process is doing within its turn.

use jiff::Timestamp;

use crate::activity::{ActivityEvent, ActivityTracker, CurrentActivity};

/// Works out what a hosted agent is doing, from its activity events and from what the board knows
/// about its turn and prompts.
#[derive(Debug, Default)]
pub(super) struct ProcessActivity {
    tracker: ActivityTracker,
    is_waiting_for_user: bool,
    /// When the agent last stopped waiting for the user.
    resumed_at: Option<Timestamp>,
}

impl ProcessActivity {
    pub(super) fn current(&self) -> Option<CurrentActivity> {
        let activity = self.tracker.current().filter(|_| !self.is_waiting_for_user);
        Some(activity?.not_before(self.resumed_at))
    }

    pub(super) fn apply(&mut self, event: ActivityEvent, now: Timestamp) {
        self.tracker.apply(event, now);
    }

    /// Tells the activity tracker whether a turn is running and whether the agent is waiting for
    /// the user. This is called after every change of the session.
    pub(super) fn update(&mut self, is_in_turn: bool, is_waiting_for_user: bool, now: Timestamp) {
        match (self.tracker.is_in_turn(), is_in_turn) {
            (false, true) => self.tracker.apply(ActivityEvent::TurnStarted, now),
            (true, false) => self.tracker.apply(ActivityEvent::TurnEnded, now),
            _ => {}
        }
        if self.is_waiting_for_user && !is_waiting_for_user {
            self.resumed_at = Some(now);
        }
        self.is_waiting_for_user = is_waiting_for_user;
    }
}
