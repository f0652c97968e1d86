//! Through `/proc` and pidfds.

use std::fs;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant, SystemTime};

use procfs::process::{self as proc, FDTarget, Stat};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::{Process, StopSignal};

/// It stays bound to its process, so that a reused pid is never signalled.
#[derive(Debug)]
pub struct Handle(OwnedFd);

pub fn find(pid: u32) -> Option<Process> {
    entry(pid)?.stat().ok().map(of)
}

pub fn all() -> Vec<Process> {
    proc::all_processes()
        .into_iter()
        .flatten()
        .filter_map(|process| process.ok()?.stat().ok())
        .map(of)
        .collect()
}

/// The running processes whose parent is `pid`.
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

pub fn command_line(pid: u32) -> Option<String> {
    Some(entry(pid)?.cmdline().ok()?.join(" ")).filter(|line| !line.is_empty())
}

/// It differs after each start of the machine.
pub fn boot_id() -> String {
    procfs::sys::kernel::random::boot_id().unwrap_or_default()
}

pub fn is_this_boot(id: &str) -> bool {
    id == boot_id()
}

/// Up to a second early, since the time of the boot is known only in whole seconds.
pub fn started_at(process: &Process) -> Option<SystemTime> {
    let since_boot = Duration::from_millis(process.started * 1000 / procfs::ticks_per_second());
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(procfs::boot_time_secs().ok()?) + since_boot)
}

pub fn group(pid: u32) -> Option<u32> {
    Some(entry(pid)?.stat().ok()?.pgrp.cast_unsigned())
}

pub fn variable(pid: u32, name: &str) -> Option<String> {
    let all = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let value = all
        .split(|&byte| byte == 0)
        .find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(String::from_utf8_lossy(value).into_owned())
}

/// The one that it reads from.
pub fn terminal(pid: u32) -> Option<String> {
    match entry(pid)?.fd_from_fd(0).ok()?.target {
        FDTarget::Path(path) if path.starts_with("/dev/pts") => Some(path.display().to_string()),
        _ => None,
    }
}

/// In bytes, with its descendants', and with each shared page divided among those that share it.
pub fn memory(pid: u32) -> Option<u64> {
    let own = *entry(pid)?
        .smaps_rollup()
        .ok()?
        .memory_map_rollup
        .iter()
        .next()?
        .extension
        .map
        .get("Pss")?;
    Some(
        own + children(pid)
            .iter()
            .filter_map(|child| memory(child.pid))
            .sum::<u64>(),
    )
}

/// `None` if it has gone since it was listed.
pub fn open(listed: &Process) -> Option<Handle> {
    let pidfd = pidfd_open(
        Pid::from_raw(listed.pid.cast_signed())?,
        PidfdFlags::empty(),
    )
    .ok()?;
    (find(listed.pid)?.started == listed.started).then_some(Handle(pidfd))
}

/// False if any of them outlives the wait. A pidfd becomes readable when its process ends.
pub fn signal_and_wait(patience: Duration, ending: StopSignal, processes: &[Handle]) -> bool {
    let signal = if ending == StopSignal::Terminate {
        Signal::TERM
    } else {
        Signal::KILL
    };
    processes
        .iter()
        .for_each(|Handle(process)| _ = pidfd_send_signal(process, signal));
    let deadline = Instant::now() + patience;
    let has_ended = |Handle(process): &&Handle| loop {
        let left = deadline
            .saturating_duration_since(Instant::now())
            .try_into()
            .unwrap_or_default();
        match poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&left)) {
            Err(rustix::io::Errno::INTR) => {}
            ready => break ready == Ok(1),
        }
    };
    processes.iter().filter(has_ended).count() == processes.len()
}

fn entry(pid: u32) -> Option<proc::Process> {
    proc::Process::new(pid.try_into().ok()?).ok()
}

fn of(stat: Stat) -> Process {
    Process {
        pid: stat.pid.cast_unsigned(),
        parent: stat.ppid.cast_unsigned(),
        name: stat.comm,
        started: stat.starttime,
        has_ended: matches!(stat.state, 'Z' | 'X'),
    }
}
