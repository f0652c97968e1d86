//! Codex's real terminal UI as a hosted session, sharing its server with Smoor.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::agent::PromptKind;
use smoor_core::session::{Attention, Hold, State, TurnOutcome};
use smoor_core::tasks::Task;
use smoor_core::warm::PING_TEXT;
use smoor_testkit::{ModelRequest, Reply, wait_until_ended};

use super::{Pane, is_running, request_for};
use crate::rig::Rig;
use crate::spending::budgets::harmless_command;

const APPROVAL: &str = "Would you like to run the following command?";

/// Runs Codex in a pane with these arguments.
async fn run<'a>(rig: &'a Rig, arguments: &[&str]) -> Pane<'a> {
    Pane::start(rig, &[&["run", "codex", "--"], arguments].concat()).await
}

/// Returns the sandbox that Codex has last told the model about.
fn sandbox_of(request: &ModelRequest) -> String {
    let conversation = request.conversation();
    let (_, told) = conversation.rsplit_once("`sandbox_mode` is `").unwrap();
    told.split('`').next().unwrap().to_owned()
}

/// Returns the tables of Codex's settings, but for those in which its UI notes the tips it has shown.
fn settings(rig: &Rig) -> Vec<String> {
    let text = fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
    let tables = text.split("\n[").filter(|table| !table.starts_with("tui"));
    tables.map(|table| table.trim().to_owned()).collect()
}

fn is_at_rest(session: &Session) -> bool {
    is_running(session) && session.state == State::Idle && session.holds.is_empty()
}

fn holds_draft(session: &Session) -> bool {
    session.holds == [Hold::UnsentDraft]
}

async fn wait_for_approval(pane: &Pane<'_>) {
    let is_asking = |session: &Session| {
        let mut prompts = session.prompts.iter();
        prompts.any(|prompt| prompt.kind == PromptKind::Permission)
    };
    pane.wait_until("the approval", is_asking).await;
    pane.shows(APPROVAL).await;
}

/// Waits until the UI, too, has seen the latest turn end. It refuses some commands before that.
async fn shows_end_of_turn(pane: &Pane<'_>) {
    let is_after_last_message = |screen: &str| {
        let last_turn = screen.rsplit('›').nth(1);
        last_turn.is_some_and(|turn| turn.contains("Worked for"))
    };
    pane.wait_for_screen("the end of the turn", is_after_last_message)
        .await;
}

/// Enters a slash command, and follows the process to the conversation that it opens.
async fn move_with(rig: &Rig, pane: &mut Pane<'_>, command: &str) {
    let before = pane.wait_until("the session to rest", is_at_rest).await;
    shows_end_of_turn(pane).await;
    pane.paste(command).await;
    pane.shows(&format!("› {command}")).await;
    pane.press("Enter").await;
    let moved = rig.wait_for_board("the card to move", |board| {
        let mut others = board
            .sessions
            .values()
            .filter(|other| other.id != before.id);
        let moved = others.find(|other| other.pid == before.pid && is_at_rest(other))?;
        Some(moved.id.to_string())
    });
    pane.id = pane.expect("the card to move", moved).await;
}

#[tokio::test]
async fn a_message_leaves_the_draft_alone_and_either_side_answers_an_approval() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &[]).await;
    let id = pane.id.as_str();
    assert_eq!(sandbox_of(&pane.say("one").await), "workspace-write");

    rig.model
        .on("ask first", Reply::command("codex", "touch approved"));
    pane.enter("ask first").await;
    wait_for_approval(&pane).await;
    pane.choose(APPROVAL, "Yes, proceed").await;
    let finished = pane.wait_until("the turn to end", is_at_rest).await;
    assert_eq!(finished.prompts, []);
    assert!(rig.project.join("approved").exists());

    pane.type_text("half a thought").await;
    pane.shows("half a thought").await;
    rig.model.on("make", Reply::command("codex", "touch made"));
    rig.session(&["send", id, "make"]).await;
    wait_for_approval(&pane).await;
    rig.model.on("y", Reply::Text("Got the letter".into()));
    rig.session(&["send", id, "y"]).await;
    let is_held = |session: &Session| session.held == ["y"] && session.prompts.len() == 1;
    pane.wait_until("the message to wait", is_held).await;
    rig.session(&["answer", id, "deny"]).await;
    pane.stops_showing(APPROVAL).await;
    pane.shows("Got the letter").await;

    let request = request_for(&rig, "y");
    assert_eq!(request.prompts(), ["one", "ask first", "make", "y"]);
    assert!(!request.mentions("half a thought") && !rig.project.join("made").exists());
    pane.shows("half a thought").await;
    let has_ended = |session: &Session| !session.in_turn && holds_draft(session);
    pane.wait_until("the draft to outlast the turn", has_ended)
        .await;
}

