use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::EnumDiscriminants;
use ts_rs::TS;

use crate::SessionId;
use crate::budget::{BudgetUncertainty, Gauge};
use crate::conversation::turns;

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
    #[error("Its transcript is no longer in {}, and {vault}. Put the file back from a backup, then try again.", searched.display())]
    Missing { searched: PathBuf, vault: String },
    #[error("Its transcript holds no conversation. {}\n{}", recovery.advice("start a new session"), path.display())]
    Empty {
        path: PathBuf,
        recovery: RecoveryOptions,
    },
    #[error("Its transcript cannot be read and written: {cause}. Fix access to {}, then try again.{}", path.display(), recovery.spare())]
    Unreadable {
        path: PathBuf,
        cause: String,
        recovery: RecoveryOptions,
    },
    #[error("{damage} {}\n{}", recovery.advice("start a new session"), path.display())]
    Damaged {
        path: PathBuf,
        damage: Damage,
        recovery: RecoveryOptions,
    },
    #[error("{discrepancy} {}\n{}", discrepancy.advice(*recovery), path.display())]
    Truncated {
        path: PathBuf,
        discrepancy: Discrepancy,
        recovery: RecoveryOptions,
    },
    #[error(
        "Its transcript was edited before it was deleted, and the vault has only the text from before that edit. Restore from the vault only if that older text may be sent to the model.\n{}", path.display()
    )]
    OutdatedCopy { path: PathBuf },

    #[error(
        "The agent did not save its last reply, so the conversation would go on without it. Accept the loss to go on.\n{}", path.display()
    )]
    ReplyLost { path: PathBuf },

    #[error(
        "This session belongs to the agent home {}, which is gone. Put that folder back, or choose another home. The conversation is then sent through that home's account.", home.display()
    )]
    HomeMissing { home: PathBuf },

    #[error("{} is not a home of {agent}{}", folder.display(), home_advice(inner.as_ref()))]
    NotAHome {
        agent: String,
        folder: PathBuf,
        inner: Option<PathBuf>,
    },

    #[error("Its transcript changed while it was being proved. Stop what writes to it, then try again.\n{}", path.display())]
    Changing { path: PathBuf },
    #[error("Smoor could not write {}: {cause}. Check that the folder has room and is writable, then try again.", path.display())]
    NotWritten { path: PathBuf, cause: String },
    #[error("Two transcripts have this id: {} and {}. Move one of them away, then try again.", first.display(), second.display())]
    Duplicate { first: PathBuf, second: PathBuf },
    #[error("{} Choose another folder.", folder_is_gone(path.as_ref()))]
    FolderMissing { path: Option<PathBuf> },
    #[error("The agent will read the files in {}, and run the hooks and MCP servers of that folder and its repository. Trust the folder to go on.", path.display())]
    FolderUntrusted { path: PathBuf },
    #[error("This conversation is open in process {pid}. Close it there first.")]
    AlreadyOpen { pid: u32 },
    #[error(
        "This conversation is open on another machine or in a container. Close it there first.\n\
         If it was killed there, delete {} and try again.", entry.display()
    )]
    OpenRemotely { entry: PathBuf },
    #[error("The agent would start work by itself, at a cost: {}. Confirm that to go on.", work.join("; "))]
    WouldStartWork { work: Vec<String> },
    #[error("{agent} was not found {looked}. {advice}")]
    AgentMissing {
        agent: String,
        looked: String,
        advice: String,
    },
    #[error("{agent} is not signed in. {advice}")]
    NotSignedIn { agent: String, advice: String },
    #[error(
        "{agent} would ignore a whole settings file, with its deny rules, because of a mistake in it. Correct that, or start without that file.\n{}", problems.join("\n")
    )]
    InvalidAgentSettings {
        agent: String,
        problems: Vec<String>,
    },

    #[error(
        "{agent} is signed in to a subscription, but {variable} is set, and that key would be billed instead. Choose which should pay."
    )]
    PayerUnclear { agent: String, variable: String },

    #[error(
        "In the mode \"{mode}\" the agent can run any command and change any file without asking. Confirm that to go on."
    )]
    ChecksOff { mode: String },

    #[error(
        "The agent could not be used: {cause}. Check that it runs in a terminal, then try again."
    )]
    AgentRefused { cause: String },
    #[error(
        "The pool is full, and no session in it can be parked (the cap is {cap}). Send a message, which waits for a slot, or close a session, or raise pool.max_processes."
    )]
    PoolFull { cap: usize },
    #[error(
        "The session is live, and parking would stop its work. Wait for its turn to end, stop what `smoorctl tasks` lists, or close it."
    )]
    Live,
    #[error(
        "Its transcript lacks the agent's last reply, which a park would lose. Copy what you need, and check the agent's disk."
    )]
    ReplyNotSaved,
    #[error(
        "The agent did not answer {what} within {seconds} s. Try again, or close the session to stop it."
    )]
    Unanswered { what: &'static str, seconds: u64 },
    #[error("{0}")]
    OverBudget(Gauge),

    #[error("Smoor cannot tell whether a budget holds, because {0}.")]
    BudgetUnknown(BudgetUncertainty),

    #[error(
        "No budget can count {}, which this session has used and for which Smoor has no price. Add a price in the settings, or let this session go on uncounted.", models.join(", ")
    )]
    UnpricedModel { models: Vec<String> },
    #[error(
        "The session is not being kept warm: {cause}. That takes a mode, a process and a cache that is still warm."
    )]
    NotWarming { cause: String },
    #[error("No task with that id is running. `smoorctl tasks` lists them.")]
    NoTask,
    #[error("Process {pid} is not one that detached from this session. It may have ended already.")]
    NotDetached { pid: u32 },

    #[error("Only the agent can call off a scheduled prompt. Ask it to, or close the session.")]
    IsTimer,
    #[error("The agent offers no {what} \"{value}\". Choose one of: {}.", choices.join(", "))]
    NotOffered {
        what: &'static str,
        value: String,
        choices: Vec<String>,
    },
    #[error("Git could not {what}: {cause}")]
    GitRefused { what: &'static str, cause: String },
    #[error("This subagent has no transcript: it has not begun, or its agent kept none.")]
    NoSubagent,
    #[error("The session is not in a worktree that Smoor made.")]
    NoWorktree,
    #[error("\"{title}\" still works in that worktree. Close it first.")]
    WorktreeInUse { title: String },
    #[error("The worktree has work that is on no branch: {what}. Commit or discard it in {}, then try again.", path.display())]
    UnsavedWork { path: PathBuf, what: String },
    #[error("Removing the worktree would also delete: {what}. Confirm that to go on.")]
    IgnoredFiles { what: String },
    #[error("{0}")]
    Unsupported(String),
    #[error("No terminal or editor has this session open. `smoorctl resume` opens it in one.")]
    NotExternal,
    #[error("The session has not begun. Confirm its waiting message, or send another.")]
    NotBegun,
    #[error("The session is closed. Restore it first.")]
    Closed,
    #[error("Only a closed session can be forgotten. Close it first.")]
    NotClosed,
    #[error(
        "Smoor was told to forget this session. If its transcript is still there, resume it with the agent itself."
    )]
    Forgotten,
    #[error("The session failed to start. Start a new one.")]
    NeverBegan,
    #[error("That was called off before the agent had started, and nothing was sent.")]
    CalledOff,
    #[error(
        "The agent's process ended before the turn did. Look at the session to see how far it got."
    )]
    TurnCutShort,
    #[error(
        "That prompt is not open: it was answered or withdrawn. Look at the session for those that are."
    )]
    NoPrompt,
    #[error("Several prompts are open. Name one of them: {}.", prompts.join(", "))]
    SeveralPrompts { prompts: Vec<String> },
    #[error("The agent asks for permission. Answer with allow, always or deny.")]
    NeedsDecision,
    #[error("The agent asks {questions} question(s). Give one reply for each, or deny.")]
    NeedsReplies { questions: usize },

    #[error("\"{question}\" needs {expected}.")]
    InvalidReply { question: String, expected: String },
    #[error(
        "Smoor could not record this, so it did not do it: {cause}. Check that its data folder has room and is writable."
    )]
    NotRecorded { cause: String },
    #[error(
        "Smoor hit a bug and gave this up. Try again, and report it with smoor.log if it happens again."
    )]
    Internal,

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
    /// Ask again with a `home`.
    ChooseHome,
    /// Ask again with `trust`.
    TrustFolder,
    /// Ask again with `accept`.
    Accept,
    /// Ask again with `from_vault`.
    FromVault,
    /// Ask again with `repair`.
    Repair,
    /// Ask again with `start_work`.
    StartWork,
    /// Ask again with `with_ignored`.
    WithIgnored,
    /// Send `allow_unpriced` for the session, then ask again.
    AllowUnpriced,
    /// Ask again with `ignore_invalid_settings`.
    IgnoreInvalidSettings,
    /// Set `agents.<agent>.pay_with` in the settings, then ask again.
    ChoosePayer,
    /// Ask again with `skip_checks`.
    SkipChecks,
}

