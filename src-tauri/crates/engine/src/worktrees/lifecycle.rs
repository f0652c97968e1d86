//! Creates and removes a worktree and its branch. All functions here block.
//!
//! Two marker files make a clean-up safe:
//!
//! - The *start marker*, `<name>.starting` beside the worktree, exists until the request that
//!   created the worktree has been answered. It holds the repository's path, so that the next
//!   engine can clean up after a crash.
//! - The *checkout marker*, an empty file in the worktree's git folder, is written when the
//!   checkout is complete. Any older file was created by the checkout or its hooks, not the user.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use smoor_system::files::{changed, create_private_folder};
use uuid::Uuid;
use walkdir::WalkDir;

use super::IgnoredFiles;
use super::contents::{LocalContents, LocalItem};
use super::error::{CreateError, GitError, RemoveError};
use super::git::Git;

const MAX_NAME_WORDS: usize = 4;
const MAX_NAME_CHARACTERS: usize = 40;
const CHECKOUT_MARKER: &str = "smoor-created";
const START_MARKER_EXTENSION: &str = "starting";

/// Returns a name for a worktree and its branch: the first words of `message` and a random suffix.
pub(super) fn name_for(message: &str) -> String {
    let words: Vec<String> = message
        .split_whitespace()
        .take(MAX_NAME_WORDS)
        .map(|word| format!("{word:.MAX_NAME_CHARACTERS$}"))
        .collect();
    let slug = slug::slugify(words.join(" "));
    let suffix = Uuid::new_v4().to_string();
    let name = format!("{slug:.MAX_NAME_CHARACTERS$}-{suffix:.4}");
    name.trim_start_matches('-').to_owned()
}

/// Creates a worktree under `base`, on a new branch from the commit that `folder` is at. Returns
/// the folder in the worktree that corresponds to `folder`.
pub(super) fn create(base: &Path, folder: &Path, name: &str) -> Result<PathBuf, CreateError> {
    let git = Git::in_folder(folder);
    let repository = PathBuf::from(git.run(["rev-parse", "--show-toplevel"])?);
    if !git.succeeds(["rev-parse", "--verify", "--quiet", "HEAD"])? {
        return Err(CreateError::NoCommit);
    }
    let parent = base.join(repository.file_name().unwrap_or_default());
    let root = parent.join(name);
    let branch = branch_name(&root);

    // The folder and the branch are created before the checkout. Both steps fail if the name is
    // taken, so a clean-up can only remove what this call created.
    create_private_folder(&parent)
        .and_then(|()| fs::create_dir(&root))
        .map_err(GitError::file(&root, "created"))?;
    let branched = write_start_marker(&root, &repository)
        .and_then(|()| git.run(["branch", "--no-track", &branch, "HEAD"]));
    if let Err(error) = branched {
        fs::remove_dir(&root).ok();
        remove_start_marker(&root);
        return Err(error.into());
    }
    if let Err(cause) = check_out(&git, &root) {
        let discarded = discard_failed_checkout(&git, &root);
        remove_start_marker(&root);
        return Err(match discarded {
            Ok(()) => cause.into(),
            Err(_) => CreateError::LeftBehind {
                cause,
                root,
                branch,
            },
        });
    }

    let root = root.canonicalize().unwrap_or(root);
    // A subfolder that git does not track is missing from the worktree, so the root is used.
    Ok(match folder.strip_prefix(&repository) {
        Ok(subfolder) if root.join(subfolder).is_dir() => {
            // Collecting the components drops the trailing slash that an empty `subfolder` adds.
            root.join(subfolder).components().collect()
        }
        _ => root,
    })
}

/// Removes a worktree at the user's request, and leaves its branch.
pub(super) fn remove(root: &Path, ignored_files: IgnoredFiles) -> Result<(), RemoveError> {
    let git = Git::in_folder(root);
    let contents = LocalContents::inspect(&git)?;
    if !contents.unsaved.is_empty() {
        return Err(RemoveError::UnsavedWork {
            root: root.to_owned(),
            items: contents.unsaved,
        });
    }
    if !contents.needs_confirmation.is_empty() && ignored_files == IgnoredFiles::Refuse {
        return Err(RemoveError::NeedsConfirmation {
            items: contents.needs_confirmation,
        });
    }
    if contents.has_submodules {
        // Git removes a worktree with submodules only by force, however clean it is.
        git.run(["worktree", "remove", "--force", "."])?;
    } else {
        git.run(["worktree", "remove", "."])?;
    }
    Ok(())
}

