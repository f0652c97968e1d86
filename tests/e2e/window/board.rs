//! The board: keyboard control, filters, selection, and a column with many cards.

use jiff::{SignedDuration, Timestamp};
use smoor_testkit::{Reply, Rollout, Transcript, poll_until};

use super::{CONTROL, DOWN, ENTER, card, wait_until_true};
use crate::rig::Rig;

#[tokio::test]
async fn every_move_has_a_key_and_the_focus_goes_with_its_card() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows(&card("closed", past.id()), ", verified").await;
    window.click("nav a", "Sessions").await;
    window.press(DOWN).await;
    window.shows("article.cursor", "one").await;
    for (key, column, button) in [
        ("p", "parked", "Wake"),
        ("r", "idle", "Park"),
        ("p", "parked", "Wake"),
        ("c", "closed", "Restore"),
    ] {
        window.press(key).await;
        window
            .shows(
                &format!("{} button:enabled", card(column, past.id())),
                button,
            )
            .await;
        wait_until_true(
            &window,
            &format!("document.activeElement.closest('[data-column={column}]') !== null"),
        )
        .await;
    }
}

#[tokio::test]
async fn a_short_closed_column_shows_every_card_as_it_grows() {
    let mut rig = Rig::new().await;
    let mut ids = vec![rig.save_transcript(&["one"]).id().to_owned()];
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    for title in ["two", "three"] {
        window.shows(&card("closed", ids.last().unwrap()), "").await;
        ids.push(rig.save_transcript(&[title]).id().to_owned());
    }
    for id in &ids {
        window.shows(&card("closed", id), "Restore").await;
    }
}

#[tokio::test]
async fn a_shortcut_cycles_through_waiting_sessions_and_the_palette_opens_anything() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["an old walrus"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.model.set_default_reply(Reply::bash("touch made"));
    let waiting = [rig.start("first").await.id, rig.start("second").await.id];
    window.shows("[data-kind=blocked]", "2 blocked").await;
    for id in [&waiting[0], &waiting[1], &waiting[0]] {
        window.press(&format!("{CONTROL}j")).await;
        window
            .shows(
                &format!("[data-session='{id}'].cursor [data-prompt]"),
                "touch made",
            )
            .await;
    }
    for (words, page, text) in [
        ("walrus old", "[data-role=user]", "walrus"),
        ("keyboard", "[data-page=shortcuts]", "Ctrl+J"),
    ] {
        window.press(&format!("{CONTROL}p")).await;
        window.shows("[role=option]", "New session").await;
        window.press(words).await;
        wait_until_true(
            &window,
            "document.querySelectorAll('[role=option]').length === 1",
        )
        .await;
        window.press(ENTER).await;
        window.shows(page, text).await;
    }
}

#[tokio::test]
async fn cards_are_filtered_selected_and_moved_together() {
    let mut rig = Rig::new().await;
    let [one, two] = ["fix one", "fix two"].map(|title| rig.save_transcript(&[title]));
    rig.save_transcript(&["other"]);
    rig.home
        .save(&Transcript::of(rig.home.folder("site"), &["fix elsewhere"]));
    rig.home
        .save_rollout(&Rollout::new(&rig.project).turn("fix by codex"));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-column=closed] h2", "5").await;
    window.type_into("input[name=filter]", "FIX").await;
    window.click("[data-project-filter]", "").await;
    window.click("[role=option]", "shop").await;
    window
        .click("select[name=agent] option", "Claude Code")
        .await;
    window.shows("[data-column=closed] h2", "2").await;

    for past in [&one, &two] {
        window
            .type_into(&format!("{} a", card("closed", past.id())), "x")
            .await;
    }
    window.shows("[data-selection]", "2 selected").await;
    window.click("[data-selection] button", "Park").await;
    window.shows("[data-column=parked] h2", "2").await;
    window
        .type_into(&format!("{} a", card("parked", one.id())), "x")
        .await;
    window
        .type_into(&format!("{} a", card("parked", two.id())), "r")
        .await;
    window.shows(&card("idle", one.id()), "fix one").await;
    window
        .shows("[data-column=closed]", "No sessions match")
        .await;
    window.click("button", "Clear filters").await;
    window.shows("[data-column=closed] h2", "3").await;
}

#[tokio::test]
async fn the_closed_column_draws_only_the_cards_in_view_under_date_headings() {
    let mut rig = Rig::new().await;
    let start: Timestamp = "2024-01-10T12:00:00Z".parse().unwrap();
    for number in 0..500 {
        rig.home.save(
            &Transcript::new(&rig.project)
                .at(start + SignedDuration::from_hours(number * 10))
                .turn(&format!("task {number}.")),
        );
    }
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-column=closed] h2", "500").await;
    window.shows("[data-column=closed]", "August 2024").await;
    let at_the_end = async || {
        window
            .run(
                "document.querySelector('[data-column=closed] [data-cards]').scrollTop = 1e9",
                [],
            )
            .await;
        window
            .texts("[data-session] a")
            .await
            .contains(&"task 0.".to_owned())
            .then_some(())
    };
    poll_until("the oldest", at_the_end).await;
    let drawn = window.texts("[data-session]").await.len();
    assert!(drawn < 30, "{drawn} cards are drawn");
}
