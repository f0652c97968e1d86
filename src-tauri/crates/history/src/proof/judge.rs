//! The proof of one set of files: the agent's rules, and a comparison with what Smoor has seen.

use std::cmp::Ordering;
use std::io;

use bytesize::ByteSize;
use smoor_agents::{ScheduledWork, TranscriptPart, TranscriptVerdict};
use smoor_core::conversation::turns;
use smoor_core::{Fingerprint, RecoveryOptions, Refusal, Verified};
use smoor_store::ProofBaseline;
use smoor_system::files::check_read_and_write;

use super::witness::Witness;
use crate::source::{Lineage, Source, unreadable};

/// A conversation that the agent's rules find whole.
#[derive(Debug, Clone)]
pub(crate) struct Judged {
    pub lineage: Lineage,
    pub whole: Verified,
    pub needs: ScheduledWork,
    pub fingerprint: Fingerprint,
    /// It begins with all that was last proved whole.
    pub has_all_proved: bool,
    /// It reaches as far as any scan has read.
    pub has_all_scanned: bool,
    /// Its agent has rewritten it into a later format, with no turn fewer. Its bytes then say nothing.
    pub was_migrated: bool,
    /// It lacks a reply that the agent is known to have given.
    pub lacks_reply: bool,
}

pub(super) fn judge(lineage: Lineage, seen: &ProofBaseline) -> Result<Judged, Refusal> {
    let transcript = &lineage.transcript;
    let (agent, path, recovery) = (
        &transcript.agent,
        transcript.file().to_owned(),
        RecoveryOptions::default(),
    );
    if transcript.spare.is_none() {
        // An agent resumes a file that it cannot write, and then saves nothing.
        check_read_and_write(&path).map_err(unreadable(&path))?;
    }
    let earlier = seen.fingerprint.as_ref();
    let marks = seen
        .furthest
        .iter()
        .filter(|(scanned, _)| *scanned == transcript.path)
        .map(|(_, mark)| *mark);
    let mark = marks.max_by_key(|mark| mark.offset);
    let read = || {
        let mut bases: Vec<_> = lineage
            .open_bases()?
            .into_iter()
            .map(|base| Witness::new(base, 0, 0))
            .collect();
        let mut own = Witness::new(
            transcript.open()?,
            earlier.map_or(0, |it| it.length),
            mark.map_or(0, |it| it.offset),
        );
        let inputs = bases
            .iter_mut()
            .map(|base| base as &mut dyn io::Read)
            .chain([&mut own as &mut dyn io::Read]);
        let mut parts: Vec<TranscriptPart> = lineage
            .sources()
            .zip(inputs)
            .map(|(it, input)| TranscriptPart {
                name: &it.name,
                input,
            })
            .collect();
        let proof = agent.verifier().verify(&mut parts)?;
        // A proof can stop at the damage, and the length must be that of the whole file.
        if matches!(proof, TranscriptVerdict::Damaged(_)) {
            io::copy(&mut own, &mut io::sink()).ok();
        }
        io::Result::Ok((
            proof,
            own,
            bases
                .iter()
                .map(|base| base.hash().to_string())
                .reduce(|all, next| all + " " + &next),
        ))
    };
    let (proof, own, inherited) = read().map_err(|error| lineage.refusal(error))?;
    let (whole, needs) = match proof {
        TranscriptVerdict::Verified(whole, needs) => (whole, needs),
        TranscriptVerdict::Empty => return Err(Refusal::Empty { path, recovery }),
        TranscriptVerdict::Damaged(mut damage) => {
            damage
                .what
                .extend(known_loss(seen, transcript, own.length()).map(|loss| format!(". {loss}")));
            return Err(Refusal::Damaged {
                path,
                damage,
                recovery,
            });
        }
    };

    let has_all_proved = earlier.is_none_or(|earlier| {
        match earlier.name.as_ref().map(|it| transcript.name.cmp(it)) {
            Some(Ordering::Greater) => true,
            Some(Ordering::Less) => false,
            Some(Ordering::Equal) | None => {
                own.hash_of_beginning()
                    .is_some_and(|hash| hash.to_string() == earlier.hash)
                    && inherited == earlier.inherited
            }
        }
    });
    let scanned = seen
        .furthest
        .iter()
        .map(|(path, _)| path)
        .filter(|path| agent.layout().is_transcript(path));
    let has_all_scanned = mark.is_none_or(|mark| mark.matches(own.mark()))
        && scanned
            .filter_map(|path| agent.layout().stable_name(path))
            .all(|name| name <= transcript.name);
    let name = Some(transcript.name.clone());
    let edition = transcript
        .open()
        .and_then(|mut text| agent.reader().format_version(&mut text))
        .ok();
    let (length, hash, turns) = (own.length(), own.hash().to_string(), Some(whole.turns));
    let was_migrated =
        earlier.is_some_and(|it| it.edition.is_some() && it.edition < edition && it.turns <= turns);
    let fingerprint = Fingerprint {
        length,
        hash,
        name,
        inherited,
        turns,
        edition,
    };
    let whole = Verified {
        is_in_vault: lineage.sources().any(|source| source.spare.is_some()),
        ..whole
    };
    Ok(Judged {
        lineage,
        whole,
        needs,
        fingerprint,
        has_all_proved,
        has_all_scanned,
        was_migrated,
        lacks_reply: false,
    })
}

/// What a damaged file cannot show by itself: that there was much more of it.
pub(crate) fn known_loss(seen: &ProofBaseline, transcript: &Source, length: u64) -> Option<String> {
    let missing = missing_bytes(seen, transcript, length)?;
    let had = last_proof(seen, transcript)
        .and_then(|it| it.turns)
        .map(|count| format!(", and it had at least {}", turns(count)));
    Some(format!(
        "It is {} shorter than Smoor has seen it{}",
        ByteSize(missing).display().si(),
        had.unwrap_or_default()
    ))
}

/// How far `length` falls short of the longest that Smoor has seen the file, if it does.
pub(crate) fn missing_bytes(seen: &ProofBaseline, transcript: &Source, length: u64) -> Option<u64> {
    let scanned = seen
        .furthest
        .iter()
        .filter(|(path, _)| *path == transcript.path)
        .map(|(_, mark)| mark.offset);
    let longest = last_proof(seen, transcript)
        .map(|proof| proof.length)
        .into_iter()
        .chain(scanned)
        .max()?;
    longest.checked_sub(length).filter(|&missing| missing > 0)
}

fn last_proof<'a>(seen: &'a ProofBaseline, transcript: &Source) -> Option<&'a Fingerprint> {
    seen.fingerprint.as_ref().filter(|proof| {
        proof
            .name
            .as_ref()
            .is_none_or(|name| *name == transcript.name)
    })
}

impl Judged {
    pub(super) fn is_as_seen(&self) -> bool {
        (self.has_all_proved && self.has_all_scanned) || self.was_migrated
    }
}
