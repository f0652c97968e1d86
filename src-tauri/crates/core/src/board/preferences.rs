//! What the user sets for a session. It holds at once, and is taken back if it cannot be stored.

use super::{Caller, Context, Session, Ticket};
use crate::session::Record;

/// A change that is being written.
#[derive(Debug)]
pub(super) struct Unstored {
    ticket: Ticket,
    before: Record,
    after: Record,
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
    fn take_back_from(&self, record: &mut Record) {
        fn field<T: PartialEq + Clone>(own: &mut T, before: &T, after: &T) {
            if own == after {
                own.clone_from(before);
            }
        }
        let Self { before, after, .. } = self;
        field(&mut record.name, &before.name, &after.name);
        field(&mut record.is_kept, &before.is_kept, &after.is_kept);
        field(&mut record.warm_mode, &before.warm_mode, &after.warm_mode);
        field(&mut record.budget, &before.budget, &after.budget);
        field(
            &mut record.allowed_unpriced,
            &before.allowed_unpriced,
            &after.allowed_unpriced,
        );
        field(
            &mut record.permission_mode,
            &before.permission_mode,
            &after.permission_mode,
        );
        field(
            &mut record.former_mode,
            &before.former_mode,
            &after.former_mode,
        );
        field(
            &mut record.ran_unchecked,
            &before.ran_unchecked,
            &after.ran_unchecked,
        );
        field(&mut record.model, &before.model, &after.model);
        field(
            &mut record.has_used_model,
            &before.has_used_model,
            &after.has_used_model,
        );
        field(&mut record.effort, &before.effort, &after.effort);
        field(
            &mut record.spoiled_at,
            &before.spoiled_at,
            &after.spoiled_at,
        );
    }
}
