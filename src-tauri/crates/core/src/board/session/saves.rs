//! What the store has of a session, and the saves that are in flight.

use std::time::Duration;

use crate::Refusal;
use crate::board::{Caller, Context, Effect, Now, Ticket};
use crate::session::{SessionRecord, UnseenResult};

/// How soon a record that could not be saved is saved again.
const RETRY_DELAY: Duration = Duration::from_secs(30);

/// Tracks the saves of one session's record.
#[derive(Debug, Default)]
pub(crate) struct Saves {
    /// The session's record as it was last sent to the store. This is `None` for a session that
    /// Smoor has never acted on.
    last_record: Option<Box<SessionRecord>>,
    last_ticket: Option<Ticket>,
    /// Whether the session's record has been deleted from the store, and not saved since.
    is_deleted: bool,
    /// The callers that are waiting to hear whether a save of the session's record succeeded.
    waiters: Vec<(Ticket, Caller)>,
    preference_changes: Vec<PreferenceChange>,
    failure: Option<SaveFailure>,
}

/// A change of a session's preference that is being saved, with the session's record before and
/// after, so that the change can be undone if the save fails.
#[derive(Debug)]
pub(crate) struct PreferenceChange {
    ticket: Ticket,
    pub before: SessionRecord,
    pub after: SessionRecord,
}

/// The state after a failed save, which has left the session's stored record out of date.
///
/// The error is kept outside the record, since a change of the record would cause another save at
/// once.
#[derive(Debug)]
struct SaveFailure {
    /// The error that the session's card shows, until the user has seen it.
    notice: Option<UnseenResult>,
    /// When to retry the failed save. This is `None` while a retry is in flight.
    retry_at: Option<Duration>,
}

impl Saves {
    /// Creates the save state of a session whose `record` has just been read from the store.
    pub(super) fn loaded(record: SessionRecord) -> Self {
        Self {
            last_record: Some(Box::new(record)),
            ..Self::default()
        }
    }

    /// The record that the store was last given, if any.
    pub(crate) fn last_record(&self) -> Option<&SessionRecord> {
        self.last_record.as_deref()
    }

    pub(crate) fn save(&mut self, ticket: Ticket, record: SessionRecord, cx: &mut Context) {
        self.last_record = Some(Box::new(record.clone()));
        self.last_ticket = Some(ticket);
        self.is_deleted = false;
        cx.emit(Effect::SaveRecord { ticket, record });
    }

    /// Deletes the stored record, if there is one.
    pub(crate) fn delete(&mut self, cx: &mut Context) {
        self.is_deleted = true;
        if let Some(record) = self.last_record.take() {
            cx.emit(Effect::DeleteRecord(record.id));
        }
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    /// Arranges for `caller` to be told whether the save of the session's record that `ticket`
    /// identifies succeeds.
    pub(crate) fn reply_when_saved(&mut self, ticket: Ticket, caller: Caller) {
        self.waiters.push((ticket, caller));
    }

    /// Tells the waiting callers the outcome of the save of the session's record that `ticket`
    /// identifies.
    pub(crate) fn answer_waiters(
        &mut self,
        ticket: Ticket,
        outcome: &Result<(), Refusal>,
        cx: &mut Context,
    ) {
        for (_, caller) in self.waiters.extract_if(.., |(own, _)| *own == ticket) {
            match outcome {
                Ok(()) => cx.reply(caller),
                Err(refusal) => cx.refuse(caller, refusal.clone()),
            }
        }
    }

    pub(super) fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.waiters.iter().map(|(_, caller)| *caller)
    }
}

// A preference applies at once, and is undone if its save fails.
impl Saves {
    pub(crate) fn track_preference_change(
        &mut self,
        ticket: Ticket,
        before: SessionRecord,
        after: SessionRecord,
    ) {
        self.preference_changes.push(PreferenceChange {
            ticket,
            before,
            after,
        });
    }

    /// Stops tracking the change of a preference that a finished save carried. Returns the change
    /// if the save failed and the change must be undone.
    pub(crate) fn finish_preference_change(
        &mut self,
        ticket: Ticket,
        is_saved: bool,
    ) -> Option<PreferenceChange> {
        let changes = &mut self.preference_changes;
        let index = changes.iter().position(|change| change.ticket == ticket)?;
        let change = changes.remove(index);
        if is_saved {
            return None;
        }
        for later in changes.iter_mut() {
            later
                .before
                .revert_preference(&change.before, &change.after);
        }
        // A later save contains the failed change too, and can succeed. `last_record` then keeps
        // the change, so that it differs from the current record and a correction is saved.
        if self.last_ticket == Some(ticket)
            && let Some(record) = &mut self.last_record
        {
            record.revert_preference(&change.before, &change.after);
        }
        Some(change)
    }
}

// A save that no request waits for is retried until it succeeds.
impl Saves {
    /// Records the outcome of a save. A success of the newest save clears an earlier failure, and a
    /// failure schedules a retry.
    pub(crate) fn note_outcome(&mut self, ticket: Ticket, is_saved: bool, now: Now) {
        if is_saved && self.last_ticket == Some(ticket) {
            self.failure = None;
        } else if let Some(failure) = &mut self.failure {
            failure.retry_at.get_or_insert(now.awake + RETRY_DELAY);
        }
    }

    /// Schedules a retry of a failed save. The user is told of the first failure in a row, but not
    /// of each retry.
    pub(crate) fn note_failure(&mut self, refusal: &Refusal, now: Now) {
        let failure = self.failure.get_or_insert_with(|| SaveFailure {
            notice: Some(UnseenResult::error(refusal.to_string(), now.wall)),
            retry_at: None,
        });
        failure.retry_at = Some(now.awake + RETRY_DELAY);
    }

    pub(crate) fn retry_at(&self) -> Option<Duration> {
        self.failure.as_ref()?.retry_at
    }

    /// Stops the timer for retrying a failed save of the session's record, and returns whether
    /// there is a record to save again.
    pub(crate) fn begin_retry(&mut self) -> bool {
        if self.last_record.is_none() {
            self.failure = None;
        }
        if let Some(failure) = &mut self.failure {
            failure.retry_at = None;
        }
        self.failure.is_some()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn failure_notice(&self) -> Option<&UnseenResult> {
        self.failure.as_ref()?.notice.as_ref()
    }

    pub(super) fn dismiss_failure(&mut self) {
        if let Some(failure) = &mut self.failure {
            failure.notice = None;
        }
    }
}
