//! Writes what can be saved of a damaged session to a new session. The damaged file is not changed.

use std::io::{self, Read};

use bytesize::ByteSize;
use smoor_agents::{RepairRequest, Repairer, TranscriptPart, TranscriptVerdict};
use smoor_core::board::ProofRequest;
use smoor_core::conversation::turns;
use smoor_core::session::UNTITLED;
use smoor_core::{RecoveryOptions, Refusal, SessionId};
use smoor_store::ProofBaseline;
use smoor_system::tasks::run_blocking;

use super::staged_file::StagedFile;
use crate::homes::Homes;
use crate::not_recorded;
use crate::proof::{Examiner, ProofStore, describe_missing_text, missing_bytes, usable_folder};
use crate::state::SharedScanState;
use crate::transcript::{Lineage, Locator, Prefer, SessionFile};
use crate::vault::VaultCopies;

/// Repairs damaged sessions.
#[derive(Debug, Clone)]
pub struct Repairs {
    state: SharedScanState,
    homes: Homes,
    copies: VaultCopies,
    locator: Locator,
    examiner: Examiner,
    proofs: ProofStore,
}

/// The readable text of one file of a damaged session.
struct SalvagedFile {
    name: String,
    text: Vec<u8>,
    /// Whether the file is compressed and could not be decompressed to its end.
    is_cut_off: bool,
}

/// The text of a repaired session, which has passed the agent's rules.
struct RepairedText {
    text: Vec<u8>,
    turns: u32,
}

impl Repairs {
    pub(crate) fn new(
        state: &SharedScanState,
        homes: &Homes,
        copies: &VaultCopies,
        locator: &Locator,
        examiner: &Examiner,
        proofs: &ProofStore,
    ) -> Self {
        Self {
            state: state.clone(),
            homes: homes.clone(),
            copies: copies.clone(),
            locator: locator.clone(),
            examiner: examiner.clone(),
            proofs: proofs.clone(),
        }
    }

    /// Writes a repaired copy of a damaged session, and returns the copy's id. If the session needs
    /// no repair, its own id is returned. The same damage always gives the same id, so repeating a
    /// repair makes no second copy.
    pub async fn repair(&self, request: ProofRequest) -> Result<SessionId, Refusal> {
        let examination = self.examiner.examine(request.clone()).await?;
        let Err(refusal) = examination.result else {
            return Ok(request.id);
        };
        let (
            Refusal::Damaged {
                damage, recovery, ..
            },
            Some(damaged),
        ) = (&refusal, examination.findings.attempted)
        else {
            return Err(refusal);
        };
        let home = damaged.agent.clone();
        if !home
            .verifier()
            .repairer()
            .is_some_and(|repairer| repairer.can_repair(damage))
        {
            return Err(refusal);
        }
        let without_repair = RecoveryOptions {
            repair: false,
            ..*recovery
        };

        let baseline = self
            .proofs
            .baseline(&request.id)
            .await
            .map_err(not_recorded)?;
        let this = self.clone();
        let written = run_blocking(move || {
            usable_folder(&request)?;
            damaged.agent.launcher().program()?;
            this.write_copy(&request, &damaged, &baseline)
        });
        let copy_id = written
            .await?
            .ok_or_else(|| refusal.with_recovery(without_repair))?;

        // No scan would find the copy in a home that the user has chosen but not configured.
        self.homes
            .record(&copy_id, &*home)
            .await
            .map_err(not_recorded)?;
        self.homes.refresh();
        Ok(copy_id)
    }

    /// Writes the repaired copy unless it already exists. Returns `None` if no valid transcript can
    /// be made from the damaged one.
    fn write_copy(
        &self,
        request: &ProofRequest,
        damaged: &SessionFile,
        baseline: &ProofBaseline,
    ) -> Result<Option<SessionId>, Refusal> {
        let Some(repairer) = damaged.agent.verifier().repairer() else {
            return Ok(None);
        };
        let files = self.salvage(damaged)?;
        let copy_id = self.copy_id(&request.id, &files);
        let existing =
            self.locator
                .find_in_all_homes(&request.agent, &copy_id, Some(&damaged.agent))?;
        if !existing.is_empty() || !self.copies.transcripts(&copy_id).is_empty() {
            return Ok(Some(copy_id));
        }

        let title = format!(
            "{} (repaired)",
            self.state.lock().title_of(&request.id).unwrap_or(UNTITLED)
        );
        let build = |loss_note: Option<String>| {
            let cut_off = files.iter().filter_map(SalvagedFile::cut_off_note);
            let notes: Vec<String> = loss_note.into_iter().chain(cut_off).collect();
            let repair_request = RepairRequest {
                original: request.id.clone(),
                copy: copy_id.clone(),
                title: title.clone(),
                known_loss: (!notes.is_empty()).then(|| notes.join(" ")),
            };
            build_and_verify(repairer, damaged, &files, &repair_request)
                .map_err(|error| damaged.explain(error))
        };
        // The note about lost text depends on how many turns the repair saves, and is part of the
        // repaired text, so a repair that needs the note runs twice.
        let mut repaired = build(None)?;
        let length = files.last().map_or(0, |file| file.text.len() as u64);
        if let Some(first) = &repaired
            && let Some(note) = lost_text_note(baseline, damaged, length, first.turns)
        {
            repaired = build(Some(note))?;
        }
        let Some(RepairedText { text, .. }) = repaired else {
            return Ok(None);
        };
        let destination = repairer.copy_path(&damaged.path, &copy_id);
        StagedFile::write(destination, &mut text.as_slice())?.commit()?;
        Ok(Some(copy_id))
    }

