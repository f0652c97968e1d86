//! The history that decides when Smoor parks, closes or restarts a session by itself.

use std::time::Duration;

/// The first delay after an automatic park or close has failed. The delay is short because an agent
/// can count as busy for a moment after its work has ended.
const MIN_BACKOFF: Duration = Duration::from_secs(2);
/// The longest delay before a failed automatic park or close is tried again. The delay doubles with
/// each failure in a row.
const MAX_BACKOFF: Duration = Duration::from_mins(10);
/// A process that crashes again within this time is not restarted.
const REPEATED_CRASH_WINDOW: Duration = Duration::from_secs(60);
/// How long after a key the user still counts as typing.
const TYPING_PAUSE: Duration = Duration::from_secs(5);

/// The timing of a session's automatic park: when the session was last used, how many windows show
/// it, and what has recently failed. All times are on the clock that stops while the machine
/// sleeps.
#[derive(Debug, Default)]
pub(crate) struct IdleClock {
    last_used: Duration,
    /// The number of visible windows that show the session.
    viewers: u32,
    /// The user counts as typing in the session's terminal until this time.
    typing_until: Option<Duration>,
    /// The session is not parked or closed automatically before this time.
    backoff_until: Option<Duration>,
    last_backoff: Duration,
    last_crash: Option<Duration>,
}

impl IdleClock {
    pub(crate) fn last_used(&self) -> Duration {
        self.last_used
    }

    pub(crate) fn note_use(&mut self, now: Duration) {
        self.last_used = now;
    }

    pub(crate) fn is_typing(&self) -> bool {
        self.typing_until.is_some()
    }

    pub(crate) fn typing_until(&self) -> Option<Duration> {
        self.typing_until
    }

    /// Records that the user is typing in the session's terminal, which counts as a use.
    pub(crate) fn note_typing(&mut self, now: Duration) {
        self.typing_until = Some(now + TYPING_PAUSE);
        self.note_use(now);
    }

    pub(crate) fn end_typing(&mut self) {
        self.typing_until = None;
    }

    pub(crate) fn is_viewed(&self) -> bool {
        self.viewers > 0
    }

    /// Records that a window has begun or ceased to show the session. Both count as a use of the
    /// session.
    pub(crate) fn note_view(&mut self, is_viewed: bool, now: Duration) {
        if is_viewed {
            self.viewers += 1;
        } else {
            self.viewers = self.viewers.saturating_sub(1);
        }
        self.note_use(now);
    }

    pub(crate) fn backoff_until(&self) -> Option<Duration> {
        self.backoff_until
    }

    pub(crate) fn is_backing_off(&self) -> bool {
        self.backoff_until.is_some()
    }

    /// Delays the next automatic park or close, for twice as long as the last time.
    pub(crate) fn back_off(&mut self, now: Duration) {
        self.last_backoff = (self.last_backoff * 2).clamp(MIN_BACKOFF, MAX_BACKOFF);
        self.backoff_until = Some(now + self.last_backoff);
    }

    /// Delays the next automatic park or close for as long as possible.
    pub(crate) fn back_off_fully(&mut self, now: Duration) {
        self.backoff_until = Some(now + MAX_BACKOFF);
    }

    /// Allows the next automatic park or close at once. Another failure still doubles the previous
    /// delay.
    pub(crate) fn end_backoff(&mut self) {
        self.backoff_until = None;
    }

    /// Forgets the failures of earlier automatic parks and closes, because the conversation has
    /// moved on.
    pub(crate) fn reset_backoff(&mut self) {
        self.backoff_until = None;
        self.last_backoff = Duration::ZERO;
    }

    /// Notes a crash, and returns whether the process had already crashed a short time before.
    pub(crate) fn note_crash(&mut self, now: Duration) -> bool {
        let previous = self.last_crash.replace(now);
        previous.is_some_and(|at| now <= at + REPEATED_CRASH_WINDOW)
    }
}
