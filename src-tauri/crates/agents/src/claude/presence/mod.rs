//! Finds the Claude Code processes that have a conversation open.
//!
//! Claude Code holds no lock on a conversation, and will resume one in two processes at once
//! without a warning. But each process keeps an entry in a registry, the folder `<home>/sessions`.
//! Smoor reads those entries and checks that the process behind each is still running.

mod jobs;
mod pid_domain;
mod registry;

use std::io;
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_core::session::{Activity, ActivitySource, Holder};

use self::jobs::BackgroundJobs;
use self::registry::RunningProcess;
use super::ID;
use super::layout::ClaudeLayout;
use crate::{HomeLayout, PresenceDetector};

/// The [`PresenceDetector`] of one Claude Code home.
#[derive(Debug)]
pub(super) struct ClaudePresence {
    registry_folder: PathBuf,
    layout: ClaudeLayout,
    jobs: BackgroundJobs,
}

impl ClaudePresence {
    pub(super) fn new(home: &Path) -> Self {
        let layout = ClaudeLayout::new(home);
        Self {
            registry_folder: home.join("sessions"),
            jobs: BackgroundJobs::new(home.join("jobs"), layout.projects_folder().to_owned()),
            layout,
        }
    }

    /// Whether a Claude Code process still has open the session that its registry entry names. A
    /// terminal that has handed its session to a background job has the session open only until the
    /// job's process has started.
    fn holds_own_session(&self, process: &RunningProcess, all: &[RunningProcess]) -> bool {
        let Some(job) = &process.entry.parked_job_id else {
            return true;
        };
        let has_job_started = all
            .iter()
            .any(|other| other.entry.job_id.as_ref() == Some(job));
        !has_job_started && self.jobs.is_taking_over(job)
    }
}

impl PresenceDetector for ClaudePresence {
    fn folder(&self) -> PathBuf {
        self.registry_folder.clone()
    }

    fn holders(&self) -> io::Result<Vec<Holder>> {
        let processes = registry::running_processes(&self.registry_folder)?;
        let mut holders = Vec::new();
        for process in &processes {
            if self.holds_own_session(process, &processes) {
                let session = process.entry.session_id.clone();
                holders.push(holder(session, process, process.entry.activity()));
            }
        }
        // A job also holds the session that it continues. Its activity shows under its own session.
        for process in &processes {
            if let Some(job) = &process.entry.job_id
                && let Some(predecessor) = self.jobs.predecessor(job, &process.entry.session_id)
                && holders.iter().all(|holder| holder.session != predecessor)
            {
                holders.push(holder(predecessor, process, Activity::Idle));
            }
        }
        Ok(holders)
    }

    fn was_killed(&self, holder: &Holder) -> bool {
        registry::has_leftover_entry(&self.registry_folder, holder)
    }

    fn is_continued_elsewhere(&self, id: &SessionId) -> bool {
        let transcripts = |id: &SessionId| self.layout.transcripts(id).unwrap_or_default();
        transcripts(id)
            .iter()
            .filter_map(|transcript| jobs::successor_of(transcript))
            .any(|successor| !transcripts(&successor).is_empty())
    }
}

fn holder(session: SessionId, process: &RunningProcess, activity: Activity) -> Holder {
    Holder {
        agent: ID.into(),
        session,
        pid: process.pid,
        location: process.location.clone(),
        activity_source: ActivitySource::Reported(activity),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, process};

    use serde_json::{Value, json};
    use smoor_core::session::{Attention, Location};
    use smoor_system::processes;
    use tempfile::TempDir;

    use super::*;

    /// Creates a Claude Code home whose registry of running processes has one file.
    fn home_with(file_name: &str, entry: &Value) -> (TempDir, ClaudePresence) {
        let home = tempfile::tempdir().unwrap();
        let presence = ClaudePresence::new(home.path());
        fs::create_dir(presence.folder()).unwrap();
        fs::write(presence.folder().join(file_name), entry.to_string()).unwrap();
        (home, presence)
    }

    fn holders_with(file_name: &str, entry: &Value) -> Vec<Holder> {
        let (_home, presence) = home_with(file_name, entry);
        presence.holders().unwrap()
    }

    fn own_file_name() -> String {
        format!("{}.json", process::id())
    }

    fn own_start_time() -> u64 {
        processes::find(process::id()).unwrap().started
    }

    fn own_process_as_holder(location: Location, activity: Activity) -> Holder {
        Holder {
            agent: "claude".into(),
            session: "s".into(),
            pid: Some(process::id()),
            location,
            activity_source: ActivitySource::Reported(activity),
        }
    }

    fn entry_started_at(start_time: u64) -> Value {
        json!({"sessionId": "s", "procStart": start_time.to_string(), "status": "busy"})
    }

    #[test]
    fn a_running_process_holds_its_session() {
        assert_eq!(
            holders_with(&own_file_name(), &entry_started_at(own_start_time())),
            [own_process_as_holder(Location::Local, Activity::Busy)]
        );
    }

    #[test]
    fn a_reused_pid_an_ended_process_and_a_key_file_hold_nothing() {
        let entry = entry_started_at(own_start_time());
        let earlier_entry = entry_started_at(own_start_time() - 1);
        assert_eq!(holders_with(&own_file_name(), &earlier_entry), []);
        assert_eq!(holders_with("2147483647.json", &entry), []);
        assert_eq!(holders_with(&format!("{}.key", process::id()), &entry), []);
    }

    #[test]
    fn a_job_holds_its_session_but_a_standby_process_does_not() {
        let holder = own_process_as_holder(Location::Daemon { job: "j".into() }, Activity::Idle);
        let (_home, presence) =
            home_with(&own_file_name(), &json!({"sessionId": "s", "jobId": "j"}));
        assert!(presence.was_killed(&holder));
        assert_eq!(presence.holders().unwrap(), [holder]);

        let standby = json!({"sessionId": "s", "jobId": "j", "spare": true});
        assert_eq!(holders_with(&own_file_name(), &standby), []);
    }

    #[test]
    fn a_terminal_that_handed_its_session_to_a_job_neither_holds_it_nor_counts_as_killed() {
        let entry = json!({"sessionId": "s", "parkedJobId": "j"});
        let (_home, presence) = home_with(&own_file_name(), &entry);
        assert_eq!(presence.holders().unwrap(), []);
        assert!(!presence.was_killed(&own_process_as_holder(Location::Local, Activity::Idle)));
    }

    #[test]
    fn every_kind_of_waiting_needs_the_user() {
        for (reason, attention) in [
            ("permission prompt", Attention::Permission),
            ("sandbox request", Attention::Permission),
            ("worker request", Attention::Permission),
            ("input needed", Attention::Question),
            ("dialog open", Attention::Question),
            ("something new", Attention::Question),
        ] {
            let entry = json!({"sessionId": "s", "status": "waiting", "waitingFor": reason});
            let expected = own_process_as_holder(Location::Local, Activity::Waiting(attention));
            assert_eq!(holders_with(&own_file_name(), &entry), [expected]);
        }
    }
}
