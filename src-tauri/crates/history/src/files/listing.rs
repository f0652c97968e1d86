//! Lists the history files in the agents' homes.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_agents::{Agent, Agents};
use smoor_store::FileStamp;
use smoor_system::files::modified;
use walkdir::{DirEntry, WalkDir};

/// A history file as it was when it was listed.
#[derive(Debug, Clone)]
pub(crate) struct ListedFile {
    /// The agent whose home the file is in.
    pub agent: Arc<dyn Agent>,
    pub path: PathBuf,
    pub stamp: FileStamp,
    /// The modification time, in seconds since 1970.
    pub modified: i64,
}

/// The history files under a set of paths.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<ListedFile>,
    /// The paths that could not be listed, each with its error.
    pub unreadable: Vec<(PathBuf, String)>,
}

impl Listing {
    /// Lists the history files at or under `paths`, following links.
    pub(crate) fn of(agents: &Agents, paths: &BTreeSet<PathBuf>) -> Self {
        let is_nested = |path: &Path| {
            path.ancestors()
                .skip(1)
                .any(|folder| paths.contains(folder))
        };
        let mut listing = Self::default();
        for agent in agents.iter() {
            let roots = agent.layout().history_roots();
            for path in paths {
                if roots.iter().any(|root| path.starts_with(root)) && !is_nested(path) {
                    listing.walk(agent, path);
                }
            }
        }
        listing
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.files.extend(other.files);
        self.unreadable.extend(other.unreadable);
    }

    fn walk(&mut self, agent: &Arc<dyn Agent>, root: &Path) {
        for entry in WalkDir::new(root).follow_links(true) {
            let result = entry.and_then(|entry| self.add(agent, entry));
            // A loop of links has no I/O error. Like a file that was just deleted, it hides no
            // history, and so is not reported.
            if let Err(error) = result
                && let (Some(path), Some(cause)) = (error.path(), error.io_error())
                && cause.kind() != ErrorKind::NotFound
            {
                self.unreadable.push((path.into(), cause.to_string()));
            }
        }
    }

    fn add(&mut self, agent: &Arc<dyn Agent>, entry: DirEntry) -> walkdir::Result<()> {
        if entry.file_type().is_file() && agent.layout().is_history_file(entry.path()) {
            let metadata = entry.metadata()?;
            self.files.push(ListedFile {
                agent: agent.clone(),
                path: entry.into_path(),
                stamp: FileStamp::of(&metadata),
                modified: modified(&metadata),
            });
        }
        Ok(())
    }
}
