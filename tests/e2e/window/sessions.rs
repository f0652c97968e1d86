//! A session's life in the window: starting, restoring, dragging, parking and closing session.

use pretty_assertions::assert_eq;
use smoor_core::session::{ParkCause, State};
use smoor_testkit::{Reply, Transcript, is_alive, poll_until, wait_until_ended};

use super::{ENTER, card, drag_card};
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn history_is_on_the_board_and_the_button_restores_it() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let closed = card("closed", past.id());
    assert_says(
        &window.shows(&closed, "$0.04").await,
        &["one", "shop", "main"],
    );

    let past = past.turn("two");
    rig.home.save(&past);
    window.shows(&closed, "$0.09").await;

    window.click(&format!("{closed} button"), "Restore").await;
    window
        .click(&format!("{} a", card("idle", past.id())), "one")
        .await;
    window.shows("[data-role=assistant]", "TWO").await;
    window.type_into("textarea", &format!("three{ENTER}")).await;
    window
        .shows("[data-role=assistant]", "Reply to: three")
        .await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
}

#[tokio::test]
async fn dragging_a_card_restores_parks_wakes_and_closes_it() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let id = past.id();
    let _desktop = rig.desktop().await;
    let window = rig.window().await;

    drag_card(&window, id, "closed", "idle", "Drop to restore").await;
    drag_card(&window, id, "idle", "parked", "Drop to park").await;
    window.shows(&card("parked", id), "by you").await;
    assert_eq!(rig.status().await.pool.used, 0);
    drag_card(&window, id, "parked", "live", "Drop to wake").await;
    window.shows(&card("idle", id), "one").await;
    rig.send(id, "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);

    window.shows(&card("idle", id), "Reply to: two").await;
    drag_card(&window, id, "idle", "closed", "Drop to close").await;
    window.shows(&card("closed", id), "2 turns, verified").await;
}

#[tokio::test]
async fn a_refused_card_stays_where_it_was_and_shows_why() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two"]).truncated("ONE");
    rig.home.save(&damaged);
    let folderless = Transcript::of(rig.home.path("gone"), &["<img src=x> & <b>markup</b>"]);
    rig.home.save(&folderless);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;

    drag_card(&window, damaged.id(), "closed", "idle", "Drop to restore").await;
    window
        .shows(
            &format!("{} [data-reason=damaged]", card("closed", damaged.id())),
            "1 of 2 turns",
        )
        .await;

    let folderless_card = card("closed", folderless.id());
    window
        .shows(&folderless_card, "<img src=x> & <b>markup</b>")
        .await;
    window.shows(&folderless_card, "Folder is gone").await;
    drag_card(
        &window,
        folderless.id(),
        "closed",
        "idle",
        "Drop to restore",
    )
    .await;
    window
        .shows(
            &format!("{folderless_card} [role=alert][data-reason=folder_missing]"),
            "/gone does not exist",
        )
        .await;
    assert_eq!(rig.status().await.pool.used, 0);

    window
        .click(&format!("{folderless_card} button"), "Choose folder")
        .await;
    window
        .type_into("input[name=folder]", &format!("~/shop{ENTER}"))
        .await;
    window.click("dialog button", "Trust and restore").await;
    window.shows(&card("idle", folderless.id()), "shop").await;
}

