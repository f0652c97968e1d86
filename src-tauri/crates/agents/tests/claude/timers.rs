//! Which scheduled prompts a resume would set going.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, TranscriptVerdict};
use smoor_testkit::Transcript;

use crate::claude;
use crate::proof::{prove, turns};

const DAY: i64 = 86_400_000;

fn day(days: i64) -> Timestamp {
    "2026-03-01T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_millis(days * DAY)
}

fn calling(transcript: Transcript, tool: &str, outcome: Value) -> Transcript {
    let id = format!("{tool}{}", outcome["id"]);
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id}]});
    let call =
        json!([{"type": "tool_use", "id": id, "name": tool, "input": {"prompt": outcome["id"]}}]);
    transcript
        .reply_line(&id, call)
        .link(json!({"type": "user", "message": result, "toolUseResult": outcome}))
}

fn work(transcript: &Transcript, folder: &Path, days: i64) -> Vec<String> {
    let TranscriptVerdict::Verified(_, needs) = prove(transcript.text()) else {
        panic!()
    };
    let work = claude()
        .verifier()
        .pending_work_on_resume(&"s".into(), &needs, folder, day(days))
        .unwrap();
    work.iter()
        .map(|work| work.split('"').nth(1).unwrap_or(work).to_owned())
        .collect()
}

#[test]
fn a_timer_counts_until_it_lapses_or_is_deleted() {
    let outcomes = [
        json!({"id": "month", "recurring": true, "maxAgeMs": 30 * DAY}),
        json!({"id": "once", "nextFireAt": day(2).as_millisecond()}),
        json!({"id": "week", "recurring": true}),
        json!("Error: denied"),
    ];
    let set = outcomes
        .into_iter()
        .fold(turns(&["one"]), |transcript, outcome| {
            calling(transcript, "CronCreate", outcome)
        });
    let by_day = [1, 3, 8, 31].map(|days| work(&set, Path::new("/nowhere"), days).join(" "));
    assert_eq!(by_day, ["month once week", "month week", "month", ""]);
    assert_eq!(
        work(
            &calling(set, "CronDelete", json!({"id": "month"})),
            Path::new("/nowhere"),
            3
        ),
        ["week"]
    );
}

#[test]
fn after_a_compaction_only_those_count_that_it_carried_over() {
    let set = calling(
        turns(&["one"]),
        "CronCreate",
        json!({"id": "old", "recurring": true}),
    )
    .compaction("so far", &[]);
    assert_eq!(work(&set, Path::new("/nowhere"), 1), [""; 0]);
    let carried = json!({"type": "session_cron_carry", "tasks": [{"id": "old", "prompt": "old", "recurring": true}]});
    assert_eq!(
        work(
            &set.link(json!({"type": "attachment", "attachment": carried})),
            Path::new("/nowhere"),
            1
        ),
        ["old"]
    );
}

#[test]
fn a_projects_own_count_for_every_session_in_it() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join(".claude")).unwrap();
    for (text, expected) in [
        (r#"{"tasks": []}"#, ""),
        (r#"{"tasks": [{"prompt": "nightly"}]}"#, "nightly"),
        ("{", "whatever"),
    ] {
        fs::write(project.path().join(".claude/scheduled_tasks.json"), text).unwrap();
        assert_eq!(
            work(&turns(&["one"]), project.path(), 1)
                .concat()
                .split(' ')
                .next(),
            Some(expected)
        );
    }
}

#[test]
fn a_single_run_that_is_carried_over_still_lapses_when_it_is_due() {
    let set = calling(
        turns(&["one"]),
        "CronCreate",
        json!({"id": "once", "nextFireAt": day(2).as_millisecond()}),
    );
    let carried =
        json!({"type": "session_cron_carry", "tasks": [{"id": "once", "prompt": "once"}]});
    let compacted = set
        .compaction("so far", &[])
        .link(json!({"type": "attachment", "attachment": carried}));
    assert_eq!(
        [1, 2].map(|days| work(&compacted, Path::new("/nowhere"), days).len()),
        [1, 0]
    );
}
