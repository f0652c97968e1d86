//! The engine's source of time.

use std::future::pending;
use std::time::Duration;

use jiff::Timestamp;
use smoor_core::board::Now;
#[cfg(debug_assertions)]
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// The wall clock, and the *awake time*: how long the engine has run, not counting the time that
/// the machine was suspended.
///
/// In a debug build, a test can advance the clock. All clones of a clock show the same time.
#[derive(Debug, Clone)]
pub struct Clock {
    started: Instant,
    #[cfg(debug_assertions)]
    offset: watch::Sender<ClockOffset>,
}

impl Clock {
    pub fn system() -> Self {
        Self {
            started: Instant::now(),
            #[cfg(debug_assertions)]
            offset: watch::Sender::default(),
        }
    }

    fn system_now(&self) -> Now {
        Now {
            wall: Timestamp::now(),
            awake: self.started.elapsed(),
        }
    }

    async fn system_sleep_until(&self, deadline: Option<Duration>) {
        match deadline.and_then(|deadline| self.started.checked_add(deadline)) {
            Some(instant) => sleep_until(instant).await,
            None => pending().await,
        }
    }
}

#[cfg(not(debug_assertions))]
impl Clock {
    pub(crate) fn now(&self) -> Now {
        self.system_now()
    }

    /// Waits until the awake time reaches `deadline`, or forever if there is no deadline.
    pub(crate) async fn sleep_until(&self, deadline: Option<Duration>) {
        self.system_sleep_until(deadline).await;
    }
}

/// How far a test has advanced the clock.
#[cfg(debug_assertions)]
#[derive(Debug, Clone, Copy, Default)]
struct ClockOffset {
    awake: Duration,
    suspended: Duration,
}

#[cfg(debug_assertions)]
impl Clock {
    /// Advances the clock as if the machine had been awake, and then suspended, for these times.
    pub fn advance(&self, awake: Duration, suspended: Duration) {
        self.offset.send_modify(|offset| {
            offset.awake += awake;
            offset.suspended += suspended;
        });
    }

    pub(crate) fn now(&self) -> Now {
        let offset = *self.offset.borrow();
        let now = self.system_now();
        Now {
            wall: now.wall + offset.awake + offset.suspended,
            awake: now.awake + offset.awake,
        }
    }

    /// Waits until the awake time reaches `deadline`, or forever if there is no deadline.
    pub(crate) async fn sleep_until(&self, deadline: Option<Duration>) {
        let mut offset = self.offset.subscribe();
        loop {
            let skipped = offset.borrow_and_update().awake;
            let system_deadline = deadline.map(|deadline| deadline.saturating_sub(skipped));
            tokio::select! {
                () = self.system_sleep_until(system_deadline) => return,
                _ = offset.changed() => {}
            }
        }
    }
}
