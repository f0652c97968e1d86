//! The layout of cards, their kinds of attention, and pointer and key input on a moving board.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_core::session::State;
use smoor_testkit::{Reply, Transcript, Window};

use super::{CONTROL, DOWN, ENTER, ESCAPE, card, centre_of, drag_card, wait_until_true};
use crate::rig::Rig;

const CAPS_LOCK: &str = "\u{ffe5}";

/// Waits until a column shows at least `count` cards whole.
async fn wait_for_whole_cards(window: &Window, column: &str, count: usize) {
    let expression = format!(
        "[...document.querySelectorAll('[data-column={column}] [data-session]')].filter((card) => {{
            const [own, view] = [card, card.closest('[data-cards]')]
                .map((element) => element.getBoundingClientRect());
            return card.checkVisibility({{visibilityProperty: true}})
                && own.top >= view.top && own.bottom <= Math.min(view.bottom, innerHeight);
        }}).length >= {count}"
    );
    wait_until_true(window, &expression).await;
}

/// Returns the ids of the cards in a column, from the top.
async fn ids_in(window: &Window, column: &str) -> Vec<String> {
    let script = "return [...document.querySelectorAll(`[data-column=${arguments[0]}] article`)]
        .map((card) => card.dataset.session)";
    serde_json::from_value(window.run(script, [column]).await).unwrap()
}

fn save_transcripts(rig: &Rig, count: usize) -> Vec<String> {
    (0..count)
        .map(|number| {
            rig.save_transcript(&[&format!("task {number}.")])
                .id()
                .to_owned()
        })
        .collect()
}

#[tokio::test]
async fn seven_cards_fit_a_column_and_the_chips_filter_by_kind_of_attention() {
    let mut rig = Rig::new().await;
    save_transcripts(&rig, 9);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.resize(1280, 800).await;
    let long_title = "مرحبا بالعالم ".repeat(30);
    rig.model.on(
        long_title.trim(),
        Reply::bash(&format!("touch {}", "x".repeat(200))),
    );
    rig.model
        .on("ask", Reply::question("claude", "Which?", ["A", "B"]));
    rig.model.on("run", Reply::bash("touch made"));
    rig.model.on("fail", Reply::BadRequest("No".into()));
    let _gate = rig.model.hold("slow", "So far", ".");
    for _ in 0..4 {
        rig.session(&["new", "--agent", "claude", "slow"]).await;
    }
    for prompt in [long_title.trim(), "ask", "run"] {
        rig.start(prompt).await;
    }
    let (failed, finished) = (rig.start("one").await.id, rig.start("two").await.id);
    let (failed, finished) = (failed.as_str(), finished.as_str());
    rig.send_failing(failed, "fail").await;

    window.shows("[data-kind=stopped]", "1 stopped").await;
    wait_for_whole_cards(&window, "live", 7).await;
    wait_for_whole_cards(&window, "closed", 7).await;
    let first_three = "[data-column=live] article:nth-child(-n+3) [aria-label=Blocked]";
    assert_eq!(window.texts(first_three).await.len(), 3);
    window
        .shows("[data-column=live] [data-now]", "Writing")
        .await;
    assert_eq!(ids_in(&window, "idle").await, [failed, finished]);

    window.click("[data-kind=stopped]", "").await;
    wait_until_true(&window, "document.querySelectorAll('article').length === 1").await;
    window.shows(&card("idle", failed), "Failed").await;
    rig.model
        .set_default_reply(Reply::Text("Carried on".into()));
    rig.model.on("fail", Reply::Text("Carried on".into()));
    window
        .click(&format!("{} button", card("idle", failed)), "Continue")
        .await;
    window.click("[data-kind=stopped]", "0 stopped").await;
    window.shows(&card("idle", failed), "Carried on").await;

    window.resize(640, 600).await;
    wait_for_whole_cards(&window, "live", 2).await;
    wait_for_whole_cards(&window, "closed", 1).await;
    drag_card(&window, finished, "idle", "parked", "Drop to park").await;
    window.shows(&card("parked", finished), "two").await;
}

