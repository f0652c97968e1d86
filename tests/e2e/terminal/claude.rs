//! Claude Code's real terminal UI as a hosted session, with and without Smoor's plugin.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::agent::PromptKind;
use smoor_core::session::{Hold, MissingFeature, State, TurnOutcome};
use smoor_core::tasks::Task;
use smoor_core::warm::PING_TEXT;
use smoor_testkit::{Reply, wait_until_ended};

use super::{Pane, is_running, request_for};
use crate::rig::Rig;

/// Runs Claude Code in a pane with these arguments.
async fn run<'a>(rig: &'a Rig, arguments: &[&str]) -> Pane<'a> {
    Pane::start(rig, &[&["run", "claude", "--"], arguments].concat()).await
}

fn is_idle(session: &Session) -> bool {
    is_running(session) && session.state == State::Idle
}

async fn wait_for_prompt(pane: &Pane<'_>, kind: PromptKind) -> Session {
    let has_prompt = |session: &Session| session.prompts.iter().any(|prompt| prompt.kind == kind);
    pane.wait_until("a prompt", has_prompt).await
}

#[tokio::test]
async fn a_message_leaves_the_draft_alone_and_never_answers_a_prompt() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode", "manual"]).await;
    let id = pane.id.as_str();
    pane.say("one").await;
    pane.type_text("half a thought").await;
    pane.shows("half a thought").await;

    rig.model.on("make", Reply::bash("touch made"));
    rig.session(&["send", id, "make"]).await;
    let asking = wait_for_prompt(&pane, PromptKind::Permission).await;
    assert_eq!(asking.prompts.last().unwrap().text, "touch made");
    assert_eq!(request_for(&rig, "make").prompts(), ["one", "make"]);
    pane.shows("Do you want to proceed?").await;

    rig.model.on("1", Reply::Text("Got the digit".into()));
    rig.session(&["send", id, "1"]).await;
    let is_held = |session: &Session| session.held == ["1"] && session.prompts.len() == 1;
    pane.wait_until("the message to wait", is_held).await;
    rig.session(&["answer", id, "deny", "--reason", "not there"])
        .await;
    pane.shows("Got the digit").await;
    pane.wait_until("the turns to end", is_idle).await;

    let request = request_for(&rig, "1");
    assert_eq!(request.prompts(), ["one", "make", "1"]);
    assert!(request.tool_results()[0].contains("not there"));
    assert!(!request.mentions("half a thought") && !rig.project.join("made").exists());
    pane.shows("half a thought").await;
}

#[tokio::test]
async fn a_prompt_is_answered_either_in_smoor_or_in_the_terminal() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode", "plan"]).await;
    let id = pane.id.as_str();
    pane.say("one").await;

    let question = Reply::question("claude", "Which colour?", ["Red", "Blue"]);
    rig.model.on("ask", question);
    rig.session(&["send", id, "ask"]).await;
    wait_for_prompt(&pane, PromptKind::Question).await;
    rig.session(&["answer", id, "Blue"]).await;
    pane.wait_until("the turn to end", is_idle).await;
    assert!(pane.say("two").await.tool_results()[0].contains("Blue"));

    rig.model.on("plan", rig.plan("claude"));
    rig.session(&["send", id, "plan"]).await;
    let planned = wait_for_prompt(&pane, PromptKind::Permission).await;
    assert_eq!(planned.prompts.last().unwrap().text, "# The plan");
    rig.session(&["answer", id, "always"]).await;
    let accepts_edits = |session: &Session| {
        is_idle(session) && session.permission_mode.as_deref() == Some("acceptEdits")
    };
    pane.wait_until("plan mode to end", accepts_edits).await;

    rig.model.on("make", Reply::bash("sh -c 'touch made'"));
    rig.session(&["send", id, "make"]).await;
    wait_for_prompt(&pane, PromptKind::Permission).await;
    pane.choose("Do you want to proceed?", "Yes").await;
    let finished = pane.wait_until("the turn to end", is_idle).await;
    assert_eq!(finished.prompts, []);
    assert!(rig.project.join("made").exists());
}

