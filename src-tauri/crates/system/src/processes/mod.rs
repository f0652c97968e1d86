//! Other processes: what they are, and how to end them.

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    /// In the system's own unit. It tells this process from a later one with its pid.
    pub started: u64,
    /// And has not been reaped.
    pub has_ended: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopSignal {
    /// SIGTERM.
    Terminate,
    /// SIGKILL.
    Kill,
}

/// The nearest first.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    // Windows goes on naming a parent that has ended, whose pid can be another's by now.
    let parent = |child: &Process| {
        find(child.parent).filter(|it| it.pid != child.pid && it.started <= child.started)
    };
    let line = iter::successors(find(pid), parent);
    line.take(LONGEST_LINE).map(|process| process.parent)
}

const LONGEST_LINE: usize = 1024;
