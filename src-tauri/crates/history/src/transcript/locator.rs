//! Decides which of an agent's homes has a session, and in which file.
//!
//! Copying a home leaves a session's transcript in two homes. The transcript that contains all of
//! the other's text counts. Of two equal transcripts, the one in a configured home counts. The user
//! has to choose between transcripts that have diverged, and between equal transcripts in two
//! configured homes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_agents::Agent;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::FileStamp;

use super::{SessionFile, candidates, single_transcript, unreadable};
use crate::homes::Homes;
use crate::state::SharedScanState;
use crate::vault::VaultCopies;

/// Finds a session's transcripts in the agents' homes.
#[derive(Debug, Clone)]
pub(crate) struct Locator {
    homes: Homes,
    copies: VaultCopies,
    state: SharedScanState,
}

/// Where a session's transcripts are.
pub(crate) struct SessionLocation {
    /// The home to resume the session in, which need not exist. `None` if Smoor knows of no home.
    pub home: Option<Arc<dyn Agent>>,
    /// The session's transcripts, without outdated ones. They are in several homes only if the user
    /// has to choose a home.
    pub transcripts: Vec<SessionFile>,
    /// The session's outdated transcripts in other agent homes, each with the length and change
    /// time that it had when it was found outdated.
    pub left_behind: Vec<(PathBuf, FileStamp)>,
}

impl Locator {
    pub(crate) fn new(homes: &Homes, copies: &VaultCopies, state: &SharedScanState) -> Self {
        Self {
            homes: homes.clone(),
            copies: copies.clone(),
            state: state.clone(),
        }
    }

