//! A session as clients see it, and its conversion from the board's own type.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::activity::CurrentActivity;
use smoor_core::agent::{Permissions, Prompt};
use smoor_core::catalog::{Payer, UsageWindow};
use smoor_core::fallback::{known_items, or_fallback};
use smoor_core::notices::Notice;
use smoor_core::session::{
    Attention, AttentionKind, Closed, Hold, InactiveState, Interface, Location, MissingFeature,
    Parked, Phase, Preferences, Queued, State, TurnOutcome, WithdrawnMessage,
};
use smoor_core::{AgentId, Message, SessionId, Verdict, board};
use ts_rs::TS;

use crate::{ApiError, BudgetUse, Warm};

/// A session after its waiting messages have been withdrawn, together with those messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Withdrawal {
    #[serde(flatten)]
    pub session: Session,
    pub withdrawn: Vec<WithdrawnMessage>,
}

/// Everything that a client can show about one session, apart from its conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Session {
    pub id: SessionId,
    pub agent: AgentId,
    pub title: String,
    pub cwd: Option<PathBuf>,
    /// Whether `cwd` has been deleted or moved. A restore then needs another folder, even if
    /// `verdict` says that the transcript is restorable.
    #[serde(default)]
    pub folder_missing: bool,
    /// The main checkout of the repository that `cwd` belongs to, or the folder itself outside a
    /// repository.
    pub project: Option<PathBuf>,
    /// The shortest name that tells the project from every other project.
    pub project_name: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The permission mode that the user chose, or that the session was left in. If this is null,
    /// the agent follows its own settings.
    pub permission_mode: Option<String>,
    /// The permissions that are actually in effect. Set only while Smoor runs the process.
    pub permissions: Option<Permissions>,
    /// Whether the current or last process ran with neither permission prompts nor a sandbox.
    pub ran_unchecked: bool,
    /// Whether the subscription is being charged for extra usage beyond its limit.
    pub in_overage: bool,
    /// The warnings and other messages that the latest process reported outside the conversation.
    pub notices: Vec<Notice>,
    /// How the latest turn ended. Cleared when the next turn begins.
    #[serde(default, deserialize_with = "or_fallback")]
    pub last_turn: Option<TurnOutcome>,
    /// How the session is paid for, as reported by the last process that Smoor ran for it.
    #[serde(default, deserialize_with = "or_fallback")]
    pub payer: Option<Payer>,
    /// How the session was paid for before the current process, if that differs from `payer`.
    #[serde(default, deserialize_with = "or_fallback")]
    pub former_payer: Option<Payer>,
    /// The account's usage limits, as reported by the session's process.
    pub usage_windows: Vec<UsageWindow>,
    /// The size of the model's context window in tokens, as reported by the session's process.
    pub context_size: Option<u64>,
    #[serde(deserialize_with = "or_fallback")]
    pub state: State,
    /// The transition in progress, while the session is moving to another state.
    #[serde(default, deserialize_with = "or_fallback")]
    pub phase: Option<Phase>,
    /// Whether Smoor runs the session's process, or will start one on the next message.
    pub hosted: bool,
    /// The interface of the session's process, or else of the next process that Smoor starts.
    #[serde(default, deserialize_with = "or_fallback")]
    pub interface: Interface,
    /// The interface to which the session switches once its turn, its background work and its
    /// `holds` have ended.
    #[serde(default, deserialize_with = "or_fallback")]
    pub next_interface: Option<Interface>,
    /// What a park would lose in the session's terminal. Any of these prevents a park.
    #[serde(default, deserialize_with = "known_items")]
    pub holds: Vec<Hold>,
    /// What Smoor cannot do in the session's running terminal. Without `drafts` or
    /// `background_work`, Smoor never parks the session by itself.
    #[serde(default, deserialize_with = "known_items")]
    pub features_off: Vec<MissingFeature>,
    /// Whether the session's process runs outside Smoor, for example in a terminal or an editor.
    pub external: bool,
    /// Whether an external session becomes a parked terminal session when its process exits.
    #[serde(default)]
    pub adopts_on_exit: bool,
    /// Where the process of an external session runs.
    #[serde(default, deserialize_with = "or_fallback")]
    pub location: Option<Location>,
    /// The tmux pane in which an external session runs, such as "work:0.1".
    pub tmux_pane: Option<String>,
    pub pid: Option<u32>,
    /// The memory used by the process and its descendants. Shared pages count proportionally.
    pub memory_bytes: Option<u64>,
    /// Whether the session is pinned. A pinned session is never parked or closed by a timer, and is
    /// the last to be evicted from the pool.
    pub kept: bool,
    /// Whether no agent has started this session yet. Withdrawing its message removes the session.
    pub is_new: bool,
    /// Whether a turn is in progress.
    pub in_turn: bool,
    /// What the agent is doing, while a turn runs and is not waiting for the user.
    #[serde(default, deserialize_with = "or_fallback")]
    pub activity: Option<CurrentActivity>,
    /// Whether the latest turn was interrupted or has failed, so that `continue` can resume it.
    #[serde(default)]
    pub can_continue: bool,
    /// The session's position in the queue for a slot. The session at 1 starts next.
    pub queue_position: Option<usize>,
    /// Whether the current turn has produced no output for several minutes.
    pub stalled: bool,
    /// The number of background tasks, such as commands and timers, that outlive the turn.
    pub background: u32,
    /// Why the session needs the user's attention, if it does.
    #[serde(default, deserialize_with = "or_fallback")]
    pub attention: Option<Attention>,
    /// How urgently the session needs the user. This is set whenever `attention` is.
    #[serde(default, deserialize_with = "or_fallback")]
    pub attention_kind: Option<AttentionKind>,
    #[ts(type = "string | null")]
    pub attention_since: Option<Timestamp>,
    /// The permission prompts and questions that are waiting for an answer.
    pub prompts: Vec<Prompt>,
    /// The error message, while `attention` is `error` or `limit`.
    pub error: Option<String>,
    /// Why the last attempt to restore, wake, park or close the session was refused.
    pub refusal: Option<ApiError>,
    /// The messages that Smoor has stored and not yet sent to the agent. Here and in `held` and
    /// `unsent`, a message that has only images has a blank text.
    pub queued: Vec<Queued>,
    /// The messages that the agent accepted during a turn and has not read yet.
    pub held: Vec<String>,
    /// The messages that never reached the model because the process exited first. Each stays here
    /// until it is sent again or withdrawn.
    pub unsent: Vec<String>,
    /// The beginning of the latest reply that Smoor received.
    pub last_reply: Option<String>,
    #[ts(type = "string")]
    pub last_activity: Timestamp,
    /// The cost of the session, its subagents and its pings, not counting `unpriced_models`. Null
    /// if the session used only unpriced models.
    pub cost_usd: Option<f64>,
    /// The models that the session used but that have no price.
    pub unpriced_models: Vec<String>,
    /// Whether the real cost may be higher, because some usage is unpriced, unreadable or not
    /// recorded.
    pub lower_bound: bool,
    pub warm: Warm,
    /// The session's budget, if it has one.
    pub budget: Option<BudgetUse>,
    /// The budget that was set for this session alone: "off", or an amount in US dollars. With
    /// null, the budget in the settings applies.
    #[serde(default)]
    pub own_budget: Option<String>,
    /// The budget warning to show, while `attention` is `budget`.
    pub budget_alert: Option<String>,
    /// Why a budget currently blocks messages to the session.
    pub budget_block: Option<ApiError>,
    /// When and why the session was parked, while it is parked.
    #[serde(default, deserialize_with = "or_fallback")]
    pub parked: Option<Parked>,
    /// When and why the session was closed, while it is closed.
    #[serde(default, deserialize_with = "or_fallback")]
    pub closed: Option<Closed>,
    /// The result of the latest proof of the session's transcript.
    pub verdict: Option<Verdict>,
}

