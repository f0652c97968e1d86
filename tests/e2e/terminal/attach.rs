//! `smoorctl attach`, and the state in which each way of leaving a session leaves the terminal.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_core::session::{Interface, State, TurnOutcome};
use smoor_testkit::{ModelRequest, Reply, Signal, Tmux, signal, wait_until_ended};

use super::{Pane, is_running};
use crate::rig::{AGENTS, Rig, assert_says};

/// Attaches to session `$1` from a shell with job control. Whenever `smoorctl` ends or is
/// suspended, the script prints its status and whether the terminal's settings are as before. Enter
/// then continues a suspended `smoorctl`.
const SHELL_SCRIPT: &str = r#"
    printf '\033]2;the shell\033\\'; echo Before; before=$(stty -g)
    report() {
        [ "$(stty -g)" = "$before" ] && which=same || which=other
        echo "Status $1, $which settings"
    }
    set -m
    sh -c 'echo $$ > client; exec "$0" attach "$1"' "$0" "$1"; report $?
    read -r; fg; report $?
    exec sleep 600
"#;

/// Returns the id of a closed session that has had the message "one".
async fn closed_session(rig: &Rig, agent: &str) -> String {
    let id = rig.start_with(agent, "one").await.id.to_string();
    rig.session(&["close", &id]).await;
    id
}

/// Runs [`SHELL_SCRIPT`] in a new pane, and waits until it shows the session's conversation.
async fn attach_from_shell<'a>(rig: &'a Rig, id: &str) -> Pane<'a> {
    rig.home.install("stty");
    let smoorctl = rig.smoorctl.to_str().unwrap();
    let command = ["bash", "-c", SHELL_SCRIPT, smoorctl, id];
    let pane = Pane::showing(rig, Tmux::run(&rig.home, &rig.project, &command).await, id);
    pane.shows("Reply to: one").await;
    pane.wait_until("the agent to run", is_running).await;
    assert_eq!(pane.format("#{alternate_on}").await, "1");
    pane
}

/// Waits until `smoorctl` has returned to the shell with `status`, and checks the terminal's modes.
/// Returns the screen.
async fn assert_back_in_shell(pane: &Tmux<'_>, status: i32) -> String {
    pane.shows(&format!("Status {status}, same settings")).await;
    let modes = "alternate #{alternate_on}, mouse #{mouse_any_flag}#{mouse_sgr_flag}, keypad \
                 #{keypad_flag}#{keypad_cursor_flag}, cursor #{cursor_flag}, wrap #{wrap_flag}, \
                 #{pane_title}";
    assert_eq!(
        pane.format(modes).await,
        "alternate 0, mouse 00, keypad 00, cursor 1, wrap 1, the shell"
    );
    let screen = pane.screen().await;
    assert!(screen.starts_with("Before\n"), "{screen}");
    screen
}

#[tokio::test]
async fn the_detach_key_returns_to_the_shell_and_the_session_keeps_its_screen() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    for (agent, key, settings) in [
        ("claude", "C-\\", ""),
        ("codex", "C-q", "terminal.detach_key = 'ctrl+q'"),
    ] {
        rig.configure(settings);
        let id = closed_session(&rig, agent).await;
        let pane = attach_from_shell(&rig, &id).await;
        let pid = rig.show(&id).await.pid;
        pane.paste("half a thought").await;
        pane.shows("half a thought").await;
        pane.press(key).await;
        let screen = assert_back_in_shell(&pane, 0).await;
        assert_says(&screen, &[&format!("smoorctl attach {id}")]);

        let again = Pane::attach(&rig, &id).await;
        again.shows("half a thought").await;
        again.press("Enter").await;
        again.shows("Reply to: half a thought").await;
        assert_eq!(rig.show(&id).await.pid, pid);
    }
}

#[tokio::test]
async fn ctrl_z_suspends_only_the_client_and_the_agents_exit_ends_it() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    for agent in AGENTS {
        let pane = attach_from_shell(&rig, &closed_session(&rig, agent).await).await;
        pane.press("C-z").await;
        assert_back_in_shell(&pane, 128 + Signal::TSTP.as_raw()).await;
        rig.send(&pane.id, "two").await;

        pane.press("Enter").await;
        pane.shows("Reply to: two").await;
        assert_eq!(pane.say("three").await.prompts(), ["one", "two", "three"]);
        pane.enter("/exit").await;
        let farewell = assert_back_in_shell(&pane, 0).await;
        assert_says(&farewell, &[&format!("smoorctl attach {}", pane.id)]);
        pane.wait_until("the process to end", |session| session.pid.is_none())
            .await;
    }
}