    /// Reads a damaged transcript, and those of the earlier files it continues that still exist,
    /// oldest first.
    fn salvage(&self, damaged: &SessionFile) -> Result<Vec<SalvagedFile>, Refusal> {
        let lineage = match Lineage::resolve(damaged.clone(), Prefer::Home, &self.copies) {
            Ok(lineage) => lineage,
            // The repairer notices that a base is missing, and says so in its report.
            Err(Refusal::Damaged { .. }) => Lineage::resolve_partly(damaged.clone()),
            Err(refusal) => return Err(refusal),
        };
        lineage
            .segments()
            .map(|(file, limit)| {
                SalvagedFile::read(file, limit).map_err(|error| file.explain(error))
            })
            .collect()
    }

    /// Derives the repaired copy's session id from the damaged session's id and text. If the user
    /// has told Smoor to forget an earlier copy with that id, another id is derived.
    fn copy_id(&self, original: &SessionId, files: &[SalvagedFile]) -> SessionId {
        let mut hasher = blake3::Hasher::new();
        for file in files {
            hasher.update(&file.text);
        }
        let text_hash = hasher.finalize();
        let next_id = |previous: &SessionId| {
            let mut bytes = [0; 16];
            blake3::Hasher::new()
                .update(text_hash.as_bytes())
                .update(previous.as_str().as_bytes())
                .finalize_xof()
                .fill(&mut bytes);
            let uuid = uuid::Builder::from_random_bytes(bytes).into_uuid();
            SessionId::from(uuid.to_string())
        };
        let mut id = next_id(original);
        while self.state.lock().is_forgotten(&id) {
            id = next_id(&id);
        }
        id
    }
}

impl SalvagedFile {
    /// Reads at most `limit` bytes of a file, and keeps what comes before a decompression error.
    fn read(file: &SessionFile, limit: u64) -> io::Result<Self> {
        let mut text = Vec::new();
        let is_cut_off = match file.open()?.take(limit).read_to_end(&mut text) {
            Ok(_) => false,
            Err(error) if error.raw_os_error().is_none() => true,
            Err(error) => return Err(error),
        };
        Ok(Self {
            name: file.name.clone(),
            text,
            is_cut_off,
        })
    }

    fn cut_off_note(&self) -> Option<String> {
        let name = &self.name;
        self.is_cut_off
            .then(|| format!("Not recovered: the end of {name}, which could not be decompressed."))
    }
}

/// Runs the agent's repairer, and returns its output if that passes the agent's rules.
fn build_and_verify(
    repairer: &dyn Repairer,
    damaged: &SessionFile,
    files: &[SalvagedFile],
    request: &RepairRequest,
) -> io::Result<Option<RepairedText>> {
    let mut inputs: Vec<&[u8]> = files.iter().map(|file| file.text.as_slice()).collect();
    let mut parts: Vec<TranscriptPart> = files
        .iter()
        .zip(&mut inputs)
        .map(|(file, input)| TranscriptPart {
            name: &file.name,
            input,
        })
        .collect();
    let text = repairer.repair(&mut parts, request)?;

    let repaired = TranscriptPart {
        name: request.copy.as_str(),
        input: &mut text.as_slice(),
    };
    Ok(match damaged.agent.verifier().verify(&mut [repaired])? {
        TranscriptVerdict::Verified(details, _) => Some(RepairedText {
            text,
            turns: details.turns,
        }),
        TranscriptVerdict::Empty | TranscriptVerdict::Damaged(_) => None,
    })
}

/// Returns the note for the repair's report if the damaged file, which has `length` bytes, is
/// shorter than Smoor has seen it.
fn lost_text_note(
    baseline: &ProofBaseline,
    damaged: &SessionFile,
    length: u64,
    turns_saved: u32,
) -> Option<String> {
    let missing = ByteSize(missing_bytes(baseline, damaged, length)?);
    // The last proof gives the number of turns only if no scan has seen more text since.
    let known_turns = baseline
        .fingerprint
        .as_ref()
        .filter(|proved| missing_bytes(baseline, damaged, proved.length).is_none())
        .and_then(|proved| proved.turns);
    if known_turns.is_some_and(|known| turns_saved >= known) {
        return Some(format!(
            "Every prompt was recovered, although {} was missing from the damaged file.",
            missing.display().si()
        ));
    }
    Some(format!(
        "The repaired copy has {}, but text was missing from the damaged file. {}.",
        turns(turns_saved),
        describe_missing_text(baseline, damaged, length)?
    ))
}
