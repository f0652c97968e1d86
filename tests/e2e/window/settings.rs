//! The Settings and Diagnostics screens.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_testkit::poll_until;

use super::{CONTROL, ENTER, value_of, wait_until_true};
use crate::rig::{Rig, assert_says};

const TAB: &str = "\u{e004}";

/// Waits until the settings file contains `text`, and returns the whole file.
async fn saved_with(rig: &Rig, text: &str) -> String {
    let path = rig.home.path(".config/smoor/config.toml");
    poll_until(text, async || {
        let contents = fs::read_to_string(&path).ok()?;
        contents.contains(text).then_some(contents)
    })
    .await
}

#[tokio::test]
async fn the_page_edits_the_file_keeps_its_comments_follows_an_editor_and_refuses_mistakes() {
    let mut rig = Rig::new().await;
    rig.configure("# mine\n[pool]\nmax_processes = 3 # for now\n");
    let path = rig.home.path(".config/smoor/config.toml");
    let _desktop = rig.desktop().await;
    let file_has = async |text: &str| saved_with(&rig, text).await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;
    window
        .type_into("[name='pool.max_processes']", &format!("0{ENTER}"))
        .await;
    window.shows("header", "0 of 30").await;
    window.click("[name='notifications.finished']", "").await;
    for (index, folder) in ["~/a b", "~/extra"].into_iter().enumerate() {
        window
            .click("[data-list='agents.codex.homes'] button", "Add folder")
            .await;
        let field = format!("[name='agents.codex.homes.{index}']");
        window.type_into(&field, &format!("{folder}{ENTER}")).await;
    }
    file_has("~/extra").await;
    window.click("[aria-label='Remove ~/extra']", "").await;
    window.click("button", "Add price").await;
    for (field, text) in [("model", "local-coder"), ("input", "0.5"), ("output", "2")] {
        window
            .type_into(&format!("[name='prices.0.{field}']"), text)
            .await;
    }
    window.press(ENTER).await;
    let saved = file_has("local-coder").await;
    assert_says(
        &saved,
        &[
            "# mine\n[pool]\nmax_processes = 30 # for now",
            "finished = false",
            "[\"~/a b\"]",
            "input = 0.5",
        ],
    );

    window
        .type_into("[name='pool.park_after']", &format!("soon{ENTER}"))
        .await;
    window
        .shows("[role=alert]", "expected a duration with a unit")
        .await;
    assert_eq!(file_has("").await, saved);
    rig.configure("vault.max_size = '2 GB'");
    wait_until_true(
        &window,
        "document.querySelector('[name=\"vault.max_size\"]').value === '2 GB'",
    )
    .await;
    window
        .type_into("[name='pool.close_after']", &format!("\"9d\"{CONTROL}1"))
        .await;
    file_has("close_after = \"9d\"").await;
    window.click("nav a", "Settings").await;

    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    window.click("[name='notifications.limits']", "").await;
    window.shows("[role=alert]", "read-only").await;
    wait_until_true(
        &window,
        "document.querySelector('[name=\"notifications.limits\"]').checked",
    )
    .await;
    fs::remove_file(&path).unwrap();
    rig.configure("\n[pool");
    window.shows("[role=status]", "line 2").await;
    window
        .shows("[data-page=settings]", "Fix the file in a text editor")
        .await;
}

