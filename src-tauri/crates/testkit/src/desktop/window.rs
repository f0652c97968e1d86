//! Drives the app's window through WebKitWebDriver, with a pointer and keys as a user would.
//!
//! Most methods find an element by a CSS selector and a text that the element contains. They wait
//! for the element, and panic with the page's text if the element never appears.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use fantoccini::actions::{
    InputSource, KeyAction, KeyActions, MOUSE_BUTTON_LEFT, MouseActions, PointerAction,
};
use fantoccini::elements::Element;
use fantoccini::error::CmdError;
use fantoccini::wd::TimeoutConfiguration;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use uuid::Uuid;

use super::{Screen, tool};
use crate::{EVENT_TIMEOUT, Home, TestProcess, poll_forever, poll_until};

const DRIVER_PORT: u16 = 4444;

/// A script that waits until an element has not moved for four frames. A click goes to a position,
/// and a list row that grows keeps moving the other rows over the next frames.
const WAIT_UNTIL_STILL: &str = "const [element, done] = arguments;
    const attempt = (before, frames) => {
        element.scrollIntoView({block: 'nearest'});
        const place = JSON.stringify(element.getBoundingClientRect());
        if (frames === 4) done();
        else requestAnimationFrame(() => attempt(place, place === before ? frames + 1 : 0));
    };
    attempt(null, 0);";

/// The app's window, under the control of its own WebKitWebDriver process.
pub struct Window {
    client: Client,
    pub screen: Screen,
    driver: TestProcess,
}

impl Window {
    // WebDriver's codes for keys that have no character.
    pub const CONTROL: &str = "\u{e009}";
    pub const DOWN: &str = "\u{e015}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const TAB: &str = "\u{e004}";

    /// Starts the app. `home` must be on a [`Desktop`](super::Desktop).
    pub async fn open(home: &Home, app: impl AsRef<Path>) -> Self {
        Self::open_with(home, app, &[]).await
    }

    /// Starts the app with command-line arguments.
    pub async fn open_with(home: &Home, app: impl AsRef<Path>, arguments: &[&str]) -> Self {
        // The driver cannot pick a free port, so each gets a loopback address of its own.
        let [a, b, c, ..] = Uuid::new_v4().into_bytes();
        let host = Ipv4Addr::new(127, a.max(1), b, c.clamp(1, 254));
        let mut command = home.command(tool("WebKitWebDriver"));
        command.args([format!("--host={host}"), format!("--port={DRIVER_PORT}")]);
        let driver = TestProcess::start(command.env("TAURI_WEBVIEW_AUTOMATION", "true"));
        poll_until("the driver to listen", async || {
            TcpStream::connect((host, DRIVER_PORT)).await.ok()
        })
        .await;

        let options = json!({"binary": app.as_ref(), "args": arguments});
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(
            [("webkitgtk:browserOptions".to_owned(), options)]
                .into_iter()
                .collect(),
        );
        // The driver waits forever for an app that has exited at its start.
        let address = format!("http://{host}:{DRIVER_PORT}");
        let client = timeout(EVENT_TIMEOUT, builder.connect(&address))
            .await
            .expect("the app did not open its window")
            .unwrap();
        let window = Self {
            client,
            screen: Screen::of(home),
            driver,
        };
        window.wait_until_loaded().await;
        window
    }

    /// Waits for an element that matches `selector` and contains `text`, and returns its full text.
    pub async fn shows(&self, selector: &str, text: &str) -> String {
        let attempt = async || {
            self.texts(selector)
                .await
                .into_iter()
                .find(|found| found.contains(text))
        };
        self.wait_for(selector, text, attempt).await
    }

    /// Waits until a JavaScript expression is true in the page. An expression that throws, as it
    /// does while its element is missing, is not true yet.
    pub async fn wait_until(&self, expression: &str) {
        let script = format!("return {expression}");
        let mut last = None;
        let is_true = async || {
            let outcome = last.insert(self.client.execute(&script, Vec::new()).await);
            matches!(outcome, Ok(Value::Bool(true))).then_some(())
        };
        if timeout(EVENT_TIMEOUT, poll_forever(is_true)).await.is_err() {
            panic!(
                "gave up on {expression}, which was last {last:?}. The page shows: {:?}",
                self.texts("body").await
            );
        }
    }

