//! Sessions that the user has moved to Claude Code's background daemon.
//!
//! The daemon goes on with the conversation as a job, under a new session id, and writes that
//! session's transcript only at its first turn. The old transcript ends with a `continued-in` record.
//! Claude Code would resume the old id without a word, and so run the conversation twice.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use serde::Deserialize;
use smoor_core::SessionId;
use walkdir::WalkDir;

use super::transcript::Kind;
use crate::common::json;

/// How much of a transcript's end is searched. Only bookkeeping follows a `continued-in` record.
const END_BYTES: u64 = 256 << 10;
/// Allows for file systems with coarse modification times.
const TIME_TOLERANCE: Duration = Duration::from_secs(5);

/// The background jobs of one home.
#[derive(Debug)]
pub(super) struct Jobs {
    folder: PathBuf,
    projects: PathBuf,
    /// By a job's session, the transcript that it continues. A search lists every transcript, so it is made once.
    predecessors: Mutex<HashMap<SessionId, Option<PathBuf>>>,
}

/// The file `jobs/<job>/state.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    created_at: Option<Timestamp>,
    /// Claude Code removes this after the job's first turn.
    moved_from_session_id: Option<SessionId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: Kind,
    continued_in_session_id: Option<SessionId>,
}

impl Jobs {
    pub(super) fn in_home(home: &Path) -> Self {
        Self {
            folder: home.join("jobs"),
            projects: home.join("projects"),
            predecessors: Mutex::default(),
        }
    }

    /// Whether the job was moved from a terminal and has not finished a turn yet.
    pub(super) fn is_taking_over(&self, job: &str) -> bool {
        self.state(job)
            .is_some_and(|state| state.moved_from_session_id.is_some())
    }

    /// The session whose conversation `job` continues as `session`, unless that has since gone on by itself.
    pub(super) fn predecessor(&self, job: &str, session: &SessionId) -> Option<SessionId> {
        let mut known = self
            .predecessors
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(session) {
            let state = self.state(job)?;
            let found = self.search(session, state.created_at);
            if found.is_none() && state.moved_from_session_id.is_some() {
                // The terminal has yet to write its record.
                return state.moved_from_session_id;
            }
            known.insert(session.clone(), found);
        }
        let transcript = known
            .get(session)?
            .as_ref()
            .filter(|path| continued_in(path).as_ref() == Some(session))?;
        transcript.file_stem()?.to_str().map(SessionId::from)
    }

    fn state(&self, job: &str) -> Option<State> {
        serde_json::from_slice(&fs::read(self.folder.join(job).join("state.json")).ok()?).ok()
    }

    /// The record was written when the job was created, so no transcript that is older needs to be opened.
    fn search(&self, successor: &SessionId, created_at: Option<Timestamp>) -> Option<PathBuf> {
        let since_epoch = created_at.and_then(|time| Duration::try_from(time.as_duration()).ok());
        let earliest = since_epoch
            .and_then(|time| UNIX_EPOCH.checked_add(time.saturating_sub(TIME_TOLERANCE)));
        let files = WalkDir::new(&self.projects)
            .min_depth(2)
            .max_depth(2)
            .follow_links(true)
            .into_iter()
            .flatten();
        files
            .filter(|file| {
                file.file_type().is_file()
                    && file
                        .path()
                        .extension()
                        .is_some_and(|ending| ending == "jsonl")
            })
            .filter(|file| {
                file.metadata()
                    .is_ok_and(|metadata| metadata.modified().ok() >= earliest)
            })
            .map(walkdir::DirEntry::into_path)
            .find(|path| continued_in(path).as_ref() == Some(successor))
    }
}

/// The session that continues this transcript, if the transcript has had no reply since it was handed over.
pub(super) fn continued_in(transcript: &Path) -> Option<SessionId> {
    let end = read_end(transcript).ok()?;
    let mut records = end
        .rsplit(|&byte| byte == b'\n')
        .filter_map(|line| json::parse_object::<Record>(line, &mut String::new()));
    records
        .find(|record| record.kind == Kind::Assistant || record.continued_in_session_id.is_some())?
        .continued_in_session_id
}

fn read_end(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut end) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(END_BYTES),
    ))?;
    file.take(END_BYTES).read_to_end(&mut end)?;
    Ok(end)
}
