//! What the latest proof found, and why the latest change of state was refused.

use jiff::Timestamp;

use crate::{Refusal, Verdict};

/// The verdict and the refusal that a card shows, each for as long as it still applies.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    /// The latest verdict, with the time at which it was reached.
    verdict: Option<(Verdict, Timestamp)>,
    refusal: Option<Refusal>,
}

impl Checks {
    pub(super) fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref().map(|(verdict, _)| verdict)
    }

    pub(crate) fn set_verdict(&mut self, verdict: Verdict, now: Timestamp) {
        self.verdict = Some((verdict, now));
    }

    /// Stores the verdict of a background proof. A refusal of the transcript is dropped unless the
    /// proof has reached exactly the same verdict, since the refusal is then out of date.
    pub(crate) fn set_background_verdict(&mut self, verdict: Verdict, now: Timestamp) {
        let is_refusal_obsolete = self.refusal.as_ref().is_some_and(|refusal| {
            refusal.is_about_transcript() && verdict != Verdict::from(&Err(refusal.clone()))
        });
        if is_refusal_obsolete {
            self.refusal = None;
        }
        self.set_verdict(verdict, now);
    }

    /// Drops a verdict that is older than the transcript's latest change.
    pub(crate) fn note_transcript_changed(&mut self, changed_at: Timestamp) {
        if matches!(self.verdict, Some((_, proved_at)) if proved_at < changed_at) {
            self.verdict = None;
        }
    }

    pub(crate) fn clear_verdict(&mut self) {
        self.verdict = None;
    }

    pub(super) fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    pub(crate) fn set_refusal(&mut self, refusal: Refusal) {
        self.refusal = Some(refusal);
    }

    pub(crate) fn clear_refusal(&mut self) {
        self.refusal = None;
    }
}
