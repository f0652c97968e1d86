use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::agent::{Permissions, Prompt};
use smoor_core::catalog::{Payer, UsageWindow};
use smoor_core::notices::Notice;
use smoor_core::session::{
    Attention, Closed, InactiveState, Location, Parked, Phase, Preferences, Queued, State,
    TurnOutcome,
};
use smoor_core::{AgentId, SessionId, Verdict, board};
use ts_rs::TS;

use crate::{ApiError, BudgetUse, Warm};

/// A session, as clients see it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Session {
    pub id: SessionId,
    pub agent: AgentId,
    pub title: String,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub effort: Option<String>,
    /// The mode that the user chose, or that it was left in. Without one, the agent follows its own settings.
    pub permission_mode: Option<String>,
    /// What is really in force, while it has a process of Smoor's.
    #[serde(default)]
    pub permissions: Option<Permissions>,
    /// Its running or last process neither asks nor is sandboxed.
    #[serde(default)]
    pub ran_unchecked: bool,
    /// Its subscription is paying for extra usage.
    #[serde(default)]
    pub in_overage: bool,
    /// What its latest process has reported beside the conversation.
    #[serde(default)]
    pub notices: Vec<Notice>,
    /// How its latest turn ended, until the next one begins.
    #[serde(default)]
    pub last_turn: Option<TurnOutcome>,
    /// As of its last process under Smoor.
    #[serde(default)]
    pub payer: Option<Payer>,
    /// Who paid before this process, if that was another.
    #[serde(default)]
    pub former_payer: Option<Payer>,
    /// These two are as its process has reported them.
    #[serde(default)]
    pub usage_windows: Vec<UsageWindow>,
    #[serde(default)]
    pub context_size: Option<u64>,
    pub state: State,
    /// Set while it is on its way to another state.
    pub phase: Option<Phase>,
    /// Smoor runs its process, or will on the next message.
    pub hosted: bool,
    /// A terminal or an editor runs its process.
    pub external: bool,
    /// Where the process of an external session runs.
    #[serde(default)]
    pub location: Option<Location>,
    pub pid: Option<u32>,
    /// What its process and that one's descendants use, with shared pages counted in part.
    #[serde(default)]
    pub memory_bytes: Option<u64>,
    /// It is never parked by the clock or closed automatically, and is the last to be evicted.
    #[serde(default)]
    pub kept: bool,
    /// No agent has had it yet. Withdrawing its message removes it.
    #[serde(default)]
    pub is_new: bool,
    pub in_turn: bool,
    /// Its turn has had no output for minutes.
    #[serde(default)]
    pub stalled: bool,
    /// Commands and timers that outlive the turn.
    pub background: u32,
    pub attention: Option<Attention>,
    #[ts(type = "string | null")]
    pub attention_since: Option<Timestamp>,
    pub prompts: Vec<Prompt>,
    /// Set while `attention` is `error` or `limit`.
    pub error: Option<String>,
    /// Why the last attempt to restore, wake, park or close it came to nothing.
    pub refusal: Option<ApiError>,
    #[serde(default)]
    pub queued: Vec<Queued>,
    /// Messages that the agent has taken in mid-turn, and has yet to read.
    #[serde(default)]
    pub held: Vec<String>,
    /// Messages that never reached the model, as the process ended first. Each stays until it is
    /// sent again or withdrawn.
    pub unsent: Vec<String>,
    /// The text that the user typed in each message of `unsent` and then of `queued`, for a client
    /// that offers withdrawn messages for editing. The text of an image-only message is empty.
    #[serde(default)]
    pub withdrawable_texts: Vec<String>,
    /// The beginning of the latest reply that Smoor heard.
    pub last_reply: Option<String>,
    #[ts(type = "string")]
    pub last_activity: Timestamp,
    /// With its subagents and pings. It leaves out `unpriced_models`, and is null if there are no others.
    pub cost_usd: Option<f64>,
    pub unpriced_models: Vec<String>,
    /// It may have cost more: part of it is unpriced, unreadable or not recorded.
    pub lower_bound: bool,
    #[serde(default)]
    pub warm: Warm,
    #[serde(default)]
    pub budget: Option<BudgetUse>,
    /// Set while `attention` is `budget`.
    #[serde(default)]
    pub budget_alert: Option<String>,
    /// Why a budget refuses its messages at the moment.
    #[serde(default)]
    pub budget_block: Option<ApiError>,
    pub parked: Option<Parked>,
    pub closed: Option<Closed>,
    pub verdict: Option<Verdict>,
}

/// A process that a session's agent started and that has left it, such as a tmux server or a `nohup` job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct DetachedProcess {
    pub pid: u32,
    /// The beginning of its command line.
    pub command: String,
    /// How many processes run under it. Stopping it ends those too.
    pub descendants: usize,
}

impl Session {
    /// When it was last used or closed. Lists put the newest first.
    pub fn newest_time(&self) -> Timestamp {
        self.closed.map_or(self.last_activity, |closed| {
            closed.at.max(self.last_activity)
        })
    }
}

impl From<&board::Session> for Session {
    fn from(session: &board::Session) -> Self {
        // Every preference is listed, so that a new one cannot be left off the card by accident.
        let Preferences {
            is_pinned,
            effort,
            permission_mode,
            // The board combines these with the transcript or the settings. They are shown as
            // `title`, `model`, `warm`, `budget` and `budget_block`.
            name: _,
            model: _,
            warm_mode: _,
            budget: _,
            allowed_unpriced: _,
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
            held: session.held_messages().to_vec(),
            state: session.state(),
            phase: session.phase(),
            hosted: closed.is_none() && !session.is_external(),
            external: session.is_external(),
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
            prompts: session.prompts().to_vec(),
            error: session.error().map(str::to_owned),
            refusal: session.refusal().cloned().map(ApiError::from),
            unsent: session.unsent_messages().to_vec(),
            withdrawable_texts: (session.unsent_messages().iter().cloned())
                .chain(session.queued_messages().map(|queued| queued.text))
                .map(|text| smoor_core::Message::typed_text(&text).to_owned())
                .collect(),
            last_reply: session.last_reply().map(str::to_owned),
            last_activity: session.last_activity(),
            cost_usd: session.spend().usd(),
            unpriced_models: session.spend().unpriced_models.iter().cloned().collect(),
            lower_bound: session.spend().lower_bound,
            warm: session.into(),
            budget: session.budget().map(Into::into),
            budget_alert: session.budget_alert(),
            budget_block: session.budget_block().cloned().map(ApiError::from),
            parked,
            closed,
            verdict: session.verdict().cloned(),
        }
    }
}
