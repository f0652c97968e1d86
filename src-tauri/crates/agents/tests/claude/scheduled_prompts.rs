//! Which scheduled prompts a resume would start.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, TranscriptVerdict};
use smoor_testkit::Transcript;

use crate::{claude, prove, turns};

const DAY_MS: i64 = 86_400_000;

/// A folder that has no scheduled prompts of its own.
fn no_project() -> &'static Path {
    Path::new("/nowhere")
}

/// The time this many days after the transcripts were written.
fn day(days: i64) -> Timestamp {
    "2026-03-01T12:00:00Z".parse::<Timestamp>().unwrap()
        + SignedDuration::from_millis(days * DAY_MS)
}

/// Adds a call of a scheduling tool and its result. The scheduled prompt's text is its id.
fn with_call(transcript: Transcript, tool: &str, outcome: Value) -> Transcript {
    let id = format!("{tool}{}", outcome["id"]);
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id}]});
    let call =
        json!([{"type": "tool_use", "id": id, "name": tool, "input": {"prompt": outcome["id"]}}]);
    transcript
        .reply_line(&id, call)
        .link(json!({"type": "user", "message": result, "toolUseResult": outcome}))
}

/// The text of each scheduled prompt that a resume in `folder` would start, this many days after
/// the transcript was written.
fn pending_prompts(transcript: &Transcript, folder: &Path, days: i64) -> Vec<String> {
    let TranscriptVerdict::Verified(_, scheduled) = prove(transcript.text()) else {
        panic!()
    };
    let work = claude()
        .verifier()
        .pending_work_on_resume(&"s".into(), &scheduled, folder, day(days))
        .unwrap();
    work.iter()
        .map(|work| work.split('"').nth(1).unwrap_or(work).to_owned())
        .collect()
}

#[test]
fn a_scheduled_prompt_is_pending_until_it_expires_or_is_deleted() {
    let outcomes = [
        json!({"id": "month", "recurring": true, "maxAgeMs": 30 * DAY_MS}),
        json!({"id": "once", "nextFireAt": day(2).as_millisecond()}),
        json!({"id": "week", "recurring": true}),
        json!("Error: denied"),
    ];
    let transcript = outcomes
        .into_iter()
        .fold(turns(&["one"]), |transcript, outcome| {
            with_call(transcript, "CronCreate", outcome)
        });
    let by_day =
        [1, 3, 8, 31].map(|days| pending_prompts(&transcript, no_project(), days).join(" "));
    assert_eq!(by_day, ["month once week", "month week", "month", ""]);
    assert_eq!(
        pending_prompts(
            &with_call(transcript, "CronDelete", json!({"id": "month"})),
            no_project(),
            3
        ),
        ["week"]
    );
}

#[test]
fn after_a_compaction_only_the_prompts_that_it_carried_over_are_pending() {
    let transcript = with_call(
        turns(&["one"]),
        "CronCreate",
        json!({"id": "old", "recurring": true}),
    )
    .compaction("so far", &[]);
    assert_eq!(pending_prompts(&transcript, no_project(), 1), [""; 0]);
    let carried = json!({
        "type": "session_cron_carry",
        "tasks": [{"id": "old", "prompt": "old", "recurring": true}],
    });
    assert_eq!(
        pending_prompts(
            &transcript.link(json!({"type": "attachment", "attachment": carried})),
            no_project(),
            1
        ),
        ["old"]
    );
}

#[test]
fn a_projects_scheduled_prompts_are_pending_for_every_session_in_it() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join(".claude")).unwrap();
    for (text, expected) in [
        (r#"{"tasks": []}"#, ""),
        (r#"{"tasks": [{"prompt": "nightly"}]}"#, "nightly"),
        ("{", "any"),
    ] {
        fs::write(project.path().join(".claude/scheduled_tasks.json"), text).unwrap();
        assert_eq!(
            pending_prompts(&turns(&["one"]), project.path(), 1)
                .concat()
                .split(' ')
                .next(),
            Some(expected)
        );
    }
}

#[test]
fn a_prompt_that_runs_once_and_is_carried_over_still_expires_when_it_is_due() {
    let transcript = with_call(
        turns(&["one"]),
        "CronCreate",
        json!({"id": "once", "nextFireAt": day(2).as_millisecond()}),
    );
    let carried =
        json!({"type": "session_cron_carry", "tasks": [{"id": "once", "prompt": "once"}]});
    let compacted = transcript
        .compaction("so far", &[])
        .link(json!({"type": "attachment", "attachment": carried}));
    assert_eq!(
        [1, 2].map(|days| pending_prompts(&compacted, no_project(), days).len()),
        [1, 0]
    );
}