#[tokio::test]
async fn a_session_is_started_followed_answered_parked_and_woken() {
    let mut rig = Rig::new().await;
    let gate = rig.model.hold("one ü", "So far", ", so good");
    rig.model.on("make it", Reply::bash("touch made"));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .shows("[data-column=closed]", "Choose New session to get started")
        .await;

    window.click("header button", "New session").await;
    window.type_into("input[name=folder]", "~/shop").await;
    window
        .type_into("dialog textarea", &format!("one ü{ENTER}"))
        .await;
    window.click("dialog button", "Trust and start").await;
    assert_eq!(
        window
            .shows("[data-role=assistant]", "So far")
            .await
            .trim_end(),
        "So far"
    );
    gate.open();
    window
        .shows("[data-role=assistant]", "So far, so good")
        .await;

    for (turn, button, is_made) in [(1, "Deny", false), (2, "Allow", true)] {
        window.shows("aside", "Idle").await;
        window
            .type_into("textarea", &format!("make it{ENTER}"))
            .await;
        window.shows("[data-prompt=permission]", "touch made").await;
        window.click("[data-prompt] button", button).await;
        poll_until("the reply", async || {
            (window.texts("[data-role=assistant]").await.len() > turn).then_some(())
        })
        .await;
        assert_eq!(rig.project.join("made").exists(), is_made);
    }

    window.click("[data-page] header button", "Park").await;
    window.shows("aside", "by you").await;
    window.type_into("textarea", &format!("four{ENTER}")).await;
    window
        .shows("[data-role=assistant]", "Reply to: four")
        .await;
    let typed = ["one ü", "make it", "make it", "four"];
    assert_eq!(rig.model.last_request().prompts(), typed);
    poll_until("each prompt once", async || {
        (window.texts("[data-role=user]").await == typed).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_message_that_cannot_be_sent_stays_in_its_field() {
    let mut rig = Rig::new().await;
    rig.home.unset("ANTHROPIC_API_KEY");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("header button", "New session").await;
    window.type_into("input[name=folder]", "~/shop").await;
    window
        .type_into("dialog textarea", &format!("a long thought{ENTER}"))
        .await;
    window.click("dialog button", "Trust and start").await;
    window
        .shows("dialog [data-reason=not_signed_in]", "claude auth login")
        .await;
    assert_eq!(
        window
            .run("return document.querySelector('textarea').value", [])
            .await,
        "a long thought"
    );
}

#[tokio::test]
async fn the_window_attaches_to_a_running_engine_and_can_take_over_from_it() {
    let mut rig = Rig::new().await;
    let engine = rig.serve().await;
    rig.model.on("make it", Reply::bash("touch made"));
    let id = rig.start("make it").await.id;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .click(&format!("{} button", card("live", id.as_str())), "Allow")
        .await;
    rig.wait_for_session(id.as_str(), |session| session.state == State::Idle)
        .await;
    assert_eq!(
        (rig.project.join("made").exists(), rig.status().await.pid),
        (true, engine.pid())
    );

    engine.terminate().await;
    window.click("[role=alert] button", "Reconnect").await;
    poll_until("the banner to go", async || {
        window.texts("[role=alert]").await.is_empty().then_some(())
    })
    .await;
    window
        .click(&format!("{} button", card("parked", id.as_str())), "Wake")
        .await;
    window.shows(&card("idle", id.as_str()), "make it").await;
}

#[tokio::test]
async fn a_long_conversation_keeps_its_end_in_view() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one", &"long\n".repeat(100)]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .click(&format!("{} a", card("closed", past.id())), "one")
        .await;
    window.click("[data-page] header button", "Restore").await;
    window.type_into("textarea", &format!("three{ENTER}")).await;
    window
        .shows("[data-role=assistant]", "Reply to: three")
        .await;
    let hidden = "const view = document.querySelector('[role=log]');
                  return view.scrollHeight - view.scrollTop - view.clientHeight";
    poll_until("the end to be in view", async || {
        window.run(hidden, []).await.as_f64().filter(|&px| px < 2.0)
    })
    .await;
}

#[tokio::test]
async fn with_no_tray_closing_the_window_quits_and_parks() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let session = rig.start("one").await;
    let (app, engine) = (window.app_pid(), rig.status().await.pid);
    window.close().await;
    wait_until_ended("the app", &[app]).await;
    assert!(!is_alive(session.pid.unwrap()) && !rig.socket().exists());
    wait_until_ended("the engine", &[engine]).await;
    assert_eq!(rig.list().await[0].parked.unwrap().cause, ParkCause::Quit);
}

#[tokio::test]
async fn an_external_session_has_a_tag_and_no_button() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let claude = rig.open_elsewhere(past.id()).await;
    window.shows(&card("idle", past.id()), "External").await;
    assert_eq!(
        window
            .texts("[data-session] button:not([data-badge])")
            .await,
        [""; 0]
    );
    claude.terminate().await;
    window.shows(&card("closed", past.id()), "Exited").await;
}
