//! Keeps the vault within its size limit.
//!
//! When the vault is full, a session that is at greater risk of deletion evicts the copies of
//! sessions that are at less risk. Only copies that merely repeat their originals are evicted.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_core::SessionId;
use smoor_store::{Vault, VaultCopy};
use smoor_system::files::modified;

use super::VaultCopies;
use super::locks::SessionLocks;
use crate::homes::Homes;
use crate::transcript::SessionFile;

/// A compression ratio that transcripts seldom exceed. A session that would not fit even at this
/// ratio is not copied at all.
const BEST_COMPRESSION_RATIO: u64 = 20;
/// How many bytes to allow for the metadata that the vault adds each time it writes to a copy.
const TYPICAL_LABEL_BYTES: u64 = 1 << 10;

/// A session's claim to space in the vault. A greater value is more urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// The session's agent never deletes transcripts, so among such sessions the most recently used
    /// get space in the vault first.
    Retained { modified: i64 },
    /// The session's agent deletes old transcripts, so among such sessions the oldest get space in
    /// the vault first.
    Expiring { modified: Reverse<i64> },
}

impl Urgency {
    /// Returns how urgently a session with these transcripts needs space in the vault, or `None` if
    /// none of them exists.
    pub(super) fn of(transcripts: &[SessionFile]) -> Option<Self> {
        let urgency = |file: &SessionFile| {
            let expires = file.agent.layout().deletes_old_transcripts();
            Some(Self::new(expires, modified(&file.path.metadata().ok()?)))
        };
        transcripts.iter().filter_map(urgency).max()
    }

    fn new(expires: bool, modified: i64) -> Self {
        if expires {
            Self::Expiring {
                modified: Reverse(modified),
            }
        } else {
            Self::Retained { modified }
        }
    }
}

/// A session that is being copied into the vault.
#[derive(Clone, Copy)]
pub(super) struct IncomingCopy<'a> {
    pub id: &'a SessionId,
    pub urgency: Urgency,
}

/// Decides which sessions get space in the vault, and remembers those that did not.
#[derive(Debug)]
pub(super) struct VaultSpace {
    copies: VaultCopies,
    homes: Homes,
    locks: Arc<SessionLocks>,
    /// The sessions for which there was no space, each with the least number of bytes that it
    /// needs. No other lock is taken while this lock is held.
    left_out: Mutex<HashMap<SessionId, u64>>,
}

impl VaultSpace {
    pub(super) fn new(copies: &VaultCopies, homes: &Homes, locks: &Arc<SessionLocks>) -> Self {
        Self {
            copies: copies.clone(),
            homes: homes.clone(),
            locks: locks.clone(),
            left_out: Mutex::default(),
        }
    }

    /// Returns the sessions that lack a copy because the vault is full.
    pub(super) fn left_out(&self) -> Vec<SessionId> {
        self.left_out.lock().keys().cloned().collect()
    }

    pub(super) fn is_left_out(&self, id: &SessionId) -> bool {
        self.left_out.lock().contains_key(id)
    }

    /// Removes a session from the list of those that did not fit into the vault.
    pub(super) fn withdraw(&self, id: &SessionId) {
        self.left_out.lock().remove(id);
    }

    /// Whether a session's files fit without any eviction, even if they do not compress at all.
    pub(super) fn surely_fits(&self, id: &SessionId, files: &[SessionFile], limit: u64) -> bool {
        let label_bytes = files.len() as u64 * TYPICAL_LABEL_BYTES;
        self.vault().bytes() + self.uncopied_bytes(id, files) + label_bytes <= limit
    }

    /// Whether a session's files may fit once less urgent sessions are evicted. If they cannot, the
    /// session is recorded as left out.
    pub(super) fn try_admit(
        &self,
        incoming: IncomingCopy,
        files: &[SessionFile],
        limit: u64,
    ) -> bool {
        let known_need = self.left_out.lock().remove(incoming.id).unwrap_or(0);
        let estimated_need = self.uncopied_bytes(incoming.id, files) / BEST_COMPRESSION_RATIO;
        let need = estimated_need.max(known_need);
        let excess = (self.vault().bytes() + need).saturating_sub(limit);
        let may_fit = need == 0
            || excess == 0
            || excess <= self.stored_bytes(&self.eviction_order(Some(incoming)));
        if !may_fit {
            self.left_out.lock().insert(incoming.id.clone(), need);
        }
        may_fit
    }

