//! The agent homes that Smoor reads, and the home that each session belongs to.
//!
//! A home is an agent's data folder, such as `~/.claude`, and is represented by the [`Agent`] that
//! reads it. A session belongs to the home that it was first found in. Smoor remembers a home for
//! as long as it has sessions, even after the environment and the settings stop naming it.

mod validation;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_agents::{Agent, Agents};
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::{SessionHome, Store, StoreError};
use smoor_system::tasks::run_blocking;
use tokio::sync::watch;

pub(crate) use self::validation::chosen_home;
use crate::state::SharedScanState;
use crate::threads::run_in_place;
use crate::vault::LazyVault;

/// The agents' home folders that Smoor knows: those that are configured, and those in which it has
/// found sessions before.
#[derive(Debug, Clone)]
pub struct Homes {
    agents: watch::Sender<Agents>,
    store: Store,
    state: SharedScanState,
    vault: LazyVault,
    /// The homes in which the user has run an agent through this engine, which may have no session
    /// that Smoor knows yet.
    visited: Arc<Mutex<BTreeSet<(AgentId, PathBuf)>>>,
}

impl Homes {
    /// Builds the set of known agent homes: those of the `configured` agents, and those that stored
    /// sessions belong to.
    pub(crate) async fn open(
        configured: Agents,
        store: &Store,
        state: &SharedScanState,
        vault: &LazyVault,
    ) -> Result<Self, StoreError> {
        let homes = Self {
            agents: watch::Sender::new(configured),
            store: store.clone(),
            state: state.clone(),
            vault: vault.clone(),
            visited: Arc::default(),
        };
        homes.infer_from_checkpoints().await?;
        homes.refresh();
        Ok(homes)
    }

    /// Returns the agents in the configured homes, and in the other existing homes in which Smoor
    /// has found sessions before.
    pub(crate) fn agents(&self) -> Agents {
        self.agents.borrow().clone()
    }

    /// Returns a receiver that is notified when the settings or the set of homes change.
    pub(crate) fn subscribe(&self) -> watch::Receiver<Agents> {
        self.agents.subscribe()
    }

    /// Returns every known home of one agent.
    pub fn of_agent(&self, agent: &AgentId) -> Vec<Arc<dyn Agent>> {
        self.agents()
            .iter()
            .filter(|home| home.info().id == *agent)
            .cloned()
            .collect()
    }

    /// Returns the home that a session belongs to. That home need not exist any more.
    pub fn of_session(&self, id: &SessionId) -> Option<Arc<dyn Agent>> {
        let recorded = self.state.lock().home_of(id).cloned();
        let home = recorded.or_else(|| self.vault.home_of(id))?;
        self.agents().in_home(&home.agent, &home.folder)
    }

    /// Returns the home in which a session runs: the home that it belongs to, or else the home
    /// where its agent's new sessions start.
    pub fn for_launch(&self, agent: &AgentId, id: &SessionId) -> Result<Arc<dyn Agent>, Refusal> {
        match self.of_session(id) {
            Some(home) => Ok(home),
            None => self.agents().get(agent).cloned(),
        }
    }

    /// Makes Smoor read a home from now on, because the user is about to run an agent in it.
    pub fn visit(&self, home: &dyn Agent) {
        let key = (home.info().id, home.home().to_owned());
        if self.visited.lock().insert(key) {
            self.refresh();
        }
    }

    /// Returns the homes in which to look for a session: its agent's known homes, and its own home.
    pub(crate) fn to_search(&self, agent: &AgentId, id: &SessionId) -> Vec<Arc<dyn Agent>> {
        let mut homes = self.of_agent(agent);
        if let Some(own) = self.of_session(id)
            && homes.iter().all(|known| known.home() != own.home())
        {
            homes.push(own);
        }
        homes
    }

    /// Whether a home's folder is gone. The home where new sessions start never counts as gone,
    /// because the agent creates that folder by itself.
    pub(crate) fn is_gone(&self, home: &dyn Agent) -> bool {
        if home.home().is_dir() {
            return false;
        }
        let agents = self.agents();
        let primary = agents.get(&home.info().id);
        !primary.is_ok_and(|primary| primary.home() == home.home())
    }

