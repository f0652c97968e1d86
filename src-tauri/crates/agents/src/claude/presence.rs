//! Which conversations are open. Claude Code holds no lock and resumes one twice without a word,
//! but each of its processes writes `sessions/<pid>.json`.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde::Deserialize;
use smoor_core::SessionId;
use smoor_core::session::{Activity, ActivitySource, Attention, Holder, Location};
use smoor_system::processes::{self, Process};

use super::background::Jobs;
use super::pid_domain::{self, Author, Search};
use crate::common::json::Integer;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Announcement {
    session_id: SessionId,
    proc_start: Option<String>,
    started_at: Option<Integer>,
    pid_domain: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
    /// The background job that this process runs.
    job_id: Option<String>,
    /// The background job to which this terminal has handed its session. The other fields are no longer updated.
    parked_job_id: Option<String>,
    /// The daemon keeps this process ready for a future job. It has no conversation.
    #[serde(default)]
    spare: bool,
}

/// An announcement whose process is running, or may be.
struct Living {
    pid: Option<u32>,
    location: Location,
    announcement: Announcement,
}

pub(super) fn holders(folder: &Path, jobs: &Jobs) -> io::Result<Vec<Holder>> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let mut living = Vec::new();
    for file in files {
        living.extend(living_author(&file?.path())?);
    }

    let holder = |session, process: &Living, activity| Holder {
        agent: super::ID.into(),
        session,
        pid: process.pid,
        location: process.location.clone(),
        activity_source: ActivitySource::Reported(activity),
    };
    let is_running = |job: &String| {
        living
            .iter()
            .any(|other| other.announcement.job_id.as_ref() == Some(job))
    };
    let mut holders = Vec::new();
    for process @ Living { announcement, .. } in &living {
        // A terminal holds a session that it has handed over only until the job's process has started.
        if announcement
            .parked_job_id
            .as_ref()
            .is_none_or(|job| !is_running(job) && jobs.is_taking_over(job))
        {
            holders.push(holder(
                announcement.session_id.clone(),
                process,
                announcement.activity(),
            ));
        }
    }
    // A job holds the session that it continues too. What the job is doing shows under its own id.
    for process @ Living { announcement, .. } in &living {
        if let Some(job) = &announcement.job_id
            && let Some(predecessor) = jobs.predecessor(job, &announcement.session_id)
            && holders.iter().all(|holder| holder.session != predecessor)
        {
            holders.push(holder(predecessor, process, Activity::Idle));
        }
    }
    Ok(holders)
}

/// A killed process leaves its file behind, and its pid may have been used again.
fn living_author(path: &Path) -> io::Result<Option<Living>> {
    let Some(pid) = pid_in_name(path) else {
        return Ok(None);
    };
    let local = processes::find(pid).filter(|process| !process.has_ended);
    let announcement = match read(path) {
        // An unreadable leftover, such as one of another user's, must not hide the other sessions.
        Err(_) if local.is_none() => None,
        announcement => announcement?,
    };
    let Some(announcement) = announcement.filter(|announcement| !announcement.spare) else {
        return Ok(None);
    };
    let (pid, location) = if let Some(author) = announcement.foreign_author(pid) {
        match author.search() {
            Search::Found(outer_pid) => (Some(outer_pid), Location::Container),
            Search::OutOfSight => (
                None,
                Location::Remote {
                    entry: path.to_owned(),
                },
            ),
            Search::Ended => return Ok(None),
        }
    } else if local
        .is_some_and(|process| is_author(&process, path, announcement.proc_start.as_deref()))
    {
        (
            Some(pid),
            announcement
                .job_id
                .clone()
                .map_or(Location::Local, |job| Location::Daemon { job }),
        )
    } else {
        return Ok(None);
    };
    Ok(Some(Living {
        pid,
        location,
        announcement,
    }))
}

/// The `.key` files beside the announcements are credentials, and have no pid by this rule.
fn pid_in_name(path: &Path) -> Option<u32> {
    path.file_name()?
        .to_str()?
        .strip_suffix(".json")?
        .parse()
        .ok()
}

impl Announcement {
    fn activity(&self) -> Activity {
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

    fn foreign_author(&self, pid: u32) -> Option<Author<'_>> {
        Some(Author {
            domain: self
                .pid_domain
                .as_deref()
                .filter(|domain| pid_domain::is_foreign(domain))?,
            pid,
            start_ticks: self
                .proc_start
                .as_ref()
                .and_then(|ticks| ticks.parse().ok()),
            started_at_ms: self.started_at.map(|time| time.0),
        })
    }
}

