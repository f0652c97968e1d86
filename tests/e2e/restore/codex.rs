//! Starting and restoring Codex threads as hosted sessions.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::conversation::Entry;
use smoor_core::session::{Attention, State};
use smoor_core::{RefusalCode, Remedy};
use smoor_testkit::{AppServer, Reply, Rollout, is_alive};

use crate::faults::connect;
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_thread_is_restored_at_no_cost_and_goes_on_with_all_its_history() {
    let rig = Rig::with_codex().await;
    let id = rig.run_codex_thread(json!({}), &["one", "two"]).await;
    let _engine = rig.serve().await;
    let restored = rig.session(&["restore", &id]).await;
    assert_eq!(
        (restored.state, restored.hosted, rig.model.requests().len()),
        (State::Idle, true, 2)
    );
    assert_eq!(restored.verdict.unwrap().message, "2 turns, verified");
    assert_eq!(
        rig.send(&id, "three").await.last_reply.unwrap(),
        "Reply to: three"
    );

    rig.session(&["park", &id]).await;
    assert!(!is_alive(restored.pid.unwrap()));
    rig.send(&id, "four").await;
    assert_eq!(
        rig.model.last_request().prompts(),
        ["one", "two", "three", "four"]
    );
    let closed = rig.session(&["close", &id]).await;
    assert_eq!(
        (closed.verdict.unwrap().message, closed.external),
        ("4 turns, verified".into(), false)
    );
}

#[tokio::test]
async fn a_provisional_id_still_names_the_conversation_once_codex_has_assigned_its_own() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 1");
    rig.model
        .on("make it", Reply::command("codex", "touch made"));
    let _engine = rig.serve().await;
    let blocker = rig.start_with("codex", "make it").await;
    let queued = rig
        .session(&["new", "--agent", "codex", "a queued message"])
        .await;
    let provisional = queued.id.as_str();

    rig.session(&["close", blocker.id.as_str()]).await;
    let started = rig
        .wait_for_board("the queued session's reply", |board| {
            let mut sessions = board.sessions.values();
            sessions
                .find(|session| session.state == State::Idle && session.last_reply.is_some())
                .cloned()
        })
        .await;
    assert_ne!(started.id, queued.id);
    assert_eq!(rig.show(provisional).await.id, started.id);
    assert_says(
        &rig.run(&["log", provisional]).await.stdout,
        &["a queued message"],
    );
}

#[tokio::test]
async fn a_new_thread_has_codexs_own_id_and_asks_before_it_leaves_the_sandbox() {
    let rig = Rig::with_codex().await;
    rig.model
        .on("make it", Reply::command("codex", "touch made"));
    let _engine = rig.serve().await;
    let asking = rig
        .session(&["new", "--agent", "codex", "--wait", "make it"])
        .await;
    let id = asking.id.as_str();
    assert_eq!(
        (asking.attention, rig.home.rollout(id).exists()),
        (Some(Attention::Permission), true)
    );
    assert_says(&asking.prompts[0].text, &["touch made"]);
    assert!(!rig.project.join("made").exists());

    assert_eq!(
        rig.session(&["answer", id, "--wait", "allow"]).await.state,
        State::Idle
    );
    assert!(rig.project.join("made").exists());
    assert_eq!(
        rig.list()
            .await
            .iter()
            .map(|row| row.cost_usd)
            .collect::<Vec<_>>(),
        [Some(2.0 * Rollout::USD_PER_REQUEST)]
    );
}

#[tokio::test]
async fn a_thread_that_was_left_with_full_access_keeps_it_until_another_mode_is_chosen() {
    let rig = Rig::with_codex().await;
    let id = rig
        .run_codex_thread(
            json!({"sandbox": "danger-full-access", "approvalPolicy": "never"}),
            &["one"],
        )
        .await;
    let patch = format!(
        "*** Begin Patch\n*** Add File: {}\n+hello\n*** End Patch\n",
        rig.home.path("outside").display()
    );
    rig.model
        .on("patch", Reply::script("apply_patch", json!(patch)));
    let _engine = rig.serve().await;
    // Codex's terminal UI resumes such a thread with full access too.
    let restored = rig.session(&["restore", &id]).await.permissions.unwrap();
    assert_eq!(
        (restored.mode.as_str(), restored.skips_checks),
        ("full-access", true)
    );
    rig.session(&["set", &id, "--permission-mode", "on-request"])
        .await;
    assert_says(
        &rig.send(&id, "patch").await.prompts[0].text,
        &["/outside (new)", "hello"],
    );
    rig.session(&["answer", &id, "--wait", "deny"]).await;
    assert!(!rig.home.path("outside").exists());
}

