//! All that Smoor knows about each vendor's agent: its files, its proof and its protocol.
//!
//! The rest of Smoor sees only the [`Agent`] trait, so another agent is one new folder here and
//! one line in [`Agents::discover`].

mod account;
mod changes;
mod claude;
mod codex;
mod elicitation;
mod json;
mod lines;
mod markup;
mod notes;
mod program;
mod registry;
mod sandbox;
mod sketch;
mod tool_labels;
mod viewer;

use std::fmt::Debug;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use smoor_core::agent::{AgentCommand, AgentEvent, AgentInfo, Launch};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::session::{FactsUpdate, Holder};
use smoor_core::usage::UsageBatch;
use smoor_core::{Damage, Refusal, SessionId, Verified};

pub use self::claude::Claude;
pub use self::codex::Codex;
pub use self::lines::{MAX_LINE_BYTES, each_line, has_line_with, is_compressed, open};
pub use self::registry::{AgentSettings, Agents};
pub use self::sketch::{Sketch, SketchedTurn};
pub use self::viewer::Viewer;

/// One agent with one home. The methods block, and only `ready_for_terminal` changes the home.
pub trait Agent: Debug + Send + Sync {
    fn info(&self) -> AgentInfo;

    fn home(&self) -> &Path;

    /// The names of files that show a folder to be a home of this agent.
    fn home_markers(&self) -> &'static [&'static str];

    /// The files and folders that hold its history. They need not exist.
    fn history_roots(&self) -> Vec<PathBuf>;

    /// Whether a file at or under a root is one to [`digest`](Self::digest).
    fn is_history(&self, path: &Path) -> bool;

    /// The session that a file belongs to, as far as its path tells.
    fn session_of(&self, path: &Path) -> Option<SessionId>;

    /// Reads titles and usage. To read on from where an earlier digest ended, pass its `memo`.
    fn digest(&self, path: &Path, input: &mut dyn Read, memo: Option<&str>) -> io::Result<Digest>;

    /// Hands the entries of a file to `each`, oldest first. Returns the bytes up to the last line end.
    fn read_entries(
        &self,
        input: &mut dyn Read,
        wanted: Wanted,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64>;

    /// A reader that gives a conversation's entries with all their detail.
    fn viewer(&self, is_subagent: bool) -> Box<dyn Viewer>;

    /// What a line of the main conversation says of the context's use.
    fn context_in(&self, line: &[u8]) -> Option<ContextUse>;

    /// The file of a subagent that an entry of this transcript names.
    fn subagent(&self, transcript: &Path, name: &str) -> io::Result<Option<PathBuf>>;

    /// What the [name](Self::name_of) of that file ends with.
    fn subagent_ending(&self, name: &str) -> String {
        format!("-{name}.jsonl")
    }

    /// How many bytes at the beginning of a subagent's file only repeat its parent's conversation.
    fn inherited_by(&self, _subagent: &mut dyn Read) -> io::Result<u64> {
        Ok(0)
    }

    /// What a session's file is called, wherever the agent moves it and whether or not it compresses it.
    /// Of a session's transcripts, the one with the latest name counts.
    fn name_of(&self, path: &Path) -> Option<String>;

    /// Whether the agent might resume a session from this file.
    fn is_transcript(&self, path: &Path) -> bool;

    /// Every file of the session that [`is_transcript`](Self::is_transcript).
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>>;

    /// The files beside a transcript that belong to its session.
    fn companions(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The history that a transcript carries on from, if it does not hold that itself.
    fn base_of(&self, _transcript: &mut dyn Read) -> io::Result<Option<Base>> {
        Ok(None)
    }

    /// Which of its formats a transcript is in. It may rewrite one into a later one.
    fn edition_of(&self, _transcript: &mut dyn Read) -> io::Result<u32> {
        Ok(0)
    }

    fn find_base(&self, _base: &Base) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Whether the agent deletes transcripts that have gone unused for some time.
    fn sweeps(&self) -> bool;

    /// The folder that changes when a process opens or leaves a conversation.
    fn presence_folder(&self) -> PathBuf;

    /// The living processes that have one of its conversations open.
    fn holders(&self) -> io::Result<Vec<Holder>>;

    /// Whether a process that no longer has the conversation open left without tidying up.
    fn was_killed(&self, holder: &Holder) -> bool;

    /// The command that shows a job of the agent's background daemon in a terminal, if it has such jobs.
    fn attach_command(&self, _job: &str) -> Result<Option<Command>, Refusal> {
        Ok(None)
    }

    /// Whether the agent has moved this conversation to another session, which has a transcript of its own.
    fn is_continued_elsewhere(&self, _id: &SessionId) -> bool {
        false
    }

    /// Where it would keep this conversation, and the lines that it would write.
    fn transcribe(&self, sketch: &Sketch) -> (PathBuf, Vec<serde_json::Value>);

    /// Its executable, looked up afresh so that an install needs no restart.
    fn program(&self) -> Result<PathBuf, Refusal>;

    /// Its version, its sign-in, and what else a user should know of this home. It asks the agent.
    fn check_up(&self) -> Vec<Check>;

    /// Asks a process of its own, in an empty folder, that opens no conversation.
    fn catalog(&self) -> Result<Catalog, Refusal>;

    /// Follows a conversation as a resume would. Its bases come first, and its transcript last.
    fn prove(&self, parts: &mut [Part]) -> io::Result<Proof>;

    /// `None` if its transcripts cannot be repaired.
    fn repairer(&self) -> Option<&dyn Repairer> {
        None
    }

    /// What a resume in `folder` would set going by itself, or why the agent would refuse it.
    fn foresee(
        &self,
        id: &SessionId,
        needs: &Needs,
        folder: &Path,
        now: Timestamp,
    ) -> Result<Vec<String>, Refusal>;

    /// The process to start, and the codec to speak to it with. A resume names the file that was proved.
    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
    ) -> Result<(Command, Box<dyn Codec>), Refusal>;

    /// Does what must be done before the agent's own terminal UI can open it, and returns that UI's command.
    /// `mode` is the permission mode that the session was given in Smoor.
    fn ready_for_terminal(
        &self,
        id: &SessionId,
        transcript: &Path,
        folder: &Path,
        mode: Option<&str>,
    ) -> Result<Command, Refusal>;
}

