//! Decides what a session would be restored from: its own file, the vault's copy, or nothing.

use std::path::PathBuf;
use std::sync::Arc;

use smoor_agents::Agent;
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{Discrepancy, RecoveryOptions, Refusal};
use smoor_store::{ExpectedReply, FileStamp, FileVersion, ProofBaseline, SessionHome};

use super::judge::{Judged, judge};
use super::replies::lacks_any;
use crate::History;
use crate::homes::is_same_home;
use crate::locate::{Location, NOT_YET_BACK, the_one};
use crate::source::{Lineage, Prefer, Source};
use crate::versions::version_of;

const BEHIND: &str = "The vault's copy ends before the last of what Smoor saw in the transcript.";

pub(crate) struct Choice {
    pub outcome: Result<Judged, Refusal>,
    /// The transcript that was tried first.
    pub tried: Option<Source>,
    /// Every file that the outcome rests on, as it was before it was read.
    pub basis: Vec<(PathBuf, Option<FileStamp>)>,
    /// The transcript in the stored home, if it is whole but was refused because it has been cut or edited.
    pub edited: Option<Judged>,
    /// The text of the transcript in the stored home, if the proof has found out something new about it.
    pub version: Option<FileVersion>,
    /// The home that the session is in, if that is not what Smoor has stored.
    pub new_home: Option<SessionHome>,
    /// The replies that the proof looked for.
    pub replies: Vec<ExpectedReply>,
}

struct Chooser<'a> {
    history: &'a History,
    subject: &'a ProofRequest,
    seen: ProofBaseline,
    location: &'a Location,
    /// The stored home, if the session is now in another home.
    former_home: Option<PathBuf>,
    tried: Option<Source>,
    basis: Vec<(PathBuf, Option<FileStamp>)>,
    edited: Option<Judged>,
    version: Option<FileVersion>,
    /// Of the transcript that was refused as truncated, or for lack of a reply.
    length_left: Option<u64>,
}

impl History {
    /// `found` has the session's transcripts in all homes, including the home that the user has `chosen`.
    pub(crate) fn choose(
        &self,
        subject: &ProofRequest,
        found: Vec<Source>,
        chosen: Option<Arc<dyn Agent>>,
        seen: &ProofBaseline,
    ) -> Choice {
        let basis = found
            .iter()
            .map(|transcript| (transcript.path.clone(), FileStamp::at(&transcript.path)))
            .collect();
        let location = self.locate(&subject.id, found, chosen);
        let stored_home = self.books().homes.get(&subject.id).cloned();
        let home = location.home.as_ref().map(|home| SessionHome {
            left_behind: location.left_behind.clone(),
            ..SessionHome::new(subject.agent.clone(), home.home().into())
        });
        let seen = match (&stored_home, &home) {
            (Some(from), Some(to)) if from.folder != to.folder => seen_after_a_move(seen, from, to),
            _ => seen.clone(),
        };
        let former_home = self.own_home(&subject.id).map(|own| own.home().to_owned());
        let former_home = former_home.filter(|own| {
            home.as_ref()
                .is_some_and(|home| !is_same_home(own, &home.folder))
        });
        let mut chooser = Chooser {
            history: self,
            subject,
            seen,
            location: &location,
            former_home,
            tried: None,
            basis,
            edited: None,
            version: None,
            length_left: None,
        };
        let outcome = the_one(location.transcripts.clone()).and_then(|own| chooser.choose(own));
        let Chooser {
            tried,
            basis,
            edited,
            version,
            seen,
            ..
        } = chooser;
        let new_home = home.filter(|home| stored_home.as_ref() != Some(home));
        Choice {
            outcome,
            tried,
            basis,
            edited,
            version,
            new_home,
            replies: seen.replies,
        }
    }
}

