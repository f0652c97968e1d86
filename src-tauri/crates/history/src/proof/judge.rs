//! The proof of one set of files: the agent's rules, and a comparison with what Smoor has seen.

use std::cmp::Ordering;
use std::io;

use rustix::fs::{Access, access};
use smoor_agents::{Needs, Part, Proof};
use smoor_core::{Fingerprint, Offers, Refusal, Whole};
use smoor_store::Seen;

use super::witness::Witness;
use crate::source::{Lineage, unreadable};

/// A conversation that the agent's rules find whole.
#[derive(Debug, Clone)]
pub(crate) struct Judged {
    pub lineage: Lineage,
    pub whole: Whole,
    pub needs: Needs,
    pub fingerprint: Fingerprint,
    /// It begins with all that was last proved whole.
    pub has_all_proved: bool,
    /// It reaches as far as any scan has read.
    pub has_all_scanned: bool,
}

pub(super) fn judge(lineage: Lineage, seen: &Seen) -> Result<Judged, Refusal> {
    let transcript = &lineage.transcript;
    let (agent, path, offers) = (&transcript.agent, transcript.file().to_owned(), Offers::default());
    if transcript.spare.is_none() {
        // An agent resumes a file that it cannot write, and then saves nothing.
        access(&path, Access::READ_OK | Access::WRITE_OK).map_err(io::Error::from).map_err(unreadable(&path))?;
    }
    let earlier = seen.fingerprint.as_ref();
    let mark = seen.furthest.iter().find(|(scanned, _)| *scanned == transcript.path).map(|(_, mark)| *mark);
    let read = || {
        let mut bases: Vec<_> = lineage.open_bases()?.into_iter().map(|base| Witness::new(base, 0, 0)).collect();
        let mut own =
            Witness::new(transcript.open()?, earlier.map_or(0, |it| it.length), mark.map_or(0, |it| it.offset));
        let inputs = bases.iter_mut().map(|base| base as &mut dyn io::Read).chain([&mut own as &mut dyn io::Read]);
        let mut parts: Vec<Part> =
            lineage.sources().zip(inputs).map(|(it, input)| Part { name: &it.name, input }).collect();
        let proof = agent.prove(&mut parts)?;
        io::Result::Ok((
            proof,
            own,
            bases.iter().map(|base| base.hash().to_string()).reduce(|all, next| all + " " + &next),
        ))
    };
    let (proof, own, inherited) = read().map_err(|error| lineage.refusal(error))?;
    let (whole, needs) = match proof {
        Proof::Whole(whole, needs) => (whole, needs),
        Proof::Empty => return Err(Refusal::Empty { path, offers }),
        Proof::Damaged(damage) => return Err(Refusal::Damaged { path, damage, offers }),
    };

    let has_all_proved = earlier.is_none_or(|earlier| match earlier.name.as_ref().map(|it| transcript.name.cmp(it)) {
        Some(Ordering::Greater) => true,
        Some(Ordering::Less) => false,
        Some(Ordering::Equal) | None => {
            own.hash_of_beginning().is_some_and(|hash| hash.to_string() == earlier.hash)
                && inherited == earlier.inherited
        }
    });
    let scanned = seen.furthest.iter().map(|(path, _)| path).filter(|path| agent.is_transcript(path));
    let has_all_scanned = mark.is_none_or(|mark| own.mark() == mark)
        && scanned.filter_map(|path| agent.name_of(path)).all(|name| name <= transcript.name);
    let name = Some(transcript.name.clone());
    let fingerprint = Fingerprint { length: own.length(), hash: own.hash().to_string(), name, inherited };
    let whole = Whole { is_in_vault: lineage.sources().any(|source| source.spare.is_some()), ..whole };
    Ok(Judged { lineage, whole, needs, fingerprint, has_all_proved, has_all_scanned })
}

impl Judged {
    pub(super) fn is_as_seen(&self) -> bool {
        self.has_all_proved && self.has_all_scanned
    }
}