#[tokio::test]
async fn a_plan_and_a_question_leave_the_card_when_they_are_answered_in_the_terminal() {
    const PLAN_DIALOG: &str = "Implement this plan?";
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &[]).await;
    let id = pane.id.as_str();
    pane.say("one").await;
    let has_prompt = |session: &Session| !session.in_turn && session.prompts.len() == 1;
    let is_settled = |session: &Session| {
        is_at_rest(session) && session.prompts.is_empty() && session.permission_mode.is_none()
    };

    rig.session(&["set", id, "--permission-mode", "plan"]).await;
    pane.shows("Plan mode (").await;
    rig.model.on("think twice", rig.plan("codex"));
    pane.enter("think twice").await;
    pane.wait_until("the first plan", has_prompt).await;
    pane.dismiss(PLAN_DIALOG).await;
    pane.wait_until("the declined plan to go", is_at_rest).await;

    rig.model.on("think ahead", rig.plan("codex"));
    pane.enter("think ahead").await;
    let planned = pane.wait_until("the plan", has_prompt).await;
    assert_eq!(planned.prompts[0].kind, PromptKind::Terminal);
    rig.model
        .on("Implement the plan.", Reply::Text("Built".into()));
    pane.choose(PLAN_DIALOG, "Yes, implement").await;
    pane.shows("Built").await;
    pane.wait_until("plan mode to end", is_settled).await;

    rig.model.on(
        "ask",
        Reply::question("codex", "Which colour?", ["Red", "Blue"]),
    );
    rig.send(id, "ask").await;
    pane.wait_until("the question", has_prompt).await;
    pane.shows("Which colour?").await;
    pane.say("Neither").await;
    pane.wait_until("the question to go", is_settled).await;
}

#[tokio::test]
async fn a_draft_prevents_a_park_and_a_wake_keeps_the_history_and_what_was_chosen_in_the_ui() {
    let rig = Rig::for_terminals().await;
    let settings_before = settings(&rig);
    let _engine = rig.serve().await;
    let pane = run(&rig, &["-c", "model_reasoning_effort=low"]).await;
    let id = pane.id.as_str();
    assert_eq!(pane.say("one").await.effort(), "low");

    shows_end_of_turn(&pane).await;
    pane.enter("/permissions").await;
    pane.choose("Update Model Permissions", "Read Only").await;
    let is_read_only = |session: &Session| {
        is_at_rest(session) && session.permission_mode.as_deref() == Some("read-only")
    };
    pane.wait_until("the mode to change", is_read_only).await;
    rig.session(&["set", id, "--effort", "high"]).await;
    pane.shows(" high ").await;

    pane.type_text("half a thought").await;
    pane.shows("half a thought").await;
    pane.wait_until("the draft to hold", holds_draft).await;
    rig.refused("would_lose", &["park", id]).await;
    pane.press("C-c").await;
    pane.stops_showing("half a thought").await;
    pane.wait_until("the draft to be gone", is_at_rest).await;
    assert_eq!(rig.session(&["park", id]).await.state, State::Parked);

    rig.model.on("two", Reply::Text("Awake".into()));
    pane.type_text("two").await;
    pane.shows("› two").await;
    pane.press("Enter").await;
    pane.shows("Awake").await;
    pane.wait_until("the turn to end", is_at_rest).await;
    rig.session(&["switch", id, "chat"]).await;
    rig.send(id, "three").await;

    for prompt in ["two", "three"] {
        let request = request_for(&rig, prompt);
        assert_eq!(
            (request.effort(), &*sandbox_of(&request)),
            ("high", "read-only")
        );
    }
    assert_eq!(
        request_for(&rig, "three").prompts(),
        ["one", "two", "three"]
    );
    assert_eq!(settings(&rig), settings_before);
}

