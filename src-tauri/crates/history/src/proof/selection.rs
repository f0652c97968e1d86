//! Decides what a session would be restored from: its original transcript, a vault copy, or
//! nothing.
//!
//! 1. The original is used if it passes its proof.
//! 2. If the original is gone, the copy with the text that Smoor last saw is its *substitute*.
//! 3. If that fails too, the best *alternative* in the vault is used, provided that the user has
//!    asked for it or that it loses nothing. Otherwise the refusal offers it as a remedy.

use std::path::{Path, PathBuf};

use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{Discrepancy, RecoveryOptions, Refusal};
use smoor_store::{FileStamp, FileVersion, ProofBaseline};

use super::examination::Findings;
use super::verification::{VerifiedTranscript, verify};
use crate::homes::Homes;
use crate::state::SharedScanState;
use crate::transcript::{
    Lineage, Locator, Prefer, SessionFile, SessionLocation, single_transcript,
};
use crate::vault::VaultCopies;

const COPY_IS_BEHIND_NOTE: &str =
    "The vault's copy ends before the last text that Smoor saw in the transcript.";

/// Everything that is needed to choose which version of a conversation to restore: the agent's own
/// transcript, or a vault copy.
pub(super) struct SelectionInput<'a> {
    pub state: &'a SharedScanState,
    pub homes: &'a Homes,
    pub copies: &'a VaultCopies,
    pub locator: &'a Locator,
    pub request: &'a ProofRequest,
    pub baseline: &'a ProofBaseline,
    pub location: &'a SessionLocation,
    /// The agent home that the database records for the session, if the transcript was found in
    /// another home.
    pub former_home: Option<&'a Path>,
}

/// The state of choosing which version of a conversation to restore.
struct Selector<'a> {
    input: &'a SelectionInput<'a>,
    findings: Findings,
    /// The length of the transcript that a restore would use by default, if it is valid in itself
    /// but was refused as truncated or for lacking a reply.
    refused_length: Option<u64>,
}

/// Chooses between the agent's transcript and the vault's copies, and verifies the chosen
/// conversation. `basis` has the files that are already known to affect the result.
pub(super) fn select(
    input: &SelectionInput,
    basis: Vec<(PathBuf, Option<FileStamp>)>,
) -> (Result<VerifiedTranscript, Refusal>, Findings) {
    let mut selector = Selector {
        input,
        findings: Findings {
            attempted: None,
            basis,
            edited_original: None,
            version: None,
        },
        refused_length: None,
    };
    (selector.select(), selector.findings)
}

