//! Builds the commands that start an agent, and checks what the agent opened once it has started.
//!
//! A resumed session always runs in the home that has its transcript, and on the very file that
//! its proof verified.

use std::path::Path;
use std::process::Command;

use smoor_agents::{Agent, Codec, Environment, TerminalContext, TerminalPlan};
use smoor_core::agent::{Launch, Opening};
use smoor_core::board::ProofRequest;
use smoor_core::catalog::Catalog;
use smoor_core::session::Preferences;
use smoor_core::{AgentId, Refusal};
use smoor_history::{History, not_recorded, usable_folder};
use smoor_store::Store;
use smoor_system::tasks::run_blocking;

/// Returns the command that runs a chat session, and the codec that translates between Smoor's
/// commands and events and the agent's protocol.
pub(crate) async fn host_command(
    history: &History,
    launch: Launch,
    environment: Environment,
) -> Result<(Command, Box<dyn Codec>), Refusal> {
    prepare(history, launch, move |agent, launch, transcript| {
        agent.launcher().host(launch, transcript, &environment)
    })
    .await
}

/// Returns the commands that run a terminal session, and the codec that talks to them.
pub(crate) async fn terminal_plan(
    history: &History,
    launch: Launch,
    context: TerminalContext,
) -> Result<TerminalPlan, Refusal> {
    prepare(history, launch, move |agent, launch, transcript| {
        agent.terminal().host(launch, transcript, &context)
    })
    .await
}

/// Calls `build` on a blocking thread, with the agent in whose home the session runs and, for a
/// resume, with the transcript that was proved.
async fn prepare<T: Send + 'static>(
    history: &History,
    launch: Launch,
    build: impl FnOnce(&dyn Agent, &Launch, Option<&Path>) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    match launch.opening {
        Opening::New => {
            let agent = history.homes().for_launch(&launch.agent, &launch.id)?;
            run_blocking(move || {
                // A new session has no proof, and may have waited long for its slot.
                if !launch.folder.is_dir() {
                    let path = Some(launch.folder);
                    return Err(Refusal::FolderMissing { path });
                }
                build(&*agent, &launch, None)
            })
            .await
        }
        Opening::Resume { .. } => {
            let prover = history.prover();
            let transcript = prover.proved_transcript(&launch.agent, &launch.id).await?;
            run_blocking(move || build(&*transcript.agent, &launch, Some(&transcript.path))).await
        }
    }
}

/// Returns the command that resumes a proved session in the agent's own terminal UI.
pub(crate) async fn terminal_command(
    history: &History,
    subject: ProofRequest,
    preferences: Preferences,
) -> Result<Command, Refusal> {
    let prover = history.prover();
    let transcript = prover
        .proved_transcript(&subject.agent, &subject.id)
        .await?;
    run_blocking(move || {
        transcript.agent.launcher().prepare_terminal(
            &subject.id,
            &transcript.path,
            usable_folder(&subject)?,
            preferences.permission_mode.as_deref(),
            &preferences.terminal_options,
        )
    })
    .await
}

/// Records a session that has just started as hosted. Checks that process `pid` alone has the
/// conversation open, and that the transcript was not cut or replaced after its proof.
pub(crate) async fn confirm_opened(
    history: &History,
    launch: &Launch,
    pid: u32,
) -> Result<(), Refusal> {
    let Launch { agent, id, .. } = launch;
    if matches!(launch.opening, Opening::New) {
        let home = history.homes().for_launch(agent, id)?;
        let recorded = history.homes().record(id, &*home).await;
        recorded.map_err(not_recorded)?;
    }
    let holders = history.holders();
    holders.confirm_sole_holder(agent, id, Some(pid)).await?;
    let marked = history.vault().mark_hosted(id).await;
    marked.map_err(not_recorded)?;
    history.prover().confirm_unchanged(agent, id).await
}

/// Returns the models and commands that an agent last reported. The agent is started to ask for
/// them only if it has never run under Smoor.
pub(crate) async fn catalog(
    history: &History,
    store: &Store,
    agent: &AgentId,
    folder: &Path,
) -> Result<Catalog, Refusal> {
    if let Some(stored) = store.catalog(agent, folder).await.map_err(not_recorded)? {
        return Ok(stored);
    }
    let home = history.agents().get(agent)?.clone();
    let catalog = run_blocking(move || home.launcher().catalog()).await?;
    store
        .save_catalog(agent, Path::new(""), &catalog)
        .await
        .map_err(not_recorded)?;
    Ok(catalog)
}
