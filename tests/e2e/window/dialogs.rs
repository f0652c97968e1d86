//! What the dialogs keep: the screen behind them, the user's choices, and refused text.

use pretty_assertions::assert_eq;
use smoor_testkit::{Window, poll_until};

use super::{CONTROL, ENTER, ESCAPE, open_session, value_of, wait_until_true};
use crate::rig::Rig;

async fn wait_until_closed(window: &Window) {
    wait_until_true(window, "!document.querySelector('dialog')").await;
}

async fn open_budget(window: &Window) {
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Budget").await;
    window.shows("dialog", "Session budget").await;
}

#[tokio::test]
async fn new_session_opens_over_the_screen_and_keeps_its_choices_after_escape() {
    let mut rig = Rig::with_codex().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let id = rig.start("one").await.id;
    open_session(&window, id.as_str()).await;
    let page = format!("[data-page='{id}']");

    window.press(&format!("{CONTROL}n")).await;
    window.click("dialog [name=agent] option", "Codex").await;
    window.click("dialog [name=mode] option", "Read Only").await;
    window.shows("[data-mode-description]", "Reads files").await;
    assert_eq!(window.texts(&page).await.len(), 1);
    window.press(ESCAPE).await;
    wait_until_closed(&window).await;
    assert_eq!(window.texts(&page).await.len(), 1);

    window.press(&format!("{CONTROL}n")).await;
    window.shows("[data-mode-description]", "Reads files").await;
    assert_eq!(value_of(&window, "mode").await, "read-only");
}

/// WebKitGTK paints scrollbars on top of everything else only if it has no GPU compositing.
#[tokio::test]
async fn a_columns_scrollbar_is_not_painted_through_a_dialog() {
    let mut rig = Rig::new().await;
    rig.home.set("WEBKIT_DISABLE_COMPOSITING_MODE", "1");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    for _ in 0..12 {
        let past = rig.save_transcript(&["one"]);
        rig.session(&["restore", past.id(), "--parked"]).await;
    }
    window.shows("[data-column=parked] h2", "12").await;
    window.resize(1_000, 800).await;
    let cards = "[data-column=parked] [data-cards]";
    window.wait_until_still(cards).await;
    let edge_of = async |selector: &str, side: &str| -> i16 {
        let script = "const box = document.querySelector(arguments[0]).getBoundingClientRect();
            return Math.round(box[arguments[1]])";
        serde_json::from_value(window.run(script, [selector, side]).await).unwrap()
    };
    let right = edge_of(cards, "right").await;
    // A scrollbar shows its track once the pointer has moved on it, and until the pointer leaves.
    let input = window.screen.input().await;
    let hover = async || {
        for top in [700, 702] {
            input.point_at((right - 6, top));
        }
        let gutter = window.screen.pixels((right - 8, 400), (8, 1)).await;
        let plain = window.screen.pixels((100, 400), (8, 1)).await;
        let is_hovered = !window.texts(&format!("{cards}:hover")).await.is_empty();
        (is_hovered && gutter != plain).then_some(())
    };
    poll_until("the scrollbar to appear", hover).await;

    window.press(&format!("{CONTROL}n")).await;
    window.wait_until_still("dialog").await;
    assert!(edge_of("dialog", "right").await > right + 12);
    let padding = edge_of("dialog", "bottom").await - 10;
    // The scrollbar fades by itself, so the first picture of the dialog decides. Without the
    // dialog, the row begins in a column and ends in a gap of another colour.
    let row = poll_until("the dialog to be painted", async || {
        let width = (right + 4 - 400).unsigned_abs();
        let row = window.screen.pixels((400, padding), (width, 1)).await;
        row.ends_with(&row[..4]).then_some(row)
    })
    .await;
    assert!(row.chunks(4).all(|pixel| pixel == &row[..4]), "{row:?}");
}

#[tokio::test]
async fn the_budget_dialog_keeps_off_a_refused_amount_and_text_typed_without_an_engine() {
    let mut rig = Rig::new().await;
    rig.configure("budget.session_usd = 20");
    let _desktop = rig.desktop().await;
    let engine = rig.serve().await;
    let window = rig.window().await;
    let id = rig.start("one").await.id;
    let id = id.as_str();
    open_session(&window, id).await;

    open_budget(&window).await;
    assert_eq!(value_of(&window, "budget").await, "");
    window.press(&format!("off{ENTER}")).await;
    rig.wait_for_session(id, |session| session.budget.is_none())
        .await;
    wait_until_closed(&window).await;
    open_budget(&window).await;
    assert_eq!(value_of(&window, "budget").await, "off");

    let buttons_top =
        "return document.querySelector('dialog .primary').getBoundingClientRect().top";
    let before = window.run(buttons_top, []).await;
    window.press(&format!("{CONTROL}a")).await;
    window.press(&format!("1,000{ENTER}")).await;
    window.shows("dialog [role=alert]", "thousands").await;
    assert_eq!(value_of(&window, "budget").await, "1,000");
    assert_eq!(window.run(buttons_top, []).await, before);

    engine.terminate().await;
    window.press(&format!("{CONTROL}a")).await;
    window.press("$7,50").await;
    window.click("dialog button", "Reconnect").await;
    wait_until_true(&window, "!document.body.innerText.includes('Reconnect')").await;
    window.click("dialog button", "Save").await;
    rig.wait_for_session(id, |session| session.own_budget.as_deref() == Some("7.5"))
        .await;
}
