//! Scheduled prompts. A resume sets a session's own going again, from the tool calls that made
//! them. A project's run in any process that is started in its folder, at once if they are overdue.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;
use smoor_core::conversation::headline;

use super::chain::LinkId;
use crate::ScheduledPrompt;
use crate::claude::transcript::{Block, Record};

/// For versions that did not record it.
const USUAL_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
const OF_THE_PROJECT: &str = ".claude/scheduled_tasks.json";

#[derive(Default)]
pub(super) struct Timers {
    /// By the id of the call, the prompt that it schedules, or `None` if it deletes one.
    calls: HashMap<String, Option<String>>,
    /// A timer's id, and what it is from that link on.
    changes: Vec<(LinkId, String, Option<ScheduledPrompt>)>,
}

/// As a call, a result, a compaction or the project's file describes it. Times are in milliseconds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    id: String,
    prompt: String,
    recurring: bool,
    durable: bool,
    created_at: Option<i64>,
    max_age_ms: Option<i64>,
    next_fire_at: Option<i64>,
}

#[derive(Deserialize)]
struct Tasks {
    #[serde(rename = "type")]
    kind: Option<String>,
    tasks: Vec<Task>,
}

impl Timers {
    pub(super) fn add(&mut self, link: LinkId, record: &Record, blocks: &[Block]) {
        let task = |json: Option<&RawValue>| serde_json::from_str::<Task>(json?.get()).ok();
        let written = || record.timestamp.as_ref()?.parse().ok();
        for block in blocks {
            match (block.name.as_deref(), block.id.clone(), &block.tool_use_id) {
                (Some("CronCreate"), Some(id), _) => {
                    self.calls
                        .insert(id, Some(task(block.input).unwrap_or_default().prompt));
                }
                (Some("CronDelete"), Some(id), _) => drop(self.calls.insert(id, None)),
                (_, _, Some(call)) => {
                    if let Some(prompt) = self.calls.remove(call)
                        && let Some(task) =
                            task(record.tool_use_result).filter(|task| !task.durable)
                    {
                        let timer = prompt.map(|prompt| ScheduledPrompt {
                            prompt,
                            expires_at: task.expires_at(written()),
                        });
                        self.changes.push((link, task.id, timer));
                    }
                }
                _ => {}
            }
        }
        let carried = record
            .attachment
            .map(RawValue::get)
            .filter(|json| json.contains("session_cron_carry"));
        let carried = carried.and_then(|json| serde_json::from_str::<Tasks>(json).ok());
        for task in carried
            .filter(|it| it.kind.as_deref() == Some("session_cron_carry"))
            .into_iter()
            .flat_map(|it| it.tasks)
        {
            // Only its creation says when a single run is due.
            let earlier = self
                .changes
                .iter()
                .find(|(_, id, _)| *id == task.id)
                .and_then(|(.., timer)| timer.clone());
            let timer = earlier.unwrap_or_else(|| ScheduledPrompt {
                expires_at: task.expires_at(written()),
                prompt: task.prompt.clone(),
            });
            self.changes.push((link, task.id, Some(timer)));
        }
    }

    pub(super) fn pending(&self, sent: &[bool]) -> Vec<ScheduledPrompt> {
        let on_path = self.changes.iter().filter(|(link, ..)| sent[*link]);
        let latest: BTreeMap<&String, &Option<ScheduledPrompt>> =
            on_path.map(|(_, id, timer)| (id, timer)).collect();
        latest.into_values().flatten().cloned().collect()
    }
}

impl Task {
    fn expires_at(&self, written: Option<Timestamp>) -> Timestamp {
        let time = |milliseconds: Option<i64>| Timestamp::from_millisecond(milliseconds?).ok();
        let life = self
            .max_age_ms
            .map_or(USUAL_LIFE, SignedDuration::from_millis);
        let of_age = || time(self.created_at).or(written)?.checked_add(life).ok();
        time(self.next_fire_at)
            .filter(|_| !self.recurring)
            .or_else(of_age)
            .unwrap_or(Timestamp::MAX)
    }
}

pub(crate) fn foresee(own: &[ScheduledPrompt], folder: &Path, now: Timestamp) -> Vec<String> {
    let own = own.iter().filter(|timer| timer.expires_at > now);
    let mut work: Vec<_> = own
        .map(|timer| format!("the scheduled prompt \"{}\"", headline(&timer.prompt)))
        .collect();
    let path = folder.join(OF_THE_PROJECT);
    let read = || {
        io::Result::<Tasks>::Ok(serde_json::from_str(
            fs::read_to_string(&path)?.trim_start_matches('\u{feff}'),
        )?)
    };
    match read() {
        Ok(Tasks { tasks, .. }) => work.extend(tasks.iter().map(|task| {
            format!(
                "the scheduled prompt \"{}\" in {OF_THE_PROJECT}",
                headline(&task.prompt)
            )
        })),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
        Err(error) => work.push(format!(
            "whatever is in {}, which cannot be read ({error})",
            path.display()
        )),
    }
    work
}
