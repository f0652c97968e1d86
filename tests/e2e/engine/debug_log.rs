//! The log file: what `SMOOR_LOG=debug` adds to it, what it never contains, and its size limit.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_testkit::poll_until;

use crate::rig::{AGENTS, Rig};

const LOG: &str = ".local/share/smoor/smoor.log";
/// The message that the test sends. The simulated model repeats it, so this text is in the reply
/// too.
const PROMPT: &str = "confidential-zebra";

fn read_log(rig: &Rig) -> String {
    fs::read_to_string(rig.home.path(LOG)).unwrap()
}

/// Asserts that the lines about session `id` contain each of `events`, in that order.
#[track_caller]
fn assert_logged_in_order(log: &str, id: &str, events: &[&str]) {
    let mut lines = log.lines().filter(|line| line.contains(id));
    for event in events {
        assert!(
            lines.any(|line| line.contains(event)),
            "{event:?} is missing or out of order for {id} in:\n{log}"
        );
    }
}

#[tokio::test]
async fn the_debug_log_traces_a_turn_and_a_park_without_any_of_their_text() {
    let mut rig = Rig::with_codex().await;
    rig.home.set("SMOOR_LOG", "debug");
    let engine = rig.serve().await;
    let mut ids = Vec::new();
    for agent in AGENTS {
        let id = rig.start_with(agent, PROMPT).await.id.to_string();
        rig.session(&["park", &id]).await;
        rig.send(&id, PROMPT).await;
        rig.session(&["park", &id]).await;
        ids.push(id);
    }
    engine.terminate().await;

    let log = read_log(&rig);
    for id in ids {
        let events = [
            "detail=\"send\"",
            "effect prove",
            "input proof_finished",
            "effect launch",
            "agent process started",
            "detail=\"ready\"",
            "-> live ",
            "transition live -> idle ",
            "detail=\"park\"",
            "effect stop_process",
            "sending SIGTERM",
            "agent process exited",
            "input process_exited",
            "-> parked ",
        ];
        assert_logged_in_order(&log, &id, &events);
    }
    assert!(!log.contains("zebra"), "{log}");
}

#[tokio::test]
async fn by_default_the_log_has_processes_but_no_transitions() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start(PROMPT).await.id;
    engine.terminate().await;

    let log = read_log(&rig);
    let events = [
        "agent process started",
        "sending SIGTERM",
        "agent process exited",
    ];
    assert_logged_in_order(&log, id.as_str(), &events);
    assert!(!log.contains("transition"), "{log}");
}

#[tokio::test]
async fn a_full_log_replaces_the_previous_one_and_the_new_log_is_private() {
    let rig = Rig::new().await;
    let full = "x".repeat(5_000_000);
    rig.home.write(LOG, &full);
    let previous = rig.home.write(format!("{LOG}.1"), "older");
    let _engine = rig.serve().await;

    poll_until("the log to be rotated", async || {
        let is_replaced = fs::read_to_string(&previous).is_ok_and(|text| text == full);
        let is_only_one = !previous.with_extension("2").exists();
        (is_replaced && is_only_one).then_some(())
    })
    .await;
    assert!(
        read_log(&rig)
            .lines()
            .next()
            .unwrap()
            .contains("engine starting")
    );
    let mode = rig.home.path(LOG).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}
