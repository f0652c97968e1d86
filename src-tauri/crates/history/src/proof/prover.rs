//! Runs the proofs that the engine asks for, and acts on their results.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_agents::Agent;
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{AgentId, Refusal, SessionId, Verdict, Verified};
use smoor_store::{ExpectedReply, FileVersion, FurthestUpdate, ProofRecord, StoreError};
use smoor_system::tasks::run_blocking;

use super::examiner::is_restore;
use super::replies::wait_until_saved;
use super::{Examination, Examiner, ProofStore, VerifiedTranscript};
use crate::not_recorded;
use crate::remedies::PutBack;
use crate::transcript::{Locator, SessionFile};
use crate::vault::{SessionUse, VaultWriter, WhenFull};

/// Proves sessions on request, and makes sure that an agent opens the very file that was proved.
#[derive(Debug, Clone)]
pub struct Prover {
    examiner: Examiner,
    proofs: ProofStore,
    locator: Locator,
    vault: VaultWriter,
    put_back: PutBack,
    /// The transcript that each session's last restore proved. No other lock is taken while this
    /// lock is held.
    proved_files: Arc<Mutex<HashMap<SessionId, SessionFile>>>,
}

/// The transcript that a restore has proved, and so the only one that the agent may open for the
/// session.
#[derive(Debug)]
pub struct ProvedTranscript {
    /// The agent in the home that has the transcript.
    pub agent: Arc<dyn Agent>,
    pub path: PathBuf,
}

/// The methods that prove a session.
impl Prover {
    pub(crate) fn new(
        examiner: &Examiner,
        proofs: &ProofStore,
        locator: &Locator,
        vault: &VaultWriter,
        put_back: PutBack,
    ) -> Self {
        Self {
            examiner: examiner.clone(),
            proofs: proofs.clone(),
            locator: locator.clone(),
            vault: vault.clone(),
            put_back,
            proved_files: Arc::default(),
        }
    }

    /// Proves a session from its current bytes, and changes nothing.
    pub async fn check(&self, request: ProofRequest) -> Result<Verified, Refusal> {
        self.wait_for_expected_replies(&request)
            .await
            .map_err(not_recorded)?;
        Ok(self.examiner.examine(request).await?.result?.details)
    }

    /// Proves a session and acts on the result. For a restore, missing files are put back from the
    /// vault. For any other purpose, the vault is brought up to date. After a success, later proofs
    /// require the transcript to begin with the bytes that were proved.
    pub async fn prove(&self, request: ProofRequest) -> Result<Verified, Refusal> {
        if is_restore(&request) {
            self.prove_for_restore(request).await
        } else {
            self.prove_and_copy(request).await
        }
    }

