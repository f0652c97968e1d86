//! Inspects and stops other processes.
//!
//! Linux has its own implementation, and macOS and Windows share a portable one. A pid can be
//! reused, so a process is identified by its pid together with its start time, and is signalled
//! only through a [`Handle`] that has checked both.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(
    target_os = "linux",
    expect(unreachable_pub, reason = "here only the tests use it")
)]
mod portable;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::iter;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::portable::*;

/// The most ancestors of a process that are followed. The limit ends the walk if reused pids have
/// made it a loop.
const MAX_ANCESTORS: usize = 1024;

/// A process as it was when it was listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// The pid of the parent process.
    pub parent: u32,
    pub name: String,
    /// The start time, in a unit that depends on the system. It distinguishes this process from a
    /// later one with the same pid.
    pub started: u64,
    /// The process has exited, but its parent has not reaped it yet.
    pub has_ended: bool,
}

/// How forcefully to stop a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopSignal {
    /// Ask the process to exit, with SIGTERM.
    Terminate,
    /// End the process at once, with SIGKILL.
    Kill,
}

/// Returns the pids of a process's ancestors, starting with its parent.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    // Windows keeps reporting the pid of a parent that has ended, and a newer process may have that
    // pid by now.
    let parent = |child: &Process| {
        find(child.parent)
            .filter(|parent| parent.pid != child.pid && parent.started <= child.started)
    };
    iter::successors(find(pid), parent)
        .take(MAX_ANCESTORS)
        .map(|process| process.parent)
}
