//! Handles the request that lists projects, and reads the project that other requests name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use smoor_api::{ApiError, ProjectSummary};
use smoor_core::board::Board;
use smoor_core::project::{ProjectFilter, ProjectMap, ProjectScope};

use super::{BoardAccess, Dependencies, Folders, usage};
use crate::actor::Inbox;
use crate::projects::Projects;

/// The most projects that the error for an ambiguous name lists.
const MAX_NAMES_IN_ERROR: usize = 5;

pub(super) struct ProjectHandlers {
    board: BoardAccess,
    inbox: Inbox,
    projects: Projects,
}

/// Turns the project name or path in a request into the set of projects that a list, a report or a
/// search covers.
pub(super) struct ProjectScopes {
    folders: Folders,
    projects: Projects,
}

impl ProjectHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            inbox: dependencies.inbox.clone(),
            projects: dependencies.projects.clone(),
        }
    }

    pub(super) async fn list(&self) -> Result<Vec<ProjectSummary>, ApiError> {
        self.board.refresh().await?;
        self.projects.check_for_new_repositories().await;
        let mut summaries = self.inbox.with_board(summarize).await?;
        let paths: Vec<PathBuf> = summaries.iter().map(|row| row.path.clone()).collect();
        let answers = self.projects.prober().probe(paths, Path::is_dir).await;
        let is_folder: HashMap<PathBuf, bool> = answers.into_iter().collect();
        for summary in &mut summaries {
            summary.exists = is_folder.get(&summary.path) == Some(&true);
        }
        summaries.sort_by_key(|summary| Reverse(summary.last_activity));
        Ok(summaries)
    }
}

impl ProjectScopes {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            folders: Folders::new(dependencies),
            projects: dependencies.projects.clone(),
        }
    }

    /// Returns the projects that a request's `project`, a path or a name, selects. With `is_exact`,
    /// a path selects only the project at that path. Scan the transcripts first, so that every
    /// project is known.
    pub(super) async fn scope(
        &self,
        project: Option<&Path>,
        is_exact: bool,
    ) -> Result<ProjectScope, ApiError> {
        let Some(project) = project else {
            return Ok(ProjectScope::new(self.projects.check_new().await, None));
        };
        // An exact path comes from the list of projects, which has just looked for repositories.
        let map = if is_exact {
            self.projects.check_new().await
        } else {
            self.projects.check_for_new_repositories().await
        };
        let only = |project: PathBuf| ProjectFilter {
            project,
            parent_folders: Vec::new(),
        };
        let filter = match self.folders.absolute(project) {
            _ if is_exact => only(project.to_owned()),
            Ok(folder) => self.projects.filter_around(&folder).await,
            Err(_not_a_full_path) => only(path_of_name(&map, &project.to_string_lossy())?),
        };
        Ok(ProjectScope::new(map, Some(filter)))
    }
}

/// Returns the path of the one project that `name` refers to.
fn path_of_name(map: &ProjectMap, name: &str) -> Result<PathBuf, ApiError> {
    match &map.projects_named(name)[..] {
        [] => Err(usage(format!(
            "No project is named \"{name}\". Enter a name from the list of projects, or the full \
             path of a folder."
        ))),
        [only] => Ok(only.path.clone()),
        several => {
            let examples = several.iter().take(MAX_NAMES_IN_ERROR);
            let names: Vec<&str> = examples.map(|project| project.name.as_str()).collect();
            Err(usage(format!(
                "{} projects are named \"{name}\". Enter a longer name, such as {}.",
                several.len(),
                names.join(" or ")
            )))
        }
    }
}

/// Builds a summary of each project, with the number of its sessions that have a card. The
/// summaries do not yet say whether each project's folder exists.
fn summarize(board: &Board) -> Vec<ProjectSummary> {
    let mut summaries: BTreeMap<&Path, ProjectSummary> = BTreeMap::new();
    for session in board.sessions().filter(|session| session.is_listed()) {
        let Some(project) = session.project() else {
            continue;
        };
        let summary = summaries
            .entry(&project.path)
            .or_insert_with(|| ProjectSummary {
                name: project.name.clone(),
                path: project.path.clone(),
                sessions: 0,
                last_activity: session.last_activity(),
                exists: false,
            });
        summary.sessions += 1;
        summary.last_activity = summary.last_activity.max(session.last_activity());
    }
    summaries.into_values().collect()
}