    /// Returns the verdicts of earlier proofs, for the sessions whose files have not changed since.
    pub async fn cached_verdicts(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, Verdict>, StoreError> {
        let verdicts = self.proofs.current_verdicts(ids).await?.into_iter();
        Ok(verdicts.map(|(id, stored)| (id, stored.verdict)).collect())
    }

    /// Accepts a transcript that was shortened or edited as the version that later proofs compare
    /// with, without restoring its session.
    pub(crate) async fn accept_edit(&self, mut request: ProofRequest) -> Result<(), Refusal> {
        request.consent.accept = true;
        let mut record = ProofRecord::new(request.id.clone());
        let verified = self.examiner.examine(request).await?.result?;
        if verified.is_original() {
            record.version = current_version(&verified.lineage.transcript).await;
        }
        record.fingerprint = Some(verified.fingerprint);
        record.furthest = FurthestUpdate::Reset;
        let _exclusive = self.proofs.baseline_lock().exclusive().await;
        self.proofs.save(&[record]).await.map_err(not_recorded)
    }

    async fn prove_for_restore(&self, request: ProofRequest) -> Result<Verified, Refusal> {
        let id = &request.id;
        let examination = self.examiner.examine(request.clone()).await?;
        let mut verified = examination.result?;
        let transcript = self.put_files_back(&request, &mut verified).await?;

        let resets_baseline =
            !verified.matches_baseline() || verified.was_migrated || request.consent.from_vault;
        let mut record = ProofRecord {
            fingerprint: Some(verified.fingerprint),
            home: examination.new_home,
            settled_replies: examination.replies,
            ..ProofRecord::new(id.clone())
        };
        let _exclusive = if resets_baseline {
            record.furthest = FurthestUpdate::Reset;
            record.version = current_version(&transcript).await;
            Some(self.proofs.baseline_lock().exclusive().await)
        } else {
            None
        };
        self.proofs.save(&[record]).await.map_err(not_recorded)?;
        self.vault.mark_hosted(id).await.map_err(not_recorded)?;
        if resets_baseline {
            self.vault.recheck(id);
        }
        self.proved_files.lock().insert(id.clone(), transcript);
        Ok(verified.details)
    }

    /// Copies the files that the session's home lacks back from the vault, and adds notes about
    /// them to `verified`. Returns the transcript in the home.
    async fn put_files_back(
        &self,
        request: &ProofRequest,
        verified: &mut VerifiedTranscript,
    ) -> Result<SessionFile, Refusal> {
        let VerifiedTranscript {
            lineage, details, ..
        } = verified;
        if !details.is_in_vault {
            let home = &lineage.transcript.agent;
            details
                .notes
                .extend(self.put_back.expired_companions(request, home).await?);
            return Ok(lineage.transcript.clone());
        }
        details
            .notes
            .extend(self.put_back.conversation(request, lineage).await?);
        details.is_in_vault = false;

        // Only the bytes that the agent will read count, and they must be those that were proved.
        let mut recheck = request.clone();
        recheck.consent.accept = true;
        recheck.consent.from_vault = false;
        let in_home = self.examiner.examine(recheck).await?.result?;
        let transcript = in_home.lineage.transcript;
        if in_home.fingerprint != verified.fingerprint || in_home.details.is_in_vault {
            return Err(Refusal::Changing {
                path: transcript.path,
            });
        }
        Ok(transcript)
    }

    /// Proves a session that is not being restored, stores the result, and updates the vault.
    async fn prove_and_copy(&self, request: ProofRequest) -> Result<Verified, Refusal> {
        let id = request.id.clone();
        let is_stop = request.purpose == ProofPurpose::Stop;
        if is_stop {
            self.vault.mark_hosted(&id).await.map_err(not_recorded)?;
        }
        let has_last_reply = self
            .wait_for_last_reply(&request)
            .await
            .map_err(not_recorded)?;

        let baseline_guard = self.proofs.baseline_lock().shared().await;
        let examination = self.examiner.examine(request).await?;
        let mut record = examination.to_record(id.clone());
        // A refused stop has not looked for remedies, so its verdict is not fit to be shown later.
        if is_stop && examination.result.is_err() {
            record.verdict = None;
        }
        let saved = self.proofs.save(&[record]).await;
        drop(baseline_guard);

        let vault = self.vault.clone();
        let result = run_blocking(move || {
            copy_to_vault(&vault, &id, &examination);
            examination.result
        })
        .await;
        saved.map_err(not_recorded)?;
        match result {
            // The reply is not lost yet while the session's process is still running.
            Err(Refusal::ReplyLost { .. }) if is_stop => Err(Refusal::ReplyNotSaved),
            Ok(_) if !has_last_reply => Err(Refusal::ReplyNotSaved),
            result => result.map(|verified| verified.details),
        }
    }
}

/// The methods that track which of the agent's replies a transcript must contain.
impl Prover {
    /// Stores the marker of a session's latest reply: strings that one line of its transcript must
    /// contain. Every later proof requires that line.
    pub async fn expect_reply(
        &self,
        id: &SessionId,
        marker: Vec<String>,
    ) -> Result<(), StoreError> {
        if marker.is_empty() {
            return Ok(());
        }
        self.proofs
            .expect_reply(
                id,
                ExpectedReply {
                    marker,
                    is_missing: false,
                },
            )
            .await
    }

