//! What the user sets for a session. It holds at once, and is taken back if it cannot be stored.

use super::{Caller, Context, Session, Ticket};
use crate::session::SessionRecord;

/// A change that is being written.
#[derive(Debug)]
pub(super) struct Unstored {
    ticket: Ticket,
    before: SessionRecord,
    after: SessionRecord,
}

impl Session {
    pub(super) fn prefer(
        &mut self,
        caller: Caller,
        cx: &mut Context,
        change: impl FnOnce(&mut Self, &mut Context),
    ) {
        let before = self.record.clone();
        change(self, cx);
        let ticket = self.write_for(caller, cx);
        self.unstored.push(Unstored {
            ticket,
            before,
            after: self.record.clone(),
        });
    }

    pub(super) fn preference_written(&mut self, ticket: Ticket, is_stored: bool) {
        let Some(failed) = self
            .unstored
            .extract_if(.., |it| it.ticket == ticket)
            .next()
            .filter(|_| !is_stored)
        else {
            return;
        };
        // A later write has it too, and if that one succeeds it must be corrected.
        let written = self.written.as_mut().filter(|_| self.unstored.is_empty());
        let later = self.unstored.iter_mut().map(|it| &mut it.before);
        later
            .chain(written)
            .chain([&mut self.record])
            .for_each(|record| failed.take_back_from(record));
    }
}

impl Unstored {
    fn take_back_from(&self, record: &mut SessionRecord) {
        record.revert_preference(&self.before, &self.after);
    }
}
