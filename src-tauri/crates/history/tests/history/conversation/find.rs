//! Finding a text in one conversation, and finding the place of a search hit.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{FindRequest, Found, SearchRequest};
use smoor_testkit::{Rollout, Transcript};

use crate::fixture::Fixture;

async fn find(fixture: &Fixture, agent: &str, id: &str, request: FindRequest) -> Found {
    let history = fixture.history().await;
    let conversations = history.conversations();
    let found = conversations.find(agent.into(), id.into(), &request, Some("/shop".into()));
    found.await.unwrap()
}

fn text(text: &str) -> FindRequest {
    FindRequest {
        text: text.into(),
        ..FindRequest::default()
    }
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!([{"type": "tool_use", "id": id, "name": tool, "input": input}])
}

/// Saves `subagent` as the conversation of the subagent that the call `call` of `parent` started.
fn save_subagent(fixture: &Fixture, parent: &Transcript, call: &str, subagent: &Transcript) {
    let transcript = fixture.home.transcript(parent.id());
    let folder = transcript.with_extension("").join("subagents");
    let text = subagent.text().replace(subagent.id(), parent.id());
    fixture
        .home
        .write(folder.join(format!("agent-{call}x.jsonl")), text);
    let meta = json!({"toolUseId": call}).to_string();
    fixture
        .home
        .write(folder.join(format!("agent-{call}x.meta.json")), meta);
}

#[tokio::test]
async fn only_the_text_that_is_shown_is_counted() {
    let edit = json!({"file_path": "/shop/seal.rs", "old_string": "seal", "new_string": "otter"});
    let hunk = json!({"oldStart": 7, "newStart": 7, "lines": [" seal seal", "-seal", "+otter"]});
    let transcript = Transcript::new("/shop")
        .prompt("a **grey** seal")
        .reply("a **grey** seal, [here](https://seal.example) and [there](/seal)\n```seal\nx\n```")
        .reply_line("1", call("run", "Bash", json!({"command": "feed seal"})))
        .result("run")
        .reply_line("2", call("edit", "Edit", edit))
        .link(json!({
            "type": "user",
            "message": {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "edit", "content": "done"},
            ]},
            "toolUseResult": {"filePath": "/shop/seal.rs", "structuredPatch": [hunk]},
        }));
    let fixture = Fixture::with(&[&transcript]).await;
    let counts = async |wanted| {
        let found = find(&fixture, "claude", transcript.id(), text(wanted)).await;
        found
            .matches
            .iter()
            .map(|row| row.count)
            .collect::<Vec<_>>()
    };
    assert_eq!(counts("SEAL").await, [1, 2, 1, 4]);
    assert_eq!(counts("grey seal").await, [1]);
    assert_eq!(counts("/shop").await, [0; 0]);
}

#[tokio::test]
async fn the_matches_of_nested_subagents_follow_the_calls_that_started_them() {
    let start = |id| call(id, "Agent", json!({"description": "part", "prompt": "go"}));
    let parent = Transcript::new("/shop")
        .prompt("seal")
        .reply_line("1", start("outer"))
        .reply("seal");
    let fixture = Fixture::with(&[&parent]).await;
    let outer = Transcript::new("/shop")
        .reply_line("2", start("inner"))
        .reply("seal seal");
    save_subagent(&fixture, &parent, "outer", &outer);
    save_subagent(
        &fixture,
        &parent,
        "inner",
        &Transcript::new("/shop").reply("seal seal seal"),
    );

    let found = find(&fixture, "claude", parent.id(), text("seal")).await;
    let depths_and_counts: Vec<_> = found
        .matches
        .iter()
        .map(|row| (row.route.len(), row.count))
        .collect();
    assert_eq!(depths_and_counts, [(1, 1), (3, 3), (2, 2), (1, 1)]);
    assert_eq!((found.places.len(), found.best), (3, 2));
}

#[tokio::test]
async fn subagents_in_their_parents_transcript_are_told_apart_by_their_prompts() {
    let start = |id| call(id, "Task", json!({"description": "part", "prompt": id}));
    let aside = |parent: Option<&str>, uuid: &str, text: &str| {
        json!({
            "type": "user", "isSidechain": true, "parentUuid": parent, "uuid": uuid,
            "message": {"role": "user", "content": text},
        })
    };
    let transcript = Transcript::new("/shop")
        .prompt("go")
        .reply_line("1", start("first"))
        .reply_line("1", start("second"))
        .line(aside(None, "b", "second"))
        .line(aside(None, "a", "first"))
        .line(aside(Some("b"), "b2", "seal seal"))
        .line(aside(Some("a"), "a2", "seal"));
    let fixture = Fixture::with(&[&transcript]).await;
    let found = find(&fixture, "claude", transcript.id(), text("seal")).await;
    let rows = found.matches.iter();
    let entries_and_counts: Vec<_> = rows.map(|row| (&*row.route[1].entry, row.count)).collect();
    assert_eq!(entries_and_counts, [("a2:0", 1), ("b2:0", 2)]);
}

#[tokio::test]
async fn a_search_hit_leads_to_its_own_entry_among_similar_ones() {
    let rollout = Rollout::new("/shop")
        .message("user", "title")
        .message("assistant", "the code will verify the tests")
        .message("assistant", "Now I **verify** the\ncode, 数据库 too")
        .message(
            "assistant",
            &format!("walrus {} walrus gull", "and so on ".repeat(50)),
        )
        .message("assistant", "verify that the code and the walrus agree");
    let fixture = Fixture::new().await;
    fixture.home.save_rollout(&rollout);
    let cases = [
        ("verify the code", "verify the code", 0, "Now I"),
        ("数据", "数据", 0, "Now I"),
        ("gull walrus", "walrus", 1, "walrus and"),
        ("on walrus gul", "on walrus gull", 0, "walrus and"),
    ];
    for (query, marked, occurrence, entry_start) in cases {
        let search = SearchRequest {
            text: query.into(),
            ..SearchRequest::default()
        };
        let place = fixture.search(search).await.remove(0).place.unwrap();
        assert_eq!(
            (place.text.as_str(), place.occurrence),
            (marked, occurrence)
        );
        let request = FindRequest {
            whole_words: true,
            fingerprint: Some(place.fingerprint),
            ..text(&place.text)
        };
        let found = find(&fixture, "codex", rollout.id(), request).await;
        let route = found.hit.unwrap();
        assert!(
            found.matches.iter().any(|row| row.route == route),
            "{query}"
        );
        let text = rollout.text();
        let line = text[route[0].offset as usize..].lines().next().unwrap();
        assert!(line.contains(entry_start), "{query}: {line}");
    }
}
