//! A session's record as it is now, and the ways in which the rules can change it.

use std::mem;
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use crate::agent::{Choice, Permissions};
use crate::catalog::Payer;
use crate::session::{
    Attention, CloseCause, Facts, InactiveState, Interface, ParkCause, Preference, SessionRecord,
    UnseenResult,
};
use crate::{Message, Refusal, SessionId, Verified};

/// How long after a park or a close the stopped agent may still write to its transcript.
const LAST_WRITE_DELAY: Duration = Duration::from_secs(60);

/// The current version of a session's [`SessionRecord`], which anyone can read, but which changes
/// only through the methods of this type.
///
/// No method saves the record. After each update of the session, the board saves the record if it
/// has changed.
#[derive(Debug)]
pub(crate) struct CurrentRecord {
    record: SessionRecord,
    is_unsaved: bool,
    /// When stored messages began to wait for the user to confirm that they should still be sent.
    /// This is `None` if they were already waiting when Smoor started.
    unconfirmed_at: Option<Timestamp>,
}

/// The parts of a session's record that decide what its process may do.
#[derive(Clone)]
pub(super) struct ProcessSettings {
    terminal_options: Vec<String>,
    permission_mode: Option<String>,
    former_mode: Option<String>,
    ran_unchecked: bool,
}

impl Deref for CurrentRecord {
    type Target = SessionRecord;

    fn deref(&self) -> &SessionRecord {
        &self.record
    }
}

// The session's existence and state.
impl CurrentRecord {
    pub(super) fn new(record: SessionRecord) -> Self {
        Self {
            record,
            is_unsaved: false,
            unconfirmed_at: None,
        }
    }

    pub(super) fn unsaved(record: SessionRecord) -> Self {
        Self {
            is_unsaved: true,
            ..Self::new(record)
        }
    }

    /// Whether this is a new session that has neither started nor stored a message. If its start
    /// fails, such a session is removed entirely.
    pub(crate) fn is_unsaved(&self) -> bool {
        self.is_unsaved
    }

    /// Marks a new session to be stored even if its start fails, because the session holds a
    /// message that must not be lost.
    pub(crate) fn keep(&mut self) {
        self.is_unsaved = false;
    }

    /// Marks a new session as given up, so that the board removes the session once nothing is in
    /// progress for it.
    pub(crate) fn abandon(&mut self) {
        self.is_unsaved = true;
    }

    /// Whether the session is known only from the agent's history, so that Smoor has never acted on
    /// it.
    pub(super) fn was_only_found(&self) -> bool {
        self.inactive_state.close_cause() == Some(CloseCause::Found)
    }

    /// Replaces a new session's provisional id with the id that its agent has assigned, and
    /// remembers the provisional id.
    pub(crate) fn assign_id(&mut self, id: SessionId) {
        let old_id = mem::replace(&mut self.record.id, id);
        self.record.provisional_id.get_or_insert(old_id);
    }

    pub(crate) fn set_parked(&mut self, cause: ParkCause, at: Timestamp) {
        self.record.inactive_state = InactiveState::parked(at, cause);
    }

    pub(crate) fn set_closed(&mut self, cause: CloseCause, at: Timestamp) {
        self.record.inactive_state = InactiveState::closed(at, cause);
    }

    /// Sets the session's state to the one that has just been saved in the store.
    pub(crate) fn commit_state(&mut self, state: InactiveState) {
        self.record.inactive_state = state;
    }

    /// Runs the session in `folder` from now on, if the user has chosen a folder.
    pub(crate) fn move_to(&mut self, folder: Option<&Path>) {
        if let Some(folder) = folder {
            self.record.folder = Some(folder.to_owned());
        }
    }

    /// Clears the fields of the session's record that a scan of the transcript has made obsolete.
    pub(crate) fn reconcile_with(&mut self, facts: &Facts) {
        if self.was_only_found()
            && let Some(at) = facts.last_activity
        {
            self.set_closed(CloseCause::Found, at);
        }
        // The session has moved since Smoor last started it or the user chose its folder.
        if facts.moved_at() > Some(self.inactive_state.at()) {
            self.record.folder = None;
        }
        // Somebody has continued the session elsewhere while Smoor was not running. After a kill,
        // the stored time is that of the turn's start, so later activity alone shows nothing.
        let has_known_end = self.inactive_state.park_cause() != Some(ParkCause::Interrupted);
        if has_known_end && facts.last_activity > Some(self.inactive_state.at() + LAST_WRITE_DELAY)
        {
            self.record.has_unfinished_turn = false;
        }
        if facts.begun {
            self.confirm_first_message_written();
        }
    }