#[tokio::test]
async fn a_real_click_acts_once_and_on_the_card_that_it_was_aimed_at() {
    let mut rig = Rig::new().await;
    save_transcripts(&rig, 20);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    for prompt in ["one", "two"] {
        rig.start(prompt).await;
    }
    window.shows("[data-column=idle] h2", "2").await;
    let input = window.screen.input().await;

    let idle = ids_in(&window, "idle").await;
    let park = |id| format!("{} .status button", card("idle", id));
    input.point_at(centre_of(&window, &park(&idle[0])).await);
    input.double_click();
    window.shows(&card("parked", &idle[0]), "Wake").await;

    wait_for_whole_cards(&window, "closed", 7).await;
    let cut_off = ids_in(&window, "closed").await.remove(0);
    let scroll = "document.querySelector('[data-column=closed] [data-cards]').scrollTop = 55";
    window.run(scroll, []).await;
    let restore = format!("{} .status button", card("closed", &cut_off));
    input.point_at(centre_of(&window, &restore).await);
    input.click();
    window.shows(&card("idle", &cut_off), "Park").await;
    assert_eq!(rig.show(&idle[1]).await.state, State::Idle);

    input.point_at(centre_of(&window, &format!("{} a", card("idle", &idle[1]))).await);
    input.right_click();
    window.click("[role=menuitem]", "Pin").await;
    window
        .shows(
            &format!("{} [aria-label=Pinned]", card("idle", &idle[1])),
            "",
        )
        .await;

    window
        .type_into("input[name=filter]", &format!("two{ENTER}"))
        .await;
    window.shows("article.cursor", "two").await;
    input.type_text(&format!("{CAPS_LOCK}xc{CAPS_LOCK}"));
    window.shows("[data-column=closed] article", "two").await;
}

#[tokio::test]
async fn a_card_that_slides_under_the_pointer_by_itself_takes_no_click_until_it_has_settled() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let (first, second) = (rig.start("one").await.id, rig.start("two").await.id);
    let [aimed_at, slides] = [&first, &second].map(|id| card("idle", id.as_str()));
    window.shows(&slides, "Reply to: two").await;
    // The page's clock stands still, so that the test decides when the card has settled.
    let prepare = "window.now = 0;
        performance.now = () => window.now;
        addEventListener('click', (click) => (window.lastClick = click), true)";
    window.run(prepare, []).await;
    let input = window.screen.input().await;
    let park = format!("{aimed_at} .status button");
    let (left, top) = centre_of(&window, &park).await;
    input.point_at((left, top));
    window.shows(&format!("{park}:hover"), "Park").await;

    rig.session(&["park", first.as_str()]).await;
    window.shows(&card("parked", first.as_str()), "Wake").await;
    let next_park = format!("{slides} .status button");
    assert_eq!(centre_of(&window, &next_park).await, (left, top));
    input.click();
    let was_dropped =
        format!("lastClick.target.closest({next_park:?}) && lastClick.defaultPrevented");
    wait_until_true(&window, &was_dropped).await;
    assert_eq!(rig.show(second.as_str()).await.state, State::Idle);

    // The pointer moves within the button, or the next click could count as a double click.
    window.run("window.now = 1000", []).await;
    input.point_at((left + 12, top));
    input.click();
    window.shows(&card("parked", second.as_str()), "Wake").await;
}

#[tokio::test]
async fn the_filter_has_keys_and_leaves_a_full_column_and_a_refused_move_says_why() {
    let mut rig = Rig::new().await;
    let ids = save_transcripts(&rig, 40);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.type_into("input[name=filter]", "task 17.").await;
    wait_until_true(&window, "document.querySelectorAll('article').length === 1").await;
    window.press(DOWN).await;
    window.shows("article.cursor", "task 17.").await;

    window.click("nav a", "Spend").await;
    window.shows(".tile", "").await;
    window.click("nav a", "Sessions").await;
    window.shows("article", "task 17.").await;
    window.type_into("input[name=filter]", ESCAPE).await;
    window.shows("[data-column=closed] h2", "40").await;
    wait_for_whole_cards(&window, "closed", 7).await;

    let _claude = rig.open_elsewhere(&ids[0]).await;
    window.shows(&card("idle", &ids[0]), "External").await;
    drag_card(&window, &ids[0], "idle", "parked", "runs outside Smoor").await;
    window.shows("[data-toast]", "runs outside Smoor").await;
    window.press(&format!("{CONTROL}p")).await;
    window.click("[role=option]", "Restore lost sessions").await;
    window.shows("[data-toast]", "nothing to restore").await;
}

