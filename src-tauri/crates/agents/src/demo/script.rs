//! The types in which the demo's sessions are written, whichever agent plays them.

/// A session of the demo.
#[derive(Clone, Copy)]
pub(super) struct Scene {
    /// The id of the session's agent.
    pub agent: &'static str,
    pub project: &'static str,
    pub branch: &'static str,
    /// The session's first message.
    pub title: &'static str,
}

/// A session that is not closed when the demo starts.
pub(super) struct OpenScene {
    pub scene: Scene,
    /// The agent's reply to the session's first message.
    pub findings: &'static str,
    pub state: OpeningState,
    /// What the agent does when it gets the message in `state`.
    pub steps: &'static [Step],
    /// How many times the agent goes through `steps` before its turn ends.
    pub rounds: usize,
}

/// The state in which a session is when the demo starts, with the message that gets it there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OpeningState {
    /// The session has been sent the message, and its script decides what happens next.
    Sent(&'static str),
    /// The session has replied to the message, and the user has seen the reply.
    Seen(&'static str),
    /// The session has replied to the message, the user has seen the reply, and keep-warm is on.
    KeptWarm(&'static str),
    Parked,
}

impl OpeningState {
    /// The message that the session is sent when the demo starts.
    pub fn message(self) -> Option<&'static str> {
        match self {
            Self::Sent(message) | Self::Seen(message) | Self::KeptWarm(message) => Some(message),
            Self::Parked => None,
        }
    }
}

/// One thing that an agent does during a turn.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Thinks for this many seconds.
    Think(u64),
    Say(&'static str),
    /// Uses a tool for this many seconds.
    Use(u64, Tool),
    /// Waits for the user's permission or answer, and then uses a tool.
    Ask(Tool),
    /// Ends the turn with this error. The remaining steps run when the user continues the turn.
    Fail(&'static str),
}

/// A tool call. Paths are relative to the session's folder.
#[derive(Clone, Copy)]
pub(super) enum Tool {
    /// A shell command, and its output.
    Run(&'static str, &'static str),
    /// A search for a pattern, and its matches.
    Search(&'static str, &'static str),
    Edit(Edit),
    /// The steps of a plan, and the index of the step that is in progress.
    Plan(&'static [&'static str], usize),
    /// A question, and the label and description of each option.
    Question(&'static str, &'static [(&'static str, &'static str)]),
}

/// A change to a file, as the file's whole text before and after.
#[derive(Clone, Copy)]
pub(super) struct Edit {
    pub path: &'static str,
    pub old: &'static str,
    pub new: &'static str,
}

/// A turn of a session's history, in which the agent used one tool and then replied.
#[derive(Clone, Copy)]
pub(super) struct PastTurn {
    pub message: &'static str,
    pub tool: Tool,
    pub reply: &'static str,
}
