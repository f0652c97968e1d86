//! Finds what exists only in a worktree, and would be lost if the worktree were removed.
//!
//! `git status` alone does not show all of it. That command is silent about files in the folder of
//! a submodule that is not initialised, about edits to files that git was told to skip, and about
//! the submodules' repositories, which git keeps separately for each worktree and deletes with it.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::error::GitError;
use super::git::Git;

/// The file mode that marks a submodule in git's index.
const SUBMODULE_MODE: &str = "160000";

/// Something that exists only in a worktree, so that removing the worktree deletes it for good.
#[derive(Debug)]
pub(crate) enum LocalItem {
    /// A file or folder, relative to the worktree's root.
    Path(PathBuf),
    /// The number of the worktree's own commits that are on no branch or tag.
    DetachedCommits(usize),
    /// Commits or stashes of this submodule that no other repository has.
    UnpushedSubmoduleCommits(PathBuf),
    /// Commits of this submodule that only a tag or the reflog refers to.
    UnbranchedSubmoduleCommits(PathBuf),
}

impl fmt::Display for LocalItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::DetachedCommits(1) => f.write_str("1 commit"),
            Self::DetachedCommits(count) => write!(f, "{count} commits"),
            Self::UnpushedSubmoduleCommits(name) => {
                write!(
                    f,
                    "unpushed commits or stashes in submodule {}",
                    name.display()
                )
            }
            Self::UnbranchedSubmoduleCommits(name) => write!(
                f,
                "commits in submodule {} that only a tag or the reflog refers to",
                name.display()
            ),
        }
    }
}

/// What exists only in a git worktree, and so would be lost if the worktree were removed.
#[derive(Default)]
pub(super) struct LocalContents {
    /// Work that the user must commit, push or discard first.
    pub unsaved: Vec<LocalItem>,
    /// Items that may be deleted once the user has confirmed it, such as ignored files.
    pub needs_confirmation: Vec<LocalItem>,
    pub has_submodules: bool,
}

impl LocalContents {
    /// Finds what would be lost by removing a git worktree, including its submodules. `worktree`
    /// runs git commands in that worktree.
    pub(super) fn inspect(worktree: &Git) -> Result<Self, GitError> {
        let mut contents = Self::default();
        contents.add_files(worktree, Path::new(""))?;

        let count = worktree
            .run("rev-list --count HEAD --not --branches --tags --remotes --".split(' '))?;
        match count.parse() {
            Ok(0) => {}
            Ok(count) => contents.unsaved.push(LocalItem::DetachedCommits(count)),
            Err(_) => return Err(GitError::Failed(count)),
        }

        let modules = worktree.git_folder()?.join("modules");
        let main_modules = worktree.common_folder()?.join("modules");
        contents.add_submodule_repositories(&modules, Some(&main_modules))?;
        Ok(contents)
    }

    /// Notes the files of one checkout and of its submodules that removing the worktree would lose.
    /// `prefix` is the checkout's path within the worktree.
    fn add_files(&mut self, checkout: &Git, prefix: &Path) -> Result<(), GitError> {
        self.add_files_from_status(checkout, prefix)?;
        self.add_files_from_index(checkout, prefix)
    }

    /// Notes the changed, untracked and ignored files that `git status` reports, which removing the
    /// worktree would lose.
    fn add_files_from_status(&mut self, checkout: &Git, prefix: &Path) -> Result<(), GitError> {
        let status = checkout.run([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored",
            "--ignore-submodules=dirty",
        ])?;
        let entries = status.split('\0');
        for (code, name) in entries.filter_map(|entry| entry.split_at_checked(3)) {
            let item = LocalItem::Path(prefix.join(name));
            let is_ignored = code == "!! ";
            if is_ignored {
                self.needs_confirmation.push(item);
            } else {
                self.unsaved.push(item);
            }
        }
        Ok(())
    }

