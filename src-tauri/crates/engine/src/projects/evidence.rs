//! Decides which project a folder belongs to, from what the disk says and what Smoor remembers.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use smoor_agents::{Agents, WorktreeOrigin};

use super::repository::FolderFacts;

/// What Smoor knows, besides a folder's state on disk, that can tell which project the folder
/// belongs to. This matters above all for deleted folders.
pub(super) struct Evidence<'a> {
    /// The repository that each folder was last found in.
    pub remembered: &'a HashMap<PathBuf, PathBuf>,
    /// The folders that the user has trusted. These include every folder from which Smoor has
    /// created a worktree.
    pub trusted: &'a [PathBuf],
    pub agents: &'a Agents,
    /// The folder that holds Smoor's worktrees.
    pub worktrees: &'a Path,
    /// The repositories and trusted folders by name, which are indexed on first use.
    pub namesakes: OnceCell<PathsByName>,
}

/// The only path that has each file name, or `None` if several paths have that name.
type PathsByName = HashMap<OsString, Option<PathBuf>>;

impl Evidence<'_> {
    /// Returns the repository that a folder is known to belong to, which is worth remembering.
    pub(super) fn repository_of(&self, folder: &Path, facts: &FolderFacts) -> Option<PathBuf> {
        if facts.exists && facts.repository.is_some() {
            return facts.repository.clone();
        }
        if let Some(repository) = self.remembered.get(folder) {
            return Some(repository.clone());
        }
        // A worktree that was kept away from its repository is not part of whatever surrounds it.
        let is_kept_apart = matches!(self.origin_of(facts), Some(WorktreeOrigin::Named(_)));
        facts.repository.clone().filter(|_| !is_kept_apart)
    }

    /// Returns the path of a folder's project. For a folder whose repository is not known, this is
    /// a guess that later evidence can change.
    pub(super) fn project_of(&self, folder: &Path, facts: &FolderFacts) -> PathBuf {
        let remembered_above = || {
            let mut ancestors = facts.real_path.ancestors();
            ancestors.find_map(|ancestor| self.remembered.get(ancestor).cloned())
        };
        if let Some(repository) = self.repository_of(folder, facts) {
            return repository;
        }
        match self.origin_of(facts) {
            Some(WorktreeOrigin::Named(stand_in)) => self.namesake(&stand_in).unwrap_or(stand_in),
            Some(WorktreeOrigin::Checkout(checkout)) => remembered_above().unwrap_or(checkout),
            None if facts.exists => facts.real_path.clone(),
            None => remembered_above().unwrap_or_else(|| facts.real_path.clone()),
        }
    }

    /// Returns the checkout that a worktree was made from, as far as the worktree's path shows it,
    /// if nothing else tells the folder's repository. That checkout was a repository, even if it is
    /// gone now.
    pub(super) fn implied_repository(&self, folder: &Path, facts: &FolderFacts) -> Option<PathBuf> {
        match self.origin_of(facts)? {
            WorktreeOrigin::Checkout(checkout) if self.project_of(folder, facts) == checkout => {
                Some(checkout)
            }
            _ => None,
        }
    }

    /// Returns what a folder's path says about its repository, if the path is in a place where
    /// Smoor or an agent keeps worktrees.
    fn origin_of(&self, facts: &FolderFacts) -> Option<WorktreeOrigin> {
        let folder = &facts.real_path;
        if let Ok(within) = folder.strip_prefix(self.worktrees) {
            let name = within.iter().next()?;
            return Some(WorktreeOrigin::Named(self.worktrees.join(name)));
        }
        self.agents
            .iter()
            .find_map(|agent| agent.layout().worktree_origin(folder))
    }

    /// Finds the repository of a worktree whose path gives only the repository's name, as the last
    /// component of `stand_in`. Returns the only known repository with that name, or else the only
    /// such trusted folder.
    fn namesake(&self, stand_in: &Path) -> Option<PathBuf> {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut namesakes = index_by_name(self.trusted);
            namesakes.extend(index_by_name(self.remembered.values()));
            namesakes
        });
        namesakes.get(stand_in.file_name()?)?.clone()
    }
}

fn index_by_name<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> PathsByName {
    let mut index = PathsByName::new();
    for path in paths {
        if let Some(name) = path.file_name() {
            let only = index
                .entry(name.to_owned())
                .or_insert_with(|| Some(path.clone()));
            only.take_if(|earlier| *earlier != *path);
        }
    }
    index
}
