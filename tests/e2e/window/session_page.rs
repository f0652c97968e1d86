//! The frame of the session screen: its header, its list, its panel, two panes, and Esc.

use pretty_assertions::assert_eq;
use smoor_core::session::TurnOutcome;
use smoor_testkit::{Reply, Window};

use super::{CONTROL, ENTER, ESCAPE, open_session, wait_until_true};
use crate::cli::editor::{editor_arguments, install_editor};
use crate::rig::Rig;

const F6: &str = "\u{e036}";

async fn press_with_control(window: &Window, key: char) {
    window.press(&format!("{CONTROL}{key}\u{e000}")).await;
}

async fn wait_for_count(window: &Window, selector: &str, count: usize) {
    let expression = format!("document.querySelectorAll({selector:?}).length === {count}");
    wait_until_true(window, &expression).await;
}

async fn wait_for_focus(window: &Window, selector: &str) {
    let expression = format!("document.activeElement.matches({selector:?})");
    wait_until_true(window, &expression).await;
}

#[tokio::test]
async fn the_list_holds_a_clicked_row_and_two_panes_have_their_own_keys() {
    let mut rig = Rig::new().await;
    rig.model.on("blocked", Reply::bash("touch made"));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let first = rig.start("first").await.id.to_string();
    let second = rig.start("second").await.id.to_string();
    rig.start("third").await;
    let blocked = rig.start("blocked").await.id;
    window.screen.focus().await;
    open_session(&window, blocked.as_str()).await;
    window.shows("[data-prompt]", "touch made").await;
    let order = async || window.texts("[data-listed] .one-line").await;
    assert_eq!(order().await, ["blocked", "first", "second", "third"]);

    let is_seen = |session: &smoor_api::Session| session.attention.is_none();
    window.click("[data-listed]", "first").await;
    rig.wait_for_session(&first, is_seen).await;
    wait_for_count(&window, "[data-listed] [aria-label=Finished]", 2).await;
    assert_eq!(order().await, ["blocked", "first", "second", "third"]);

    window.control_click("[data-listed]", "second").await;
    let (left, right) = (
        format!("[data-page='{first}']"),
        format!("[data-page='{second}']"),
    );
    wait_for_focus(&window, &format!("{right} textarea")).await;
    rig.wait_for_session(&second, is_seen).await;
    window.press(&format!("to the right{ENTER}")).await;
    window.shows(&right, "Reply to: to the right").await;
    window.press(F6).await;
    wait_for_focus(&window, &format!("{left} textarea")).await;
    window.press(&format!("to the left{ENTER}")).await;
    window.shows(&left, "Reply to: to the left").await;
    press_with_control(&window, 'f').await;
    wait_for_focus(&window, &format!("{left} input")).await;
    wait_for_count(&window, &format!("{right} input"), 0).await;

    window.resize(640, 600).await;
    wait_for_count(&window, "[data-page]", 1).await;
    window.click("[aria-pressed=false]", "second").await;
    window
        .click(&format!("{right} [aria-label=Details]"), "")
        .await;
    window.shows("aside", &second).await;
    window.click("[aria-label='Close pane']", "").await;
    window
        .click(&format!("{left} [aria-label='Session list']"), "")
        .await;
    window.click("[data-listed]", "third").await;
    window.shows("[data-page] h1", "third").await;
    wait_for_count(&window, "[data-listed], [aria-label='Close pane']", 0).await;
}

#[tokio::test]
async fn esc_stops_a_turn_only_from_the_message_box_and_the_header_continues_it() {
    let mut rig = Rig::new().await;
    rig.commit_project().await;
    rig.home.install("setsid");
    install_editor(&rig, "code");
    let _gate = rig.model.hold("slow", "So far", ".");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let id = rig.start("one").await.id.to_string();
    open_session(&window, &id).await;
    for fact in ["$0.", "shop", &rig.show(&id).await.branch.unwrap()] {
        window.shows("[data-facts=summary]", fact).await;
    }
    window.click("[aria-label='Open in editor']", "").await;
    assert_eq!(
        editor_arguments(&rig).await,
        [rig.project.to_str().unwrap()]
    );

    window.type_into("textarea", &format!("slow{ENTER}")).await;
    window.shows("[data-role=assistant]", "So far").await;
    window.shows("[data-activity]", "Writing").await;
    // The first Esc closes the find bar even from the message box.
    press_with_control(&window, 'f').await;
    wait_for_focus(&window, "[data-page] input").await;
    window.type_into("textarea", ESCAPE).await;
    wait_for_count(&window, "[data-page] input:not([type=checkbox])", 0).await;
    window.click("[aria-label=Details]", "").await;
    wait_for_count(&window, "aside", 0).await;
    window.type_into("[aria-label=Details]", ESCAPE).await;
    window.reload().await;
    window.shows("[data-activity]", "").await;
    assert!(rig.show(&id).await.in_turn);
    assert_eq!(window.texts("aside").await, [""; 0]);

    window.type_into("textarea", ESCAPE).await;
    window.click("[data-page] header button", "Continue").await;
    rig.wait_for_session(&id, |session| {
        session.last_turn == Some(TurnOutcome::Finished)
    })
    .await;
}