/// A transcript in the new home must reach as far as scans have read it in the old home.
fn seen_after_a_move(seen: &ProofBaseline, from: &SessionHome, to: &SessionHome) -> ProofBaseline {
    let mut moved = seen.clone();
    for (path, mark) in &seen.furthest {
        if let Ok(place) = path.strip_prefix(&from.folder) {
            moved.furthest.push((to.folder.join(place), *mark));
        }
    }
    moved
}

impl Chooser<'_> {
    fn choose(&mut self, own: Option<Source>) -> Result<Judged, Refusal> {
        let ProofRequest {
            id,
            agent,
            consent,
            purpose,
            ..
        } = self.subject;
        let outcome = own.clone().map(|own| self.attempt(own)).transpose();
        if let Some(own) = own.as_ref().filter(|_| self.former_home.is_none()) {
            self.version = self.judged_version(own, outcome.as_ref().err());
        }
        let refusal = match outcome {
            Ok(Some(judged)) => return Ok(judged),
            Ok(None) => None,
            Err(refusal) => Some(refusal),
        };
        if *purpose == ProofPurpose::Stop {
            return Err(refusal.unwrap_or_else(|| self.history.missing(agent, id, NOT_YET_BACK)));
        }
        if let Some(home) = self
            .location
            .home
            .as_deref()
            .filter(|home| self.history.is_gone(*home))
        {
            self.basis
                .push((home.home().into(), FileStamp::at(home.home())));
            return Err(Refusal::HomeMissing {
                home: home.home().into(),
            });
        }

        let copies = self.copies();
        copies.iter().for_each(|copy| self.rests_on(copy));
        // For a transcript that is gone, the copy with the text that Smoor last saw stands in.
        let newest = copies
            .first()
            .filter(|copy| own.as_ref().is_none_or(|own| own.name < copy.name));
        let stand_in = newest.map(|newest| {
            copies
                .iter()
                .find(|copy| copy.name == newest.name && !self.history.is_outdated(copy))
                .unwrap_or(newest)
        });
        let refusal = match (stand_in, refusal) {
            (Some(copy), _) => match self.attempt(copy.clone()) {
                Ok(judged) => return Ok(judged),
                Err(refusal) => refusal,
            },
            (None, Some(refusal)) => refusal,
            (None, None) => {
                return Err(self
                    .history
                    .missing(agent, id, &self.history.why_no_spare(id)));
            }
        };

        let history = self.history;
        let loses_nothing = |best: &Judged| {
            let times = stand_in.map(|copy| {
                (
                    copy.last_activity(),
                    best.lineage.transcript.last_activity(),
                )
            });
            matches!(times, Some((Ok(refused), Ok(best))) if best >= refused)
                && !matches!(
                    refusal,
                    Refusal::Truncated { .. } | Refusal::OutdatedCopy { .. }
                )
                && !best.lacks_reply
                && !best
                    .lineage
                    .sources()
                    .any(|source| history.is_outdated(source))
        };
        let mut best = self.best(own.as_ref(), &copies);
        let is_taken = best
            .as_ref()
            .is_some_and(|best| consent.from_vault || loses_nothing(best));
        if best.is_some()
            && let Some(foreign) = self.foreign_home_refusal()
        {
            if is_taken || matches!(foreign, Refusal::HomeMissing { .. }) {
                return Err(foreign);
            }
            best = None;
        }
        match best {
            Some(best) if is_taken => Ok(best),
            best => {
                let repairer = self
                    .tried
                    .as_ref()
                    .and_then(|tried| tried.agent.verifier().repairer());
                let repair = matches!((&refusal, repairer), (Refusal::Damaged { damage, .. }, Some(repairer)) if repairer.can_repair(damage));
                let mut refusal = refusal;
                if let (Refusal::Truncated { discrepancy, .. }, Some(best)) = (&mut refusal, &best)
                {
                    discrepancy.is_edited = !self.was_only_cut_from(best);
                }
                Err(refusal.with_recovery(RecoveryOptions {
                    vault: best.map(|best| best.whole.turns),
                    repair,
                }))
            }
        }
    }

    /// Whether the refused transcript lacks the end of `whole`, and differs from it in nothing else.
    fn was_only_cut_from(&self, whole: &Judged) -> bool {
        self.length_left
            .is_some_and(|left| left < whole.fingerprint.length)
            && self
                .tried
                .as_ref()
                .is_some_and(|tried| tried.is_beginning_of(&whole.lineage.transcript))
    }

    /// The text of the transcript in the home, if it was refused for that text or is no longer damaged.
    fn judged_version(&self, own: &Source, refusal: Option<&Refusal>) -> Option<FileVersion> {
        let is_damaged = match refusal {
            Some(Refusal::Damaged { .. } | Refusal::Empty { .. }) => true,
            Some(Refusal::Truncated { .. }) => false,
            None if self.history.was_seen_damaged(&own.name) => false,
            _ => return None,
        };
        Some(FileVersion {
            is_damaged,
            ..version_of(own)?
        })
    }

    /// Why no vault copy may be used, if it would land outside the stored home and the user has chosen no home.
    fn foreign_home_refusal(&mut self) -> Option<Refusal> {
        let stored = self
            .former_home
            .clone()
            .filter(|_| self.subject.home.is_none())?;
        if !stored.is_dir() {
            self.basis.push((stored.clone(), FileStamp::at(&stored)));
            return Some(Refusal::HomeMissing { home: stored });
        }
        Some(Refusal::Unsupported(format!(
            "The vault's copy belongs in the agent home {}, but another home has a transcript with this id. Move {} away, then try again.",
            stored.display(),
            self.location.transcripts.last()?.path.display()
        )))
    }

    /// Refuses a vault copy that must be neither restored nor repaired, whether it is whole or not.
    fn admit(&mut self, source: &Source) -> Result<(), Refusal> {
        if source.spare.is_none() {
            return Ok(());
        }
        self.rests_on(source);
        if let Some(refusal) = self.foreign_home_refusal() {
            return Err(refusal);
        }
        // Neither accepting a loss nor asking for a repair is consent to sending text that the user has removed.
        if !self.subject.consent.from_vault && self.history.may_be_outdated(source) {
            return Err(Refusal::OutdatedCopy {
                path: source.file().into(),
            });
        }
        Ok(())
    }

    fn attempt(&mut self, transcript: Source) -> Result<Judged, Refusal> {
        (self.tried, self.length_left) = (Some(transcript.clone()), None);
        self.admit(&transcript)?;
        let lineage = self.history.lineage(transcript, Prefer::Home)?;
        for (base, _) in &lineage.bases {
            self.admit(base)?;
        }
        let judged = self.judge(lineage)?;
        // Outdated text was admitted for the sake of a repair. Among whole copies, `best` chooses.
        if self.subject.consent.from_vault
            && let Some(outdated) = judged
                .lineage
                .sources()
                .find(|source| self.history.is_outdated(source))
        {
            return Err(Refusal::OutdatedCopy {
                path: outdated.file().into(),
            });
        }
        if (judged.is_as_seen() && !judged.lacks_reply) || self.subject.consent.accept {
            return Ok(judged);
        }
        self.length_left = Some(judged.fingerprint.length);
        let (transcript, turns) = (&judged.lineage.transcript, judged.whole.turns);
        let (path, is_copy) = (transcript.file().into(), transcript.spare.is_some());
        if judged.is_as_seen() {
            return Err(Refusal::ReplyLost { path });
        }
        if !is_copy && self.former_home.is_none() {
            self.edited = Some(judged);
        }
        let turns_proved = self.seen.fingerprint.as_ref().and_then(|it| it.turns);
        Err(Refusal::Truncated {
            path,
            discrepancy: Discrepancy {
                turns,
                turns_proved,
                is_copy,
                is_edited: false,
            },
            recovery: RecoveryOptions::default(),
        })
    }

    /// The vault's copies of the transcript, each placed in the home that the session is in.
    fn copies(&self) -> Vec<Source> {
        let Some(home) = &self.location.home else {
            return Vec::new();
        };
        self.history
            .spare_transcripts(&self.subject.id)
            .into_iter()
            .map(|copy| copy.destined_for(home))
            .collect()
    }

    /// The whole conversation that the vault can give which is nearest to what Smoor has seen.
    fn best(&mut self, own: Option<&Source>, copies: &[Source]) -> Option<Judged> {
        let latest = own.into_iter().chain(copies).map(|it| &it.name).max()?;
        let in_place = |copy: &Source| match own.filter(|own| own.name == copy.name) {
            Some(own) => Source {
                spare: copy.spare.clone(),
                ..own.clone()
            },
            None => copy.clone(),
        };
        let copies: Vec<Source> = copies
            .iter()
            .filter(|copy| copy.name == *latest)
            .map(in_place)
            .collect();
        // Damage may have been appended to a copy since it was last proved.
        let proved = self
            .seen
            .fingerprint
            .as_ref()
            .map(|fingerprint| fingerprint.length)
            .into_iter();
        let as_proved = proved.flat_map(|limit| {
            copies.iter().map(move |copy| Source {
                limit,
                ..copy.clone()
            })
        });
        let own = own.filter(|own| own.name == *latest).cloned();
        let valid_prefix = copies.iter().filter_map(Source::valid_prefix);

        let mut best: Option<Judged> = None;
        for candidate in own
            .into_iter()
            .chain(copies.clone())
            .chain(valid_prefix)
            .chain(as_proved)
        {
            let is_cut = candidate.limit < u64::MAX;
            let has_base = candidate
                .open()
                .and_then(|mut text| candidate.agent.reader().base_of(&mut text))
                .is_ok_and(|it| it.is_some());
            let ways = [
                (candidate.spare.is_some(), Prefer::Home),
                (has_base, Prefer::Vault),
            ];
            for (_, prefer) in ways.into_iter().filter(|(differs, _)| *differs) {
                let lineage = self.history.lineage(candidate.clone(), prefer);
                let Ok(judged) = lineage.and_then(|lineage| self.judge(lineage)) else {
                    continue;
                };
                let is_better_than_refused = self
                    .length_left
                    .is_none_or(|left| judged.fingerprint.length > left);
                if judged.is_as_seen() && !judged.lacks_reply {
                    return Some(judged);
                } else if is_better_than_refused
                    && (judged.has_all_proved || !is_cut)
                    && best
                        .as_ref()
                        .is_none_or(|best| judged.has_all_proved && !best.has_all_proved)
                {
                    best = Some(judged);
                }
            }
        }
        best.iter_mut()
            .for_each(|best| best.whole.notes.push(BEHIND.to_owned()));
        best
    }

    fn judge(&mut self, lineage: Lineage) -> Result<Judged, Refusal> {
        lineage.sources().for_each(|source| self.rests_on(source));
        let judged = judge(lineage, &self.seen)?;
        let earlier_files = || {
            let files = self
                .location
                .transcripts
                .iter()
                .cloned()
                .chain(self.copies());
            files
                .filter(|file| file.name < judged.lineage.transcript.name)
                .collect()
        };
        let lacks_reply = lacks_any(&judged, &self.seen.replies, earlier_files);
        Ok(Judged {
            lacks_reply,
            ..judged
        })
    }

    fn rests_on(&mut self, source: &Source) {
        for path in [&source.path, source.file()] {
            if self.basis.iter().all(|(known, _)| known != path) {
                self.basis.push((path.into(), FileStamp::at(path)));
            }
        }
    }
}

/// The first file that is no longer as it was.
pub(super) fn changed_in<'a>(
    basis: impl IntoIterator<Item = &'a (PathBuf, Option<FileStamp>)>,
) -> Option<&'a PathBuf> {
    basis
        .into_iter()
        .find(|(path, stamp)| FileStamp::at(path) != *stamp)
        .map(|(path, _)| path)
}