    /// Returns the one file that a running or starting agent uses for a session.
    pub(crate) fn current_transcript(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<SessionFile, Refusal> {
        single_transcript(self.transcripts(agent, id)?)?
            .ok_or_else(|| self.missing_while_running(agent, id))
    }

    /// Returns a session's transcripts, without the outdated ones in other homes.
    pub(crate) fn transcripts(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<Vec<SessionFile>, Refusal> {
        let found = self.find_in_all_homes(agent, id, None)?;
        Ok(self.locate(id, found, None).transcripts)
    }

    /// Returns a session's transcripts in every known agent home, and in the home that the user
    /// chose for a restore, if any.
    pub(crate) fn find_in_all_homes(
        &self,
        agent: &AgentId,
        id: &SessionId,
        chosen_home: Option<&Arc<dyn Agent>>,
    ) -> Result<Vec<SessionFile>, Refusal> {
        // An unknown agent is refused.
        self.homes.agents().get(agent)?;
        let mut homes = self.homes.to_search(agent, id);
        if let Some(chosen) = chosen_home
            && homes.iter().all(|known| known.home() != chosen.home())
        {
            homes.push(chosen.clone());
        }
        let own = chosen_home.cloned().or_else(|| self.homes.of_session(id));

        let mut found = Vec::new();
        for home in &homes {
            match home.layout().transcripts(id) {
                Ok(paths) => found.extend(
                    paths
                        .into_iter()
                        .filter_map(|path| SessionFile::at(home, path)),
                ),
                // The scan reports an unreadable home, which must not block other homes' sessions.
                Err(_) if own.as_ref().is_some_and(|own| own.home() != home.home()) => {}
                Err(error) => return Err(unreadable(home.home())(error)),
            }
        }
        // Opening a named pipe would never return.
        found.retain(|transcript| transcript.path.is_file());
        Ok(found)
    }

    /// Decides which of a session's transcripts in different agent homes are current, and therefore
    /// which home the session is in.
    pub(crate) fn locate(
        &self,
        id: &SessionId,
        found: Vec<SessionFile>,
        chosen_home: Option<Arc<dyn Agent>>,
    ) -> SessionLocation {
        let is_chosen = chosen_home.is_some();
        let own = chosen_home.or_else(|| self.homes.of_session(id));
        let own_folder = own.as_ref().map(|own| own.home());
        let is_only_in_own_home = found
            .iter()
            .all(|file| Some(file.agent.home()) == own_folder);
        let homes = if is_chosen || is_only_in_own_home {
            own_folder.map(Path::to_owned).into_iter().collect()
        } else {
            self.homes_that_count(id, own.as_deref(), &found)
        };
        let (transcripts, outdated): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|file| homes.iter().any(|home| home == file.agent.home()));

        let mut left_behind: Vec<(PathBuf, FileStamp)> = outdated
            .into_iter()
            .filter_map(|file| file.stamp().map(|stamp| (file.path, stamp)))
            .collect();
        // Earlier entries stay: a home with no sessions left is no longer searched, but the user
        // may configure it again.
        for (path, stamp) in self.recorded_left_behind(id) {
            let counts = transcripts.iter().any(|file| file.path == path);
            if !counts && left_behind.iter().all(|(known, _)| *known != path) {
                left_behind.push((path, stamp));
            }
        }
        SessionLocation {
            home: transcripts.first().map(|file| file.agent.clone()).or(own),
            transcripts,
            left_behind,
        }
    }

    /// Returns the refusal for a session that has neither a transcript nor a usable vault copy.
    pub(crate) fn missing_everywhere(&self, agent: &AgentId, id: &SessionId) -> Refusal {
        self.missing(agent, id, self.copies.why_no_copy(id))
    }

    /// Returns the refusal for a session that lacks a transcript while its agent runs or starts.
    pub(crate) fn missing_while_running(&self, agent: &AgentId, id: &SessionId) -> Refusal {
        let vault = "the vault's copy cannot be used while the agent is running";
        self.missing(agent, id, vault.to_owned())
    }

    /// Returns the refusal for a session whose transcript is missing. The clause `vault` says why
    /// the vault is of no help.
    fn missing(&self, agent: &AgentId, id: &SessionId, vault: String) -> Refusal {
        let home = match self.homes.of_session(id) {
            Some(own) => Ok(own),
            None => self.homes.agents().get(agent).cloned(),
        };
        match home {
            Ok(home) => Refusal::Missing {
                searched: home.home().into(),
                vault,
            },
            Err(refusal) => refusal,
        }
    }

    /// Decides which agent homes hold the session's current transcript, when transcripts were found
    /// outside its `own` home. This module's documentation has the rules.
    fn homes_that_count(
        &self,
        id: &SessionId,
        own: Option<&dyn Agent>,
        found: &[SessionFile],
    ) -> Vec<PathBuf> {
        let agents = self.homes.agents();
        let is_own = |file: &SessionFile| own.is_some_and(|own| own.home() == file.agent.home());
        let is_configured = |file: &SessionFile| agents.is_configured(&*file.agent);

        let mut contenders = latest_in_each_home(found);
        if let Some(own) = own {
            self.remove_outdated(id, own, &mut contenders);
        }
        contenders.sort_by_key(|file| (!is_configured(file), !is_own(file), file.path.clone()));

        let mut winners: Vec<SessionFile> = Vec::new();
        for file in contenders {
            let loses_to = |winner: &SessionFile| {
                is_contained_in(&file, winner)
                    && !(is_configured(&file) && is_contained_in(winner, &file))
            };
            if !winners.iter().any(loses_to) {
                winners.retain(|winner| {
                    !is_contained_in(winner, &file) || is_contained_in(&file, winner)
                });
                winners.push(file);
            }
        }
        winners
            .iter()
            .map(|file| file.agent.home().into())
            .collect()
    }

    /// Removes the transcripts in other homes that are known to be outdated. They must not draw the
    /// session away from its `own` home, even while that home is gone.
    fn remove_outdated(&self, id: &SessionId, own: &dyn Agent, transcripts: &mut Vec<SessionFile>) {
        let is_own = |file: &SessionFile| own.home() == file.agent.home();
        let has_own = transcripts.iter().any(is_own);
        let vault_copy = if has_own {
            None
        } else {
            self.copies.transcripts(id).into_iter().next()
        };
        // If the own home exists and the session is neither there nor in the vault, an outdated
        // transcript is all that is left.
        if !has_own && vault_copy.is_none() && own.home().is_dir() {
            return;
        }

        let left_behind = self.recorded_left_behind(id);
        let was_left_behind = |file: &SessionFile| {
            let stamp = file.stamp();
            left_behind
                .iter()
                .any(|(path, recorded)| *path == file.path && Some(*recorded) == stamp)
        };
        let is_behind_vault = |file: &SessionFile| {
            vault_copy
                .as_ref()
                .is_some_and(|copy| is_contained_in(file, copy) && !is_contained_in(copy, file))
        };
        transcripts
            .retain(|file| is_own(file) || !(was_left_behind(file) || is_behind_vault(file)));
    }

    fn recorded_left_behind(&self, id: &SessionId) -> Vec<(PathBuf, FileStamp)> {
        self.state
            .lock()
            .home_of(id)
            .map(|home| home.left_behind.clone())
            .unwrap_or_default()
    }
}

/// Returns each home's latest transcript. A link to a transcript in another home is left out,
/// because it is no second transcript and must not move the session.
fn latest_in_each_home(found: &[SessionFile]) -> Vec<SessionFile> {
    let latest_in = |home: &Path| {
        let in_home = found.iter().filter(|file| file.agent.home() == home);
        candidates(in_home.cloned().collect()).pop()
    };
    let homes: HashSet<&Path> = found.iter().map(|file| file.agent.home()).collect();
    let latest: Vec<SessionFile> = homes.into_iter().filter_map(latest_in).collect();
    latest
        .iter()
        .filter(|file| !latest.iter().any(|other| is_link_to(file, other)))
        .cloned()
        .collect()
}

/// Whether `link` resolves to the same file as `target`, and that file is really in `target`'s home
/// and not in `link`'s.
fn is_link_to(link: &SessionFile, target: &SessionFile) -> bool {
    let Ok(real_path) = link.path.canonicalize() else {
        return false;
    };
    let is_in_home_of = |file: &SessionFile| {
        let home = file.agent.home().canonicalize();
        home.is_ok_and(|home| real_path.starts_with(home))
    };
    target
        .path
        .canonicalize()
        .is_ok_and(|path| path == real_path)
        && is_in_home_of(target)
        && !is_in_home_of(link)
}

/// Whether `other` holds the same conversation as `transcript`, or a continuation of it.
fn is_contained_in(transcript: &SessionFile, other: &SessionFile) -> bool {
    transcript.name < other.name
        || (transcript.name == other.name && transcript.is_prefix_of(other))
}
