//! The window's frame: the theme, the zoom level and the right-click menus.

use pretty_assertions::assert_eq;
use smoor_testkit::{Window, poll_until};

use super::{CONTROL, ESCAPE, wait_until_true};
use crate::rig::{Rig, SMOOR};

const DARK_PAGE: &str = "rgb(20, 18, 16)";
const LIGHT_PAGE: &str = "rgb(246, 243, 238)";

async fn wait_for_page_colour(window: &Window, colour: &str) {
    let expression = format!("getComputedStyle(document.body).backgroundColor === '{colour}'");
    wait_until_true(window, &expression).await;
}

/// Right-clicks an element with real X11 events. WebDriver's right button also sends a click.
async fn right_click(window: &Window, selector: &str) {
    let input = window.screen.input().await;
    input.point_at(super::centre_of(window, selector).await);
    input.right_click();
}

async fn wait_for_width(window: &Window, width: u32) {
    wait_until_true(window, &format!("innerWidth === {width}")).await;
}

#[tokio::test]
async fn the_theme_applies_before_any_engine_answers_and_overrides_the_desktop() {
    let mut rig = Rig::new().await;
    rig.configure("theme = 'light'");
    rig.home.set("GTK_THEME", "Adwaita:dark");
    // No engine can start while a file is in the place of the data folder.
    rig.home.write(".local/share/smoor", "");
    let _desktop = rig.desktop().await;
    let window = Window::open(&rig.home, SMOOR).await;
    window.shows("[role=alert]", "Reconnect").await;
    wait_for_page_colour(&window, LIGHT_PAGE).await;
    window.screen.window().await;
    assert_eq!(window.screen.windows().len(), 1);

    std::fs::remove_file(rig.home.path(".local/share/smoor")).unwrap();
    window.click("[role=alert] button", "Reconnect").await;
    window.click("nav a", "Settings").await;
    window.click("[name=theme] option", "System").await;
    wait_for_page_colour(&window, DARK_PAGE).await;
    rig.configure("theme = 'light'");
    wait_for_page_colour(&window, LIGHT_PAGE).await;
}

#[tokio::test]
async fn keys_zoom_the_window_and_a_reloaded_page_remembers_the_level() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.resize(1_000, 700).await;
    window.press(&format!("{CONTROL}-")).await;
    window.press(&format!("{CONTROL}-")).await;
    wait_for_width(&window, 1_250).await;
    window.press(&format!("{CONTROL}0")).await;
    wait_for_width(&window, 1_000).await;
    window.press(&format!("{CONTROL}=")).await;
    window.press(&format!("{CONTROL}=")).await;
    wait_for_width(&window, 800).await;

    // A new window starts at the normal size, as this one does after the first command.
    let restart = "const [done] = arguments;
        __TAURI_INTERNALS__.invoke('set_zoom', {factor: 1}).then(done)";
    window.run_async(restart, Vec::new()).await;
    wait_for_width(&window, 1_000).await;
    window.reload().await;
    wait_for_width(&window, 800).await;
}

#[tokio::test]
async fn a_right_click_opens_smoors_menu_and_only_a_text_field_keeps_the_systems() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["a walrus"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    // The listener runs last. It notes whether the system's menu would open, and holds it back.
    let record = "window.systemMenus = [];
        addEventListener('contextmenu', (event) => {
            systemMenus.push(!event.defaultPrevented);
            event.preventDefault();
        })";
    window.shows("[data-session]", "a walrus").await;
    window.run(record, []).await;
    for selector in ["header .name", "input[name=search]", "[data-session] a"] {
        right_click(&window, selector).await;
    }
    window.shows("[data-context-menu]", "Rename").await;
    assert_eq!(
        window.run("return systemMenus", []).await,
        serde_json::json!([false, true, false])
    );
    window.press(ESCAPE).await;
    poll_until("the menu to close", async || {
        window.texts("[role=menu]").await.is_empty().then_some(())
    })
    .await;

    // The menu also works inside a modal dialog.
    window.click("header button", "New session").await;
    window.shows("dialog h2", "New session").await;
    let select = "getSelection().selectAllChildren(document.querySelector('dialog h2'))";
    window.run(select, []).await;
    right_click(&window, "dialog h2").await;
    window.click("dialog [role=menuitem]", "Copy").await;
    window.click("dialog textarea", "").await;
    window.press(&format!("{CONTROL}v")).await;
    wait_until_true(
        &window,
        "document.querySelector('dialog textarea').value.trim() === 'New session'",
    )
    .await;
}
