//! Remembers the agent home that each session was found in. A home stays in use for as long as it has
//! sessions, even after the environment and the settings have stopped naming it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_agents::Agent;
use smoor_core::board::ProofRequest;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::{SessionHome, StoreError};
use walkdir::WalkDir;

use crate::{History, off_the_workers};

/// Whether two paths name one home. A home that is gone equals only its own path.
pub(crate) fn is_same_home(first: &Path, second: &Path) -> bool {
    first == second
        || first
            .canonicalize()
            .is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}

/// How far below a history root a transcript can lie.
const TRANSCRIPT_DEPTH: usize = 4;

/// Whether the agent has been signed in or used in this home.
fn shows_use(home: &dyn Agent) -> bool {
    let roots = home.layout().history_roots();
    let mut files = roots
        .iter()
        .flat_map(|root| WalkDir::new(root).max_depth(TRANSCRIPT_DEPTH))
        .flatten();
    home.layout()
        .home_markers()
        .iter()
        .any(|name| home.home().join(name).is_file())
        || files.any(|file| home.layout().is_transcript(file.path()))
}

impl History {
    /// The agent in the home that a session belongs to. That home need not exist any more.
    pub(crate) fn own_home(&self, id: &SessionId) -> Option<Arc<dyn Agent>> {
        let stored = self.books().home_of(id).cloned();
        let home = stored.or_else(|| self.home_in_vault(id))?;
        self.agents().in_home(&home.agent, &home.folder)
    }

    /// The known homes of an agent, and the session's own home if that is not among them.
    pub(crate) fn homes_for(&self, agent: &AgentId, id: &SessionId) -> Vec<Arc<dyn Agent>> {
        let mut homes = self.of_agent(agent);
        let own = self
            .own_home(id)
            .filter(|own| homes.iter().all(|known| known.home() != own.home()));
        homes.extend(own);
        homes
    }

    pub fn of_agent(&self, id: &AgentId) -> Vec<Arc<dyn Agent>> {
        self.agents()
            .iter()
            .filter(|agent| agent.info().id == *id)
            .cloned()
            .collect()
    }

    /// The home where new sessions go never counts as gone, because the agent creates that folder by itself.
    pub(crate) fn is_gone(&self, home: &dyn Agent) -> bool {
        !home.home().is_dir()
            && !self
                .agents()
                .get(&home.info().id)
                .is_ok_and(|main| main.home() == home.home())
    }

    /// The home that the user has chosen for a session, if they have chosen one and it can be used.
    pub(crate) fn chosen_home(
        &self,
        subject: &ProofRequest,
    ) -> Result<Option<Arc<dyn Agent>>, Refusal> {
        let Some(folder) = &subject.home else {
            return Ok(None);
        };
        let chosen = self.agents().in_home(&subject.agent, folder);
        let chosen = chosen.filter(|home| {
            folder.is_absolute() && folder.to_str().is_some() && !self.is_gone(&**home)
        });
        let chosen = chosen.ok_or_else(|| Refusal::HomeMissing {
            home: folder.clone(),
        })?;
        // The usual home can have been moved away, though it never counts as gone.
        match self
            .own_home(&subject.id)
            .filter(|own| own.home() != chosen.home() && own.home().is_dir())
        {
            Some(own) => Err(Refusal::Unsupported(format!(
                "This session's agent home, {}, still exists. Restore the session without choosing another home.",
                own.home().display()
            ))),
            None => self
                .check_is_home(&subject.id, &*chosen)
                .map(|()| Some(chosen)),
        }
    }

    /// Refuses a folder that is not a home of the agent, because a session stays in the home that it is put in.
    fn check_is_home(&self, id: &SessionId, chosen: &dyn Agent) -> Result<(), Refusal> {
        let (agents, info) = (self.agents(), chosen.info());
        if agents.is_configured(chosen)
            || self
                .own_home(id)
                .is_some_and(|own| own.home() == chosen.home())
        {
            return Ok(());
        }
        // The folder around a home can look like one itself, as `~` does with `.claude.json` and `projects/`.
        let inner = agents.in_home(&info.id, &chosen.home().join(format!(".{}", info.id)));
        let inner = inner.filter(|inner| agents.is_configured(&**inner) || shows_use(&**inner));
        if inner.is_none() && shows_use(chosen) {
            return Ok(());
        }
        Err(Refusal::NotAHome {
            agent: info.name.to_string(),
            folder: chosen.home().into(),
            inner: inner.map(|inner| inner.home().into()),
        })
    }

    /// Stores the homes of those sessions that have none yet.
    pub(crate) async fn add_homes(
        &self,
        mut homes: Vec<(SessionId, SessionHome)>,
    ) -> Result<(), StoreError> {
        homes.retain(|(id, _)| !self.books().homes.contains_key(id));
        if homes.is_empty() {
            return Ok(());
        }
        // Even if they cannot be stored, this run must not take the sessions for another home's.
        self.books().homes.extend(homes.iter().cloned());
        self.store.add_homes(&homes).await
    }

    /// Finds the homes of the sessions that a version of Smoor without the table of homes has read.
    pub(crate) async fn infer_homes_from_bookmarks(&self) -> Result<(), StoreError> {
        let lacks_home = {
            let books = self.books();
            books
                .facts
                .iter()
                .any(|(id, (_, facts))| facts.begun && !books.homes.contains_key(id))
        };
        if !lacks_home {
            return Ok(());
        }
        let (agents, files) = (self.agents(), self.store.files_without_home().await?);
        let mut homes: HashMap<SessionId, (SessionHome, bool)> = HashMap::new();
        off_the_workers(|| {
            // The first file that still exists decides, or else the last file that was found.
            for (id, agent, file) in files {
                let is_decided = homes.get(&id).is_some_and(|(_, exists)| *exists);
                if !is_decided && let Some(folder) = agents.home_of(&agent, &file) {
                    homes.insert(id, (SessionHome::new(agent, folder.into()), file.exists()));
                }
            }
        });
        if let Err(error) = self
            .add_homes(
                homes
                    .into_iter()
                    .map(|(id, (home, _))| (id, home))
                    .collect(),
            )
            .await
        {
            tracing::warn!(%error, "the homes of earlier sessions could not be stored");
        }
        Ok(())
    }

    /// Brings the list of agents up to date with the homes that have sessions and that exist.
    pub(crate) fn refresh_homes(&self) {
        off_the_workers(|| {
            let homes = self.homes_in_use();
            self.agents.send_if_modified(|agents| {
                let before = agents.history_roots();
                *agents = agents.with_remembered(&homes);
                agents.history_roots() != before
            });
        });
    }

    pub(crate) fn homes_in_use(&self) -> BTreeSet<(AgentId, PathBuf)> {
        let mut homes: BTreeSet<(AgentId, PathBuf)> = {
            let books = self.books();
            let counts = |id| {
                books
                    .facts_of(id)
                    .is_none_or(|facts| facts.subagent_of.is_none() && !facts.is_forgotten)
            };
            let distinct: HashSet<_> = books
                .homes
                .iter()
                .filter(|(id, _)| counts(id))
                .map(|(_, home)| (&home.agent, home.folder.as_os_str()))
                .collect();
            distinct
                .into_iter()
                .map(|(agent, folder)| (agent.clone(), folder.into()))
                .collect()
        };
        homes.retain(|(_, folder)| folder.is_dir());
        homes
    }
}
