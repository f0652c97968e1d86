//! Computes the tray's menu from the board. Nothing here touches Tauri.

use serde::{Deserialize, Serialize};
use smoor_api::{BoardMirror, Session, Status, sanitize_label};
use smoor_core::SessionId;
use smoor_core::conversation::clip;
use smoor_core::session::{AttentionKind, State};

pub(crate) const MAX_CLOSED_SESSIONS: usize = 8;
/// How many of the sessions that need the user are listed, of all kinds together.
const MAX_WAITING_SESSIONS: usize = 10;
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
    ShowBoard,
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
pub(super) fn needs_attention(board: &BoardMirror) -> bool {
    !waiting_sessions(board).is_empty()
}

/// Returns the menu's entries, from top to bottom.
pub(super) fn entries(board: &BoardMirror) -> Vec<MenuEntry> {
    let status = board.status.as_ref();
    let mut entries = vec![MenuEntry::Text(headline(status))];
    entries.extend(waiting_sections(board));
    entries.extend(closed_section(board));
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

/// Returns the sessions that need the user, the most urgent first, each with whether it is blocked,
/// stopped or finished.
fn waiting_sessions(board: &BoardMirror) -> Vec<(AttentionKind, &Session)> {
    let mut waiting: Vec<_> = board
        .sessions
        .values()
        .filter_map(|session| Some((session.attention_order()?.0, session)))
        .collect();
    waiting.sort_by_key(|(_, session)| session.attention_order());
    waiting
}

/// Returns a menu section each for the blocked, stopped and finished sessions. The most urgent
/// sessions are listed, and each section ends with the number of its sessions that are not.
fn waiting_sections(board: &BoardMirror) -> Vec<MenuEntry> {
    let mut entries = Vec::new();
    let mut room = MAX_WAITING_SESSIONS;
    for group in waiting_sessions(board).chunk_by(|(first, _), (second, _)| first == second) {
        let heading = match group[0].0 {
            AttentionKind::Blocked => "Blocked",
            AttentionKind::Stopped => "Stopped",
            AttentionKind::Finished => "Finished",
        };
        entries.extend([MenuEntry::Separator, MenuEntry::text(heading)]);
        let (listed, unlisted) = group.split_at(room.min(group.len()));
        room -= listed.len();
        for (_, session) in listed {
            entries.push(session_button(session, MenuAction::ShowSession));
        }
        if !unlisted.is_empty() {
            let label = format!("{} more…", unlisted.len());
            entries.push(MenuEntry::Button(label, MenuAction::ShowBoard));
        }
    }
    entries
}

/// Returns a heading and a button for each of the newest closed sessions, if there are any.
fn closed_section(board: &BoardMirror) -> Vec<MenuEntry> {
    let closed = board.closed();
    if closed.is_empty() {
        return Vec::new();
    }
    let heading = MenuEntry::text("Restore a closed session");
    let mut entries = vec![MenuEntry::Separator, heading];
    for session in closed.into_iter().take(MAX_CLOSED_SESSIONS) {
        entries.push(session_button(session, MenuAction::Restore));
    }
    entries
}

fn session_button(session: &Session, action: fn(SessionId) -> MenuAction) -> MenuEntry {
    let title = clip(&sanitize_label(&session.title), MAX_TITLE_CHARS);
    MenuEntry::Button(title, action(session.id.clone()))
}

/// Returns the Park idle sessions command, which is disabled while it would park nothing.
fn park_idle_entry(board: &BoardMirror) -> MenuEntry {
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

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;

    /// Parses `base` with the fields of `overrides` put in, as if the engine had sent the result.
    fn parse<T: DeserializeOwned>(mut base: Value, overrides: Value) -> T {
        for (name, value) in overrides.as_object().unwrap() {
            base[name] = value.clone();
        }
        serde_json::from_value(base).unwrap()
    }

    /// Builds an idle, hosted session whose title is its id.
    fn session(id: &str, overrides: Value) -> Session {
        let mut base = json!({
            "id": id, "title": id, "agent": "claude", "state": "idle", "hosted": true,
            "last_activity": "2026-03-01T12:00:00Z", "background": 0,
            "warm": {
                "mode": "off", "is_own_mode": false, "active": false,
                "pings": 0, "cost_usd": 0, "saved_usd": 0,
            },
        });
        let flags = "ran_unchecked in_overage external kept is_new in_turn stalled lower_bound";
        for name in flags.split(' ') {
            base[name] = json!(false);
        }
        let lists = "notices usage_windows prompts queued held unsent unpriced_models";
        for name in lists.split(' ') {
            base[name] = json!([]);
        }
        parse(base, overrides)
    }

    fn status(overrides: Value) -> Status {
        let base = json!({
            "version": "0.1.0", "pid": 1, "settings_revision": 0, "scanning": false,
            "pool": {"used": 0, "cap": 16, "waiting": 0, "live": 0, "memory_bytes": 0},
            "today_usd": 1.5, "today_unpriced_models": [], "today_lower_bound": false,
            "keep_warm": {"mode": "off", "paused": false, "one_hour": false},
            "notifications": {"needs_you": true, "finished": true, "failed": true, "limits": true},
            "agents": [], "notices": [],
        });
        parse(base, overrides)
    }

    fn board(sessions: impl IntoIterator<Item = Session>) -> BoardMirror {
        BoardMirror {
            sessions: sessions
                .into_iter()
                .map(|session| (session.id.clone(), session))
                .collect(),
            status: Some(status(json!({}))),
        }
    }

    /// Returns the entries between a heading and the next separator.
    fn section(board: &BoardMirror, heading: &str) -> Vec<MenuEntry> {
        entries(board)
            .into_iter()
            .skip_while(|entry| *entry != MenuEntry::text(heading))
            .skip(1)
            .take_while(|entry| *entry != MenuEntry::Separator)
            .collect()
    }

    #[test]
    fn without_an_engine_the_menu_says_so_and_lists_no_sessions() {
        let expected = [
            MenuEntry::text("Not connected"),
            MenuEntry::Separator,
            MenuEntry::button("New session", MenuAction::NewSession),
            MenuEntry::text("Park idle sessions"),
            MenuEntry::button("Pause keep-warm", MenuAction::SetKeepWarmPaused(true)),
            MenuEntry::Separator,
            MenuEntry::button("Open Smoor", MenuAction::ShowWindow),
            MenuEntry::button("Quit", MenuAction::Quit),
        ];
        assert_eq!(entries(&BoardMirror::default()), expected);
    }

    #[test]
    fn the_headline_marks_spend_that_is_a_lower_bound() {
        assert_eq!(headline(Some(&status(json!({})))), "$1.50 today");
        let lower_bound = status(json!({"today_lower_bound": true}));
        assert_eq!(headline(Some(&lower_bound)), "At least $1.50 today");
    }

    #[test]
    fn sessions_that_need_the_user_are_listed_longest_wait_first() {
        let waiting = |id, since| {
            session(
                id,
                json!({"attention": "finished", "attention_since": since}),
            )
        };
        let quiet = session("quiet", json!({}));
        assert!(!needs_attention(&board([quiet.clone()])));

        let board = board([
            waiting("a", "2026-03-01T12:05:00Z"),
            waiting("b", "2026-03-01T12:01:00Z"),
            quiet,
        ]);
        assert!(needs_attention(&board));
        let expected =
            ["b", "a"].map(|id| MenuEntry::button(id, MenuAction::ShowSession(id.into())));
        assert_eq!(section(&board, "Finished"), expected);
    }

    #[test]
    fn blocked_sessions_come_first_and_each_kind_says_how_many_more_it_has() {
        let kinds = [
            ("finished", "finished", 2),
            ("error", "stopped", 4),
            ("permission", "blocked", 9),
        ];
        let mut sessions = Vec::new();
        for (hour, (attention, kind, count)) in kinds.into_iter().enumerate() {
            for minute in 0..count {
                let since = format!("2026-03-01T1{hour}:0{minute}:00Z");
                let fields = json!({"attention": attention, "attention_kind": kind, "attention_since": since});
                sessions.push(session(&format!("{kind}{minute}"), fields));
            }
        }
        let labels: Vec<String> = waiting_sections(&board(sessions))
            .into_iter()
            .filter_map(|entry| match entry {
                MenuEntry::Text(label) | MenuEntry::Button(label, _) => Some(label),
                MenuEntry::Separator => None,
            })
            .collect();
        assert_eq!(labels[..2], ["Blocked", "blocked0"]);
        let rest = [
            "blocked8",
            "Stopped",
            "stopped0",
            "3 more…",
            "Finished",
            "2 more…",
        ];
        assert_eq!(labels[9..], rest);
    }

    #[test]
    fn only_the_eight_newest_closed_sessions_are_offered() {
        let board = board((1..=9).map(|day| {
            let at = format!("2026-03-0{day}T12:00:00Z");
            let closed = json!({"state": "closed", "closed": {"at": at, "cause": "user"}});
            session(&day.to_string(), closed)
        }));
        let expected = ["9", "8", "7", "6", "5", "4", "3", "2"]
            .map(|id| MenuEntry::button(id, MenuAction::Restore(id.into())));
        assert_eq!(section(&board, "Restore a closed session"), expected);
    }

    #[test]
    fn a_long_title_is_shortened_to_one_line() {
        let title = format!("first\nsecond {}", "x".repeat(100));
        let board = board([session("a", json!({"state": "closed", "title": title}))]);
        let [MenuEntry::Button(label, _)] = &section(&board, "Restore a closed session")[..] else {
            panic!("expected one button");
        };
        assert!(
            label.starts_with("first") && !label.contains('\n'),
            "{label}"
        );
        // The ellipsis is one more character.
        assert!(label.chars().count() <= MAX_TITLE_CHARS + 1, "{label}");
    }

    #[test]
    fn park_idle_is_enabled_only_by_an_idle_hosted_session_that_is_not_pinned() {
        let is_enabled = |overrides| {
            let entry = park_idle_entry(&board([session("a", overrides)]));
            matches!(entry, MenuEntry::Button(_, MenuAction::ParkIdle))
        };
        assert!(is_enabled(json!({})));
        assert!(!is_enabled(json!({"kept": true})));
        assert!(!is_enabled(json!({"hosted": false})));
        assert!(!is_enabled(json!({"state": "live"})));
    }

    #[test]
    fn enum_values_from_a_newer_engine_do_not_break_the_menu() {
        let novel = json!({"state": "hibernating", "phase": "thawing", "attention": "lonely"});
        let archived = json!({"at": "2026-03-01T12:00:00Z", "cause": "archived"});
        let closed = json!({"state": "closed", "closed": archived});
        let board = board([session("a", novel), session("b", closed)]);
        assert_eq!(
            park_idle_entry(&board),
            MenuEntry::text("Park idle sessions")
        );
        let expected = [MenuEntry::button("b", MenuAction::Restore("b".into()))];
        assert_eq!(section(&board, "Restore a closed session"), expected);
    }

    #[test]
    fn paused_keep_warm_can_be_resumed() {
        let paused = json!({"keep_warm": {"mode": "auto", "paused": true, "one_hour": false}});
        assert_eq!(
            keep_warm_entry(Some(&status(paused))),
            MenuEntry::button("Resume keep-warm", MenuAction::SetKeepWarmPaused(false))
        );
    }
}
