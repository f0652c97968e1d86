//! External sessions: the real agents, run by a program other than Smoor.

mod containers;
mod daemon;
mod terminals;
mod tracking;

use smoor_api::Session;
use smoor_core::session::State;

fn is(state: State) -> impl Fn(&Session) -> bool {
    move |session| session.external && session.state == state
}
