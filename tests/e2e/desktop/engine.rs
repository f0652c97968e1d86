//! The app and its engine are separate processes: what happens when either ends, or is outdated.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{PROTOCOL, Session, WatchRequest};
use smoor_core::board::Paging;
use smoor_core::session::{Attention, ParkCause, State};
use smoor_testkit::{Gate, Signal, Window, is_alive, poll_until, signal, wait_until_ended};

use crate::engine::ScriptedEngine;
use crate::rig::{Rig, SMOOR};
use crate::spending::budgets::harmless_command;

/// Starts a session whose turn goes on until the returned gate is opened.
async fn start_slow_turn(rig: &Rig) -> (Session, Gate) {
    let gate = rig.model.hold("slow", "So", " far");
    let id = rig.session(&["new", "--agent", "claude", "slow"]).await.id;
    let session = rig.wait_for_session(id.as_str(), |session| session.in_turn);
    (session.await, gate)
}

/// Asserts that the turn of [`start_slow_turn`] ran to its end, and that its session is parked.
async fn assert_finished_and_parked(rig: &Rig, session: &Session) {
    assert!(!is_alive(session.pid.unwrap()));
    let session = rig.show(session.id.as_str()).await;
    assert_eq!(
        (session.state, session.attention),
        (State::Parked, Some(Attention::Finished))
    );
    assert_eq!(rig.last_entry(session.id.as_str()).await, "So far");
}

/// Waits until an engine other than `previous` answers, and returns its pid.
async fn next_engine(rig: &Rig, previous: u32) -> u32 {
    poll_until("another engine", async || {
        let status: Value =
            serde_json::from_str(&rig.run(&["status", "--json"]).await.stdout).ok()?;
        let pid = u32::try_from(status["pid"].as_u64()?).ok()?;
        (pid != previous).then_some(pid)
    })
    .await
}

#[tokio::test]
async fn after_the_window_is_killed_a_turn_completes_a_budget_holds_and_the_engine_exits() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let (slow, gate) = start_slow_turn(&rig).await;
    let spender = rig.start("one").await;
    let (id, limit) = (spender.id.as_str(), spender.cost_usd.unwrap() * 3.5);
    rig.session(&["budget", id, &limit.to_string()]).await;
    let (app, engine) = (window.app_pid(), rig.status().await.pid);

    signal(app, Signal::KILL);
    wait_until_ended("the app", &[app]).await;
    rig.model.set_default_reply(harmless_command("claude"));
    rig.session(&["send", id, "loop"]).await;
    gate.open();
    wait_until_ended("the engine", &[engine]).await;

    assert_finished_and_parked(&rig, &slow).await;
    let stopped = rig.show(id).await;
    assert_eq!(
        (stopped.state, stopped.attention),
        (State::Parked, Some(Attention::Budget))
    );
}

#[tokio::test]
async fn a_quit_with_a_live_session_can_be_cancelled_or_can_stop_the_session() {
    let mut rig = Rig::new().await;
    let desktop = rig.desktop().await;
    let (tray, window) = (desktop.tray().await, rig.window().await);
    let (live, _gate) = start_slow_turn(&rig).await;
    let (app, engine) = (window.app_pid(), rig.status().await.pid);
    tray.shows("Quit").await;
    tray.click("Quit").await;
    window.click("dialog button", "Cancel").await;
    assert!(rig.show(live.id.as_str()).await.in_turn);

    tray.click("Quit").await;
    window.shows("dialog", "slow").await;
    window.click_and_exit("dialog button", "Stop them").await;
    wait_until_ended("the app", &[app]).await;
    assert!(!is_alive(live.pid.unwrap()) && !rig.socket().exists());
    wait_until_ended("the engine", &[engine]).await;
    assert_eq!(rig.list().await[0].parked.unwrap().cause, ParkCause::Quit);
}

#[tokio::test]
async fn a_quit_can_let_a_live_session_finish() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let (live, gate) = start_slow_turn(&rig).await;
    let (app, engine) = (window.app_pid(), rig.status().await.pid);
    window.screen.request_close().await;
    window
        .click_and_exit("dialog button", "Let them finish")
        .await;
    wait_until_ended("the app", &[app]).await;
    assert!(rig.show(live.id.as_str()).await.in_turn);

    gate.open();
    wait_until_ended("the engine", &[engine]).await;
    assert_finished_and_parked(&rig, &live).await;
}

#[tokio::test]
async fn a_crashed_engine_is_replaced_three_times_and_one_that_was_asked_to_quit_is_not() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let desktop = rig.desktop().await;
    let (tray, window) = (desktop.tray().await, rig.window().await);
    let mut engine = rig.status().await.pid;
    // The tray and the window each follow an engine once they show a title that it has set.
    let wait_until_followed = async |title: &str| {
        rig.session(&["rename", past.id(), title]).await;
        window.shows("[data-session]", title).await;
        tray.shows(title).await;
    };

    for title in ["first", "second", "third"] {
        wait_until_followed(title).await;
        signal(engine, Signal::KILL);
        engine = next_engine(&rig, engine).await;
        window.shows("[role=alert]", "has been restarted").await;
    }
    wait_until_followed("fourth").await;
    signal(engine, Signal::KILL);
    window.shows("[role=alert]", "keeps crashing").await;
    assert_eq!(rig.home.engines(), [0; 0]);

    window.click("[role=alert] button", "Reconnect").await;
    engine = next_engine(&rig, engine).await;
    wait_until_followed("fifth").await;
    rig.json::<Value>(0, &["quit"]).await;
    window.shows("[role=alert]", "has quit").await;
    wait_until_ended("the engine", &[engine]).await;
    tray.shows("Not connected").await;
}

#[tokio::test]
async fn an_older_engine_is_restarted_when_the_user_agrees() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let current = rig.serve().await;
    rig.sync().await;
    let paging = Some(Paging {
        closed_limit: 10,
        ..Paging::default()
    });
    let watching = rig.client().await.subscribe(WatchRequest { paging }).await;
    let board = watching.unwrap().next().await.unwrap();
    current.terminate().await;
    let mut older = ScriptedEngine::start(
        &rig,
        json!({
            "hello": {"ok": {"version": "0.0.9", "protocol": PROTOCOL}},
            "watch": {"ok": board},
            "quit": {"ok": {"pid": 1, "running": 1}},
        }),
    );

    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-older-engine]", "0.0.9").await;
    window.click("[data-older-engine] button", "Restart").await;
    assert_eq!(older.receives("quit").await["when_idle"], true);
    window
        .shows("[data-older-engine]", "will be restarted")
        .await;
    older.stop().await;
    assert_takes_over(&rig, &window, past.id()).await;
}

#[tokio::test]
async fn the_app_takes_over_from_the_first_release_once_the_user_has_quit_it() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let first_release = ScriptedEngine::start(&rig, json!({}));
    let _desktop = rig.desktop().await;
    let window = Window::open(&rig.home, SMOOR).await;
    window.shows("[data-older-engine]", "Quit it").await;
    assert_eq!(window.texts("[data-older-engine] button").await, [""; 0]);
    first_release.stop().await;
    assert_takes_over(&rig, &window, past.id()).await;
}

/// Asserts that the app starts an engine of its own, and that the window follows it with no banner.
async fn assert_takes_over(rig: &Rig, window: &Window, id: &str) {
    next_engine(rig, 0).await;
    rig.session(&["rename", id, "Renamed"]).await;
    window.shows("[data-session]", "Renamed").await;
    poll_until("the banners to go", async || {
        let banners = window.texts("[data-older-engine], [role=alert]").await;
        banners.is_empty().then_some(())
    })
    .await;
}
