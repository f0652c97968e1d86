//! A conversation's overview: the cost of each turn, and the files edited.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::{FindRequest, PageSelector};
use smoor_core::conversation::CallKind;
use smoor_testkit::Transcript;

use super::{calls, page};
use crate::fixture::Fixture;

#[tokio::test]
async fn an_overview_has_each_turns_cost_and_the_edits_that_were_made_with_the_subagents() {
    let edit = |id: &str, path: &str| {
        json!([
            {
                "type": "tool_use",
                "id": id,
                "name": "Edit",
                "input": {"file_path": path, "old_string": "a\nb\n", "new_string": "a\nc\nd\n"},
            },
        ])
    };
    let failure = json!([
        {"type": "tool_result", "tool_use_id": "refused", "content": "no", "is_error": true},
    ]);
    let transcript = Transcript::new("/shop")
        .turn("one")
        .prompt("two")
        .reply_line("1", edit("made", "/shop/a"))
        .result("made")
        .reply_line("2", edit("refused", "/shop/b"))
        .link(json!({"type": "user", "message": {"role": "user", "content": failure}}))
        .reply_line(
            "3",
            json!([
                {
                    "type": "tool_use",
                    "id": "sub",
                    "name": "Agent",
                    "input": {"description": "part", "prompt": "go"},
                },
            ]),
        );
    let fixture = Fixture::with(&[&transcript]).await;
    let beside = fixture
        .home
        .transcript(transcript.id())
        .with_extension("")
        .join("subagents");
    let subagent = Transcript::new("/shop")
        .at("2026-03-01T13:00:00Z".parse().unwrap())
        .prompt("a walrus")
        .reply_line("4", edit("own", "/shop/a"))
        .result("own");
    fixture.home.write(
        beside.join("agent-x.jsonl"),
        subagent.text().replace(subagent.id(), transcript.id()),
    );
    fixture
        .home
        .write(beside.join("agent-x.meta.json"), r#"{"toolUseId": "sub"}"#);

    let (history, id) = (fixture.history().await, || transcript.id().into());
    let overview = history
        .conversations()
        .overview("claude".into(), id())
        .await;
    let replies = |prompt| {
        let turn = overview
            .turns
            .iter()
            .find(|turn| turn.entry.starts_with(&transcript.uuid(prompt)))
            .unwrap();
        (turn.cost_usd.unwrap() / Transcript::USD_PER_REPLY).round()
    };
    assert_eq!(
        ([replies("\"one\""), replies("\"two\"")], &overview.prompts),
        ([1.0, 4.0], &vec!["one".into(), "two".into()])
    );
    let files: Vec<_> = overview
        .files
        .iter()
        .map(|file| (file.path.as_str(), file.added, file.removed))
        .collect();
    assert_eq!(files, [("/shop/a", 4, 2)]);

    let request = FindRequest {
        text: "WALRUS".into(),
        ..FindRequest::default()
    };
    let found = history
        .conversations()
        .find("claude".into(), id(), &request, None)
        .await
        .unwrap();
    let there = page(
        &history,
        "claude",
        transcript.id(),
        PageSelector::From(found.places[0].offset),
    )
    .await;
    assert_eq!(calls(&there.entries)[0].kind, CallKind::Subagent);
    assert!(
        history
            .conversations()
            .page(
                "claude".into(),
                id(),
                Some("../x".into()),
                PageSelector::Last
            )
            .await
            .is_err()
    );
}