#[tokio::test]
async fn a_goal_or_queued_input_is_refused_until_the_user_confirms() {
    let rig = Rig::with_codex().await;
    let (aiming, queued) = (
        rig.run_codex_thread(json!({}), &["one"]).await,
        rig.run_codex_thread(json!({}), &["two"]).await,
    );
    let mut codex = AppServer::start(&rig.home).await;
    codex
        .request(
            "thread/goal/set",
            json!({"threadId": aiming, "objective": "Ship it"}),
        )
        .await;
    let input = json!([{"type": "text", "text": "later"}]);
    codex
        .request(
            "thread/queue/add",
            json!({"threadId": queued, "clientUserMessageId": "q", "input": input}),
        )
        .await;
    codex.terminate().await;

    let _engine = rig.serve().await;
    let verdict = rig.verdict(&aiming).await;
    assert_eq!(
        (verdict.reason, verdict.remedies),
        (Some(RefusalCode::WouldStartWork), vec![Remedy::StartWork])
    );
    assert_says(
        &rig.refused("would_start_work", &["restore", &aiming]).await,
        &["the goal \"Ship it\""],
    );
    rig.refused("would_start_work", &["resume", &aiming]).await;
    rig.session(&["restore", &queued, "--parked"]).await;
    assert_says(
        &rig.refused("would_start_work", &["send", &queued, "now"])
            .await,
        &["1 queued message"],
    );
    assert_eq!(
        (rig.model.requests().len(), rig.status().await.pool.used),
        (2, 0)
    );

    rig.session(&["restore", &queued, "--start-work"]).await;
    rig.wait_for_session(&queued, |session| {
        session.last_reply.as_deref() == Some("Reply to: later")
    })
    .await;
}

/// Returns a rig whose Codex keeps its databases in the folder `elsewhere`, where Smoor does not
/// look.
async fn with_hidden_databases() -> Rig {
    let rig = Rig::with_codex().await;
    let (codex, wrapper) = (
        rig.home.path("bin/codex").canonicalize().unwrap(),
        rig.home.path("bin/codex"),
    );
    fs::remove_file(&wrapper).unwrap();
    // A wrapper script that keeps running beside Codex, as npm's wrapper does.
    rig.home.script(
        "bin/codex",
        &format!(
            "CODEX_SQLITE_HOME={} {} \"$@\"",
            rig.home.folder("elsewhere").display(),
            codex.display()
        ),
    );
    rig
}

#[tokio::test]
async fn a_goal_that_codex_cannot_read_counts_as_work_unless_goals_are_off() {
    let rig = with_hidden_databases().await;
    let rollout = Rollout::with_header(
        jiff::Timestamp::now(),
        json!({"cwd": rig.project, "model_provider": "simulated"}),
    );
    let (rollout, id) = (rollout.clone().unnumbered().turn("one"), rollout.id());
    rig.home.save_rollout(&rollout);
    AppServer::start(&rig.home).await.terminate().await;
    let mut goals = connect(&rig.home.path("elsewhere/goals_1.sqlite")).await;
    sqlx::query("DROP TABLE thread_goals")
        .execute(&mut goals)
        .await
        .unwrap();

    let _engine = rig.serve().await;
    assert_says(
        &rig.refused("would_start_work", &["restore", id]).await,
        &["any goal", "no such table"],
    );
    let settings = fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
    rig.home.write(
        ".codex/config.toml",
        settings.replace("features = {", "features = { goals = false,"),
    );
    assert_eq!(
        (
            rig.session(&["restore", id]).await.state,
            rig.model.requests().len()
        ),
        (State::Idle, 0)
    );
}

#[tokio::test]
async fn codex_itself_is_asked_for_a_goal_that_its_databases_do_not_show() {
    let rig = with_hidden_databases().await;
    let rollout = Rollout::with_header(
        jiff::Timestamp::now(),
        json!({"cwd": rig.project, "model_provider": "simulated"}),
    );
    let (rollout, id) = (rollout.clone().unnumbered().turn("one"), rollout.id());
    rig.home.save_rollout(&rollout);
    let mut codex = AppServer::start(&rig.home).await;
    codex
        .request(
            "thread/goal/set",
            json!({"threadId": id, "objective": "Ship it"}),
        )
        .await;

    let _engine = rig.serve().await;
    assert!(rig.verdict(id).await.restorable);
    rig.refused("would_start_work", &["restore", id]).await;
    codex
        .request("thread/goal/clear", json!({"threadId": id}))
        .await;
    assert_eq!(
        (
            rig.session(&["restore", id]).await.state,
            rig.model.requests().len()
        ),
        (State::Idle, 0)
    );
}

#[tokio::test]
async fn an_archived_thread_is_unarchived_and_a_deleted_fork_comes_back_with_its_ancestor() {
    let rig = Rig::with_codex().await;
    let (archived, parent) = (
        rig.run_codex_thread(json!({}), &["old"]).await,
        rig.run_codex_thread(json!({}), &["one"]).await,
    );
    let mut codex = AppServer::start(&rig.home).await;
    codex
        .request("thread/archive", json!({"threadId": archived}))
        .await;
    let fork = codex.fork(&parent).await;
    codex.turn(&fork, "two").await;
    codex.terminate().await;
    rig.sync().await;
    let mut codex = AppServer::start(&rig.home).await;
    for id in [&fork, &parent] {
        codex
            .request("thread/delete", json!({"threadId": id}))
            .await;
    }
    codex.terminate().await;

    let _engine = rig.serve().await;
    assert_eq!(
        rig.json::<Vec<Entry>>(0, &["log", &fork]).await.len(),
        4,
        "it can be read from the vault"
    );
    for (id, prompts) in [
        (&archived, &["old", "next"][..]),
        (&fork, &["one", "two", "next"]),
    ] {
        rig.session(&["restore", id]).await;
        rig.send(id, "next").await;
        assert_eq!(rig.model.last_request().prompts(), prompts);
    }
}

