//! Where Claude Code keeps a session's files.
//!
//! ```text
//! <home>/projects/<project>/<session id>.jsonl    the transcript
//! <home>/projects/<project>/<session id>/         subagents' transcripts and saved tool results
//! ```

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::Value;
use smoor_core::SessionId;
use uuid::Uuid;
use walkdir::{DirEntry, WalkDir};

use crate::{HomeLayout, WorktreeOrigin};

/// The file in a session's folder that records the model calls that Claude Code makes for itself.
/// The usage of a compaction is recorded nowhere else.
const MODEL_CALLS_FILE: &str = "calls.jsonl.record";

/// The [`HomeLayout`] of one Claude Code home.
#[derive(Debug, Clone)]
pub(super) struct ClaudeLayout {
    projects: PathBuf,
}

impl ClaudeLayout {
    pub(super) fn new(home: &Path) -> Self {
        Self {
            projects: home.join("projects"),
        }
    }

    /// The folder that holds one folder for each project.
    pub(super) fn projects_folder(&self) -> &Path {
        &self.projects
    }

    /// Returns the session whose main transcript is this file, or `None` for any other file, such
    /// as a subagent's.
    pub(super) fn main_session(&self, path: &Path) -> Option<SessionId> {
        let is_in_project_folder = path.ancestors().nth(2) == Some(&self.projects);
        self.session_of(path).filter(|_| is_in_project_folder)
    }

    /// A path's components below its project's folder.
    fn within_project(&self, path: &Path) -> Option<PathBuf> {
        let within_projects = path.strip_prefix(&self.projects).ok()?;
        Some(within_projects.iter().skip(1).collect())
    }
}

impl HomeLayout for ClaudeLayout {
    fn home_markers(&self) -> &'static [&'static str] {
        &[".credentials.json", ".claude.json", "history.jsonl"]
    }

    fn history_roots(&self) -> Vec<PathBuf> {
        vec![self.projects.clone()]
    }

    fn is_history_file(&self, path: &Path) -> bool {
        has_jsonl_extension(path) || path.ends_with(MODEL_CALLS_FILE)
    }

    fn is_transcript(&self, path: &Path) -> bool {
        self.main_session(path).is_some() && self.is_history_file(path)
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        let within_projects = path.strip_prefix(&self.projects).ok()?;
        let name = within_projects.iter().nth(1)?.to_str()?;
        let id = name.strip_suffix(".jsonl").unwrap_or(name);
        Uuid::try_parse(id).is_ok().then(|| id.into())
    }

    fn stable_name(&self, path: &Path) -> Option<String> {
        let name = self.within_project(path)?;
        name.into_os_string().into_string().ok()
    }

    /// Lists a session's transcripts by searching every project's folder, as Claude Code itself
    /// does.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        let project_folders = match fs::read_dir(&self.projects) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            folders => folders?,
        };
        let mut transcripts = Vec::new();
        for folder in project_folders {
            let path = folder?.path().join(format!("{id}.jsonl"));
            if self.main_session(&path).is_some() && path.is_file() {
                transcripts.push(path);
            }
        }
        transcripts.sort();
        Ok(transcripts)
    }

    /// Lists the other files of a transcript's session. Symbolic links inside the session's folder
    /// are not followed, since they could lead anywhere.
    fn companions(&self, transcript: &Path) -> Vec<PathBuf> {
        WalkDir::new(transcript.with_extension(""))
            .min_depth(1)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .map(DirEntry::into_path)
            .collect()
    }

    /// Finds a subagent's transcript. `name` is either the subagent's own id or the id of the tool
    /// call that started the subagent.
    fn subagent_file(&self, transcript: &Path, name: &str) -> io::Result<Option<PathBuf>> {
        let file_name = format!("agent-{name}.jsonl");
        let companions = self.companions(transcript);
        let by_own_id = companions
            .iter()
            .filter(|path| path.ends_with(&file_name))
            .cloned();
        let by_call_id = companions
            .iter()
            .filter_map(|path| subagent_started_by(path, name));
        // Old versions put the file beside the transcript. A name with a slash must not lead away.
        let sibling = Some(transcript.with_file_name(&file_name))
            .filter(|path| path.parent() == transcript.parent());
        let mut candidates = by_own_id.chain(by_call_id).chain(sibling);
        Ok(candidates.find(|path| path.is_file()))
    }

    fn deletes_old_transcripts(&self) -> bool {
        true
    }

    /// Claude Code creates a worktree at `<checkout>/.claude/worktrees/<name>`. It can do so inside
    /// another worktree, so the outermost checkout counts.
    fn worktree_origin(&self, folder: &Path) -> Option<WorktreeOrigin> {
        let holds_worktrees = |ancestor: &&Path| ancestor.ends_with(".claude/worktrees");
        let worktrees = folder.ancestors().filter(holds_worktrees).last()?;
        let checkout = worktrees.parent()?.parent()?;
        Some(WorktreeOrigin::Checkout(checkout.to_owned()))
    }
}

/// Returns the name of the folder in which Claude Code saves the transcripts of a working folder.
/// The name loses information, so it can never be turned back into a path.
pub(crate) fn project_folder_name(cwd: &str) -> String {
    let to_char = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    cwd.encode_utf16().map(to_char).collect()
}

pub(super) fn has_jsonl_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "jsonl")
}

/// The path of a subagent's transcript, if `path` is that subagent's `.meta.json` file and says
/// that the tool call `call_id` started the subagent.
fn subagent_started_by(path: &Path, call_id: &str) -> Option<PathBuf> {
    let stem = path.to_str()?.strip_suffix(".meta.json")?;
    let metadata: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    (metadata["toolUseId"] == call_id).then(|| PathBuf::from(format!("{stem}.jsonl")))
}
