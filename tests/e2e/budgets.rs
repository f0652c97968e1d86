use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::session::Attention;
use smoor_testkit::Reply;

use crate::rig::{AGENTS, Rig, assert_says};

#[tokio::test]
async fn a_turn_that_would_go_on_for_ever_is_stopped_and_messages_are_refused_until_it_is_raised() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let first = rig.start_with(agent, "one").await;
        let (id, limit) = (first.id.as_str(), format!("{}", first.cost_usd.unwrap() * 3.5));
        rig.session(&["budget", id, &limit]).await;
        let harmless = json!({"cmd": "echo again", "login": false});
        rig.model.otherwise(if agent == "claude" {
            Reply::bash("echo again")
        } else {
            Reply::script("exec_command", harmless)
        });
        let stopped = rig.send(id, "loop").await;
        assert_eq!((stopped.in_turn, stopped.attention), (false, Some(Attention::Budget)), "{agent}");

        assert_says(&rig.refused("over_budget", &["send", id, "more"]).await, &["Raise it"]);
        rig.model.on("more", Reply::Text("Done".into()));
        rig.session(&["budget", id, "off"]).await;
        assert_eq!(rig.send(id, "more").await.attention, Some(Attention::Finished));
    }
}

#[tokio::test]
async fn the_days_budget_warns_then_refuses_new_sessions_and_holds_after_a_restart() {
    let rig = Rig::new().await;
    rig.configure("budget.day_usd = 0.05");
    let engine = rig.serve().await;
    let id = rig.start("one").await.id;
    assert_eq!(rig.status().await.notices, ["Today's sessions have spent $0.04 of a budget of $0.05."]);
    rig.send(id.as_str(), "two").await;
    engine.terminate().await;

    let _engine = rig.serve().await;
    assert_says(&rig.refused("over_budget", &["new", "--agent", "claude", "hi"]).await, &["budget.day_usd"]);
    for amount in ["-1", "0", "1,50", "NaN"] {
        assert_eq!(rig.run(&["budget", id.as_str(), amount]).await.code, 2);
    }
}
