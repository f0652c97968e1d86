//! Everything that Smoor knows about each vendor's coding agent: where the agent keeps its files,
//! how to read and verify its transcripts, how to find its running processes, and how to launch it
//! and speak its protocol.
//!
//! No other crate names a vendor. The rest of Smoor gets an [`Agent`] from [`Agents`], and works
//! with it through six capabilities, each a trait in the `capability` folder:
//!
//! | Capability | Answers |
//! |---|---|
//! | [`HomeLayout`] | Which files in the agent's home belong to which session? |
//! | [`TranscriptReader`] | What does a transcript say? |
//! | [`Verifier`] | Will this conversation resume with its history complete? |
//! | [`PresenceDetector`] | Which processes have a conversation open? |
//! | [`AgentLauncher`] | How is the agent started and spoken to? |
//! | [`TerminalLauncher`] | How does its own terminal UI run under Smoor? |
//!
//! The `claude` and `codex` folders implement them. Another agent needs one more folder and an
//! entry in [`Agents`], provided that it writes its transcripts as append-only JSONL.
//!
//! Every method blocks. Transcripts and protocol lines are untrusted input: no content may cause a
//! panic, and a transcript is read a line at a time.

mod capability;
mod claude;
mod codex;
mod common;
pub mod demo;
mod registry;

use std::fmt::Debug;
use std::path::Path;

use smoor_core::agent::AgentInfo;

pub use self::capability::launching::{AgentLauncher, Codec, CodecOutput, Environment};
pub use self::capability::layout::{HomeLayout, WorktreeOrigin};
pub use self::capability::presence::PresenceDetector;
pub use self::capability::reading::{
    BaseReference, EntryFilter, FileSummary, LineActivity, TranscriptReader, Viewer,
};
pub use self::capability::terminal::{
    InteractiveUse, Invocation, ResumeTarget, TerminalContext, TerminalEvent, TerminalLauncher,
    TerminalPlan,
};
pub(crate) use self::capability::verifying::ScheduledPrompt;
pub use self::capability::verifying::{
    RepairRequest, Repairer, ScheduledWork, TranscriptPart, TranscriptVerdict, Verifier,
};
pub use self::claude::Claude;
pub use self::codex::Codex;
pub use self::common::lines::{
    MAX_LINE_BYTES, for_each_line, has_line_containing, is_compressed, open_transcript,
};
pub use self::registry::{AgentSettings, Agents};

/// One agent in one home. The home is the folder in which the agent keeps its settings, sign-in and
/// transcripts. An agent with two homes is two `Agent` values with the same [`info`](Self::info).
pub trait Agent: Debug + Send + Sync {
    /// The agent's id and name, and the features that it supports.
    fn info(&self) -> AgentInfo;

    /// The home folder, which need not exist.
    fn home(&self) -> &Path;

    fn layout(&self) -> &dyn HomeLayout;

    fn reader(&self) -> &dyn TranscriptReader;

    fn verifier(&self) -> &dyn Verifier;

    fn presence(&self) -> &dyn PresenceDetector;

    fn launcher(&self) -> &dyn AgentLauncher;

    fn terminal(&self) -> &dyn TerminalLauncher;
}
