//! Keeps the vault within its size. Only a copy that repeats its original is ever dropped.

use std::cmp::Reverse;
use std::io;

use smoor_core::SessionId;
use smoor_store::{FileStamp, VaultCopy};
use smoor_system::files::modified;

use super::{Keeping, VaultScope};
use crate::History;
use crate::source::Source;

/// Transcripts seldom compress better than this, so it tells what need not even be tried.
const BEST_RATIO: u64 = 20;
const USUAL_LABEL_BYTES: u64 = 1 << 10;

/// How soon a session may be lost. Of those that no agent sweeps, the latest matter most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    Kept { modified: i64 },
    Swept { modified: Reverse<i64> },
}

/// What to do when a copy might take the vault past its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Room {
    /// Drop the copies of less urgent sessions, which means reading them all.
    Make,
    /// Leave the copy to the deep pass, because the user is waiting.
    LeaveToDeepPass,
}

impl Urgency {
    /// `None` if none of them exists.
    pub(crate) fn of(transcripts: &[Source]) -> Option<Self> {
        transcripts
            .iter()
            .filter_map(|it| {
                Some(Self::at(
                    it.agent.layout().deletes_old_transcripts(),
                    modified(&it.path.metadata().ok()?),
                ))
            })
            .max()
    }

    fn at(is_swept: bool, modified: i64) -> Self {
        if is_swept {
            Self::Swept {
                modified: Reverse(modified),
            }
        } else {
            Self::Kept { modified }
        }
    }
}

impl History {
    /// Has the deep pass copy the sessions that were left out, now that there may be room for them.
    pub(crate) fn refill_vault(&self) {
        let left_out = Vec::from_iter(self.keeping().left_out().keys().cloned());
        self.recheck(left_out);
    }

    /// For a limit that was lowered.
    pub(crate) fn trim_vault(&self) -> io::Result<()> {
        let policy = self.coverage().policy;
        if policy.scope == VaultScope::Off {
            Ok(())
        } else {
            self.keeping().make_room(None, policy.max_size.0, self)
        }
    }
}

impl Keeping {
    /// Whether these files fit even if they do not compress.
    pub(super) fn surely_fits(&self, id: &SessionId, files: &[Source], limit: u64) -> bool {
        self.vault.bytes() + self.uncopied_bytes(id, files) + files.len() as u64 * USUAL_LABEL_BYTES
            <= limit
    }

    pub(super) fn may_fit(
        &self,
        id: &SessionId,
        urgency: Urgency,
        files: &[Source],
        limit: u64,
        history: &History,
    ) -> bool {
        let known_need = self.left_out().remove(id).unwrap_or(0);
        let least = (self.uncopied_bytes(id, files) / BEST_RATIO).max(known_need);
        let excess = (self.vault.bytes() + least).saturating_sub(limit);
        let fits = least == 0
            || excess == 0
            || excess <= self.bytes_of(&self.less_urgent(Some((id, urgency)), history));
        if !fits {
            self.left_out().insert(id.clone(), least);
        }
        fits
    }

    /// Drops the copies of sessions less urgent than the newcomer, or else the newcomer's own.
    pub(super) fn make_room(
        &self,
        newcomer: Option<(&SessionId, Urgency)>,
        limit: u64,
        history: &History,
    ) -> io::Result<()> {
        if self.vault.bytes() <= limit {
            return Ok(());
        }
        let mut victims = self.less_urgent(newcomer, history);
        if let Some((id, _)) = newcomer {
            // One that cannot fit anyway must not empty the vault first.
            let place = if self.vault.bytes().saturating_sub(self.bytes_of(&victims)) > limit {
                0
            } else {
                victims.len()
            };
            victims.insert(place, id.clone());
        }
        for id in victims {
            if self.vault.bytes() <= limit {
                break;
            }
            let _writer = self.writers.lock(&id);
            let spares = self.vault.copies(&id);
            let copies = history.sources_of(&id, spares.clone());
            if copies.len() == spares.len() && copies.iter().all(repeats_original) {
                spares
                    .iter()
                    .try_for_each(|spare| self.vault.remove(spare))?;
                self.left_out()
                    .insert(id, spares.iter().map(|spare| spare.stored).sum());
            }
        }
        Ok(())
    }

    /// The least urgent first.
    fn less_urgent(
        &self,
        than: Option<(&SessionId, Urgency)>,
        history: &History,
    ) -> Vec<SessionId> {
        let sweeping: Vec<_> = history
            .agents()
            .iter()
            .filter(|it| it.layout().deletes_old_transcripts())
            .map(|it| it.info().id)
            .collect();
        let urgency = |spares: &[VaultCopy]| {
            let label = &spares
                .iter()
                .max_by_key(|spare| spare.label.modified)?
                .label;
            Some(Urgency::at(sweeping.contains(&label.agent), label.modified))
        };
        let all = self
            .vault
            .summarize(|id, spares| Some((urgency(spares)?, id.clone())));
        let mut lesser: Vec<_> = all
            .into_iter()
            .filter(|(own, id)| than.is_none_or(|(other, more)| *own < more && id != other))
            .collect();
        lesser.sort();
        lesser.into_iter().map(|(_, id)| id).collect()
    }

    fn uncopied_bytes(&self, id: &SessionId, files: &[Source]) -> u64 {
        let copied: u64 = self
            .vault
            .copies(id)
            .iter()
            .map(|spare| spare.label.stamp.length)
            .sum();
        let length: u64 = files
            .iter()
            .filter_map(|file| FileStamp::at(&file.path))
            .map(|stamp| stamp.length)
            .sum();
        length.saturating_sub(copied)
    }

    fn bytes_of(&self, sessions: &[SessionId]) -> u64 {
        sessions
            .iter()
            .flat_map(|id| self.vault.copies(id))
            .map(|spare| spare.stored)
            .sum()
    }
}

/// An original that was cut or damaged makes its copy the only one.
fn repeats_original(copy: &Source) -> bool {
    copy.path.exists()
        && copy.is_beginning_of(&Source {
            spare: None,
            ..copy.clone()
        })
}