#[tokio::test]
async fn text_that_was_held_when_the_session_was_closed_comes_back_unsent() {
    let rig = Rig::for_terminals().await;
    rig.configure("pool.max_processes = 1");
    let _engine = rig.serve().await;
    let pane = run(&rig, &[]).await;
    let id = pane.id.as_str();
    pane.say("one").await;
    pane.wait_until("the session to rest", is_at_rest).await;
    rig.session(&["park", id]).await;
    pane.shows("Parked.").await;

    // A turn occupies the only slot, so that the text stays held.
    let gate = rig.model.hold("occupy", "working", "");
    let busy = rig.session(&["new", "--agent", "claude", "occupy"]).await;
    rig.wait_for_session(busy.id.as_str(), |session| session.in_turn)
        .await;
    pane.paste("half a thought").await;
    pane.shows("Waiting for a free slot").await;
    pane.shows("What you have typed is kept.").await;
    pane.close().await;
    rig.wait_for_board("the terminal to detach", |board| {
        let status = board.status.as_ref()?;
        (status.attached_terminals == 0).then_some(())
    })
    .await;
    rig.session(&["close", id]).await;
    gate.open();
    rig.wait_for_session(busy.id.as_str(), |session| !session.in_turn)
        .await;

    let restored = Pane::attach(&rig, id).await;
    restored.shows("› half a thought").await;
    restored.wait_until("the draft to hold", holds_draft).await;
    rig.send(id, "two").await;
    assert_eq!(request_for(&rig, "two").prompts(), ["one", "two"]);
}

#[tokio::test]
async fn the_users_flags_profile_and_prompt_take_effect_and_a_resume_can_narrow_them() {
    let rig = Rig::for_terminals().await;
    let profile =
        "developer_instructions = 'From the profile'\nsandbox_mode = 'danger-full-access'";
    rig.home.write(".codex/work.config.toml", profile);
    let extra = rig.home.folder("extra");
    let write = json!({"cmd": format!("touch {}/made", extra.display()), "login": false});
    rig.model
        .on("make it", Reply::script("exec_command", write));
    let _engine = rig.serve().await;
    let flags = "-p work -m gpt-6-sol -s workspace-write -a never --add-dir ../extra";
    let pane = run(
        &rig,
        &flags.split(' ').chain(["make it"]).collect::<Vec<_>>(),
    )
    .await;
    let id = pane.id.as_str();
    let has_finished = |session: &Session| session.last_turn == Some(TurnOutcome::Finished);
    pane.wait_until("the first turn", has_finished).await;

    let request = request_for(&rig, "make it");
    assert_eq!(
        (request.model(), &*sandbox_of(&request)),
        ("gpt-6-sol", "workspace-write")
    );
    assert!(request.mentions("From the profile") && request.mentions(extra.to_str().unwrap()));
    assert!(extra.join("made").exists());

    // The narrower sandbox stays with the conversation, also when a later resume does not name it.
    for (flags, prompt) in [(&["-s", "read-only"][..], "two"), (&[], "three")] {
        rig.session(&["close", id]).await;
        let resumed = run(&rig, &[&["resume", id], flags].concat()).await;
        assert_eq!(
            sandbox_of(&resumed.say(prompt).await),
            "read-only",
            "{prompt}"
        );
    }
    assert_eq!(
        request_for(&rig, "three").prompts(),
        ["make it", "two", "three"]
    );
}