    /// Drops the model, the permission mode and the folder from the session's record, because the
    /// user can change them in the external process that has opened the session. The transcript
    /// then has the current values.
    pub(crate) fn defer_to_external_process(&mut self) {
        self.record.preferences.model = None;
        self.record.preferences.permission_mode = None;
        self.record.folder = None;
    }

    pub(super) fn forget_content(&mut self) {
        self.drop_stored_messages();
        self.record.has_unfinished_turn = false;
        self.record.title = None;
        self.record.preferences.name = None;
        self.record.first_message = None;
        self.record.preferences.terminal_options.clear();
    }
}

// The first message, which is kept until the transcript has it.
impl CurrentRecord {
    /// Records that an agent has started running the session. A new session keeps its
    /// `first_message` until the transcript has that message.
    pub(crate) fn mark_started(&mut self, first_message: Option<Message>) {
        self.record.mark_started(first_message);
        self.is_unsaved = false;
    }

    /// Records that the session's conversation has begun, so that a missing transcript is a loss.
    pub(crate) fn confirm_first_message_written(&mut self) {
        self.record.first_message = None;
        self.record.is_blank = false;
    }

    /// Records that the model has been asked for a reply, so that the session is no longer blank.
    pub(crate) fn note_model_request(&mut self) {
        self.record.is_blank = false;
    }

    /// Whether nothing shows that the agent has written a first message.
    pub(crate) fn may_be_unwritten(&self) -> bool {
        self.first_message.is_some() || self.is_blank
    }

    /// Whether a proof has failed only because the agent never wrote a first message.
    pub(crate) fn was_never_written(&self, proof: &Result<Verified, Refusal>) -> bool {
        self.may_be_unwritten()
            && matches!(proof, Err(Refusal::Missing { .. } | Refusal::Empty { .. }))
    }

    /// Marks the session as never started, with its first message waiting for the user's
    /// confirmation. Returns that message.
    pub(crate) fn reset_to_new(&mut self, now: Timestamp) -> Option<Message> {
        let first = self.first_message.clone()?;
        self.record.unsent.retain(|unsent| *unsent != first);
        self.record.queued.retain(|queued| *queued != first);
        self.record.queued.insert(0, first.clone());
        self.unconfirmed_at = Some(now);
        self.record.is_new = true;
        self.record.has_unfinished_turn = false;
        self.record.provisional_id = None;
        if matches!(self.inactive_state, InactiveState::Closed(_)) {
            self.set_parked(ParkCause::User, now);
        }
        Some(first)
    }
}

// Messages that only Smoor has.
impl CurrentRecord {
    /// Whether the session has messages that were still queued when Smoor or the agent last ended,
    /// and that are sent only if the user confirms them.
    pub(crate) fn awaits_confirmation(&self) -> bool {
        !self.queued.is_empty()
    }

    /// Since when messages have been waiting for the user's confirmation, if any are.
    pub(super) fn unconfirmed_since(&self) -> Option<Timestamp> {
        let since = self.unconfirmed_at.unwrap_or(self.inactive_state.at());
        self.awaits_confirmation().then_some(since)
    }

    pub(crate) fn add_unconfirmed(&mut self, message: Message, now: Timestamp) {
        self.unconfirmed_at = Some(now);
        self.record.queued.push(message);
    }

    pub(crate) fn take_unconfirmed(&mut self) -> Vec<Message> {
        mem::take(&mut self.record.queued)
    }

    pub(crate) fn add_unsent(&mut self, messages: impl IntoIterator<Item = Message>) {
        self.record.unsent.extend(messages);
    }

    /// Marks the messages that wait for the user's confirmation as not sent, because a closed
    /// session cannot send them.
    pub(crate) fn move_unconfirmed_to_unsent(&mut self) {
        let messages = self.take_unconfirmed();
        self.add_unsent(messages);
    }

    /// Drops the stored copies of a message that is now being sent.
    pub(crate) fn note_sent(&mut self, message: &Message) {
        self.record.unsent.retain(|unsent| unsent != message);
        self.record.queued.retain(|queued| queued != message);
    }

    pub(crate) fn drop_stored_messages(&mut self) {
        self.record.queued.clear();
        self.record.unsent.clear();
    }
}

// The result that the user has not seen.
impl CurrentRecord {
    pub(crate) fn report(&mut self, result: UnseenResult) {
        self.record.unseen = Some(result);
    }

    pub(crate) fn report_error(&mut self, message: impl Into<String>, at: Timestamp) {
        self.report(UnseenResult::error(message, at));
    }

