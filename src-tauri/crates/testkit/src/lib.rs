//! What Smoor's tests stand on. Only the model is simulated: the agent, the window and the tray
//! are the real ones, run in a [`Home`] where they can find nothing of the user's.
//!
//! Everything here panics when it fails, and a missing tool is such a failure.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod app_server;
mod desktop;
mod home;
mod mcp_server;
mod model;
mod process;
mod rollout;
mod tmux;
mod transcript;

use std::time::Duration;

pub use self::app_server::AppServer;
pub use self::desktop::{Desktop, Notification, Notifications, Screen, Tray, Window};
pub use self::home::Home;
pub use self::mcp_server::McpServer;
pub use self::model::{Gate, Model, ModelRequest, Reply, ScriptedTurn};
pub use self::process::{Signal, TestProcess, is_alive, signal};
pub use self::rollout::Rollout;
pub use self::tmux::Tmux;
pub use self::transcript::Transcript;

/// Of one red pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

/// No test waits this long when it passes. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for `event`, and fails with its description if it never comes.
pub async fn eventually<T>(description: &str, event: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, event)
        .await
        .unwrap_or_else(|_| panic!("gave up waiting for {description}"))
}

/// Like [`eventually`], for what sends no event and can only be looked at again.
pub async fn poll_until<T>(description: &str, look: impl AsyncFnMut() -> Option<T>) -> T {
    eventually(description, keep_looking(look)).await
}

async fn keep_looking<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    loop {
        match look().await {
            Some(seen) => return seen,
            None => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}
