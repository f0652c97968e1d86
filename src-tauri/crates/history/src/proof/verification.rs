//! Verifies one set of files against the agent's rules and against the session's baseline.

use std::cmp::Ordering;
use std::io::{self, Read};

use smoor_agents::{ScheduledWork, TranscriptPart, TranscriptVerdict};
use smoor_core::{Fingerprint, RecoveryOptions, Refusal, Verified};
use smoor_store::{FilePosition, ProofBaseline};
use smoor_system::files::check_read_and_write;

use super::baseline::{describe_missing_text, furthest_scanned};
use super::hashing_reader::HashingReader;
use super::replies::lacks_expected_reply;
use crate::transcript::{Lineage, SessionFile, unreadable};

/// A conversation that the agent could resume, and how it compares with what Smoor has seen of the
/// session before.
#[derive(Debug, Clone)]
pub(crate) struct VerifiedTranscript {
    pub lineage: Lineage,
    /// The details that are shown to the user, such as the number of turns.
    pub details: Verified,
    pub scheduled_work: ScheduledWork,
    pub fingerprint: Fingerprint,
    /// Whether the conversation begins with all of the text that was last proved.
    pub has_proved_text: bool,
    /// Whether the conversation reaches as far as any scan has read.
    pub has_scanned_text: bool,
    /// Whether the agent has rewritten the transcript in a newer format without losing a turn. The
    /// bytes then cannot be compared with those that Smoor saw before.
    pub was_migrated: bool,
    /// Whether the conversation lacks a reply that the agent is known to have given.
    pub lacks_reply: bool,
}

impl VerifiedTranscript {
    /// Whether the conversation has all of the text that Smoor has seen in it.
    pub(super) fn has_seen_text(&self) -> bool {
        (self.has_proved_text && self.has_scanned_text) || self.was_migrated
    }

    /// Whether the conversation has all of the text that Smoor has seen, and every expected reply.
    pub(super) fn matches_baseline(&self) -> bool {
        self.has_seen_text() && !self.lacks_reply
    }

    /// Whether the transcript was read from the agent's home and not from the vault.
    pub(super) fn is_original(&self) -> bool {
        !self.lineage.transcript.is_vault_copy()
    }
}

/// The result of checking a transcript, and the earlier files that it continues, against the
/// agent's rules for resuming. It includes the hashes of those files.
struct HashedVerdict {
    verdict: TranscriptVerdict,
    /// The hashing reader through which the transcript itself was read.
    transcript: HashingReader<Box<dyn Read>>,
    /// The hashes of the earlier files that a forked transcript continues, separated by spaces.
    /// This is `None` if there are no such files.
    base_hashes: Option<String>,
}

/// Verifies a transcript together with the earlier files that it continues. The conversation is
/// refused only if the agent could not resume it in full, or if it cannot be read. How it differs
/// from what Smoor saw before, the `baseline`, is part of the result.
///
/// `session_transcripts` lists all transcripts of the session. It is called only if an expected
/// reply is missing.
pub(super) fn verify(
    lineage: Lineage,
    baseline: &ProofBaseline,
    session_transcripts: impl Fn() -> Vec<SessionFile>,
) -> Result<VerifiedTranscript, Refusal> {
    let transcript = &lineage.transcript;
    let path = transcript.read_path().to_owned();
    if !transcript.is_vault_copy() {
        // An agent resumes a file that it cannot write to, and then saves nothing.
        check_read_and_write(&path).map_err(unreadable(&path))?;
    }
    let last_proved = baseline.fingerprint.as_ref();
    let last_scanned = furthest_scanned(baseline, transcript);
    let hashed = read_and_hash(&lineage, last_proved, last_scanned)
        .map_err(|error| lineage.explain(error))?;
    let HashedVerdict {
        verdict,
        transcript: reader,
        base_hashes,
    } = hashed;

    let recovery = RecoveryOptions::default();
    let (mut details, scheduled_work) = match verdict {
        TranscriptVerdict::Verified(details, scheduled_work) => (details, scheduled_work),
        TranscriptVerdict::Empty => return Err(Refusal::Empty { path, recovery }),
        TranscriptVerdict::Damaged(mut damage) => {
            if let Some(sentence) = describe_missing_text(baseline, transcript, reader.length()) {
                damage.what += &format!(". {sentence}");
            }
            return Err(Refusal::Damaged {
                path,
                damage,
                recovery,
            });
        }
    };
    details.is_in_vault = lineage.files().any(SessionFile::is_vault_copy);

    let format_version = transcript
        .open()
        .and_then(|mut text| transcript.agent.reader().format_version(&mut text));
    let fingerprint = Fingerprint {
        length: reader.length(),
        hash: reader.hash(),
        name: Some(transcript.name.clone()),
        inherited: base_hashes,
        turns: Some(details.turns),
        edition: format_version.ok(),
    };
    let reaches_scanned_position =
        last_scanned.is_none_or(|position| position.matches(reader.position()));
    let mut verified = VerifiedTranscript {
        has_proved_text: last_proved
            .is_none_or(|proved| continues(&fingerprint, reader.prefix_hash(), proved)),
        has_scanned_text: reaches_scanned_position && !has_scanned_successor(baseline, transcript),
        was_migrated: last_proved.is_some_and(|proved| is_migration_of(&fingerprint, proved)),
        lacks_reply: false,
        lineage,
        details,
        scheduled_work,
        fingerprint,
    };
    verified.lacks_reply = lacks_expected_reply(&verified, &baseline.replies, session_transcripts);
    Ok(verified)
}

