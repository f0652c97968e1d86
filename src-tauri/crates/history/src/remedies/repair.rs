use smoor_agents::{Part, Proof, Renaming};
use smoor_core::board::Subject;
use smoor_core::session::UNTITLED;
use smoor_core::{Offers, Refusal, SessionId};
use smoor_store::Seen;

use super::staged::Staged;
use crate::proof::{Choice, known_loss, not_recorded, usable_folder};
use crate::source::Source;
use crate::{History, blocking};

impl History {
    /// Writes a repaired copy of a damaged session, and returns the copy's id. A session that needs
    /// no repair keeps its own. The same damage always gives the same id, and so one copy.
    pub async fn repair(&self, subject: Subject) -> Result<SessionId, Refusal> {
        let (refusal, offers, damaged) = match self.examine(subject.clone()).await? {
            Choice { outcome: Ok(_), .. } => return Ok(subject.id),
            Choice { outcome: Err(refusal @ Refusal::Damaged { offers, .. }), tried: Some(damaged), .. }
                if offers.repair =>
            {
                (refusal, offers, damaged)
            }
            Choice { outcome: Err(refusal), .. } => return Err(refusal),
        };
        let seen = self.store.seen(std::slice::from_ref(&subject.id)).await.map_err(not_recorded)?;
        let (history, seen) = (self.clone(), seen.into_values().next().unwrap_or_default());
        blocking(move || {
            usable_folder(&subject)?;
            damaged.agent.program()?;
            history.write_copy(&subject, &damaged, &seen)?.ok_or(refusal.offering(Offers { repair: false, ..offers }))
        })
        .await
    }

    /// `None` if nothing whole can be made of it.
    fn write_copy(&self, subject: &Subject, damaged: &Source, seen: &Seen) -> Result<Option<SessionId>, Refusal> {
        let Some(repairer) = damaged.agent.repairer() else { return Ok(None) };
        let (hash, length) = damaged.hash(u64::MAX).map_err(|error| damaged.refusal(error))?;
        let derived = |earlier: &SessionId| {
            let mut seed = [0; 16];
            blake3::Hasher::new()
                .update(hash.as_bytes())
                .update(earlier.as_str().as_bytes())
                .finalize_xof()
                .fill(&mut seed);
            SessionId::from(uuid::Builder::from_random_bytes(seed).into_uuid().to_string())
        };
        let mut copy = derived(&subject.id);
        while self.books().is_forgotten(&copy) {
            copy = derived(&copy);
        }
        if !(self.transcripts(&subject.agent, &copy)?.is_empty() && self.spare_transcripts(&copy).is_empty()) {
            return Ok(Some(copy));
        }

        let title = format!("{} (repaired)", self.books().title_of(&subject.id).unwrap_or(UNTITLED));
        let known_loss = known_loss(seen, damaged, length)
            .map(|loss| format!("The damaged file had lost more than it shows. {loss}."));
        let names = Renaming { original: subject.id.clone(), copy: copy.clone(), title, known_loss };
        let repair = || {
            let text = repairer.repair(&mut damaged.open()?, &names)?;
            let proof = damaged.agent.prove(&mut [Part { name: copy.as_str(), input: &mut &text[..] }])?;
            Ok(matches!(proof, Proof::Whole(..)).then_some(text))
        };
        let Some(text) = repair().map_err(|error| damaged.refusal(error))? else { return Ok(None) };
        Staged::write(repairer.place(&damaged.path, &copy), &mut &text[..])?.commit()?;
        Ok(Some(copy))
    }
}
