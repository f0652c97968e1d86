//! Creates and removes a worktree with its branch. These functions block.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use smoor_core::Refusal;
use smoor_system::files::{changed, create_private_folder};
use uuid::Uuid;
use walkdir::WalkDir;

use super::contents::{Contents, Loss};
use super::git::Git;

const NAME_WORDS: usize = 4;
const NAME_CHARACTERS: usize = 40;
const LOSSES_NAMED: usize = 5;
/// An empty file in a worktree's git folder. Whatever is older was made by the checkout and its hooks.
const CREATION_MARK: &str = "smoor-created";
/// The extension of a file beside a worktree whose start has not been answered. It holds the repository's path.
const STARTING: &str = "starting";
pub(super) const CREATE: &str = "make a worktree";
pub(super) const REMOVE: &str = "remove the worktree";

/// Makes a worktree under `worktrees`, on a new branch from the commit that `folder` is at. Returns the
/// place in the worktree that corresponds to `folder`.
pub(super) fn create(worktrees: &Path, folder: &Path, name: &str) -> Result<PathBuf, Refusal> {
    let git = Git::new(CREATE, folder);
    let repository = PathBuf::from(git.run(["rev-parse", "--show-toplevel"])?);
    if !git.succeeds(["rev-parse", "--verify", "--quiet", "HEAD"])? {
        return Err(git.refusal(
            "the current branch has no commit yet. Make one, or start without a worktree.",
        ));
    }
    let parent = worktrees.join(repository.file_name().unwrap_or_default());
    let (root, branch) = (parent.join(name), branch_of(name));

    // The folder and the branch are made first, so that a clean-up can remove only what this call made.
    let made = create_private_folder(&parent).and_then(|()| fs::create_dir(&root));
    made.map_err(|error| git.refusal(format!("{} cannot be created ({error}).", root.display())))?;
    let noted = fs::write(
        root.with_extension(STARTING),
        repository.to_string_lossy().as_bytes(),
    );
    let noted = noted.map_err(|error| {
        git.refusal(format!(
            "{} cannot be written to ({error}).",
            parent.display()
        ))
    });
    if let Err(refusal) = noted.and_then(|()| git.run(["branch", "--no-track", &branch, "HEAD"])) {
        fs::remove_dir(&root).ok();
        mark_answered(&root);
        return Err(refusal);
    }
    if let Err(refusal) = check_out(&git, &root, &branch) {
        let discarded = discard(&git, &root, &branch);
        mark_answered(&root);
        return Err(match (refusal, discarded) {
            (Refusal::GitRefused { cause, .. }, Err(_)) => git.refusal(format!(
                "{cause}\nRemove what is left of {} and of the branch {branch}.",
                root.display()
            )),
            (refusal, _) => refusal,
        });
    }

    let root = root.canonicalize().unwrap_or(root);
    // A folder that git does not track is not in the worktree.
    let same_place = folder
        .strip_prefix(&repository)
        .ok()
        .map(|within| root.join(within));
    Ok(same_place
        .filter(|place| place.is_dir())
        .map_or(root, |place| place.components().collect()))
}

/// Records that the start which made this worktree has been answered, one way or the other.
pub(super) fn mark_answered(root: &Path) {
    fs::remove_file(root.with_extension(STARTING)).ok();
}

/// The worktrees whose start was cut off by the end of an engine.
pub(super) fn unanswered(worktrees: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(worktrees)
        .min_depth(2)
        .max_depth(2)
        .into_iter()
        .flatten();
    let notes = entries.filter(|entry| {
        entry.file_type().is_file() && entry.path().extension() == Some(STARTING.as_ref())
    });
    notes
        .filter_map(|note| note.path().with_extension("").canonicalize().ok())
        .collect()
}

/// Removes a worktree whose start was cut off, however far its checkout had got.
pub(super) fn undo_unanswered(root: &Path) -> Result<(), Refusal> {
    let git = Git::new(REMOVE, root);
    if git
        .git_folder()
        .is_ok_and(|folder| folder.join(CREATION_MARK).exists())
    {
        return undo(root);
    }
    let repository = fs::read_to_string(root.with_extension(STARTING))
        .map_err(|error| git.refusal(error.to_string()))?;
    let branch = branch_of(&root.file_name().unwrap_or_default().to_string_lossy());
    discard(&git.in_folder(repository.as_ref()), root, &branch)
}