    /// Waits for a running agent to save its last reply. If the request names that reply and it is
    /// never saved, the reply is stored as missing and the result is false.
    async fn wait_for_last_reply(&self, request: &ProofRequest) -> Result<bool, StoreError> {
        if request.last_reply.is_empty() {
            self.wait_for_expected_replies(request).await?;
            return Ok(true);
        }
        let is_saved = wait_until_saved(&self.locator, request, &request.last_reply).await;
        if !is_saved {
            let reply = ExpectedReply {
                marker: request.last_reply.clone(),
                is_missing: true,
            };
            self.proofs.expect_reply(&request.id, reply).await?;
        }
        Ok(is_saved)
    }

    /// Gives a running agent time to save the replies that are not already known to be missing.
    async fn wait_for_expected_replies(&self, request: &ProofRequest) -> Result<(), StoreError> {
        if request.own_pid.is_none() {
            return Ok(());
        }
        for reply in self.proofs.baseline(&request.id).await?.replies {
            if !reply.is_missing {
                wait_until_saved(&self.locator, request, &reply.marker).await;
            }
        }
        Ok(())
    }
}

/// The methods that check a transcript just before and after an agent opens it.
impl Prover {
    /// Returns the transcript that the agent would resume. Refuses if that is no longer the file
    /// that the session's restore proved.
    pub async fn proved_transcript(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<ProvedTranscript, Refusal> {
        let SessionFile { agent, path, .. } = self.find_proved_file(agent, id).await?;
        Ok(ProvedTranscript { agent, path })
    }

    /// Checks that a session's transcript was not cut or replaced between its proof and the moment
    /// when the agent read it. A session that was never proved passes.
    pub async fn confirm_unchanged(&self, agent: &AgentId, id: &SessionId) -> Result<(), Refusal> {
        let baseline = self.proofs.baseline(id).await.map_err(not_recorded)?;
        let Some(proved) = baseline.fingerprint else {
            return Ok(());
        };
        let transcript = self.find_proved_file(agent, id).await?;
        run_blocking(
            move || match transcript.starts_with_hash(proved.length, &proved.hash) {
                Ok(true) => Ok(()),
                Ok(false) | Err(_) => Err(Refusal::Changing {
                    path: transcript.path,
                }),
            },
        )
        .await
    }

    async fn find_proved_file(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<SessionFile, Refusal> {
        let (locator, proved_files) = (self.locator.clone(), self.proved_files.clone());
        let (agent, id) = (agent.clone(), id.clone());
        run_blocking(move || {
            let current = locator.current_transcript(&agent, &id)?;
            let proved = proved_files.lock().get(&id).cloned();
            match proved {
                Some(proved) if !is_same_transcript(&proved, &current) => {
                    Err(Refusal::Changing { path: proved.path })
                }
                _ => Ok(current),
            }
        })
        .await
    }
}

/// Whether `current` is the `proved` file. An agent can unarchive or decompress a transcript as it
/// opens the transcript, which changes the path.
fn is_same_transcript(proved: &SessionFile, current: &SessionFile) -> bool {
    proved.path == current.path
        || (proved.agent.home() == current.agent.home()
            && proved.name == current.name
            && (!proved.path.exists() || proved.path.with_extension("") == current.path))
}

async fn current_version(original: &SessionFile) -> Option<FileVersion> {
    let original = original.clone();
    run_blocking(move || original.version()).await
}

/// Copies a session into the vault after its proof. A failure does not fail the proof: the
/// background vault worker reports it to the user.
fn copy_to_vault(vault: &VaultWriter, id: &SessionId, examination: &Examination) {
    let transcripts = examination
        .attempted_original()
        .into_iter()
        .cloned()
        .collect();
    let verified = examination.original_to_copy();
    let copied = vault.copy_session(
        id,
        transcripts,
        verified,
        SessionUse::Closed,
        WhenFull::Defer,
    );
    if let Err(error) = copied {
        tracing::warn!(session = %id, %error, "could not update the vault");
    }
}
