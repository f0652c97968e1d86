//! The released interface: the JSON fields, error codes and exit codes that scripts depend on, and
//! how `smoorctl` works with an engine of another version. Fields may be added, but never changed.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::PROTOCOL;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::ScriptedEngine;
use crate::rig::{Rig, assert_says};

/// Asserts that `actual` has every field of `expected`. It may have other fields too.
#[track_caller]
fn assert_fields(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} of {actual:#}");
    }
}

#[tokio::test]
async fn each_reply_keeps_its_fields() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let prefix = &past.id()[..8];
    let session = json!({
        "id": past.id(), "agent": "claude", "title": "one", "cwd": rig.project,
        "model": "claude-opus-5-6", "state": "closed", "hosted": false, "pid": null,
        "attention": null, "prompts": [], "verdict": null,
        "last_activity": "2026-03-01T12:00:02Z", "cost_usd": 0.044,
        "closed": {"at": "2026-03-01T12:00:02Z", "cause": "found"},
    });
    assert_fields(&rig.json(0, &["show", prefix]).await, session);
    let verdict = json!({
        "restorable": true, "reason": null, "message": "1 turn, verified",
        "notes": [], "remedies": [],
    });
    assert_fields(&rig.json(0, &["check", prefix]).await, verdict);
    let verdict =
        json!({"restorable": false, "reason": "folder_missing", "remedies": ["choose_folder"]});
    assert_fields(
        &rig.json(3, &["check", prefix, "--cwd", "nowhere"]).await,
        verdict,
    );

    let row = json!({
        "agent": "claude", "key": "2026-03-01", "model": "claude-opus-5-6",
        "input": 1000, "output": 2000, "cache_read": 0, "cache_write_5m": 0, "cache_write_1h": 0,
        "requests": 1, "cost_usd": 0.044,
    });
    assert_fields(
        &rig.json::<Value>(0, &["spend", "--by", "day"]).await[0],
        row,
    );
    let hit = json!({"id": past.id(), "agent": "claude", "title": "one", "snippet": "one ONE"});
    assert_fields(&rig.json::<Value>(0, &["search", "one"]).await[0], hit);
    let entry = json!({"role": "user", "text": "one", "at": "2026-03-01T12:00:01Z"});
    assert_fields(&rig.json::<Value>(0, &["log", prefix]).await[0], entry);

    let _engine = rig.serve().await;
    assert_fields(
        &rig.json::<Value>(0, &["status"]).await["pool"],
        json!({"used": 0, "cap": 16, "waiting": 0}),
    );
}

#[tokio::test]
async fn errors_have_their_exit_codes_and_json_may_follow_the_command() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    for id in [
        "aaaaaaaa-0000-4000-8000-000000000001",
        "aaaaaaaa-0000-4000-8000-000000000002",
    ] {
        rig.home
            .write(format!(".claude/projects/p/{id}.jsonl"), "damaged\n");
    }
    let cases = [
        (&["show", "bbbb", "--json"][..], 1, "not_found"),
        (&["show", "aaaa", "--json"], 1, "ambiguous"),
        (&["ls", "--state", "asleep", "--json"], 2, "usage"),
        (&["park", "aaaa", "--json"], 3, "not_running"),
    ];
    for (command, exit, code) in cases {
        let output = rig.run(command).await;
        let error = serde_json::from_str::<Value>(&output.stdout).unwrap()["error"].take();
        assert_eq!(
            (output.code, &error["code"], error["message"].is_string()),
            (exit, &json!(code), true)
        );
    }
}

#[tokio::test]
async fn the_socket_needs_no_handshake_and_answers_each_line_even_after_an_invalid_one() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let mut socket = BufReader::new(UnixStream::connect(rig.socket()).await.unwrap());
    let mut ask = async |request: &str| {
        socket
            .write_all(format!("{request}\n").as_bytes())
            .await
            .unwrap();
        serde_json::from_str::<Value>(&(&mut socket).lines().next_line().await.unwrap().unwrap())
            .unwrap()
    };
    assert_eq!(ask("not JSON").await["error"]["code"], "usage");
    assert_eq!(ask(r#"{"type": "list"}"#).await["ok"][0]["id"], past.id());
    let untrusted = json!({"type": "new", "agent": "claude", "cwd": "~/shop", "text": "hi"});
    assert_fields(
        &ask(&untrusted.to_string()).await["error"],
        json!({"code": "folder_untrusted", "remedies": ["trust_folder"]}),
    );
    assert_eq!(
        ask(r#"{"type": "hello"}"#).await["ok"],
        json!({"version": env!("CARGO_PKG_VERSION"), "protocol": 1})
    );
    assert_eq!(ask(r#"{"type": "watch"}"#).await["ok"]["snapshot"], true);
}

#[tokio::test]
async fn smoorctl_shows_and_passes_on_values_from_a_newer_engine() {
    let rig = Rig::new().await;
    rig.save_transcript(&["one"]);
    let mut sessions: Value = rig.json(0, &["ls"]).await;
    sessions[0]["state"] = "hibernating".into();
    sessions[0]["closed"]["cause"] = "archived".into();
    sessions[0]["later_field"] = true.into();
    let error = json!({"code": "too_sleepy", "message": "Try tomorrow.", "remedies": []});
    let replies = json!({
        "hello": {"ok": {"version": "9.0.0", "protocol": PROTOCOL}},
        "list": {"ok": sessions},
        "park": {"error": error},
    });
    let engine = ScriptedEngine::start(&rig, replies);

    let table = rig.run(&["ls"]).await;
    let listed: Value = rig.json(0, &["ls"]).await;
    let parked: Value = rig.json(1, &["park", "a"]).await;
    engine.stop().await;

    assert_eq!(table.code, 0);
    assert_says(&table.stdout, &["one", "unknown"]);
    assert_eq!(listed, sessions);
    assert_eq!(parked["error"], error);
}

#[tokio::test]
async fn smoorctl_explains_an_engine_from_before_the_handshake() {
    let rig = Rig::new().await;
    let engine = ScriptedEngine::start(&rig, json!({"list": {"ok": []}}));
    let listed: Value = rig.json(1, &["ls"]).await;
    engine.stop().await;

    assert_eq!(listed["error"]["code"], "incompatible_version");
    assert_says(
        listed["error"]["message"].as_str().unwrap(),
        &["0.1.0", "Quit the running Smoor"],
    );
}
