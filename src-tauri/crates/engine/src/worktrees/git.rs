//! Runs git for the worktree commands, and turns its failures into refusals.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use smoor_core::Refusal;
use smoor_core::conversation::clip;
use smoor_system::subprocess::{self, Streams, SubprocessError};

/// A checkout of a large repository, with hooks that install its dependencies, takes minutes.
const TIME_LIMIT: Duration = Duration::from_mins(10);
const MAX_ERROR_CHARACTERS: usize = 1_000;
/// These variables would turn git to another repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
];

/// Git in one folder. Its methods block.
#[derive(Clone)]
pub(super) struct Git {
    /// What Smoor is trying to do, as in "Git could not make a worktree".
    purpose: &'static str,
    folder: PathBuf,
    is_git_folder: bool,
}

impl Git {
    pub(super) fn new(purpose: &'static str, folder: &Path) -> Self {
        Self {
            purpose,
            folder: folder.to_owned(),
            is_git_folder: false,
        }
    }

    pub(super) fn in_folder(&self, folder: &Path) -> Self {
        Self::new(self.purpose, folder)
    }

    /// Git on a repository's own folder, whose working tree need not exist.
    pub(super) fn in_git_folder(&self, folder: &Path) -> Self {
        Self {
            is_git_folder: true,
            ..self.in_folder(folder)
        }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder that belongs to this working tree alone, and is deleted with it.
    pub(super) fn git_folder(&self) -> Result<PathBuf, Refusal> {
        self.run(["rev-parse", "--absolute-git-dir"])
            .map(PathBuf::from)
    }

    /// The folder that all working trees of the repository share.
    pub(super) fn common_folder(&self) -> Result<PathBuf, Refusal> {
        self.run(["rev-parse", "--path-format=absolute", "--git-common-dir"])
            .map(PathBuf::from)
    }

    /// Returns the command's output without its last line end. A failure is passed on in git's own words.
    pub(super) fn run(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<String, Refusal> {
        let output = self.output(arguments)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout)
                .trim_end_matches('\n')
                .to_owned());
        }
        Err(
            self.refusal(match String::from_utf8_lossy(&output.stderr).trim() {
                "" => format!(
                    "git or one of its hooks ended with {}, and gave no reason.",
                    output.status
                ),
                message => clip(message, MAX_ERROR_CHARACTERS),
            }),
        )
    }

    pub(super) fn succeeds(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<bool, Refusal> {
        Ok(self.output(arguments)?.status.success())
    }

    pub(super) fn refusal(&self, cause: impl Into<String>) -> Refusal {
        Refusal::GitRefused {
            what: self.purpose,
            cause: cause.into(),
        }
    }

    fn output(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output, Refusal> {
        let mut git = Command::new("git");
        // A file system monitor that is out of date would hide changes.
        git.current_dir(&self.folder)
            .args(["-c", "core.quotePath=false", "-c", "core.fsmonitor="]);
        if self.is_git_folder {
            git.args(["--git-dir=.", "--work-tree=."]);
        }
        for variable in REPOSITORY_VARIABLES {
            git.env_remove(variable);
        }
        subprocess::run(git.args(arguments), TIME_LIMIT, Streams::Captured).map_err(|error| {
            self.refusal(match error {
                SubprocessError::Io(error)
                    if error.kind() == ErrorKind::NotFound && self.folder.is_dir() =>
                {
                    "it is not on the PATH. Install it.".to_owned()
                }
                SubprocessError::Io(error) => {
                    format!("it cannot be run in {} ({error}).", self.folder.display())
                }
                error => format!("{error}. Check the repository's hooks and filters."),
            })
        })
    }
}
