//! Common mistakes, such as a missing agent or folder. Each must be answered with its cause and the
//! next step, and must lose nothing.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_core::session::State;

use crate::rig::{Rig, SMOOR, assert_says};

const NEW: [&str; 4] = ["new", "--agent", "claude", "hello"];

#[tokio::test]
async fn without_claude_code_history_is_shown_and_an_install_needs_no_restart() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    fs::remove_file(rig.home.path("bin/claude")).unwrap();
    let _engine = rig.serve().await;
    for command in [&NEW[..], &["restore", past.id()]] {
        let message = rig.refused("agent_missing", command).await;
        assert_says(
            &message,
            &[
                "Claude Code was not found",
                "npm install -g",
                "\"Claude Code executable\" in Settings",
            ],
        );
    }
    assert_eq!(rig.list().await.len(), 1);

    rig.home.install_claude();
    assert_eq!(
        rig.session(&["restore", past.id()]).await.state,
        State::Idle
    );
}

#[tokio::test]
async fn claude_code_can_be_named_in_the_settings() {
    let rig = Rig::new().await;
    fs::rename(rig.home.path("bin/claude"), rig.home.path("my claude")).unwrap();
    rig.configure("[agents.claude]\npath = \"~/my claude\"\n");
    let _engine = rig.serve().await;
    assert_eq!(
        rig.start("one").await.last_reply.as_deref(),
        Some("Reply to: one")
    );
}

#[tokio::test]
async fn signed_out_nothing_is_started_or_written() {
    let mut rig = Rig::new().await;
    rig.home.unset("ANTHROPIC_API_KEY");
    let past = rig.past_session(&["one"]);
    let _engine = rig.serve().await;
    for command in [&NEW[..], &["restore", past.id()]] {
        assert_says(
            &rig.refused("not_signed_in", command).await,
            &["not signed in", "claude auth login"],
        );
    }
    let states: Vec<_> = rig
        .list()
        .await
        .iter()
        .map(|session| session.state)
        .collect();
    assert_eq!(
        (states, rig.status().await.pool.used),
        (vec![State::Closed], 0)
    );
    assert_eq!(rig.run(&["check", past.id()]).await.code, 0);
}

#[tokio::test]
async fn an_agent_that_will_not_start_is_quoted_and_leaves_no_session() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let pinned = rig.home.path("bin/claude").canonicalize().unwrap();
    fs::remove_file(rig.home.path("bin/claude")).unwrap();
    rig.home.script(
        "bin/claude",
        &format!(
            "exec '{}' \"$@\" --permission-mode=reckless",
            pinned.display()
        ),
    );
    assert_says(
        &rig.refused("agent_refused", &NEW).await,
        &["reckless", "acceptEdits"],
    );
    assert_eq!(
        (rig.list().await, rig.status().await.pool.used),
        (vec![], 0)
    );
}

#[tokio::test]
async fn a_new_session_needs_a_folder_and_a_message() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    assert_says(
        &rig.refused(
            "folder_missing",
            &[&NEW[..], &["--cwd", "nowhere"]].concat(),
        )
        .await,
        &["shop/nowhere"],
    );
    assert_eq!(
        rig.json::<Value>(2, &["new", "--agent", "claude", " \n"])
            .await["error"]["code"],
        "usage"
    );
}

#[tokio::test]
async fn with_no_history_the_list_says_how_to_begin() {
    let rig = Rig::new().await;
    assert_eq!(rig.list().await, []);
    assert_says(
        &rig.run(&["ls"]).await.stdout,
        &["No sessions yet", "smoorctl new"],
    );
}

#[tokio::test]
async fn acting_needs_an_engine() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    for command in [&NEW[..], &["status"], &["restore", past.id()]] {
        assert_says(&rig.refused("not_running", command).await, &["Start Smoor"]);
    }
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_named_and_smoor_still_runs() {
    let rig = Rig::new().await;
    rig.configure("[pool]\nmax_processes = many\n");
    let _engine = rig.serve().await;
    assert_says(
        &rig.run(&["status"]).await.stdout,
        &["config.toml: line 2", "0 of 16"],
    );
}

#[tokio::test]
async fn escape_sequences_in_a_transcript_never_reach_the_terminal() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["wipe\u{1b}[2J it"]);
    for command in [&["ls"][..], &["show", past.id()]] {
        assert_says(&rig.run(command).await.stdout, &["wipe\u{fffd}[2J it"]);
    }
}

#[tokio::test]
async fn with_no_display_the_app_names_the_way_to_run_without_one() {
    let output = Rig::new().await.home.command(SMOOR).output().await.unwrap();
    assert_says(
        &String::from_utf8(output.stderr).unwrap(),
        &["no display", "smoorctl serve"],
    );
    assert_eq!(output.status.code(), Some(1));
}
