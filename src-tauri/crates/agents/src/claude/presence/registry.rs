//! The registry in which each Claude Code process keeps an entry, the file `sessions/<pid>.json`.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde::Deserialize;
use smoor_core::SessionId;
use smoor_core::session::{Activity, Attention, Holder, Location};
use smoor_system::processes::{self, Process};

use super::pid_domain::{self, ForeignProcess, ProcessSearch};
use crate::common::json::Integer;

/// How many times a registry entry is read before it counts as invalid. Claude Code rewrites an
/// entry in place, so a read can catch the entry half written.
const READ_ATTEMPTS: usize = 5;
const READ_RETRY_DELAY: Duration = Duration::from_millis(10);

/// What a Claude Code process says about itself in the registry of running processes in its agent
/// home.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RegistryEntry {
    pub session_id: SessionId,
    /// When the process started, as the operating system counts time.
    proc_start: Option<String>,
    /// When Claude Code finished starting, in milliseconds since the Unix epoch.
    started_at: Option<Integer>,
    pid_domain: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
    /// The background job that this process runs.
    pub job_id: Option<String>,
    /// The background job to which this terminal has handed its session. Once this is set, the
    /// other fields are no longer updated.
    pub parked_job_id: Option<String>,
    /// Whether Claude Code's daemon keeps this process ready for a future background job. Such a
    /// process has no conversation yet.
    #[serde(default, rename = "spare")]
    is_standby: bool,
}

/// A Claude Code process that has a registry entry, and that is running or must be assumed to be.
pub(super) struct RunningProcess {
    /// The pid under which Smoor sees the process, or `None` if Smoor cannot see it.
    pub pid: Option<u32>,
    pub location: Location,
    pub entry: RegistryEntry,
}

impl RegistryEntry {
    pub(super) fn activity(&self) -> Activity {
        match (self.status.as_deref(), self.waiting_for.as_deref()) {
            (Some("busy"), _) => Activity::Busy,
            (Some("shell"), _) => Activity::Background,
            (Some("waiting"), Some("permission prompt" | "sandbox request" | "worker request")) => {
                Activity::Waiting(Attention::Permission)
            }
            (Some("waiting"), _) => Activity::Waiting(Attention::Question),
            _ => Activity::Idle,
        }
    }

    /// Describes the entry's process, if that runs in a container or on another machine.
    fn foreign_process(&self, pid: u32) -> Option<ForeignProcess<'_>> {
        let domain = self.pid_domain.as_deref()?;
        let start_ticks = self.proc_start.as_deref();
        pid_domain::is_foreign(domain).then(|| ForeignProcess {
            domain,
            pid,
            start_ticks: start_ticks.and_then(|ticks| ticks.parse().ok()),
            started_at_ms: self.started_at.map(|time| time.0),
        })
    }

    /// Whether `process` wrote this registry entry, at `path`, rather than only having the same
    /// pid.
    ///
    /// The format of the entry's start time, `procStart`, is known only for Linux. Elsewhere, a
    /// process that started after the entry was last written cannot have written it.
    fn was_written_by(&self, process: &Process, path: &Path) -> bool {
        if cfg!(target_os = "linux") {
            let start = self.proc_start.as_deref();
            start.is_none_or(|start| start == process.started.to_string())
        } else {
            let modified = path.metadata().and_then(|metadata| metadata.modified());
            processes::started_at(process) <= modified.ok()
        }
    }
}

pub(super) fn running_processes(folder: &Path) -> io::Result<Vec<RunningProcess>> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let mut running = Vec::new();
    for file in files {
        running.extend(running_process(&file?.path())?);
    }
    Ok(running)
}

/// Whether an ended process left a registry entry for this session, which means that it was killed.
/// A normal exit removes the entry, and `/clear` changes the entry's session id.
pub(super) fn has_leftover_entry(folder: &Path, holder: &Holder) -> bool {
    let names_session = |path: &Path| match read_entry(path) {
        Ok(Some(entry)) => entry.session_id == holder.session && entry.parked_job_id.is_none(),
        _ => false,
    };
    if holder.location == Location::Container {
        // The file is named after the pid inside the container, which the holder does not have.
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        return files
            .map(|file| file.path())
            .any(|path| pid_in_file_name(&path).is_some() && names_session(&path));
    }
    holder
        .pid
        .is_some_and(|pid| names_session(&folder.join(format!("{pid}.json"))))
}

/// Finds the Claude Code process that wrote the registry entry at `path`. A killed process leaves
/// its entry behind, and its pid may since have been reused.
fn running_process(path: &Path) -> io::Result<Option<RunningProcess>> {
    let Some(pid) = pid_in_file_name(path) else {
        return Ok(None);
    };
    let local_process = processes::find(pid).filter(|process| !process.has_ended);
    let entry = match read_entry(path) {
        Ok(Some(entry)) if !entry.is_standby => entry,
        Err(error) if local_process.is_some() => return Err(error),
        // An unreadable leftover, such as another user's, must not hide the other sessions.
        _ => return Ok(None),
    };
    let (pid, location) = if let Some(foreign) = entry.foreign_process(pid) {
        match foreign.search() {
            ProcessSearch::Found(outer_pid) => (Some(outer_pid), Location::Container),
            ProcessSearch::NotVisible => (None, Location::Remote { entry: path.into() }),
            ProcessSearch::Ended => return Ok(None),
        }
    } else if local_process.is_some_and(|process| entry.was_written_by(&process, path)) {
        match entry.job_id.clone() {
            Some(job) => (Some(pid), Location::Daemon { job }),
            None => (Some(pid), Location::Local),
        }
    } else {
        return Ok(None);
    };
    Ok(Some(RunningProcess {
        pid,
        location,
        entry,
    }))
}

/// The pid in the name of a `.json` file. The `.key` files in the same folder are credentials, and
/// this rule keeps them from ever being opened.
fn pid_in_file_name(path: &Path) -> Option<u32> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".json")?.parse().ok()
}

/// Reads an entry of Claude Code's process registry. Returns `None` if the file is gone, or stays
/// invalid.
fn read_entry(path: &Path) -> io::Result<Option<RegistryEntry>> {
    for _ in 0..READ_ATTEMPTS {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            bytes => bytes?,
        };
        if let Ok(entry) = serde_json::from_slice(&bytes) {
            return Ok(Some(entry));
        }
        thread::sleep(READ_RETRY_DELAY);
    }
    Ok(None)
}
