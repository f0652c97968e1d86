//! All that Smoor knows about each vendor's agent: its files, its proof and its protocol.
//!
//! The rest of Smoor sees only the [`Agent`] trait, so another agent is one new folder here and
//! one line in [`Agents::discover`].

mod claude;
mod json;
mod lines;
mod program;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use jiff::Timestamp;
use smoor_core::agent::{AgentCommand, AgentEvent, AgentInfo, Launch};
use smoor_core::conversation::Entry;
use smoor_core::session::Facts;
use smoor_core::{AgentId, Damage, Refusal, Response, SessionId, Whole};

pub use self::claude::Claude;
pub use self::lines::MAX_LINE_BYTES;

/// One agent with one home. The methods block, and none of them writes to the home.
pub trait Agent: Debug + Send + Sync {
    fn info(&self) -> AgentInfo;

    /// The folder under which its transcripts lie. It need not exist.
    fn history_root(&self) -> &Path;

    /// Whether a file under the root is one to [`digest`](Self::digest).
    fn is_history(&self, path: &Path) -> bool;

    /// The session of which this file is the main transcript.
    fn session_of(&self, path: &Path) -> Option<SessionId>;

    /// Reads titles and usage. To read on from where an earlier digest ended, pass its `memo`.
    fn digest(&self, path: &Path, input: &mut dyn BufRead, memo: Option<&str>) -> io::Result<Digest>;

    /// Every file that the agent might take for this session's transcript.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>>;

    /// Follows the transcript as a resume would, to the end of `input`.
    fn prove(&self, input: &mut dyn BufRead) -> io::Result<Proof>;

    /// Hands each entry of a transcript to `each`, oldest first.
    fn read_conversation(&self, input: &mut dyn BufRead, each: &mut dyn FnMut(Entry)) -> io::Result<()>;

    /// The living processes that have one of its conversations open.
    fn holders(&self) -> Result<Vec<Holder>, Refusal>;

    /// Its executable, looked up afresh so that an install needs no restart.
    fn program(&self) -> Result<PathBuf, Refusal>;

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
    /// As of the whole file so far, and not only the part just read.
    pub facts: Facts,
    pub responses: Vec<Response>,
    /// The latest time on any line. Of two files that hold one response, the copy ends later.
    pub ends_at: Option<Timestamp>,
    /// The bytes up to the last line end. A line still being written is read again next time.
    pub consumed: u64,
    pub memo: String,
}

#[derive(Debug, PartialEq)]
pub enum Proof {
    Whole(Whole),
    Empty,
    Damaged(Damage),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Holder {
    pub session: SessionId,
    pub pid: u32,
}

/// The agents that Smoor works with.
#[derive(Debug, Clone)]
pub struct Agents(Vec<Arc<dyn Agent>>);

impl Agents {
    pub fn new(agents: Vec<Arc<dyn Agent>>) -> Self {
        Self(agents)
    }

    /// Finds each agent's home as the agent itself would. `programs` are paths from the settings.
    pub fn discover(user_home: &Path, programs: &BTreeMap<AgentId, PathBuf>) -> Self {
        Self(vec![Arc::new(Claude::discover(user_home, programs))])
    }

    pub fn get(&self, id: &AgentId) -> Result<&Arc<dyn Agent>, Refusal> {
        self.0.iter().find(|agent| agent.info().id == *id).ok_or_else(|| {
            let known: Vec<_> = self.0.iter().map(|agent| agent.info().id.to_string()).collect();
            Refusal::AgentMissing {
                agent: format!("The agent \"{id}\""),
                looked: "among those that this Smoor can host".to_owned(),
                advice: format!("Choose one of: {}.", known.join(", ")),
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Agent>> {
        self.0.iter()
    }
}
