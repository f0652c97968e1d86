//! The reasons for which Smoor declines a request, and the messages that explain them.
//!
//! Clients match on a refusal's code and offer its [remedies](Remedy); people read its message. The
//! window and `smoorctl` show the same message, so a message names no command, flag or config key.
//! It gives the cause and then the next step. Its first line makes sense alone, because a card may
//! cut off the rest.

mod remedy;
mod transcript;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use strum::EnumDiscriminants;
use ts_rs::TS;

pub use self::remedy::Remedy;
pub use self::transcript::{Damage, Discrepancy, RecoveryOptions, ResumeLoss};

use crate::SessionId;
use crate::budget::{BudgetSpend, BudgetUncertainty};
use crate::session::Hold;

/// The reason why Smoor declined a request.
///
/// The name of each variant is also its error code in the API, so variants must not be renamed.
#[derive(Debug, Clone, PartialEq, thiserror::Error, EnumDiscriminants)]
#[strum_discriminants(
    name(RefusalCode),
    derive(Serialize, Deserialize, TS),
    serde(rename_all = "snake_case"),
    doc = "The stable code of a refusal, on which clients match."
)]
pub enum Refusal {
    // The transcript.
    #[error(
        "The transcript is no longer in {searched}, and {vault}. Restore the file from a backup, \
         then try again."
    )]
    Missing {
        searched: PathBuf,
        /// A clause for the error message that says why the vault cannot supply the transcript.
        vault: String,
    },

    #[error(
        "The transcript contains no conversation. {}\n{path}",
        recovery.advice("start a new session")
    )]
    Empty {
        path: PathBuf,
        recovery: RecoveryOptions,
    },

    #[error(
        "Smoor cannot read and write the transcript: {cause}. Check the permissions of {path}, \
         then try again.{}",
        recovery.vault_note().map(|note| format!(" {note}")).unwrap_or_default()
    )]
    Unreadable {
        path: PathBuf,
        cause: String,
        recovery: RecoveryOptions,
    },

    #[error("{damage} {}\n{path}", recovery.advice("start a new session"))]
    Damaged {
        path: PathBuf,
        damage: Damage,
        recovery: RecoveryOptions,
    },

    #[error("{discrepancy} {}\n{path}", discrepancy.advice(*recovery))]
    Truncated {
        path: PathBuf,
        discrepancy: Discrepancy,
        recovery: RecoveryOptions,
    },

    #[error(
        "The transcript was edited and then deleted, and the vault has only the text from before \
         the edit. Restore from the vault only if that older text may be sent to the model.\n{path}"
    )]
    OutdatedCopy { path: PathBuf },

    #[error(
        "The agent did not save its last reply, so the conversation would continue without that \
         reply. To continue anyway, restore what remains.\n{path}"
    )]
    ReplyLost { path: PathBuf },

    #[error(
        "This session belongs to the agent home {home}, which no longer exists. Put that folder \
         back, or choose another home. If you choose another home, the conversation is sent \
         through that home's account."
    )]
    HomeMissing { home: PathBuf },

    #[error("{folder} is not a home of {agent}{}", home_advice(inner.as_deref()))]
    NotAHome {
        agent: String,
        folder: PathBuf,
        /// An agent home inside the folder that the user chose, which is probably what the user
        /// meant.
        inner: Option<PathBuf>,
    },

    #[error(
        "The transcript changed while Smoor was verifying it. Stop the program that is writing to \
         it, then try again.\n{path}"
    )]
    Changing { path: PathBuf },

    #[error(
        "Smoor could not write {path}: {cause}. Check that the folder is writable and that its \
         disk has free space, then try again."
    )]
    NotWritten { path: PathBuf, cause: String },

    #[error(
        "Two transcripts have this session's id: {first} and {second}. Move one of them out of \
         the agent's folder, then try again."
    )]
    Duplicate { first: PathBuf, second: PathBuf },

    // Starting the agent.
    #[error("{} Choose another folder.", missing_folder_cause(path.as_deref()))]
    FolderMissing { path: Option<PathBuf> },

    #[error(
        "The agent will read the files in {path}, and run the hooks and MCP servers of that \
         folder and its repository. Trust the folder to continue."
    )]
    FolderUntrusted { path: PathBuf },

    #[error("This session is open in another program (process {pid}). Close it there first.")]
    AlreadyOpen { pid: u32 },

    #[error(
        "This session is open on another machine or in a container. Close it there first.\n\
         If it is no longer running there, delete {entry} and try again."
    )]
    OpenRemotely { entry: PathBuf },

    #[error(
        "The agent would start this work by itself, which costs tokens: {}. Confirm to continue.",
        work.join("; ")
    )]
    WouldStartWork { work: Vec<String> },

    #[error("{agent} was not found {looked}. {advice}")]
    AgentMissing {
        agent: String,
        /// Where Smoor looked for the agent's program, as in "on the PATH".
        looked: String,
        advice: String,
    },

    #[error("{agent} is not signed in. {advice}")]
    NotSignedIn { agent: String, advice: String },

    #[error(
        "A settings file has an error, so {agent} would ignore the entire file, including its \
         deny rules. Correct the error, or start without that file.\n{}",
        problems.join("\n")
    )]
    InvalidAgentSettings {
        agent: String,
        problems: Vec<String>,
    },

    #[error(
        "{agent} is signed in to a subscription, but {variable} is set, so that API key would be \
         billed instead. Choose which one to bill."
    )]
    PayerUnclear { agent: String, variable: String },

    #[error(
        "In \"{mode}\" mode, the agent can run any command and change any file without asking. \
         Confirm to continue."
    )]
    ChecksOff { mode: String },

    #[error(
        "Smoor does not run a message that begins with \"!\" as a shell command. The model would \
         receive it as a paid message. Run the command in a terminal, or confirm to send the text."
    )]
    ShellCommand,

    #[error(
        "Smoor could not use the agent: {cause}. Check that the agent runs in a terminal with the \
         same options, then try again."
    )]
    AgentRefused { cause: String },

    // The pool and running sessions.
    #[error(
        "The limit on running agents ({cap}) has been reached, and none of them can be parked. \
         Close a session, raise \"Maximum running agents\" in Settings, or send a message, \
         which waits for a free slot."
    )]
    PoolFull { cap: usize },

    #[error(
        "Not parked: the session is still working. Wait for its turn to end, stop its background \
         tasks, or close the session."
    )]
    Live,

    #[error(
        "Not parked: the agent has not saved its last reply, so parking would lose it. Copy any \
         text that you need, and check that the agent's disk is writable and has free space."
    )]
    ReplyNotSaved,

    #[error(
        "The agent did not answer {what} within {seconds} seconds. Try again, or close the \
         session to stop the agent."
    )]
    Unanswered { what: &'static str, seconds: u64 },

    // Terminal sessions.
    #[error("Not parked: {}", hold_advice(*.0))]
    WouldLose(Hold),

    #[error("The agent is showing a dialog that Smoor cannot answer. Answer it in the terminal.")]
    AnswerInTerminal,

    #[error(
        "Smoor cannot {what}, because the agent's settings keep Smoor from controlling its \
         terminal. Do this in the terminal itself, or switch the session to Chat."
    )]
    TerminalOnly { what: &'static str },

    #[error(
        "Smoor stopped the agent, because the conversation that you resumed in it {cause}. Wake \
         this session to continue where you were before."
    )]
    CannotFollow {
        /// The end of the message's first sentence, such as "is already open elsewhere".
        cause: &'static str,
    },

    // Budgets and keep-warm.
    #[error("{0}")]
    OverBudget(BudgetSpend),

    #[error("Smoor cannot check your budgets, because {0}.")]
    BudgetUnknown(BudgetUncertainty),

    #[error(
        "Smoor has no price for {}, which this session has used, so that spend cannot count \
         toward a budget. Add a price to the settings file, or let this session continue without \
         counting it.",
        models.join(", ")
    )]
    UnpricedModel { models: Vec<String> },

    #[error(
        "The session is not being kept warm: {cause}. A ping needs keep-warm to be on, the agent \
         to be running, and a cache that has not expired."
    )]
    NotWarming { cause: String },

    // Background work and choices.
    #[error("No background task with that id is running. It may have ended already.")]
    NoTask,

    #[error("Process {pid} is not a detached process of this session. It may have ended already.")]
    NotDetached { pid: u32 },

    #[error(
        "Only the agent can cancel a scheduled prompt. Ask the agent to cancel it, or close the \
         session."
    )]
    IsTimer,

    #[error("The agent has no {what} \"{value}\". Choose one of: {}.", choices.join(", "))]
    NotOffered {
        /// The kind of value that the user chose, such as "model".
        what: &'static str,
        value: String,
        choices: Vec<String>,
    },

    #[error("This subagent has no transcript. It has not started yet, or the agent saved none.")]
    NoSubagent,

    // Worktrees.
    #[error("Git could not {what}: {cause}")]
    GitRefused { what: &'static str, cause: String },

    #[error("This session is not in a worktree that Smoor created.")]
    NoWorktree,

    #[error("The session \"{title}\" is still using this worktree. Close that session first.")]
    WorktreeInUse { title: String },

    #[error(
        "The worktree has work that is not on any branch: {what}. Commit or discard that work in \
         {path}, then try again."
    )]
    UnsavedWork { path: PathBuf, what: String },

    #[error("Removing the worktree would also delete: {what}. Confirm to continue.")]
    IgnoredFiles { what: String },

    // Requests that do not fit the session's state.
    #[error("{0}")]
    Unsupported(String),

    #[error("This session is not open in a terminal or an editor outside Smoor.")]
    NotExternal,

    #[error("The session has not started yet. Confirm its waiting message, or send a new one.")]
    NotBegun,

    #[error("There is nothing to continue: the last turn has finished or is still running.")]
    NothingToContinue,

    #[error(
        "One of your messages has not reached the agent. Send that message or withdraw it first."
    )]
    MessageNotSent,

    #[error("The session is closed. Restore it first.")]
    Closed,

    #[error("Only a closed session can be forgotten. Close the session first.")]
    NotClosed,

    #[error(
        "You told Smoor to forget this session. If its transcript still exists, you can resume it \
         directly with the agent."
    )]
    Forgotten,

    #[error("The session failed to start. Start a new session.")]
    NeverBegan,

    #[error("The request was cancelled before the agent started. Nothing was sent.")]
    CalledOff,

    #[error(
        "The agent's process ended in the middle of the turn. Check the conversation to see how \
         far it got."
    )]
    TurnCutShort,

    // Answers to prompts.
    #[error(
        "That prompt has already been answered or withdrawn. Check the session for prompts that \
         are still open."
    )]
    NoPrompt,

    #[error("Several prompts are open. Specify one of them: {}.", prompts.join(", "))]
    SeveralPrompts { prompts: Vec<String> },

    #[error("The agent is asking for permission. Answer with allow, always or deny.")]
    NeedsDecision,

    #[error(
        "The agent is asking {questions} question{}. Give one reply per question, or deny the \
         request.",
        if *questions == 1 { "" } else { "s" }
    )]
    NeedsReplies { questions: usize },

    #[error("\"{question}\" needs {expected}.")]
    InvalidReply { question: String, expected: String },

    // Smoor itself.
    #[error(
        "Smoor did not do this, because it could not save the change: {cause}. Check that Smoor's \
         data folder is writable and that its disk has free space."
    )]
    NotRecorded { cause: String },

    #[error(
        "Smoor ran into an internal error and cancelled this action. Try again. If the error \
         recurs, report it and attach smoor.log."
    )]
    Internal,

    #[error("Smoor is quitting. Start Smoor again, then retry.")]
    Quitting,

    #[error("Smoor is not running. Start Smoor, then try again.")]
    NotRunning,

    #[error(
        "Smoor is already running with the data folder {data}. Use that instance, or quit it first."
    )]
    AlreadyRunning { data: PathBuf },
}

