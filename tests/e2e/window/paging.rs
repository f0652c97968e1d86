//! A history that is longer than the window loads at once, and errors that must not outlive their
//! cause.

use jiff::{SignedDuration, Timestamp};
use smoor_testkit::{Transcript, Window, poll_until};

use super::{CONTROL, ENTER, card, open_session, wait_until_true};
use crate::rig::Rig;

const SESSION_COUNT: i64 = 250;
const SCROLLER: &str = "document.querySelector('[data-column=closed] [data-cards]')";

/// Saves the sessions "task 0." to "task 249.", and returns their ids, oldest first.
fn save_history(rig: &Rig) -> Vec<String> {
    let start: Timestamp = "2024-01-10T12:00:00Z".parse().unwrap();
    let save = |number| {
        let transcript = Transcript::new(&rig.project)
            .at(start + SignedDuration::from_hours(number))
            .turn(&format!("task {number}."));
        rig.home.save(&transcript);
        transcript.id().to_owned()
    };
    (0..SESSION_COUNT).map(save).collect()
}

async fn closed_titles(window: &Window) -> Vec<String> {
    window.texts("[data-column=closed] [data-session] a").await
}

async fn wait_for_last_titles(window: &Window, expected: &[&str]) {
    poll_until("the end of the Closed column", async || {
        window.run(&format!("{SCROLLER}.scrollTop = 1e9"), []).await;
        let titles = closed_titles(window).await;
        let last = titles.get(titles.len().checked_sub(expected.len())?..)?;
        (last == expected).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_session_beyond_the_first_page_is_found_opened_and_kept_up_to_date() {
    let mut rig = Rig::new().await;
    let ids = save_history(&rig);
    rig.sync().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-column=closed] h2", "250").await;

    open_session(&window, &ids[0]).await;
    rig.session(&["rename", &ids[0], "a walrus"]).await;
    window.shows("[data-page] header", "a walrus").await;
    rig.session(&["rename", &ids[1], "a narwhal"]).await;

    // Enter follows the last letter at once, before the engine has answered.
    window.press(&format!("{CONTROL}p")).await;
    window.shows("[role=option]", "New session").await;
    window.press(&format!("NARWHAL{ENTER}")).await;
    window.shows(&format!("[data-page='{}']", ids[1]), "").await;

    window.run("location.hash = '#/session/unknown'", []).await;
    window.shows("[data-column=closed] h2", "250").await;
    let keys = format!("walrus{ENTER}");
    window.type_into("input[name=filter]", &keys).await;
    window.shows("article.cursor", "a walrus").await;
    assert_eq!(closed_titles(&window).await, ["a walrus"]);
    rig.session(&["rename", &ids[2], "another walrus"]).await;
    window.shows(&card("closed", &ids[2]), "another").await;

    let listed: Vec<serde_json::Value> = rig.json(0, &["ls", "--filter", "WALRUS another"]).await;
    let listed_ids: Vec<_> = listed.iter().map(|session| &session["id"]).collect();
    assert_eq!(listed_ids, [ids[2].as_str()]);
}

#[tokio::test]
async fn pages_load_on_scrolling_follow_changes_and_survive_a_reconnection() {
    let mut rig = Rig::new().await;
    let ids = save_history(&rig);
    let engine = rig.serve().await;
    rig.sync().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-column=closed] h2", "250").await;
    wait_for_last_titles(&window, &["task 2.", "task 1.", "task 0."]).await;

    rig.session(&["restore", &ids[1], "--parked"]).await;
    window.shows("[data-column=closed] h2", "249").await;
    wait_for_last_titles(&window, &["task 3.", "task 2.", "task 0."]).await;

    let last_card = card("closed", &ids[0]);
    engine.terminate().await;
    window.shows("[role=alert]", "Reconnect").await;
    window
        .click(&format!("{last_card} button"), "Restore")
        .await;
    window
        .shows(&format!("{last_card} [data-reason]"), "")
        .await;
    window.click("[role=alert] button", "Reconnect").await;
    let has_no_error = "!document.querySelector('[role=alert], [data-reason]')";
    wait_until_true(&window, has_no_error).await;
    window.shows(&last_card, "task 0.").await;
    rig.session(&["rename", &ids[0], "renamed"]).await;
    window.shows(&last_card, "renamed").await;
}
