//! Keeps track of the project that each session's folder belongs to, and tells the board.
//!
//! Each folder is looked at once for each run of the engine. It is looked at again when a session
//! in it changes. A folder without a repository is also looked at when a client lists projects or
//! filters by one. A repository is remembered in the store, and outlives its folders.
//!
//! A worktree's name can come from a message, so no path is logged.

mod evidence;
mod repository;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_api::Paths;
use smoor_core::board::Input;
use smoor_core::project::{ProjectFilter, ProjectMap};
use smoor_core::session::SessionRecord;
use smoor_history::{History, Prober};
use smoor_store::{Store, StoreError};
use smoor_system::tasks::catch_panic;
use tokio::sync::{Mutex, mpsc};

use self::evidence::Evidence;
use self::repository::{FolderFacts, real_path, registered_worktrees};
use crate::actor::Inbox;

/// Finds the projects of folders. Clones share their state.
#[derive(Clone)]
pub(crate) struct Projects {
    history: History,
    store: Store,
    inbox: Inbox,
    prober: Arc<Prober>,
    /// The user's home, without symlinks.
    user_home: PathBuf,
    /// The folder that holds Smoor's worktrees, without symlinks.
    worktrees: PathBuf,
    /// The working folders from the stored session records, which are needed because a transcript
    /// may not name them yet.
    recorded_folders: Arc<BTreeSet<PathBuf>>,
    state: Arc<Mutex<State>>,
}

/// What earlier runs of the engine have stored about folders: the repository of each, and which
/// ones the user trusts.
pub(crate) struct StoredFolders {
    repositories: HashMap<PathBuf, PathBuf>,
    trusted: Vec<PathBuf>,
}

struct State {
    stored: StoredFolders,
    /// What the disk says about each folder that has been examined since the engine started.
    facts: HashMap<PathBuf, FolderFacts>,
    /// The newly found repository of each folder, until it has been written to the store.
    unsaved: HashMap<PathBuf, PathBuf>,
    map: Arc<ProjectMap>,
}

/// A queue of folders whose project is to be found in the background.
pub(crate) struct FolderQueue(mpsc::UnboundedSender<PathBuf>);

impl StoredFolders {
    pub(crate) async fn load(store: &Store) -> Result<Self, StoreError> {
        Ok(Self {
            repositories: store.folder_repositories().await?,
            trusted: store.trusted_folders().await?,
        })
    }
}

impl State {
    /// Records the repository of each of these folders, and marks the new findings to be written to
    /// the store.
    fn remember(&mut self, mut repositories: HashMap<PathBuf, PathBuf>) {
        let known = &mut self.stored.repositories;
        repositories.retain(|folder, repository| known.get(folder) != Some(repository));
        known.extend(repositories.clone());
        self.unsaved.extend(repositories);
    }
}

impl FolderQueue {
    pub(crate) fn push(&self, folder: &Path) {
        self.0.send(folder.to_owned()).ok();
    }
}

impl Projects {
    /// Creates the project finder from the repositories that earlier runs have stored, and tells
    /// the board about them.
    pub(crate) fn new(
        stored: StoredFolders,
        records: &[SessionRecord],
        paths: &Paths,
        history: History,
        store: Store,
        inbox: Inbox,
    ) -> Self {
        let map = Arc::new(ProjectMap::new(stored.repositories.clone()));
        inbox.input(Input::ProjectsChanged(map.clone()));
        let recorded_folders = records.iter().filter_map(|record| record.folder.clone());
        Self {
            history,
            store,
            inbox,
            prober: Arc::default(),
            user_home: real_path(&paths.user_home),
            worktrees: real_path(&paths.worktrees()),
            recorded_folders: Arc::new(recorded_folders.collect()),
            state: Arc::new(Mutex::new(State {
                stored,
                facts: HashMap::new(),
                unsaved: HashMap::new(),
                map,
            })),
        }
    }

    /// Starts a task that finds the project of every known folder, and then of each folder that is
    /// queued. The task ends when the queue is dropped.
    pub(crate) fn spawn_queue(&self) -> FolderQueue {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let projects = self.clone();
        tokio::spawn(async move {
            catch_panic(projects.check_new()).await;
            let mut folders = Vec::new();
            while receiver.recv_many(&mut folders, usize::MAX).await > 0 {
                catch_panic(projects.check(folders.drain(..).collect())).await;
            }
        });
        FolderQueue(sender)
    }

    pub(crate) fn prober(&self) -> &Arc<Prober> {
        &self.prober
    }

    /// Finds the projects of those sessions' folders that have not been examined since the engine
    /// started.
    pub(crate) async fn check_new(&self) -> Arc<ProjectMap> {
        let mut folders = self.session_folders();
        let state = self.state.lock().await;
        folders.retain(|folder| !state.facts.contains_key(folder));
        drop(state);
        self.check(folders).await
    }

