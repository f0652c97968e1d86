//! A realistic board, and a tour of every screen that shows it. The accessibility test audits each
//! screen of the tour, and `scripts/screenshots` takes a picture of each.

use std::path::Path;

use serde_json::Value;

use super::{Desktop, Window};
use crate::{Home, Model, Reply, eventually};

/// The running app, with live, idle, parked and closed sessions on its board.
pub struct SampleDay {
    pub window: Window,
    /// The id of the live session, which waits for permission to run a command.
    live_session: String,
    _desktop: Desktop,
}

impl SampleDay {
    /// Starts the app at the path `smoor` with a GTK theme, and restores some of the sessions.
    ///
    /// `home` must have both agents and the demo's history, and `smoorctl` must be beside `smoor`.
    pub async fn start(home: &mut Home, model: &Model, smoor: &Path, gtk_theme: &str) -> Self {
        const LIVE_PROMPT: &str = "Run it twenty times";
        const IDLE_PROMPT: &str = "Which would you choose?";
        let advice = "A token bucket for each key, since bursts are usual here.";
        model.start_caching();
        model.on(LIVE_PROMPT, Reply::bash("cargo test --package checkout"));
        model.on(IDLE_PROMPT, Reply::Text(advice.into()));
        home.write(".config/smoor/config.toml", "budget.day_usd = 60");
        home.set("GTK_THEME", gtk_theme);
        let desktop = Desktop::start(home).await;
        let window = Window::open(home, smoor).await;
        window.shows("[data-column=closed]", "Closed").await;

        let smoorctl = async |arguments: &[&str]| -> Value {
            let mut command = home.command(smoor.with_file_name("smoorctl"));
            let output = command.arg("--json").args(arguments).output();
            let output = eventually("smoorctl", output).await.unwrap();
            assert!(output.status.success(), "{arguments:?}: {output:?}");
            serde_json::from_slice(&output.stdout).unwrap()
        };
        let sessions = smoorctl(&["ls"]).await;
        let [live, idle, parked @ ..] =
            [0, 1, 2, 3, 4].map(|index| sessions[index]["id"].as_str().unwrap());
        for (id, prompt) in [(live, LIVE_PROMPT), (idle, IDLE_PROMPT)] {
            smoorctl(&["restore", id]).await;
            smoorctl(&["send", id, "--wait", prompt]).await;
        }
        smoorctl(&["warm", idle, "auto"]).await;
        for id in parked {
            smoorctl(&["restore", id, "--parked"]).await;
        }
        smoorctl(&["sync"]).await;
        Self {
            window,
            live_session: live.to_owned(),
            _desktop: desktop,
        }
    }

    /// Opens each screen in turn, and calls `visit` with the screen's name once it has loaded.
    pub async fn tour(&self, mut visit: impl AsyncFnMut(&str)) {
        let window = &self.window;
        let session = format!("/session/{}", self.live_session);
        let screens = [
            ("board", "/", "[data-session] .checkmark", ""),
            ("session", &session, "[data-prompt]:enabled", "cargo test"),
            ("spend", "/spend", "[data-warm]", "Net savings"),
            ("settings", "/settings", "main", "Add price"),
            ("diagnostics", "/diagnostics", "main", "smoor.db"),
            ("shortcuts", "/shortcuts", "main", "Ctrl+J"),
            ("new", "/new", "dialog select[name=model] option", "Opus"),
        ];
        for (name, route, selector, text) in screens {
            window.run("location.hash = arguments[0]", [route]).await;
            window.shows(selector, text).await;
            visit(name).await;
        }
        window.click("dialog button", "Cancel").await;

        window.type_into("input[name=search]", "worker").await;
        window.shows("[data-hit]", "worker").await;
        visit("search").await;
        window.press(Window::ESCAPE).await;

        window.press(&format!("{}p", Window::CONTROL)).await;
        window.shows("[role=option]", "New session").await;
        visit("palette").await;
        window.press(Window::ESCAPE).await;
    }
}
