//! Changing a session's preferences.
//!
//! A change applies at once, and is undone if it cannot be saved. The exception is a choice for a
//! running agent, which applies only when the agent has accepted it.

use super::lifecycle::park;
use super::{budget, commands, keep_warm, saving};
use crate::agent::Choice;
use crate::board::session::{AfterPark, AwaitedCommand, ParkPlan, Process};
use crate::board::{Action, Caller, Context, Session, Ticket};
use crate::session::{ParkCause, Preference, SessionRecord};
use crate::warm::WarmEnd;

/// Serves a request to change a preference.
pub(super) fn set(session: &mut Session, caller: Caller, preference: Preference, cx: &mut Context) {
    let is_running = session.inactive_state().is_none();
    let before = SessionRecord::clone(session.record());
    match preference {
        Preference::Agent(choice) if is_running => {
            return commands::send_awaited(session, caller, AwaitedCommand::Choose(choice), cx);
        }
        Preference::Agent(choice) => apply_choice(session, choice, cx),
        preference => apply_own(session, preference, cx),
    }
    saving::save_preference(session, caller, before, cx);
}

/// Parks the session for a choice that the agent can apply only at its launch, and then stores the
/// choice for the next process. The request is refused if the session cannot be parked.
pub(super) fn park_and_apply(session: &mut Session, choice: Choice, cx: &mut Context) {
    let Some(process) = session.process_mut() else {
        return;
    };
    for caller in process
        .commands_mut()
        .take(&AwaitedCommand::Choose(choice.clone()))
    {
        let action = Action::SetPreference(Preference::Agent(choice.clone()));
        if session.phase().is_some() {
            session.transitions_mut().defer_first(caller, action);
        } else {
            let plan = ParkPlan {
                then: AfterPark::Serve(action),
                ..ParkPlan::new(ParkCause::User)
            };
            park::begin_for_user(session, caller, plan, cx);
        }
    }
}

/// Undoes a change of a preference if the save that was to store the change has failed.
pub(super) fn continue_after_save(session: &mut Session, ticket: Ticket, is_saved: bool) {
    let saves = session.saves_mut();
    if let Some(failed) = saves.finish_preference_change(ticket, is_saved) {
        session
            .record_mut()
            .revert_preference(&failed.before, &failed.after);
    }
}

/// Applies a preference that concerns only Smoor, and not the agent.
fn apply_own(session: &mut Session, preference: Preference, cx: &Context) {
    match preference {
        Preference::Pinned(_) => session.idle_clock_mut().note_use(cx.now.awake),
        Preference::WarmMode(_) => session.warm_state_mut().enable(),
        _ => {}
    }
    let unpriced_models = budget::unapproved_models(session, cx);
    session
        .record_mut()
        .set_preference(preference, unpriced_models);
}

/// Stores a model, an effort or a permission mode for the session's next process. An agent does not
/// restore these by itself when it resumes a session.
pub(super) fn apply_choice(session: &mut Session, choice: Choice, cx: &Context) {
    // An agent that is still starting only reports what was already in force.
    let is_report_of_start = !session.process().is_none_or(Process::has_started);
    if changes_cached_prefix(session, &choice) && !is_report_of_start {
        keep_warm::invalidate_cache(session, WarmEnd::Changed, cx);
    }
    // A process reports its own permissions. Without one, the mode has to vouch for the checks.
    if let Choice::Mode(mode) = &choice
        && session.process().is_none()
        && let Some(mode) = cx.permission_mode(session.agent(), mode)
        && mode.guarantees_checks()
    {
        session.record_mut().set_ran_unchecked(false);
    }
    session
        .record_mut()
        .set_preference(Preference::Agent(choice), Vec::new());
}

/// Whether a choice makes the prompt cache useless, as another model or effort does.
fn changes_cached_prefix(session: &Session, choice: &Choice) -> bool {
    let preferences = session.preferences();
    match choice {
        Choice::Model(model) => {
            session.model() != Some(model) && preferences.model.as_ref() != Some(model)
        }
        Choice::Effort(effort) => preferences.effort.as_ref() != Some(effort),
        Choice::DefaultEffort => preferences.effort.is_some(),
        Choice::Mode(_) => false,
    }
}
