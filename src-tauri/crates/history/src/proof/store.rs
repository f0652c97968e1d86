//! Loads and stores baselines and verdicts.

use std::collections::HashMap;
use std::slice;

use smoor_core::SessionId;
use smoor_store::{ExpectedReply, ProofBaseline, ProofRecord, Store, StoreError, StoredVerdict};
use smoor_system::tasks::run_blocking;

use super::BaselineLock;
use super::examination::{RULES_VERSION, first_changed};
use crate::homes::Homes;
use crate::state::SharedScanState;

/// The stored results of proofs. Saving a result also updates what Smoor holds in memory about the
/// session's transcript and agent home.
#[derive(Debug, Clone)]
pub(crate) struct ProofStore {
    store: Store,
    state: SharedScanState,
    homes: Homes,
    baseline_lock: BaselineLock,
}

impl ProofStore {
    pub(crate) fn new(
        store: &Store,
        state: &SharedScanState,
        homes: &Homes,
        baseline_lock: &BaselineLock,
    ) -> Self {
        Self {
            store: store.clone(),
            state: state.clone(),
            homes: homes.clone(),
            baseline_lock: baseline_lock.clone(),
        }
    }

    /// Returns the lock that a scan or a proof must hold from reading what Smoor has seen of a
    /// transcript until it has saved its own result.
    pub(crate) fn baseline_lock(&self) -> &BaselineLock {
        &self.baseline_lock
    }

    /// Returns what Smoor has seen of a session's transcript before, which is empty for a new
    /// session.
    pub(crate) async fn baseline(&self, id: &SessionId) -> Result<ProofBaseline, StoreError> {
        let mut baselines = self.baselines(slice::from_ref(id)).await?;
        Ok(baselines.remove(id).unwrap_or_default())
    }

    pub(crate) async fn baselines(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, ProofBaseline>, StoreError> {
        self.store.proof_baselines(ids).await
    }

    /// Returns the stored verdicts that still hold: this version of Smoor reached them, and none of
    /// the files behind them has changed since.
    pub(crate) async fn current_verdicts(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, StoredVerdict>, StoreError> {
        let verdicts = self.store.stored_verdicts(ids).await?;
        let holds = |stored: &StoredVerdict| {
            stored.version == RULES_VERSION && first_changed(&stored.basis).is_none()
        };
        Ok(run_blocking(move || verdicts.filter(|(_, stored)| holds(stored)).collect()).await)
    }

    /// Stores the results of proofs in one transaction.
    pub(crate) async fn save(&self, records: &[ProofRecord]) -> Result<(), StoreError> {
        self.store.save_proofs(records).await?;
        for record in records {
            self.state.lock().apply_proof(record);
        }
        if records.iter().any(|record| record.home.is_some()) {
            self.homes.refresh();
        }
        Ok(())
    }

    /// Records a reply that the session's transcript must contain in every later proof.
    pub(super) async fn expect_reply(
        &self,
        id: &SessionId,
        reply: ExpectedReply,
    ) -> Result<(), StoreError> {
        self.store.expect_reply(id, &reply).await
    }
}
