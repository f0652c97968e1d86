//! The message queue, background tasks and lost sessions.

use super::{ENTER, card, drag_card, wait_until_true};
use crate::rig::Rig;

#[tokio::test]
async fn a_message_waits_behind_background_work_until_that_is_stopped() {
    let mut rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 1");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let parked = rig.start("one").await.id;
    let busy = rig
        .start_in_background(
            "codex",
            "until [ -e go ]; do sleep 0.05; done; echo listening; sleep 600",
        )
        .await
        .id;
    window
        .shows(&card("live", busy.as_str()), "1 background task")
        .await;
    let details = format!("{} [data-badge]", card("parked", parked.as_str()));
    window.click(&details, "").await;
    window
        .shows(&card("parked", parked.as_str()), "to free a slot")
        .await;
    window.shows("header", "running, ").await;
    drag_card(&window, busy.as_str(), "live", "parked", "Drop to park").await;
    window
        .shows(
            &format!("{} [data-reason=live]", card("live", busy.as_str())),
            "Not parked: the session is still working",
        )
        .await;

    window
        .click(&format!("{} a", card("parked", parked.as_str())), "one")
        .await;
    window.type_into("textarea", &format!("two{ENTER}")).await;
    window.shows("header", "+1").await;
    window.click("[data-queue] button", "Withdraw").await;
    window.shows("aside", "to free a slot").await;
    wait_until_true(
        &window,
        "document.querySelector('textarea').value === 'two'",
    )
    .await;
    window
        .type_into("textarea", &format!(" and three{ENTER}"))
        .await;
    window.shows("[data-queue]", "two and three").await;

    window.click("nav a", "in the background").await;
    rig.home.write("shop/go", "");
    window.shows("[data-task] pre", "listening").await;
    window.click("[data-task] button", "Stop").await;
    window.click("nav a", "one").await;
    window
        .shows("[data-role=assistant]", "Reply to: two and three")
        .await;
}

#[tokio::test]
async fn one_click_restores_the_lost_sessions() {
    let mut rig = Rig::new().await;
    let lost = ["one", "two"].map(|prompt| rig.save_transcript(&[prompt]));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    for session in &lost {
        let claude = rig.open_elsewhere(session.id()).await;
        window.shows(&card("idle", session.id()), "External").await;
        claude.kill().await;
        window.shows(&card("closed", session.id()), "Lost").await;
    }
    window
        .click("[data-column=closed] button", "Restore 2 lost sessions")
        .await;
    for session in &lost {
        window.shows(&card("idle", session.id()), "Park").await;
    }
}
