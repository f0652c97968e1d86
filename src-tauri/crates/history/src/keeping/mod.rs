//! What the vault covers, and what it has of a session.

mod checkup;
mod copy;
mod room;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::{MutexGuard, PoisonError};

use bytesize::ByteSize;
use serde::Deserialize;
use smoor_core::{Refusal, SessionId};
use smoor_store::{Spare, StoreError, Vault};

pub(crate) use self::room::Urgency;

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

/// Whoever holds this alone writes to the vault.
#[derive(Debug)]
pub(crate) struct Keeping {
    vault: Vault,
    /// The sessions for which there was no room, with the bytes that each would take at least.
    left_out: HashMap<SessionId, u64>,
}

#[derive(Debug)]
pub(crate) struct Coverage {
    pub policy: VaultPolicy,
    pub hosted: HashSet<SessionId>,
}

impl Default for VaultPolicy {
    fn default() -> Self {
        Self { scope: VaultScope::All, max_size: ByteSize::gb(5) }
    }
}

impl History {
    pub(crate) async fn note_hosted(&self, id: &SessionId) -> Result<(), StoreError> {
        if !self.coverage().hosted.contains(id) {
            self.store.note_hosted(id).await?;
            self.coverage().hosted.insert(id.clone());
            self.recheck([id.clone()]);
        }
        Ok(())
    }

    /// The latest name first, and of one name the copy that was written to last.
    pub(crate) fn spare_transcripts(&self, id: &SessionId) -> Vec<Source> {
        let mut copies = self.spares(id);
        copies.retain(|copy| copy.agent.is_transcript(&copy.path));
        copies.sort_by(|a, b| b.name.cmp(&a.name));
        copies
    }

    /// The latest copy of each file that goes with a session's transcript, its subagents' too.
    pub(crate) fn spare_companions(&self, id: &SessionId) -> Vec<Source> {
        let mut names: HashSet<String> = self.spare_transcripts(id).into_iter().map(|copy| copy.name).collect();
        let team = self.books().team_of(id);
        team.iter().flat_map(|member| self.spares(member)).filter(|copy| names.insert(copy.name.clone())).collect()
    }

    /// The copies of history whose originals are gone. Those of sessions that the database knows are left out, unless `known_too`.
    pub(crate) fn sole_spares(&self, known_too: bool) -> Vec<Source> {
        let ids: Vec<SessionId> = self.keeping().vault.sessions().map(|(id, _)| id.clone()).collect();
        let wanted = ids.iter().filter(|id| known_too || self.books().facts_of(id).is_none());
        wanted.flat_map(|id| self.spares(id)).filter(|it| it.agent.is_history(&it.path) && !it.path.exists()).collect()
    }

    pub(crate) fn spare_named(&self, ending: &str) -> Option<Source> {
        let keeping = self.keeping();
        let mut spares = keeping.vault.sessions().flat_map(|(_, spares)| spares);
        self.source_of(spares.find(|spare| spare.label.name.ends_with(ending))?)
    }

    pub(crate) fn why_no_spare(&self, id: &SessionId) -> String {
        match self.keeping().vault.strays_of(id).next() {
            Some(stray) => {
                format!("the vault's copy, {}, is damaged (`zstd -dc` may get part of it out)", stray.display())
            }
            None => "the vault has no copy".to_owned(),
        }
    }

    /// Removes the copies of forgotten sessions, but for a file that a fork still takes its history from.
    pub(crate) fn remove_forgotten(&self, forgotten: BTreeSet<SessionId>) -> io::Result<()> {
        let family = self.books().ledger.with_relatives(forgotten);
        let (forgotten, others): (Vec<_>, Vec<_>) = family.into_iter().partition(|id| self.books().is_forgotten(id));
        let has_copies = forgotten.iter().filter(|id| !self.spares(id).is_empty()).count() > 0;
        forgotten.iter().try_for_each(|id| self.keeping().vault.remove_strays_of(id))?;
        if !has_copies {
            return Ok(());
        }
        let transcripts = others.iter().flat_map(|id| {
            let agent = self.books().facts.get(id).map(|(agent, _)| agent.clone());
            let own = agent.and_then(|agent| self.transcripts(&agent, id).ok()).unwrap_or_default();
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
        let mut keeping = self.keeping();
        let doomed: Vec<Spare> = forgotten.iter().flat_map(|id| keeping.vault.spares(id)).cloned().collect();
        keeping.left_out.retain(|id, _| !forgotten.contains(id));
        doomed
            .iter()
            .filter(|spare| !needed.contains(&spare.label.name))
            .try_for_each(|spare| keeping.vault.remove(spare))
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

    fn spares(&self, id: &SessionId) -> Vec<Source> {
        let mut keeping = self.keeping();
        keeping.vault.look_again(id);
        keeping.vault.spares(id).iter().filter_map(|spare| self.source_of(spare)).collect()
    }

    /// A copy from a home that is no longer in use goes back to the agent's own.
    fn source_of(&self, spare: &Spare) -> Option<Source> {
        let label = &spare.label;
        let homes = self.homes_of(&label.agent);
        let agent = homes.iter().find(|it| it.home() == label.home).or(homes.first())?;
        Some(Source { spare: Some(spare.clone()), ..Source::at(agent, agent.home().join(&label.place))? })
    }

    /// The first call lists the vault, which a command that needs no copy is spared.
    fn keeping(&self) -> MutexGuard<'_, Keeping> {
        let open = || Keeping { vault: Vault::open(self.paths.vault()), left_out: HashMap::new() }.into();
        self.keeping.get_or_init(open).lock().unwrap_or_else(PoisonError::into_inner)
    }
}
