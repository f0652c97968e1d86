//! A conversation of the demo: its transcript, its made-up token counts and its pending output.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::SessionId;
use uuid::Uuid;

use crate::Agents;

const INITIAL_CONTEXT_TOKENS: u64 = 24_000;
const MAX_CONTEXT_TOKENS: u64 = 160_000;
/// How many tokens of context each byte of the transcript stands for. The demo's turns are much
/// shorter than real ones, so this makes its costs realistic.
const TOKENS_PER_BYTE: u64 = 2;
const OUTPUT_TOKENS: u64 = 640;
const CACHE_LIFETIME: Duration = Duration::from_mins(5);

/// Which session a conversation is, and where it runs.
pub(super) struct SessionInfo {
    /// The demo's home folder, which contains the agents' homes.
    pub home: PathBuf,
    pub id: SessionId,
    pub folder: PathBuf,
    pub branch: Option<String>,
    pub model: String,
}

/// One demo session's output: the protocol frames for Smoor and the records for the transcript,
/// collected until they are flushed.
pub(super) struct Conversation {
    pub session: SessionInfo,
    /// The transcript's path. A process that is only asked for its models has none.
    transcript: Option<PathBuf>,
    transcript_bytes: u64,
    /// The made-up time of the next record while the demo's past sessions are written, and `None`
    /// in a running session.
    past_time: Option<Timestamp>,
    /// The time and the context tokens of the latest model request.
    last_request: Option<(Timestamp, u64)>,
    frames: String,
    records: String,
}

/// A message from the user.
pub(super) struct UserMessage {
    pub id: String,
    pub text: String,
}

/// The token counts of one model request.
#[derive(Clone, Copy)]
pub(super) struct Tokens {
    /// All input tokens, whether or not they were cached.
    pub context: u64,
    pub cached: u64,
    pub output: u64,
}

impl Conversation {
    pub(super) fn new(session: SessionInfo) -> Self {
        Self {
            session,
            transcript: None,
            transcript_bytes: 0,
            past_time: None,
            last_request: None,
            frames: String::new(),
            records: String::new(),
        }
    }

    /// Sets the file to which the records of a new conversation are written.
    pub(super) fn write_to(&mut self, transcript: PathBuf) {
        self.transcript = Some(transcript);
    }

    /// Continues the session with this id, and returns its transcript's path and records. Only the
    /// demo's home is searched, so that the stand-in can never write to a real transcript.
    pub(super) fn resume(&mut self, agent: &str, id: &str) -> io::Result<(PathBuf, Vec<Value>)> {
        self.session.id = id.into();
        let agents = Agents::with_settings(&self.session.home, &BTreeMap::new());
        let agent = agents.get(&agent.into()).map_err(io::Error::other)?;
        let Some(path) = agent.layout().transcripts(&self.session.id)?.pop() else {
            return Err(io::Error::other("the demo opens only its own sessions"));
        };
        let text = fs::read_to_string(&path)?;
        let records = text.lines().map(serde_json::from_str);
        self.transcript_bytes = text.len() as u64;
        self.transcript = Some(path.clone());
        Ok((path, records.collect::<Result<_, _>>()?))
    }

    /// The absolute path of a file in the session's folder.
    pub(super) fn absolute_path(&self, file: &str) -> String {
        self.session.folder.join(file).display().to_string()
    }

    /// Dates the following records at a time in the past.
    pub(super) fn set_time(&mut self, time: Timestamp) {
        self.past_time = Some(time);
    }

    pub(super) fn now(&self) -> Timestamp {
        self.past_time.unwrap_or_else(Timestamp::now)
    }

    /// Makes up the token counts of a model request. The context grows with the transcript.
    pub(super) fn request_tokens(&mut self) -> Tokens {
        let now = self.now();
        let context = INITIAL_CONTEXT_TOKENS + self.transcript_bytes * TOKENS_PER_BYTE;
        let context = context.min(MAX_CONTEXT_TOKENS);
        let cached = match self.last_request.replace((now, context)) {
            Some((time, cached)) if now < time + CACHE_LIFETIME => cached,
            _ => 0,
        };
        Tokens {
            context,
            cached,
            output: OUTPUT_TOKENS,
        }
    }

    /// Renews the prompt cache as a keep-warm ping does, and returns the number of tokens read.
    pub(super) fn ping(&mut self) -> u64 {
        self.request_tokens().context
    }

    /// Queues a frame for Smoor.
    pub(super) fn send(&mut self, frame: &Value) {
        self.frames += &format!("{frame}\n");
    }

    /// Queues a record for the transcript.
    pub(super) fn record(&mut self, record: &Value) {
        let line = format!("{record}\n");
        self.transcript_bytes += line.len() as u64;
        self.records += &line;
    }

    /// Appends the queued records to the transcript, and then writes the queued frames to `output`.
    pub(super) fn flush(&mut self, output: &mut dyn Write) -> io::Result<()> {
        if let Some(path) = &self.transcript
            && !self.records.is_empty()
        {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            let mut file = OpenOptions::new().create(true).append(true).open(path)?;
            file.write_all(self.records.as_bytes())?;
            self.records.clear();
        }
        output.write_all(self.frames.as_bytes())?;
        self.frames.clear();
        output.flush()
    }
}

/// Returns a random id for a message, a record or a call.
pub(super) fn new_id() -> String {
    Uuid::new_v4().to_string()
}
