//! The Settings and Diagnostics screens.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_testkit::poll_until;

use super::{CONTROL, ENTER, wait_until_true};
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn the_page_edits_the_file_keeps_its_comments_follows_an_editor_and_refuses_mistakes() {
    let mut rig = Rig::new().await;
    rig.configure("# mine\n[pool]\nmax_processes = 3 # for now\n");
    let path = rig.home.path(".config/smoor/config.toml");
    let file_has = async |text: &str| {
        poll_until(text, async || {
            fs::read_to_string(&path)
                .ok()
                .filter(|contents| contents.contains(text))
        })
        .await
    };
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("nav a", "Settings").await;
    window
        .type_into("[name='pool.max_processes']", &format!("0{ENTER}"))
        .await;
    window.shows("header", "0 of 30").await;
    window.click("[name='notifications.finished']", "").await;
    window
        .type_into("[name='agents.codex.homes']", &format!("~/a b{ENTER}"))
        .await;
    window.shows("[data-list] code", "~/a b").await;
    window
        .type_into("[name='agents.codex.homes']", "~/extra")
        .await;
    window
        .click("[data-list='agents.codex.homes'] button", "Add")
        .await;
    window
        .click("[aria-label='Remove ~/extra']", "Remove")
        .await;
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
