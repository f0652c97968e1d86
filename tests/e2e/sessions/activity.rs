//! What hosted and external sessions are shown to be doing, with the real agents.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::activity::{ActivityKind, CurrentActivity};
use smoor_core::session::{AttentionKind, State};
use smoor_testkit::{AppServer, Gate, Reply, ScriptedTurn};

use crate::rig::{AGENTS, Rig, assert_says};

/// A command that runs until the test creates the file `go` in the project.
const COMMAND: &str = "touch started; until [ -e go ]; do sleep 0.1; done";

/// Returns a rig in which both agents have their planning tools, which neither agent offers to
/// every model by default.
async fn rig_with_plans() -> Rig {
    let mut rig = Rig::with_codex().await;
    rig.home.set("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    let settings = std::fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
    rig.home.write(
        ".codex/config.toml",
        format!("tools.update_plan.enabled = true\n{settings}"),
    );
    rig
}

/// The calls with which an agent makes a plan of two steps, and begins the second.
fn planning_calls(agent: &str) -> Vec<Reply> {
    if agent == "claude" {
        let create =
            |step| Reply::call("TaskCreate", json!({"subject": step, "description": step}));
        let begin = json!({"taskId": "2", "status": "in_progress"});
        return vec![
            create("Read"),
            create("Build"),
            Reply::call("TaskUpdate", begin),
        ];
    }
    let plan = json!([
        {"step": "Read", "status": "completed"},
        {"step": "Build", "status": "in_progress"},
    ]);
    vec![Reply::script("update_plan", json!({"plan": plan}))]
}

/// Scripts a turn that makes a plan and then makes `call`. The final reply is held, and its index
/// is returned.
fn script_planned_turn(rig: &Rig, agent: &str, call: Reply) -> (ScriptedTurn, usize) {
    let calls = [planning_calls(agent), vec![call]].concat();
    let count = calls.len();
    let turn = rig.model.script_turn("build it", calls);
    for index in 0..count {
        turn.release(index);
    }
    (turn, count)
}

async fn wait_for_activity(rig: &Rig, id: &str, kind: ActivityKind) -> CurrentActivity {
    let is_doing_it = |session: &Session| session.activity.iter().any(|now| now.kind == kind);
    rig.wait_for_session(id, is_doing_it)
        .await
        .activity
        .unwrap()
}

/// Waits for [`COMMAND`] to be shown with the plan's step, on the board and by `smoorctl`.
async fn assert_runs_command(rig: &Rig, id: &str, turn: &ScriptedTurn) {
    let activity = wait_for_activity(rig, id, ActivityKind::Command).await;
    assert_eq!(activity.detail.as_deref(), Some(COMMAND));
    assert_eq!(
        json!(activity.step),
        json!({"text": "Build", "number": 2, "total": 2}),
        "{:?}",
        turn.results()
    );
    assert_says(
        &rig.run(&["show", id]).await.stdout,
        &[&format!("Running: {COMMAND} (for "), "2 of 2: Build"],
    );
    assert_says(
        &rig.run(&["ls"]).await.stdout,
        &["NOW", "[2/2] Running: touch started"],
    );
}

#[tokio::test]
async fn a_hosted_session_shows_its_command_its_plan_and_its_reply_being_written() {
    for agent in AGENTS {
        let rig = rig_with_plans().await;
        let _engine = rig.serve().await;
        let (turn, last) = script_planned_turn(&rig, agent, Reply::command(agent, COMMAND));
        let asking = rig.start_with(agent, "build it").await;
        let id = asking.id.as_str();
        assert_eq!(
            (asking.attention_kind, asking.activity),
            (Some(AttentionKind::Blocked), None)
        );

        rig.session(&["answer", id, "allow"]).await;
        assert_runs_command(&rig, id, &turn).await;
        rig.home.write("shop/go", "");
        wait_for_activity(&rig, id, ActivityKind::Writing).await;

        turn.release(last);
        let idle = rig
            .wait_for_session(id, |session| session.state == State::Idle)
            .await;
        assert_eq!(
            (idle.attention_kind, idle.activity),
            (Some(AttentionKind::Finished), None)
        );
    }
}

#[tokio::test]
async fn a_hosted_session_shows_a_compaction() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let id = rig.start_with(agent, "one").await.id;
        let gate = Gate::default();
        rig.model.set_default_reply(Reply::Held {
            beginning: "A summary".into(),
            gate: gate.clone(),
            end: " of it all.".into(),
        });
        rig.session(&["send", id.as_str(), "/compact"]).await;
        wait_for_activity(&rig, id.as_str(), ActivityKind::Compacting).await;
        gate.open();
        rig.wait_for_session(id.as_str(), |session| session.activity.is_none())
            .await;
    }
}

