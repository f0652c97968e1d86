//! Adds sessions to the vault and removes them, according to the user's policy.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::{io, mem};

use parking_lot::Mutex;
use smoor_agents::is_compressed;
use smoor_core::{Refusal, SessionId};
use smoor_store::{Store, StoreError, Vault, VaultCopy};

use super::copy_file::FileCopier;
use super::locks::SessionLocks;
use super::space::{IncomingCopy, Urgency, VaultSpace};
use super::{RecheckQueue, SessionUse, VaultCopies, VaultPolicy, VaultScope};
use crate::homes::{Homes, is_same_home};
use crate::proof::VerifiedTranscript;
use crate::state::SharedScanState;
use crate::transcript::{Lineage, Locator, Prefer, SessionFile, candidates};

/// Write access to the vault. Every write or removal of a copy holds its session's lock.
#[derive(Debug, Clone)]
pub struct VaultWriter {
    store: Store,
    state: SharedScanState,
    homes: Homes,
    copies: VaultCopies,
    locator: Locator,
    rechecks: RecheckQueue,
    locks: Arc<SessionLocks>,
    space: Arc<VaultSpace>,
    /// Which sessions are copied to the vault. This lock is last in the [lock
    /// order](crate#lock-order).
    coverage: Arc<Mutex<Coverage>>,
}

/// The state that decides which sessions are copied to the vault.
#[derive(Debug)]
struct Coverage {
    policy: VaultPolicy,
    /// The sessions that Smoor has started or restored.
    hosted: HashSet<SessionId>,
}

/// What to do if a copy might take the vault past its size limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenFull {
    /// Evict the copies of less urgent sessions. This is slow, because it reads those copies.
    Evict,
    /// Leave the copy to the background vault worker, because the user is waiting and eviction is
    /// slow.
    Defer,
}

