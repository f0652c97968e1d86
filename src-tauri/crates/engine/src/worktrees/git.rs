//! Runs git commands in a folder, with a time limit.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use smoor_core::conversation::clip;
use smoor_system::subprocess::{self, Streams, SubprocessError};

use super::error::GitError;

/// The time limit of one git command. Checking out a large repository, with hooks that install
/// its dependencies, takes minutes.
const TIME_LIMIT: Duration = Duration::from_mins(10);
const MAX_ERROR_CHARACTERS: usize = 1_000;
/// The environment variables that would redirect git to another repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
];

/// Runs git in one folder. All methods that run a command block.
pub(super) struct Git {
    folder: PathBuf,
    is_git_folder: bool,
}

impl Git {
    /// Runs git in the repository that git itself discovers from `folder`.
    pub(super) fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            is_git_folder: false,
        }
    }

    /// Runs git directly on a repository's git folder, whose working tree need not exist.
    pub(super) fn in_git_folder(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            is_git_folder: true,
        }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the git folder that belongs to this working tree alone, and is deleted with it.
    pub(super) fn git_folder(&self) -> Result<PathBuf, GitError> {
        self.run(["rev-parse", "--absolute-git-dir"])
            .map(PathBuf::from)
    }

    /// Returns the git folder that all working trees of the repository share.
    pub(super) fn common_folder(&self) -> Result<PathBuf, GitError> {
        self.run(["rev-parse", "--path-format=absolute", "--git-common-dir"])
            .map(PathBuf::from)
    }

    /// Runs a command and returns its output without trailing newlines. If the command fails, the
    /// error carries git's own message.
    pub(super) fn run(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<String, GitError> {
        let output = self.output(arguments)?;
        if output.status.success() {
            let stdout = String::from_utf8_lossy(&output.stdout);
            return Ok(stdout.trim_end_matches('\n').to_owned());
        }
        Err(match String::from_utf8_lossy(&output.stderr).trim() {
            "" => GitError::FailedSilently(output.status),
            message => GitError::Failed(clip(message, MAX_ERROR_CHARACTERS)),
        })
    }

    /// Runs a command and returns whether it exited successfully. An error means that git could
    /// not be run to its end.
    pub(super) fn succeeds(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<bool, GitError> {
        Ok(self.output(arguments)?.status.success())
    }

    fn output(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output, GitError> {
        let mut command = Command::new("git");
        command.current_dir(&self.folder);
        command.args(["-c", "core.quotePath=false"]);
        // A file system monitor that is out of date would hide changes.
        command.args(["-c", "core.fsmonitor="]);
        if self.is_git_folder {
            command.args(["--git-dir=.", "--work-tree=."]);
        }
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        command.args(arguments);
        subprocess::run(&mut command, TIME_LIMIT, Streams::Captured).map_err(|error| match error {
            // A missing working directory is reported as `NotFound` too.
            SubprocessError::Io(error)
                if error.kind() == ErrorKind::NotFound && self.folder.is_dir() =>
            {
                GitError::NotInstalled
            }
            SubprocessError::Io(source) => GitError::CannotRun {
                folder: self.folder.clone(),
                source,
            },
            error => GitError::Stopped(error),
        })
    }
}
