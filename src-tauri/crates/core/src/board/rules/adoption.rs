//! Moving an external session into Smoor when its process exits.
//!
//! Smoor only waits for that exit, and never causes it.

use super::lifecycle::start;
use super::saving;
use crate::Refusal;
use crate::board::session::ParkPlan;
use crate::board::{Caller, Context, Session};
use crate::session::{Interface, ParkCause, SessionRecord};

/// Serves a request to adopt the session when its external process exits, or no longer to do so.
pub(super) fn request(session: &mut Session, caller: Caller, is_wanted: bool, cx: &mut Context) {
    if is_wanted && !session.is_external() {
        return cx.refuse(caller, Refusal::NotExternal);
    }
    let before = SessionRecord::clone(session.record());
    session.record_mut().set_adopts_on_exit(is_wanted);
    saving::save_preference(session, caller, before, cx);
}

/// Makes a parked terminal session of a session whose external process has exited, if the user has
/// asked for that. A session that fails its proof stays as it is, with the reason on its card.
pub(super) fn adopt_if_wanted(session: &mut Session, cx: &mut Context) {
    // After a quit, the next engine finds that the process is gone.
    if !session.record().adopts_on_exit || cx.is_quitting() {
        return;
    }
    session.record_mut().set_adopts_on_exit(false);
    if session.is_listed() && session.process().is_none() && session.phase().is_none() {
        session.record_mut().set_interface(Interface::Terminal);
        let proof = session.proof_request(None);
        start::restore_as_parked(session, None, ParkPlan::new(ParkCause::Adopted), proof, cx);
    }
}
