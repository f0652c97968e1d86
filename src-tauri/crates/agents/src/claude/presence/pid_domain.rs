//! Finds the process behind a registry entry that was written in a container or on another machine.
//!
//! An entry's pid has a meaning only in the entry's `pidDomain`. On Linux, a domain is written as
//! `linux:<machine id>:<pid namespace>`.

use std::time::{Duration, UNIX_EPOCH};

use smoor_system::containers;
use smoor_system::processes::{self, Process};

/// The longest that Claude Code is expected to take from the start of its process to the
/// `startedAt` time that it writes to its registry of running processes.
const MAX_STARTUP_TIME: Duration = Duration::from_secs(10);

/// What Claude Code's registry says about a process in a container or on another machine.
pub(super) struct ForeignProcess<'a> {
    pub domain: &'a str,
    pub pid: u32,
    /// When the process started, in clock ticks since its machine booted.
    pub start_ticks: Option<u64>,
    /// When Claude Code finished starting, in milliseconds since the Unix epoch.
    pub started_at_ms: Option<u64>,
}

/// The result of looking for a [`ForeignProcess`] among the processes that Smoor can see.
pub(super) enum ProcessSearch {
    /// The process runs in a container on this machine, and has this pid outside it.
    Found(u32),
    Ended,
    /// The process cannot be seen from here, so it must be assumed to be running.
    NotVisible,
}

/// Whether a registry entry's pid `domain` is another container or machine, whose pids differ from
/// those that Smoor sees.
pub(super) fn is_foreign(domain: &str) -> bool {
    match (parse_linux_domain(domain), containers::own_namespace()) {
        (Some((machine, namespace)), Some(own)) => {
            namespace != own || containers::machine_id().is_some_and(|own| own != machine)
        }
        (Some(_), None) => true,
        (None, own) => own.is_some() && !domain.starts_with("linux"),
    }
}

impl ForeignProcess<'_> {
    pub(super) fn search(&self) -> ProcessSearch {
        let Some(start_ticks) = self.start_ticks else {
            return ProcessSearch::NotVisible;
        };
        let is_same_process = |process: &Process| {
            process.started == start_ticks
                && !process.has_ended
                && containers::inner_pid(process.pid) == Some(self.pid)
        };
        match processes::all().into_iter().find(is_same_process) {
            Some(process) => ProcessSearch::Found(process.pid),
            None if containers::sees_all_processes() && self.ran_on_this_machine(start_ticks) => {
                ProcessSearch::Ended
            }
            None => ProcessSearch::NotVisible,
        }
    }

    /// Whether the process ran in a container on this machine. A container usually has a machine id
    /// of its own, but its clock ticks count from this machine's boot, so the start times then
    /// agree.
    fn ran_on_this_machine(&self, start_ticks: u64) -> bool {
        let Some((machine, namespace)) = parse_linux_domain(self.domain) else {
            return false;
        };
        if containers::own_namespace().as_deref() == Some(namespace) {
            // The outermost namespace has the same name on every machine, so this is no container.
            return false;
        }
        containers::machine_id().as_deref() == Some(machine)
            || self
                .startup_time(start_ticks)
                .is_some_and(|time| time < MAX_STARTUP_TIME)
    }

    /// Returns how long a Claude Code process took from being spawned to its recorded `startedAt`
    /// time, assuming that its start was counted in this machine's clock ticks.
    fn startup_time(&self, started: u64) -> Option<Duration> {
        let announced = UNIX_EPOCH.checked_add(Duration::from_millis(self.started_at_ms?))?;
        // The conversion to a time multiplies the ticks, which could overflow: an entry can hold
        // any number.
        started.checked_mul(1000)?;
        let process = Process {
            pid: self.pid,
            parent: 0,
            name: String::new(),
            started,
            has_ended: true,
        };
        announced
            .duration_since(processes::started_at(&process)?)
            .ok()
    }
}

/// Splits the name of a Linux pid domain into the machine's id and the pid namespace.
fn parse_linux_domain(domain: &str) -> Option<(&str, &str)> {
    domain.strip_prefix("linux:")?.split_once(':')
}
