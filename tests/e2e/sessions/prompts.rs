//! Answering the agents' permission prompts and questions.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::session::{Attention, State};
use smoor_testkit::Reply;

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_tool_runs_only_when_it_is_allowed() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model.on("make it", Reply::bash("touch made"));
    let asking = rig.start("make it").await;
    let id = asking.id.as_str();
    assert_eq!(
        (asking.state, asking.attention),
        (State::Live, Some(Attention::Permission))
    );
    assert_eq!(asking.prompts[0].text, "touch made");
    rig.refused("needs_decision", &["answer", id, "perhaps"])
        .await;

    assert_eq!(
        rig.session(&["answer", id, "--wait", "deny"]).await.state,
        State::Idle
    );
    assert_says(&rig.model.last_request().tool_results()[0], &["denied"]);
    assert!(!rig.project.join("made").exists());
    rig.refused("no_prompt", &["answer", id, "allow"]).await;

    rig.send(id, "make it").await;
    rig.session(&["answer", id, "--wait", "allow"]).await;
    assert!(rig.project.join("made").exists());
    assert_eq!(
        rig.send(id, "make it").await.attention,
        Some(Attention::Permission),
        "an allow is for one call"
    );
}

#[tokio::test]
async fn always_holds_for_the_same_command_and_writes_no_settings() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model.on("make it", Reply::bash("git init made"));
    rig.model.on("make another", Reply::bash("touch other"));
    let id = rig.start("make it").await.id;
    rig.session(&["answer", id.as_str(), "--wait", "always"])
        .await;

    assert_eq!(rig.send(id.as_str(), "make it").await.prompts, []);
    assert_eq!(
        rig.send(id.as_str(), "make another").await.attention,
        Some(Attention::Permission)
    );
    let is_settings = |path: &std::path::PathBuf| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with("settings")
    };
    assert_eq!(
        rig.home
            .files(".claude")
            .chain(rig.home.files("shop"))
            .find(is_settings),
        None
    );
}

#[tokio::test]
async fn the_reply_to_a_question_reaches_the_model() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let options =
        json!([{"label": "Peat", "description": "slow"}, {"label": "Oak", "description": "hot"}]);
    let question = json!({"question": "Which fuel?", "header": "Fuel", "multiSelect": false, "options": options});
    rig.model.on(
        "ask me",
        Reply::call("AskUserQuestion", json!({"questions": [question]})),
    );
    let asking = rig.start("ask me").await;
    assert_eq!(asking.attention, Some(Attention::Question));
    assert_eq!(asking.prompts[0].questions[0].options, ["Peat", "Oak"]);

    rig.refused("needs_replies", &["answer", asking.id.as_str(), "allow"])
        .await;
    rig.session(&["answer", asking.id.as_str(), "--wait", "Driftwood"])
        .await;
    assert_says(
        &rig.model.last_request().tool_results()[0],
        &["Which fuel?", "Driftwood"],
    );
}

#[tokio::test]
async fn a_session_closed_while_it_asks_comes_back_complete_and_never_runs_the_tool() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model.on("make it", Reply::bash("touch made"));
    let id = rig.start("one").await.id;
    rig.send(id.as_str(), "make it").await;
    let closed = rig.session(&["close", id.as_str()]).await;
    assert_eq!(
        (closed.prompts, closed.verdict.unwrap().restorable),
        (vec![], true)
    );

    rig.session(&["restore", id.as_str()]).await;
    rig.send(id.as_str(), "three").await;
    let typed = ["one", "make it", "three"];
    let prompts = rig.model.last_request().prompts();
    assert_eq!(
        prompts
            .iter()
            .filter(|prompt| typed.contains(&prompt.as_str()))
            .collect::<Vec<_>>(),
        typed
    );
    assert_eq!(
        (
            rig.project.join("made").exists(),
            rig.model.requests().len()
        ),
        (false, 3)
    );
}