impl Refusal {
    /// Creates the refusal for an agent that opened the conversation `other` instead of the one
    /// that Smoor asked for.
    pub fn opened_another(other: &SessionId) -> Self {
        Self::AgentRefused {
            cause: format!("it opened conversation {other} instead of this one"),
        }
    }

    /// Returns the code on which clients match.
    pub fn code(&self) -> RefusalCode {
        self.into()
    }

    /// Whether the transcript is at fault, rather than the folder, the agent or a passing
    /// condition.
    pub(crate) fn is_about_transcript(&self) -> bool {
        matches!(
            self,
            Self::Missing { .. }
                | Self::Empty { .. }
                | Self::Unreadable { .. }
                | Self::Damaged { .. }
                | Self::Truncated { .. }
                | Self::Duplicate { .. }
                | Self::OutdatedCopy { .. }
                | Self::ReplyLost { .. }
        )
    }

    /// Whether the refusal only says that a request came at the wrong moment or named the wrong
    /// thing. Nothing is then wrong with the session, so only the request's sender is told.
    pub(crate) fn concerns_only_the_request(&self) -> bool {
        matches!(
            self,
            Self::Live
                | Self::PoolFull { .. }
                | Self::AlreadyOpen { .. }
                | Self::OpenRemotely { .. }
                | Self::NotAHome { .. }
                | Self::Quitting
        )
    }

