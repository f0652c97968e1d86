//! Finds the git repository of a folder by reading git's files, without starting git.

use std::fs;
use std::path::{Path, PathBuf};

/// What the disk says about a folder: whether it exists, its real path, and the git repository that
/// it is in.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct FolderFacts {
    pub exists: bool,
    /// The folder's path without symlinks, as far as the path still exists.
    pub real_path: PathBuf,
    /// The main checkout of the repository around the folder, or around what is left of its path.
    pub repository: Option<PathBuf>,
}

impl FolderFacts {
    /// Finds out from the disk whether `folder` exists, and which repository it is in. A repository
    /// at or above `user_home` is ignored, because a repository of dotfiles would otherwise swallow
    /// every folder that has none of its own.
    pub(super) fn read(folder: &Path, user_home: &Path) -> Self {
        // A transcript from another operating system can have a path that is relative here.
        if !folder.is_absolute() {
            return Self::unreachable(folder);
        }
        let real_path = real_path(folder);
        let repository = real_path
            .ancestors()
            .take_while(|ancestor| !user_home.starts_with(ancestor))
            .find_map(main_checkout);
        Self {
            exists: real_path.is_dir(),
            real_path,
            repository,
        }
    }

    /// Returns what is assumed about a folder when the disk does not answer, as on a dead network
    /// mount.
    pub(super) fn unreachable(folder: &Path) -> Self {
        Self {
            exists: false,
            real_path: folder.to_owned(),
            repository: None,
        }
    }
}

/// Resolves the symlinks in the part of `path` that exists. A target that is not valid UTF-8 is not
/// followed, because it could not be sent to clients.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|ancestor| {
        let mut real = ancestor.canonicalize().ok()?;
        real.extend(path.strip_prefix(ancestor).ok()?);
        Some(real)
    });
    resolved
        .filter(|real| real.to_str().is_some())
        .unwrap_or_else(|| path.to_owned())
}

/// Lists the linked worktrees that a repository has registered. Git keeps a deleted worktree in
/// this list until the list is pruned.
pub(super) fn registered_worktrees(repository: &Path) -> Vec<PathBuf> {
    let git_folder = git_folder_of(repository).unwrap_or_else(|| repository.to_owned());
    let entries = fs::read_dir(git_folder.join("worktrees"));
    let worktree_of = |entry: fs::DirEntry| {
        let pointer = follow_pointer(&entry.path().join("gitdir"), "")?;
        pointer.parent().map(Path::to_owned)
    };
    let entries = entries.into_iter().flatten().flatten();
    entries.filter_map(worktree_of).collect()
}

/// If `checkout` is the root of a checkout, returns the folder that stands for its repository.
///
/// The git folders of linked worktrees and of submodules are inside the git folder of the main
/// repository, so the outermost git folder decides.
fn main_checkout(checkout: &Path) -> Option<PathBuf> {
    let own = git_folder_of(checkout)?;
    // The name alone identifies the git folder of a repository that has been deleted or moved.
    let is_main = |folder: &&Path| folder.ends_with(".git") || is_git_folder(folder);
    let main = own.ancestors().filter(is_main).last().unwrap_or(&own);
    if main == own {
        return Some(checkout.to_owned());
    }
    // A bare repository has no main checkout. It is either hidden in the project's folder, as in
    // `shop/.bare`, or is itself the project, as in `shop.git`.
    let is_hidden = main.file_name()?.as_encoded_bytes().starts_with(b".");
    let folder = if is_hidden { main.parent()? } else { main };
    Some(folder.to_owned())
}

/// Returns the git folder of a checkout: its `.git` folder, or the target of its `.git` file.
fn git_folder_of(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if is_git_folder(&dot_git) {
        return Some(dot_git);
    }
    follow_pointer(&dot_git, "gitdir:")
}

fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// Reads a file that holds a path after `prefix`. The path can be relative to the file's folder.
fn follow_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    // Reading anything other than a regular file, such as a named pipe, could block.
    if !file.is_file() {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    let target = text.strip_prefix(prefix)?.trim();
    Some(real_path(&file.parent()?.join(target)))
}