    /// Waits until the first element that matches is displayed, enabled and no longer moving.
    pub async fn wait_until_still(&self, selector: &str) -> Element {
        let still = async || {
            let element = self.find_still(selector, "").await?;
            // A new row of a long list is hidden until it has been measured. The driver's own check
            // also takes a card's visible title for hidden.
            let script = "return arguments[0].checkVisibility({visibilityProperty: true})";
            let arguments = vec![serde_json::to_value(&element).unwrap()];
            let is_visible = none_if_stale(self.client.execute(script, arguments).await)?;
            (is_visible == true).then_some(element)
        };
        self.wait_for(selector, "", still).await
    }

    /// Reloads the page, and waits until the new page has replaced the old one.
    pub async fn reload(&self) {
        let reload = "window.isOldPage = true; setTimeout(() => location.reload())";
        // The page may go before the driver gets its answer.
        self.client.execute(reload, Vec::new()).await.ok();
        self.wait_until("!window.isOldPage && document.querySelector('body > header') !== null")
            .await;
    }

    /// Returns the texts of all elements that match `selector` now, without waiting.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .map((element) => element.innerText)";
        serde_json::from_value(self.run(script, [selector]).await).unwrap()
    }

    pub async fn click(&self, selector: &str, text: &str) {
        // A pushed change can replace the element between finding it and clicking it.
        let click = async || self.find_still(selector, text).await?.click().await.ok();
        self.wait_for(selector, text, click).await;
    }

    /// Clicks an element while Ctrl is held down.
    pub async fn control_click(&self, selector: &str, text: &str) {
        let find = async || self.find_still(selector, text).await;
        let element = self.wait_for(selector, text, find).await;
        let value = fantoccini::key::Key::Control.into();
        let hold = KeyActions::new("keyboard".to_owned()).then(KeyAction::Down { value });
        self.client.perform_actions(hold).await.unwrap();
        let button = MOUSE_BUTTON_LEFT;
        let click = mouse()
            .then(PointerAction::MoveToElement {
                element,
                duration: None,
                x: 0.0,
                y: 0.0,
            })
            .then(PointerAction::Down { button })
            .then(PointerAction::Up { button });
        self.client.perform_actions(click).await.unwrap();
        self.client.release_actions().await.unwrap();
    }

    /// Clicks a button that ends the app. The app may exit before the driver gets its answer.
    pub async fn click_and_exit(&self, selector: &str, text: &str) {
        self.find(selector, text).await.click().await.ok();
    }

    pub async fn type_into(&self, selector: &str, keys: &str) {
        let send_keys = async || {
            match self.find(selector, "").await.send_keys(keys).await {
                // A new row of a long list is hidden until it has been measured.
                Err(error) if error.is_element_not_interactable() => None,
                outcome => none_if_stale(outcome),
            }
        };
        self.wait_for(selector, "", send_keys).await;
    }

    /// Presses the mouse button on one element and moves to another, without releasing the button.
    pub async fn drag(&self, from: &str, to: &str) {
        let move_to = |element| PointerAction::MoveToElement {
            element,
            duration: Some(Duration::ZERO),
            x: 0.0,
            y: 0.0,
        };
        let from = self.wait_until_still(from).await;
        let to = self.find(to, "").await;
        let mouse = mouse()
            .then(move_to(from))
            .then(PointerAction::Down {
                button: MOUSE_BUTTON_LEFT,
            })
            .then(move_to(to));
        self.client.perform_actions(mouse).await.unwrap();
    }

    pub async fn release_drag(&self) {
        self.client
            .perform_actions(mouse().then(PointerAction::Up {
                button: MOUSE_BUTTON_LEFT,
            }))
            .await
            .unwrap();
    }

    /// Runs a script in the page, and returns the script's return value.
    pub async fn run<const N: usize>(&self, script: &str, arguments: [&str; N]) -> Value {
        self.client
            .execute(script, arguments.map(Value::from).into())
            .await
            .unwrap()
    }

    /// Runs a script that reports its result by calling its last argument.
    pub async fn run_async(&self, script: &str, arguments: Vec<Value>) -> Value {
        self.client
            .update_timeouts(TimeoutConfiguration::new(
                Some(10 * EVENT_TIMEOUT),
                None,
                None,
            ))
            .await
            .unwrap();
        self.client.execute_async(script, arguments).await.unwrap()
    }

    /// Returns the process ids of the app and of its web view.
    pub fn processes(&self) -> Vec<u32> {
        self.driver.descendants()
    }

    /// Returns the pid of the app's own process.
    pub fn app_pid(&self) -> u32 {
        self.driver.children()[0]
    }

    pub async fn close(&self) {
        self.screen.close().await;
    }

    pub async fn resize(&self, width: u32, height: u32) {
        self.screen.resize(width, height).await;
        poll_until("the new size", async || {
            (self.run("return innerWidth", []).await == width).then_some(())
        })
        .await;
    }

    /// Waits for the next frame, and returns the page as a PNG.
    pub async fn screenshot(&self) -> Vec<u8> {
        self.run_async(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))",
            Vec::new(),
        )
        .await;
        self.client.screenshot().await.unwrap()
    }

    /// Sends keys to the element that has the focus.
    pub async fn press(&self, keys: &str) {
        // A pushed change can replace the focused element between finding it and sending the keys.
        let send_keys = async || {
            let focused = none_if_stale(self.client.active_element().await)?;
            none_if_stale(focused.send_keys(keys).await)
        };
        self.wait_for(":focus", "", send_keys).await;
    }

    /// Waits for a new window after [`close`](Self::close), and drives the new window from then on.
    pub async fn switch_to_reopened(&self) {
        let switched = async || {
            self.client
                .switch_to_window(self.client.windows().await.ok()?.pop()?)
                .await
                .ok()
        };
        poll_until("a new window", switched).await;
        self.wait_until_loaded().await;
    }

    /// Waits until the page's script has drawn the header.
    async fn wait_until_loaded(&self) {
        let selector = "body > header";
        self.wait_for(selector, "", async || {
            self.client.find(Locator::Css(selector)).await.ok()
        })
        .await;
    }

    /// Waits until the first element that matches is enabled, and returns that element.
    async fn find(&self, selector: &str, text: &str) -> Element {
        let attempt = async || {
            for element in none_if_stale(self.client.find_all(Locator::Css(selector)).await)? {
                if element.prop("innerText").await.ok()??.contains(text) {
                    return element.is_enabled().await.ok()?.then_some(element);
                }
            }
            None
        };
        self.wait_for(selector, text, attempt).await
    }

    /// Finds an element and waits until it stops moving. Returns `None` if the page has replaced
    /// the element meanwhile.
    async fn find_still(&self, selector: &str, text: &str) -> Option<Element> {
        let element = self.find(selector, text).await;
        self.client
            .execute_async(
                WAIT_UNTIL_STILL,
                vec![serde_json::to_value(&element).unwrap()],
            )
            .await
            .ok()?;
        Some(element)
    }

    async fn wait_for<T>(
        &self,
        selector: &str,
        text: &str,
        attempt: impl AsyncFnMut() -> Option<T>,
    ) -> T {
        match timeout(EVENT_TIMEOUT, poll_forever(attempt)).await {
            Ok(seen) => seen,
            Err(_) => panic!(
                "gave up on {text:?} in {selector}. The page shows: {:?}",
                self.texts("body").await
            ),
        }
    }
}

/// Unwraps the result of a driver command. Returns `None` if the page replaced the element first,
/// in which case the command had no effect.
fn none_if_stale<T>(outcome: Result<T, CmdError>) -> Option<T> {
    match outcome {
        Err(error) if error.is_stale_element_reference() => None,
        outcome => Some(outcome.unwrap()),
    }
}

fn mouse() -> MouseActions {
    MouseActions::new("mouse".to_owned())
}