/// What Smoor has to offer for a transcript that is refused.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct RecoveryOptions {
    /// The turns in the vault's copy, if it has a whole one.
    pub vault: Option<u32>,
    pub repair: bool,
}

/// Where a transcript is broken, and how much of it a resume would leave out.
#[derive(Debug, Clone, PartialEq)]
pub struct Damage {
    pub line: u64,
    pub what: String,
    pub loss: ResumeLoss,
}

/// How a whole conversation compares with what Smoor has seen of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Discrepancy {
    pub turns: u32,
    /// At the last proof. A scan may have seen more.
    pub turns_proved: Option<u32>,
    /// The transcript is gone, and this is the vault's.
    pub is_copy: bool,
    /// It differs from the vault's whole copy in more than a missing end, so somebody has edited it.
    pub is_edited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ResumeLoss {
    /// The agent would say nothing. It would not send the prompts of `lost` turns, and maybe more.
    Silent { lost: u32, turns: u32 },
    /// The agent would not open it.
    Total,
}

impl Refusal {
    /// The agent did not open the conversation that it was asked to.
    pub fn opened_another(other: &SessionId) -> Self {
        Self::AgentRefused {
            cause: format!("it opened conversation {other} in place of this one"),
        }
    }

    /// As against one that is about the folder, the agent or the moment.
    pub(crate) fn is_about_transcript(&self) -> bool {
        use RefusalCode::{
            Damaged, Duplicate, Empty, Missing, OutdatedCopy, ReplyLost, Truncated, Unreadable,
        };
        matches!(
            self.code(),
            Missing
                | Empty
                | Unreadable
                | Damaged
                | Truncated
                | Duplicate
                | OutdatedCopy
                | ReplyLost
        )
    }