/// Any ending but a kill removes the file, and a `/clear` puts another session in it.
pub(super) fn was_left_behind(folder: &Path, holder: &Holder) -> bool {
    let names_session = |path: &Path| {
        let Ok(Some(announcement)) = read(path) else {
            return false;
        };
        announcement.session_id == holder.session && announcement.parked_job_id.is_none()
    };
    if holder.location == Location::Container {
        // The file is named after the pid inside the container.
        let mut paths = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path());
        return paths.any(|path| pid_in_name(&path).is_some() && names_session(&path));
    }
    holder
        .pid
        .is_some_and(|pid| names_session(&folder.join(format!("{pid}.json"))))
}

/// The form of `procStart` is known for Linux alone. Elsewhere, one that started after the last write is another.
fn is_author(process: &Process, file: &Path, announced_start: Option<&str>) -> bool {
    if cfg!(target_os = "linux") {
        announced_start.is_none_or(|announced| announced == process.started.to_string())
    } else {
        processes::started_at(process) <= file.metadata().and_then(|file| file.modified()).ok()
    }
}

/// The file is rewritten in place, so a read can catch it half written.
fn read(path: &Path) -> io::Result<Option<Announcement>> {
    for _ in 0..5 {
        match fs::read(path).map(|bytes| serde_json::from_slice(&bytes)) {
            Ok(Ok(announcement)) => return Ok(Some(announcement)),
            Ok(Err(_)) => thread::sleep(Duration::from_millis(10)),
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::process;

    use serde_json::json;

    use super::*;

    fn holders_with(name: &str, proc_start: u64) -> Vec<Holder> {
        let folder = tempfile::tempdir().unwrap();
        let announcement = json!({
            "sessionId": "s", "procStart": proc_start.to_string(), "status": "waiting", "waitingFor": "permission prompt",
        });
        fs::write(folder.path().join(name), announcement.to_string()).unwrap();
        holders(folder.path(), &Jobs::in_home(folder.path())).unwrap()
    }

    #[test]
    fn a_living_process_holds_its_session() {
        let (pid, started) = (
            process::id(),
            processes::find(process::id()).unwrap().started,
        );
        let activity_source = ActivitySource::Reported(Activity::Waiting(Attention::Permission));
        let holder = Holder {
            agent: "claude".into(),
            session: "s".into(),
            pid: Some(pid),
            location: Location::Local,
            activity_source,
        };
        assert_eq!(holders_with(&format!("{pid}.json"), started), [holder]);
    }

    #[test]
    fn a_spare_process_holds_nothing_and_a_terminal_that_handed_its_session_over_leaves_nothing_behind()
     {
        let (folder, pid) = (tempfile::tempdir().unwrap(), process::id());
        let (location, activity_source) = (
            Location::Daemon { job: "j".into() },
            ActivitySource::Reported(Activity::Idle),
        );
        let holder = Holder {
            agent: "claude".into(),
            session: "s".into(),
            pid: Some(pid),
            location,
            activity_source,
        };
        let announce = |announcement: serde_json::Value| {
            fs::write(
                folder.path().join(format!("{pid}.json")),
                announcement.to_string(),
            )
            .unwrap();
            holders(folder.path(), &Jobs::in_home(folder.path())).unwrap()
        };
        assert_eq!(
            announce(json!({"sessionId": "s", "jobId": "j"})),
            std::slice::from_ref(&holder)
        );
        assert!(was_left_behind(folder.path(), &holder));
        assert_eq!(
            announce(json!({"sessionId": "s", "jobId": "j", "spare": true})),
            []
        );
        assert_eq!(announce(json!({"sessionId": "s", "parkedJobId": "j"})), []);
        assert!(!was_left_behind(folder.path(), &holder));
    }

    #[test]
    fn every_kind_of_waiting_needs_the_user() {
        let activity = |reason: &str| {
            let announcement = json!({"sessionId": "s", "status": "waiting", "waitingFor": reason});
            serde_json::from_value::<Announcement>(announcement)
                .unwrap()
                .activity()
        };
        for reason in ["permission prompt", "sandbox request", "worker request"] {
            assert_eq!(activity(reason), Activity::Waiting(Attention::Permission));
        }
        for reason in ["input needed", "dialog open", "something new"] {
            assert_eq!(activity(reason), Activity::Waiting(Attention::Question));
        }
    }

    #[test]
    fn a_reused_pid_a_dead_one_and_a_key_file_hold_nothing() {
        let (pid, started) = (
            process::id(),
            processes::find(process::id()).unwrap().started,
        );
        assert_eq!(holders_with(&format!("{pid}.json"), started - 1), []);
        assert_eq!(holders_with("2147483647.json", started), []);
        assert_eq!(holders_with(&format!("{pid}.key"), started), []);
    }
}
