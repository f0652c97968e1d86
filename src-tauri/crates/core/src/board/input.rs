//! Everything that can happen to the board: requests, reports, and the outcomes of effects.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use strum::IntoStaticStr;

use super::Limits;
use crate::agent::{AgentEvent, Answer, Exit};
use crate::project::ProjectMap;
use crate::session::{
    ExternalDetails, ExternalExit, Holder, Interface, Preference, SessionSummary,
};
use crate::warm::BillingTerms;
use crate::{AgentId, BackgroundVerdict, Message, Money, Refusal, SessionId, Verified};

/// Identifies one request that waits for its outcome. Each caller gets exactly one reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller(pub u64);

/// Identifies one agent process, so that a late report from a process that has ended cannot affect
/// the session's next process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation(pub u64);

/// Identifies one proof, save or erasure, so that an outcome that is no longer awaited is ignored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// One event for [`Board::step`](super::Board::step).
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Input {
    /// The user starts a new session.
    Start { caller: Caller, new: NewSession },
    /// The user acts on one session.
    Act {
        caller: Caller,
        id: SessionId,
        action: Action,
    },
    /// The user runs a bulk action, such as "Park idle sessions". The caller gets one
    /// [`Effect::BulkReply`](super::Effect::BulkReply).
    ActOnMany { caller: Caller, action: BulkAction },
    /// A scan of the agents' files has found new or changed sessions.
    SessionsScanned(Vec<SessionSummary>),
    /// The engine has found out which project each folder belongs to.
    ProjectsChanged(Arc<ProjectMap>),
    /// Proofs that ran in the background, without a request from the board, have reached their
    /// verdicts.
    VerdictsUpdated(Vec<(SessionId, BackgroundVerdict)>),
    /// A complete list of the sessions' working folders that do not exist at the moment.
    FoldersMissing(BTreeSet<PathBuf>),
    /// The agent of an external session has turned to other work, or its tmux pane was found.
    ExternalDetailsChanged {
        id: SessionId,
        details: ExternalDetails,
    },
    /// A complete list of the agent processes outside Smoor that have a conversation open.
    ExternalProcessesListed(Vec<Holder>),
    /// An agent process outside Smoor has ended. This input arrives before the first
    /// `ExternalProcessesListed` that omits the process.
    ExternalProcessExited(ExternalExit),
    /// A visible window has begun or ceased to show this session.
    ViewChanged { id: SessionId, is_viewed: bool },
    /// The user has typed in this session's terminal. While the typing goes on, this input must be
    /// repeated about once a second.
    TerminalTyped { id: SessionId },
    /// The user has changed the settings.
    LimitsChanged(Limits),
    /// The model prices have changed. The new prices apply to future requests; a cache entry keeps
    /// the prices at which it was written.
    PricesChanged(BillingTerms),
    /// The total spend of all sessions since midnight.
    SpentToday(Money),
    /// Says whether the spend totals are keeping up with the transcripts. While they are not, Smoor
    /// cannot tell whether spend is within a budget.
    SpendIsCurrent(bool),
    /// Time has passed, so the board should fire any timers that are due. The engine sends this
    /// input at the board's [deadline](super::Board::deadline).
    Tick,
    /// A proof that the board requested with [`Effect::Prove`](super::Effect::Prove) has finished.
    ProofFinished {
        id: SessionId,
        ticket: Ticket,
        proof: Result<Verified, Refusal>,
    },
    /// A session's record or a keep-warm cost has been saved to the store, or the save has failed.
    SaveFinished {
        id: SessionId,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
    },
    /// The erasure of a forgotten session's data, which the board requested with
    /// [`Effect::Erase`](super::Effect::Erase), has finished.
    EraseFinished {
        id: SessionId,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
    },
    /// A hosted agent has reported something.
    AgentEvent {
        generation: Generation,
        event: AgentEvent,
    },
    /// A hosted process and its descendants are gone. Every launch ends in exactly one such input.
    ProcessExited { generation: Generation, exit: Exit },
    /// An engine that was started on demand has lost its last client, or has a client again. Other
    /// engines never send this input.
    Unattended(bool),
    /// The user wants Smoor to quit once no session is at work.
    QuitWhenIdle,
    /// Smoor is quitting, so every hosted session must be parked.
    Quit,
}

impl Input {
    /// The name of the variant, for the log.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The name of the action or agent event that this input carries, for the log.
    pub fn detail(&self) -> Option<&'static str> {
        match self {
            Self::Act { action, .. } => Some(action.into()),
            Self::ActOnMany { action, .. } => Some(action.into()),
            Self::AgentEvent { event, .. } => Some(event.into()),
            _ => None,
        }
    }
}

