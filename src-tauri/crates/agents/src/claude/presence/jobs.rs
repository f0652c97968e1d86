//! Sessions that the user has moved to Claude Code's background daemon.
//!
//! The daemon continues the conversation as a *job*, under a new session id, and writes the new
//! session's transcript only at its first turn. The old transcript ends with a `continued-in`
//! record. Claude Code would resume the old id without a warning, and so run the conversation
//! twice.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use smoor_core::SessionId;
use walkdir::{DirEntry, WalkDir};

use crate::claude::layout::has_jsonl_extension;
use crate::claude::transcript::RecordType;
use crate::common::json;

/// How many bytes at the end of a transcript are searched for the record that hands the session to
/// a background job. Only small records follow that record.
const TAIL_BYTES: u64 = 256 << 10;
/// How far a file's modification time may be off, on a file system that records coarse times.
const MODIFIED_TIME_TOLERANCE: Duration = Duration::from_secs(5);

/// The sessions that Claude Code's daemon runs as background jobs in one agent home.
#[derive(Debug)]
pub(super) struct BackgroundJobs {
    jobs_folder: PathBuf,
    projects_folder: PathBuf,
    /// The transcript that each job continues, if any, by the job's session id. Finding that
    /// transcript lists every transcript in the home, so the result is cached.
    predecessors: Mutex<HashMap<SessionId, Option<PathBuf>>>,
}

/// The contents of `jobs/<job>/state.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JobState {
    created_at: Option<Timestamp>,
    /// The session that was handed to the job. Claude Code removes this after the job's first turn.
    moved_from_session_id: Option<SessionId>,
}

/// The fields of a transcript record that show whether the session was handed to a job.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HandoverFields {
    #[serde(rename = "type")]
    kind: RecordType,
    continued_in_session_id: Option<SessionId>,
}

impl BackgroundJobs {
    pub(super) fn new(jobs_folder: PathBuf, projects_folder: PathBuf) -> Self {
        Self {
            jobs_folder,
            projects_folder,
            predecessors: Mutex::default(),
        }
    }

    /// Whether the job was handed a session by a terminal and has not finished a turn yet.
    pub(super) fn is_taking_over(&self, job: &str) -> bool {
        self.state(job)
            .is_some_and(|state| state.moved_from_session_id.is_some())
    }

    /// Returns the earlier session whose conversation a background job continues under the id
    /// `session`. Returns `None` if that earlier session has since had a turn of its own.
    pub(super) fn predecessor(&self, job: &str, session: &SessionId) -> Option<SessionId> {
        let mut predecessors = self.predecessors.lock();
        if !predecessors.contains_key(session) {
            let state = self.state(job)?;
            let transcript = self.find_predecessor(session, state.created_at);
            if transcript.is_none() && state.moved_from_session_id.is_some() {
                // The terminal has yet to write its `continued-in` record.
                return state.moved_from_session_id;
            }
            predecessors.insert(session.clone(), transcript);
        }
        let transcript = predecessors.get(session)?.as_ref()?;
        if successor_of(transcript)? != *session {
            return None;
        }
        transcript.file_stem()?.to_str().map(SessionId::from)
    }

    fn state(&self, job: &str) -> Option<JobState> {
        let path = self.jobs_folder.join(job).join("state.json");
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Searches for the transcript of the session that a background job continues as `successor`.
    /// The handover was recorded in that transcript when the job was created, so a transcript that
    /// was last modified earlier is not opened.
    fn find_predecessor(
        &self,
        successor: &SessionId,
        job_created_at: Option<Timestamp>,
    ) -> Option<PathBuf> {
        let earliest = job_created_at
            .and_then(|time| Duration::try_from(time.as_duration()).ok())
            .and_then(|time| UNIX_EPOCH.checked_add(time.saturating_sub(MODIFIED_TIME_TOLERANCE)));
        let is_recent = |file: &DirEntry| {
            let metadata = file.metadata();
            metadata.is_ok_and(|metadata| metadata.modified().ok() >= earliest)
        };
        WalkDir::new(&self.projects_folder)
            .min_depth(2)
            .max_depth(2)
            .follow_links(true)
            .into_iter()
            .flatten()
            .filter(|file| file.file_type().is_file() && has_jsonl_extension(file.path()))
            .filter(is_recent)
            .map(DirEntry::into_path)
            .find(|path| successor_of(path).as_ref() == Some(successor))
    }
}

/// The session that continues this transcript, if the transcript was handed to a job and has had no
/// reply since.
pub(super) fn successor_of(transcript: &Path) -> Option<SessionId> {
    let tail = read_tail(transcript).ok()?;
    tail.rsplit(|&byte| byte == b'\n')
        .filter_map(|line| json::parse_object::<HandoverFields>(line, &mut String::new()))
        .find(|record| {
            record.kind == RecordType::Assistant || record.continued_in_session_id.is_some()
        })?
        .continued_in_session_id
}

fn read_tail(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}
