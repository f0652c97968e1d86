//! What the latest proof found, and why the latest change of state was refused.

use jiff::Timestamp;

use crate::{BackgroundVerdict, Refusal, RefusalCode, Verdict};

/// A session's latest proof verdict and latest refusal, which its card shows for as long as each
/// still applies.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    /// The latest verdict, with the time at which it was reached.
    verdict: Option<(Verdict, Timestamp)>,
    refusal: Option<Refusal>,
    is_folder_missing: bool,
}

impl Checks {
    pub(super) fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref().map(|(verdict, _)| verdict)
    }

    pub(crate) fn set_verdict(&mut self, verdict: Verdict, now: Timestamp) {
        self.verdict = Some((verdict, now));
    }

    /// Stores the verdict of a background proof. If the card shows a refusal that blames the
    /// transcript, that refusal is dropped unless the new verdict finds the same fault.
    pub(crate) fn set_background_verdict(&mut self, verdict: BackgroundVerdict, now: Timestamp) {
        self.refusal
            .take_if(|refusal| refusal.is_about_transcript() && !verdict.upholds(refusal));
        self.set_verdict(verdict.into(), now);
    }

    pub(super) fn is_folder_missing(&self) -> bool {
        self.is_folder_missing
    }

    /// Notes whether the session's folder is missing. Once the folder is back, a refusal or a
    /// verdict that was caused by its absence is dropped.
    pub(crate) fn set_folder_missing(&mut self, is_missing: bool) {
        if self.is_folder_missing && !is_missing {
            self.drop_outdated(RefusalCode::FolderMissing);
        }
        self.is_folder_missing = is_missing;
    }

    /// Drops the refusal and the verdict on the session's card if they give this reason, which no
    /// longer applies.
    pub(crate) fn drop_outdated(&mut self, reason: RefusalCode) {
        self.refusal.take_if(|refusal| refusal.code() == reason);
        self.verdict
            .take_if(|(verdict, _)| verdict.reason == Some(reason));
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
