//! The background engine that a terminal starts: its environment, and how long it runs.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_core::session::State;
use smoor_testkit::{Tmux, wait_until_ended};

use super::Pane;
use crate::rig::{Rig, assert_says};

const PANE_COUNT: usize = 6;

#[tokio::test]
async fn many_terminals_start_one_engine_that_takes_nothing_of_theirs_and_ends_after_them() {
    let rig = Rig::for_terminals().await;
    let past = rig.save_transcript(&["one"]);
    let script = "until [ -e go ]; do sleep 0.02; done
        PROJECT_KEY=secret PATH=$PATH:/project/bin CODEX_HOME=../.codex exec \"$@\" 7>left-open";
    let smoorctl = rig.smoorctl.to_str().unwrap();
    let command = ["sh", "-c", script, "sh", smoorctl, "attach", past.id()];
    let mut panes = Vec::new();
    for _ in 0..PANE_COUNT {
        panes.push(Tmux::run(&rig.home, &rig.project, &command).await);
    }
    rig.home.write("shop/go", "");
    let status = rig.wait_for_board("every pane to attach", |board| {
        let status = board.status.clone()?;
        (status.attached_terminals == PANE_COUNT).then_some(status)
    });
    let engine = status.await.pid;
    assert_eq!(rig.home.engines(), [engine]);
    let log = fs::read_to_string(rig.home.path(".local/share/smoor/smoor.log")).unwrap();
    assert_eq!(log.matches("engine starting").count(), 1);

    let link = |name: &str| fs::read_link(format!("/proc/{engine}/{name}")).unwrap();
    assert_eq!(
        ["cwd", "fd/0", "fd/1", "fd/2"].map(link),
        ["/", "/dev/null", "/dev/null", "/dev/null"].map(PathBuf::from)
    );
    let open_files: Vec<PathBuf> = fs::read_dir(format!("/proc/{engine}/fd"))
        .unwrap()
        .filter_map(|entry| fs::read_link(entry.unwrap().path()).ok())
        .collect();
    assert!(!open_files.contains(&rig.project.join("left-open")));

    rig.wait_for_session(past.id(), super::is_running).await;
    let chat = rig.start("two").await;
    assert_eq!(chat.last_reply.unwrap(), "Reply to: two");
    let environment = fs::read_to_string(format!("/proc/{}/environ", chat.pid.unwrap())).unwrap();
    for of_the_pane in ["PROJECT_KEY", "/project/bin", "TMUX"] {
        assert!(!environment.contains(of_the_pane), "{environment}");
    }
    let codex_home = rig.project.join("../.codex");
    assert_says(
        &environment,
        &[&format!("CODEX_HOME={}\0", codex_home.display())],
    );

    for pane in &panes {
        pane.close().await;
    }
    wait_until_ended("the engine", &[engine]).await;
    let states: Vec<State> = rig
        .list()
        .await
        .iter()
        .map(|session| session.state)
        .collect();
    assert_eq!(states, [State::Parked; 2]);
}

#[tokio::test]
async fn an_engine_that_cannot_start_gives_the_terminal_its_own_error() {
    let rig = Rig::for_terminals().await;
    rig.leaves_damage();
    rig.home.folder(".local/share/smoor/smoor.db");
    let pane = rig.smoorctl_in_lasting_pane(&["run", "claude"]).await;
    pane.shows("smoor.db").await;
    assert_eq!(pane.exit_status().await, 1);
}

#[tokio::test]
async fn quitting_the_app_leaves_an_attached_terminal_working() {
    let mut rig = Rig::for_terminals().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let pane = Pane::run(&rig, "codex").await;
    pane.say("one").await;
    pane.wait_until("the session to be idle", |session| {
        session.state == State::Idle && session.holds.is_empty()
    })
    .await;
    let app = window.app_pid();
    window.screen.request_close().await;
    wait_until_ended("the app", &[app]).await;
    assert_eq!(pane.say("two").await.prompts(), ["one", "two"]);
}
