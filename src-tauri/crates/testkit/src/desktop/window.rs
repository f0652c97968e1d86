//! Drives the app's window through WebKitWebDriver, with a pointer and keys as a person would.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use fantoccini::actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction};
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
use crate::{Home, PATIENCE, TestProcess, keep_looking, poll_until};

const DRIVER_PORT: u16 = 4444;

/// A row of a list that grows moves the others over the next frames, and a click goes to a place.
const UNTIL_STILL: &str = "const [element, done] = arguments;
    const look = (before, frames) => {
        element.scrollIntoView({block: 'nearest'});
        const place = JSON.stringify(element.getBoundingClientRect());
        if (frames === 4) done(); else requestAnimationFrame(() => look(place, place === before ? frames + 1 : 0));
    };
    look(null, 0);";

pub struct Window {
    client: Client,
    pub screen: Screen,
    driver: TestProcess,
}

impl Window {
    /// Starts the app. `home` must be on a [`Desktop`](super::Desktop).
    pub async fn open(home: &Home, app: impl AsRef<Path>) -> Self {
        Self::open_with(home, app, &[]).await
    }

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
        let client = builder
            .connect(&format!("http://{host}:{DRIVER_PORT}"))
            .await
            .unwrap();
        let window = Self {
            client,
            screen: Screen::of(home),
            driver,
        };
        window.started().await;
        window
    }

    /// Waits for an element that matches `selector` and contains `text`, and returns all its text.
    pub async fn shows(&self, selector: &str, text: &str) -> String {
        let look = async || {
            self.texts(selector)
                .await
                .into_iter()
                .find(|all| all.contains(text))
        };
        self.wait_for(selector, text, look).await
    }

    /// The texts of all that matches at this moment.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map((it) => it.innerText)";
        serde_json::from_value(self.run(script, [selector]).await).unwrap()
    }

    pub async fn click(&self, selector: &str, text: &str) {
        // A pushed change can replace the element between finding it and clicking it.
        let click = async || self.find_still(selector, text).await?.click().await.ok();
        self.wait_for(selector, text, click).await;
    }

    /// For a button that ends the app, which may be gone before the driver has its answer.
    pub async fn click_last(&self, selector: &str, text: &str) {
        self.find(selector, text).await.click().await.ok();
    }

    pub async fn type_into(&self, selector: &str, keys: &str) {
        let type_them =
            async || unless_replaced(self.find(selector, "").await.send_keys(keys).await);
        self.wait_for(selector, "", type_them).await;
    }

    /// Presses on one element and moves to another, without letting go.
    pub async fn drag(&self, from: &str, to: &str) {
        let over = |element| PointerAction::MoveToElement {
            element,
            duration: Some(Duration::ZERO),
            x: 0.0,
            y: 0.0,
        };
        // A new row of a long list is hidden until it has been measured.
        let shown = async || {
            let element = self.find_still(from, "").await?;
            unless_replaced(element.is_displayed().await)?.then_some(element)
        };
        let (from, to) = (
            self.wait_for(from, "", shown).await,
            self.find(to, "").await,
        );
        let mouse = mouse()
            .then(over(from))
            .then(PointerAction::Down {
                button: MOUSE_BUTTON_LEFT,
            })
            .then(over(to));
        self.client.perform_actions(mouse).await.unwrap();
    }

    pub async fn let_go(&self) {
        self.client
            .perform_actions(mouse().then(PointerAction::Up {
                button: MOUSE_BUTTON_LEFT,
            }))
            .await
            .unwrap();
    }

    /// Runs a script in the page.
    pub async fn run<const N: usize>(&self, script: &str, arguments: [&str; N]) -> Value {
        self.client
            .execute(script, arguments.map(Value::from).into())
            .await
            .unwrap()
    }

    /// For a script that calls its last argument with its result.
    pub async fn run_async(&self, script: &str, arguments: Vec<Value>) -> Value {
        self.client
            .update_timeouts(TimeoutConfiguration::new(Some(10 * PATIENCE), None, None))
            .await
            .unwrap();
        self.client.execute_async(script, arguments).await.unwrap()
    }

    /// Of the app and of the web view.
    pub fn processes(&self) -> Vec<u32> {
        self.driver.descendants()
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

    /// As a PNG.
    pub async fn picture(&self) -> Vec<u8> {
        self.run_async(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))",
            Vec::new(),
        )
        .await;
        self.client.screenshot().await.unwrap()
    }

    /// To whatever has the focus.
    pub async fn press(&self, keys: &str) {
        self.client
            .active_element()
            .await
            .unwrap()
            .send_keys(keys)
            .await
            .unwrap();
    }

    /// Waits for a new window after [`close`](Self::close), and drives that one from now on.
    pub async fn reopened(&self) {
        let switched = async || {
            self.client
                .switch_to_window(self.client.windows().await.ok()?.pop()?)
                .await
                .ok()
        };
        poll_until("a new window", switched).await;
        self.started().await;
    }

    /// Waits until the page's script has drawn the header.
    async fn started(&self) {
        let selector = "body > header";
        self.wait_for(selector, "", async || {
            self.client.find(Locator::Css(selector)).await.ok()
        })
        .await;
    }

    /// The first that matches, once it is enabled.
    async fn find(&self, selector: &str, text: &str) -> Element {
        let look = async || {
            for element in unless_replaced(self.client.find_all(Locator::Css(selector)).await)? {
                if element.prop("innerText").await.ok()??.contains(text) {
                    return element.is_enabled().await.ok()?.then_some(element);
                }
            }
            None
        };
        self.wait_for(selector, text, look).await
    }

    /// Once it has stopped moving. `None` if the page has replaced it meanwhile.
    async fn find_still(&self, selector: &str, text: &str) -> Option<Element> {
        let element = self.find(selector, text).await;
        self.client
            .execute_async(UNTIL_STILL, vec![serde_json::to_value(&element).unwrap()])
            .await
            .ok()?;
        Some(element)
    }

    async fn wait_for<T>(
        &self,
        selector: &str,
        text: &str,
        look: impl AsyncFnMut() -> Option<T>,
    ) -> T {
        match timeout(PATIENCE, keep_looking(look)).await {
            Ok(seen) => seen,
            Err(_) => panic!(
                "gave up on {text:?} in {selector}. The page shows: {:?}",
                self.texts("body").await
            ),
        }
    }
}

/// `None` if the page replaced an element under the driver, which has then done nothing.
fn unless_replaced<T>(outcome: Result<T, CmdError>) -> Option<T> {
    (!outcome
        .as_ref()
        .is_err_and(CmdError::is_stale_element_reference))
    .then(|| outcome.unwrap())
}

fn mouse() -> MouseActions {
    MouseActions::new("mouse".to_owned())
}
