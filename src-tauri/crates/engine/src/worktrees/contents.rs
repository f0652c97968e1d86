//! Finds what exists only in a worktree, and would be lost if the worktree were removed.
//!
//! `git status` alone does not show all of that. It is silent about files in the folder of a submodule that
//! is not initialised, about edits to files that git was told to skip, and about the submodules'
//! repositories, which git keeps separately for each worktree and deletes with it.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use smoor_core::Refusal;
use walkdir::WalkDir;

use super::git::Git;

const SUBMODULE_MODE: &str = "160000";

/// Something that removing a worktree would delete for good.
pub(super) enum Loss {
    /// A file or folder, relative to the worktree's root.
    Path(PathBuf),
    /// Commits, described for the user.
    Commits(String),
}

#[derive(Default)]
pub(super) struct Contents {
    /// Work that the user must commit, push or discard first.
    pub unsaved: Vec<Loss>,
    /// What may go once the user has confirmed that.
    pub needs_confirmation: Vec<Loss>,
    pub has_submodules: bool,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Commits(description) => f.write_str(description),
        }
    }
}

impl Contents {
    pub(super) fn of(worktree: &Git) -> Result<Self, Refusal> {
        let mut contents = Self::default();
        contents.add_files(worktree, Path::new(""))?;
        let loose = worktree.run([
            "rev-list",
            "--count",
            "HEAD",
            "--not",
            "--branches",
            "--tags",
            "--remotes",
            "--",
        ])?;
        if loose != "0" {
            contents
                .unsaved
                .push(Loss::Commits(format!("{loose} commit(s)")));
        }
        let shared = worktree.common_folder()?.join("modules");
        contents.add_submodule_repositories(
            worktree,
            &worktree.git_folder()?.join("modules"),
            Some(&shared),
        )?;
        Ok(contents)
    }

    /// Adds the files of one checkout and of its submodules. `prefix` is the checkout's path in the worktree.
    fn add_files(&mut self, checkout: &Git, prefix: &Path) -> Result<(), Refusal> {
        let options = [
            "--no-renames",
            "--untracked-files=normal",
            "--ignored",
            "--ignore-submodules=dirty",
        ];
        let status = checkout.run(["status", "--porcelain", "-z"].into_iter().chain(options))?;
        for (code, name) in status
            .split('\0')
            .filter_map(|entry| entry.split_at_checked(3))
        {
            let list = if code == "!! " {
                &mut self.needs_confirmation
            } else {
                &mut self.unsaved
            };
            list.push(Loss::Path(prefix.join(name)));
        }

        let index = checkout.run(["ls-files", "-z", "-v", "--stage"])?;
        let mut folders = BTreeSet::new();
        for (details, name) in index.split('\0').filter_map(|entry| entry.split_once('\t')) {
            // A name that is not UTF-8 cannot be looked up, so its file is assumed to be there.
            let is_garbled = name.contains(char::REPLACEMENT_CHARACTER);
            let exists = || is_garbled || checkout.folder().join(name).symlink_metadata().is_ok();
            let is_submodule = details.split(' ').nth(1) == Some(SUBMODULE_MODE);
            self.has_submodules |= is_submodule;
            if is_submodule && !is_garbled {
                self.add_submodule(
                    &checkout.in_folder(&checkout.folder().join(name)),
                    &prefix.join(name),
                )?;
            } else if (is_submodule || !details.starts_with('H')) && exists() {
                self.needs_confirmation.push(Loss::Path(prefix.join(name)));
            }
            folders.extend(
                Path::new(name)
                    .ancestors()
                    .skip(1)
                    .filter(|folder| !folder.as_os_str().is_empty()),
            );
        }
        // Git never lists a repository that was made inside a tracked folder.
        for nested in folders.into_iter().map(|folder| folder.join(".git")) {
            if checkout.folder().join(&nested).exists() {
                self.unsaved.push(Loss::Path(prefix.join(nested)));
            }
        }
        Ok(())
    }