/// The methods that decide which sessions the vault copies.
impl VaultWriter {
    pub(crate) async fn open(
        policy: VaultPolicy,
        store: &Store,
        state: &SharedScanState,
        homes: &Homes,
        copies: &VaultCopies,
        locator: &Locator,
        rechecks: &RecheckQueue,
    ) -> Result<Self, StoreError> {
        let hosted = store.hosted().await?.into_iter().collect();
        let locks = Arc::default();
        Ok(Self {
            store: store.clone(),
            state: state.clone(),
            homes: homes.clone(),
            copies: copies.clone(),
            locator: locator.clone(),
            rechecks: rechecks.clone(),
            space: Arc::new(VaultSpace::new(copies, homes, &locks)),
            locks,
            coverage: Arc::new(Mutex::new(Coverage { policy, hosted })),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.copies.vault().folder()
    }

    pub(crate) fn policy(&self) -> VaultPolicy {
        self.coverage.lock().policy
    }

    /// Sets which sessions the vault copies and how large it may grow. If that has changed, the
    /// vault worker looks at every session again.
    pub fn set_policy(&self, policy: VaultPolicy) {
        let previous = mem::replace(&mut self.coverage.lock().policy, policy);
        if previous != policy {
            let ids = self.state.lock().session_ids();
            self.rechecks.add(ids);
        }
    }

    /// Records that Smoor has started or restored a session, so that [`VaultScope::Hosted`]
    /// includes the session.
    pub async fn mark_hosted(&self, id: &SessionId) -> Result<(), StoreError> {
        if !self.coverage.lock().hosted.contains(id) {
            self.store.mark_hosted(id).await?;
            self.coverage.lock().hosted.insert(id.clone());
            self.recheck(id);
        }
        Ok(())
    }

    /// Makes the vault worker copy and prove a session again, although its files have not changed.
    pub(crate) fn recheck(&self, id: &SessionId) {
        self.rechecks.add([id.clone()]);
    }

    /// Whether the vault's settings say that this session is to be copied.
    fn covers(&self, id: &SessionId) -> bool {
        let state = self.state.lock();
        let Coverage { policy, hosted } = &*self.coverage.lock();
        let is_in_scope = match policy.scope {
            VaultScope::All => true,
            VaultScope::Hosted => hosted.contains(id) || hosted.contains(state.root_of(id)),
            VaultScope::Off => false,
        };
        is_in_scope && !state.is_forgotten(id)
    }
}

/// The methods that add copies to the vault.
impl VaultWriter {
    /// Brings the vault's copies of a session up to date: its `transcripts`, its tool results and
    /// subagents' files, and the earlier files that a fork continues. Returns the number of bytes
    /// that the vault grew by.
    ///
    /// If a `verified` transcript is given, its copy is also read back, to make sure that the vault
    /// has the verified text.
    pub(crate) fn copy_session(
        &self,
        id: &SessionId,
        transcripts: Vec<SessionFile>,
        verified: Option<&VerifiedTranscript>,
        session_use: SessionUse,
        when_full: WhenFull,
    ) -> io::Result<u64> {
        let Some(urgency) = Urgency::of(&transcripts).filter(|_| self.covers(id)) else {
            self.space.withdraw(id);
            return Ok(0);
        };
        let incoming = IncomingCopy { id, urgency };
        let files = self.files_to_copy(id, transcripts, verified);
        let limit = self.policy().max_size.0;
        match when_full {
            WhenFull::Evict if !self.space.try_admit(incoming, &files, limit) => return Ok(0),
            WhenFull::Defer if !self.space.surely_fits(id, &files, limit) => {
                self.recheck(id);
                return Ok(0);
            }
            WhenFull::Evict | WhenFull::Defer => {}
        }

        // Errors are collected, so that one file that cannot be copied does not stop the others.
        let mut results = Vec::new();
        for file in &files {
            results.push(self.write(id, file, |copier| {
                copier.update(self.gets_proofs(file), session_use)
            }));
        }
        if let Some(verified) = verified {
            results.push(self.write(id, &verified.lineage.transcript, |copier| {
                copier.ensure_proved_text(&verified.fingerprint)
            }));
        }
        if when_full == WhenFull::Evict {
            self.space.evict_to(limit, Some(incoming))?;
        }
        results.into_iter().sum()
    }

    /// Whether a session's transcript was rewritten and the vault has no copy of the new text. Such
    /// text is copied only after a proof, so this happens if the copy after an earlier proof failed
    /// or was skipped.
    pub(super) fn lacks_current_copy(
        &self,
        id: &SessionId,
        mut transcripts: Vec<SessionFile>,
    ) -> bool {
        if !self.covers(id) || self.space.is_left_out(id) {
            return false;
        }
        let Some(home) = self.homes.of_session(id) else {
            return false;
        };
        transcripts.retain(|file| is_same_home(file.agent.home(), home.home()));
        candidates(transcripts).iter().any(|file| {
            let copies = self.vault().copies_of_file(id, &file.name);
            let stamp = file.stamp();
            // A matching stamp is not enough, because new lines can have been appended to a copy
            // before the edit was noticed. A compressed file does not grow.
            let is_current = |copy: &VaultCopy| {
                Some(copy.label.stamp) == stamp
                    && (is_compressed(&file.path)
                        || !self.copies.is_outdated(&file.read_from(Some(copy))))
            };
            !copies.is_empty() && !copies.iter().any(is_current)
        })
    }

    fn files_to_copy(
        &self,
        id: &SessionId,
        transcripts: Vec<SessionFile>,
        verified: Option<&VerifiedTranscript>,
    ) -> Vec<SessionFile> {
        let is_first_copy = self.copies.of_session(id).is_empty();
        let mut files = Vec::new();
        for transcript in &transcripts {
            let agent = &transcript.agent;
            let companions = agent.layout().companions(&transcript.path).into_iter();
            files.extend(companions.filter_map(|path| SessionFile::at(agent, path)));
            // Bases are looked up only once: finding one walks the whole home, and the part of it
            // that the session uses does not grow.
            if is_first_copy
                && let Ok(lineage) =
                    Lineage::resolve(transcript.clone(), Prefer::Home, &self.copies)
            {
                files.extend(lineage.base_files().cloned());
            }
        }
        if let Some(verified) = verified {
            files.extend(verified.lineage.base_files().cloned());
        }
        files.extend(transcripts);
        files.retain(|file| !file.is_vault_copy());
        files
    }

    /// Runs `write` to copy a file that session `id` needs to the vault, under the lock of the
    /// session that owns the file. The two sessions differ if `id` is a fork that continues the
    /// file.
    fn write(
        &self,
        id: &SessionId,
        file: &SessionFile,
        write: impl FnOnce(FileCopier) -> io::Result<u64>,
    ) -> io::Result<u64> {
        let Some(owner) = file.session() else {
            return Ok(0);
        };
        let vault = self.vault();
        let _guard = self.locks.lock(&owner);
        // Coverage is checked again under the lock, as the session may have been forgotten.
        let Some(copier) = FileCopier::new(vault, file, owner).filter(|_| self.covers(id)) else {
            return Ok(0);
        };
        write(copier).map_err(|error| {
            let message = format!("{} cannot be copied: {error}", file.path.display());
            io::Error::new(error.kind(), message)
        })
    }

    /// Whether a file is a transcript that gets proofs of its own. A subagent's does not.
    fn gets_proofs(&self, file: &SessionFile) -> bool {
        let is_subagent = |id| {
            self.state
                .lock()
                .facts_of(&id)
                .is_some_and(|facts| facts.subagent_of.is_some())
        };
        file.is_transcript() && !file.session().is_some_and(is_subagent)
    }

    fn vault(&self) -> &Vault {
        self.copies.vault().get()
    }
}

/// The methods that remove copies from the vault.
impl VaultWriter {
    pub(crate) fn remove_copy(&self, file: &SessionFile) -> io::Result<()> {
        let Some(copy) = &file.vault_copy else {
            return Ok(());
        };
        let _guard = self.locks.lock(&copy.label.session);
        self.vault().remove(copy)
    }

    /// Removes the copies of the forgotten sessions among `ids` and their relatives. A copy stays
    /// if a fork that is not forgotten still continues from it.
    pub(crate) fn remove_forgotten(&self, ids: BTreeSet<SessionId>) -> io::Result<()> {
        let (forgotten, remaining): (Vec<_>, Vec<_>) = {
            let state = self.state.lock();
            let relatives = state.ledger().with_relatives(ids).into_iter();
            relatives.partition(|id| state.is_forgotten(id))
        };
        let vault = self.vault();
        let mut has_copies = false;
        for id in &forgotten {
            self.space.withdraw(id);
            // Taking the lock waits for a copy that is being written. No later write begins for a
            // forgotten session.
            drop(self.locks.lock(id));
            has_copies |= !self.copies.of_session(id).is_empty();
            vault.remove_unlabeled_files_of(id)?;
        }
        if !has_copies {
            return Ok(());
        }

        let needed = self.base_names_of(&remaining)?;
        for id in &forgotten {
            let _guard = self.locks.lock(id);
            for copy in vault.copies(id) {
                if !needed.contains(&copy.label.name) {
                    vault.remove(&copy)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the names of the earlier transcripts that these sessions continue, as forks do.
    fn base_names_of(&self, ids: &[SessionId]) -> io::Result<HashSet<String>> {
        let mut names = HashSet::new();
        for id in ids {
            let agent = self.state.lock().agent_of(id).cloned();
            let originals = agent.and_then(|agent| self.locator.transcripts(&agent, id).ok());
            for transcript in originals
                .into_iter()
                .flatten()
                .chain(self.copies.transcripts(id))
            {
                match Lineage::resolve(transcript, Prefer::Home, &self.copies) {
                    Ok(lineage) => names.extend(lineage.base_files().map(|base| base.name.clone())),
                    // The unreadable transcript may be a fork that needs any of the copies.
                    Err(refusal @ Refusal::Unreadable { .. }) => {
                        return Err(io::Error::other(refusal));
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(names)
    }
}

/// The methods that keep the vault within its size limit.
impl VaultWriter {
    /// Evicts copies until the vault is within its size limit, which may have been lowered.
    pub(super) fn enforce_limit(&self) -> io::Result<()> {
        let VaultPolicy { scope, max_size } = self.policy();
        if scope == VaultScope::Off {
            return Ok(());
        }
        self.space.evict_to(max_size.0, None)
    }

    /// Makes the vault worker retry the sessions that did not fit. Call it after freeing space.
    pub(crate) fn retry_left_out(&self) {
        self.rechecks.add(self.space.left_out());
    }

    /// Returns the notice that tells the user that the vault is full, if it is.
    pub(crate) fn full_notice(&self) -> Option<String> {
        let VaultPolicy { scope, max_size } = self.policy();
        if scope == VaultScope::Off {
            return None;
        }
        let effect = match self.space.left_out().len() {
            0 if self.vault().bytes() <= max_size.0 => return None,
            0 => "nothing new can be copied".to_owned(),
            1 => "1 session has no copy".to_owned(),
            count => format!("{count} sessions have no copy"),
        };
        Some(format!(
            "The vault is full (its limit is {}), so {effect}. Raise \"Maximum vault size\" in \
             Settings, or forget sessions that you no longer need.",
            max_size.display().si()
        ))
    }
}
