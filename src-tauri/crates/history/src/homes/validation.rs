//! Validates the home that the user chooses for a session whose own home is gone.

use std::sync::Arc;

use smoor_agents::{Agent, Agents};
use smoor_core::Refusal;
use smoor_core::board::ProofRequest;
use walkdir::WalkDir;

use super::Homes;

/// How many folder levels deep to look for a transcript in an agent's history folder.
const MAX_TRANSCRIPT_DEPTH: usize = 4;

/// Returns the agent home that the user chose to restore a session in, if any. Refuses a home that
/// cannot be used, and any other home while the session's own home exists.
pub(crate) fn chosen_home(
    homes: &Homes,
    request: &ProofRequest,
) -> Result<Option<Arc<dyn Agent>>, Refusal> {
    let Some(folder) = &request.home else {
        return Ok(None);
    };
    let agents = homes.agents();
    let is_valid_path = folder.is_absolute() && folder.to_str().is_some();
    let chosen = agents
        .in_home(&request.agent, folder)
        .filter(|home| is_valid_path && !homes.is_gone(&**home))
        .ok_or_else(|| Refusal::HomeMissing {
            home: folder.clone(),
        })?;

    match homes.of_session(&request.id) {
        Some(own) if own.home() == chosen.home() => {}
        // `is_gone` would not do here: the primary home never counts as gone, but it can be moved.
        Some(own) if own.home().is_dir() => {
            return Err(Refusal::Unsupported(format!(
                "This session's agent home, {}, still exists. Restore the session without \
                 choosing another home.",
                own.home().display()
            )));
        }
        _ => check_is_home(&agents, &*chosen)?,
    }
    Ok(Some(chosen))
}

/// Refuses a folder that is not a home of the agent. A mistake would last, because a session stays
/// in the home that it is put in.
fn check_is_home(agents: &Agents, chosen: &dyn Agent) -> Result<(), Refusal> {
    if agents.is_configured(chosen) {
        return Ok(());
    }
    // The parent folder of a home can look like a home itself, as `~` does if it has a
    // `.claude.json` and a `projects` folder.
    let info = chosen.info();
    let inner_folder = chosen.home().join(format!(".{}", info.id));
    let inner = agents
        .in_home(&info.id, &inner_folder)
        .filter(|inner| agents.is_configured(&**inner) || has_been_used(&**inner));
    if inner.is_none() && has_been_used(chosen) {
        return Ok(());
    }
    Err(Refusal::NotAHome {
        agent: info.name.to_string(),
        folder: chosen.home().into(),
        inner: inner.map(|inner| inner.home().into()),
    })
}

/// Whether the agent has been signed in to, or has saved a conversation, in this home.
fn has_been_used(home: &dyn Agent) -> bool {
    let layout = home.layout();
    let has_marker = layout
        .home_markers()
        .iter()
        .any(|name| home.home().join(name).is_file());
    has_marker
        || layout
            .history_roots()
            .iter()
            .flat_map(|root| WalkDir::new(root).max_depth(MAX_TRANSCRIPT_DEPTH))
            .flatten()
            .any(|entry| layout.is_transcript(entry.path()))
}
