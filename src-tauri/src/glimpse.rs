//! The top of the board goes out inside the page: as markup for the first frame, and as data for
//! the page's script, which shows it until it has asked for every session.

use std::borrow::Cow;

use serde_json::json;
use smoor_api::Mirror;
use smoor_core::session::State;
use tauri::{AppHandle, Manager};

use crate::prerender::Prerenderer;
use crate::watching::Board;

/// More than the tallest screen shows.
const CLOSED_CARDS: usize = 24;

/// Without an engine yet, the page stays as it is.
pub(crate) fn add_to(page: &mut Cow<[u8]>, app: &AppHandle) {
    let script = app.state::<Prerenderer>().take(app);
    let Some(glimpse) = of(&app.state::<Board>().lock()) else {
        return;
    };
    let markup = script.board(&glimpse).unwrap_or_else(|error| {
        tracing::warn!(%error, "the board could not be prerendered, so it shows a moment later");
        String::new()
    });
    let data = format!(r#"<script id="glimpse" type="application/json">{glimpse}</script></head>"#);
    let text = String::from_utf8_lossy(page).replacen("</head>", &data, 1);
    *page = text
        .replacen("</body>", &(markup + "</body>"), 1)
        .into_bytes()
        .into();
}

/// As `ui/src/glimpse.ts` reads it.
fn of(board: &Mirror) -> Option<String> {
    let status = board.status.as_ref()?;
    let closed = Vec::from_iter(
        board
            .closed()
            .into_iter()
            .filter(|session| session.attention.is_none()),
    );
    let left_out = closed.len().saturating_sub(CLOSED_CARDS);
    let others = board
        .sessions
        .values()
        .filter(|it| it.state != State::Closed || it.attention.is_some());
    let sessions = Vec::from_iter(others.chain(closed.into_iter().take(CLOSED_CARDS)));
    // With no "<" in it, no title can end the element.
    Some(
        json!({"status": status, "sessions": sessions, "left_out": left_out})
            .to_string()
            .replace('<', "\\u003c"),
    )
}
