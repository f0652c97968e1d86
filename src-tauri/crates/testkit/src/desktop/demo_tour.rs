//! The running demo, and a tour of every screen of it. The accessibility test audits each screen of
//! the tour, and `scripts/screenshots` takes a picture of each.

use std::path::Path;

use super::{Desktop, Window};
use crate::{Home, poll_until};

/// The number of cards in the Live, Idle and Parked columns of the demo's opening board.
const OPENING_CARDS: [(&str, usize); 3] = [("live", 7), ("idle", 5), ("parked", 4)];

/// `smoor --demo`, on a desktop of its own.
pub struct DemoTour {
    pub window: Window,
    _desktop: Desktop,
}

impl DemoTour {
    /// Starts the app at the path `smoor` with a GTK theme, and waits for the opening board.
    pub async fn start(home: &mut Home, smoor: &Path, gtk_theme: &str) -> Self {
        home.set("GTK_THEME", gtk_theme);
        let desktop = Desktop::start(home).await;
        let window = Window::open_with(home, smoor, &["--demo"]).await;
        for text in ["cargo test -p checkout", "cart.ts", "Where should I begin?"] {
            window.shows("[data-column=live]", text).await;
        }
        for text in ["Overloaded", "token bucket", "186 tests pass"] {
            window.shows("[data-column=idle]", text).await;
        }
        for (column, count) in OPENING_CARDS {
            let cards = format!("[data-column={column}] [data-session]");
            poll_until(&cards, async || {
                (window.texts(&cards).await.len() == count).then_some(())
            })
            .await;
        }
        Self {
            window,
            _desktop: desktop,
        }
    }

    /// Returns the id of the session whose card on the board contains `text`.
    pub async fn session_id(&self, text: &str) -> String {
        const FIND: &str = "return [...document.querySelectorAll('[data-session]')]
            .find((card) => card.textContent.includes(arguments[0])).dataset.session";
        self.window.shows("[data-session]", text).await;
        let id = self.window.run(FIND, [text]).await;
        id.as_str().unwrap().to_owned()
    }

    /// Opens each screen in turn, and calls `visit` with the screen's name once it has loaded.
    pub async fn tour(&self, mut visit: impl AsyncFnMut(&str)) {
        let window = &self.window;
        window.run("location.hash = '/'", []).await;
        let blocked = self.session_id("flaky checkout").await;
        let finished = self.session_id("rate limiter").await;
        let session = format!("/session/{blocked}");
        let side_by_side = format!("/session/{finished}/left/{blocked}");
        window.click("[data-view=list]", "").await;
        window
            .shows("[role=table] [data-session]", "flaky checkout")
            .await;
        visit("list").await;
        window.click("[data-project-filter]", "").await;
        window.shows("[role=option]", "shop").await;
        visit("projects").await;
        window.click("[role=option]", "All projects").await;
        window.click("[data-view=board]", "").await;

        let screens = [
            ("board", "/", "[data-column=closed] [data-session]", "turns"),
            ("session", &session, "[data-prompt]:enabled", "cargo test"),
            (
                "side-by-side",
                &side_by_side,
                "[data-role=assistant]",
                "token bucket",
            ),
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

        window.run("location.hash = arguments[0]", [&session]).await;
        window.click("[data-menu=More]", "").await;
        window.shows("[role=menuitem]", "Budget").await;
        visit("menu").await;
        window.click("[role=menuitem]", "Budget").await;
        window.shows("dialog", "Session budget").await;
        visit("dialog").await;
        window.click("dialog button", "Cancel").await;

        window.click("[data-tab=terminal]", "").await;
        window
            .shows("[data-terminal-offer]", "The demo has no terminals")
            .await;
        visit("no-terminal").await;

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
