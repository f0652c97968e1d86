//! Git worktrees of Smoor's making, at `worktrees/<repository>/<name>` in its data folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use smoor_api::{ApiError, Session};
use smoor_core::Refusal;
use smoor_core::conversation::clip;
use smoor_core::session::State;
use tokio::process::Command;
use uuid::Uuid;

use crate::service::Service;

const NAME_WORDS: usize = 4;
const NAME_CHARACTERS: usize = 40;
const FILES_NAMED: usize = 5;

pub(crate) struct Worktree {
    repository: PathBuf,
    root: PathBuf,
    branch: String,
    /// The same place in it as was chosen in the repository.
    pub folder: PathBuf,
}

impl Service {
    /// On a new branch from the commit that `folder` is at, named after the first message.
    pub(crate) async fn add_worktree(&self, folder: &Path, message: &str) -> Result<Worktree, Refusal> {
        const WHAT: &str = "make a worktree";
        let repository = PathBuf::from(git(WHAT, folder, ["rev-parse", "--show-toplevel"]).await?);
        let words = slug::slugify(message.split_whitespace().take(NAME_WORDS).collect::<Vec<_>>().join(" "));
        let name =
            format!("{words:.NAME_CHARACTERS$}-{:.4}", Uuid::new_v4().to_string()).trim_start_matches('-').to_owned();
        let (root, branch) = (
            self.paths.worktrees().join(repository.file_name().unwrap_or_default()).join(&name),
            format!("smoor/{name}"),
        );
        let arguments = ["worktree", "add", "--quiet", "-b", &branch].map(OsStr::new);
        git(WHAT, folder, arguments.into_iter().chain([root.as_os_str(), OsStr::new("HEAD")])).await?;
        let root = root.canonicalize().unwrap_or(root);
        // A folder that git does not track is not in the worktree.
        let same_place = folder.strip_prefix(&repository).ok().map(|within| root.join(within)).filter(|it| it.is_dir());
        let folder = same_place.map_or(root.clone(), |it| it.components().collect());
        Ok(Worktree { repository, root, branch, folder })
    }

    /// The root of the one that this folder is in, while that exists.
    pub(crate) fn worktree_of(&self, folder: Option<&Path>) -> Option<PathBuf> {
        let all = self.paths.worktrees().canonicalize().ok()?;
        let root = folder?.ancestors().find(|root| root.ancestors().nth(2) == Some(&all))?;
        root.is_dir().then(|| root.to_owned())
    }

    pub(crate) async fn remove_worktree(&self, id: &str, with_ignored: bool) -> Result<Session, ApiError> {
        const WHAT: &str = "remove the worktree";
        let session = self.show(self.resolve(id).await?).await?;
        let root = self.worktree_of(session.cwd.as_deref()).ok_or(Refusal::NoWorktree)?;
        let inside = root.clone();
        let user = self.inbox.visit(move |actor| {
            let mut open = actor.board.sessions().filter(|it| it.state() != State::Closed || it.phase().is_some());
            open.find(|it| it.folder().is_some_and(|folder| folder.starts_with(&inside)))
                .map(|it| it.title().to_owned())
        });
        if let Some(title) = user.await? {
            return Err(Refusal::WorktreeInUse { title }.into());
        }

        let arguments = ["status", "--porcelain", "--untracked-files=normal", "--ignored", "--ignore-submodules=none"];
        let status = git(WHAT, &root, arguments).await?;
        let (ignored, unsaved): (Vec<&str>, Vec<&str>) = status.lines().partition(|line| line.starts_with("!!"));
        let loose =
            git(WHAT, &root, ["rev-list", "--count", "HEAD", "--not", "--branches", "--tags", "--remotes"]).await?;
        if !unsaved.is_empty() || loose != "0" {
            let what = if unsaved.is_empty() { format!("{loose} commit(s)") } else { named(&unsaved) };
            return Err(Refusal::UnsavedWork { path: root, what }.into());
        } else if !ignored.is_empty() && !with_ignored {
            return Err(Refusal::IgnoredFiles { what: named(&ignored) }.into());
        }
        git(WHAT, &root, ["worktree", "remove", "."]).await?;
        Ok(session)
    }
}

impl Worktree {
    /// For one whose session never began. Neither command removes anything that is not saved.
    pub(crate) async fn undo(self) {
        let remove = ["worktree", "remove"].map(OsStr::new).into_iter().chain([self.root.as_os_str()]);
        if git("remove it", &self.repository, remove).await.is_ok() {
            git("remove it", &self.repository, ["branch", "--delete", &self.branch]).await.ok();
        }
    }
}

/// Of the lines of a status.
fn named(lines: &[&str]) -> String {
    let names: Vec<&str> = lines.iter().take(FILES_NAMED).map(|line| line.get(3..).unwrap_or(line)).collect();
    let more =
        if lines.len() > FILES_NAMED { format!(" and {} more", lines.len() - FILES_NAMED) } else { String::new() };
    names.join(", ") + &more
}

async fn git(
    what: &'static str,
    folder: &Path,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<String, Refusal> {
    let mut git = Command::new("git");
    git.args(["-c", "core.quotePath=false"]).args(arguments).current_dir(folder).stdin(Stdio::null());
    // These would turn it to another repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git
        .output()
        .await
        .map_err(|error| Refusal::GitRefused { what, cause: format!("it cannot be run ({error}). Install it.") })?;
    if !output.status.success() {
        let words = clip(String::from_utf8_lossy(&output.stderr).trim(), 1_000);
        return Err(Refusal::GitRefused { what, cause: format!("{words}\nIt needs a repository that has a commit.") });
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}
