//! Switching a session between chat and the agent's terminal UI.
//!
//! The record holds the interface that the user wants, and each process is launched with it. A
//! switch is pending for as long as the process has the other interface. It is then carried out as
//! a park and a start, so the two processes never run at the same time.

use super::{park, refuse_on_card, start};
use crate::Refusal;
use crate::board::rules::saving;
use crate::board::session::RunPlan;
use crate::board::{Caller, Context, Session};
use crate::session::{Interface, ParkCause, SessionRecord};

/// Serves a request to use `interface`. The caller is answered once the switch is complete, or at
/// once if the switch has to wait.
pub(crate) fn request(
    session: &mut Session,
    caller: Caller,
    interface: Interface,
    cx: &mut Context,
) {
    let before = SessionRecord::clone(session.record());
    session.record_mut().set_interface(interface);
    if can_switch(session) {
        park::begin_by_asking(session, Some(caller), ParkCause::Switching, cx);
    } else if before.interface == interface {
        cx.reply(caller);
    } else {
        saving::save_preference(session, caller, before, cx);
    }
}

/// Begins a pending switch as soon as it would lose nothing.
pub(crate) fn switch_if_due(session: &mut Session, cx: &mut Context) {
    let clock = session.idle_clock();
    if can_switch(session) && !clock.is_typing() && !clock.is_backing_off() && !cx.is_quitting() {
        park::begin_by_asking(session, None, ParkCause::Switching, cx);
    }
}

/// Starts the process with the new interface, now that the old process has exited.
pub(super) fn restart(session: &mut Session, caller: Option<Caller>, cx: &mut Context) {
    // The session has just freed its own slot, so it goes to the front of the line.
    let plan = RunPlan {
        place: Some(0),
        may_queue: true,
        ..RunPlan::default()
    };
    start::begin(session, caller, plan, cx);
}

/// Handles a switch whose old process could not be stopped. If the caller is refused, the switch is
/// undone. Otherwise it stays pending, and is tried again.
pub(super) fn on_stop_failed(
    session: &mut Session,
    caller: Option<Caller>,
    refusal: Refusal,
    cx: &mut Context,
) {
    session.idle_clock_mut().back_off(cx.now.awake);
    if matches!(refusal, Refusal::Live | Refusal::Quitting) {
        return cx.reply(caller);
    }
    if caller.is_some() {
        let current = session.interface();
        session.record_mut().set_interface(current);
    }
    refuse_on_card(session, caller, refusal, cx);
}

fn can_switch(session: &Session) -> bool {
    session.next_interface().is_some() && session.is_ready_to_stop()
}
