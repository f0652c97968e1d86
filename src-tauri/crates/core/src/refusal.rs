use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::EnumDiscriminants;
use ts_rs::TS;

use crate::SessionId;

/// Why Smoor would not do what was asked. Clients match on the code; people read the message. Its
/// first line can stand alone, where there is no room for the file's path.
#[derive(Debug, Clone, PartialEq, thiserror::Error, EnumDiscriminants)]
#[strum_discriminants(
    name(RefusalCode),
    derive(Serialize, Deserialize, TS),
    serde(rename_all = "snake_case"),
    doc = "Why a request was refused."
)]
pub enum Refusal {
    #[error("Its transcript is no longer in {}. Put the file back from a backup, then try again.", searched.display())]
    Missing { searched: PathBuf },
    #[error("Its transcript holds no conversation. Put it back from a backup, or start a new session.\n{}", path.display())]
    Empty { path: PathBuf },
    #[error("Its transcript cannot be read and written: {cause}. Fix access to {}, then try again.", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{damage} Put its transcript back from a backup, or start a new session.\n{}", path.display())]
    Damaged { path: PathBuf, damage: Damage },
    #[error("Its transcript was cut or changed since Smoor last saw it whole. Put it back from a backup, or accept what is left.\n{}", path.display())]
    Truncated { path: PathBuf },
    #[error("Two transcripts have this id: {} and {}. Move one of them away, then try again.", first.display(), second.display())]
    Duplicate { first: PathBuf, second: PathBuf },
    #[error("{} Choose another folder.", folder_is_gone(path.as_ref()))]
    FolderMissing { path: Option<PathBuf> },
    #[error("The agent will read the files in {} and run its hooks. Trust the folder to go on.", path.display())]
    FolderUntrusted { path: PathBuf },
    #[error("This conversation is open in process {pid}. Close it there first.")]
    AlreadyOpen { pid: u32 },
    #[error("{agent} was not found {looked}. {advice}")]
    AgentMissing { agent: String, looked: String, advice: String },
    #[error("Smoor reads {agent}'s sessions, but cannot run them. {advice}")]
    NotHostable { agent: String, advice: String },
    #[error("{agent} is not signed in. {advice}")]
    NotSignedIn { agent: String, advice: String },
    #[error("The agent could not be used: {cause}. Check that it runs in a terminal, then try again.")]
    AgentRefused { cause: String },
    #[error(
        "The pool is full, with {cap} of {cap} processes in use. Park or close a session, or raise pool.max_processes."
    )]
    PoolFull { cap: usize },
    #[error("The session is live, and parking would stop its work. Wait until it is idle, or close it.")]
    Live,
    #[error("The session is closed. Restore it first.")]
    Closed,
    #[error("The session failed to start. Start a new one.")]
    NeverBegan,
    #[error("The session was closed while it was starting, and nothing was sent.")]
    CalledOff,
    #[error("The agent's process ended before the turn did. Look at the session to see how far it got.")]
    TurnCutShort,
    #[error("That prompt is not open: it was answered or withdrawn. Look at the session for those that are.")]
    NoPrompt,
    #[error("Several prompts are open. Name one of them: {}.", prompts.join(", "))]
    SeveralPrompts { prompts: Vec<String> },
    #[error("The agent asks for permission. Answer with allow, always or deny.")]
    NeedsDecision,
    #[error("The agent asks {questions} question(s). Give one reply for each, or deny.")]
    NeedsReplies { questions: usize },
    #[error(
        "Smoor could not record this, so it did not do it: {cause}. Check that its data folder has room and is writable."
    )]
    NotRecorded { cause: String },
    #[error("Smoor is quitting. Start it again, then repeat this.")]
    Quitting,
    #[error("Smoor is not running. Open smoor, or run `smoorctl serve`.")]
    NotRunning,
    #[error("Smoor is already running on {}. Use that one, or quit it first.", data.display())]
    AlreadyRunning { data: PathBuf },
}

/// A way past a refusal that a client can offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Ask again with another `cwd`.
    ChooseFolder,
    /// Ask again with `trust`.
    TrustFolder,
    /// Ask again with `accept`.
    Accept,
}

/// Where a transcript is broken, and how much of it a resume would leave out.
#[derive(Debug, Clone, PartialEq)]
pub struct Damage {
    pub line: u64,
    pub what: String,
    /// Turns of which the agent would not send the prompt.
    pub turns_lost: u32,
    pub turns: u32,
}

impl Refusal {
    /// The agent did not open the conversation that it was asked to.
    pub fn opened_another(other: &SessionId) -> Self {
        Self::AgentRefused { cause: format!("it opened conversation {other} in place of this one") }
    }

    pub fn code(&self) -> RefusalCode {
        self.into()
    }

    pub fn remedies(&self) -> Vec<Remedy> {
        match self.code() {
            RefusalCode::FolderMissing => vec![Remedy::ChooseFolder],
            RefusalCode::FolderUntrusted => vec![Remedy::TrustFolder],
            RefusalCode::Truncated => vec![Remedy::Accept],
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, what, turns_lost, turns } = self;
        write!(f, "Damaged at line {line}: {what}. A resume would lose ")?;
        match turns_lost {
            0 => write!(f, "part of the conversation."),
            lost => write!(f, "{lost} of {turns} turns."),
        }
    }
}

fn folder_is_gone(path: Option<&PathBuf>) -> String {
    match path {
        Some(path) => format!("The folder {} is gone, or is not a folder.", path.display()),
        None => "Its transcript names no folder.".to_owned(),
    }
}