/// What the user has chosen for a new session.
#[derive(Debug, Clone, PartialEq)]
pub struct NewSession {
    /// The session's id. The id is provisional if the agent assigns its own.
    pub id: SessionId,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Start the agent although it would ignore a settings file that has a mistake.
    pub ignores_invalid_settings: bool,
    pub interface: Interface,
    /// The user's own arguments for the agent's terminal UI.
    pub terminal_options: Vec<String>,
    /// The first message. Without one, the caller is answered as for [`Action::Wake`].
    pub message: Option<Message>,
    /// Whether to delay the reply to the caller until the first turn ends or needs the user.
    pub wait: bool,
    /// Whether to answer the caller of a session without a message before the agent starts, so that
    /// the caller can show all of the terminal's output.
    pub replies_at_once: bool,
}

/// Something that the user asks of one session.
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Sends a message, and wakes the session if it is parked.
    Send {
        message: Message,
        /// Whether to delay the reply to the caller until the turn ends or needs the user.
        wait: bool,
    },
    /// Asks the agent to resume a turn that was interrupted or has failed, and starts the session
    /// if it is parked or closed.
    Continue {
        /// Delay the reply until the turn ends or needs the user.
        wait: bool,
    },
    /// Answers a prompt of the agent.
    Answer {
        /// The prompt's id, which can be left out while only one prompt is open.
        prompt: Option<String>,
        answer: Answer,
        /// Whether to delay the reply to the caller until the turn ends or needs the user again.
        wait: bool,
    },
    /// Ends the running turn, or cancels the messages that are waiting for a process.
    Interrupt,
    /// Stops the background task that has this id.
    StopTask(String),
    /// Asks the agent for the current state and output of its background tasks.
    RefreshTasks,
    /// Sends the messages that were still queued when Smoor last ended.
    Confirm,
    /// Drops all queued and unsent messages. A new session is removed together with its messages.
    Withdraw,
    /// Changes one preference. The change is undone if it cannot be saved.
    SetPreference(Preference),
    /// Sends the next keep-warm ping at once.
    Ping,
    Park,
    /// Closes the session. A new session, which has no conversation to keep, is removed.
    Close,
    /// Brings a parked or closed session back.
    Restore(RestoreOptions),
    /// Starts a parked or closed session, which waits in the queue if the pool is full. The caller
    /// is answered once the agent has started, the session is queued, or a dialog needs the user.
    Wake,
    /// Switches the session to this interface as soon as that loses nothing. Naming the interface
    /// in use cancels a pending switch.
    SetInterface(Interface),
    /// Says whether an external session is to become a parked terminal session when its process
    /// exits.
    AdoptOnExit(bool),
    /// Prepares the session to be opened in a terminal: parks the session if it is idle, and then
    /// proves the transcript. No other request is served between the park and the proof.
    ReleaseToTerminal(ReleaseOptions),
    /// Erases what Smoor has stored about a closed session, and takes the session off the board.
    Forget,
    /// Marks the result of the last turn or request as seen.
    Acknowledge,
    DismissNotices,
}

/// An action that the user applies to many sessions at once, such as parking all idle sessions.
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BulkAction {
    /// Parks every idle hosted session that is not pinned.
    ParkIdle,
    /// Restores these sessions. The most recently used sessions get the free slots, and the others
    /// come back parked, so that no session is evicted for them.
    Restore {
        ids: BTreeSet<SessionId>,
        /// Restore all of the sessions as parked.
        parked: bool,
    },
    /// Restores every lost session. The most recently used sessions get the free slots, and the
    /// others come back parked.
    RestoreLost,
}

/// How to restore a session.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct RestoreOptions {
    /// The folder in which the session is to run from now on.
    pub folder: Option<PathBuf>,
    /// The agent home to move the session to, if the session's own home is gone.
    pub home: Option<PathBuf>,
    /// Whether to restore the session as parked, without starting a process.
    pub parked: bool,
    /// Start the agent although it would ignore a settings file that has a mistake.
    pub ignores_invalid_settings: bool,
    pub consent: Consent,
}

/// The options for handing a session over to a terminal.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ReleaseOptions {
    /// The terminal opens the session in this folder instead of the session's own.
    pub folder: Option<PathBuf>,
    /// The agent home to move the session to, if the session's own home is gone.
    pub home: Option<PathBuf>,
    pub consent: Consent,
}

/// The remedies that the user has agreed to, each of which overrides one refusal.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Consent {
    /// Whether to restore the session although its transcript differs from what Smoor last saw.
    pub accept: bool,
    /// Whether to replace a transcript that fails its proof with the vault's copy.
    pub from_vault: bool,
    /// Whether the agent may resume its goals, queued input and timers when the session starts.
    pub start_work: bool,
}
