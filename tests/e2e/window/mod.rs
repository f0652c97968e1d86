//! Tests of the real window, which WebKitWebDriver drives with a pointer and keys.

mod accessibility;
mod board;
mod cards;
mod composer;
mod conversation;
mod decisions;
mod demo;
mod dialogs;
mod finding;
mod frame;
mod keep_warm;
mod paging;
mod permissions;
mod pool;
mod projects;
mod restoring;
mod session_page;
mod sessions;
mod settings;
mod spend_and_search;
mod terminal;
mod triage;
mod workflow;

use smoor_testkit::Window;

const CONTROL: &str = Window::CONTROL;
const DOWN: &str = Window::DOWN;
const ENTER: &str = Window::ENTER;
const ESCAPE: &str = Window::ESCAPE;
const TAB: &str = Window::TAB;

/// Returns the selector of a session's card in a column.
fn card(column: &str, id: &str) -> String {
    format!("[data-column={column}] [data-session='{id}']")
}

async fn open_session(window: &Window, id: &str) {
    window
        .run("location.hash = '#/session/' + arguments[0]", [id])
        .await;
    window.shows(&format!("[data-page='{id}']"), "").await;
}

/// Waits until the open session is idle, and sends a message from its message box.
async fn send_when_idle(window: &Window, text: &str) {
    window.shows("aside h2", "Idle").await;
    window
        .type_into("textarea", &format!("{text}{ENTER}"))
        .await;
}

/// Returns the value of the form field with this name, once the field is on the screen.
async fn value_of(window: &Window, name: &str) -> serde_json::Value {
    let field = format!("[name='{name}']");
    window.shows(&field, "").await;
    let script = "return document.querySelector(arguments[0]).value";
    window.run(script, [&field]).await
}

/// Waits until a JavaScript expression is true in the page.
async fn wait_until_true(window: &Window, expression: &str) {
    window.wait_until(expression).await;
}

/// Drags a card between columns, and drops the card once the target column shows `drop_hint`.
async fn drag_card(window: &Window, id: &str, from: &str, to: &str, drop_hint: &str) {
    let handle = format!("{} .cost", card(from, id));
    let target = format!("[data-column={to}]");
    window.drag(&handle, &target).await;
    window.shows(&target, drop_hint).await;
    window.release_drag().await;
}

/// Returns the position of an element's centre, for real X11 events.
async fn centre_of(window: &Window, selector: &str) -> (i16, i16) {
    window.wait_until_still(selector).await;
    let script = "const box = document.querySelector(arguments[0]).getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round)";
    serde_json::from_value(window.run(script, [selector]).await).unwrap()
}