    /// Finds the projects of those sessions' folders that have not been examined yet, or for which
    /// no repository is known.
    pub(crate) async fn check_for_new_repositories(&self) -> Arc<ProjectMap> {
        let mut folders = self.session_folders();
        let state = self.state.lock().await;
        folders.extend(state.facts.keys().cloned());
        folders.retain(|folder| {
            !state.facts.contains_key(folder) || !state.stored.repositories.contains_key(folder)
        });
        drop(state);
        self.check(folders).await
    }

    /// Finds the projects of these folders afresh, from the disk. The board gets any change before
    /// any later input.
    pub(crate) async fn check(&self, folders: BTreeSet<PathBuf>) -> Arc<ProjectMap> {
        let mut answers = self.read_facts(folders).await;
        let mut state = self.state.lock().await;
        answers.retain(|(folder, facts)| state.facts.get(folder) != Some(facts));
        if !answers.is_empty() {
            state.facts.extend(answers);
            self.remember_repositories(&mut state).await;
            self.remember_implied_repositories(&mut state);
            self.publish(&mut state);
        }
        self.save(&mut state).await;
        state.map.clone()
    }

    /// Returns the filter for the project that `folder` is in, and for everything below `folder`.
    pub(crate) async fn filter_around(&self, folder: &Path) -> ProjectFilter {
        let answer = self.read_facts([folder.to_owned()].into()).await.pop();
        let facts = answer.map_or_else(|| FolderFacts::unreachable(folder), |(_, facts)| facts);
        let state = self.state.lock().await;
        ProjectFilter {
            project: self.with_evidence(&state, |evidence| evidence.project_of(folder, &facts)),
            parent_folders: vec![folder.to_owned(), facts.real_path],
        }
    }

    fn session_folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = self.history.scan_state().folders();
        folders.extend(self.recorded_folders.iter().cloned());
        folders
    }

    async fn read_facts(&self, folders: BTreeSet<PathBuf>) -> Vec<(PathBuf, FolderFacts)> {
        let user_home = self.user_home.clone();
        let read = move |folder: &Path| FolderFacts::read(folder, &user_home);
        self.prober.probe(folders, read).await
    }

    /// Notes the repository of each folder for which one is known.
    async fn remember_repositories(&self, state: &mut State) {
        let mut found = HashMap::new();
        let mut orphans = Vec::new();
        self.with_evidence(state, |evidence| {
            for (folder, facts) in &state.facts {
                if let Some(repository) = evidence.repository_of(folder, facts) {
                    found.insert(folder.clone(), repository);
                } else if !facts.exists {
                    orphans.push(folder.clone());
                }
            }
        });
        if !orphans.is_empty() {
            let repositories = found.values().cloned().collect();
            let owners = self.worktree_owners(repositories).await;
            for folder in orphans {
                if let Some(owner) = folder.ancestors().find_map(|root| owners.get(root)) {
                    found.insert(folder, owner.clone());
                }
            }
        }
        state.remember(found);
    }

    /// Notes the repositories that are known only from the paths of their worktrees, so that their
    /// other deleted folders are grouped in the same project.
    fn remember_implied_repositories(&self, state: &mut State) {
        let implied = self.with_evidence(state, |evidence| {
            let facts = state.facts.iter();
            facts
                .filter_map(|(folder, facts)| evidence.implied_repository(folder, facts))
                .filter(|checkout| !self.user_home.starts_with(checkout))
                .map(|checkout| (checkout.clone(), checkout))
                .collect()
        });
        state.remember(implied);
    }

    /// Maps each worktree that one of these repositories has registered to that repository.
    async fn worktree_owners(&self, repositories: BTreeSet<PathBuf>) -> HashMap<PathBuf, PathBuf> {
        let mut owners = HashMap::new();
        for (repository, worktrees) in self.prober.probe(repositories, registered_worktrees).await {
            owners.extend(worktrees.into_iter().map(|root| (root, repository.clone())));
        }
        owners
    }

    /// Rebuilds the map from folders to projects, and sends it to the board if it has changed.
    fn publish(&self, state: &mut State) {
        let mut project_paths = state.stored.repositories.clone();
        self.with_evidence(state, |evidence| {
            for (folder, facts) in &state.facts {
                project_paths.insert(folder.clone(), evidence.project_of(folder, facts));
            }
        });
        let map = Arc::new(ProjectMap::new(project_paths));
        if map != state.map {
            self.inbox.input(Input::ProjectsChanged(map.clone()));
            state.map = map;
        }
    }

    /// Stores the newly found repositories. After a failure, the next check tries again.
    async fn save(&self, state: &mut State) {
        if state.unsaved.is_empty() {
            return;
        }
        match self.store.save_folder_repositories(&state.unsaved).await {
            Ok(()) => state.unsaved.clear(),
            Err(error) => tracing::warn!(%error, "could not save the repositories of folders"),
        }
    }

    fn with_evidence<T>(&self, state: &State, decide: impl FnOnce(&Evidence) -> T) -> T {
        decide(&Evidence {
            remembered: &state.stored.repositories,
            trusted: &state.stored.trusted,
            agents: &self.history.agents(),
            worktrees: &self.worktrees,
            namesakes: OnceCell::new(),
        })
    }
}