/// A process that a session's agent started and that has since detached from the agent, such as a
/// tmux server or a `nohup` job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DetachedProcess {
    pub pid: u32,
    /// The beginning of the process's command line.
    pub command: String,
    /// The number of processes that run under this one. Stopping this process stops them too.
    pub descendants: usize,
}

impl Session {
    /// Returns the key by which the sessions that need the user are sorted: blocked, then stopped,
    /// then finished, and within each kind the longest wait first. Other sessions have no key.
    pub fn attention_order(&self) -> Option<(AttentionKind, Timestamp)> {
        // An older engine sends no kind.
        let kind = self.attention_kind.or(self.attention.map(Attention::kind));
        kind.zip(self.attention_since)
    }
    /// Returns when the session was last used or closed, whichever is later. Lists sort by this.
    pub fn newest_time(&self) -> Timestamp {
        match self.closed {
            Some(closed) => closed.at.max(self.last_activity),
            None => self.last_activity,
        }
    }
}

/// Returns the messages without their images, which are too large to send with every change.
fn texts_of(messages: &[Message]) -> Vec<String> {
    messages
        .iter()
        .map(|message| message.text.clone())
        .collect()
}

impl From<&board::Session> for Session {
    fn from(session: &board::Session) -> Self {
        // Every preference is listed, so that a new one cannot be left off the card by accident.
        let Preferences {
            is_pinned,
            effort,
            permission_mode,
            budget: own_budget,
            // The board combines these with the transcript or the settings. They are shown as
            // `title`, `model`, `warm` and `budget_block`.
            name: _,
            model: _,
            warm_mode: _,
            allowed_unpriced: _,
            // Arguments can contain secrets, and no client needs them.
            terminal_options: _,
        } = session.preferences().clone();
        let (attention, attention_since) = session.attention().unzip();
        let (parked, closed) = match session.inactive_state() {
            Some(InactiveState::Parked(parked)) => (Some(parked), None),
            Some(InactiveState::Closed(closed)) => (None, Some(closed)),
            None => (None, None),
        };
        Self {
            id: session.id().clone(),
            agent: session.agent().clone(),
            title: session.title().to_owned(),
            cwd: session.folder().map(Path::to_owned),
            project: session.project().map(|project| project.path.clone()),
            project_name: session.project().map(|project| project.name.clone()),
            branch: session.facts().branch.clone(),
            model: session.model().map(str::to_owned),
            permission_mode,
            permissions: session.permissions().cloned(),
            ran_unchecked: session.ran_unchecked(),
            in_overage: session.is_in_overage(),
            notices: session.notices().to_vec(),
            last_turn: session.last_turn(),
            effort,
            payer: session.payer(),
            former_payer: session.former_payer(),
            usage_windows: session.usage_windows().to_vec(),
            context_size: session.context_size(),
            held: texts_of(session.held_messages()),
            state: session.state(),
            phase: session.phase(),
            hosted: closed.is_none() && !session.is_external(),
            interface: session.interface(),
            next_interface: session.next_interface(),
            holds: session.holds().to_vec(),
            features_off: session.features_off().to_vec(),
            external: session.is_external(),
            adopts_on_exit: session.adopts_on_exit(),
            location: session.holder().map(|holder| holder.location.clone()),
            pid: session.pid(),
            memory_bytes: session.memory(),
            kept: is_pinned,
            is_new: session.is_new(),
            in_turn: session.in_turn(),
            stalled: session.is_stalled(),
            queued: session.queued_messages().collect(),
            background: session.background(),
            attention,
            attention_since,
            attention_kind: session.attention_kind(),
            activity: session.activity(),
            can_continue: session.can_continue(),
            queue_position: session.queue_position(),
            folder_missing: session.is_folder_missing(),
            tmux_pane: session.tmux_pane().map(str::to_owned),
            prompts: session.prompts().to_vec(),
            error: session.error().map(str::to_owned),
            refusal: session.refusal().cloned().map(ApiError::from),
            unsent: texts_of(session.unsent_messages()),
            last_reply: session.last_reply().map(str::to_owned),
            last_activity: session.last_activity(),
            cost_usd: session.spend().usd(),
            unpriced_models: session.spend().unpriced_models.iter().cloned().collect(),
            lower_bound: session.spend().lower_bound,
            warm: session.into(),
            budget: session.budget().map(Into::into),
            own_budget: own_budget.map(|budget| budget.to_string()),
            budget_alert: session.budget_alert(),
            budget_block: session.budget_block().cloned().map(ApiError::from),
            parked,
            closed,
            verdict: session.verdict().cloned(),
        }
    }
}
