//! A healthy session is never refused: it can be parked and woken after each kind of answered
//! prompt.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::session::State;
use smoor_testkit::Reply;

use crate::rig::{AGENTS, Rig};

const DECISIONS: [&[&str]; 4] = [
    &["allow"],
    &["always"],
    &["deny"],
    &["deny", "--reason", "Not today"],
];

/// Sends the message `prompt`, to which the model gives `reply`, and waits until the agent asks the
/// user something.
async fn send_and_wait_for_prompt(rig: &Rig, id: &str, prompt: &str, reply: Reply) {
    rig.model.on(prompt, reply);
    rig.send(id, prompt).await;
    rig.wait_for_session(id, |session| session.prompts.len() == 1)
        .await;
}

async fn answer(rig: &Rig, id: &str, answer: &[&str]) {
    rig.session(&[&["answer", id, "--wait"], answer].concat())
        .await;
}

/// Parks the session and wakes it, and asserts that the model again receives everything that it
/// last received.
async fn park_and_wake(rig: &Rig, id: &str) {
    rig.wait_for_session(id, |session| session.state == State::Idle)
        .await;
    let before = rig.model.last_request();
    assert_eq!(rig.session(&["park", id]).await.state, State::Parked);
    let prompt = format!("wake {}", rig.model.requests().len());
    assert_eq!(
        rig.send(id, &prompt).await.last_reply,
        Some(format!("Reply to: {prompt}"))
    );

    let after = rig.model.last_request();
    assert!(
        after.prompts().starts_with(&before.prompts()),
        "{:?} and then {:?}",
        before.prompts(),
        after.prompts()
    );
    assert!(
        after.tool_results().starts_with(&before.tool_results()),
        "{:?}",
        after.tool_results()
    );
}

/// Answers a prompt to create a file in each possible way, and parks and wakes the session after
/// each. `action` receives the file's path.
async fn after_each_decision(agent: &str, action: impl Fn(&std::path::Path) -> Reply) {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let id = rig.start_with(agent, "begin").await.id;
    for (index, decision) in DECISIONS.into_iter().enumerate() {
        // Each is in a folder of its own outside the project, so that no earlier grant covers it.
        let file = rig.home.folder(&format!("outside-{index}")).join("made");
        send_and_wait_for_prompt(&rig, id.as_str(), &format!("make {index}"), action(&file)).await;
        answer(&rig, id.as_str(), decision).await;
        assert_eq!(
            file.exists(),
            decision[0] != "deny",
            "{agent}: {decision:?}"
        );
        park_and_wake(&rig, id.as_str()).await;
    }
}

#[tokio::test]
async fn after_each_decision_on_a_command() {
    for agent in AGENTS {
        after_each_decision(agent, |file| {
            Reply::command(agent, &format!("touch {}", file.display()))
        })
        .await;
    }
}

#[tokio::test]
async fn after_each_decision_on_an_edit() {
    for agent in AGENTS {
        after_each_decision(agent, |file| Reply::new_file(agent, file, "line")).await;
    }
}

#[tokio::test]
async fn after_a_question() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let id = rig.start_with(agent, "begin").await.id;
        send_and_wait_for_prompt(
            &rig,
            id.as_str(),
            "ask",
            Reply::question(agent, "Which fuel?", ["Peat", "Oak"]),
        )
        .await;
        // Codex's turn goes on without the answer.
        rig.wait_for_session(id.as_str(), |session| agent == "claude" || !session.in_turn)
            .await;
        answer(&rig, id.as_str(), &["Driftwood"]).await;
        park_and_wake(&rig, id.as_str()).await;
        assert!(rig.model.last_request().mentions("Driftwood"), "{agent}");
    }
}

#[tokio::test]
async fn after_a_question_that_blocks_codexs_turn() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let id = rig
        .session(&[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "plan",
            "--wait",
            "begin",
        ])
        .await
        .id;
    let options =
        json!([{"label": "Peat", "description": "slow"}, {"label": "Oak", "description": "hot"}]);
    let question =
        json!({"id": "fuel", "header": "Fuel", "question": "Which fuel?", "options": options});
    send_and_wait_for_prompt(
        &rig,
        id.as_str(),
        "ask",
        Reply::call("request_user_input", json!({"questions": [question]})),
    )
    .await;
    assert!(rig.show(id.as_str()).await.in_turn);
    answer(&rig, id.as_str(), &["Driftwood"]).await;
    park_and_wake(&rig, id.as_str()).await;
    assert!(rig.model.last_request().mentions("Driftwood"));
}

#[tokio::test]
async fn after_a_plan_that_was_rejected_and_one_that_was_approved() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let id = rig
            .session(&[
                "new",
                "--agent",
                agent,
                "--permission-mode",
                "plan",
                "--wait",
                "begin",
            ])
            .await
            .id;
        let plan = rig.plan(agent);
        for decision in [
            &["deny", "--reason", "Add tests"][..],
            &["deny"],
            &["allow"],
        ] {
            send_and_wait_for_prompt(&rig, id.as_str(), "plan it", plan.clone()).await;
            answer(&rig, id.as_str(), decision).await;
            park_and_wake(&rig, id.as_str()).await;
        }
    }
}

#[tokio::test]
async fn after_an_interrupt_during_a_prompt() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let id = rig.start_with(agent, "begin").await.id;
        let file = rig.home.path("made");
        let command = Reply::command(agent, &format!("touch {}", file.display()));
        for (prompt, action) in [
            ("run it", command),
            ("write it", Reply::new_file(agent, &file, "line")),
        ] {
            send_and_wait_for_prompt(&rig, id.as_str(), prompt, action).await;
            rig.session(&["interrupt", id.as_str()]).await;
            park_and_wake(&rig, id.as_str()).await;
            assert!(!file.exists(), "{agent}");
        }
    }
}