    /// Marks a turn as finished, unless the user has yet to see an earlier result.
    pub(crate) fn report_finished(&mut self, at: Timestamp) {
        self.record.unseen.get_or_insert(UnseenResult::finished(at));
    }

    /// Marks a turn as unfinished from its start, in case Smoor is killed. The stored time of the
    /// interruption moves to `now`, so that an earlier answer is not taken for this turn's.
    pub(crate) fn begin_turn(&mut self, now: Timestamp) {
        self.record.has_unfinished_turn = true;
        if self.inactive_state.park_cause() == Some(ParkCause::Interrupted) {
            self.set_parked(ParkCause::Interrupted, now);
        }
    }

    /// Marks the interrupted turn as finished, and drops the report of the interruption, if the
    /// transcript has a later answer.
    pub(crate) fn note_answer(&mut self, answered_at: Option<Timestamp>) {
        if self.has_unfinished_turn && answered_at > Some(self.inactive_state.at()) {
            self.record.has_unfinished_turn = false;
            self.clear_unseen();
        }
    }

    pub(crate) fn set_unfinished_turn(&mut self, is_unfinished: bool) {
        self.record.has_unfinished_turn = is_unfinished;
    }

    pub(crate) fn clear_unseen(&mut self) {
        self.record.unseen = None;
    }

    pub(crate) fn has_reached_usage_limit(&self) -> bool {
        self.unseen
            .as_ref()
            .is_some_and(|unseen| unseen.kind == Attention::Limit)
    }
}

// Preferences, and what the agent reports about them.
impl CurrentRecord {
    /// Changes a preference. `unpriced_models` are the models that
    /// [`Preference::AllowUnpriced`] would allow.
    pub(crate) fn set_preference(&mut self, preference: Preference, unpriced_models: Vec<String>) {
        let old_mode = self.preferences.permission_mode.clone();
        if let Preference::Agent(Choice::Model(_)) = preference {
            self.record.has_used_model = false;
        }
        self.record.preferences.apply(preference, unpriced_models);
        if self.preferences.permission_mode != old_mode {
            self.record.former_mode = old_mode;
        }
    }

    /// Undoes a change of a preference that could not be saved.
    pub(crate) fn revert_preference(&mut self, before: &SessionRecord, after: &SessionRecord) {
        self.record.revert_preference(before, after);
    }

    /// Returns the settings with which another session can continue in this session's process,
    /// whose permissions are `in_force`.
    ///
    /// Without a chosen mode, the mode in force is named, because the other session's transcript
    /// could restore a wider one. A mode that skips all checks never becomes a choice in this way.
    pub(super) fn process_settings(&self, in_force: Option<&Permissions>) -> ProcessSettings {
        let checked = in_force.filter(|permissions| !permissions.skips_checks);
        let chosen = self.preferences.permission_mode.clone();
        ProcessSettings {
            terminal_options: self.preferences.terminal_options.clone(),
            permission_mode: chosen.or(checked.map(|permissions| permissions.mode.clone())),
            former_mode: self.former_mode.clone(),
            ran_unchecked: self.ran_unchecked,
        }
    }

    pub(super) fn adopt_settings(&mut self, settings: ProcessSettings) {
        self.record.preferences.terminal_options = settings.terminal_options;
        self.record.preferences.permission_mode = settings.permission_mode;
        self.record.former_mode = settings.former_mode;
        self.record.ran_unchecked = settings.ran_unchecked;
    }

    pub(crate) fn set_interface(&mut self, interface: Interface) {
        self.record.interface = interface;
    }

    pub(crate) fn set_adopts_on_exit(&mut self, adopts: bool) {
        self.record.adopts_on_exit = adopts;
    }

    pub(crate) fn clear_permission_mode(&mut self) {
        self.record.preferences.permission_mode = None;
    }

    pub(crate) fn set_ran_unchecked(&mut self, ran_unchecked: bool) {
        self.record.ran_unchecked = ran_unchecked;
    }

    /// Records that the agent has replied since the user chose a model, so that the transcript now
    /// names the model in use.
    pub(crate) fn note_reply(&mut self) {
        self.record.has_used_model = self.preferences.model.is_some();
    }

    /// Records which account pays for the session, and returns the former account if that was a
    /// different one.
    pub(crate) fn replace_payer(&mut self, payer: Payer) -> Option<Payer> {
        let former = self.record.payer.replace(payer);
        former.filter(|former| *former != payer)
    }

    pub(crate) fn set_cache_invalidated_at(&mut self, at: Option<Timestamp>) {
        self.record.cache_invalidated_at = at;
    }
}