#[tokio::test]
async fn new_resume_and_fork_move_the_card_to_the_conversation_that_is_open() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let mut pane = run(&rig, &["-a", "never"]).await;
    let first = pane.id.clone();
    pane.say("one").await;

    move_with(&rig, &mut pane, "/new").await;
    let second = pane.id.clone();
    let has_workspace = |session: &Session| {
        let sandbox = session
            .permissions
            .as_ref()
            .and_then(|in_force| in_force.sandbox.as_ref());
        sandbox.is_some_and(|sandbox| sandbox.starts_with("workspace"))
    };
    pane.wait_until("the usual sandbox", has_workspace).await;
    let request = pane.say("two").await;
    assert_eq!(request.prompts(), ["two"]);
    assert_eq!(sandbox_of(&request), "workspace-write");

    move_with(&rig, &mut pane, &format!("/resume {first}")).await;
    assert_eq!(pane.id, first);
    rig.send(&first, "three").await;
    pane.shows("› three").await;
    assert_eq!(request_for(&rig, "three").prompts(), ["one", "three"]);
    let is_closed = |session: &Session| session.state == State::Closed;
    rig.wait_for_session(&second, is_closed).await;

    // A fork has a history before its first message, which a park must keep.
    move_with(&rig, &mut pane, "/fork").await;
    rig.sync().await;
    rig.session(&["park", &pane.id]).await;
    rig.send(&pane.id, "four").await;
    assert_eq!(
        request_for(&rig, "four").prompts(),
        ["one", "three", "four"]
    );
}

#[tokio::test]
async fn a_conversation_that_is_resumed_in_a_read_only_terminal_wakes_read_only() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let trusted = run(&rig, &[]).await;
    let id = trusted.id.as_str();
    trusted.say("one").await;
    trusted.wait_until("the session to rest", is_at_rest).await;
    rig.session(&["park", id]).await;
    rig.session(&[
        "set",
        id,
        "--permission-mode",
        "full-access",
        "--skip-checks",
    ])
    .await;
    rig.send(id, "two").await;
    assert_eq!(sandbox_of(&request_for(&rig, "two")), "danger-full-access");
    trusted.wait_until("the session to rest", is_at_rest).await;
    rig.session(&["park", id]).await;

    let mut pane = run(&rig, &["-s", "read-only"]).await;
    pane.say("elsewhere").await;
    move_with(&rig, &mut pane, &format!("/resume {id}")).await;
    let is_read_only = |session: &Session| {
        let in_force = session.permissions.as_ref();
        let sandbox = in_force.and_then(|in_force| in_force.sandbox.as_ref());
        is_at_rest(session) && sandbox.is_some_and(|sandbox| sandbox.starts_with("read"))
    };
    pane.wait_until("the sandbox of the flags", is_read_only)
        .await;
    rig.session(&["park", id]).await;
    rig.send(id, "three").await;
    assert_eq!(sandbox_of(&request_for(&rig, "three")), "read-only");
}

#[tokio::test]
async fn a_background_command_prevents_a_park_and_a_rewound_conversation_wakes_without_its_end() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &[]).await;
    let id = pane.id.as_str();
    let command = Reply::in_background("codex", "echo $$ > sleeper; exec sleep 600");
    rig.model.on("start", command);
    rig.session(&["send", id, "start"]).await;
    wait_for_approval(&pane).await;
    let answered = rig.session(&["answer", id, "--wait", "allow"]).await;
    assert_eq!(answered.background, 1);
    let sleeper = rig.read_pid_file("sleeper").await;
    rig.refused("live", &["park", id]).await;
    let tasks: Vec<Task> = rig.json(0, &["tasks", id]).await;
    rig.session(&["stop-task", id, &tasks[0].id]).await;
    wait_until_ended("the background command", &[sleeper]).await;
    pane.stops_showing(APPROVAL).await;
    pane.wait_until("the work to end", is_at_rest).await;

    pane.say("regret").await;
    shows_end_of_turn(&pane).await;
    pane.press("Escape").await;
    pane.shows("esc again").await;
    pane.press("Escape").await;
    pane.shows("Browsing transcript").await;
    pane.press("Enter").await;
    pane.shows("Conversation reverted").await;
    pane.wait_until("the message to be back", holds_draft).await;
    let is_in_field = |screen: &str| {
        let below_mark = screen.rsplit_once('›');
        below_mark.is_some_and(|(_, field)| field.contains("regret"))
    };
    pane.wait_for_screen("the message in the field", is_in_field)
        .await;
    pane.press("C-c").await;
    pane.wait_until("the draft to be gone", is_at_rest).await;
    assert_eq!(rig.session(&["park", id]).await.state, State::Parked);
    rig.send(id, "instead").await;
    assert_eq!(request_for(&rig, "instead").prompts(), ["start", "instead"]);
}

