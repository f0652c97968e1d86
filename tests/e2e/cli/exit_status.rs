//! What `smoorctl` tells a script about the turn that it waited for, and about the session that it
//! started.

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_api::Session;
use smoor_core::session::TurnOutcome;
use smoor_testkit::Reply;

use crate::rig::{AGENTS, Rig, assert_says};

#[tokio::test]
async fn a_failed_turn_prints_the_session_and_exits_with_1() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        rig.model
            .on("fail", Reply::BadRequest("No such luck".into()));

        let first: Session = rig
            .json(1, &["new", "--agent", agent, "--wait", "fail"])
            .await;
        assert_eq!(first.last_turn, Some(TurnOutcome::Failed), "{agent}");
        let id = first.id.as_str();
        assert_eq!(
            rig.send(id, "two").await.last_turn,
            Some(TurnOutcome::Finished),
            "{agent}"
        );
        let printed = rig.run(&["send", id, "--wait", "fail"]).await;
        assert_eq!(printed.code, 1, "{agent}");
        assert_says(&printed.stdout, &[id, "No such luck"]);
    }
}

#[tokio::test]
async fn each_new_session_prints_an_id_that_names_it() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let mut printed = Vec::new();
    for title in ["one", "two", "three"] {
        let output = rig.run(&["new", "--agent", "codex", "--wait", title]).await;
        printed.push((
            output.stdout.split_whitespace().next().unwrap().to_owned(),
            title,
        ));
    }
    let listing = rig.run(&["ls"]).await.stdout;
    for (id, title) in printed {
        assert_eq!(rig.show(&id).await.title, title);
        let row = listing.lines().find(|row| row.ends_with(title)).unwrap();
        assert_eq!(
            rig.show(row.split_whitespace().next().unwrap()).await.title,
            title
        );
    }
}

#[tokio::test]
async fn new_refuses_what_the_agent_does_not_offer_before_any_request() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    for agent in AGENTS {
        for option in ["--model", "--effort", "--permission-mode"] {
            let refusal = rig
                .refused(
                    "not_offered",
                    &["new", "--agent", agent, option, "made-up", "one"],
                )
                .await;
            assert_says(&refusal, &["made-up"]);
        }
    }
    assert_eq!((rig.model.requests().len(), rig.list().await), (0, vec![]));
}

#[tokio::test]
async fn an_unknown_agent_is_a_usage_error() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    for command in [&["new", "one"][..], &["ls"], &["search", "one"]] {
        let failure: Value = rig
            .json(2, &[command, &["--agent", "gemini"]].concat())
            .await;
        assert_says(
            failure["error"]["message"].as_str().unwrap(),
            &["gemini", "claude", "codex"],
        );
    }
}
