use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smoor_core::AgentId;
use smoor_core::agent::Answer;
use smoor_core::session::State;
use ts_rs::TS;

use crate::{Days, SearchRequest, SpendRequest, Which};

pub const MAX_MESSAGE_BYTES: usize = 10 << 20;

/// An `id` is a session's id or a unique prefix of it, and every path is absolute. Unless a request
/// says otherwise, its reply is the `Session`. With `wait`, that comes once the turn has ended or
/// needs the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[ts(export)]
pub enum Request {
    /// Replies with the `Status`.
    Status,
    /// Replies with the sessions, newest first.
    List(Filter),
    Show {
        id: String,
    },
    /// Replies with a fresh `Verdict`, and changes nothing.
    Check {
        id: String,
        cwd: Option<PathBuf>,
    },
    /// Replies with every `Entry` of the conversation.
    Log {
        id: String,
    },
    /// Replies with a list of `SpendRow`.
    Spend(SpendRequest),
    /// Replies with the `CacheSpend`.
    Caches(Days),
    /// Replies with the `Advice` of the last 30 days, or of this many.
    Advise {
        days: Option<u16>,
    },
    /// Replies with the `SettingsFile`.
    Settings,
    /// Changes `config.toml` and keeps its comments. `patch` has the file's shape, and a null in it
    /// removes that key. Replies with the `Status`.
    Configure {
        #[ts(type = "Record<string, unknown>")]
        patch: Map<String, Value>,
    },
    /// Replies with a list of `Hit`, the best first.
    Search(SearchRequest),
    /// Runs both passes over the history to their end, and replies with `Synced`.
    Sync,
    /// Replies with a list of `Check`.
    Doctor,
    New(NewRequest),
    Send {
        id: String,
        text: String,
        /// As `data:` URLs.
        #[serde(default)]
        images: Vec<Arc<str>>,
        #[serde(default)]
        wait: bool,
    },
    /// Changes those that are named, from the next request on.
    Set {
        id: String,
        model: Option<String>,
        effort: Option<String>,
        permission_mode: Option<String>,
        /// Confirms a mode that has no checks.
        #[serde(default)]
        skip_checks: bool,
    },
    /// Replies with the `ProjectChoices` of the latest new session in `cwd`, or with null.
    ProjectChoices {
        cwd: PathBuf,
    },
    /// Replies with the `Catalog`. If the agent has never run under Smoor, it is started to ask for that.
    Catalog {
        agent: AgentId,
        cwd: Option<PathBuf>,
    },
    /// Replies with the paths under `cwd` that `text` fits best, but for those that git ignores.
    Files {
        cwd: PathBuf,
        text: String,
    },
    /// Replies with the `Message` that is being written. A `key` is a session's whole id, or "new".
    Draft {
        key: String,
    },
    /// Replaces the parts that are named, and replies with null.
    SaveDraft {
        key: String,
        text: Option<String>,
        images: Option<Vec<Arc<str>>>,
    },
    /// Replies with a `Page` of the conversation, or of one of its subagents'.
    Page {
        id: String,
        subagent: Option<String>,
        which: Which,
    },
    /// Replies with where the conversation has `text`, in either case, as `Found`.
    Find {
        id: String,
        text: String,
        near: Option<String>,
    },
    /// Replies with the `Overview`.
    Overview {
        id: String,
    },
    /// Removes the worktree of a closed session. Its branch stays.
    RemoveWorktree {
        id: String,
        /// Files that git ignores may go with it.
        #[serde(default)]
        with_ignored: bool,
    },
    /// `prompt` can be left out while only one is open.
    Answer {
        id: String,
        prompt: Option<String>,
        answer: Answer,
        #[serde(default)]
        wait: bool,
    },
    /// Replies once the turn has ended.
    Interrupt {
        id: String,
    },
    /// Replies with a list of `Task`.
    Tasks {
        id: String,
    },
    StopTask {
        id: String,
        task: String,
    },
    /// Replies with a list of `DetachedProcess`.
    Detached {
        id: String,
    },
    /// Ends a detached process with all that runs under it, and replies with the list of those that are left.
    StopDetached {
        id: String,
        pid: u32,
    },
    /// Sends the messages that were waiting when Smoor or the agent last ended.
    Confirm {
        id: String,
    },
    /// Drops the messages that wait, and those that were not sent.
    Withdraw {
        id: String,
    },
    Keep {
        id: String,
        kept: bool,
    },
    /// `mode` is "off", "auto", "1h" to "48h", or "default" for that of the settings.
    Warm {
        id: String,
        mode: String,
    },
    /// Sends the next ping of its period at once, and replies when that is settled.
    Ping {
        id: String,
    },
    /// `usd` is a number in quotes, "off" or "default".
    Budget {
        id: String,
        usd: String,
    },
    /// Lets a session with a budget go on with the models that it has used and that have no price.
    AllowUnpriced {
        id: String,
    },
    /// An empty title brings back the agent's own.
    Rename {
        id: String,
        title: String,
    },
    /// Selects an external session's tmux pane, and replies with the `Focus`.
    Focus {
        id: String,
    },
    Park {
        id: String,
    },
    Close {
        id: String,
    },
    /// Proves the transcript, then restores a closed session or wakes a parked one.
    Restore(RestoreRequest),
    /// Parks every idle session that is hosted and not kept, and replies as for `restore_lost`.
    ParkIdle,
    /// Restores every lost session, and replies with them all. One that is refused has its `refusal`.
    RestoreLost,
    /// Proves it as a restore does, parks it if it is idle, and replies with the `Terminal` command
    /// that opens it in the agent's own UI. `parked` has no meaning here.
    Resume(RestoreRequest),
    /// Removes a closed session's card, title, search entries and copy in the vault.
    Forget {
        id: String,
    },
    /// Deletes Smoor's copies of text that the session's files no longer have, as after a redaction.
    DropOldCopies {
        id: String,
    },
    /// Clears a finished turn, an error or a refusal that the user has now seen.
    Acknowledge {
        id: String,
    },
    /// Clears the session's notices.
    DismissNotices {
        id: String,
    },
    /// Replies with a stream of `BoardUpdate`.
    Watch,
    /// Replies with a stream of `ConversationUpdate`.
    Follow {
        id: String,
    },
    /// Replies with a stream of `ReadingUpdate`, which begins at the conversation's end.
    Read {
        id: String,
    },
    /// For a session that is on the screen, which holds off its idle clock. Replies with a stream of
    /// lists of `Task`: first all of them, and then those that have changed.
    View {
        id: String,
    },
}

