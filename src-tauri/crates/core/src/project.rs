//! Projects, which group sessions by repository, and the names and filters that refer to them.
//!
//! The engine finds out from the disk which project a folder belongs to. This module only holds
//! the result.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A repository with all of its subfolders and worktrees, or a folder that is in no repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The repository's main checkout, or the folder itself outside a repository.
    pub path: PathBuf,
    /// The shortest ending of the path that no other project's path has, such as `work/api`.
    pub name: String,
}

/// The project of each folder that a session has worked in.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProjectMap {
    by_folder: HashMap<PathBuf, Arc<Project>>,
}

/// Selects sessions by their project.
#[derive(Debug, Clone, PartialEq)]
pub struct ProjectFilter {
    /// The path of the project whose sessions are selected.
    pub project: PathBuf,
    /// Every session or project that is in one of these folders is selected too.
    pub parent_folders: Vec<PathBuf>,
}

/// The projects that a report or a search covers, which by default are all of them.
#[derive(Debug, Clone, Default)]
pub struct ProjectScope {
    map: Arc<ProjectMap>,
    filter: Option<ProjectFilter>,
}

impl ProjectMap {
    /// Builds the map from folders to projects out of each folder's project path, and gives each
    /// project a unique short name.
    pub fn new(project_paths: HashMap<PathBuf, PathBuf>) -> Self {
        let paths: BTreeSet<&Path> = project_paths.values().map(PathBuf::as_path).collect();
        let mut name_counts: HashMap<String, usize> = HashMap::new();
        for name in paths.iter().flat_map(|path| possible_names(path)) {
            *name_counts.entry(name).or_default() += 1;
        }
        let is_unique = |name: &String| name_counts[name] == 1;
        let projects: HashMap<&Path, Arc<Project>> = paths
            .into_iter()
            .map(|path| (path, Project::named_by(path, is_unique)))
            .collect();
        let by_folder = project_paths
            .iter()
            .map(|(folder, path)| (folder.clone(), projects[path.as_path()].clone()))
            .collect();
        Self { by_folder }
    }

    /// Returns the project of a folder. Until the engine has looked for a folder's repository, the
    /// folder is its own project.
    pub fn project_of(&self, folder: &Path) -> Arc<Project> {
        let known = self.by_folder.get(folder).cloned();
        known.unwrap_or_else(|| Project::named_by(folder, |_| true))
    }

    /// Returns the projects that the user may mean by `name`, sorted by path. Besides its own name,
    /// a project answers to every other ending of its path.
    pub fn projects_named(&self, name: &str) -> Vec<Arc<Project>> {
        let answers_to_name = |project: &&Arc<Project>| {
            project.path.ends_with(name) || possible_names(&project.path).any(|own| own == name)
        };
        let mut projects: Vec<_> = self
            .by_folder
            .values()
            .filter(answers_to_name)
            .cloned()
            .collect();
        projects.sort_by(|left, right| left.path.cmp(&right.path));
        projects.dedup();
        projects
    }
}

impl Project {
    /// Creates the project at `path`, with the shortest name that `is_unique` accepts.
    fn named_by(path: &Path, is_unique: impl Fn(&String) -> bool) -> Arc<Self> {
        let name = possible_names(path).find(is_unique);
        Arc::new(Self {
            path: path.to_owned(),
            name: name.unwrap_or_else(|| path.display().to_string()),
        })
    }
}

/// Returns the names that a project at this path could have: the path's endings, shortest first,
/// without the `.git` of a bare repository.
fn possible_names(path: &Path) -> impl Iterator<Item = String> {
    path.ancestors().skip(1).filter_map(move |ancestor| {
        let ending = path.strip_prefix(ancestor).ok()?;
        let is_bare = ending.extension().is_some_and(|suffix| suffix == "git");
        let name = if is_bare {
            ending.with_extension("")
        } else {
            ending.to_owned()
        };
        Some(name.display().to_string())
    })
}

impl ProjectScope {
    pub fn new(map: Arc<ProjectMap>, filter: Option<ProjectFilter>) -> Self {
        Self { map, filter }
    }

    /// Whether the report or search is limited to some of the projects.
    pub fn is_filtered(&self) -> bool {
        self.filter.is_some()
    }

    /// Whether the report or search covers work that was done in `folder`. Work in an unknown
    /// folder is covered only if there is no filter.
    pub fn includes(&self, folder: Option<&Path>) -> bool {
        let Some(filter) = &self.filter else {
            return true;
        };
        folder.is_some_and(|folder| {
            let project = self.map.project_of(folder);
            let is_below =
                |parent: &PathBuf| folder.starts_with(parent) || project.path.starts_with(parent);
            project.path == filter.project || filter.parent_folders.iter().any(is_below)
        })
    }

    pub fn project_of(&self, folder: &Path) -> Arc<Project> {
        self.map.project_of(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map_of(entries: &[(&str, &str)]) -> ProjectMap {
        let paths = entries
            .iter()
            .map(|(folder, project)| (folder.into(), project.into()));
        ProjectMap::new(paths.collect())
    }

    #[test]
    fn each_project_gets_the_shortest_name_that_no_other_project_has() {
        let expected = [
            ("/code/shop", "shop"),
            ("/code/work/api", "code/work/api"),
            ("/old/work/api", "old/work/api"),
            ("/code/oss/api", "oss/api"),
            ("/api", "/api"),
            ("/srv/site.git", "site"),
            ("/srv/blog.git", "/srv/blog.git"),
            ("/srv/blog", "/srv/blog"),
            ("/", "/"),
        ];
        let map = map_of(&expected.map(|(path, _)| (path, path)));
        for (path, name) in expected {
            assert_eq!(map.project_of(Path::new(path)).name, name);
        }
        let counts = ["api", "work/api", "oss/api", "code/shop", "site", "hop"]
            .map(|name| map.projects_named(name).len());
        assert_eq!(counts, [4, 2, 1, 1, 1, 0]);
    }

    #[test]
    fn a_parent_folder_selects_the_projects_in_it_with_their_worktrees() {
        let map = Arc::new(map_of(&[
            ("/code", "/code"),
            ("/code/shop/src", "/code/shop"),
            ("/worktrees/fix", "/code/shop"),
        ]));
        let selected = |parent_folders| {
            let project = "/code".into();
            let filter = ProjectFilter {
                project,
                parent_folders,
            };
            let scope = ProjectScope::new(map.clone(), Some(filter));
            ["/code", "/code/shop/src", "/worktrees/fix", "/code-2"]
                .map(|folder| scope.includes(Some(Path::new(folder))))
        };
        assert_eq!(selected(vec!["/code".into()]), [true, true, true, false]);
        assert_eq!(selected(Vec::new()), [true, false, false, false]);
    }
}
