//! The top of the board goes out inside the page. So the first frame has its cards, and does not
//! wait until the page has asked for every session.

use std::borrow::Cow;

use serde_json::json;
use smoor_api::Mirror;
use smoor_core::session::State;

/// More than the tallest screen shows.
const CLOSED_CARDS: usize = 24;

/// As `ui/src/glimpse.ts` reads it. Without an engine yet, the page stays as it is.
pub(crate) fn add_to(page: &mut Cow<[u8]>, board: &Mirror) {
    let Some(status) = &board.status else { return };
    let closed = Vec::from_iter(board.closed().into_iter().filter(|session| session.attention.is_none()));
    let left_out = closed.len().saturating_sub(CLOSED_CARDS);
    let others = board.sessions.values().filter(|it| it.state != State::Closed || it.attention.is_some());
    let sessions = Vec::from_iter(others.chain(closed.into_iter().take(CLOSED_CARDS)));
    // With no "<" in it, no title can end the element.
    let data =
        json!({"status": status, "sessions": sessions, "left_out": left_out}).to_string().replace('<', "\\u003c");
    let element = format!(r#"<script id="glimpse" type="application/json">{data}</script></head>"#);
    *page = String::from_utf8_lossy(page).replacen("</head>", &element, 1).into_bytes().into();
}
