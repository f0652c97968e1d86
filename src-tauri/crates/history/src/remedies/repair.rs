use std::io::{self, Read};

use bytesize::ByteSize;
use smoor_agents::{RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_core::board::ProofRequest;
use smoor_core::conversation::turns;
use smoor_core::session::UNTITLED;
use smoor_core::{RecoveryOptions, Refusal, SessionId};
use smoor_store::{ProofBaseline, SessionHome};

use super::staged::Staged;
use crate::proof::{Choice, known_loss, missing_bytes, not_recorded, usable_folder};
use crate::source::{Prefer, Source};
use crate::{History, blocking};

impl History {
    /// Writes a repaired copy of a damaged session, and returns the copy's id. A session that needs
    /// no repair keeps its own. The same damage always gives the same id, and so one copy.
    pub async fn repair(&self, subject: ProofRequest) -> Result<SessionId, Refusal> {
        let Choice { outcome, tried, .. } = self.examine(subject.clone()).await?;
        let Err(refusal) = outcome else {
            return Ok(subject.id);
        };
        let (
            Refusal::Damaged {
                damage, recovery, ..
            },
            Some(damaged),
        ) = (&refusal, tried)
        else {
            return Err(refusal);
        };
        if !damaged
            .agent
            .verifier()
            .repairer()
            .is_some_and(|repairer| repairer.can_repair(damage))
        {
            return Err(refusal);
        }
        let offers = *recovery;
        let seen = self
            .store
            .proof_baselines(std::slice::from_ref(&subject.id))
            .await
            .map_err(not_recorded)?;
        let (history, seen) = (self.clone(), seen.into_values().next().unwrap_or_default());
        let home = SessionHome::new(subject.agent.clone(), damaged.agent.home().into());
        let copy = blocking(move || {
            usable_folder(&subject)?;
            damaged.agent.launcher().program()?;
            history
                .write_copy(&subject, &damaged, &seen)?
                .ok_or(refusal.with_recovery(RecoveryOptions {
                    repair: false,
                    ..offers
                }))
        })
        .await?;
        // No scan finds the copy by itself in a home that the user has chosen and that is not configured.
        self.add_homes(vec![(copy.clone(), home)])
            .await
            .map_err(not_recorded)?;
        self.refresh_homes();
        Ok(copy)
    }

    /// `None` if nothing whole can be made of it.
    fn write_copy(
        &self,
        subject: &ProofRequest,
        damaged: &Source,
        seen: &ProofBaseline,
    ) -> Result<Option<SessionId>, Refusal> {
        let Some(repairer) = damaged.agent.verifier().repairer() else {
            return Ok(None);
        };
        let files = self.read_remains(damaged)?;
        let mut hasher = blake3::Hasher::new();
        for file in &files {
            hasher.update(&file.text);
        }
        let (hash, length) = (
            hasher.finalize(),
            files.last().map_or(0, |own| own.text.len() as u64),
        );
        let derived = |earlier: &SessionId| {
            let mut seed = [0; 16];
            blake3::Hasher::new()
                .update(hash.as_bytes())
                .update(earlier.as_str().as_bytes())
                .finalize_xof()
                .fill(&mut seed);
            SessionId::from(
                uuid::Builder::from_random_bytes(seed)
                    .into_uuid()
                    .to_string(),
            )
        };
        let mut copy = derived(&subject.id);
        while self.books().is_forgotten(&copy) {
            copy = derived(&copy);
        }
        let written = self.transcripts_anywhere(&subject.agent, &copy, Some(&damaged.agent))?;
        if !(written.is_empty() && self.spare_transcripts(&copy).is_empty()) {
            return Ok(Some(copy));
        }

        let title = format!(
            "{} (repaired)",
            self.books().title_of(&subject.id).unwrap_or(UNTITLED)
        );
        let cut_off = files.iter().filter(|file| file.is_cut_off);
        let cut_off = cut_off.map(|file| {
            format!(
                "Not saved: the end of {}, which could not be unpacked.",
                file.name
            )
        });
        let repair = |discrepancy: Option<String>| {
            let known_loss = discrepancy
                .into_iter()
                .chain(cut_off.clone())
                .reduce(|all, next| format!("{all} {next}"));
            let names = RepairRequest {
                original: subject.id.clone(),
                copy: copy.clone(),
                title: title.clone(),
                known_loss,
            };
            let mut inputs = Vec::from_iter(files.iter().map(|file| &file.text[..]));
            let parts = files
                .iter()
                .zip(&mut inputs)
                .map(|(file, input)| TranscriptPart {
                    name: &file.name,
                    input,
                });
            let text = repairer.repair(&mut Vec::from_iter(parts), &names)?;
            match damaged.agent.verifier().verify(&mut [TranscriptPart {
                name: copy.as_str(),
                input: &mut &text[..],
            }])? {
                TranscriptVerdict::Verified(whole, _) => Ok(Some((text, whole.turns))),
                TranscriptVerdict::Empty | TranscriptVerdict::Damaged(_) => Ok(None),
            }
        };
        let mut repaired = repair(None).map_err(|error| damaged.refusal(error))?;
        // What the account says of a shorter file depends on how many turns the repair saves.
        if let Some(sentence) = repaired
            .as_ref()
            .and_then(|(_, saved)| discrepancy(seen, damaged, length, *saved))
        {
            repaired = repair(Some(sentence)).map_err(|error| damaged.refusal(error))?;
        }
        let Some((text, _)) = repaired else {
            return Ok(None);
        };
        Staged::write(repairer.copy_path(&damaged.path, &copy), &mut &text[..])?.commit()?;
        Ok(Some(copy))
    }

    /// Reads a damaged transcript and those of its bases that still exist, oldest first.
    fn read_remains(&self, damaged: &Source) -> Result<Vec<Remains>, Refusal> {
        let bases = match self.lineage(damaged.clone(), Prefer::Home) {
            Ok(lineage) => lineage.bases,
            // The repairer sees that a base is missing, and says so in its account.
            Err(Refusal::Damaged { .. }) => bases_in_home(damaged),
            Err(refusal) => return Err(refusal),
        };
        let files = bases
            .iter()
            .map(|(base, bytes)| (base, *bytes))
            .chain([(damaged, u64::MAX)]);
        files
            .map(|(file, bytes)| Remains::read(file, bytes).map_err(|error| file.refusal(error)))
            .collect()
    }
}

/// What the account says of a damaged file that is shorter than Smoor has seen it.
fn discrepancy(
    seen: &ProofBaseline,
    damaged: &Source,
    length: u64,
    turns_saved: u32,
) -> Option<String> {
    let missing = ByteSize(missing_bytes(seen, damaged, length)?)
        .display()
        .si();
    // The last proof tells the number of turns only if no scan has seen more since.
    let proof = seen
        .fingerprint
        .as_ref()
        .filter(|proof| missing_bytes(seen, damaged, proof.length).is_none());
    if proof
        .and_then(|proof| proof.turns)
        .is_some_and(|proved| turns_saved >= proved)
    {
        return Some(format!(
            "Every prompt was saved, though the damaged file had lost {missing}."
        ));
    }
    let loss = known_loss(seen, damaged, length)?;
    Some(format!(
        "The copy has {}, and the damaged file had lost text. {loss}.",
        turns(turns_saved)
    ))
}

/// What can be read of one file of a damaged session.
struct Remains {
    name: String,
    text: Vec<u8>,
    /// The file is compressed, and could not be unpacked to its end.
    is_cut_off: bool,
}

impl Remains {
    fn read(file: &Source, bytes: u64) -> io::Result<Self> {
        let mut text = Vec::new();
        let is_cut_off = match file.open()?.take(bytes).read_to_end(&mut text) {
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
}

/// The bases of a transcript whose lineage is broken, back to the break and oldest first.
fn bases_in_home(transcript: &Source) -> Vec<(Source, u64)> {
    let base_of = |file: &Source| {
        let pointer = file.agent.reader().base_of(&mut file.open().ok()?).ok()??;
        Some((
            Source::at(&file.agent, file.agent.layout().find_base(&pointer).ok()??)?,
            pointer.bytes,
        ))
    };
    let mut bases: Vec<(Source, u64)> = Vec::new();
    while let Some((base, bytes)) = base_of(bases.first().map_or(transcript, |(oldest, _)| oldest))
        && base.name != transcript.name
        && bases.iter().all(|(known, _)| known.name != base.name)
    {
        bases.insert(0, (base, bytes));
    }
    bases
}
