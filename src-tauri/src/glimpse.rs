//! The top of the board goes out inside the page. So the first frame has its cards, and does not
//! wait until the page has asked for every session.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde_json::json;
use smoor_api::{Mirror, Session};
use smoor_core::session::State;

/// More than the tallest screen shows.
const CLOSED_CARDS: usize = 24;

/// As `ui/src/glimpse.ts` reads it. Without an engine yet, the page stays as it is.
pub(crate) fn add_to(page: &mut Cow<[u8]>, board: &Mirror) {
    let Some(status) = &board.status else { return };
    let (mut closed, mut sessions): (Vec<&Session>, Vec<_>) =
        board.sessions.values().partition(|it| it.state == State::Closed && it.attention.is_none());
    closed.sort_unstable_by_key(|session| Reverse(session.newest_time()));
    let left_out = closed.len().saturating_sub(CLOSED_CARDS);
    sessions.extend(closed.into_iter().take(CLOSED_CARDS));
    // With no "<" in it, no title can end the element.
    let data =
        json!({"status": status, "sessions": sessions, "left_out": left_out}).to_string().replace('<', "\\u003c");
    let element = format!(r#"<script id="glimpse" type="application/json">{data}</script></head>"#);
    *page = String::from_utf8_lossy(page).replacen("</head>", &element, 1).into_bytes().into();
}
