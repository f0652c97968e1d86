//! Claude Code's side of the differential tests: writing conversations, and resuming copies of
//! them.

use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use smoor_testkit::{Reply, eventually};

use super::{Case, File, PROBE};
use crate::rig::Rig;

const ID: &str = "0c1a0de0-0000-4000-8000-000000000000";

/// Makes Claude Code write conversations with plain turns, a tool call, parallel calls beside text,
/// a subagent, and a compaction in the middle.
pub(super) async fn conversations() -> Vec<Case> {
    let rig = Rig::new().await;
    let text = |text: &str| Reply::Text(text.to_owned());
    let say = |marker: &str| Reply::bash(&format!("echo MK{marker}Z; echo MK$((1{marker}))Z"));
    let subagent = json!({"description": "MK13Z", "prompt": "part", "run_in_background": false});
    rig.model.on("part", text("MK14Z"));
    let turns = [
        ("MK01Z", None, "MK02Z"),
        ("MK03Z", Some(say("04")), "MK05Z"),
        ("/compact", None, "MK06Z"),
        (
            "MK07Z",
            Some(Reply::Several(vec![text("MK08Z"), say("09"), say("10")])),
            "MK11Z",
        ),
        ("MK12Z", Some(Reply::call("Agent", subagent)), "MK15Z"),
        ("MK16Z", None, "MK17Z"),
    ];
    let mut cases = Vec::new();
    for (id, turns) in [
        (ID.to_owned(), &turns.to_vec()),
        (
            ID.replace("8000", "9000"),
            &[&turns[..2], &turns[3..]].concat(),
        ),
    ] {
        for (index, (prompt, first, last)) in turns.iter().enumerate() {
            if let Some(first) = first {
                rig.model.on(prompt, first.clone());
            }
            rig.model.set_default_reply(text(last));
            let opening = if index == 0 {
                "--session-id"
            } else {
                "--resume"
            };
            assert!(run(&rig, &[prompt, opening, &id, "--allowedTools=Bash,Agent"]).await);
        }
        let path = rig.home.transcript(&id);
        let text = spread(&std::fs::read_to_string(&path).unwrap());
        assert_eq!(text.contains("compact_boundary"), cases.is_empty());
        cases.push(Case {
            files: vec![File {
                id,
                place: ".claude/projects/shop/{id}.jsonl".into(),
                text,
            }],
        });
    }
    cases
}

/// Returns what a resume sends to the model, or `None` if Claude Code refuses to resume. The resume
/// does not change the file.
pub(super) async fn sent(rig: &Rig, id: &str) -> Option<String> {
    let probe = format!("{PROBE} {id}");
    run(
        rig,
        &[
            &probe,
            "--resume",
            id,
            "--fork-session",
            "--no-session-persistence",
        ],
    )
    .await;
    Some(rig.model.take_requests(&probe).pop()?.conversation())
}

async fn run(rig: &Rig, arguments: &[&str]) -> bool {
    let mut claude = rig.home.command(rig.home.path("bin/claude"));
    claude
        .arg("-p")
        .args(arguments)
        .current_dir(&rig.project)
        .stdin(Stdio::null());
    eventually("Claude Code", claude.output())
        .await
        .unwrap()
        .status
        .success()
}

/// Spreads a transcript's timestamps apart. Claude Code bridges a broken link between records that
/// are under 5 s apart, which is rare with a real model.
fn spread(text: &str) -> String {
    let later = |(index, line): (usize, &str)| {
        let Some(time) = line.parse::<Value>().unwrap()["timestamp"]
            .as_str()
            .map(str::to_owned)
        else {
            return line.to_owned();
        };
        let earlier = time.parse::<Timestamp>().unwrap()
            + SignedDuration::from_secs(20 * index as i64 - 86_400);
        line.replace(&time, &format!("{earlier:.3}"))
    };
    text.split_inclusive('\n').enumerate().map(later).collect()
}
