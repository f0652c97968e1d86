//! Renders what `run` and `attach` say outside the agent's own UI.

use smoor_api::Session;
use smoor_core::conversation::clip;

use super::{local_time, sanitize, sessions};

/// The columns of the picker's row that are not for the title.
const PICKER_MARGIN: usize = 30;
const MIN_TITLE_CHARACTERS: usize = 20;

pub(crate) fn way_back(id: &str) -> String {
    format!("To come back to this session, run `smoorctl attach {id}`.")
}

pub(crate) fn detached(id: &str) -> String {
    format!("Detached. {}", way_back(id))
}

pub(crate) fn engine_lost(id: &str) -> String {
    format!(
        "The connection to Smoor's engine was lost.\n{}",
        way_back(id)
    )
}

/// Renders the engine's `message` about a session that cannot be opened.
pub(crate) fn refusal(message: &str, session: &Session) -> String {
    match sessions::location(session) {
        Some(location) => format!("{message}\nSession {} is open {location}.", session.id),
        None => format!("{message}\nThe session's id is {}.", session.id),
    }
}

/// Renders a session as one row of the picker, in a terminal that has this many columns.
pub(crate) fn picker_row(session: &Session, columns: u16) -> String {
    let room = usize::from(columns).saturating_sub(PICKER_MARGIN);
    let title = clip(&session.title, room.max(MIN_TITLE_CHARACTERS));
    let time = local_time(session.last_activity);
    sanitize(&format!("{time}  {:6}  {title}", session.state))
}
