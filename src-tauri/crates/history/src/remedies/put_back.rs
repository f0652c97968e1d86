use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use smoor_agents::{Agent, is_compressed};
use smoor_core::board::{Consent, ProofRequest};
use smoor_core::{Refusal, SessionId};

use super::staged::{Staged, set_aside};
use crate::source::{Lineage, Source};
use crate::{History, blocking};

impl History {
    /// Writes the parts of `lineage` that are in the vault, and those of the session's other files
    /// that are gone. Returns what the user should know of that.
    pub(crate) async fn put_back(
        &self,
        subject: &ProofRequest,
        lineage: &Lineage,
    ) -> Result<Vec<String>, Refusal> {
        let needed: Vec<Source> = lineage
            .sources()
            .filter(|source| source.spare.is_some())
            .cloned()
            .collect();
        // A base is another session's transcript.
        for owner in needed
            .iter()
            .filter_map(|source| source.agent.layout().session_of(&source.path))
        {
            self.confirm_sole_holder(&subject.agent, &owner, None)
                .await?;
        }
        let (history, id, home) = (
            self.clone(),
            subject.id.clone(),
            lineage.transcript.agent.clone(),
        );
        let consent = subject.consent;
        blocking(move || {
            let mut notes = vec!["It was put back from the vault.".to_owned()];
            let mut companions = history.lost_companions(&id, &home);
            companions.retain(|companion| needed.iter().all(|other| other.name != companion.name));
            notes.extend(history.screen_outdated(&mut companions, consent));
            for lost in companions.extract_if(.., |companion| companion.failure().is_some()) {
                notes.push(format!(
                    "The vault's copy of {} is damaged, and was left out.",
                    lost.name
                ));
            }

            // All are written before any takes its place, and the transcript takes its place last.
            let stage = |source: &Source| {
                Staged::write(
                    unpacked(source),
                    &mut source.open().map_err(|error| source.refusal(error))?,
                )
            };
            let staged: Vec<Staged> = companions
                .iter()
                .chain(&needed)
                .map(stage)
                .collect::<Result<_, _>>()?;
            let aside = history.paths.set_aside().join(
                Timestamp::now()
                    .strftime("%Y-%m-%dT%H-%M-%S%.3fZ")
                    .to_string(),
            );
            for (source, staged) in companions.iter().chain(&needed).zip(staged) {
                if let Some(name) = source
                    .path
                    .symlink_metadata()
                    .ok()
                    .and(source.path.file_name())
                {
                    set_aside(&source.path, &aside.join(name))?;
                    notes.push(format!(
                        "The file that was in its place is now {}.",
                        aside.join(name).display()
                    ));
                }
                staged.commit()?;
            }
            Ok(notes)
        })
        .await
    }

    /// Claude Code sweeps a session's other files by their own age, while the transcript stays.
    pub(crate) async fn put_back_swept(
        &self,
        subject: &ProofRequest,
        home: &Arc<dyn Agent>,
    ) -> Result<Vec<String>, Refusal> {
        if !home.layout().deletes_old_transcripts() {
            return Ok(Vec::new());
        }
        let (history, id, home, consent) = (
            self.clone(),
            subject.id.clone(),
            home.clone(),
            subject.consent,
        );
        blocking(move || {
            let mut swept = history.lost_companions(&id, &home);
            swept.retain(|copy| copy.failure().is_none());
            let mut notes = history.screen_outdated(&mut swept, consent);
            for copy in &swept {
                Staged::write(
                    copy.path.clone(),
                    &mut copy.open().map_err(|error| copy.refusal(error))?,
                )?
                .commit()?;
            }
            if !swept.is_empty() {
                notes.push(format!(
                    "{} of its tool results and subagents' files came back from the vault.",
                    swept.len()
                ));
            }
            Ok(notes)
        })
        .await
    }

    /// The newest copies of the session's other files that `home` does not have.
    fn lost_companions(&self, id: &SessionId, home: &Arc<dyn Agent>) -> Vec<Source> {
        self.spare_companions(id)
            .into_iter()
            .map(|copy| copy.destined_for(home))
            .filter(is_gone)
            .collect()
    }

    /// Takes the copies from before an edit out of the list, unless the user has asked for the vault's text.
    /// Returns a note for each of them.
    fn screen_outdated(&self, copies: &mut Vec<Source>, consent: Consent) -> Vec<String> {
        let outdated = Vec::from_iter(copies.extract_if(.., |copy| self.is_outdated(copy)));
        let fate = if consent.from_vault {
            "was put back as asked"
        } else {
            "was left out"
        };
        let note = |copy: &Source| {
            format!(
                "The vault's copy of {} is from before an edit, and {fate}.",
                copy.name
            )
        };
        let notes = outdated.iter().map(note).collect();
        if consent.from_vault {
            copies.extend(outdated);
        }
        notes
    }
}

/// A transcript can have been moved or compressed since it was copied.
fn is_gone(copy: &Source) -> bool {
    let Source {
        agent, path, name, ..
    } = copy;
    let others = agent
        .layout()
        .session_of(path)
        .filter(|_| agent.layout().is_transcript(path))
        .and_then(|id| agent.layout().transcripts(&id).ok());
    path.symlink_metadata().is_err()
        && others
            .iter()
            .flatten()
            .all(|other| agent.layout().stable_name(other).as_ref() != Some(name))
}

fn unpacked(Source { agent, path, .. }: &Source) -> PathBuf {
    if is_compressed(path) && agent.layout().is_transcript(path) {
        path.with_extension("")
    } else {
        path.clone()
    }
}
