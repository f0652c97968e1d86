//! How an engine ends without interrupting any work.
//!
//! An engine *winds down* when it has been asked to quit once it is idle, or when it was started on
//! demand and has lost its last client. It then parks each session that is idle, with the same
//! checks as any automatic park, and quits when no session is running. A pin or keep-warm does not
//! keep a session running, because either would keep the engine alive with nobody using it.

use std::time::Duration;

use super::Session;
use super::registry::Registry;

/// How long an on-demand engine goes on as usual without a client. A client opens a connection for
/// each request, so it has none between two requests.
const CLIENT_GRACE: Duration = Duration::from_secs(5);
/// How long a session must have been unused before a wind-down parks it. An agent can start another
/// turn just after one has ended, and a user can be about to type in a session that has just woken.
const MIN_IDLE_TIME: Duration = Duration::from_secs(2);

/// The reasons that the engine has to wind down. All times are on the awake clock.
#[derive(Debug, Default)]
pub(super) struct WindDown {
    requested_at: Option<Duration>,
    /// When the last client of an on-demand engine left, unless another has connected since.
    unattended_since: Option<Duration>,
}

impl WindDown {
    /// Notes that the user wants the engine to quit once it is idle, whether or not it has clients.
    pub(super) fn request(&mut self, now: Duration) {
        self.requested_at.get_or_insert(now);
    }

    /// Withdraws the request to quit, because the user has started new work.
    pub(super) fn cancel_request(&mut self) {
        self.requested_at = None;
    }

    pub(super) fn is_requested(&self) -> bool {
        self.requested_at.is_some()
    }

    pub(super) fn set_unattended(&mut self, is_unattended: bool, now: Duration) {
        self.unattended_since = is_unattended.then_some(now);
    }

    /// Returns when the next session is due to be parked, or the engine to quit.
    pub(super) fn next_due(&self, sessions: &Registry) -> Option<Duration> {
        self.begins_at()?;
        let parks = sessions.open().filter_map(|session| self.park_due(session));
        parks.chain(self.quit_due(sessions)).min()
    }

    /// Returns when the wind-down parks a session, or `None` if the session must keep running.
    pub(super) fn park_due(&self, session: &Session) -> Option<Duration> {
        let begins_at = self.begins_at()?;
        let clock = session.idle_clock();
        let can_park = session.can_auto_park() && !clock.is_backing_off();
        can_park.then(|| begins_at.max(clock.last_used() + MIN_IDLE_TIME))
    }

    /// Returns when the engine quits, or `None` if it must keep running.
    pub(super) fn quit_due(&self, sessions: &Registry) -> Option<Duration> {
        self.begins_at()
            .filter(|_| !sessions.open().any(Session::has_work_in_flight))
    }

    fn begins_at(&self) -> Option<Duration> {
        let abandoned_at = self.unattended_since.map(|since| since + CLIENT_GRACE);
        self.requested_at.or(abandoned_at)
    }
}
