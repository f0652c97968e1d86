//! Runs a proof without changing anything.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use smoor_agents::Agent;
use smoor_core::Refusal;
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_store::{ProofBaseline, SessionHome};
use smoor_system::tasks::run_blocking;

use super::baseline::after_move;
use super::examination::first_changed;
use super::selection::{SelectionInput, select};
use super::{Examination, ProofStore, VerifiedTranscript};
use crate::homes::{Homes, chosen_home, is_same_home};
use crate::not_recorded;
use crate::presence::Holders;
use crate::state::SharedScanState;
use crate::transcript::{Locator, SessionFile};
use crate::vault::VaultCopies;

/// Carries out the checks of a proof. This type neither writes a file nor stores a result.
#[derive(Debug, Clone)]
pub(crate) struct Examiner {
    state: SharedScanState,
    homes: Homes,
    holders: Holders,
    copies: VaultCopies,
    locator: Locator,
    proofs: ProofStore,
}

impl Examiner {
    pub(crate) fn new(
        state: &SharedScanState,
        homes: &Homes,
        holders: &Holders,
        copies: &VaultCopies,
        locator: &Locator,
        proofs: &ProofStore,
    ) -> Self {
        Self {
            state: state.clone(),
            homes: homes.clone(),
            holders: holders.clone(),
            copies: copies.clone(),
            locator: locator.clone(),
            proofs: proofs.clone(),
        }
    }

    /// Finds a session's files and examines them. For a restore, this also checks that no other
    /// process has the session open and that the agent can start.
    ///
    /// A problem with the conversation itself is in [`Examination::result`]. Any other refusal is
    /// returned as the error.
    pub(crate) async fn examine(&self, request: ProofRequest) -> Result<Examination, Refusal> {
        let ProofRequest { agent, id, .. } = &request;
        // This check comes first, because a file that another process is writing can look damaged.
        if is_restore(&request) {
            self.holders
                .confirm_sole_holder(agent, id, request.own_pid)
                .await?;
        }
        let baseline = self.proofs.baseline(id).await.map_err(not_recorded)?;
        let this = self.clone();
        run_blocking(move || this.find_and_examine(&request, &baseline)).await
    }

    /// Decides which of the transcripts `found` in all agent homes are current, and examines those.
    /// If the user picked a home for the restore, only the transcripts in that home count.
    pub(crate) fn examine_files(
        &self,
        request: &ProofRequest,
        found: Vec<SessionFile>,
        chosen_home: Option<Arc<dyn Agent>>,
        baseline: &ProofBaseline,
    ) -> Examination {
        let basis = found
            .iter()
            .map(|file| (file.path.clone(), file.stamp()))
            .collect();
        let location = self.locator.locate(&request.id, found, chosen_home);
        let stored_home = self.state.lock().recorded_home(&request.id).cloned();
        let home = location.home.as_ref().map(|home| SessionHome {
            left_behind: location.left_behind.clone(),
            ..SessionHome::new(request.agent.clone(), home.home().into())
        });
        let baseline = match (&stored_home, &home) {
            (Some(from), Some(to)) if from.folder != to.folder => after_move(baseline, from, to),
            _ => baseline.clone(),
        };
        let former_home = self.homes.of_session(&request.id).filter(|own| {
            home.as_ref()
                .is_some_and(|home| !is_same_home(own.home(), &home.folder))
        });

        let input = SelectionInput {
            state: &self.state,
            homes: &self.homes,
            copies: &self.copies,
            locator: &self.locator,
            request,
            baseline: &baseline,
            location: &location,
            former_home: former_home.as_ref().map(|former| former.home()),
        };
        let (result, findings) = select(&input, basis);
        Examination {
            result,
            findings,
            new_home: home.filter(|home| stored_home.as_ref() != Some(home)),
            replies: baseline.replies,
        }
    }

    fn find_and_examine(
        &self,
        request: &ProofRequest,
        baseline: &ProofBaseline,
    ) -> Result<Examination, Refusal> {
        let chosen_home = chosen_home(&self.homes, request)?;
        let found =
            self.locator
                .find_in_all_homes(&request.agent, &request.id, chosen_home.as_ref())?;
        // The check for other holders did not cover a home that the user has only just chosen.
        if let Some(home) = &chosen_home
            && request.own_pid.is_none()
        {
            let holders = home.presence().holders().unwrap_or_default();
            if let Some(holder) = holders.iter().find(|holder| holder.session == request.id) {
                return Err(holder.refusal());
            }
        }

        let examination = self.examine_files(request, found, chosen_home, baseline);
        if is_restore(request) {
            // Smoor's own process may add to the transcript, and Smoor may add to the vault.
            if request.own_pid.is_none() {
                self.check_originals_unchanged(&examination)?;
            }
            if let Ok(verified) = &examination.result {
                check_can_start(request, verified)?;
            }
        }
        Ok(examination)
    }

    fn check_originals_unchanged(&self, examination: &Examination) -> Result<(), Refusal> {
        let basis = examination.findings.basis.iter();
        let originals = basis.filter(|(path, _)| !self.copies.vault().contains(path));
        match first_changed(originals) {
            Some(path) => Err(Refusal::Changing { path: path.into() }),
            None => Ok(()),
        }
    }
}

/// Returns the folder that a session would run in. Refuses unless that folder exists.
pub fn usable_folder(request: &ProofRequest) -> Result<&Path, Refusal> {
    request
        .folder
        .as_deref()
        .filter(|folder| folder.is_absolute() && folder.is_dir())
        .ok_or_else(|| Refusal::FolderMissing {
            path: request.folder.clone(),
        })
}

pub(super) fn is_restore(request: &ProofRequest) -> bool {
    matches!(
        request.purpose,
        ProofPurpose::Run | ProofPurpose::RestoreParked
    )
}

/// Checks that the agent can resume a verified session, and would start no work by itself that the
/// user has not agreed to.
fn check_can_start(request: &ProofRequest, verified: &VerifiedTranscript) -> Result<(), Refusal> {
    let agent = &verified.lineage.transcript.agent;
    let folder = usable_folder(request)?;
    if !request.has_own_environment {
        agent.launcher().program()?;
    }
    let work = agent.verifier().pending_work_on_resume(
        &request.id,
        &verified.scheduled_work,
        folder,
        Timestamp::now(),
    )?;
    let starts_process = request.purpose != ProofPurpose::RestoreParked;
    if starts_process && !work.is_empty() && !request.consent.start_work {
        return Err(Refusal::WouldStartWork { work });
    }
    Ok(())
}