#[tokio::test]
async fn a_wake_brings_back_the_history_the_draft_and_the_mode_under_the_users_own_settings() {
    let rig = Rig::for_terminals().await;
    let hook = json!([{"hooks": [{"type": "command", "command": "echo from-the-users-hook"}]}]);
    let settings = json!({
    "hooks": {"UserPromptSubmit": hook},
    });
    let settings_file = rig
        .home
        .write(".claude/settings.json", settings.to_string());
    let _engine = rig.serve().await;
    let inline =
        json!({"statusLine": {"type": "command", "command": "echo status-hello"}}).to_string();
    let pane = run(
        &rig,
        &["--settings", &inline, "--permission-mode", "manual"],
    )
    .await;
    let id = pane.id.as_str();
    assert!(pane.say("one").await.mentions("from-the-users-hook"));
    pane.shows("status-hello").await;

    pane.press("Left").await;
    pane.press("BTab").await;
    let accepts_edits =
        |session: &Session| session.permission_mode.as_deref() == Some("acceptEdits");
    pane.wait_until("the mode to change", accepts_edits).await;
    pane.type_text("half a").await;
    pane.shows("half a").await;
    // Claude Code can take another effort only at its start, so this parks the session.
    rig.session(&["set", id, "--effort", "low"]).await;
    assert_eq!(rig.session(&["park", id]).await.state, State::Parked);

    rig.model.on("half a thought", Reply::Text("Whole".into()));
    pane.type_text(" thought").await;
    pane.shows("half a thought").await;
    pane.press("Enter").await;
    pane.shows("Whole").await;
    let woken = pane.wait_until("the turn to end", is_idle).await;
    let request = request_for(&rig, "half a thought");
    assert_eq!(request.prompts(), ["one", "half a thought"]);
    assert_eq!(request.effort(), "low");
    assert_eq!(woken.permissions.unwrap().mode, "acceptEdits");

    pane.paste(&"a line\n".repeat(100)).await;
    let holds_paste = |session: &Session| session.holds == [Hold::UnsentDraft];
    pane.wait_until("the paste to hold", holds_paste).await;
    pane.press("BSpace").await;
    pane.wait_until("the hold to end", |session| session.holds.is_empty())
        .await;

    let unchanged = fs::read_to_string(settings_file).unwrap();
    assert_eq!(unchanged, settings.to_string());
}

#[tokio::test]
async fn the_session_follows_claude_code_into_its_worktree_and_the_prompt_is_sent_once() {
    let rig = Rig::for_terminals().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["one", "-w", "fix", "--permission-mode=acceptEdits"]).await;
    let worktree = rig.project.join(".claude/worktrees/fix");
    let has_moved = |session: &Session| is_idle(session) && session.cwd.as_ref() == Some(&worktree);
    pane.wait_until("the move to the worktree", has_moved).await;

    rig.session(&["park", &pane.id]).await;
    rig.model.on("make", Reply::bash("touch made"));
    rig.send(&pane.id, "make").await;
    assert_eq!(request_for(&rig, "make").prompts(), ["one", "make"]);
    assert!(worktree.join("made").exists());
}

#[tokio::test]
async fn a_session_wakes_with_a_program_that_is_only_on_its_terminals_path() {
    let mut rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let tools = rig.home.folder("tools");
    fs::rename(rig.home.path("bin/claude"), tools.join("claude")).unwrap();
    let path = format!("{}:{}", tools.display(), rig.home.variable("PATH"));
    rig.home.set("PATH", path);

    let pane = run(&rig, &[]).await;
    pane.say("one").await;
    rig.session(&["park", &pane.id]).await;
    rig.send(&pane.id, "two").await;
    assert_eq!(request_for(&rig, "two").prompts(), ["one", "two"]);
}

#[tokio::test]
async fn a_background_command_and_a_scheduled_prompt_each_prevent_a_park() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode=manual", "--allowedTools=Bash"]).await;
    let id = pane.id.as_str();

    let command = Reply::in_background("claude", "echo $$ > sleeper; exec sleep 600");
    rig.model.on("start", command);
    assert_eq!(rig.send(id, "start").await.background, 1);
    let sleeper = rig.read_pid_file("sleeper").await;
    rig.refused("live", &["park", id]).await;
    let tasks: Vec<Task> = rig.json(0, &["tasks", id]).await;
    rig.session(&["stop-task", id, &tasks[0].id]).await;
    wait_until_ended("the background command", &[sleeper]).await;
    pane.wait_until("the work to end", is_idle).await;

    let cron = json!({"cron": "0 3 1 1 *", "prompt": "leap"});
    rig.model.on("remind", Reply::call("CronCreate", cron));
    assert_eq!(rig.send(id, "remind").await.background, 1);
    rig.refused("live", &["park", id]).await;
}

#[tokio::test]
async fn clear_and_resume_move_the_card_to_the_conversation_that_is_open() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let mut pane = run(&rig, &[]).await;
    let first = pane.id.clone();
    pane.say("one").await;
    let pid = rig.show(&first).await.pid;

    pane.enter("/clear").await;
    let successor = rig.wait_for_board("the new conversation", |board| {
        let mut sessions = board.sessions.values();
        let moved = sessions.find(|session| session.pid == pid && session.id.as_str() != first)?;
        Some(moved.id.to_string())
    });
    pane.id = successor.await;
    let second = pane.id.clone();
    let prompts = pane.say("two").await.prompts();
    assert!(!prompts.contains(&"one".to_owned()), "{prompts:?}");

    pane.enter(&format!("/resume {first}")).await;
    pane.id = first;
    let has_process = |session: &Session| session.pid == pid && is_idle(session);
    pane.wait_until("the card to move back", has_process).await;
    rig.send(&pane.id, "three").await;
    assert_eq!(request_for(&rig, "three").replies(), ["Reply to: one"]);
    assert_eq!(rig.show(&second).await.pid, None);
}