#[tokio::test]
async fn a_ping_and_a_switch_to_chat_and_back_all_read_the_terminals_cache() {
    let rig = Rig::for_terminals().await;
    rig.configure("keep_warm.mode = 'auto'");
    rig.model.start_caching();
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--search"]).await;
    let id = pane.id.as_str();
    let prefix = pane.say("one").await.charged.unwrap().prompt();
    pane.wait_until("the session to rest", is_at_rest).await;

    assert_eq!(rig.session(&["warm", id, "now"]).await.warm.pings, 1);
    let mut requests = rig.model.requests().into_iter();
    let ping = requests.find(|request| request.mentions(PING_TEXT));
    assert!(ping.unwrap().charged.unwrap().cache_read >= prefix);

    for (interface, prompt) in [("chat", "two"), ("terminal", "three")] {
        rig.session(&["switch", id, interface]).await;
        rig.send(id, prompt).await;
        let request = request_for(&rig, prompt);
        assert!(request.charged.unwrap().cache_read >= prefix, "{interface}");
    }
    assert_eq!(
        request_for(&rig, "three").prompts(),
        ["one", "two", "three"]
    );
}

#[tokio::test]
async fn a_budget_stops_a_typed_turn_and_a_killed_engine_leaves_no_turn_running() {
    let rig = Rig::for_terminals().await;
    let engine = rig.serve().await;
    let pane = run(&rig, &[]).await;
    let id = pane.id.as_str();
    pane.say("one").await;
    let is_priced = |session: &Session| session.cost_usd.is_some_and(|cost| cost > 0.0);
    let before = pane.wait_until("the cost to be known", is_priced).await;
    let limit = (before.cost_usd.unwrap() * 3.5).to_string();
    rig.session(&["budget", id, &limit]).await;
    rig.model.set_default_reply(harmless_command("codex"));

    pane.enter("loop").await;
    let is_stopped =
        |session: &Session| session.attention == Some(Attention::Budget) && !session.in_turn;
    let stopped = pane.wait_until("the budget to stop it", is_stopped).await;
    assert_eq!(stopped.pid, before.pid);

    rig.session(&["budget", id, "off"]).await;
    let _never_opened = rig.model.hold("slow", "So far\n\n", ".");
    rig.session(&["send", id, "slow"]).await;
    pane.shows("So far").await;
    engine.kill().await;
    wait_until_ended("Codex's server", &[before.pid.unwrap()]).await;
}

#[tokio::test]
async fn an_exit_at_the_trust_dialog_leaves_nothing_and_trust_gives_the_usual_sandbox() {
    let rig = Rig::with_codex().await;
    rig.commit_project().await;
    let settings_before = settings(&rig);
    let _engine = rig.serve().await;
    let asking = async || {
        let tmux = rig.smoorctl_in_pane(&["run", "codex"]).await;
        let session = rig.wait_for_board("a prompt", |board| {
            let mut sessions = board.sessions.values();
            sessions
                .find(|session| !session.prompts.is_empty())
                .cloned()
        });
        let session = tmux.expect("the trust dialog's prompt", session).await;
        assert_eq!(session.prompts[0].kind, PromptKind::Terminal);
        tmux.shows("Trust and continue").await;
        tmux
    };

    let tmux = asking().await;
    // Codex discards a key that comes right after it has drawn a dialog.
    let has_moved = async || {
        tmux.press("Down").await;
        tmux.screen().await.contains("› 2.").then_some(())
    };
    tmux.wait_for("the dialog to read keys", has_moved).await;
    tmux.press("C-c").await;
    tmux.exit_status().await;
    let is_gone = rig.wait_for_board("the card to go", |board| {
        board.sessions.is_empty().then_some(())
    });
    tmux.expect("the card to go", is_gone).await;
    assert_eq!(settings(&rig), settings_before);

    let tmux = asking().await;
    tmux.choose("Trust this folder?", "Trust and continue")
        .await;
    let started = rig.wait_for_board("the agent to start", |board| {
        board
            .sessions
            .values()
            .find(|session| is_at_rest(session))
            .cloned()
    });
    let id = tmux.expect("the agent to start", started).await.id;
    let pane = Pane::showing(&rig, tmux, id.as_str());
    assert_eq!(sandbox_of(&pane.say("one").await), "workspace-write");
}
