//! Inspects processes through `/proc`, and signals them through pidfds.

use std::fs;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant, SystemTime};

use procfs::process::{self as proc, FDTarget, Stat};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::{Process, StopSignal};

/// A reference that stays bound to one process, so that a reused pid is never signalled.
#[derive(Debug)]
pub struct Handle(OwnedFd);

/// Returns the process that has this pid, if there is one.
pub fn find(pid: u32) -> Option<Process> {
    entry(pid)?.stat().ok().map(describe)
}

/// Lists all processes that are visible to the user.
pub fn all() -> Vec<Process> {
    proc::all_processes()
        .into_iter()
        .flatten()
        .filter_map(|process| process.ok()?.stat().ok())
        .map(describe)
        .collect()
}

/// Returns the running processes whose parent is `pid`.
pub fn children(pid: u32) -> Vec<Process> {
    let threads = entry(pid)
        .and_then(|process| process.tasks().ok())
        .into_iter()
        .flatten()
        .flatten();
    let pids = threads.flat_map(|thread| thread.children().unwrap_or_default());
    pids.filter_map(find)
        .filter(|child| !child.has_ended)
        .collect()
}

/// Whether the process ignores SIGHUP, as one does that was started with `nohup`.
pub fn ignores_hangup(pid: u32) -> bool {
    let status = entry(pid).and_then(|process| process.status().ok());
    status.is_some_and(|status| status.sigign & (1 << (Signal::HUP.as_raw() - 1)) != 0)
}

/// Returns the process's arguments, joined with spaces.
pub fn command_line(pid: u32) -> Option<String> {
    Some(entry(pid)?.cmdline().ok()?.join(" ")).filter(|line| !line.is_empty())
}

/// Returns an id that changes each time the machine starts.
pub fn boot_id() -> String {
    procfs::sys::kernel::random::boot_id().unwrap_or_default()
}

/// Whether `id`, an earlier result of [`boot_id`], dates from after the machine last started.
pub fn is_this_boot(id: &str) -> bool {
    id == boot_id()
}

/// Returns the time at which the process started. The result can be up to a second early, because
/// the boot time is known only in whole seconds.
pub fn started_at(process: &Process) -> Option<SystemTime> {
    let since_boot = Duration::from_millis(process.started * 1000 / procfs::ticks_per_second());
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(procfs::boot_time_secs().ok()?) + since_boot)
}

/// Returns the id of the process's process group.
pub fn group(pid: u32) -> Option<u32> {
    Some(entry(pid)?.stat().ok()?.pgrp.cast_unsigned())
}

/// Returns the value that an environment variable had when the process started.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let all = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let value = all
        .split(|&byte| byte == 0)
        .find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(String::from_utf8_lossy(value).into_owned())
}

/// Returns the path of the pseudo-terminal that is the process's standard input, if any.
pub fn terminal(pid: u32) -> Option<String> {
    match entry(pid)?.fd_from_fd(0).ok()?.target {
        FDTarget::Path(path) if path.starts_with("/dev/pts") => Some(path.display().to_string()),
        _ => None,
    }
}

/// Returns the memory that the process and its descendants use, in bytes. Each shared page is
/// divided among the processes that share it.
pub fn memory(pid: u32) -> Option<u64> {
    let rollup = entry(pid)?.smaps_rollup().ok()?.memory_map_rollup;
    let own = rollup.iter().next()?.extension.map.get("Pss")?;
    let descendants: u64 = children(pid)
        .iter()
        .filter_map(|child| memory(child.pid))
        .sum();
    Some(own + descendants)
}

/// Returns a handle to a listed process, or `None` if that process has gone since it was listed.
pub fn open(listed: &Process) -> Option<Handle> {
    let pid = Pid::from_raw(listed.pid.cast_signed())?;
    let pidfd = pidfd_open(pid, PidfdFlags::empty()).ok()?;
    (find(listed.pid)?.started == listed.started).then_some(Handle(pidfd))
}

/// Signals the processes and waits for them to end. Returns false if any outlives `timeout`.
pub fn signal_and_wait(timeout: Duration, signal: StopSignal, processes: &[Handle]) -> bool {
    let signal = match signal {
        StopSignal::Terminate => Signal::TERM,
        StopSignal::Kill => Signal::KILL,
    };
    for Handle(pidfd) in processes {
        // A process that has ended already cannot be signalled, and the wait shows any other
        // failure.
        pidfd_send_signal(pidfd, signal).ok();
    }
    let deadline = Instant::now() + timeout;
    processes
        .iter()
        .all(|process| ends_before(process, deadline))
}

/// Waits for the process to end, at which point its pidfd becomes readable.
fn ends_before(Handle(pidfd): &Handle, deadline: Instant) -> bool {
    loop {
        let remaining = deadline.saturating_duration_since(Instant::now());
        let remaining = remaining.try_into().unwrap_or_default();
        match poll(&mut [PollFd::new(pidfd, PollFlags::IN)], Some(&remaining)) {
            Err(rustix::io::Errno::INTR) => {}
            ready => return ready == Ok(1),
        }
    }
}

fn entry(pid: u32) -> Option<proc::Process> {
    proc::Process::new(pid.try_into().ok()?).ok()
}

fn describe(stat: Stat) -> Process {
    Process {
        pid: stat.pid.cast_unsigned(),
        parent: stat.ppid.cast_unsigned(),
        name: stat.comm,
        started: stat.starttime,
        has_ended: matches!(stat.state, 'Z' | 'X'),
    }
}
