//! Decides what a session would be restored from: its own file, the vault's copy, or nothing.

use std::path::PathBuf;

use smoor_core::board::{Purpose, Subject};
use smoor_core::{Loss, Offers, Refusal, Shortfall};
use smoor_store::{Seen, Stamp};

use super::judge::{Judged, judge};
use crate::History;
use crate::locate::{NOT_YET_BACK, the_one};
use crate::source::{Prefer, Source};

const BEHIND: &str = "The vault's copy ends before the last of what Smoor saw in the transcript.";

pub(crate) struct Choice {
    pub outcome: Result<Judged, Refusal>,
    /// The transcript that was tried first.
    pub tried: Option<Source>,
    /// Every file that the outcome rests on, as it was before it was read.
    pub basis: Vec<(PathBuf, Option<Stamp>)>,
}

struct Chooser<'a> {
    history: &'a History,
    subject: &'a Subject,
    seen: &'a Seen,
    tried: Option<Source>,
    basis: Vec<(PathBuf, Option<Stamp>)>,
    /// Of the transcript that was refused as truncated.
    length_left: Option<u64>,
}

impl History {
    pub(crate) fn choose(&self, subject: &Subject, transcripts: Vec<Source>, seen: &Seen) -> Choice {
        let mut chooser = Chooser { history: self, subject, seen, tried: None, basis: Vec::new(), length_left: None };
        transcripts.iter().for_each(|transcript| chooser.rests_on(transcript));
        let outcome = the_one(transcripts).and_then(|own| chooser.choose(own));
        Choice { outcome, tried: chooser.tried, basis: chooser.basis }
    }
}

impl Chooser<'_> {
    fn choose(&mut self, own: Option<Source>) -> Result<Judged, Refusal> {
        let Subject { id, agent, consent, purpose, .. } = self.subject;
        let refusal = match own.clone().map(|own| self.attempt(own)).transpose() {
            Ok(Some(judged)) => return Ok(judged),
            Ok(None) => None,
            Err(refusal) => Some(refusal),
        };
        if *purpose == Purpose::Stop {
            return Err(refusal.unwrap_or_else(|| self.history.missing(agent, NOT_YET_BACK)));
        }

        let copies = self.history.spare_transcripts(id);
        copies.iter().for_each(|copy| self.rests_on(copy));
        // The latest copy stands in for a transcript that is gone.
        let stand_in = copies.first().filter(|copy| own.as_ref().is_none_or(|own| own.name < copy.name));
        let refusal = match (stand_in, refusal) {
            (Some(copy), _) => match self.attempt(copy.clone()) {
                Ok(judged) => return Ok(judged),
                Err(refusal) => refusal,
            },
            (None, Some(refusal)) => refusal,
            (None, None) => return Err(self.history.missing(agent, &self.history.why_no_spare(id))),
        };

        let loses_nothing = |best: &Judged| {
            let times = stand_in.map(|copy| (copy.last_activity(), best.lineage.transcript.last_activity()));
            matches!(times, Some((Ok(refused), Ok(best))) if best >= refused)
        };
        match self.best(own.as_ref(), &copies) {
            Some(best) if consent.from_vault || loses_nothing(&best) => Ok(best),
            best => {
                let is_mendable = matches!(&refusal, Refusal::Damaged { damage, .. } if damage.loss != Loss::Total);
                let repair = is_mendable && self.tried.as_ref().is_some_and(|it| it.agent.repairer().is_some());
                Err(refusal.offering(Offers { vault: best.map(|best| best.whole.turns), repair }))
            }
        }
    }

    fn attempt(&mut self, transcript: Source) -> Result<Judged, Refusal> {
        (self.tried, self.length_left) = (Some(transcript.clone()), None);
        let judged = self.judge(transcript, Prefer::Home)?;
        if judged.is_as_seen() || self.subject.consent.accept {
            return Ok(judged);
        }
        self.length_left = Some(judged.fingerprint.length);
        let (transcript, turns) = (&judged.lineage.transcript, judged.whole.turns);
        let turns_proved = self.seen.fingerprint.as_ref().and_then(|it| it.turns);
        let shortfall = Shortfall { turns, turns_proved, is_copy: transcript.spare.is_some() };
        Err(Refusal::Truncated { path: transcript.file().into(), shortfall, offers: Offers::default() })
    }

    /// The whole conversation that the vault can give which is nearest to what Smoor has seen.
    fn best(&mut self, own: Option<&Source>, copies: &[Source]) -> Option<Judged> {
        let latest = own.into_iter().chain(copies).map(|it| &it.name).max()?;
        let in_place = |copy: &Source| match own.filter(|own| own.name == copy.name) {
            Some(own) => Source { spare: copy.spare.clone(), ..own.clone() },
            None => copy.clone(),
        };
        let copies: Vec<Source> = copies.iter().filter(|copy| copy.name == *latest).map(in_place).collect();
        // Damage may have been appended to a copy since it was last proved.
        let proved = self.seen.fingerprint.iter().map(|fingerprint| fingerprint.length);
        let as_proved = proved.flat_map(|limit| copies.iter().map(move |copy| Source { limit, ..copy.clone() }));
        let own = own.filter(|own| own.name == *latest).cloned();
        let before_rot = copies.iter().filter_map(Source::before_rot);

        let mut best: Option<Judged> = None;
        for candidate in own.into_iter().chain(copies.clone()).chain(before_rot).chain(as_proved) {
            let is_cut = candidate.limit < u64::MAX;
            let has_base =
                candidate.open().and_then(|mut text| candidate.agent.base_of(&mut text)).is_ok_and(|it| it.is_some());
            let ways = [(candidate.spare.is_some(), Prefer::Home), (has_base, Prefer::Vault)];
            for (_, prefer) in ways.into_iter().filter(|(differs, _)| *differs) {
                let Ok(judged) = self.judge(candidate.clone(), prefer) else { continue };
                let is_better_than_refused = self.length_left.is_none_or(|left| judged.fingerprint.length > left);
                if judged.is_as_seen() {
                    return Some(judged);
                } else if is_better_than_refused
                    && (judged.has_all_proved || !is_cut)
                    && best.as_ref().is_none_or(|best| judged.has_all_proved && !best.has_all_proved)
                {
                    best = Some(judged);
                }
            }
        }
        best.iter_mut().for_each(|best| best.whole.notes.push(BEHIND.to_owned()));
        best
    }

    fn judge(&mut self, transcript: Source, prefer: Prefer) -> Result<Judged, Refusal> {
        let lineage = self.history.lineage(transcript, prefer)?;
        lineage.sources().for_each(|source| self.rests_on(source));
        judge(lineage, self.seen)
    }

    fn rests_on(&mut self, source: &Source) {
        for path in [&source.path, source.file()] {
            if self.basis.iter().all(|(known, _)| known != path) {
                self.basis.push((path.into(), Stamp::at(path)));
            }
        }
    }
}

/// The first file that is no longer as it was.
pub(super) fn changed_in<'a>(basis: impl IntoIterator<Item = &'a (PathBuf, Option<Stamp>)>) -> Option<&'a PathBuf> {
    basis.into_iter().find(|(path, stamp)| Stamp::at(path) != *stamp).map(|(path, _)| path)
}
