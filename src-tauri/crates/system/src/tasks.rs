//! Helpers for async tasks: containing a panic, restarting a task that panicked, and running
//! blocking work.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep};

const MIN_RESTART_DELAY: Duration = Duration::from_millis(100);
const MAX_RESTART_DELAY: Duration = Duration::from_secs(60);

/// Restarts a long-running task after a panic, with a delay that doubles each time.
///
/// The caller owns the loop, so the task keeps its state across restarts:
/// `while supervisor.should_restart_after(worker.run()).await {}`.
#[derive(Debug)]
pub struct Supervisor {
    /// The task's name in the log.
    name: &'static str,
    delay: Duration,
}

impl Supervisor {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            delay: Duration::ZERO,
        }
    }

    /// Runs the task once. Returns false if the task finishes. If the task panics, waits for the
    /// restart delay and returns true.
    pub async fn should_restart_after(&mut self, task: impl Future<Output = ()>) -> bool {
        let started = Instant::now();
        if catch_panic(task).await.is_some() {
            return false;
        }
        let was_stable = started.elapsed() > MAX_RESTART_DELAY;
        self.delay = if was_stable {
            MIN_RESTART_DELAY
        } else {
            next_restart_delay(self.delay)
        };
        tracing::error!(task = self.name, delay = ?self.delay, "restarting a task that panicked");
        sleep(self.delay).await;
        true
    }
}

/// Returns the delay that follows `previous`: twice as long, and between 100 ms and a minute.
pub fn next_restart_delay(previous: Duration) -> Duration {
    (previous * 2).clamp(MIN_RESTART_DELAY, MAX_RESTART_DELAY)
}

/// Awaits `work`, and returns `None` if it panics.
pub async fn catch_panic<T>(work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.ok()
}

/// Runs `work` on the runtime's blocking threads. A panic in `work` is passed on to the caller.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    join(spawn_blocking(work)).await
}

/// Waits for a task that is never aborted. A panic in the task is passed on to the caller.
pub async fn join<T>(task: JoinHandle<T>) -> T {
    match task.await {
        Ok(value) => value,
        Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop the calling task too.
        Err(_) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_restarts_with_its_state_after_a_growing_delay() {
        let mut supervisor = Supervisor::new("test");
        let mut runs = 0;
        let mut delays = Vec::new();
        let mut task = async || {
            runs += 1;
            assert!(runs > 3, "the first three runs are meant to panic");
        };
        while supervisor.should_restart_after(task()).await {
            delays.push(supervisor.delay.as_millis());
        }
        assert_eq!(delays, [100, 200, 400]);
    }
}
