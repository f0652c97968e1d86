//! The time, which the engine passes to every step.

use std::time::Duration;

use jiff::Timestamp;

/// The current time, on both the calendar clock and a monotonic clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Now {
    /// The calendar time, which is used for every time that is stored or shown.
    pub wall: Timestamp,
    /// A monotonic time that stands still while the machine sleeps. Timers use this clock, so that
    /// neither a night with the lid shut nor a change of the date is taken for idleness or a hang.
    pub awake: Duration,
}