    /// Adds to this refusal the ways of recovering the transcript that apply to it. The vault's
    /// copy can replace a transcript that is empty, unreadable, truncated or damaged; only damage
    /// can be repaired.
    pub fn with_recovery(mut self, options: RecoveryOptions) -> Self {
        match &mut self {
            Self::Damaged { recovery, .. } => *recovery = options,
            Self::Empty { recovery, .. }
            | Self::Unreadable { recovery, .. }
            | Self::Truncated { recovery, .. } => recovery.vault = options.vault,
            _ => {}
        }
        self
    }

    /// Returns the actions that can get the user past this refusal, the recommended one first.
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
            Self::ShellCommand => vec![Remedy::AsText],
            Self::IgnoredFiles { .. } => vec![Remedy::WithIgnored],
            Self::Truncated {
                discrepancy,
                recovery,
                ..
            } => discrepancy.remedies(*recovery),
            Self::Empty { recovery, .. }
            | Self::Unreadable { recovery, .. }
            | Self::Damaged { recovery, .. } => recovery.remedies(),
            _ => Vec::new(),
        }
    }
}

/// Returns the cause and the advice for the message of [`Refusal::WouldLose`].
fn hold_advice(hold: Hold) -> &'static str {
    match hold {
        Hold::UnsentDraft => {
            "the terminal may have text that you have not sent. Send or clear that text, or close \
             the session."
        }
        Hold::UsageLimitWait => {
            "the agent is waiting to continue after its usage limit resets. Cancel that wait in \
             the terminal, or close the session."
        }
    }
}

/// Returns the advice that ends the message of [`Refusal::NotAHome`], for a folder that is not an
/// agent home.
fn home_advice(inner: Option<&Path>) -> String {
    match inner {
        Some(inner) => format!(", but {} is. Choose that folder.", inner.display()),
        None => ": it has no sign-in and no conversations. Choose a home in which the agent has \
                 been used."
            .to_owned(),
    }
}

/// Returns the cause that begins the message of [`Refusal::FolderMissing`], for a session whose
/// working folder cannot be used.
fn missing_folder_cause(path: Option<&Path>) -> String {
    match path {
        Some(path) => format!("{} does not exist, or is not a folder.", path.display()),
        None => "The transcript does not say which folder the session worked in.".to_owned(),
    }
}
