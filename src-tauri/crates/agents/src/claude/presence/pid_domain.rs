//! Finds the process behind a registry entry that was written in a container or on another machine.
//!
//! An entry's pid means something only in its `pidDomain`, which on Linux is `linux:<machine id>:<pid namespace>`.

use std::time::{Duration, UNIX_EPOCH};

use smoor_system::containers;
use smoor_system::processes::{self, Process};

/// How long Claude Code can take from the start of its process to the start time that it announces.
const STARTUP_TIME: Duration = Duration::from_secs(10);

/// What an entry says about the process that wrote it.
pub(super) struct Author<'a> {
    pub domain: &'a str,
    pub pid: u32,
    /// In clock ticks since its machine booted.
    pub start_ticks: Option<u64>,
    pub started_at_ms: Option<u64>,
}

pub(super) enum Search {
    /// The process runs in a container on this machine, and has this pid outside it.
    Found(u32),
    Ended,
    /// The process cannot be seen from here, so it must be assumed to be running.
    OutOfSight,
}

/// Whether the pids of `domain` are not those that Smoor sees.
pub(super) fn is_foreign(domain: &str) -> bool {
    match (parse(domain), containers::own_namespace()) {
        (Some((machine, namespace)), Some(own)) => {
            namespace != own || containers::machine_id().is_some_and(|own| own != machine)
        }
        (Some(_), None) => true,
        (None, own) => own.is_some() && !domain.starts_with("linux"),
    }
}

impl Author<'_> {
    pub(super) fn search(&self) -> Search {
        let Some(start_ticks) = self.start_ticks else {
            return Search::OutOfSight;
        };
        let is_author = |process: &Process| {
            process.started == start_ticks
                && !process.has_ended
                && containers::inner_pid(process.pid) == Some(self.pid)
        };
        match processes::all().into_iter().find(is_author) {
            Some(process) => Search::Found(process.pid),
            None if containers::sees_all_processes() && self.ran_on_this_machine(start_ticks) => {
                Search::Ended
            }
            None => Search::OutOfSight,
        }
    }

    /// A container usually has a machine id of its own, but its clock ticks count from this machine's boot.
    fn ran_on_this_machine(&self, start_ticks: u64) -> bool {
        let Some((machine, namespace)) = parse(self.domain) else {
            return false;
        };
        if containers::own_namespace().as_deref() == Some(namespace) {
            // The outermost namespace has the same name on every machine, so this is no container.
            return false;
        }
        containers::machine_id().as_deref() == Some(machine)
            || self
                .startup_time(start_ticks)
                .is_some_and(|time| time < STARTUP_TIME)
    }

    fn startup_time(&self, started: u64) -> Option<Duration> {
        let announced = UNIX_EPOCH.checked_add(Duration::from_millis(self.started_at_ms?))?;
        // The conversion to a time multiplies the ticks, and the entry can hold any number.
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

/// The machine id and the namespace of a Linux domain.
fn parse(domain: &str) -> Option<(&str, &str)> {
    domain.strip_prefix("linux:")?.split_once(':')
}