impl Selector<'_> {
    fn select(&mut self) -> Result<VerifiedTranscript, Refusal> {
        let SelectionInput {
            locator,
            request,
            location,
            ..
        } = self.input;
        let original = single_transcript(location.transcripts.clone())?;
        let mut refusal = None;
        if let Some(original) = &original {
            let result = self.attempt(original.clone());
            self.findings.version = self.new_version(original, result.as_ref().err());
            match result {
                Ok(verified) => return Ok(verified),
                Err(error) => refusal = Some(error),
            }
        }
        if request.purpose == ProofPurpose::Stop {
            return Err(refusal
                .unwrap_or_else(|| locator.missing_while_running(&request.agent, &request.id)));
        }
        if let Some(home) = &location.home
            && self.input.homes.is_gone(&**home)
        {
            return Err(self.home_missing(home.home()));
        }

        let copies = self.vault_transcripts();
        for copy in &copies {
            self.add_to_basis(copy);
        }
        let substitute = self.substitute(original.as_ref(), &copies);
        if let Some(copy) = substitute {
            match self.attempt(copy.clone()) {
                Ok(verified) => return Ok(verified),
                Err(error) => refusal = Some(error),
            }
        }
        let Some(refusal) = refusal else {
            return Err(locator.missing_everywhere(&request.agent, &request.id));
        };
        let alternative = self.best_alternative(original.as_ref(), &copies);
        self.use_or_offer(alternative, substitute, refusal)
    }

    /// Returns the vault's `alternative` to a refused transcript if it may be used. Otherwise
    /// returns `refusal`, with the remedies that the user can choose.
    fn use_or_offer(
        &mut self,
        alternative: Option<VerifiedTranscript>,
        substitute: Option<&SessionFile>,
        mut refusal: Refusal,
    ) -> Result<VerifiedTranscript, Refusal> {
        let Some(alternative) = alternative else {
            return Err(self.with_remedies(refusal, None));
        };
        let is_usable = self.input.request.consent.from_vault
            || substitute
                .is_some_and(|substitute| self.loses_nothing(&alternative, substitute, &refusal));
        if let Some(wrong_home) = self.wrong_home_refusal() {
            if is_usable || matches!(wrong_home, Refusal::HomeMissing { .. }) {
                return Err(wrong_home);
            }
            return Err(self.with_remedies(refusal, None));
        }
        if is_usable {
            return Ok(alternative);
        }
        if let Refusal::Truncated { discrepancy, .. } = &mut refusal {
            discrepancy.is_edited = !self.was_only_cut_from(&alternative);
        }
        Err(self.with_remedies(refusal, Some(&alternative)))
    }

    /// Verifies the transcript or vault copy that a restore would use by default. The file is
    /// refused if it lacks text that Smoor has seen in it, unless the user has accepted the
    /// difference.
    fn attempt(&mut self, transcript: SessionFile) -> Result<VerifiedTranscript, Refusal> {
        let SelectionInput {
            copies,
            request,
            baseline,
            ..
        } = self.input;
        self.findings.attempted = Some(transcript.clone());
        self.refused_length = None;
        self.check_copy_allowed(&transcript)?;
        let lineage = Lineage::resolve(transcript, Prefer::Home, copies)?;
        for base in lineage.base_files() {
            self.check_copy_allowed(base)?;
        }
        let verified = self.verify(lineage)?;

        // With consent, outdated text gets this far so that damage in it can be repaired. If it is
        // not damaged, `best_alternative` chooses among the copies.
        if request.consent.from_vault
            && let Some(outdated) = verified
                .lineage
                .files()
                .find(|file| copies.is_outdated(file))
        {
            return Err(Refusal::OutdatedCopy {
                path: outdated.read_path().into(),
            });
        }
        if verified.matches_baseline() || request.consent.accept {
            return Ok(verified);
        }

        self.refused_length = Some(verified.fingerprint.length);
        let path = verified.lineage.transcript.read_path().into();
        if verified.has_seen_text() {
            return Err(Refusal::ReplyLost { path });
        }
        let discrepancy = Discrepancy {
            turns: verified.details.turns,
            turns_proved: baseline
                .fingerprint
                .as_ref()
                .and_then(|proved| proved.turns),
            is_copy: !verified.is_original(),
            is_edited: false,
        };
        if verified.is_original() && self.input.former_home.is_none() {
            self.findings.edited_original = Some(verified);
        }
        Err(Refusal::Truncated {
            path,
            discrepancy,
            recovery: RecoveryOptions::default(),
        })
    }

    /// Refuses a vault copy that may be neither restored nor repaired, whatever its state.
    fn check_copy_allowed(&mut self, file: &SessionFile) -> Result<(), Refusal> {
        if !file.is_vault_copy() {
            return Ok(());
        }
        self.add_to_basis(file);
        if let Some(refusal) = self.wrong_home_refusal() {
            return Err(refusal);
        }
        // Neither accepting a loss nor asking for a repair is consent to sending text that the user
        // has removed.
        if !self.input.request.consent.from_vault && self.input.copies.may_be_outdated(file) {
            return Err(Refusal::OutdatedCopy {
                path: file.read_path().into(),
            });
        }
        Ok(())
    }

    /// Returns the vault copy to use in place of the session's latest transcript, if that
    /// transcript is gone. A copy with the text that Smoor last saw is preferred.
    fn substitute<'c>(
        &self,
        original: Option<&SessionFile>,
        copies: &'c [SessionFile],
    ) -> Option<&'c SessionFile> {
        let newest = copies.first()?;
        if original.is_some_and(|original| original.name >= newest.name) {
            return None;
        }
        let is_current =
            |copy: &&SessionFile| copy.name == newest.name && !self.input.copies.is_outdated(copy);
        Some(copies.iter().find(is_current).unwrap_or(newest))
    }

    /// Returns the version of the conversation in the vault that the agent could resume, and that
    /// is closest to what Smoor last saw.
    fn best_alternative(
        &mut self,
        original: Option<&SessionFile>,
        copies: &[SessionFile],
    ) -> Option<VerifiedTranscript> {
        let mut best: Option<VerifiedTranscript> = None;
        for candidate in self.alternative_transcripts(original, copies) {
            for prefer in base_preferences(&candidate) {
                let lineage = Lineage::resolve(candidate.clone(), prefer, self.input.copies);
                let Ok(verified) = lineage.and_then(|lineage| self.verify(lineage)) else {
                    continue;
                };
                if verified.matches_baseline() {
                    return Some(verified);
                }
                let is_longer_than_refused = self
                    .refused_length
                    .is_none_or(|refused| verified.fingerprint.length > refused);
                // Limiting a copy to the proved length is pointless unless it has the proved text.
                let is_meaningful = verified.has_proved_text || !candidate.is_limited();
                let is_better = best
                    .as_ref()
                    .is_none_or(|best| verified.has_proved_text && !best.has_proved_text);
                if is_longer_than_refused && is_meaningful && is_better {
                    best = Some(verified);
                }
            }
        }
        let mut best = best?;
        best.details.notes.push(COPY_IS_BEHIND_NOTE.to_owned());
        Some(best)
    }

    /// Lists the versions of the session's latest transcript, in the order in which to try them.
    fn alternative_transcripts(
        &self,
        original: Option<&SessionFile>,
        copies: &[SessionFile],
    ) -> Vec<SessionFile> {
        let latest_name = original
            .into_iter()
            .chain(copies)
            .map(|file| &file.name)
            .max();
        let is_latest = |file: &&SessionFile| Some(&file.name) == latest_name;
        let original = original.filter(is_latest);
        // A copy takes the place of the original, even if the agent has moved the original since.
        let in_original_place = |copy: &SessionFile| match original {
            Some(original) => original.read_from(copy.vault_copy.as_ref()),
            None => copy.clone(),
        };
        let copies: Vec<SessionFile> = copies
            .iter()
            .filter(is_latest)
            .map(in_original_place)
            .collect();

        let mut alternatives: Vec<SessionFile> =
            original.into_iter().chain(&copies).cloned().collect();
        alternatives.extend(copies.iter().filter_map(SessionFile::valid_prefix));
        // Damage may have been appended to a copy since the last proof.
        if let Some(proved) = &self.input.baseline.fingerprint {
            alternatives.extend(copies.iter().map(|copy| copy.limited_to(proved.length)));
        }
        alternatives
    }

    /// Whether another vault copy can be restored instead of a refused copy without asking the
    /// user, because it lacks nothing that the refused copy has.
    fn loses_nothing(
        &self,
        alternative: &VerifiedTranscript,
        substitute: &SessionFile,
        refusal: &Refusal,
    ) -> bool {
        let lineage = &alternative.lineage;
        let is_as_recent = matches!(
            (substitute.last_activity(), lineage.transcript.last_activity()),
            (Ok(refused), Ok(offered)) if offered >= refused
        );
        let needs_consent = matches!(
            refusal,
            Refusal::Truncated { .. } | Refusal::OutdatedCopy { .. }
        );
        is_as_recent
            && !needs_consent
            && !alternative.lacks_reply
            && !lineage
                .files()
                .any(|file| self.input.copies.is_outdated(file))
    }

    /// Whether the refused transcript is the beginning of the vault's `alternative`, and so was
    /// shortened but not edited.
    fn was_only_cut_from(&self, alternative: &VerifiedTranscript) -> bool {
        let attempted = self.findings.attempted.as_ref();
        self.refused_length
            .is_some_and(|refused| refused < alternative.fingerprint.length)
            && attempted.is_some_and(|file| file.is_prefix_of(&alternative.lineage.transcript))
    }

    /// Adds the possible remedies to a refusal: the vault's `alternative`, and a repair.
    fn with_remedies(&self, refusal: Refusal, alternative: Option<&VerifiedTranscript>) -> Refusal {
        let attempted = self.findings.attempted.as_ref();
        let repairer = attempted.and_then(|file| file.agent.verifier().repairer());
        let repair = match (&refusal, repairer) {
            (Refusal::Damaged { damage, .. }, Some(repairer)) => repairer.can_repair(damage),
            _ => false,
        };
        let vault = alternative.map(|verified| verified.details.turns);
        refusal.with_recovery(RecoveryOptions { vault, repair })
    }

    /// Returns the length and hash to remember for the agent's transcript, if the transcript was
    /// refused for its text or is no longer damaged. A transcript outside the session's stored home
    /// is ignored.
    fn new_version(
        &self,
        original: &SessionFile,
        refusal: Option<&Refusal>,
    ) -> Option<FileVersion> {
        if self.input.former_home.is_some() {
            return None;
        }
        let is_damaged = match refusal {
            Some(Refusal::Damaged { .. } | Refusal::Empty { .. }) => true,
            Some(Refusal::Truncated { .. }) => false,
            None if self.input.state.lock().was_seen_damaged(&original.name) => false,
            _ => return None,
        };
        Some(FileVersion {
            is_damaged,
            ..original.version()?
        })
    }

    /// Returns the reason why no vault copy may be used, if the copy would be restored into an
    /// agent home that is neither the session's recorded home nor one that the user has chosen.
    fn wrong_home_refusal(&mut self) -> Option<Refusal> {
        let stored_home = self.input.former_home?;
        if self.input.request.home.is_some() {
            return None;
        }
        if !stored_home.is_dir() {
            return Some(self.home_missing(stored_home));
        }
        Some(Refusal::Unsupported(format!(
            "The vault's copy belongs in the agent home {}, but another home has a transcript \
             with the same ID. Move {} elsewhere, then try again.",
            stored_home.display(),
            self.input.location.transcripts.last()?.path.display()
        )))
    }

    /// Returns the refusal for a session whose agent home is gone. The refusal is cached only until
    /// the home is back.
    fn home_missing(&mut self, home: &Path) -> Refusal {
        self.findings.basis.push((home.into(), FileStamp::at(home)));
        Refusal::HomeMissing { home: home.into() }
    }

    /// Returns the vault's copies of the session's transcripts, placed in the session's home.
    fn vault_transcripts(&self) -> Vec<SessionFile> {
        let Some(home) = &self.input.location.home else {
            return Vec::new();
        };
        let copies = self.input.copies.transcripts(&self.input.request.id);
        copies
            .into_iter()
            .map(|copy| copy.placed_in(home))
            .collect()
    }

    fn verify(&mut self, lineage: Lineage) -> Result<VerifiedTranscript, Refusal> {
        for file in lineage.files() {
            self.add_to_basis(file);
        }
        verify(lineage, self.input.baseline, || {
            let originals = self.input.location.transcripts.iter().cloned();
            originals.chain(self.vault_transcripts()).collect()
        })
    }

    /// Records that the proof's result depends on one of the agent's files, and on the vault copy
    /// that is read in its place.
    fn add_to_basis(&mut self, file: &SessionFile) {
        let basis = &mut self.findings.basis;
        for path in [&file.path, file.read_path()] {
            if basis.iter().all(|(known, _)| known != path) {
                basis.push((path.into(), FileStamp::at(path)));
            }
        }
    }
}

/// Returns the orders in which to look for a forked transcript's earlier files, in the agent's home
/// or in the vault. An order that would only repeat the conversation already tried is left out.
fn base_preferences(candidate: &SessionFile) -> Vec<Prefer> {
    let mut preferences = Vec::new();
    if candidate.is_vault_copy() {
        preferences.push(Prefer::Home);
    }
    if matches!(candidate.base_reference(), Ok(Some(_))) {
        preferences.push(Prefer::Vault);
    }
    preferences
}
