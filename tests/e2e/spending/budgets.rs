//! Session and daily budgets stop the real agents, also when Smoor cannot tell what has been spent.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::session::{Attention, ParkCause, State};
use smoor_testkit::{Reply, is_alive};
use sqlx::Connection;

use crate::faults::connect;
use crate::rig::{AGENTS, Rig, assert_says};

/// Returns a tool call that the agent runs without asking.
pub(crate) fn harmless_command(agent: &str) -> Reply {
    match agent {
        "claude" => Reply::bash("echo again"),
        _ => Reply::script("exec_command", json!({"cmd": "echo again", "login": false})),
    }
}

#[tokio::test]
async fn a_turn_that_would_go_on_for_ever_is_stopped_and_messages_are_refused_until_it_is_raised() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let first = rig.start_with(agent, "one").await;
        let (id, limit) = (
            first.id.as_str(),
            format!("{}", first.cost_usd.unwrap() * 3.5),
        );
        rig.session(&["budget", id, &limit]).await;
        rig.model.set_default_reply(harmless_command(agent));

        let stopped: Session = rig.json(1, &["send", id, "--wait", "loop"]).await;
        assert_eq!(
            (stopped.in_turn, stopped.attention),
            (false, Some(Attention::Budget)),
            "{agent}"
        );

        assert_says(
            &rig.refused("over_budget", &["send", id, "more"]).await,
            &["Raise the session's budget"],
        );
        rig.model.on("more", Reply::Text("Done".into()));
        rig.session(&["budget", id, "off"]).await;
        assert_eq!(
            rig.send(id, "more").await.attention,
            Some(Attention::Finished)
        );
    }
}

#[tokio::test]
async fn the_days_budget_warns_then_refuses_new_sessions_and_holds_after_a_restart() {
    let rig = Rig::new().await;
    rig.configure("budget.day_usd = 0.05");
    let engine = rig.serve().await;
    let id = rig.start("one").await.id;
    assert_eq!(
        rig.status().await.notices,
        ["Today's sessions have spent $0.04 of a $0.05 budget."]
    );
    rig.send(id.as_str(), "two").await;
    engine.terminate().await;

    let _engine = rig.serve().await;
    assert_says(
        &rig.refused("over_budget", &["new", "--agent", "claude", "hi"])
            .await,
        &["Raise the daily budget in Settings"],
    );
    for amount in ["-1", "0", "1,500", "NaN"] {
        assert_eq!(rig.run(&["budget", id.as_str(), amount]).await.code, 2);
    }
}

#[tokio::test]
async fn a_monitor_that_starts_turn_after_turn_is_stopped_with_its_agent() {
    let rig = Rig::new().await;
    rig.home.write(
        ".claude/settings.json",
        json!({"permissions": {"allow": ["Bash", "Monitor"]}}).to_string(),
    );
    let command =
        "until [ -e go ]; do sleep 0.1; done; while true; do echo line $RANDOM; sleep 0.5; done";
    let monitor = json!({"description": "log", "command": command, "timeout_ms": 600_000, "persistent": true});
    rig.model.on("watch", Reply::call("Monitor", monitor));
    let _engine = rig.serve().await;
    let watching = rig.start("watch").await;
    rig.session(&["budget", watching.id.as_str(), "0.001"])
        .await;
    let before = rig.model.requests().len();

    rig.home.write("shop/go", "");

    let parked = rig
        .wait_for_session(watching.id.as_str(), |session| {
            session.state == State::Parked
        })
        .await;
    assert_eq!(
        (parked.parked.unwrap().cause, parked.attention),
        (ParkCause::Budget, Some(Attention::Budget))
    );
    assert!(!is_alive(watching.pid.unwrap()) && rig.model.requests().len() <= before + 1);
}

#[tokio::test]
async fn with_a_budget_a_model_without_a_price_is_stopped_until_the_user_decides() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        rig.configure("budget.session_usd = 50");
        let engine = rig.serve().await;
        rig.model.set_default_reply(harmless_command(agent));
        let model = if agent == "claude" {
            "claude-novel-9"
        } else {
            "gpt-novel-9"
        };

        let stopped: Session = rig
            .json(
                1,
                &["new", "--agent", agent, "--model", model, "--wait", "loop"],
            )
            .await;

        let id = stopped.id.as_str();
        assert_eq!(
            (stopped.in_turn, stopped.attention),
            (false, Some(Attention::Budget)),
            "{agent}"
        );
        assert_says(
            &rig.refused("unpriced_model", &["send", id, "more"]).await,
            &[model],
        );
        rig.session(&["allow-unpriced", id]).await;
        engine.terminate().await;
        let _engine = rig.serve().await;
        rig.model.on("more", Reply::Text("Done".into()));
        assert_eq!(
            rig.send(id, "more").await.attention,
            Some(Attention::Finished),
            "{agent}"
        );
    }
}

#[tokio::test]
async fn a_turn_with_a_budget_is_stopped_while_its_spend_cannot_be_stored() {
    let rig = Rig::new().await;
    rig.configure("budget.day_usd = 1000");
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let mut other = connect(&rig.home.path(".local/share/smoor/smoor.db")).await;
    let lock = other.begin_with("BEGIN IMMEDIATE").await.unwrap();
    rig.model.set_default_reply(harmless_command("claude"));

    rig.session(&["send", id.as_str(), "loop"]).await;

    rig.wait_for_session(id.as_str(), |session| {
        session.budget_block.is_some() && !session.in_turn
    })
    .await;
    rig.refused("budget_unknown", &["send", id.as_str(), "more"])
        .await;
    lock.rollback().await.unwrap();
    rig.wait_for_session(id.as_str(), |session| session.budget_block.is_none())
        .await;
}

#[tokio::test]
async fn a_misspelt_budget_refuses_all_spending_until_it_is_corrected() {
    let rig = Rig::new().await;
    rig.configure("budget.day_ud = 5");
    let _engine = rig.serve().await;

    assert_says(
        &rig.refused("budget_unknown", &["new", "--agent", "claude", "hi"])
            .await,
        &["config.toml"],
    );

    rig.configure("budget.day_usd = 5");
    rig.wait_for_board("the budget", |board| {
        board.status.as_ref()?.day_budget.clone()
    })
    .await;
    assert_eq!(rig.start("hi").await.attention, Some(Attention::Finished));
}