#[tokio::test]
async fn a_selection_larger_than_the_pool_is_restored_with_the_rest_parked() {
    let mut rig = Rig::new().await;
    rig.configure("pool.max_processes = 2");
    save_transcripts(&rig, 5);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    wait_for_whole_cards(&window, "closed", 5).await;
    for _ in 0..5 {
        window.press(&format!("{DOWN}x")).await;
    }
    window.shows("[data-selection]", "5 selected").await;

    window.press("r").await;

    window
        .shows("[data-toast]", "3 sessions stayed parked")
        .await;
    window.shows("[data-column=idle] h2", "2").await;
    window.shows("[data-column=parked] h2", "3").await;
    assert_eq!(window.texts("[data-reason]").await, [""; 0]);
}

#[tokio::test]
async fn queued_sessions_are_in_starting_order_and_one_whose_folder_has_gone_needs_the_user() {
    let mut rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    let gate = rig.model.hold("slow", "So far", ".");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let folder = rig.home.folder("brief");
    let mut queued = Vec::new();
    for (prompt, cwd) in [
        ("one", &folder),
        ("two", &rig.project),
        ("three", &rig.project),
    ] {
        let new = [
            "new",
            "--agent",
            "claude",
            "--cwd",
            cwd.to_str().unwrap(),
            prompt,
        ];
        queued.push(rig.session(&new).await.id.to_string());
    }
    window.shows(&card("parked", &queued[2]), "Queued #3").await;
    assert_eq!(ids_in(&window, "parked").await, queued);

    let input = window.screen.input().await;
    input.point_at(
        centre_of(
            &window,
            &format!("{} .status button", card("parked", &queued[1])),
        )
        .await,
    );
    input.double_click();
    window.shows(&card("parked", &queued[2]), "Queued #2").await;

    fs::remove_dir(&folder).unwrap();
    gate.open();
    let first = card("parked", &queued[0]);
    window.shows("[data-kind=blocked]", "1 blocked").await;
    window
        .shows(
            &format!("{first} [data-reason=folder_missing]"),
            "Folder is gone",
        )
        .await;
    window.shows("article", "Reply to: three").await;
    fs::create_dir(&folder).unwrap();
    window.click(&format!("{first} button"), "Send").await;
    window
        .shows(&card("idle", &queued[0]), "Reply to: one")
        .await;
}

#[tokio::test]
async fn a_card_shows_no_error_once_its_cause_has_gone() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(rig.home.path("gone"), &["one", "two"]).truncated("ONE");
    rig.home.save(&damaged);
    let _desktop = rig.desktop().await;
    let (window, original) = (rig.window().await, card("closed", damaged.id()));
    for step in ["Resolve", "Repair a copy", "Choose folder"] {
        window.click(&format!("{original} button"), step).await;
    }
    window
        .type_into("dialog input", &format!("~/shop{ENTER}"))
        .await;
    window.click("dialog button", "Trust and restore").await;
    window.shows("[data-column=idle] article", "repaired").await;
    window
        .shows(&format!("{original} [data-reason=damaged]"), "")
        .await;
    let blames_folder = format!("{original} [data-reason=folder_missing]");
    wait_until_true(
        &window,
        &format!("!document.querySelector({blames_folder:?})"),
    )
    .await;

    let id = rig.start("spend").await.id;
    let id = id.as_str();
    rig.session(&["budget", id, "0.01"]).await;
    rig.refused("over_budget", &["send", id, "more"]).await;
    let spender = format!("[data-session='{id}']");
    window
        .shows(&format!("{spender} [data-badge=warning]"), "")
        .await;
    rig.session(&["budget", id, "50"]).await;
    let marks = ":is([data-badge=warning], [data-reason], [role=alert])";
    wait_until_true(
        &window,
        &format!("!document.querySelector(`{spender} {marks}`)"),
    )
    .await;
}