    /// Only a refusal of the transcript itself takes any.
    pub fn with_recovery(mut self, new: RecoveryOptions) -> Self {
        match &mut self {
            Self::Damaged { recovery, .. } => *recovery = new,
            Self::Empty { recovery, .. }
            | Self::Unreadable { recovery, .. }
            | Self::Truncated { recovery, .. } => {
                recovery.vault = new.vault;
            }
            _ => {}
        }
        self
    }

    pub fn code(&self) -> RefusalCode {
        self.into()
    }

    pub fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::FolderMissing { .. } => vec![Remedy::ChooseFolder],
            Self::HomeMissing { .. } | Self::NotAHome { .. } => vec![Remedy::ChooseHome],
            Self::OutdatedCopy { .. } => vec![Remedy::FromVault],
            Self::ReplyLost { .. } => vec![Remedy::Accept],
            Self::FolderUntrusted { .. } => vec![Remedy::TrustFolder],
            Self::WouldStartWork { .. } => vec![Remedy::StartWork],
            Self::UnpricedModel { .. } => vec![Remedy::AllowUnpriced],
            Self::InvalidAgentSettings { .. } => vec![Remedy::IgnoreInvalidSettings],
            Self::PayerUnclear { .. } => vec![Remedy::ChoosePayer],
            Self::ChecksOff { .. } => vec![Remedy::SkipChecks],
            Self::IgnoredFiles { .. } => vec![Remedy::WithIgnored],
            Self::Truncated {
                discrepancy,
                recovery,
                ..
            } if discrepancy.is_edited => [Remedy::Accept]
                .into_iter()
                .chain(recovery.remedies())
                .collect(),
            Self::Truncated { recovery, .. } => {
                recovery.remedies().chain([Remedy::Accept]).collect()
            }
            Self::Empty { recovery, .. }
            | Self::Unreadable { recovery, .. }
            | Self::Damaged { recovery, .. } => recovery.remedies().collect(),
            _ => Vec::new(),
        }
    }
}