/// Removes the worktree of a session that never started, unless someone has worked in it. The
/// branch is deleted too, unless it has commits of its own.
pub(super) fn roll_back(root: &Path) -> Result<(), RemoveError> {
    let git = Git::in_folder(root);
    let marker = git.git_folder()?.join(CHECKOUT_MARKER).metadata();
    let checked_out_at = marker.map_or(i64::MIN, |marker| changed(&marker));
    let is_from_checkout = |item: &LocalItem| match item {
        LocalItem::Path(path) => is_unchanged_since(&root.join(path), checked_out_at),
        _ => false,
    };

    let contents = LocalContents::inspect(&git)?;
    let mut items = contents.unsaved;
    items.extend(contents.needs_confirmation);
    items.retain(|item| !is_from_checkout(item));
    if !items.is_empty() {
        let root = root.to_owned();
        return Err(RemoveError::UnsavedWork { root, items });
    }
    let repository = Git::in_folder(&git.common_folder()?);
    git.run(["worktree", "remove", "--force", "."])?;

    let branch = branch_name(root);
    let reference = format!("refs/heads/{branch}");
    let exclude = format!("--exclude={reference}");
    let own_commits = repository.run([
        "rev-list", "--count", &reference, "--not", &exclude, "--all", "--",
    ])?;
    if own_commits == "0" {
        repository.run(["branch", "--delete", "--force", &branch])?;
    }
    Ok(())
}

/// Returns the roots of the worktrees under `base` whose creation was interrupted, as shown by the
/// marker file that each has until its session has started.
pub(super) fn find_interrupted(base: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(base).min_depth(2).max_depth(2);
    entries
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter(|file| file.path().extension() == Some(START_MARKER_EXTENSION.as_ref()))
        .filter_map(|marker| marker.path().with_extension("").canonicalize().ok())
        .collect()
}

/// Removes a worktree whose session was still starting when the previous engine ended, whether or
/// not its checkout was complete.
pub(super) fn roll_back_interrupted(root: &Path) -> Result<(), RemoveError> {
    let git_folder = Git::in_folder(root).git_folder();
    if git_folder.is_ok_and(|folder| folder.join(CHECKOUT_MARKER).exists()) {
        return roll_back(root);
    }
    let marker = start_marker(root);
    let repository = fs::read_to_string(&marker).map_err(GitError::file(&marker, "read"))?;
    discard_failed_checkout(&Git::in_folder(repository.as_ref()), root)?;
    Ok(())
}

/// Deletes the file that marks a worktree's session as still starting, so that the next engine does
/// not remove the worktree as left over.
pub(super) fn remove_start_marker(root: &Path) {
    fs::remove_file(start_marker(root)).ok();
}

fn write_start_marker(root: &Path, repository: &Path) -> Result<(), GitError> {
    let marker = start_marker(root);
    fs::write(&marker, repository.to_string_lossy().as_bytes())
        .map_err(GitError::file(&marker, "written"))
}

fn start_marker(root: &Path) -> PathBuf {
    root.with_extension(START_MARKER_EXTENSION)
}

fn branch_name(root: &Path) -> String {
    format!("smoor/{}", root.file_name().unwrap_or_default().display())
}

fn check_out(repository: &Git, root: &Path) -> Result<(), GitError> {
    repository.run([
        OsStr::new("worktree"),
        "add".as_ref(),
        "--quiet".as_ref(),
        root.as_ref(),
        branch_name(root).as_ref(),
    ])?;
    let marker = Git::in_folder(root).git_folder()?.join(CHECKOUT_MARKER);
    fs::write(&marker, "").map_err(GitError::file(&marker, "written"))
}

/// Removes the folder and the branch that a failed checkout has left. The user was never told of
/// the folder, so nothing in it is theirs.
fn discard_failed_checkout(repository: &Git, root: &Path) -> Result<(), GitError> {
    // The second `--force` breaks the lock of a git process that was stopped. If git never
    // registered the worktree, this command fails and the folder is removed below.
    repository.succeeds([
        OsStr::new("worktree"),
        "remove".as_ref(),
        "--force".as_ref(),
        "--force".as_ref(),
        root.as_ref(),
    ])?;
    repository.run(["branch", "--delete", "--force", &branch_name(root)])?;
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(GitError::file(root, "removed")),
    }
}

/// Returns whether nothing at or under `path` has changed after `time`, in nanoseconds since 1970.
fn is_unchanged_since(path: &Path, time: i64) -> bool {
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
    entries.all(|entry| {
        entry
            .and_then(|entry| entry.metadata())
            .is_ok_and(|file| changed(&file) <= time)
    })
}
