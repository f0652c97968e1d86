//! What the vault covers, and what it has of a session.

mod checkup;
mod copy;
mod locks;
mod room;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;
use serde::Deserialize;
use smoor_agents::Agent;
use smoor_core::{Refusal, SessionId};
use smoor_store::{SessionHome, StoreError, Vault, VaultCopy};

pub(crate) use self::copy::{Activity, has_hole, has_only_grown};
pub(crate) use self::room::{Room, Urgency};

use self::locks::SessionLocks;
use crate::History;
use crate::source::{Prefer, Source};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VaultPolicy {
    pub scope: VaultScope,
    pub max_size: ByteSize,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VaultScope {
    All,
    /// The sessions that Smoor has started or restored.
    Hosted,
    /// Nothing is added or dropped. What is there can still be restored.
    Off,
}

/// The vault, and what its writers share. Reading a copy waits for no writer.
#[derive(Debug)]
pub(crate) struct Keeping {
    vault: Vault,
    /// A session's lock is held while one of its copies is written or removed.
    writers: SessionLocks,
    /// The sessions for which there was no room, with the bytes that each would take at least.
    left_out: Mutex<HashMap<SessionId, u64>>,
}

#[derive(Debug)]
pub(crate) struct Coverage {
    pub policy: VaultPolicy,
    pub hosted: HashSet<SessionId>,
}

impl Default for VaultPolicy {
    fn default() -> Self {
        Self {
            scope: VaultScope::All,
            max_size: ByteSize::gb(5),
        }
    }
}

impl Keeping {
    fn left_out(&self) -> MutexGuard<'_, HashMap<SessionId, u64>> {
        self.left_out.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl History {
    pub async fn mark_hosted(&self, id: &SessionId) -> Result<(), StoreError> {
        if !self.coverage().hosted.contains(id) {
            self.store.mark_hosted(id).await?;
            self.coverage().hosted.insert(id.clone());
            self.recheck([id.clone()]);
        }
        Ok(())
    }

    /// The latest name first, and of one name the copy that was written to last.
    pub(crate) fn spare_transcripts(&self, id: &SessionId) -> Vec<Source> {
        let mut copies = self.spares(id);
        copies.retain(|copy| copy.agent.layout().is_transcript(&copy.path));
        copies.sort_by(|a, b| b.name.cmp(&a.name));
        copies
    }

    /// The newest copy of each file that goes with a session's transcript, its subagents' too.
    pub(crate) fn spare_companions(&self, id: &SessionId) -> Vec<Source> {
        let mut names: HashSet<String> = self
            .spare_transcripts(id)
            .into_iter()
            .map(|copy| copy.name)
            .collect();
        let team = self.books().team_of(id);
        team.iter()
            .flat_map(|member| self.spares(member))
            .filter(|copy| names.insert(copy.name.clone()))
            .collect()
    }

    /// The copies of history whose originals are gone. Those of sessions that the database knows are left out, unless `known_too`.
    pub(crate) fn sole_spares(&self, known_too: bool) -> Vec<Source> {
        let ids: Vec<SessionId> = self.keeping().vault.sessions();
        let wanted = ids
            .iter()
            .filter(|id| known_too || self.books().facts_of(id).is_none());
        wanted
            .flat_map(|id| self.spares(id))
            .filter(|it| it.agent.layout().is_history_file(&it.path) && !it.path.exists())
            .collect()
    }

    /// The copies of the file whose name has this ending, newest first.
    pub(crate) fn spares_named(&self, ending: &str) -> Vec<Source> {
        let vault = &self.keeping().vault;
        let found = vault.summarize(|_, spares| {
            spares
                .iter()
                .find(|spare| spare.label.name.ends_with(ending))
                .cloned()
        });
        let Some(VaultCopy { label, .. }) = found.first() else {
            return Vec::new();
        };
        self.sources_of(
            &label.session,
            vault.copies_of_file(&label.session, &label.name),
        )
    }

    /// The home that a session's newest copy was taken from.
    pub(crate) fn home_in_vault(&self, id: &SessionId) -> Option<SessionHome> {
        self.keeping().vault.copies(id).first().map(home_in_label)
    }

    /// For every session in the vault, the home that its newest copy was taken from.
    pub(crate) fn homes_in_vault(&self) -> Vec<(SessionId, SessionHome)> {
        self.keeping()
            .vault
            .summarize(|id, spares| Some((id.clone(), home_in_label(spares.first()?))))
    }

    pub(crate) fn remove_copy(&self, copy: &Source) -> io::Result<()> {
        let Some(spare) = &copy.spare else {
            return Ok(());
        };
        let keeping = self.keeping();
        let _writer = keeping.writers.lock(&spare.label.session);
        keeping.vault.remove(spare)
    }

    pub(crate) fn why_no_spare(&self, id: &SessionId) -> String {
        match self.keeping().vault.unlabeled_files_of(id).first() {
            Some(stray) => {
                format!(
                    "the vault's copy, {}, is damaged (`zstd -dc` may get part of it out)",
                    stray.display()
                )
            }
            None => "the vault has no copy".to_owned(),
        }
    }

    /// Removes the copies of forgotten sessions, but for a file that a fork still takes its history from.
    pub(crate) fn remove_forgotten(&self, forgotten: BTreeSet<SessionId>) -> io::Result<()> {
        let family = self.books().ledger.with_relatives(forgotten);
        let (forgotten, others): (Vec<_>, Vec<_>) = family
            .into_iter()
            .partition(|id| self.books().is_forgotten(id));
        let keeping = self.keeping();
        keeping.left_out().retain(|id, _| !forgotten.contains(id));
        // A copy that is being written is finished first. No later one is begun for a forgotten session.
        for id in &forgotten {
            drop(keeping.writers.lock(id));
        }
        let has_copies = forgotten
            .iter()
            .filter(|id| !self.spares(id).is_empty())
            .count()
            > 0;
        forgotten
            .iter()
            .try_for_each(|id| keeping.vault.remove_unlabeled_files_of(id))?;
        if !has_copies {
            return Ok(());
        }
        let transcripts = others.iter().flat_map(|id| {
            let agent = self.books().facts.get(id).map(|(agent, _)| agent.clone());
            let own = agent
                .and_then(|agent| self.transcripts(&agent, id).ok())
                .unwrap_or_default();
            own.into_iter().chain(self.spare_transcripts(id))
        });
        let mut needed = HashSet::new();
        for transcript in transcripts {
            match self.lineage(transcript, Prefer::Home) {
                Ok(lineage) => needed.extend(lineage.bases.into_iter().map(|(base, _)| base.name)),
                // It may be a fork that needs one of them.
                Err(refusal @ Refusal::Unreadable { .. }) => return Err(io::Error::other(refusal)),
                Err(_) => {}
            }
        }
        for id in &forgotten {
            let _writer = keeping.writers.lock(id);
            for spare in keeping
                .vault
                .copies(id)
                .iter()
                .filter(|spare| !needed.contains(&spare.label.name))
            {
                keeping.vault.remove(spare)?;
            }
        }
        Ok(())
    }

    pub(crate) fn coverage(&self) -> MutexGuard<'_, Coverage> {
        self.coverage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn covers(&self, id: &SessionId) -> bool {
        let books = self.books();
        let Coverage { policy, hosted } = &*self.coverage();
        let is_in_scope = match policy.scope {
            VaultScope::All => true,
            VaultScope::Hosted => hosted.contains(id) || hosted.contains(books.card_of(id)),
            VaultScope::Off => false,
        };
        is_in_scope && !books.is_forgotten(id)
    }

    /// All of a session's copies, newest first.
    pub(crate) fn spares(&self, id: &SessionId) -> Vec<Source> {
        let vault = &self.keeping().vault;
        vault.refresh(id);
        self.sources_of(id, vault.copies(id))
    }

    /// Places a session's copies in the session's own home, whether or not that home still exists.
    fn sources_of(&self, id: &SessionId, spares: Vec<VaultCopy>) -> Vec<Source> {
        if spares.is_empty() {
            return Vec::new();
        }
        let in_home = |home: &Arc<dyn Agent>, spare: VaultCopy| {
            let original = Source::at(home, home.home().join(&spare.label.place))?;
            Some(Source {
                spare: Some(spare),
                ..original
            })
        };
        let Some(home) = self.own_home(id) else {
            return Vec::new();
        };
        spares
            .into_iter()
            .filter_map(|spare| in_home(&home, spare))
            .collect()
    }

    /// The first call lists the vault, which a command that needs no copy is spared.
    fn keeping(&self) -> &Keeping {
        self.keeping.get_or_init(|| Keeping {
            vault: Vault::open(self.paths.vault()),
            writers: SessionLocks::default(),
            left_out: Mutex::default(),
        })
    }
}

fn home_in_label(spare: &VaultCopy) -> SessionHome {
    SessionHome::new(spare.label.agent.clone(), spare.label.home.clone())
}
