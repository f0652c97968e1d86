//! The real tray menu, read and clicked over D-Bus.

use pretty_assertions::assert_eq;
use smoor_core::session::{ParkCause, State};
use smoor_testkit::{Running, Transcript, is_alive, look_until};

use crate::rig::{Rig, SMOOR};

#[tokio::test]
async fn a_click_restores_a_closed_session_and_quit_leaves_no_child() {
    let mut rig = Rig::new().await;
    let title = "fix snake_case & more";
    let past = rig.past_session(&[title]);
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let app = Running::start(&mut rig.home.command(SMOOR));
    let labels = ["$0.00 today", "Restore a closed session", title, "New session", "Open Smoor", "Quit"];
    assert_eq!(tray.shows(title).await, labels);

    tray.click(title).await;
    let restored = rig.becomes(past.id(), |it| it.state == State::Idle).await;
    rig.send(past.id(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), [title, "two"]);
    assert_eq!(tray.shows("Needs you").await[1..3], ["Needs you", title]);

    tray.click("Quit").await;
    look_until("the app to end", async || (!is_alive(app.pid())).then_some(())).await;
    assert!(!is_alive(restored.pid.unwrap()));
    assert_eq!(rig.list().await[0].parked.unwrap().cause, ParkCause::Quit);
}

#[tokio::test]
async fn a_refused_click_shows_its_reason_in_the_window() {
    let mut rig = Rig::new().await;
    rig.home.save(&Transcript::of(&rig.project, &["one", "two"]).torn("ONE"));
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let window = rig.window().await;
    tray.click("one").await;
    window.shows("[data-page] [data-reason=damaged]", "Damaged at line 2").await;
    assert_eq!(rig.status().await.pool.used, 0);
}

#[tokio::test]
async fn an_attached_app_leaves_the_engine_and_its_sessions_running() {
    let mut rig = Rig::new().await;
    let _engine = rig.serve().await;
    let session = rig.start("one").await;
    let desktop = rig.desktop().await;
    let tray = desktop.tray().await;
    let app = Running::start(&mut rig.home.command(SMOOR));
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
    window.reopened().await;
    window.shows("[data-role=assistant]", "Reply to: two").await;
}
