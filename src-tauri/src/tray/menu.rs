//! The tray's menu, computed from the board.

use serde::{Deserialize, Serialize};
use smoor_api::{Mirror, Session, as_label};
use smoor_core::SessionId;
use smoor_core::conversation::clip;
use smoor_core::session::State;

const SESSIONS_IN_A_GROUP: usize = 8;
const TITLE_CHARACTERS: usize = 48;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Item {
    Text(String),
    Button(String, Click),
    Separator,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Click {
    Show(SessionId),
    Restore(SessionId),
    NewSession,
    ParkIdle,
    PauseWarm(bool),
    Open,
    Quit,
}

pub(super) fn items(board: &Mirror) -> Vec<Item> {
    let mut items = vec![Item::Text(match &board.status {
        None => "Not connected".to_owned(),
        Some(status) if !status.today_lower_bound => format!("${:.2} today", status.today_usd),
        Some(status) => format!("At least ${:.2} today", status.today_usd),
    })];

    let mut waiting: Vec<_> = board
        .sessions
        .values()
        .filter(|session| session.attention.is_some())
        .collect();
    waiting.sort_by_key(|session| session.attention_since);
    items.extend(group("Needs you", &waiting, Click::Show));

    items.extend(group(
        "Restore a closed session",
        &board.closed(),
        Click::Restore,
    ));

    let has_idle = board
        .sessions
        .values()
        .any(|it| it.state == State::Idle && it.hosted && !it.kept);
    let park_idle = "Park idle sessions".to_owned();
    let is_paused = board
        .status
        .as_ref()
        .is_some_and(|status| status.keep_warm.paused);
    items.extend([
        Item::Separator,
        Item::Button("New session".to_owned(), Click::NewSession),
        if has_idle {
            Item::Button(park_idle, Click::ParkIdle)
        } else {
            Item::Text(park_idle)
        },
        Item::Button(
            format!("{} keep-warm", if is_paused { "Resume" } else { "Pause" }),
            Click::PauseWarm(!is_paused),
        ),
        Item::Separator,
        Item::Button("Open Smoor".to_owned(), Click::Open),
        Item::Button("Quit".to_owned(), Click::Quit),
    ]);
    items
}

fn group(heading: &str, sessions: &[&Session], click: fn(SessionId) -> Click) -> Vec<Item> {
    if sessions.is_empty() {
        return Vec::new();
    }
    let button = |session: &&Session| {
        Item::Button(
            clip(&as_label(&session.title), TITLE_CHARACTERS),
            click(session.id.clone()),
        )
    };
    let buttons = sessions.iter().take(SESSIONS_IN_A_GROUP).map(button);
    [Item::Separator, Item::Text(heading.to_owned())]
        .into_iter()
        .chain(buttons)
        .collect()
}
