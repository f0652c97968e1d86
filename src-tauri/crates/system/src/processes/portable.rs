//! Inspects and signals processes through `sysinfo`, for macOS and Windows. The tests also run this
//! implementation on Linux, and compare it with the native one.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::{Process, StopSignal};

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How much two readings of the boot time may differ. Windows derives the boot time from the clock,
/// so each reading is slightly different.
const BOOT_DRIFT_SECONDS: u64 = 30;

/// A reference to one process. The process's start time is compared just before each signal, which
/// is the best protection against a reused pid that these systems offer.
#[derive(Debug)]
pub struct Handle(Process);

/// Returns the process that has this pid, if there is one.
pub fn find(pid: u32) -> Option<Process> {
    inspect(pid, ProcessRefreshKind::nothing(), describe)
}

/// Lists all processes that are visible to the user.
pub fn all() -> Vec<Process> {
    let system = snapshot(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    system
        .iter()
        .flat_map(|system| system.processes().values())
        .map(describe)
        .collect()
}

/// Returns the running processes whose parent is `pid`.
pub fn children(pid: u32) -> Vec<Process> {
    // Windows keeps reporting the pid of a parent that has ended, and a newer process may have that
    // pid by now.
    let Some(parent) = find(pid) else {
        return Vec::new();
    };
    let is_child = |child: &Process| {
        child.parent == pid && child.pid != pid && child.started >= parent.started
    };
    all()
        .into_iter()
        .filter(|child| is_child(child) && !child.has_ended)
        .collect()
}

/// Returns false, because `sysinfo` does not know which signals a process ignores.
pub fn ignores_hangup(_: u32) -> bool {
    false
}

/// Returns the process's arguments, joined with spaces.
pub fn command_line(pid: u32) -> Option<String> {
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let line = inspect(pid, wanted, |process| {
        process
            .cmd()
            .join(" ".as_ref())
            .to_string_lossy()
            .into_owned()
    });
    line.filter(|line| !line.is_empty())
}

/// Returns an id that changes each time the machine starts.
pub fn boot_id() -> String {
    System::boot_time()
        .map(|seconds| seconds.to_string())
        .unwrap_or_default()
}

/// Whether `id`, an earlier result of [`boot_id`], dates from after the machine last started.
pub fn is_this_boot(id: &str) -> bool {
    id.parse()
        .ok()
        .zip(System::boot_time().ok())
        .is_some_and(|(then, now)| now.abs_diff(then) < BOOT_DRIFT_SECONDS)
}

/// Returns the time at which the process started, in whole seconds.
pub fn started_at(process: &Process) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(process.started))
}

/// Returns the id of the process's process group.
#[cfg(unix)]
pub fn group(pid: u32) -> Option<u32> {
    let group =
        rustix::process::getpgid(Some(rustix::process::Pid::from_raw(pid.cast_signed())?)).ok()?;
    Some(group.as_raw_nonzero().get().cast_unsigned())
}

/// Returns `None`, because Windows does not report process groups.
#[cfg(windows)]
pub fn group(_: u32) -> Option<u32> {
    None
}

/// Returns the value of one of the process's environment variables.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let value = |pair: &str| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned());
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    inspect(pid, wanted, |process| {
        process
            .environ()
            .iter()
            .find_map(|pair| value(&pair.to_string_lossy()))
    })?
}

/// Returns `None`, because `sysinfo` does not know a process's terminal.
pub fn terminal(_: u32) -> Option<String> {
    None
}

/// Returns the memory that the process and its descendants use, in bytes. A shared page counts once
/// for each process that shares it.
pub fn memory(pid: u32) -> Option<u64> {
    let system = snapshot(
        ProcessesToUpdate::All,
        ProcessRefreshKind::nothing().with_memory(),
    )?;
    let root = system.process(Pid::from_u32(pid))?;
    let mut others: Vec<_> = system
        .processes()
        .values()
        .filter(|other| other.pid() != root.pid())
        .collect();
    let mut pending = vec![root];
    let mut bytes = 0;
    while let Some(next) = pending.pop() {
        bytes += next.memory();
        pending.extend(others.extract_if(.., |other| other.parent() == Some(next.pid())));
    }
    Some(bytes)
}

/// Returns a handle to a listed process, or `None` if that process has gone since it was listed.
pub fn open(listed: &Process) -> Option<Handle> {
    find(listed.pid)
        .filter(|current| current.started == listed.started)
        .map(Handle)
}

/// Signals the processes and waits for them to end. Returns false if any outlives `timeout`.
/// Windows has no SIGTERM, so there a process is always killed.
pub fn signal_and_wait(timeout: Duration, signal: StopSignal, processes: &[Handle]) -> bool {
    for Handle(opened) in processes {
        inspect(opened.pid, ProcessRefreshKind::nothing(), |current| {
            if current.start_time() != opened.started {
                return;
            }
            // `kill_with` returns `None` on a system that does not have the signal.
            if signal == StopSignal::Kill || current.kill_with(Signal::Term).is_none() {
                current.kill();
            }
        });
    }
    let deadline = Instant::now() + timeout;
    while processes
        .iter()
        .filter_map(|Handle(opened)| open(opened))
        .any(|Handle(current)| !current.has_ended)
    {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(EXIT_POLL_INTERVAL);
    }
    true
}

fn snapshot(which: ProcessesToUpdate, wanted: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, false, wanted.without_tasks());
    Some(system)
}

fn inspect<T>(
    pid: u32,
    wanted: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    snapshot(ProcessesToUpdate::Some(&[pid]), wanted)?
        .process(pid)
        .map(read)
}

fn describe(process: &sysinfo::Process) -> Process {
    Process {
        pid: process.pid().as_u32(),
        parent: process.parent().map_or(0, Pid::as_u32),
        name: process.name().to_string_lossy().into_owned(),
        started: process.start_time(),
        has_ended: process.status() == ProcessStatus::Zombie,
    }
}
