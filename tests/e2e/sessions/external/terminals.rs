//! Sessions that run in a terminal or in tmux.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Focus;
use smoor_core::session::{Attention, State};
use smoor_testkit::{Reply, Tmux, is_alive, poll_until};

use super::is;
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_session_that_a_terminal_opens_during_its_restore_is_left_to_the_terminal() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let real = rig.home.path("bin/claude").canonicalize().unwrap();
    let slow = format!(
        "echo $$ > started; until [ -e go ]; do sleep 0.05; done; exec {} \"$@\"",
        real.display()
    );
    rig.home.script("slow", &slow);
    rig.configure("agents.claude.path = \"~/slow\"");
    let engine = rig.serve().await;
    let overtake = async {
        rig.read_pid_file("started").await;
        let claude = rig.open_elsewhere(past.id()).await;
        rig.home.write("shop/go", "");
        claude
    };
    let restore = ["restore", past.id()];
    let (message, claude) = tokio::join!(rig.refused("already_open", &restore), overtake);
    assert_says(&message, &[&claude.pid().to_string()]);
    assert_eq!(
        (engine.children(), rig.show(past.id()).await.pid),
        (vec![], Some(claude.pid()))
    );
}

#[tokio::test]
async fn focus_selects_its_tmux_pane_or_says_where_it_runs() {
    let rig = Rig::new().await;
    let (in_tmux, piped) = (rig.save_transcript(&["one"]), rig.save_transcript(&["two"]));
    rig.home.skip_onboarding(&rig.project);
    let terminal = Tmux::run(
        &rig.home,
        &rig.project,
        &["claude", "--resume", in_tmux.id()],
    )
    .await;
    terminal.shows("ONE").await;
    terminal.command(["new-window", "sleep 600"]).await;
    poll_until("its sign", async || {
        rig.show(in_tmux.id()).await.external.then_some(())
    })
    .await;
    assert_eq!(
        rig.json::<Focus>(0, &["focus", in_tmux.id()])
            .await
            .pane
            .unwrap(),
        "0:0.0"
    );
    let shown = rig.run(&["show", in_tmux.id()]).await.stdout;
    assert_says(&shown, &["in tmux, 0:0.0"]);
    assert_eq!(rig.show(piped.id()).await.tmux_pane, None);
    assert_eq!(
        terminal.command(["display-message", "-p", "#I"]).await,
        "0\n"
    );

    rig.refused("not_external", &["focus", piped.id()]).await;
    let claude = rig.open_elsewhere(piped.id()).await;
    assert_says(
        &rig.run(&["focus", piped.id()]).await.stdout,
        &[&format!("process {}", claude.pid())],
    );
}

#[tokio::test]
async fn a_terminal_in_a_tmux_server_that_a_hosted_agent_started_outlives_that_agent() {
    let rig = Rig::new().await;
    let own = rig.save_transcript(&["mine"]);
    rig.home.install("tmux");
    rig.home.skip_onboarding(&rig.project);
    let _engine = rig.serve().await;
    rig.model.on(
        "open",
        Reply::bash("tmux -S ~/tmux.sock new-session -d 'echo $$ > server; exec sleep 600'"),
    );
    let hosted = rig.start("open").await.id;
    rig.session(&["answer", hosted.as_str(), "--wait", "allow"])
        .await;
    let neighbour = rig.read_pid_file("server").await;
    let tmux = async |arguments: &[&str]| {
        rig.home
            .command(rig.home.path("bin/tmux"))
            .args(["-S", "tmux.sock"])
            .args(arguments)
            .status()
            .await
            .unwrap()
    };
    tmux(&[
        "new-window",
        "-c",
        rig.project.to_str().unwrap(),
        "env",
        "-u",
        "CLAUDECODE",
        "-u",
        "CLAUDE_CODE_CHILD_SESSION",
        "claude",
        "--resume",
        own.id(),
    ])
    .await;
    let terminal = rig
        .wait_for_session(own.id(), is(State::Idle))
        .await
        .pid
        .unwrap();

    rig.session(&["park", hosted.as_str()]).await;
    let are_alive = [terminal, neighbour].map(is_alive);
    tmux(&["kill-server"]).await;
    assert_eq!(are_alive, [true; 2]);
}

#[tokio::test]
async fn what_was_said_in_a_second_process_is_not_lost_to_the_first() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start_with("claude", "one").await.id.to_string();
    let mut other = rig.open_elsewhere(&id).await;
    rig.wait_for_session(&id, |session| session.error.is_some())
        .await;
    other
        .write_line(r#"{"type": "user", "message": {"role": "user", "content": "two"}}"#)
        .await;
    while !other.read_line().await.contains(r#""type":"result""#) {}
    other.terminate().await;

    rig.send(&id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_turn_that_fails_in_a_terminal_is_marked_as_an_error() {
    // The turn waits in a command until Smoor has seen it, and its next request then fails.
    const WAIT: &str = "until [ -e done ]; do sleep 0.1; done";
    let cases = [
        (
            &[
                "claude",
                "--allowedTools=Bash",
                "--permission-mode=manual",
                "fail",
            ][..],
            Reply::bash(WAIT),
        ),
        (
            &["codex", "--no-daemon", "fail"],
            Reply::script(
                "exec_command",
                json!({"cmd": WAIT, "yield_time_ms": 30_000}),
            ),
        ),
    ];
    for (command, call) in cases {
        let rig = Rig::with_codex().await;
        rig.home.skip_onboarding(&rig.project);
        let _engine = rig.serve().await;
        rig.model.on("fail", call);
        rig.model
            .set_default_reply(Reply::BadRequest("the moon is full".into()));
        let _terminal = Tmux::run(&rig.home, &rig.project, command).await;
        let live = rig
            .wait_for_board("the turn to begin", |board| {
                let mut sessions = board.sessions.values();
                sessions
                    .find(|session| session.external && session.in_turn)
                    .cloned()
            })
            .await;

        rig.home.write("shop/done", "");
        let failed = rig
            .wait_for_session(live.id.as_str(), |session| {
                session.attention == Some(Attention::Error)
            })
            .await;
        assert_says(&failed.error.unwrap(), &["the moon is full"]);
    }
}

#[tokio::test]
async fn a_terminal_with_a_background_shell_is_live_and_one_with_a_dialog_needs_the_user() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    rig.home.skip_onboarding(&rig.project);
    let _engine = rig.serve().await;
    rig.model.on(
        "serve",
        Reply::in_background("claude", "until [ -e done ]; do sleep 0.1; done"),
    );
    let command = [
        "claude",
        "--allowedTools=Bash",
        "--permission-mode=manual",
        "--resume",
        past.id(),
        "serve",
    ];
    let terminal = Tmux::run(&rig.home, &rig.project, &command).await;
    let session = rig
        .wait_for_session(past.id(), |session| session.background > 0)
        .await;
    assert_eq!(
        (session.state, session.external, session.in_turn),
        (State::Live, true, false)
    );

    terminal.enter("/model").await;
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Question)
    })
    .await;
    terminal.dismiss("Select model").await;
    rig.home.write("shop/done", "");
    rig.wait_for_session(past.id(), is(State::Idle)).await;
}
