//! Scheduled prompts, which make a resumed session send requests without a message from the user.
//!
//! A resume restores the session's own scheduled prompts from the tool calls that created them. A
//! project's scheduled prompts are in a file in its folder. They run in any process that starts in
//! that folder, at once if they are overdue.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;
use smoor_core::conversation::headline;

use super::chain::LinkId;
use super::path::ResumePath;
use crate::ScheduledPrompt;
use crate::claude::transcript::{Block, Record};
use crate::common::json::strip_byte_order_mark;

/// How long a scheduled prompt lasts, for versions of Claude Code that did not record this.
const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The file of a project's scheduled prompts, relative to the project's folder.
const PROJECT_FILE: &str = ".claude/scheduled_tasks.json";
/// The type of the attachment with which a compaction carries scheduled prompts over.
const CARRY_OVER_TYPE: &str = "session_cron_carry";

/// Every creation and deletion of a scheduled prompt in a transcript.
#[derive(Default)]
pub(super) struct ScheduleLog {
    /// The tool calls that create or delete a scheduled prompt and whose result has not been seen
    /// yet, by call id.
    pending_calls: HashMap<String, ScheduleCall>,
    changes: Vec<ScheduleChange>,
}

enum ScheduleCall {
    Create { prompt: String },
    Delete,
}

struct ScheduleChange {
    /// The record that creates or deletes the scheduled prompt. The change counts only if a resume
    /// loads that record.
    link: LinkId,
    job_id: String,
    /// The scheduled prompt after the change, or `None` if it was deleted.
    prompt: Option<ScheduledPrompt>,
}

/// A scheduled prompt as a call, a result, a compaction or a project's file describes it. Each has
/// only some of the fields. Times are in milliseconds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JobFields {
    id: String,
    prompt: String,
    recurring: bool,
    /// Whether the scheduled prompt is saved in a file of the project, and so does not belong to
    /// the session.
    durable: bool,
    created_at: Option<i64>,
    max_age_ms: Option<i64>,
    next_fire_at: Option<i64>,
}

/// A list of scheduled prompts, as a compaction carries them over or as a project's file stores
/// them.
#[derive(Deserialize)]
struct JobList {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "tasks")]
    jobs: Vec<JobFields>,
}

impl ScheduleLog {
    /// Records any scheduled prompt that a transcript record creates or deletes. `blocks` is the
    /// content of the record's message.
    pub(super) fn add(&mut self, link: LinkId, record: &Record, blocks: &[Block]) {
        for block in blocks {
            match (block.name.as_deref(), &block.id, &block.tool_use_id) {
                (Some("CronCreate"), Some(call_id), _) => {
                    let prompt = JobFields::parse(block.input).unwrap_or_default().prompt;
                    self.pending_calls
                        .insert(call_id.clone(), ScheduleCall::Create { prompt });
                }
                (Some("CronDelete"), Some(call_id), _) => {
                    self.pending_calls
                        .insert(call_id.clone(), ScheduleCall::Delete);
                }
                (_, _, Some(call_id)) => self.add_result(link, record, call_id),
                _ => {}
            }
        }
        for job in carried_over_jobs(record) {
            self.add_carried_over(link, record, job);
        }
    }

    /// Returns the scheduled prompts that a resume along `path` would start again, unless they have
    /// expired by then.
    pub(super) fn still_scheduled(&self, path: &ResumePath) -> Vec<ScheduledPrompt> {
        let mut latest = BTreeMap::new();
        for change in &self.changes {
            if path.is_sent(change.link) {
                latest.insert(&change.job_id, &change.prompt);
            }
        }
        latest.into_values().flatten().cloned().collect()
    }

    fn add_result(&mut self, link: LinkId, record: &Record, call_id: &str) {
        let Some(call) = self.pending_calls.remove(call_id) else {
            return;
        };
        let Some(job) = JobFields::parse(record.tool_use_result).filter(|job| !job.durable) else {
            return;
        };
        let prompt = match call {
            ScheduleCall::Create { prompt } => Some(ScheduledPrompt {
                prompt,
                expires_at: job.expires_at(record.time()),
            }),
            ScheduleCall::Delete => None,
        };
        self.changes.push(ScheduleChange {
            link,
            job_id: job.id,
            prompt,
        });
    }

    fn add_carried_over(&mut self, link: LinkId, record: &Record, job: JobFields) {
        // Only the record of its creation says when a prompt that runs once is due.
        let creation = self.changes.iter().find(|change| change.job_id == job.id);
        let as_created = creation.and_then(|change| change.prompt.clone());
        let prompt = as_created.unwrap_or_else(|| ScheduledPrompt {
            expires_at: job.expires_at(record.time()),
            prompt: job.prompt.clone(),
        });
        self.changes.push(ScheduleChange {
            link,
            job_id: job.id,
            prompt: Some(prompt),
        });
    }
}

impl JobFields {
    fn parse(json: Option<&RawValue>) -> Option<Self> {
        serde_json::from_str(json?.get()).ok()
    }

    /// Returns when a scheduled prompt expires: when it is due if it runs once, and otherwise at
    /// the end of its lifetime. If neither time is known, the prompt is assumed never to expire.
    fn expires_at(&self, recorded_at: Option<Timestamp>) -> Timestamp {
        let to_time = |milliseconds: Option<i64>| Timestamp::from_millisecond(milliseconds?).ok();
        if !self.recurring
            && let Some(due_at) = to_time(self.next_fire_at)
        {
            return due_at;
        }
        let lifetime = self
            .max_age_ms
            .map_or(DEFAULT_LIFETIME, SignedDuration::from_millis);
        let created_at = to_time(self.created_at).or(recorded_at);
        created_at
            .and_then(|created_at| created_at.checked_add(lifetime).ok())
            .unwrap_or(Timestamp::MAX)
    }
}

/// Describes each scheduled prompt that a resume in `folder` would start: those of the session that
/// have not expired, and all those of the project.
pub(super) fn describe_pending(
    session_prompts: &[ScheduledPrompt],
    folder: &Path,
    now: Timestamp,
) -> Vec<String> {
    let describe = |prompt: &str| format!("the scheduled prompt \"{}\"", headline(prompt));
    let mut work: Vec<String> = session_prompts
        .iter()
        .filter(|scheduled| scheduled.expires_at > now)
        .map(|scheduled| describe(&scheduled.prompt))
        .collect();
    let path = folder.join(PROJECT_FILE);
    match read_project_jobs(&path) {
        Ok(jobs) => {
            for job in jobs {
                work.push(format!("{} in {PROJECT_FILE}", describe(&job.prompt)));
            }
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
        Err(error) => work.push(format!(
            "any scheduled prompts in {}, which cannot be read ({error})",
            path.display()
        )),
    }
    work
}

fn read_project_jobs(path: &Path) -> io::Result<Vec<JobFields>> {
    let text = fs::read_to_string(path)?;
    let list: JobList = serde_json::from_str(strip_byte_order_mark(&text))?;
    Ok(list.jobs)
}

fn carried_over_jobs(record: &Record) -> Vec<JobFields> {
    // Most attachments are large and are about something else, so they are not parsed.
    if let Some(attachment) = record.attachment.map(RawValue::get)
        && attachment.contains(CARRY_OVER_TYPE)
        && let Ok(list) = serde_json::from_str::<JobList>(attachment)
        && list.kind.as_deref() == Some(CARRY_OVER_TYPE)
    {
        return list.jobs;
    }
    Vec::new()
}
