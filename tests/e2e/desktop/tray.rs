//! The real tray menu, read and clicked over D-Bus.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_core::session::{ParkCause, State};
use smoor_testkit::{
    Reply, Screen, TestProcess, Transcript, is_alive, poll_until, wait_until_ended,
};

use crate::rig::{Rig, SMOOR};

#[tokio::test]
async fn a_click_restores_a_closed_session_and_quit_leaves_no_child() {
    let mut rig = Rig::new().await;
    let title = "fix snake_case & more";
    let past = rig.save_transcript(&[title]);
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let app = TestProcess::start(&mut rig.home.command(SMOOR));
    let labels = [
        "$0.00 today",
        "Restore a closed session",
        title,
        "New session",
        "Park idle sessions",
        "Pause keep-warm",
        "Open Smoor",
        "Quit",
    ];
    assert_eq!(tray.shows(title).await, labels);

    tray.click(title).await;
    let restored = rig
        .wait_for_session(past.id(), |session| session.state == State::Idle)
        .await;
    rig.send(past.id(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), [title, "two"]);
    assert_eq!(tray.shows("Finished").await[1..3], ["Finished", title]);

    let engine = rig.status().await.pid;
    tray.click("Quit").await;
    wait_until_ended("the app", &[app.pid()]).await;
    assert!(!is_alive(restored.pid.unwrap()) && !rig.socket().exists());
    wait_until_ended("the engine", &[engine]).await;
    assert_eq!(rig.list().await[0].parked.unwrap().cause, ParkCause::Quit);
}

#[tokio::test]
async fn blocked_sessions_come_first_and_the_menu_says_how_many_more_there_are() {
    let mut rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    rig.model.on("ask", Reply::bash("touch made"));
    rig.model.on("fail", Reply::BadRequest("No.".into()));
    let engine = rig.serve().await;
    rig.start("finish").await;
    rig.run(&["new", "--agent", "claude", "--wait", "fail"])
        .await;
    rig.start("ask").await;
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let _app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    assert_eq!(
        tray.shows("Blocked").await[1..7],
        ["Blocked", "ask", "Stopped", "fail", "Finished", "finish"]
    );

    // After a restart, each queued message waits for the user's confirmation.
    for number in 1..=11 {
        rig.session(&["new", "--agent", "claude", &format!("queued {number}")])
            .await;
    }
    engine.terminate().await;
    let _engine = rig.serve().await;
    let labels = tray.shows("2 more…").await;
    assert_eq!(labels[1..3], ["Blocked", "queued 1"]);
    assert_eq!(
        labels[11..17],
        [
            "queued 10",
            "1 more…",
            "Stopped",
            "2 more…",
            "Finished",
            "1 more…"
        ]
    );
}

#[tokio::test]
async fn a_refused_click_shows_its_reason_in_the_window() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    rig.home
        .save(&Transcript::of(&rig.project, &["one", "two"]).truncated("ONE"));
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let window = rig.window().await;
    tray.click("one").await;
    window
        .shows(
            "[data-page] [data-reason=damaged]",
            "The transcript is damaged at line 2",
        )
        .await;
    assert_eq!(rig.status().await.pool.used, 0);
}

#[tokio::test]
async fn an_attached_app_leaves_the_engine_and_its_sessions_running() {
    let mut rig = Rig::new().await;
    let _engine = rig.serve().await;
    let session = rig.start("one").await;
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let app = TestProcess::start(&mut rig.home.command(SMOOR));
    tray.shows("one").await;
    assert_eq!(app.terminate().await.code(), Some(0));
    assert_eq!(rig.send(session.id.as_str(), "two").await.pid, session.pid);
}

#[tokio::test]
async fn closing_the_window_leaves_smoor_in_the_tray_from_which_it_opens_again() {
    let mut rig = Rig::new().await;
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let window = rig.window().await;
    let session = rig.start("one").await;
    window.close().await;
    assert_eq!(rig.send(session.id.as_str(), "two").await.pid, session.pid);
    tray.click("one").await;
    window.switch_to_reopened().await;
    window.shows("[data-role=assistant]", "Reply to: two").await;
}

#[tokio::test]
async fn the_icon_shows_attention_and_the_menu_parks_and_pauses() {
    let mut rig = Rig::new().await;
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let _app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    tray.shows("$0.00 today").await;
    let normal_icon = tray.picture().await;
    let (idle, pinned) = (rig.start("one").await.id, rig.start("two").await.id);
    rig.session(&["keep", pinned.as_str(), "on"]).await;
    tray.shows("two").await;
    assert_ne!(tray.picture().await, normal_icon);

    tray.click("Park idle sessions").await;
    rig.wait_for_session(idle.as_str(), |session| session.state == State::Parked)
        .await;
    tray.click("Pause keep-warm").await;
    tray.shows("Resume keep-warm").await;
    assert_eq!(
        (
            rig.show(pinned.as_str()).await.state,
            rig.status().await.keep_warm.paused
        ),
        (State::Idle, true)
    );
}

#[tokio::test]
async fn the_window_opens_after_an_icon_click_a_second_launch_or_the_loss_of_the_tray() {
    let mut rig = Rig::new().await;
    let desktop = rig.desktop().await;
    let (tray, screen) = (desktop.tray().await, Screen::of(&rig.home));
    let app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    tray.shows("$0.00 today").await;
    assert_eq!(screen.windows(), [0; 0]);
    let engine = rig.status().await.pid;

    tray.activate().await;
    screen.close().await;
    assert!(rig.home.command(SMOOR).status().await.unwrap().success());
    screen.close().await;
    tray.leave().await;
    screen.window().await;
    assert!(is_alive(app.pid()));
    assert_eq!(rig.home.engines(), [engine]);
}

#[tokio::test]
async fn the_menu_follows_an_engine_that_is_started_again_and_a_refused_pause_says_why() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["one"]);
    rig.configure("");
    fs::set_permissions(
        rig.home.path(".config/smoor/config.toml"),
        fs::Permissions::from_mode(0o444),
    )
    .unwrap();
    let engine = rig.serve().await;
    let desktop = rig.desktop().await;
    let (tray, window) = (desktop.tray().await, rig.window().await);
    tray.click("Pause keep-warm").await;
    window.shows("[role=alert]", "read-only").await;

    engine.terminate().await;
    tray.shows("Not connected").await;
    let _engine = rig.serve().await;
    tray.shows("one").await;
}

/// The app gets one worker thread, so a single task that waited for the main thread would stall
/// every other task of its runtime.
#[tokio::test]
async fn a_quit_with_alerts_pending_ends_the_app_and_parks_its_sessions() {
    let mut rig = Rig::new().await;
    rig.home.set("TOKIO_WORKER_THREADS", "1");
    let desktop = rig.desktop().await;
    let (tray, daemon) = (desktop.tray().await, desktop.notifications().await);
    let app = TestProcess::start(&mut rig.home.command(SMOOR));
    Screen::of(&rig.home).window().await;
    tray.shows("$0.00 today").await;
    daemon.hold_answers(true);
    let sessions = [
        rig.start("one").await,
        rig.start("two").await,
        rig.start("three").await,
    ];
    assert_eq!(daemon.until("Finished").await.len(), 1);

    tray.shows("three").await;
    tray.click("Quit").await;
    daemon.hold_answers(false);
    poll_until("the app to end", async || {
        (!is_alive(app.pid())).then_some(())
    })
    .await;
    for session in sessions {
        assert!(!is_alive(session.pid.unwrap()));
        assert_eq!(
            rig.show(session.id.as_str()).await.parked.unwrap().cause,
            ParkCause::Quit
        );
    }
}
