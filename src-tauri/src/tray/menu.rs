//! Computes the tray's menu from the board. Nothing here touches Tauri.

use serde::{Deserialize, Serialize};
use smoor_api::{Mirror, Session, Status, as_label};
use smoor_core::SessionId;
use smoor_core::conversation::clip;
use smoor_core::session::State;

const MAX_SESSIONS_PER_SECTION: usize = 8;
const MAX_TITLE_CHARS: usize = 48;

/// One line of the tray's menu.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum MenuEntry {
    /// A line that cannot be clicked: a heading, a figure or a disabled command.
    Text(String),
    Button(String, MenuAction),
    Separator,
}

/// What a click on a menu item does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum MenuAction {
    ShowSession(SessionId),
    Restore(SessionId),
    NewSession,
    ParkIdle,
    SetKeepWarmPaused(bool),
    ShowWindow,
    Quit,
}

impl MenuEntry {
    fn text(label: &str) -> Self {
        Self::Text(label.to_owned())
    }

    fn button(label: &str, action: MenuAction) -> Self {
        Self::Button(label.to_owned(), action)
    }
}

/// Returns whether any session needs the user.
pub(super) fn needs_attention(board: &Mirror) -> bool {
    !waiting_sessions(board).is_empty()
}

/// Returns the menu's entries, from top to bottom.
pub(super) fn entries(board: &Mirror) -> Vec<MenuEntry> {
    let status = board.status.as_ref();
    let mut entries = vec![MenuEntry::Text(headline(status))];
    entries.extend(session_section(
        "Needs you",
        &waiting_sessions(board),
        MenuAction::ShowSession,
    ));
    entries.extend(session_section(
        "Restore a closed session",
        &board.closed(),
        MenuAction::Restore,
    ));
    entries.extend([
        MenuEntry::Separator,
        MenuEntry::button("New session", MenuAction::NewSession),
        park_idle_entry(board),
        keep_warm_entry(status),
        MenuEntry::Separator,
        MenuEntry::button("Open Smoor", MenuAction::ShowWindow),
        MenuEntry::button("Quit", MenuAction::Quit),
    ]);
    entries
}

fn headline(status: Option<&Status>) -> String {
    match status {
        None => "Not connected".to_owned(),
        Some(status) if status.today_lower_bound => {
            format!("At least ${:.2} today", status.today_usd)
        }
        Some(status) => format!("${:.2} today", status.today_usd),
    }
}

/// Returns the sessions that need the user, longest wait first.
fn waiting_sessions(board: &Mirror) -> Vec<&Session> {
    let mut waiting: Vec<_> = board
        .sessions
        .values()
        .filter(|session| session.attention.is_some())
        .collect();
    waiting.sort_by_key(|session| session.attention_since);
    waiting
}

/// Returns a heading and a button for each of the first sessions, or nothing without sessions.
fn session_section(
    heading: &str,
    sessions: &[&Session],
    action: fn(SessionId) -> MenuAction,
) -> Vec<MenuEntry> {
    if sessions.is_empty() {
        return Vec::new();
    }
    let mut entries = vec![MenuEntry::Separator, MenuEntry::text(heading)];
    for session in sessions.iter().take(MAX_SESSIONS_PER_SECTION) {
        let title = clip(&as_label(&session.title), MAX_TITLE_CHARS);
        entries.push(MenuEntry::Button(title, action(session.id.clone())));
    }
    entries
}

/// Returns the Park idle sessions command, which is disabled while it would park nothing.
fn park_idle_entry(board: &Mirror) -> MenuEntry {
    const LABEL: &str = "Park idle sessions";
    let is_parkable =
        |session: &Session| session.state == State::Idle && session.hosted && !session.kept;
    if board.sessions.values().any(is_parkable) {
        MenuEntry::button(LABEL, MenuAction::ParkIdle)
    } else {
        MenuEntry::text(LABEL)
    }
}

fn keep_warm_entry(status: Option<&Status>) -> MenuEntry {
    if status.is_some_and(|status| status.keep_warm.paused) {
        MenuEntry::button("Resume keep-warm", MenuAction::SetKeepWarmPaused(false))
    } else {
        MenuEntry::button("Pause keep-warm", MenuAction::SetKeepWarmPaused(true))
    }
}
