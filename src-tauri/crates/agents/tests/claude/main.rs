//! Claude Code's files and protocol, through the `Agent` trait.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod digest;
mod proof;
mod protocol;
mod repair;
#[path = "../support/mod.rs"]
mod support;
mod timers;

use smoor_agents::Claude;

fn claude() -> Claude {
    Claude::new("/home/u/.claude".into(), Some("/bin/sh".into()))
}
