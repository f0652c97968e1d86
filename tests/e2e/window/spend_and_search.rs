//! The Spend and Search screens.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use smoor_testkit::{Rollout, Transcript, poll_until};

use super::ENTER;
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn the_spend_page_adds_up_both_agents_over_a_range_and_follows_new_turns() {
    let mut rig = Rig::new().await;
    rig.home.save_rollout(
        &Rollout::new(rig.home.path("site"))
            .model("local-coder")
            .turn("long ago"),
    );
    let today = Transcript::new(&rig.project)
        .at(Timestamp::now())
        .turn("today");
    rig.home.save(&today);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Spend").await;
    assert_says(
        &window.shows(".tile", "$0.04").await,
        &["Last 30 days", "API-equivalent"],
    );
    let is_drawn = "const canvas = document.querySelector('canvas');
        return canvas?.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
            .data.some(Boolean)";
    poll_until("the chart", async || {
        (window.run(is_drawn, []).await == true).then_some(())
    })
    .await;

    rig.home.save(&today.clone().turn("more"));
    assert_says(
        &window.shows("[data-table=project] tr", "$0.09").await,
        &["shop"],
    );
    window.click("select[name=period] option", "All time").await;
    assert_says(
        &window.shows("[data-table=model] tr", "local-coder").await,
        &["60%", "Unpriced"],
    );
    window.shows(".tile", "≥ $0.09").await;
    window.shows("[data-table=day] tr", "$0.09").await;

    window.click("select[name=period] option", "Custom").await;
    window
        .type_into("[name=until]", &format!("{}a", super::CONTROL))
        .await;
    window.press("2026-09-31").await;
    window.shows("[role=alert]", "not in the calendar").await;
    assert!(window.texts(".tile").await.is_empty());
    window.click("select[name=period] option", "All time").await;

    window.click("button", "Set a price for local-coder").await;
    super::wait_until_true(&window, "document.activeElement.name === 'prices.0.input'").await;
    window.press(&format!("$3\u{e004}7,50{ENTER}")).await;
    window.click("nav a", "Spend").await;
    poll_until("the model to have a price", async || {
        let row = window.shows("[data-table=model] tr", "local-coder").await;
        (!row.contains("Unpriced")).then_some(())
    })
    .await;
    window.click("[data-table=session] a", "today").await;
    window.shows("[data-role=assistant]", "MORE").await;

    // One turn lies on each side of both ends of last month.
    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    let this_month = now.first_of_month().unwrap().start_of_day().unwrap();
    let last_month = this_month.yesterday().unwrap().first_of_month().unwrap();
    for start in [last_month, this_month] {
        for seconds in [-10, 0] {
            let time = start.timestamp() + SignedDuration::from_secs(seconds);
            rig.home
                .save(&Transcript::new(&rig.project).at(time).turn("near an end"));
        }
    }
    rig.sync().await;
    window.click("nav a", "Spend").await;
    window
        .click("select[name=period] option", "Last month")
        .await;
    assert_says(
        &window.shows(".tile", "2 requests in 2 sessions").await,
        &["Last month", "$0.09"],
    );
}

#[tokio::test]
async fn a_search_marks_its_hits_as_text_filters_them_and_opens_one() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["first", "<img src=x> retry_count"]);
    let markdown = "## Result\n\nThe **retry_count** is `three`.";
    rig.home.save(
        &Transcript::new(&rig.project)
            .prompt("third")
            .reply(markdown),
    );
    let rollout = Rollout::new(&rig.project)
        .turn("second")
        .command("grep retry_count", "found");
    rig.home.save_rollout(&rollout);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.type_into("input[name=search]", "retry_count").await;
    window.shows("[data-hit]", "<img src=x> retry_count").await;
    window.shows("[data-hit] mark", "retry_count").await;
    window
        .shows(
            "[data-hit] .snippet",
            "third Result The retry_count is three.",
        )
        .await;

    window.click("select[name=agent] option", "Codex").await;
    poll_until("one hit", async || {
        (window.texts("[data-hit] b").await == ["second"]).then_some(())
    })
    .await;
    window.type_into("input[name=search]", ENTER).await;
    window
        .shows("[data-role=tool_call]", "grep retry_count")
        .await;
}