/// Removes a worktree at the user's request, and leaves its branch.
pub(super) fn remove(root: &Path, is_confirmed: bool) -> Result<(), Refusal> {
    let git = Git::new(REMOVE, root);
    let contents = Contents::of(&git)?;
    if !contents.unsaved.is_empty() {
        return Err(Refusal::UnsavedWork {
            path: root.to_owned(),
            what: summary(&contents.unsaved),
        });
    }
    if !contents.needs_confirmation.is_empty() && !is_confirmed {
        return Err(Refusal::IgnoredFiles {
            what: summary(&contents.needs_confirmation),
        });
    }
    // Git removes a worktree with submodules only by force, however clean it is.
    let force: &[&str] = if contents.has_submodules {
        &["--force"]
    } else {
        &[]
    };
    git.run(["worktree", "remove"].iter().chain(force).chain(&["."]))
        .map(drop)
}

/// Removes the worktree and the branch of a session that never began, unless someone has worked there.
pub(super) fn undo(root: &Path) -> Result<(), Refusal> {
    let git = Git::new(REMOVE, root);
    let created = git
        .git_folder()?
        .join(CREATION_MARK)
        .metadata()
        .map_or(i64::MIN, |mark| changed(&mark));
    let Contents {
        unsaved: mut losses,
        needs_confirmation,
        ..
    } = Contents::of(&git)?;
    losses.extend(needs_confirmation);
    losses.retain(
        |loss| !matches!(loss, Loss::Path(path) if is_unchanged_since(&root.join(path), created)),
    );
    if !losses.is_empty() {
        return Err(Refusal::UnsavedWork {
            path: root.to_owned(),
            what: summary(&losses),
        });
    }
    let repository = git.in_folder(&git.common_folder()?);
    git.run(["worktree", "remove", "--force", "."])?;

    let branch = branch_of(&root.file_name().unwrap_or_default().to_string_lossy());
    let reference = format!("refs/heads/{branch}");
    let others = format!("--exclude={reference}");
    if repository.run([
        "rev-list", "--count", &reference, "--not", &others, "--all", "--",
    ])? == "0"
    {
        repository.run(["branch", "--delete", "--force", &branch])?;
    }
    Ok(())
}

/// A name for a worktree and its branch, from the first words of the session's first message.
pub(super) fn name_for(message: &str) -> String {
    let words = message
        .split_whitespace()
        .take(NAME_WORDS)
        .map(|word| format!("{word:.NAME_CHARACTERS$}"));
    let slug = slug::slugify(Vec::from_iter(words).join(" "));
    format!("{slug:.NAME_CHARACTERS$}-{:.4}", Uuid::new_v4().to_string())
        .trim_start_matches('-')
        .to_owned()
}

fn check_out(git: &Git, root: &Path, branch: &str) -> Result<(), Refusal> {
    git.run([
        OsStr::new("worktree"),
        "add".as_ref(),
        "--quiet".as_ref(),
        root.as_ref(),
        branch.as_ref(),
    ])?;
    let mark = git.in_folder(root).git_folder()?.join(CREATION_MARK);
    fs::write(&mark, "")
        .map_err(|error| git.refusal(format!("{} cannot be written ({error}).", mark.display())))
}

/// Removes what a failed checkout has left. Nobody was told of the folder, so nothing in it is the user's.
fn discard(git: &Git, root: &Path, branch: &str) -> Result<(), Refusal> {
    // The second `--force` breaks the lock of a git that was stopped. If git never registered the worktree,
    // this fails and only the folder is left.
    git.succeeds([
        OsStr::new("worktree"),
        "remove".as_ref(),
        "--force".as_ref(),
        "--force".as_ref(),
        root.as_ref(),
    ])?;
    git.run(["branch", "--delete", "--force", branch])?;
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(git.refusal(error.to_string()))
        }
        _ => Ok(()),
    }
}

fn is_unchanged_since(path: &Path, time: i64) -> bool {
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
    entries.all(|entry| {
        entry
            .and_then(|entry| entry.metadata())
            .is_ok_and(|file| changed(&file) <= time)
    })
}

fn branch_of(name: &str) -> String {
    format!("smoor/{name}")
}

fn summary(losses: &[Loss]) -> String {
    let named = Vec::from_iter(losses.iter().take(LOSSES_NAMED).map(Loss::to_string)).join(", ");
    match losses.len().saturating_sub(LOSSES_NAMED) {
        0 => named,
        others => format!("{named} and {others} more"),
    }
}