impl RecoveryOptions {
    fn remedies(self) -> impl Iterator<Item = Remedy> {
        self.vault
            .map(|_| Remedy::FromVault)
            .into_iter()
            .chain(self.repair.then_some(Remedy::Repair))
    }

    fn advice(self, last_resort: &str) -> String {
        let second = if self.repair {
            "repair it"
        } else {
            last_resort
        };
        match self.vault {
            Some(count) => format!(
                "Take the vault's copy, which is whole with {}, or {second}.",
                turns(count)
            ),
            None => format!("Put it back from a backup, or {second}."),
        }
    }

    fn spare(self) -> String {
        self.vault.map_or_else(String::new, |count| {
            format!(" The vault has a whole copy, with {}.", turns(count))
        })
    }
}

impl Discrepancy {
    /// A cut can be deliberate too, so either advice says that the vault's copy brings the removed text back.
    fn advice(self, recovery: RecoveryOptions) -> String {
        match recovery.vault.map(turns) {
            Some(turns) if self.is_edited => format!(
                "Accept the edit to go on. The vault's older copy, with {turns}, has the text from before the edit, \
                 and taking it sends that text to the model."
            ),
            Some(turns) => format!(
                "Take the vault's copy, which is whole with {turns} and has the text that was cut, or accept what is left."
            ),
            None => recovery.advice("accept what is left"),
        }
    }
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.is_copy, self.is_edited) {
            (true, true) => {
                "Its transcript was edited and is now gone, but the vault has the edited text"
            }
            (true, false) => {
                "Its transcript is gone, and the vault's copy is not all that Smoor last saw in it"
            }
            (false, true) => "Its transcript was edited since Smoor last saw it",
            (false, false) => "Its transcript was cut or changed since Smoor last saw it",
        })?;
        write!(f, ". It has {}", turns(self.turns))?;
        match self.turns_proved {
            Some(proved) if proved > self.turns => write!(f, ", and had {proved}."),
            _ => write!(f, "."),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Damaged at line {}: {}. ", self.line, self.what)?;
        match self.loss {
            ResumeLoss::Silent { lost: 0, .. } => {
                write!(f, "A resume would lose part of the conversation.")
            }
            ResumeLoss::Silent { lost, turns: all } => {
                write!(f, "A resume would lose {lost} of {}.", turns(all))
            }
            ResumeLoss::Total => write!(f, "The agent would not open it."),
        }
    }
}

fn home_advice(inner: Option<&PathBuf>) -> String {
    match inner {
        Some(inner) => format!(", but {} is. Choose that folder.", inner.display()),
        None => ": it has no sign-in and no conversations. Choose a home in which the agent has been used.".to_owned(),
    }
}

fn folder_is_gone(path: Option<&PathBuf>) -> String {
    match path {
        Some(path) => format!("The folder {} is gone, or is not a folder.", path.display()),
        None => "Its transcript names no folder.".to_owned(),
    }
}