    /// Records the home of a session, unless the session already has a home.
    pub async fn record(&self, id: &SessionId, home: &dyn Agent) -> Result<(), StoreError> {
        let home = SessionHome::new(home.info().id, home.home().into());
        self.record_all(vec![(id.clone(), home)]).await
    }

    /// Replaces the configured homes, and notifies the subscribers even if the homes are the same.
    pub(crate) fn reconfigure(&self, configured: &Agents) {
        let agents = run_in_place(|| configured.with_remembered(&self.in_use()));
        self.agents.send_replace(agents);
    }

    /// Updates the list of agent homes that Smoor remembers besides the configured ones. A home is
    /// on the list if it exists and has sessions.
    pub(crate) fn refresh(&self) {
        run_in_place(|| {
            let in_use = self.in_use();
            self.agents.send_if_modified(|agents| {
                let roots_before = agents.history_roots();
                *agents = agents.with_remembered(&in_use);
                agents.history_roots() != roots_before
            });
        });
    }

    /// Records the agent homes that the vault's copies were taken from, which a new database lacks.
    /// Returns the paths in those homes that must now be scanned too.
    pub(crate) async fn recover_from_vault(&self) -> Result<Vec<PathBuf>, StoreError> {
        let roots_before = self.agents().history_roots();
        let vault = self.vault.clone();
        self.record_all(run_blocking(move || vault.homes()).await)
            .await?;
        self.refresh();
        let roots = self.agents().history_roots();
        Ok(roots.difference(&roots_before).cloned().collect())
    }

    async fn record_all(&self, mut homes: Vec<(SessionId, SessionHome)>) -> Result<(), StoreError> {
        homes.retain(|(id, _)| self.state.lock().recorded_home(id).is_none());
        if homes.is_empty() {
            return Ok(());
        }
        // The scan state is updated first: even if the homes cannot be stored, this run must not
        // assign the sessions to another home.
        self.state.lock().add_homes(&homes);
        self.store.add_homes(&homes).await
    }

    /// Works out which agent home each session belongs to from the paths of its scanned files, for
    /// sessions that were scanned by a version of Smoor that did not store homes.
    async fn infer_from_checkpoints(&self) -> Result<(), StoreError> {
        let lacks_homes = {
            let state = self.state.lock();
            state
                .sessions()
                .any(|(id, facts)| facts.begun && state.recorded_home(id).is_none())
        };
        if !lacks_homes {
            return Ok(());
        }
        let agents = self.agents();
        let files = self.store.files_without_home().await?;
        let mut homes = HashMap::new();
        run_in_place(|| {
            // A session's first file that still exists decides, or else its last file.
            let mut decided = HashSet::new();
            for (id, agent, file) in files {
                if !decided.contains(&id)
                    && let Some(folder) = agents.home_of(&agent, &file)
                {
                    if file.exists() {
                        decided.insert(id.clone());
                    }
                    homes.insert(id, SessionHome::new(agent, folder.into()));
                }
            }
        });
        if let Err(error) = self.record_all(homes.into_iter().collect()).await {
            tracing::warn!(%error, "could not store the homes of earlier sessions");
        }
        Ok(())
    }

    /// Returns the existing homes that have a top-level session that is not forgotten, and the
    /// homes that were [visited](Self::visit).
    fn in_use(&self) -> BTreeSet<(AgentId, PathBuf)> {
        let mut homes: BTreeSet<(AgentId, PathBuf)> = {
            let state = self.state.lock();
            let keeps_home_in_use = |id| {
                state
                    .facts_of(id)
                    .is_none_or(|facts| facts.subagent_of.is_none() && !facts.is_forgotten)
            };
            // Many sessions share a few homes, so duplicates are removed before paths are cloned.
            let distinct: HashSet<_> = state
                .recorded_homes()
                .filter(|(id, _)| keeps_home_in_use(id))
                .map(|(_, home)| (&home.agent, home.folder.as_os_str()))
                .collect();
            distinct
                .into_iter()
                .map(|(agent, folder)| (agent.clone(), folder.into()))
                .collect()
        };
        homes.retain(|(_, folder)| folder.is_dir());
        homes.extend(self.visited.lock().iter().cloned());
        homes
    }
}

/// Whether two paths name the same home. A home that is gone equals only its own path.
pub(crate) fn is_same_home(first: &Path, second: &Path) -> bool {
    first == second
        || first
            .canonicalize()
            .is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}
