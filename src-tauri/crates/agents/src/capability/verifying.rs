//! Proving that a conversation will resume with its history complete, and repairing a conversation
//! that will not.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use smoor_core::{Damage, Refusal, SessionId, Verified};

/// Predicts what an agent would do if it resumed a conversation, without starting the agent.
pub trait Verifier {
    /// Reads a conversation as the agent's own resume would, and reports whether anything would be
    /// lost. `parts` lists the files with the conversation's earlier history, oldest first, and
    /// then its own transcript.
    fn verify(&self, parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict>;

    /// Describes each piece of work that a resume in `folder` would start without a message from
    /// the user, such as a scheduled prompt. Fails if the agent would refuse the resume.
    fn pending_work_on_resume(
        &self,
        id: &SessionId,
        scheduled: &ScheduledWork,
        folder: &Path,
        now: Timestamp,
    ) -> Result<Vec<String>, Refusal>;

    /// The agent's [`Repairer`], or `None` if its transcripts cannot be repaired.
    fn repairer(&self) -> Option<&dyn Repairer> {
        None
    }
}

/// Builds a new session from what can be saved of a damaged one. The original is never changed.
pub trait Repairer {
    /// Whether a transcript with this damage may hold anything to save.
    fn can_repair(&self, damage: &Damage) -> bool;

    /// The path at which to write the repaired copy of the transcript at `damaged`.
    fn copy_path(&self, damaged: &Path, copy: &SessionId) -> PathBuf;

    /// Returns the transcript of the repaired copy, which holds everything that could be saved and
    /// a report of what was lost. `damaged` lists the surviving files with the conversation's
    /// earlier history, and then its own transcript.
    fn repair(
        &self,
        damaged: &mut [TranscriptPart],
        request: &RepairRequest,
    ) -> io::Result<Vec<u8>>;
}

/// One of the files that make up a conversation.
pub struct TranscriptPart<'a> {
    /// The file's [stable name](crate::HomeLayout::stable_name).
    pub name: &'a str,
    /// The file's text, limited to the bytes that belong to the conversation.
    pub input: &'a mut dyn Read,
}

/// The result of [`Verifier::verify`].
#[derive(Debug, PartialEq)]
pub enum TranscriptVerdict {
    /// A resume would load the complete conversation.
    Verified(Verified, ScheduledWork),
    /// The transcript holds no conversation.
    Empty,
    /// A resume would fail, or would lose part of the conversation.
    Damaged(Damage),
}

/// The work that a transcript schedules for after a resume. The caller only passes this value on to
/// [`Verifier::pending_work_on_resume`].
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ScheduledWork {
    pub(crate) prompts: Vec<ScheduledPrompt>,
}

/// A scheduled prompt: a message that the agent sends to its model on a timer.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ScheduledPrompt {
    pub prompt: String,
    /// The time after which resuming the session no longer starts this scheduled prompt again.
    pub expires_at: Timestamp,
}

/// Describes the repaired copy that [`Repairer::repair`] is to build.
#[derive(Debug)]
pub struct RepairRequest {
    /// The id of the damaged session.
    pub original: SessionId,
    /// The session id to give the repaired copy.
    pub copy: SessionId,
    /// The title to give the repaired copy.
    pub title: String,
    /// A sentence for the repair's report, about history that Smoor knows to be lost although the
    /// damaged transcript does not show the loss.
    pub known_loss: Option<String>,
}