#[tokio::test]
async fn closing_the_pane_or_terminating_the_client_only_detaches() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "So far", ", so good.");
    let id = closed_session(&rig, "claude").await;
    let terminated = attach_from_shell(&rig, &id).await;
    let closed = Pane::attach(&rig, &id).await;
    closed.enter("slow").await;
    closed
        .wait_until("the turn", |session| session.in_turn)
        .await;

    let closed_client = closed.pid().await;
    closed.close().await;
    wait_until_ended("the client", &[closed_client]).await;
    signal(rig.read_pid_file("client").await, Signal::TERM);
    assert_back_in_shell(&terminated, 0).await;

    gate.open();
    let ended = rig.wait_for_session(&id, |session| !session.in_turn).await;
    assert_eq!(ended.last_turn, Some(TurnOutcome::Finished));
    Pane::attach(&rig, &id)
        .await
        .shows("So far, so good.")
        .await;
}

#[tokio::test]
async fn an_engine_that_quits_or_is_killed_leaves_a_sane_terminal_and_a_way_back() {
    let rig = Rig::for_terminals().await;
    let engine = rig.serve().await;
    let id = closed_session(&rig, "claude").await;
    let way_back = format!("smoorctl attach {id}");

    let first = attach_from_shell(&rig, &id).await;
    engine.terminate().await;
    assert_says(&assert_back_in_shell(&first, 1).await, &["quit", &way_back]);

    let engine = rig.serve().await;
    let second = attach_from_shell(&rig, &id).await;
    engine.kill().await;
    assert_says(
        &assert_back_in_shell(&second, 1).await,
        &["lost", &way_back],
    );

    // With no engine running, `attach` starts one.
    let third = Pane::attach(&rig, &id).await;
    assert_eq!(third.say("two").await.prompts(), ["one", "two"]);
}

#[tokio::test]
async fn a_chat_session_switches_when_its_turn_has_ended() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "So far", ", so good.");
    let chat = rig.session(&["new", "--agent", "claude", "slow"]).await;
    let id = chat.id.as_str();
    rig.wait_for_session(id, |session| session.in_turn).await;

    let pane = Pane::showing(&rig, rig.smoorctl_in_pane(&["attach", id]).await, id);
    pane.shows("turn").await;
    let waiting = pane
        .wait_until("the switch", |session| session.next_interface.is_some())
        .await;
    assert_eq!(
        (waiting.interface, waiting.state),
        (Interface::Chat, State::Live)
    );
    gate.open();
    pane.shows("So far, so good.").await;
    assert_eq!(pane.say("two").await.prompts(), ["slow", "two"]);
}

#[tokio::test]
async fn it_refuses_an_external_session_a_pipe_and_the_sessions_own_agent() {
    let rig = Rig::for_terminals().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let external = Tmux::run(&rig.home, &rig.project, &["claude", "--resume", past.id()]).await;
    external.shows("ONE").await;
    rig.wait_for_session(past.id(), |session| session.tmux_pane.is_some())
        .await;
    let refused = rig.smoorctl_in_lasting_pane(&["attach", past.id()]).await;
    refused.shows("in tmux, 0:0.0").await;
    refused.shows("smoorctl adopt").await;
    assert_eq!(refused.exit_status().await, 3);
    assert_eq!(rig.run(&["attach", past.id()]).await.code, 2);

    let allowing_bash = [
        "run",
        "claude",
        "--permission-mode=manual",
        "--allowedTools=Bash",
    ];
    let pane = Pane::start(&rig, &allowing_bash).await;
    let own_terminal = fs::read_link(format!(
        "/proc/{}/fd/0",
        rig.show(&pane.id).await.pid.unwrap()
    ));
    let command = format!(
        "{} attach {} <{terminal} >{terminal}",
        rig.smoorctl.display(),
        pane.id,
        terminal = own_terminal.unwrap().display()
    );
    rig.home.script("bin/attach-self", &command);
    rig.model
        .on("attach to yourself", Reply::bash("attach-self"));
    pane.enter("attach to yourself").await;
    pane.shows("The tool has answered.").await;
    let requests = rig.model.requests();
    let results: String = requests
        .iter()
        .flat_map(ModelRequest::tool_results)
        .collect();
    assert_says(&results, &["from inside a Smoor session"]);
}
