//! The names, shapes and exit codes that scripts depend on. Fields may be added, but never changed.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::rig::Rig;

#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} of {actual:#}");
    }
}

#[tokio::test]
async fn each_reply_keeps_its_shape() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    let prefix = &past.id()[..8];
    let session = json!({
        "id": past.id(), "agent": "claude", "title": "one", "cwd": rig.project, "model": "claude-opus-5-6",
        "state": "closed", "hosted": false, "pid": null, "attention": null, "prompts": [], "verdict": null,
        "last_activity": "2026-03-01T12:00:02Z", "cost_usd": 0.044,
        "closed": {"at": "2026-03-01T12:00:02Z", "cause": "found"},
    });
    assert_has(&rig.json(0, &["show", prefix]).await, session);
    let verdict = json!({"restorable": true, "reason": null, "message": "1 turn, verified", "notes": [], "remedies": []});
    assert_has(&rig.json(0, &["check", prefix]).await, verdict);
    let verdict =
        json!({"restorable": false, "reason": "folder_missing", "remedies": ["choose_folder"]});
    assert_has(
        &rig.json(3, &["check", prefix, "--cwd", "nowhere"]).await,
        verdict,
    );

    let row = json!({
        "agent": "claude", "key": "2026-03-01", "model": "claude-opus-5-6", "input": 1000, "output": 2000,
        "cache_read": 0, "cache_write_5m": 0, "cache_write_1h": 0, "requests": 1, "cost_usd": 0.044,
    });
    assert_has(
        &rig.json::<Value>(0, &["spend", "--by", "day"]).await[0],
        row,
    );
    let hit = json!({"id": past.id(), "agent": "claude", "title": "one", "snippet": "one ONE"});
    assert_has(&rig.json::<Value>(0, &["search", "one"]).await[0], hit);
    let entry = json!({"role": "user", "text": "one", "at": "2026-03-01T12:00:01Z"});
    assert_has(&rig.json::<Value>(0, &["log", prefix]).await[0], entry);

    let _engine = rig.serve().await;
    assert_has(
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
async fn the_socket_answers_a_line_with_a_line_even_after_a_bad_one() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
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
    assert_eq!(ask("hello").await["error"]["code"], "usage");
    assert_eq!(ask(r#"{"type": "list"}"#).await["ok"][0]["id"], past.id());
    let untrusted = json!({"type": "new", "agent": "claude", "cwd": "~/shop", "text": "hi"});
    assert_has(
        &ask(&untrusted.to_string()).await["error"],
        json!({"code": "folder_untrusted", "remedies": ["trust_folder"]}),
    );
    assert_eq!(ask(r#"{"type": "watch"}"#).await["ok"]["snapshot"], true);
}
