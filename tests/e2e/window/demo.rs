//! `smoor --demo`, in a home that has no agent.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_testkit::{
    DemoTour, Desktop, Home, Signal, Window, eventually, is_alive, poll_until, signal,
};

use super::{ENTER, card, drag_card, open_session};
use crate::rig::SMOOR;

const SCRIPTED_REPLY: &str = "my replies are scripted";

/// Returns the demo's temporary home folders that exist.
fn demo_homes(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.path("tmp")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_str().unwrap().contains("smoor-demo-"))
        .collect()
}

/// Runs `smoorctl` against the demo's engine, and returns its JSON output.
async fn smoorctl(home: &Home, arguments: &[&str]) -> Value {
    let mut command = home.command(Path::new(SMOOR).with_file_name("smoorctl"));
    command.env("SMOOR_HOME", &demo_homes(home)[0]);
    let output = command.arg("--json").args(arguments).output();
    let output = eventually("smoorctl", output).await.unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Ends the app with a signal, and asserts that no process or folder of the demo remains.
async fn assert_leaves_nothing(home: &Home, window: &Window, ending: Signal) {
    assert_eq!(demo_homes(home).len(), 1);
    let processes = window.processes();
    signal(processes[0], ending);
    poll_until("every process of the demo to end", async || {
        (!processes.iter().copied().any(is_alive)).then_some(())
    })
    .await;
    assert_eq!(demo_homes(home), Vec::<PathBuf>::new());
}

#[tokio::test]
async fn the_demo_can_be_used_without_an_agent_and_leaves_nothing_behind() {
    let mut home = Home::empty();
    let private = home.write("private/projects/shop/notes.jsonl", "private");
    home.set("CLAUDE_CONFIG_DIR", home.path("private"));
    home.set("SMOOR_HOME", home.path("private"));
    let demo = DemoTour::start(&mut home, Path::new(SMOOR), "Adwaita").await;
    let window = &demo.window;
    window.shows("[data-demo]", "This is a demo").await;
    window.shows("[data-column=closed] h2", "24").await;

    let blocked = demo.session_id("flaky checkout").await;
    window
        .click(&format!("{} button", card("live", &blocked)), "Allow")
        .await;
    window
        .shows(&card("idle", &blocked), "passed twenty times")
        .await;

    let failed = demo.session_id("jobs in Postgres").await;
    window
        .click(&format!("{} button", card("idle", &failed)), "Continue")
        .await;
    window
        .shows(&card("idle", &failed), "runs on Postgres")
        .await;

    let parked = demo.session_id("Review the auth refactor").await;
    drag_card(window, &parked, "parked", "idle", "Drop to wake").await;
    window.shows(&card("idle", &parked), "").await;

    let closed = demo.session_id("Stop sending receipts").await;
    window
        .click(&format!("{} button", card("closed", &closed)), "Restore")
        .await;
    window.shows(&card("idle", &closed), "").await;
    open_session(window, &closed).await;
    window.type_into("textarea", &format!("Hello{ENTER}")).await;
    window.shows("main", SCRIPTED_REPLY).await;

    let mut outside = home.command(Path::new(SMOOR).with_file_name("smoorctl"));
    outside
        .env("SMOOR_HOME", &demo_homes(&home)[0])
        .args(["new", "--agent", "claude", "--worktree", "--cwd"])
        .arg(home.path("private/projects/shop"))
        .arg("Hello");
    let refused = eventually("smoorctl", outside.output()).await.unwrap();
    let reason = String::from_utf8_lossy(&refused.stderr);
    assert!(reason.contains("only in its own folders"), "{refused:?}");

    assert_leaves_nothing(&home, window, Signal::TERM).await;
    let own_files: BTreeSet<_> = ["private", ".config", ".local", ".cache"]
        .into_iter()
        .filter(|folder| home.path(folder).exists())
        .flat_map(|folder| home.files(folder))
        .collect();
    let welcome_marker = home.path(Desktop::WELCOME_MARKER);
    assert_eq!(own_files, BTreeSet::from([private, welcome_marker]));
}

#[tokio::test]
async fn the_stand_in_plays_both_agents_and_its_transcripts_pass_the_proof() {
    let mut home = Home::empty();
    let demo = DemoTour::start(&mut home, Path::new(SMOOR), "Adwaita").await;
    let run = async |arguments: &[&str]| smoorctl(&home, arguments).await;
    let assert_replies = async |arguments: &[&str], expected: &str| {
        let session = run(arguments).await;
        let reply = session["last_reply"].as_str().unwrap_or_default();
        assert!(reply.contains(expected), "{arguments:?}: {session:#}");
        // A session is parked only if its transcript passes the proof.
        let id = session["id"].as_str().unwrap();
        assert_eq!(run(&["park", id]).await["state"], "parked");
    };

    let command = demo.session_id("flaky checkout").await;
    assert_replies(&["answer", &command, "deny", "--wait"], "I have stopped").await;
    let edit = demo.session_id("losing cents").await;
    assert_replies(&["answer", &edit, "allow", "--wait"], "exact to the cent").await;
    let question = demo.session_id("expiring certificates").await;
    assert_replies(
        &["answer", &question, "Europe", "--wait"],
        "new certificates",
    )
    .await;

    for (agent, title) in [
        ("claude", "Profile the importer"),
        ("codex", "Move invoices"),
    ] {
        let working = demo.session_id(title).await;
        for part in ["[data-now]", ".cost"] {
            let selector = format!("{} {part}", card("live", &working));
            let before = demo.window.shows(&selector, "").await;
            poll_until(&format!("a change of {selector}"), async || {
                (demo.window.shows(&selector, "").await != before).then_some(())
            })
            .await;
        }
        assert_eq!(run(&["interrupt", &working]).await["in_turn"], false);
        assert_eq!(run(&["park", &working]).await["state"], "parked");
        assert_replies(&["send", &working, "Hello", "--wait"], SCRIPTED_REPLY).await;

        let project = demo_homes(&home)[0].join("code/shop");
        let folder = project.to_str().unwrap();
        let new = [
            "new",
            "--agent",
            agent,
            "--cwd",
            folder,
            "--worktree",
            "--wait",
            "Hi",
        ];
        assert_replies(&new, SCRIPTED_REPLY).await;
    }
    assert_leaves_nothing(&home, &demo.window, Signal::KILL).await;
}