/// Runs the agent's verifier on a transcript and the earlier files that it continues, and hashes
/// each file as the verifier reads it.
fn read_and_hash(
    lineage: &Lineage,
    last_proved: Option<&Fingerprint>,
    last_scanned: Option<FilePosition>,
) -> io::Result<HashedVerdict> {
    let mut bases: Vec<_> = lineage
        .open_bases()?
        .into_iter()
        .map(HashingReader::new)
        .collect();
    let mut transcript = HashingReader::with_checkpoints(
        lineage.transcript.open()?,
        last_proved.map_or(0, |fingerprint| fingerprint.length),
        last_scanned.map_or(0, |position| position.offset),
    );
    let inputs = bases
        .iter_mut()
        .map(|base| base as &mut dyn Read)
        .chain([&mut transcript as &mut dyn Read]);
    let mut parts: Vec<TranscriptPart> = lineage
        .files()
        .zip(inputs)
        .map(|(file, input)| TranscriptPart {
            name: &file.name,
            input,
        })
        .collect();
    let verdict = lineage.transcript.agent.verifier().verify(&mut parts)?;
    // The rules can stop at the damage, but the length must be that of the whole file.
    if matches!(verdict, TranscriptVerdict::Damaged(_)) {
        io::copy(&mut transcript, &mut io::sink()).ok();
    }
    let base_hashes: Vec<String> = bases.iter().map(HashingReader::hash).collect();
    Ok(HashedVerdict {
        verdict,
        transcript,
        base_hashes: (!base_hashes.is_empty()).then(|| base_hashes.join(" ")),
    })
}

/// Whether the `current` conversation continues the one that was `proved`: it is either a later
/// transcript of the session, or the same transcript with the same beginning and the same inherited
/// files. `prefix_hash` is the hash of as many of its bytes as were proved.
fn continues(current: &Fingerprint, prefix_hash: Option<String>, proved: &Fingerprint) -> bool {
    let order = match &proved.name {
        Some(_) => current.name.cmp(&proved.name),
        None => Ordering::Equal,
    };
    match order {
        Ordering::Greater => true,
        Ordering::Less => false,
        Ordering::Equal => {
            prefix_hash.as_ref() == Some(&proved.hash) && current.inherited == proved.inherited
        }
    }
}

/// Whether the `current` transcript has a newer format than the `proved` one, and no fewer turns.
fn is_migration_of(current: &Fingerprint, proved: &Fingerprint) -> bool {
    proved.edition.is_some() && proved.edition < current.edition && proved.turns <= current.turns
}

/// Whether a scan has read a later transcript of the session than this one.
fn has_scanned_successor(baseline: &ProofBaseline, transcript: &SessionFile) -> bool {
    let layout = transcript.agent.layout();
    baseline
        .furthest
        .iter()
        .filter(|(path, _)| layout.is_transcript(path))
        .filter_map(|(path, _)| layout.stable_name(path))
        .any(|name| name > transcript.name)
}
