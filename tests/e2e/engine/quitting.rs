//! Asking an engine to quit, at once or when it is idle.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Quitting;
use smoor_core::session::{ParkCause, State};
use smoor_testkit::{is_alive, wait_until_ended};

use crate::rig::Rig;

#[tokio::test]
async fn quit_stops_a_turn_and_returns_when_the_engine_has_let_go() {
    let rig = Rig::new().await;
    rig.refused("not_running", &["quit"]).await;
    let engine = rig.serve().await;
    let _gate = rig.model.hold("slow", "So", " far");
    let id = rig.session(&["new", "--agent", "claude", "slow"]).await.id;
    let live = rig
        .wait_for_session(id.as_str(), |session| session.in_turn)
        .await;

    let reply: serde_json::Value = rig.json(0, &["quit"]).await;
    assert_eq!(reply, json!({"pid": engine.pid(), "running": 1}));
    assert!(!is_alive(live.pid.unwrap()) && !rig.socket().exists());
    wait_until_ended("the engine", &[engine.pid()]).await;
    let parked = rig.show(id.as_str()).await.parked;
    assert_eq!(parked.unwrap().cause, ParkCause::Quit);
}

#[tokio::test]
async fn quit_when_idle_parks_each_session_as_it_finishes_and_then_ends_the_engine() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let idle = rig.start("one").await.id;
    let gate = rig.model.hold("slow", "So", " far");
    let busy = rig.session(&["new", "--agent", "claude", "slow"]).await.id;
    rig.wait_for_session(busy.as_str(), |session| session.in_turn)
        .await;

    let quitting: Quitting = rig.json(0, &["quit", "--when-idle"]).await;
    assert_eq!(quitting.running, 2);
    rig.wait_for_session(idle.as_str(), |session| session.state == State::Parked)
        .await;
    assert!(rig.status().await.quits_when_idle && rig.show(busy.as_str()).await.in_turn);

    gate.open();
    wait_until_ended("the engine", &[engine.pid()]).await;
    assert_eq!(rig.show(busy.as_str()).await.state, State::Parked);
    assert_eq!(rig.last_entry(busy.as_str()).await, "So far");
}
