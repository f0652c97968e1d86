//! Fixtures for Smoor's tests and its benchmark. Only the [`Model`] is simulated. The agents, the
//! window and the tray are the real programs, run in a scratch [`Home`] from which they cannot
//! reach the user's sessions or credentials.
//!
//! [`Transcript`] and [`Rollout`] build the agents' history files directly, for tests that need no
//! process. [`Desktop`] and [`Tmux`] provide a display and a terminal.
//!
//! Every function here panics when it fails, including when a tool that it needs is not installed.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod app_server;
mod desktop;
mod home;
mod mcp_server;
mod model;
mod process;
mod release;
mod rollout;
mod tmux;
mod tmux_dialogs;
mod transcript;

use std::time::Duration;

pub use self::app_server::AppServer;
pub use self::desktop::{
    DemoTour, Desktop, Key, Notification, Notifications, Screen, Tray, Window,
};
pub use self::home::Home;
pub use self::mcp_server::McpServer;
pub use self::model::{Gate, Model, ModelRequest, Reply, ScriptedTurn};
pub use self::process::{Signal, TestProcess, is_alive, is_engine, signal, wait_until_ended};
pub use self::release::Installation;
pub use self::rollout::Rollout;
pub use self::tmux::Tmux;
pub use self::transcript::Transcript;

/// A PNG image of one red pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\
    \x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\
    \0\0\0\0IEND\xaeB`\x82";

/// How long a test waits for an event. A passing test never waits this long: the limit only turns a
/// hang into a failure.
const EVENT_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Waits for `event`. Panics with `description` if the event does not happen in time.
pub async fn eventually<T>(description: &str, event: impl Future<Output = T>) -> T {
    tokio::time::timeout(EVENT_TIMEOUT, event)
        .await
        .unwrap_or_else(|_| panic!("timed out waiting for {description}"))
}

/// Calls `check` until it returns a value. This is [`eventually`] for conditions that send no
/// event.
pub async fn poll_until<T>(description: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    eventually(description, poll_forever(check)).await
}

/// Calls `check` until it returns a value, with no time limit.
async fn poll_forever<T>(mut check: impl AsyncFnMut() -> Option<T>) -> T {
    loop {
        match check().await {
            Some(value) => return value,
            None => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}
