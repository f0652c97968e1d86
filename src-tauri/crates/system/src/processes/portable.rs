//! Through `sysinfo`, for macOS and Windows. It runs on Linux too, where the tests compare the two.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::{Process, StopSignal};

const LOOK_AGAIN: Duration = Duration::from_millis(20);
/// Windows works the time of the boot out from the clock, so it differs a little each time.
const BOOT_DRIFT_SECONDS: u64 = 30;

/// Its start is compared just before each signal, which is as near as these systems allow.
#[derive(Debug)]
pub struct Handle(Process);

pub fn find(pid: u32) -> Option<Process> {
    with(pid, ProcessRefreshKind::nothing(), of)
}

pub fn all() -> Vec<Process> {
    let system = listed(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    system
        .iter()
        .flat_map(|system| system.processes().values())
        .map(of)
        .collect()
}

pub fn children(pid: u32) -> Vec<Process> {
    // Windows goes on naming a parent that has ended, whose pid can be another's by now.
    let Some(parent) = find(pid) else {
        return Vec::new();
    };
    let is_its = |child: &Process| {
        child.parent == pid && child.pid != pid && child.started >= parent.started
    };
    all()
        .into_iter()
        .filter(|child| is_its(child) && !child.has_ended)
        .collect()
}

/// `sysinfo` does not know which signals a process ignores.
pub fn ignores_hangup(_: u32) -> bool {
    false
}

pub fn command_line(pid: u32) -> Option<String> {
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let line = with(pid, wanted, |process| {
        process
            .cmd()
            .join(" ".as_ref())
            .to_string_lossy()
            .into_owned()
    });
    line.filter(|line| !line.is_empty())
}

pub fn boot_id() -> String {
    System::boot_time()
        .map(|seconds| seconds.to_string())
        .unwrap_or_default()
}

pub fn is_this_boot(id: &str) -> bool {
    id.parse()
        .ok()
        .zip(System::boot_time().ok())
        .is_some_and(|(then, now)| now.abs_diff(then) < BOOT_DRIFT_SECONDS)
}

pub fn started_at(process: &Process) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(process.started))
}

#[cfg(unix)]
pub fn group(pid: u32) -> Option<u32> {
    let group =
        rustix::process::getpgid(Some(rustix::process::Pid::from_raw(pid.cast_signed())?)).ok()?;
    Some(group.as_raw_nonzero().get().cast_unsigned())
}

#[cfg(windows)]
pub fn group(_: u32) -> Option<u32> {
    None
}

pub fn variable(pid: u32, name: &str) -> Option<String> {
    let value = |pair: &str| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned());
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    with(pid, wanted, |process| {
        process
            .environ()
            .iter()
            .find_map(|pair| value(&pair.to_string_lossy()))
    })?
}

/// `sysinfo` does not know it.
pub fn terminal(_: u32) -> Option<String> {
    None
}

/// In bytes, with its descendants'. A shared page counts for each.
pub fn memory(pid: u32) -> Option<u64> {
    let system = listed(
        ProcessesToUpdate::All,
        ProcessRefreshKind::nothing().with_memory(),
    )?;
    let mut others = Vec::from_iter(
        system
            .processes()
            .values()
            .filter(|it| it.pid().as_u32() != pid),
    );
    let (mut family, mut bytes) = (vec![system.process(Pid::from_u32(pid))?], 0);
    while let Some(next) = family.pop() {
        bytes += next.memory();
        family.extend(others.extract_if(.., |other| other.parent() == Some(next.pid())));
    }
    Some(bytes)
}

pub fn open(listed: &Process) -> Option<Handle> {
    find(listed.pid)
        .filter(|now| now.started == listed.started)
        .map(Handle)
}

/// Windows has no way to ask, so there it is always forced.
pub fn signal_and_wait(patience: Duration, ending: StopSignal, processes: &[Handle]) -> bool {
    for Handle(opened) in processes {
        let signal = |it: &sysinfo::Process| {
            (ending == StopSignal::Terminate)
                .then(|| it.kill_with(Signal::Term))
                .flatten()
                .unwrap_or_else(|| it.kill())
        };
        with(opened.pid, ProcessRefreshKind::nothing(), |now| {
            now.start_time() == opened.started && signal(now)
        });
    }
    let deadline = Instant::now() + patience;
    while processes
        .iter()
        .filter_map(|Handle(opened)| open(opened))
        .any(|Handle(now)| !now.has_ended)
    {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(LOOK_AGAIN);
    }
    true
}

fn listed(which: ProcessesToUpdate, wanted: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, false, wanted.without_tasks());
    Some(system)
}

fn with<T>(
    pid: u32,
    wanted: ProcessRefreshKind,
    look: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    listed(ProcessesToUpdate::Some(&[pid]), wanted)?
        .process(pid)
        .map(look)
}

fn of(process: &sysinfo::Process) -> Process {
    Process {
        pid: process.pid().as_u32(),
        parent: process.parent().map_or(0, Pid::as_u32),
        name: process.name().to_string_lossy().into_owned(),
        started: process.start_time(),
        has_ended: process.status() == ProcessStatus::Zombie,
    }
}