#[tokio::test]
async fn hosted_claude_code_shows_its_subagent_and_its_retries() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let gate = rig.model.hold("look around", "So far", ", so good");
    rig.model
        .on("delegate", Reply::subagent("claude", "look around"));
    let id = rig
        .session(&["new", "--agent", "claude", "delegate"])
        .await
        .id;
    let id = id.as_str();
    let waiting = wait_for_activity(&rig, id, ActivityKind::Subagents).await;
    assert_eq!(waiting.detail.as_deref(), Some("part"));
    gate.open();
    rig.wait_for_session(id, |session| session.state == State::Idle)
        .await;

    rig.model.on("again", Reply::RateLimited);
    rig.session(&["send", id, "again"]).await;
    let retrying = wait_for_activity(&rig, id, ActivityKind::Retrying).await;
    assert_says(&retrying.detail.unwrap(), &["The request failed"]);
    assert_eq!(rig.session(&["interrupt", id]).await.activity, None);
}

#[tokio::test]
async fn external_claude_code_shows_its_command_and_its_plan_with_or_without_an_engine() {
    let rig = rig_with_plans().await;
    let permissions = json!({"permissions": {"allow": ["Bash"]}});
    rig.home
        .write(".claude/settings.json", permissions.to_string());
    let past = rig.save_transcript(&["one"]);
    let engine = rig.serve().await;
    let mut claude = rig.open_elsewhere(past.id()).await;
    let (turn, last) = script_planned_turn(&rig, "claude", Reply::bash(COMMAND));
    let message = json!({"type": "user", "message": {"role": "user", "content": "build it"}});
    claude.write_line(&message.to_string()).await;

    assert_runs_command(&rig, past.id(), &turn).await;
    let running = rig.show(past.id()).await.activity;
    engine.terminate().await;
    assert_eq!(rig.show(past.id()).await.activity, running);

    let _engine = rig.serve().await;
    wait_for_activity(&rig, past.id(), ActivityKind::Command).await;
    rig.home.write("shop/go", "");
    wait_for_activity(&rig, past.id(), ActivityKind::Thinking).await;
    turn.release(last);
    rig.wait_for_session(past.id(), |session| session.activity.is_none())
        .await;
    claude.terminate().await;
}

#[tokio::test]
async fn external_codex_shows_its_command_and_its_plan() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let settings =
        json!({"cwd": rig.project, "approvalPolicy": "never", "sandbox": "danger-full-access"});
    let id = codex.new_thread(settings).await;
    let input = json!({"cmd": COMMAND, "login": false, "yield_time_ms": 30_000});
    let (turn, last) = script_planned_turn(&rig, "codex", Reply::script("exec_command", input));
    codex.begin_turn(&id, "build it").await;

    assert_runs_command(&rig, &id, &turn).await;
    rig.home.write("shop/go", "");
    wait_for_activity(&rig, &id, ActivityKind::Thinking).await;
    turn.release(last);
    rig.wait_for_session(&id, |session| session.activity.is_none())
        .await;
    codex.terminate().await;
}
