//! All that Smoor knows about each vendor's agent: its files, its proof and its protocol.
//!
//! The rest of Smoor sees only the [`Agent`] trait, so another agent is one new folder here and
//! one line in [`Agents::discover`].

mod claude;
mod codex;
mod json;
mod lines;
mod program;
mod registry;

use std::fmt::Debug;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use smoor_core::agent::{AgentCommand, AgentEvent, AgentInfo, Launch};
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::session::{Finding, Holder};
use smoor_core::usage::Usage;
use smoor_core::{Damage, Refusal, SessionId, Whole};

pub use self::claude::Claude;
pub use self::codex::Codex;
pub use self::lines::{MAX_LINE_BYTES, is_compressed, open};
pub use self::registry::{AgentSettings, Agents};

/// One agent with one home. The methods block, and none of them writes to the home.
pub trait Agent: Debug + Send + Sync {
    fn info(&self) -> AgentInfo;

    fn home(&self) -> &Path;

    /// The files and folders that hold its history. They need not exist.
    fn history_roots(&self) -> Vec<PathBuf>;

    /// Whether a file at or under a root is one to [`digest`](Self::digest).
    fn is_history(&self, path: &Path) -> bool;

    /// The session that a file belongs to, as far as its path tells.
    fn session_of(&self, path: &Path) -> Option<SessionId>;

    /// Reads titles and usage. To read on from where an earlier digest ended, pass its `memo`.
    fn digest(&self, path: &Path, input: &mut dyn Read, memo: Option<&str>) -> io::Result<Digest>;

    /// Hands the entries of a file to `each`, oldest first. Returns the bytes up to the last line end.
    fn read_entries(&self, input: &mut dyn Read, wanted: Wanted, each: &mut dyn FnMut(Entry)) -> io::Result<u64>;

    /// Every file that the agent might take for this session's transcript.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>>;

    /// A transcript, preceded by whatever it carries on from.
    fn open_conversation(&self, transcript: &Path) -> io::Result<Box<dyn Read>> {
        open(transcript)
    }

    /// The folder that changes when a process opens or leaves a conversation.
    fn presence_folder(&self) -> PathBuf;

    /// The living processes that have one of its conversations open.
    fn holders(&self) -> io::Result<Vec<Holder>>;

    /// Its executable, looked up afresh so that an install needs no restart.
    fn program(&self) -> Result<PathBuf, Refusal>;

    /// Its version, its sign-in, and what else a user should know of this home. It asks the agent.
    fn check_up(&self) -> Vec<Check>;

    /// A refusal if Smoor can only read this agent's sessions.
    fn hosting(&self) -> Result<&dyn Hosting, Refusal>;
}

/// What it takes to run an agent's sessions.
pub trait Hosting {
    /// Follows the transcript as a resume would, to the end of `input`.
    fn prove(&self, input: &mut dyn Read) -> io::Result<Proof>;

    /// The process to start, and the codec to speak to it with.
    fn host(&self, launch: &Launch) -> Result<(Command, Box<dyn Codec>), Refusal>;
}

/// Translates between Smoor's words and the lines of one process.
pub trait Codec: Send {
    fn open(&mut self, out: &mut Translation);
    fn encode(&mut self, command: AgentCommand, out: &mut Translation);
    fn decode(&mut self, line: &[u8], out: &mut Translation);
}

#[derive(Debug, Default, PartialEq)]
pub struct Translation {
    /// To write to the process, without line ends.
    pub lines: Vec<String>,
    pub events: Vec<AgentEvent>,
}

#[derive(Debug, PartialEq)]
pub struct Digest {
    /// The session that the file belongs to.
    pub session: Option<SessionId>,
    /// As of the whole file so far, and not only the part just read.
    pub findings: Vec<(SessionId, Finding)>,
    pub usage: Usage,
    /// There was a record in the part just read.
    pub made_sense: bool,
    /// It passed over a line for being longer than [`MAX_LINE_BYTES`].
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

#[derive(Debug, PartialEq)]
pub enum Proof {
    Whole(Whole),
    Empty,
    Damaged(Damage),
}
