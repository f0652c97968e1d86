//! The result of examining a session's files, and what is stored of that result.

use std::path::{Path, PathBuf};

use smoor_core::{Refusal, SessionId, Verdict, Verified};
use smoor_store::{
    ExpectedReply, FileStamp, FileVersion, FurthestUpdate, ProofRecord, SessionHome, StoredVerdict,
};

use super::VerifiedTranscript;
use crate::transcript::SessionFile;

/// The version of Smoor that is stored with each verdict. Another version may have other rules, so
/// it does not trust the verdict.
pub(super) const RULES_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Everything that a proof found out about a session, before anything is stored or put back.
pub(crate) struct Examination {
    /// The conversation that the session would be restored from, or the reason why there is none.
    pub result: Result<VerifiedTranscript, Refusal>,
    pub findings: Findings,
    /// The agent home in which the proof found the session, if the database records another one.
    pub new_home: Option<SessionHome>,
    /// The agent's recent replies, which the proof required the transcript to contain.
    pub replies: Vec<ExpectedReply>,
}

/// What a proof learns about a session's files besides its result.
pub(crate) struct Findings {
    /// The transcript or vault copy that a restore would use by default. A refusal is about this
    /// file, and a repair starts from it.
    pub attempted: Option<SessionFile>,
    /// Every file that the proof's result depends on, with the file's length and change time from
    /// before it was read.
    pub basis: Vec<(PathBuf, Option<FileStamp>)>,
    /// The agent's own transcript in the session's recorded home, if it passes the agent's rules
    /// but was refused because it has been cut or edited.
    pub edited_original: Option<VerifiedTranscript>,
    /// The length and hash of the transcript in the session's home, if the proof found that the
    /// transcript has been rewritten or is no longer damaged.
    pub version: Option<FileVersion>,
}

impl Examination {
    /// Returns the transcript that a restore would use by default, if that is the agent's own file
    /// and not a vault copy.
    pub(super) fn attempted_original(&self) -> Option<&SessionFile> {
        self.findings
            .attempted
            .as_ref()
            .filter(|file| !file.is_vault_copy())
    }

    /// Returns the original transcript if it passes the agent's rules, even if it was cut or
    /// edited. Such a transcript belongs in the vault.
    pub(crate) fn original_to_copy(&self) -> Option<&VerifiedTranscript> {
        self.proved_original()
            .or(self.findings.edited_original.as_ref())
    }

    /// Whether the files that the proof's result depends on are still unchanged.
    pub(crate) fn is_current(&self) -> bool {
        first_changed(&self.findings.basis).is_none()
    }

    /// Returns the record of this proof of session `id`, for the database.
    pub(crate) fn to_record(&self, id: SessionId) -> ProofRecord {
        let mut record = ProofRecord {
            verdict: Some(StoredVerdict {
                verdict: Verdict::from(&self.outcome()),
                basis: self.findings.basis.clone(),
                version: RULES_VERSION.to_owned(),
            }),
            furthest: FurthestUpdate::Keep,
            version: self.findings.version.clone(),
            ..ProofRecord::new(id)
        };
        if let Err(Refusal::Damaged { path, .. }) = &self.result {
            record.furthest = FurthestUpdate::IgnoreTail(path.clone());
        }
        if let Some(verified) = self.proved_original() {
            if verified.was_migrated {
                record.furthest = FurthestUpdate::Reset;
            }
            record.fingerprint = Some(verified.fingerprint.clone());
            record.home.clone_from(&self.new_home);
            record.settled_replies.clone_from(&self.replies);
        }
        record
    }

    /// Returns the proof's result for the board: the verified conversation's details, such as its
    /// number of turns, or the refusal.
    pub(crate) fn outcome(&self) -> Result<Verified, Refusal> {
        match &self.result {
            Ok(verified) => Ok(verified.details.clone()),
            Err(refusal) => Err(refusal.clone()),
        }
    }

    fn proved_original(&self) -> Option<&VerifiedTranscript> {
        self.result
            .as_ref()
            .ok()
            .filter(|verified| verified.is_original())
    }
}

/// Returns the first of the files that a proof depended on whose length or change time has since
/// changed.
pub(super) fn first_changed<'a>(
    basis: impl IntoIterator<Item = &'a (PathBuf, Option<FileStamp>)>,
) -> Option<&'a Path> {
    basis
        .into_iter()
        .find(|(path, stamp)| FileStamp::at(path) != *stamp)
        .map(|(path, _)| path.as_path())
}
