//! Git worktrees of Smoor's making, at `worktrees/<repository>/<name>` in its data folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use smoor_api::{ApiError, Session};
use smoor_core::conversation::clip;
use smoor_core::session::State;
use smoor_core::{Refusal, board};
use tokio::process::Command;
use uuid::Uuid;

use crate::service::Service;

const NAME_WORDS: usize = 4;
const NAME_CHARACTERS: usize = 40;
const FILES_NAMED: usize = 5;

impl Service {
    /// On a new branch from the commit that `folder` is at, named after the first message.
    /// Returns the same place in it as was chosen in the repository.
    pub(crate) async fn add_worktree(&self, folder: &Path, message: &str) -> Result<PathBuf, Refusal> {
        const WHAT: &str = "make a worktree";
        let repository = PathBuf::from(git(WHAT, folder, ["rev-parse", "--show-toplevel"]).await?);
        let words = slug::slugify(message.split_whitespace().take(NAME_WORDS).collect::<Vec<_>>().join(" "));
        let name =
            format!("{words:.NAME_CHARACTERS$}-{:.4}", Uuid::new_v4().to_string()).trim_start_matches('-').to_owned();
        let (root, branch) =
            (self.paths.worktrees().join(repository.file_name().unwrap_or_default()).join(&name), branch_of(&name));
        let arguments = ["worktree", "add", "--quiet", "-b", &branch].map(OsStr::new);
        git(WHAT, folder, arguments.into_iter().chain([root.as_os_str(), OsStr::new("HEAD")])).await?;
        let root = root.canonicalize().unwrap_or(root);
        // A folder that git does not track is not in the worktree.
        let same_place = folder.strip_prefix(&repository).ok().map(|within| root.join(within)).filter(|it| it.is_dir());
        Ok(same_place.map_or(root, |it| it.components().collect()))
    }

    /// The root of the one that this folder is in, while that exists.
    pub(crate) fn worktree_of(&self, folder: Option<&Path>) -> Option<PathBuf> {
        let all = self.paths.worktrees().canonicalize().ok()?;
        let root = folder?.ancestors().find(|root| root.ancestors().nth(2) == Some(&all))?;
        root.is_dir().then(|| root.to_owned())
    }

    /// A session that never began leaves no worktree, unless another has worked there.
    pub(crate) async fn undo_worktree(&self, folder: Option<&Path>) {
        let Some(root) = self.worktree_of(folder) else { return };
        if self.session_in(root.clone(), |_| true).await == Ok(None) {
            undo(&root).await.ok();
        }
    }

    /// The title of one that `counts`.
    async fn session_in(&self, root: PathBuf, counts: fn(&board::Session) -> bool) -> Result<Option<String>, Refusal> {
        let user = self.inbox.visit(move |actor| {
            actor
                .board
                .sessions()
                .filter(|it| counts(it))
                .find(|it| it.folder().is_some_and(|folder| folder.starts_with(&root)))
                .map(|it| it.title().to_owned())
        });
        user.await
    }

    pub(crate) async fn remove_worktree(&self, id: &str, with_ignored: bool) -> Result<Session, ApiError> {
        const WHAT: &str = "remove the worktree";
        let session = self.show(self.resolve(id).await?).await?;
        let root = self.worktree_of(session.cwd.as_deref()).ok_or(Refusal::NoWorktree)?;
        if let Some(title) =
            self.session_in(root.clone(), |it| it.state() != State::Closed || it.phase().is_some()).await?
        {
            return Err(Refusal::WorktreeInUse { title }.into());
        }

        let arguments = ["status", "--porcelain", "--untracked-files=normal", "--ignored", "--ignore-submodules=none"];
        let status = git(WHAT, &root, arguments).await?;
        let (ignored, unsaved): (Vec<&str>, Vec<&str>) = status.lines().partition(|line| line.starts_with("!!"));
        let [mut ignored, unsaved] =
            [ignored, unsaved].map(|lines| Vec::from_iter(lines.iter().filter_map(|it| it.get(3..))));
        // A status shows no edit of a file that git was told to assume unchanged, or to skip.
        let tracked = git(WHAT, &root, ["ls-files", "-v"]).await?;
        let unwatched = tracked.lines().filter_map(|line| line.split_once(' ')).filter(|(tag, _)| *tag != "H");
        ignored.extend(unwatched.map(|(_, name)| name).filter(|name| root.join(name).exists()));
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

/// For one whose session never began. Neither command removes anything that is not saved.
async fn undo(root: &Path) -> Result<(), Refusal> {
    const WHAT: &str = "remove the worktree";
    let repository = git(WHAT, root, ["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
    git(WHAT, root, ["worktree", "remove", "."]).await?;
    let branch = branch_of(&root.file_name().unwrap_or_default().to_string_lossy());
    git(WHAT, repository.as_ref(), ["branch", "--delete", &branch]).await.map(drop)
}

fn branch_of(name: &str) -> String {
    format!("smoor/{name}")
}

fn named(files: &[&str]) -> String {
    let more =
        if files.len() > FILES_NAMED { format!(" and {} more", files.len() - FILES_NAMED) } else { String::new() };
    files[..files.len().min(FILES_NAMED)].join(", ") + &more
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
