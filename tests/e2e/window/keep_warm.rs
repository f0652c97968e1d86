//! Cache countdowns, keep-warm advice and budgets.

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use smoor_api::AcknowledgeRequest;
use smoor_core::warm::WarmMode;
use smoor_testkit::Transcript;

use super::{DOWN, ENTER, card, open_session};
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_card_counts_down_is_kept_warm_by_a_click_and_is_stopped_by_its_budget() {
    let mut rig = Rig::new().await;
    rig.model.start_caching();
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let id = rig.start("one").await.id;
    let (id, idle) = (id.as_str(), card("idle", id.as_str()));
    window.shows(&idle, "Reply to: one").await;
    window.press(DOWN).await;
    assert_says(
        &window
            .shows(&format!("{idle} [data-cache]"), "Cache expires in")
            .await,
        &["rebuild $0.0"],
    );
    window.click(&format!("{idle} button"), "Keep warm").await;
    assert_says(
        &window
            .shows(&format!("{idle} [data-cache]"), "Kept warm")
            .await,
        &["0 pings, $0.00", "next ping at", "until"],
    );

    open_session(&window, id).await;
    rig.session(&["warm", id, "now"]).await;
    let mark_as_seen = AcknowledgeRequest { id: id.to_owned() };
    rig.client().await.call(mark_as_seen).await.unwrap();
    window.click("nav a", "Sessions").await;
    let kept_warm = window
        .shows(&format!("{idle} [data-now=cache]"), "Kept warm · 1 ping, ")
        .await;
    let ping_cost = kept_warm.split_once("1 ping, ").unwrap().1.trim();
    assert_ne!(ping_cost, "$0.00");
    window.click("nav a", "Spend").await;
    let report = window.shows("[data-warm]", "Cost of 1 ping").await;
    let (_, figures) = report.split_once("Cost of 1 ping").unwrap();
    assert!(
        figures.trim().starts_with(ping_cost),
        "{ping_cost}: {report}"
    );
    open_session(&window, id).await;
    window.shows("[data-facts=spend]", "1 ping").await;
    window.click("[data-facts=spend] button", "Budget").await;
    window
        .type_into("input[name=budget]", &format!("0.01{ENTER}"))
        .await;
    window
        .shows("[data-budget]", "Raise the session's budget")
        .await;
    window
        .shows("[data-facts=cache]", "could exceed a budget")
        .await;
}

#[tokio::test]
async fn the_spend_page_has_the_rebuilds_and_applies_its_advice() {
    let mut rig = Rig::new().await;
    let ago = |minutes| Timestamp::now() - SignedDuration::from_mins(minutes);
    let turn =
        |all: Transcript, minutes| all.at(ago(minutes)).prompt("go").cached_reply(0, 100_000);
    let transcript = [25, 17, 9, 1]
        .into_iter()
        .fold(Transcript::new(&rig.project), turn);
    rig.home.save(&transcript);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let _claude = rig.open_elsewhere(transcript.id()).await;
    window
        .shows(&card("idle", transcript.id()), "Cache expires in")
        .await;
    window.press(DOWN).await;
    window
        .shows(&card("idle", transcript.id()), "rebuild $0.50")
        .await;

    window.click("nav a", "Spend").await;
    assert_says(&window.shows(".tile", "3 rebuilds").await, &["$1.44"]);
    window.click(".tile button", "Turn on").await;
    window.shows(".tile", "In use").await;
    assert_eq!(rig.status().await.keep_warm.mode, WarmMode::Hours(1));
    window.click("input[name=paused]", "").await;
    window.shows("header", "Keep-warm is paused").await;
    window.click(".tile button", "Resume pings").await;
    window.shows(".tile", "In use").await;
    assert!(!rig.status().await.keep_warm.paused);
}

#[tokio::test]
async fn the_advice_charges_the_one_hour_premium_only_on_writes_that_would_remain() {
    let mut rig = Rig::new().await;
    let ago = |minutes| Timestamp::now() - SignedDuration::from_mins(minutes);
    let turn =
        |all: Transcript, minutes| all.at(ago(minutes)).prompt("go").cached_reply(0, 100_000);
    let transcript = [350, 300, 250, 200]
        .into_iter()
        .fold(Transcript::new(&rig.project), turn);
    rig.home.save(&transcript);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Spend").await;
    // Three rebuilds of $0.48 are avoided, and only the first write costs $0.30 more.
    assert_says(
        &window.shows(".tile", "The 1-hour cache would have").await,
        &["$1.14", "after costs of $0.30"],
    );
}