    /// Evicts copies until the vault is within `limit`. If an `incoming` session was just copied,
    /// only less urgent sessions are evicted for it, or else that session itself.
    pub(super) fn evict_to(&self, limit: u64, incoming: Option<IncomingCopy>) -> io::Result<()> {
        let vault = self.vault();
        if vault.bytes() <= limit {
            return Ok(());
        }
        let mut order = self.eviction_order(incoming);
        if let Some(IncomingCopy { id, .. }) = incoming {
            // An incoming copy that cannot fit in any case must not empty the vault first.
            if vault.bytes().saturating_sub(self.stored_bytes(&order)) > limit {
                order.insert(0, id.clone());
            } else {
                order.push(id.clone());
            }
        }
        for id in order {
            if vault.bytes() <= limit {
                break;
            }
            self.evict_if_redundant(id)?;
        }
        Ok(())
    }

    /// Removes a session's copies, provided that each of them only repeats its original.
    fn evict_if_redundant(&self, id: SessionId) -> io::Result<()> {
        let _guard = self.locks.lock(&id);
        let copies = self.vault().copies(&id);
        let files = self.copies.as_session_files(&id, &copies);
        if files.len() == copies.len() && files.iter().all(repeats_original) {
            for copy in &copies {
                self.vault().remove(copy)?;
            }
            let need = copies.iter().map(|copy| copy.stored).sum();
            self.left_out.lock().insert(id, need);
        }
        Ok(())
    }

    /// Returns the sessions in the vault, least urgent first. If a session is `incoming`, only the
    /// sessions that are less urgent than that one are returned.
    fn eviction_order(&self, incoming: Option<IncomingCopy>) -> Vec<SessionId> {
        let agents = self.homes.agents();
        let expiring_agents: Vec<_> = agents
            .iter()
            .filter(|agent| agent.layout().deletes_old_transcripts())
            .map(|agent| agent.info().id)
            .collect();
        let urgency = |copies: &[VaultCopy]| {
            let label = &copies.iter().max_by_key(|copy| copy.label.modified)?.label;
            Some(Urgency::new(
                expiring_agents.contains(&label.agent),
                label.modified,
            ))
        };
        let mut sessions = self
            .vault()
            .summarize(|id, copies| Some((urgency(copies)?, id.clone())));
        if let Some(incoming) = incoming {
            sessions.retain(|(urgency, id)| *urgency < incoming.urgency && id != incoming.id);
        }
        sessions.sort();
        sessions.into_iter().map(|(_, id)| id).collect()
    }

    /// Returns how many bytes of a session's files, before compression, are not yet in the vault.
    fn uncopied_bytes(&self, id: &SessionId, files: &[SessionFile]) -> u64 {
        let copies = self.vault().copies(id);
        let copied: u64 = copies.iter().map(|copy| copy.label.stamp.length).sum();
        let stamps = files.iter().filter_map(SessionFile::stamp);
        let total: u64 = stamps.map(|stamp| stamp.length).sum();
        total.saturating_sub(copied)
    }

    /// Returns the disk space that the copies of these sessions take.
    fn stored_bytes(&self, ids: &[SessionId]) -> u64 {
        ids.iter()
            .flat_map(|id| self.vault().copies(id))
            .map(|copy| copy.stored)
            .sum()
    }

    fn vault(&self) -> &Vault {
        self.copies.vault().get()
    }
}

/// Whether the original still has all of a copy's text. If the original was cut or damaged, the
/// copy is the only source of that text.
fn repeats_original(copy: &SessionFile) -> bool {
    copy.path.exists() && copy.is_prefix_of(&copy.original())
}
