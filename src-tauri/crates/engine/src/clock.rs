//! The engine's time.

use std::time::Duration;

use jiff::Timestamp;
use smoor_core::board::Now;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// The machine's, unless a test has put it forward. Its clones keep the same time.
#[derive(Debug, Clone)]
pub struct Clock {
    /// The clock behind it stands still while the machine sleeps.
    began: Instant,
    lead: watch::Sender<Lead>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Lead {
    awake: Duration,
    asleep: Duration,
}

impl Clock {
    pub fn system() -> Self {
        Self {
            began: Instant::now(),
            lead: watch::Sender::default(),
        }
    }

    pub fn put_forward(&self, awake: Duration, asleep: Duration) {
        self.lead.send_modify(|lead| {
            *lead = Lead {
                awake: lead.awake + awake,
                asleep: lead.asleep + asleep,
            }
        });
    }

    pub(crate) fn now(&self) -> Now {
        let Lead { awake, asleep } = *self.lead.borrow();
        Now {
            wall: Timestamp::now() + awake + asleep,
            awake: self.began.elapsed() + awake,
        }
    }

    /// Resolves when `awake` has come to this, which may be never.
    pub(crate) async fn reaches(&self, deadline: Option<Duration>) {
        let mut lead = self.lead.subscribe();
        loop {
            let ahead = lead.borrow_and_update().awake;
            let time = deadline
                .and_then(|deadline| self.began.checked_add(deadline.saturating_sub(ahead)));
            tokio::select! {
                () = sleep_until(time.unwrap_or(self.began)), if time.is_some() => return,
                _ = lead.changed() => {}
            }
        }
    }
}
