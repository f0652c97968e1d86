//! The work that the board asks the engine to do.

use std::path::PathBuf;

use strum::IntoStaticStr;

use super::{Caller, Consent, Generation, Ticket};
use crate::agent::{AgentCommand, ExitStatus, Launch};
use crate::session::{LifecycleStatus, SessionRecord, WithdrawnMessage};
use crate::warm::PingRecord;
use crate::{AgentId, Refusal, SessionId};

/// A piece of work that the board asks the engine to carry out.
///
/// `SaveRecord`, `SaveBooking` and `DeleteRecord` must reach the store in the order given.
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    /// Prove a session's transcript, and report with `Input::ProofFinished`.
    Prove {
        ticket: Ticket,
        subject: ProofRequest,
    },
    /// Save a session's record, and report with `Input::SaveFinished`.
    SaveRecord {
        ticket: Ticket,
        record: SessionRecord,
    },
    /// Save a record of what a keep-warm ping cost or saved, and report with `Input::SaveFinished`
    /// once the spend totals include that record.
    SaveBooking { ticket: Ticket, booking: PingRecord },
    /// Delete the record of a session that never began, or that has moved to another id.
    DeleteRecord(SessionId),
    /// Remove what is left of a session that was [discarded](super::Session::is_discarded).
    CleanUp {
        id: SessionId,
        /// Whether the terminal's unsent text goes to the draft of the next new session.
        keeps_draft: bool,
        /// The session's folder, unless its process still runs there. A worktree that Smoor made
        /// there is removed if it is unused.
        vacated_folder: Option<PathBuf>,
    },
    /// Erase a session's vault copy, title and search entries, and report with
    /// `Input::EraseFinished`.
    Erase { ticket: Ticket, id: SessionId },
    /// Start an agent's process, and report with `Input::ProcessExited` when the process is gone.
    Launch {
        generation: Generation,
        launch: Launch,
    },
    /// Send a command to a running agent.
    SendCommand {
        generation: Generation,
        command: AgentCommand,
    },
    /// Stop an agent's process.
    StopProcess { generation: Generation },
    /// Let the terminal of session `from` follow its process, which now belongs to session `to`.
    ProcessMoved { from: SessionId, to: SessionId },
    /// Tell the clients of a session's terminal that it has ended, as opposed to being parked: the
    /// user has exited the agent, the agent could not start, or the session was closed or has
    /// switched to chat. `status` is set if the agent exited by itself.
    TerminalEnded {
        id: SessionId,
        status: Option<ExitStatus>,
    },
    /// Answer a request with the session that it concerned, or with a refusal.
    Reply {
        caller: Caller,
        outcome: Result<SessionId, Refusal>,
    },
    /// Answer a request that has removed a not yet started session from the board, by closing the
    /// session or withdrawing its message. [`Session::from_record`](super::Session::from_record)
    /// gives the state to reply with.
    RemovedReply {
        caller: Caller,
        record: SessionRecord,
    },
    /// Hand the messages that an `Action::Withdraw` has removed to its caller. The reply follows.
    MessagesWithdrawn {
        caller: Caller,
        messages: Vec<WithdrawnMessage>,
    },
    /// Answer an `Input::ActOnMany` with the outcome for each session that the bulk action applied
    /// to.
    BulkReply {
        caller: Caller,
        outcomes: Vec<(SessionId, Result<(), Refusal>)>,
    },
    /// Tell the clients that this session's card may have changed, or may be gone.
    SessionChanged(SessionId),
    /// Log that a session has entered another state or phase.
    StatusChanged {
        id: SessionId,
        from: LifecycleStatus,
        to: LifecycleStatus,
    },
    /// Log that the board panicked while it was handling an input. The board has already recovered.
    Panicked,
}

impl Effect {
    /// The name of the variant, for the log.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The name of the command or the proof's purpose that this effect carries, for the log.
    pub fn detail(&self) -> Option<&'static str> {
        match self {
            Self::Prove { subject, .. } => Some(subject.purpose.into()),
            Self::SendCommand { command, .. } => Some(command.into()),
            Self::Reply { outcome: Ok(_), .. } => Some("done"),
            Self::Reply { .. } => Some("refused"),
            _ => None,
        }
    }
}

/// A request to prove that a session can be restored.
#[derive(Debug, Clone, PartialEq)]
pub struct ProofRequest {
    pub id: SessionId,
    pub agent: AgentId,
    /// The folder in which the session would run.
    pub folder: Option<PathBuf>,
    /// The agent home in which the user has chosen to restore the session, because the session's
    /// own home is gone.
    pub home: Option<PathBuf>,
    /// The pid of Smoor's own process for the session, which does not count as an external process.
    pub own_pid: Option<u32>,
    pub consent: Consent,
    pub purpose: ProofPurpose,
    /// The texts that identify the agent's last reply. The reply counts as saved if one line of the
    /// transcript contains all of the texts.
    pub last_reply: Vec<String>,
    /// Whether the session runs in the environment of the terminal that started it, whose `PATH`
    /// can have an agent that the engine's has not. The board does not know this, so the engine
    /// sets this field.
    pub has_own_environment: bool,
}

impl ProofRequest {
    /// Creates a request for a proof that assumes no particular folder, overrides no refusal and
    /// expects no particular reply.
    pub fn new(id: SessionId, agent: AgentId, purpose: ProofPurpose) -> Self {
        Self {
            id,
            agent,
            folder: None,
            home: None,
            own_pid: None,
            consent: Consent::default(),
            purpose,
            last_reply: Vec::new(),
            has_own_environment: false,
        }
    }
}

/// Why a proof is needed, which decides what the proof checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ProofPurpose {
    /// The proof is needed because an agent's process is about to open the session.
    Run,
    /// The proof is needed to restore the session as parked. Work that the agent would start by
    /// itself is not checked until the session is woken.
    RestoreParked,
    /// The session's process is about to stop, or has stopped. Only the agent's own transcript
    /// counts, because the vault's copy can be out of date.
    Stop,
    /// The proof only tells the user whether the conversation could be restored.
    Inform,
}