    /// Notes what removing the worktree would lose although `git status` does not report it: files
    /// marked as skipped, submodules and nested repositories.
    fn add_files_from_index(&mut self, checkout: &Git, prefix: &Path) -> Result<(), GitError> {
        let index = checkout.run(["ls-files", "-z", "-v", "--stage"])?;
        let mut tracked_folders = BTreeSet::new();
        for (details, name) in index.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let path = checkout.folder().join(name);
            // A name that is not UTF-8 cannot be looked up, so its file is assumed to exist.
            let is_garbled = name.contains(char::REPLACEMENT_CHARACTER);
            let exists = || is_garbled || path.symlink_metadata().is_ok();
            let is_submodule = details.split(' ').nth(1) == Some(SUBMODULE_MODE);
            // `H` is the tag of an ordinary tracked file.
            let is_skipped = !details.starts_with('H');

            self.has_submodules |= is_submodule;
            if is_submodule && !is_garbled {
                self.add_submodule(&path, &prefix.join(name))?;
            } else if (is_submodule || is_skipped) && exists() {
                self.needs_confirmation
                    .push(LocalItem::Path(prefix.join(name)));
            }

            let parents = Path::new(name).ancestors().skip(1);
            tracked_folders.extend(parents.filter(|folder| !folder.as_os_str().is_empty()));
        }
        // Git never lists a repository that was created inside a tracked folder.
        for folder in tracked_folders {
            let nested = folder.join(".git");
            if checkout.folder().join(&nested).exists() {
                self.unsaved.push(LocalItem::Path(prefix.join(nested)));
            }
        }
        Ok(())
    }

    /// Notes what removing the worktree would lose of the submodule in `folder`, whose path within
    /// the worktree is `prefix`.
    fn add_submodule(&mut self, folder: &Path, prefix: &Path) -> Result<(), GitError> {
        if !folder.is_dir() || folder.is_symlink() {
            // `git status` has already reported whatever replaced the folder.
            return Ok(());
        }
        let submodule = Git::in_folder(folder);
        let dot_git = folder.join(".git");
        // If `.git` is not a valid repository, git answers for the parent, with a prefix.
        let is_initialised = (dot_git.is_file() || is_repository(&dot_git))
            && submodule.run(["rev-parse", "--show-prefix"])?.is_empty();
        if is_initialised {
            if dot_git.is_dir() {
                self.add_submodule_commits(&dot_git, None, prefix)?;
                self.add_submodule_repositories(&dot_git.join("modules"), None)?;
            }
            return self.add_files(&submodule, prefix);
        }
        // Git tracks nothing in an uninitialised submodule, so every file there is unsaved.
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if let Ok(name) = entry.path().strip_prefix(folder)
                && !entry.file_type().is_dir()
            {
                self.unsaved.push(LocalItem::Path(prefix.join(name)));
            }
        }
        Ok(())
    }

    /// Notes the commits that removing the worktree would lose in the submodule repositories under
    /// `modules`, which remain even after a submodule is deinitialised. `main_modules` is the
    /// corresponding folder of the main checkout.
    fn add_submodule_repositories(
        &mut self,
        modules: &Path,
        main_modules: Option<&Path>,
    ) -> Result<(), GitError> {
        if !modules.is_dir() {
            return Ok(());
        }
        self.has_submodules = true;
        let mut entries = WalkDir::new(modules)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let repository = entry.path();
            let Ok(name) = repository.strip_prefix(modules) else {
                continue;
            };
            if entry.file_type().is_dir() && is_repository(repository) {
                entries.skip_current_dir();
                let main_copy = main_modules
                    .map(|folder| folder.join(name))
                    .filter(|folder| is_repository(folder));
                self.add_submodule_commits(repository, main_copy.as_deref(), name)?;
                let nested_main_modules = main_copy.map(|folder| folder.join("modules"));
                self.add_submodule_repositories(
                    &repository.join("modules"),
                    nested_main_modules.as_deref(),
                )?;
            }
        }
        Ok(())
    }

    /// Notes the commits that exist only in the worktree's repository of the submodule `name`, and
    /// so would be lost with the worktree. `main_copy` is the main checkout's repository of the
    /// same submodule.
    fn add_submodule_commits(
        &mut self,
        repository: &Path,
        main_copy: Option<&Path>,
        name: &Path,
    ) -> Result<(), GitError> {
        if has_unique_commits(repository, main_copy, &["HEAD", "--branches", "refs/stash"])? {
            self.unsaved
                .push(LocalItem::UnpushedSubmoduleCommits(name.to_owned()));
        } else if has_unique_commits(repository, main_copy, &["--all", "--reflog"])? {
            // These commits are probably not work: a tag may have come from the remote, and the
            // reflog also has commits that were amended.
            self.needs_confirmation
                .push(LocalItem::UnbranchedSubmoduleCommits(name.to_owned()));
        }
        Ok(())
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// Returns whether `revisions` reach a commit that neither a remote nor `main_copy` has.
fn has_unique_commits(
    repository: &Path,
    main_copy: Option<&Path>,
    revisions: &[&str],
) -> Result<bool, GitError> {
    let mut arguments = vec!["rev-list", "--ignore-missing", "--parents"];
    arguments.extend(revisions);
    // If a submodule points to a commit that is on no remote branch, git fetches the commit by its
    // id, and only FETCH_HEAD records that.
    arguments.extend(["--not", "--remotes", "FETCH_HEAD", "--"]);
    // Each line has the id of an unpushed commit, followed by the ids of its parents.
    let unpushed = Git::in_git_folder(repository).run(arguments)?;
    if unpushed.is_empty() {
        return Ok(false);
    }
    let Some(main_copy) = main_copy else {
        return Ok(true);
    };

    let parents: HashSet<&str> = unpushed
        .lines()
        .flat_map(|line| line.split(' ').skip(1))
        .collect();
    let tips = unpushed
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|commit| !parents.contains(commit));
    let mut arguments = vec!["rev-list", "--max-count=1"];
    arguments.extend(tips);
    arguments.extend(["--not", "--all", "--"]);
    // The command fails if the main copy lacks one of the commits.
    let unreachable = Git::in_git_folder(main_copy).run(arguments);
    let main_copy_has_all = unreachable.is_ok_and(|commits| commits.is_empty());
    Ok(!main_copy_has_all)
}