#[tokio::test]
async fn prices_are_saved_as_typed_and_a_blank_row_does_not_block_a_removal() {
    let mut rig = Rig::new().await;
    rig.configure(
        "prices = [{ model = 'first', input = 1, output = 15 }, \
         { model = 'second', input = 1, output = 2 }]",
    );
    let path = rig.home.path(".config/smoor/config.toml");
    let file_once = async |condition: fn(&str) -> bool| {
        let read = async || {
            fs::read_to_string(&path)
                .ok()
                .filter(|text| condition(text))
        };
        poll_until("the prices to be saved", read).await
    };
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;

    // Tab saves the input price, and typing in the next cell begins before that save comes back.
    window.click("[name='prices.0.input']", "").await;
    window.press(&format!("{CONTROL}a")).await;
    window.press(&format!("$2,5{TAB}1")).await;
    file_once(|text| text.contains("input = \"$2,5\"")).await;
    // An unrelated change shows when the page has reloaded the file.
    let saved = fs::read_to_string(&path).unwrap();
    rig.configure(&format!("vault.max_size = '2 GB'\n{saved}"));
    let field = "document.querySelector('[name=\"vault.max_size\"]')";
    wait_until_true(&window, &format!("{field}.value === '2 GB'")).await;
    window.press(&format!("2.5{ENTER}")).await;
    file_once(|text| text.contains("output = 12.5")).await;

    window.click("button", "Add price").await;
    window.click("[aria-label='Remove first']", "").await;
    let saved = file_once(|text| !text.contains("first")).await;
    assert_says(&saved, &["second"]);

    // A second price for one model is refused, and holds up no other row.
    let typed = format!("second{TAB}3{TAB}4{ENTER}");
    window.type_into("[name='prices.1.model']", &typed).await;
    window.shows("[role=alert]", "already has a price").await;
    window.click("[name='prices.0.cache_read']", "").await;
    window.press(&format!("0.25{ENTER}")).await;
    let saved = file_once(|text| text.contains("cache_read = 0.25")).await;
    assert_eq!(saved.matches("second").count(), 1);
    assert_eq!(value_of(&window, "prices.1.output").await, "4");
}

#[tokio::test]
async fn typed_text_survives_a_refusal_navigation_and_a_lost_engine_and_nothing_moves() {
    const DAY_BUDGET: &str = "[name='budget.day_usd']";
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let engine = rig.serve().await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;
    window
        .shows("[name='pool.close_after'][placeholder='3d']", "")
        .await;
    let height = "return document.querySelector('main').scrollHeight";
    let height_without_reason = window.run(height, []).await;

    window.type_into(DAY_BUDGET, "1,000").await;
    window.click("nav a", "Spend").await;
    assert_says(
        &window.shows("[data-refused-setting]", "thousands").await,
        &["Daily budget"],
    );
    assert_eq!(rig.status().await.day_budget, None);
    window.click("[data-refused-setting] button", "Open").await;
    window.shows("main [role=alert]", "thousands").await;
    assert_eq!(value_of(&window, "budget.day_usd").await, "1,000");
    assert_eq!(window.run(height, []).await, height_without_reason);

    engine.terminate().await;
    window.shows("[role=alert]", "Reconnect").await;
    window.click("nav a", "Sessions").await;
    window.click("[data-refused-setting] button", "Open").await;
    assert_eq!(value_of(&window, "budget.day_usd").await, "1,000");
    window.type_into(DAY_BUDGET, &format!("{CONTROL}a")).await;
    window.press("7,50").await;
    window.click("[role=alert] button", "Reconnect").await;
    window.shows("header", "of $7.50 today").await;
    assert_eq!(value_of(&window, "budget.day_usd").await, "7,50");
}

#[tokio::test]
async fn a_budget_that_outlives_its_misspelt_key_is_shown_in_place_of_none() {
    let mut rig = Rig::new().await;
    rig.configure("budget.session_usd = 7.5");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;
    let field = "document.querySelector('[name=\"budget.session_usd\"]')";
    wait_until_true(&window, &format!("{field}?.value === '7.5'")).await;

    rig.configure("budget.session_ud = 7.5");
    wait_until_true(
        &window,
        &format!("{field}.value === '' && {field}.placeholder === '7.5'"),
    )
    .await;

    rig.configure("pool.max_processes = 3");
    wait_until_true(&window, &format!("{field}.placeholder === 'None'")).await;
}

#[tokio::test]
async fn start_at_login_is_an_option_and_diagnostics_open_the_log() {
    let mut rig = Rig::new().await;
    rig.home.script("bin/xdg-open", "cat \"$1\" > ~/opened");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;
    window.click("[name=start_at_login]", "").await;
    let has = async |file: &str, text: &str| {
        poll_until(file, async || {
            fs::read_to_string(rig.home.path(file))
                .ok()
                .filter(|contents| contents.contains(text))
        })
        .await
    };
    has(".config/autostart/smoor.desktop", "smoor --tray").await;

    window.click("main a", "Diagnostics").await;
    window
        .shows("[data-page=diagnostics]", "smoor.db is intact")
        .await;
    window.click("button", "Open log").await;
    has("opened", "engine starting").await;
}
