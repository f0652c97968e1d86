//! Sessions that a terminal or an editor has open. Smoor shows these sessions, and never signals
//! their processes or sends them anything.

use super::lifecycle::park;
use super::{adoption, saving};
use crate::board::{Context, Session};
use crate::session::{
    Activity, Attention, CloseCause, ExternalExit, Holder, ParkCause, UnseenResult,
};

/// Updates a session from the latest report on the process outside Smoor that has the session open.
pub(crate) fn on_listed(session: &mut Session, holder: &Holder, cx: &mut Context) {
    // The user may continue the turn in the external process.
    session.record_mut().set_unfinished_turn(false);
    if session.process().is_none() {
        session.record_mut().defer_to_external_process();
    } else if !session.external().is_open() {
        let warning = format!(
            "{} Smoor sends no messages to this session while it is open there.",
            holder.refusal()
        );
        session.record_mut().report_error(warning, cx.now.wall);
    }
    // When another process takes over the conversation, no turn has ended.
    if session.external().is_replaced_by(holder) {
        session.external_mut().clear();
    }
    let former_activity = session.external_activity();
    session.external_mut().update(holder, cx.now.wall);
    track_turn(session, former_activity, cx);
}

/// Closes or parks a session whose external process is gone. `exit` says how that process ended, if
/// that is known.
pub(crate) fn on_gone(session: &mut Session, exit: Option<&ExternalExit>, cx: &mut Context) {
    record_exit(session, exit, cx);
    adoption::adopt_if_wanted(session, cx);
}

fn record_exit(session: &mut Session, exit: Option<&ExternalExit>, cx: &mut Context) {
    let was_in_turn = session.external().has_turn_just_ended(cx.now.awake)
        || is_in_turn(session.external_activity());
    let is_lost = exit.is_some_and(|exit| exit.was_killed || (was_in_turn && exit.lacks_reply));
    let was_also_hosted = session.external().is_open() && session.hosting_process().is_some();

    session.external_mut().clear();
    session.checks_mut().clear_refusal();
    session.record_mut().clear_unseen();
    if was_also_hosted {
        replace_outdated_process(session, cx);
    }

    // Messages that wait for the user's confirmation keep the session on the board.
    let stays_as_it_is = !session.is_listed()
        || session.has_work_in_flight()
        || session.record().awaits_confirmation();
    if stays_as_it_is {
        return;
    }
    let was_cut_off = is_lost && exit.is_some_and(|exit| exit.lacks_reply);
    let is_unfinished = was_cut_off || session.facts().turn_failure.is_some();
    let (is_pinned, now) = (session.is_pinned(), cx.now.wall);
    let record = session.record_mut();
    record.set_unfinished_turn(is_unfinished);
    if is_pinned {
        record.set_parked(ParkCause::Exited, now);
    } else if is_lost {
        record.set_closed(CloseCause::Lost, now);
    } else {
        record.set_closed(CloseCause::Exited, now);
    }
    saving::save(session, cx);
}

/// Parks a session that was also used in an external process. Smoor's own process has not seen what
/// was said there, so its next message would fork the conversation.
fn replace_outdated_process(session: &mut Session, cx: &mut Context) {
    if session.can_auto_park() {
        park::begin_by_asking(session, None, ParkCause::Exited, cx);
    } else if session.phase().is_none() {
        let warning = "This session was also open in another program, and the running agent has \
                       not seen what was said there. Park the session before you continue.";
        session.record_mut().report_error(warning, cx.now.wall);
    }
}

/// Notices that a turn of an external session has begun or ended, by comparing what its process is
/// doing now with the `former` activity. The end of a turn asks for the user's attention, as it
/// does in a hosted session.
pub(super) fn track_turn(session: &mut Session, former: Option<Activity>, cx: &mut Context) {
    let activity = session.external_activity();
    if is_in_turn(activity) {
        session.external_mut().clear_result_due();
        session.record_mut().clear_unseen();
    } else if former == Some(Activity::Busy) && activity.is_some() {
        session.external_mut().note_turn_ended(cx.now);
    }
    let result_due = session.external().result_due();
    if result_due.is_some_and(|due| due <= cx.now.awake) {
        announce_result(session, cx);
    }
}

/// Marks the external turn that has ended as finished or as failed, as the transcript shows it.
pub(super) fn announce_result(session: &mut Session, cx: &mut Context) {
    session.external_mut().clear_result_due();
    let now = cx.now.wall;
    let result = match &session.facts().turn_failure {
        None => UnseenResult::finished(now),
        Some(failure) if failure.is_usage_limit => {
            UnseenResult::new(Attention::Limit, Some(failure.message.clone()), now)
        }
        Some(failure) => UnseenResult::error(&failure.message, now),
    };
    session.record_mut().report(result);
    // A session that Smoor has only found has no record yet, and the mark must survive a restart.
    if session.is_listed() {
        saving::save(session, cx);
    }
}

/// Changes an external turn's result to "failed" after a late scan has found the failure, unless
/// the user has already seen the result.
pub(super) fn correct_result(session: &mut Session, cx: &mut Context) {
    if session.is_external()
        && session.facts().turn_failure.is_some()
        && session.external().has_announced_result()
        && session.record().unseen.is_some()
    {
        announce_result(session, cx);
    }
}

fn is_in_turn(activity: Option<Activity>) -> bool {
    matches!(activity, Some(Activity::Busy | Activity::Waiting(_)))
}
