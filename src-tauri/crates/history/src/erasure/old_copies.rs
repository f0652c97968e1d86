//! Deletes a session's *old copies*: the vault copies and set-aside files that still hold text
//! which the user has edited out of the session's files.

use std::io;
use std::path::Path;

use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{Refusal, SessionId};
use smoor_store::Store;
use smoor_system::tasks::run_blocking;

use super::old_copy_finder::{Comparison, OldCopyFinder};
use crate::homes::{Homes, is_same_home};
use crate::not_recorded;
use crate::proof::Prover;
use crate::remedies::SetAsideFolder;
use crate::state::SharedScanState;
use crate::vault::{VaultCopies, VaultWriter};

/// Counts and deletes a session's old copies, which hold text that has since been edited out of its
/// transcript. Deletion is refused whenever an old copy may be the only complete version of the
/// conversation.
#[derive(Debug, Clone)]
pub struct OldCopies {
    store: Store,
    state: SharedScanState,
    homes: Homes,
    copies: VaultCopies,
    vault: VaultWriter,
    prover: Prover,
    set_aside: SetAsideFolder,
}

impl OldCopies {
    pub(crate) fn new(
        store: &Store,
        state: &SharedScanState,
        homes: &Homes,
        copies: &VaultCopies,
        vault: &VaultWriter,
        prover: &Prover,
        set_aside: &SetAsideFolder,
    ) -> Self {
        Self {
            store: store.clone(),
            state: state.clone(),
            homes: homes.clone(),
            copies: copies.clone(),
            vault: vault.clone(),
            prover: prover.clone(),
            set_aside: set_aside.clone(),
        }
    }

    /// Returns how many of Smoor's copies hold text that was edited out of a session's files, or
    /// zero if deleting them would be refused.
    pub async fn count(&self, id: &SessionId) -> usize {
        let count = self.count_by(id, Comparison::Quick).await;
        let Some(request) = self.proof_request(id).filter(|_| count > 0) else {
            return 0;
        };
        let is_deletable = match self.prover.check(request).await {
            Ok(_) => true,
            Err(refusal) => self.allow_despite(id, refusal).await.is_ok(),
        };
        if is_deletable { count } else { 0 }
    }

    /// Prepares to delete the copies that predate an edit of a session's transcript, by accepting
    /// that edit. Refuses while the transcript is damaged or its agent home is gone.
    pub(crate) async fn prepare_deletion(&self, id: &SessionId) -> Result<(), Refusal> {
        let Some(request) = self.proof_request(id) else {
            return Ok(());
        };
        // The proof also copies the current text into the vault.
        let Err(refusal) = self.prover.prove(request.clone()).await else {
            return Ok(());
        };
        let is_edited = matches!(refusal, Refusal::Truncated { .. });
        self.allow_despite(id, refusal).await?;
        if is_edited && self.count_by(id, Comparison::Full).await > 0 {
            self.prover.accept_edit(request).await?;
        }
        Ok(())
    }

    /// Scrubs the text that was edited out of a session from the database's files, and then deletes
    /// the copies that hold it. Call it after the session's files have been scanned, indexed and
    /// copied again.
    pub(crate) async fn finish_deletion(&self, id: &SessionId) -> Result<(), Refusal> {
        let ids: Vec<SessionId> = self.state.lock().with_subagents(id).into_iter().collect();
        self.store
            .scrub_old_text(&ids)
            .await
            .map_err(not_recorded)?;
        // The transcript may have changed while the databases were being rewritten.
        self.prepare_deletion(id).await?;

        let (this, session) = (self.clone(), id.clone());
        let deleted = run_blocking(move || this.delete_files(&session)).await;
        self.vault.recheck(id);
        self.vault.retry_left_out();
        deleted
    }

    fn delete_files(&self, id: &SessionId) -> Result<(), Refusal> {
        let not_deleted = |path: &Path, error: io::Error| Refusal::NotWritten {
            path: path.into(),
            cause: error.to_string(),
        };
        let old = self.finder().find(id, Comparison::Full);
        for copy in &old.in_vault {
            self.vault
                .remove_copy(copy)
                .map_err(|error| not_deleted(copy.read_path(), error))?;
        }
        for file in &old.set_aside {
            self.set_aside
                .remove(file)
                .map_err(|error| not_deleted(file, error))?;
        }
        Ok(())
    }

    async fn count_by(&self, id: &SessionId, comparison: Comparison) -> usize {
        let (this, id) = (self.clone(), id.clone());
        let old = run_blocking(move || this.finder().find(&id, comparison)).await;
        old.in_vault.len() + old.set_aside.len()
    }

    /// Decides whether the copies that predate an edit of a session may be deleted, although the
    /// session's proof ended in `refusal`.
    async fn allow_despite(&self, id: &SessionId, refusal: Refusal) -> Result<(), Refusal> {
        let (this, id) = (self.clone(), id.clone());
        run_blocking(move || {
            if !this.permits_deletion(&id, &refusal) {
                return Err(refusal);
            }
            if this.was_last_seen_damaged(&id) {
                return Err(Refusal::Unsupported(
                    "The transcript was damaged when Smoor last saw it, so an old copy may be \
                     the only complete version. Restore the session from the vault, or forget \
                     the session to delete all of its text."
                        .to_owned(),
                ));
            }
            Ok(())
        })
        .await
    }

    /// Whether a session's old copies may be deleted although its proof failed with this refusal.
    /// They may only if the refusal leaves no doubt that the current transcript has the text to
    /// keep.
    fn permits_deletion(&self, id: &SessionId, refusal: &Refusal) -> bool {
        let is_in_vault = |path: &Path| self.copies.vault().contains(path);
        let is_in_own_home = |path: &Path| {
            self.homes.of_session(id).is_some_and(|own| {
                path.ancestors()
                    .any(|folder| is_same_home(folder, own.home()))
            })
        };
        match refusal {
            Refusal::Damaged { path, .. } | Refusal::Empty { path, .. } => is_in_vault(path),
            Refusal::Truncated { path, .. } => is_in_vault(path) || is_in_own_home(path),
            Refusal::OutdatedCopy { .. } | Refusal::ReplyLost { .. } | Refusal::Missing { .. } => {
                true
            }
            _ => false,
        }
    }

    /// Whether a copy of a transcript is outdated because of damage and not because of an edit.
    fn was_last_seen_damaged(&self, id: &SessionId) -> bool {
        self.copies.transcripts(id).iter().any(|copy| {
            let was_damaged = self.state.lock().was_seen_damaged(&copy.name);
            was_damaged && self.copies.is_outdated(copy)
        })
    }

    fn proof_request(&self, id: &SessionId) -> Option<ProofRequest> {
        let agent = self.state.lock().agent_of(id)?.clone();
        Some(ProofRequest::new(id.clone(), agent, ProofPurpose::Inform))
    }

    fn finder(&self) -> OldCopyFinder<'_> {
        OldCopyFinder {
            state: &self.state,
            homes: &self.homes,
            copies: &self.copies,
            set_aside: &self.set_aside,
        }
    }
}