impl Request {
    /// The agent that the request names, if any.
    pub fn agent(&self) -> Option<&AgentId> {
        match self {
            Self::New(NewRequest { agent, .. }) | Self::Catalog { agent, .. } => Some(agent),
            Self::List(Filter { agent, .. }) | Self::Search(SearchRequest { agent, .. }) => {
                agent.as_ref()
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Filter {
    pub state: Option<State>,
    pub agent: Option<AgentId>,
    /// Sessions in this folder or under it.
    pub project: Option<PathBuf>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct NewRequest {
    pub agent: AgentId,
    pub cwd: PathBuf,
    pub text: String,
    #[serde(default)]
    pub images: Vec<Arc<str>>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Confirms a mode that has no checks.
    #[serde(default)]
    pub skip_checks: bool,
    /// Start although the agent would ignore a settings file that has a mistake.
    #[serde(default)]
    pub ignore_invalid_settings: bool,
    /// Run it in a new git worktree of `cwd`, on a new branch.
    #[serde(default)]
    pub worktree: bool,
    /// The user trusts `cwd`. It is needed once for each folder.
    #[serde(default)]
    pub trust: bool,
    #[serde(default)]
    pub wait: bool,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct RestoreRequest {
    pub id: String,
    /// Run it in this folder from now on.
    pub cwd: Option<PathBuf>,
    /// The user trusts `cwd`.
    #[serde(default)]
    pub trust: bool,
    /// Move it to this agent home, because its own is gone.
    pub home: Option<PathBuf>,
    /// Put it back on the board without starting a process.
    #[serde(default)]
    pub parked: bool,
    /// Go on although the transcript is not what Smoor last saw. It must still prove whole.
    #[serde(default)]
    pub accept: bool,
    /// Replace a transcript that is refused with the vault's copy. One that is gone needs no such word.
    #[serde(default)]
    pub from_vault: bool,
    /// If it is damaged, go on with a repaired copy, which is a new session.
    #[serde(default)]
    pub repair: bool,
    /// Let the agent take up its goal, queued input or scheduled prompts.
    #[serde(default)]
    pub start_work: bool,
    /// Start although the agent would ignore a settings file that has a mistake.
    #[serde(default)]
    pub ignore_invalid_settings: bool,
}
