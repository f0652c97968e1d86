//! A task that panics is started again, with the state that it had, after a delay that grows.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(60);

/// Use it as `while restarts.after(task.run()).await {}`.
#[derive(Debug)]
pub struct Restarts {
    task: &'static str,
    delay: Duration,
}

impl Restarts {
    pub fn of(task: &'static str) -> Self {
        Self {
            task,
            delay: Duration::ZERO,
        }
    }

    pub fn longer_than(delay: Duration) -> Duration {
        (delay * 2).clamp(FIRST_DELAY, LONGEST_DELAY)
    }

    /// Runs the task. If it panics, waits and returns true.
    pub async fn after(&mut self, run: impl Future<Output = ()>) -> bool {
        let began = Instant::now();
        if catch_panic(run).await.is_some() {
            return false;
        }
        let was_sound_for_long = began.elapsed() > LONGEST_DELAY;
        self.delay = if was_sound_for_long {
            FIRST_DELAY
        } else {
            Self::longer_than(self.delay)
        };
        tracing::error!(task = self.task, delay = ?self.delay, "a task panicked, and will be started again");
        sleep(self.delay).await;
        true
    }
}

pub async fn catch_panic<T>(work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_runs_again_with_its_state_and_each_time_later() {
        let (mut restarts, mut runs, mut delays) = (Restarts::of("test"), 0, Vec::new());
        let mut task = async || {
            runs += 1;
            assert!(runs > 3, "it is meant to panic");
        };
        while restarts.after(task()).await {
            delays.push(restarts.delay.as_millis());
        }
        assert_eq!(delays, [100, 200, 400]);
    }
}