#[tokio::test]
async fn a_thread_that_was_archived_and_deleted_behind_smoors_back_says_where_its_file_belongs() {
    let rig = Rig::with_codex().await;
    let id = rig.run_codex_thread(json!({}), &["one"]).await;
    rig.sync().await;
    let mut codex = AppServer::start(&rig.home).await;
    codex
        .request("thread/archive", json!({"threadId": id}))
        .await;
    codex.terminate().await;
    let archived = rig.home.files(".codex/archived_sessions").next().unwrap();
    fs::remove_file(&archived).unwrap();
    let _engine = rig.serve().await;
    assert_says(
        &rig.refused("unsupported", &["restore", &id]).await,
        &["to archived_sessions/"],
    );
    fs::rename(rig.home.rollout(&id), archived).unwrap();
    rig.session(&["restore", &id]).await;
    rig.send(&id, "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn a_reverted_thread_whose_newest_file_is_gone_never_comes_back_as_it_was_before() {
    let rig = Rig::with_codex().await;
    let mut codex = AppServer::start(&rig.home).await;
    let id = codex.new_thread(json!({"cwd": rig.project})).await;
    codex.turn(&id, "one").await;
    let regretted = codex.turn(&id, "regretted").await;
    codex
        .request(
            "thread/revert",
            json!({"threadId": id, "beforeTurnId": regretted}),
        )
        .await;
    codex.turn(&id, "better").await;
    codex.terminate().await;
    rig.sync().await;
    fs::remove_file(rig.home.rollout(&id)).unwrap();

    let vault = rig.home.path(".local/share/smoor/vault");
    fs::rename(&vault, rig.home.path("away")).unwrap();
    assert_eq!(rig.verdict(&id).await.reason, Some(RefusalCode::Truncated));
    fs::rename(rig.home.path("away"), vault).unwrap();
    let _engine = rig.serve().await;
    rig.session(&["restore", &id]).await;
    rig.send(&id, "next").await;
    assert_eq!(
        rig.model.last_request().prompts(),
        ["one", "better", "next"]
    );
}

#[tokio::test]
async fn what_codex_refuses_is_given_in_its_own_words_and_nothing_is_sent() {
    let rig = Rig::with_codex().await;
    let id = rig.run_codex_thread(json!({}), &["one"]).await;
    let _engine = rig.serve().await;
    let settings = fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
    rig.home.write(
        ".codex/config.toml",
        settings.replace("simulated", "renamed"),
    );
    assert_says(
        &rig.refused("agent_refused", &["restore", &id]).await,
        &["simulated", "no longer configured"],
    );
    rig.home.write(
        ".codex/config.toml",
        settings.replace("model_provider = \"simulated\"", ""),
    );
    assert_says(
        &rig.refused("not_signed_in", &["new", "--agent", "codex", "hi"])
            .await,
        &["codex login"],
    );
    assert_eq!(
        (rig.model.requests().len(), rig.status().await.pool.used),
        (1, 0)
    );
}

#[tokio::test]
async fn a_question_needs_the_user_and_its_answer_reaches_the_model() {
    let rig = Rig::with_codex().await;
    let questions =
        json!({"questions": [{"title": "Which?", "options": ["A", "B"]}, {"title": "Why?"}]});
    rig.model
        .on("ask", Reply::call("request_user_input_async", questions));
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "ask").await.id;
    let asking = rig
        .wait_for_session(id.as_str(), |session| !session.in_turn)
        .await;
    assert_eq!(
        (asking.state, asking.attention),
        (State::Live, Some(Attention::Question))
    );
    assert_eq!(asking.prompts[0].questions[0].options, ["A", "B"]);
    assert_eq!(
        rig.session(&["answer", id.as_str(), "--wait", "B", "It is shorter"])
            .await
            .state,
        State::Idle
    );
    assert_eq!(
        rig.model.last_request().prompts(),
        ["ask", "> Which?\nB\n\n> Why?\nIt is shorter"]
    );
}

#[tokio::test]
async fn a_long_rollout_that_is_damaged_at_its_start_is_not_said_to_have_shrunk() {
    let rig = Rig::with_codex().await;
    rig.leaves_damage();
    let rollout = (0..2_000).fold(smoor_testkit::Rollout::new(&rig.project), |all, _| {
        all.turn("more")
    });
    std::fs::write(
        rig.home.save_rollout(&rollout),
        rollout.text().replacen("originator", "unknown", 1),
    )
    .unwrap();
    let message = rig.verdict(rollout.id()).await.message;
    assert!(
        message.contains("line 1") && !message.contains("shorter"),
        "{message}"
    );
}
