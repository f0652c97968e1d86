//! Completes and validates the folder paths that the user types, and keeps track of which folders
//! the user trusts.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf, is_separator};
use std::sync::Arc;

use smoor_api::{ApiError, FoldersRequest};
use smoor_core::Refusal;
use smoor_history::Prober;
use smoor_store::Store;

use super::{Dependencies, usage};
use crate::settings::expand_home;
use crate::{demo, store_failed};

/// The most folders that are offered as completions of a path.
const MAX_COMPLETIONS: usize = 50;

/// Turns paths as the user typed them into paths that the engine can use.
pub(super) struct Folders {
    user_home: PathBuf,
    store: Store,
    prober: Arc<Prober>,
}

impl Folders {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            user_home: dependencies.paths.user_home.clone(),
            store: dependencies.store.clone(),
            prober: dependencies.projects.prober().clone(),
        }
    }

    pub(super) fn user_home(&self) -> &Path {
        &self.user_home
    }

    /// Completes the last component of a path. A path that leads nowhere has no completions, as
    /// happens while the user is still typing it.
    pub(super) async fn complete(&self, request: FoldersRequest) -> Result<Vec<String>, ApiError> {
        let name_start = request.text.rfind(is_separator).map_or(0, |at| at + 1);
        let (parent, typed_name) = request.text.split_at(name_start);
        let Ok(folder) = self.absolute(Path::new(parent)) else {
            return Ok(Vec::new());
        };
        let prefix = typed_name.to_lowercase();
        let list = move |folder: &Path| subfolders_with_prefix(folder, &prefix);
        let names = self.prober.probe_one(&folder, list).await;
        let names = names.into_iter().flatten().take(MAX_COMPLETIONS);
        Ok(names
            .map(|name| format!("{parent}{name}{MAIN_SEPARATOR}"))
            .collect())
    }

    /// Expands a leading `~`. A relative path is an error, because the engine does not know the
    /// client's working directory.
    pub(super) fn absolute(&self, typed: &Path) -> Result<PathBuf, ApiError> {
        let path = expand_home(typed, &self.user_home);
        if !path.is_absolute() {
            return Err(usage(format!(
                "\"{}\" is not a full path. Enter a path that begins with / or ~/.",
                typed.display()
            )));
        }
        Ok(path)
    }

    /// Expands a leading `~` in a path that a request may leave out. A relative path is an error.
    pub(super) fn optional_absolute(
        &self,
        typed: Option<&Path>,
    ) -> Result<Option<PathBuf>, ApiError> {
        typed.map(|typed| self.absolute(typed)).transpose()
    }

    /// Returns the canonical path, or `None` if the path does not exist, as happens while the user
    /// is still typing it.
    pub(super) fn canonical(&self, typed: &Path) -> Option<PathBuf> {
        self.absolute(typed).ok()?.canonicalize().ok()
    }

    /// Returns the canonical path of a folder in which an agent may run. With `user_trusts`, the
    /// folder is recorded as trusted; otherwise it must be trusted already.
    ///
    /// A headless agent never asks whether a folder is trusted, so Smoor asks, once per folder.
    pub(super) async fn trusted(
        &self,
        typed: &Path,
        user_trusts: bool,
    ) -> Result<PathBuf, ApiError> {
        let path = self.usable(typed)?;
        if user_trusts {
            self.trust(&path).await?;
        } else if !self.store.is_trusted(&path).await.map_err(store_failed)? {
            return Err(Refusal::FolderUntrusted { path }.into());
        }
        Ok(path)
    }

    /// Returns the canonical path of a folder in which an agent could run if the user trusted it.
    pub(super) fn usable(&self, typed: &Path) -> Result<PathBuf, ApiError> {
        let typed = self.absolute(typed)?;
        let Some(path) = typed.canonicalize().ok().filter(|path| path.is_dir()) else {
            return Err(Refusal::FolderMissing { path: Some(typed) }.into());
        };
        if demo::is_running() && !path.starts_with(&self.user_home) {
            return Err(usage(format!(
                "The demo works only in its own folders, and {} is not one of them. Choose one of \
                 the demo's projects, or start Smoor normally.",
                path.display()
            )));
        }
        if path.to_str().is_none() {
            return Err(usage(format!(
                "The path {} is not valid UTF-8. Rename the folder, or choose another one.",
                path.display()
            )));
        }
        Ok(path)
    }

    /// Records that the user trusts the folder at this canonical path.
    pub(super) async fn trust(&self, path: &Path) -> Result<(), ApiError> {
        Ok(self.store.trust(path).await.map_err(store_failed)?)
    }
}

/// Returns the sorted names of the subfolders that begin with the lowercase `prefix`, in any case.
/// A hidden folder is included only if the prefix begins with a dot.
fn subfolders_with_prefix(folder: &Path, prefix: &str) -> Vec<String> {
    let is_wanted = |name: &String| {
        name.to_lowercase().starts_with(prefix) && (!prefix.is_empty() || !name.starts_with('.'))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_wanted(name) && folder.join(name).is_dir())
        .collect();
    names.sort_by_key(|name| name.to_lowercase());
    names
}