#[tokio::test]
async fn resuming_a_parked_session_in_another_terminal_brings_its_draft_along() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let parked = run(&rig, &[]).await;
    parked.say("one").await;
    parked.type_text("half a thought").await;
    parked.shows("half a thought").await;
    rig.session(&["park", &parked.id]).await;
    parked.close().await;

    let pane = run(&rig, &[]).await;
    pane.enter(&format!("/resume {}", parked.id)).await;
    pane.shows("half a thought").await;
}

#[tokio::test]
async fn a_ping_and_a_switch_to_chat_and_back_all_read_the_terminals_cache() {
    let rig = Rig::for_terminals().await;
    rig.configure("keep_warm.mode = 'auto'");
    rig.model.start_caching();
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode=manual", "--effort=high"]).await;
    let id = pane.id.as_str();
    let prefix = pane.say("one").await.charged.unwrap().prompt();

    assert_eq!(rig.session(&["warm", id, "now"]).await.warm.pings, 1);
    let mut requests = rig.model.requests().into_iter();
    let ping = requests
        .find(|request| request.mentions(PING_TEXT))
        .unwrap();
    assert!(ping.charged.unwrap().cache_read >= prefix);

    for (interface, prompt) in [("chat", "two"), ("terminal", "three")] {
        rig.session(&["switch", id, interface]).await;
        rig.send(id, prompt).await;
        let request = request_for(&rig, prompt);
        assert!(request.charged.unwrap().cache_read >= prefix, "{interface}");
    }
    let prompts = request_for(&rig, "three").prompts();
    assert_eq!(prompts, ["one", "two", "three"]);
}

#[tokio::test]
async fn an_interrupt_and_a_budget_each_stop_a_turn_and_leave_the_ui_running() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode=manual"]).await;
    let id = pane.id.as_str();
    pane.say("one").await;

    let _never_opened = rig.model.hold("slow", "So far\n", ".");
    rig.session(&["send", id, "slow"]).await;
    pane.shows("So far").await;
    let interrupted = rig.session(&["interrupt", id]).await;
    assert_eq!(interrupted.last_turn, Some(TurnOutcome::Interrupted));

    // Each simulated reply costs about four cents, so the loop below passes this in mid-turn.
    let before = rig.session(&["budget", id, "0.20"]).await;
    // A command that ends just as it is interrupted would start another turn with its result.
    let read = Reply::call(
        "Read",
        json!({"file_path": rig.home.write("shop/note", "Hello")}),
    );
    rig.model.set_default_reply(read);
    pane.enter("loop").await;
    let is_stopped = |session: &Session| session.last_turn == Some(TurnOutcome::Budget);
    let stopped = pane.wait_until("the budget to stop it", is_stopped).await;
    assert_eq!((stopped.in_turn, stopped.pid), (false, before.pid));
}

#[tokio::test]
async fn an_interrupt_ends_the_running_command_and_no_turn_follows() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode=manual", "--allowedTools=Bash"]).await;
    let id = pane.id.as_str();
    rig.model
        .on("wait", Reply::bash("echo $$ > sleeper; exec sleep 600"));
    rig.session(&["send", id, "wait"]).await;
    let sleeper = rig.read_pid_file("sleeper").await;
    let requests = rig.model.requests().len();

    rig.session(&["interrupt", id]).await;
    wait_until_ended("the command", &[sleeper]).await;
    let idle = pane.wait_until("the work to end", is_idle).await;
    assert_eq!(idle.last_turn, Some(TurnOutcome::Interrupted));
    assert_eq!(rig.model.requests().len(), requests);
}

#[tokio::test]
async fn without_the_plugin_the_session_still_has_its_state_and_keeps_its_draft() {
    let rig = Rig::for_terminals().await;
    let settings = json!({"disableAllHooks": true});
    rig.home
        .write(".claude/settings.json", settings.to_string());
    let _engine = rig.serve().await;
    let pane = run(&rig, &["--permission-mode=manual"]).await;
    let id = pane.id.as_str();
    pane.say("one").await;
    let features_off = rig.show(id).await.features_off;
    assert!(features_off.contains(&MissingFeature::Messages));
    rig.refused("terminal_only", &["send", id, "two"]).await;

    rig.model.on("make", Reply::bash("touch made"));
    pane.enter("make").await;
    let asking = wait_for_prompt(&pane, PromptKind::Terminal).await;
    assert!(asking.prompts[0].text.contains("touch made"));
    pane.choose("Do you want to proceed?", "Yes").await;
    pane.wait_until("the turn to end", is_idle).await;
    assert!(rig.project.join("made").exists());

    pane.type_text("half a thought").await;
    let holds_draft = |session: &Session| session.holds == [Hold::UnsentDraft];
    pane.wait_until("the draft to hold", holds_draft).await;
}