/// Makes a new session out of what a damaged one still holds.
pub trait Repairer {
    /// Whether a transcript with this damage may hold anything to save.
    fn can_repair(&self, damage: &Damage) -> bool;

    /// Where the copy goes.
    fn place(&self, damaged: &Path, copy: &SessionId) -> PathBuf;

    /// A transcript for the session `copy`, with all that can be saved and an account of the rest.
    /// The bases that still exist come first among the `damaged` parts, and the transcript last.
    fn repair(&self, damaged: &mut [Part], names: &Renaming) -> io::Result<Vec<u8>>;
}

#[derive(Debug)]
pub struct Renaming {
    pub original: SessionId,
    pub copy: SessionId,
    pub title: String,
    /// What Smoor knows to be lost that the file itself does not show.
    pub known_loss: Option<String>,
}

/// Translates between Smoor's words and the lines of one process.
pub trait Codec: Send {
    fn open(&mut self, pid: u32, out: &mut Translation);
    fn encode(&mut self, command: AgentCommand, out: &mut Translation);
    fn decode(&mut self, line: &[u8], out: &mut Translation);
}

#[derive(Debug, Default, PartialEq)]
pub struct Translation {
    /// To write to the process, without line ends.
    pub lines: Vec<String>,
    pub events: Vec<AgentEvent>,
    /// The line came because Smoor asked, and is no sign that a turn gets anywhere.
    pub is_only_an_answer: bool,
}

#[derive(Debug, PartialEq)]
pub struct Digest {
    /// The session that the file belongs to.
    pub session: Option<SessionId>,
    /// As of the whole file so far, and not only the part just read.
    pub findings: Vec<(SessionId, FactsUpdate)>,
    pub usage: UsageBatch,
    /// There was a record in the part just read.
    pub made_sense: bool,
    /// It passed over a line that may have had a cost: one that is torn, or longer than [`MAX_LINE_BYTES`].
    pub skipped_line: bool,
    /// The bytes up to the last line end. A line still being written is read again next time.
    pub consumed: u64,
    pub memo: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// What the user saw: the main conversation, with the results of its tools.
    Conversation,
    /// Prompts, replies and tool calls, a subagent's too. Results are most of the bytes.
    Searchable,
}

/// The beginning of another file.
#[derive(Debug, Clone, PartialEq)]
pub struct Base {
    /// What that file's name ends with.
    pub name_ending: String,
    pub bytes: u64,
}

/// One of the files of a conversation, as far as it counts.
pub struct Part<'a> {
    pub name: &'a str,
    pub input: &'a mut dyn Read,
}

/// What a transcript says about the setting that it would be resumed in. Only its agent can tell.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Needs {
    timers: Vec<Timer>,
}

#[derive(Debug, Clone, PartialEq)]
struct Timer {
    prompt: String,
    lapses: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Proof {
    Whole(Verified, Needs),
    Empty,
    Damaged(Damage),
}