    fn add_submodule(&mut self, submodule: &Git, path: &Path) -> Result<(), Refusal> {
        let (folder, dot_git) = (submodule.folder(), submodule.folder().join(".git"));
        if !folder.is_dir() || folder.is_symlink() {
            // The status has reported whatever took its place.
            return Ok(());
        }
        if dot_git.is_file() || is_repository(&dot_git) {
            // Without a repository of its own here, git would answer for the repository above.
            if submodule.run(["rev-parse", "--show-prefix"])?.is_empty() {
                if dot_git.is_dir() {
                    self.add_commits(&submodule.in_git_folder(&dot_git), None, path)?;
                    let nested = dot_git.join("modules");
                    self.add_submodule_repositories(submodule, &nested, None)?;
                }
                return self.add_files(submodule, path);
            }
        }
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry.map_err(|error| submodule.refusal(format!("{error}.")))?;
            if let Ok(name) = entry.path().strip_prefix(folder)
                && !entry.file_type().is_dir()
            {
                self.unsaved.push(Loss::Path(path.join(name)));
            }
        }
        Ok(())
    }

    /// Adds the commits of the repositories under `modules`, which outlast their submodules' checkouts.
    /// `shared` is the corresponding folder of the main checkout.
    fn add_submodule_repositories(
        &mut self,
        git: &Git,
        modules: &Path,
        shared: Option<&Path>,
    ) -> Result<(), Refusal> {
        if !modules.is_dir() {
            return Ok(());
        }
        self.has_submodules = true;
        let mut entries = WalkDir::new(modules)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(|error| git.refusal(format!("{error}.")))?;
            let Ok(name) = entry.path().strip_prefix(modules) else {
                continue;
            };
            if entry.file_type().is_dir() && is_repository(entry.path()) {
                entries.skip_current_dir();
                let twin = shared
                    .map(|shared| shared.join(name))
                    .filter(|twin| is_repository(twin));
                let twin_git = twin.as_deref().map(|twin| git.in_git_folder(twin));
                self.add_commits(&git.in_git_folder(entry.path()), twin_git.as_ref(), name)?;
                let nested_twins = twin.map(|twin| twin.join("modules"));
                self.add_submodule_repositories(
                    git,
                    &entry.path().join("modules"),
                    nested_twins.as_deref(),
                )?;
            }
        }
        Ok(())
    }

    /// `twin` is the main checkout's repository of the same submodule.
    fn add_commits(
        &mut self,
        repository: &Git,
        twin: Option<&Git>,
        name: &Path,
    ) -> Result<(), Refusal> {
        let name = name.display();
        if has_unique_commits(repository, twin, &["HEAD", "--branches", "refs/stash"])? {
            self.unsaved.push(Loss::Commits(format!(
                "unpushed commits or stashes of the submodule {name}"
            )));
        } else if has_unique_commits(repository, twin, &["--all", "--reflog"])? {
            // A tag may have come from the remote, and the reflog also has commits that were amended.
            let description =
                format!("commits of the submodule {name} that only a tag or its reflog has");
            self.needs_confirmation.push(Loss::Commits(description));
        }
        Ok(())
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// Whether `revisions` reach a commit that neither a remote nor the twin repository has.
fn has_unique_commits(
    repository: &Git,
    twin: Option<&Git>,
    revisions: &[&str],
) -> Result<bool, Refusal> {
    // A pinned commit that is on no remote branch is fetched by its id, and only FETCH_HEAD records that.
    let fetched = ["--not", "--remotes", "FETCH_HEAD", "--"];
    let listing = repository.run(
        ["rev-list", "--ignore-missing", "--parents"]
            .iter()
            .chain(revisions)
            .chain(&fetched),
    )?;
    let Some(twin) = twin.filter(|_| !listing.is_empty()) else {
        return Ok(!listing.is_empty());
    };
    let parents: HashSet<&str> = listing
        .lines()
        .flat_map(|line| line.split(' ').skip(1))
        .collect();
    let tips = listing
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|commit| !parents.contains(commit));
    // The command fails if the twin does not have one of the commits.
    let missing = twin.run(
        ["rev-list", "--max-count=1"]
            .into_iter()
            .chain(tips)
            .chain(["--not", "--all", "--"]),
    );
    Ok(!missing.is_ok_and(|missing| missing.is_empty()))
}
