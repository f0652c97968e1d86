//! One session on the board, and how it looks from outside.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::budgets::Allowance;
use super::change::Change;
use super::external::External;
use super::outbox::Letter;
use super::preferences::Unstored;
use super::process::Process;
use super::warming::Warm;
use super::writes::WriteFailure;
use super::{Action, Caller, NewSession, Now, ProofPurpose, ProofRequest, Ticket};
use crate::agent::{Permissions, Prompt};
use crate::catalog::{Payer, UsageWindow};
use crate::conversation::headline;
use crate::notices::{Notice, Notices};
use crate::session::{
    Activity, CloseCause, Closed, Facts, InactiveState, ParkCause, SessionRecord, SessionSummary,
    State, TurnOutcome, UNTITLED,
};
use crate::tasks::{Task, TaskList};
use crate::{AgentId, Refusal, SessionId, Spend, Verdict};

#[derive(Debug)]
pub struct Session {
    pub(super) record: SessionRecord,
    /// What the store was last given, if anything.
    pub(super) written: Option<SessionRecord>,
    pub(super) last_write: Option<Ticket>,
    pub(super) writing_for: Vec<(Ticket, Caller)>,
    pub(super) unstored: Vec<Unstored>,
    pub(super) write_failure: Option<WriteFailure>,
    /// A new session, until its record is stored. If it fails to start it leaves no trace.
    pub(super) unborn: bool,
    pub(super) facts: Facts,
    pub(super) spend: Spend,
    pub(super) verdict: Option<(Verdict, Timestamp)>,
    pub(super) refusal: Option<Refusal>,
    pub(super) last_reply: Option<String>,
    pub(super) last_turn: Option<TurnOutcome>,
    pub(super) notices: Notices,
    /// The user's consent for the next start.
    pub(super) ignores_invalid_settings: bool,
    pub(super) tasks: TaskList,
    pub(super) warm: Warm,
    pub(super) allowance: Allowance,
    pub(super) process: Option<Process>,
    pub(super) external: Option<External>,
    pub(super) change: Option<Change>,
    /// Requests that wait for `change` to finish, or for the process to stop.
    pub(super) backlog: VecDeque<(Caller, Action)>,
    /// Messages that wait for a process.
    pub(super) outbox: VecDeque<Letter>,
    /// The visible windows that show it.
    pub(super) viewers: u32,
    /// These three are by the clock that is awake.
    pub(super) last_used: Duration,
    pub(super) crashed_at: Option<Duration>,
    /// Until then it is not parked or closed automatically, since the last check failed.
    pub(super) try_again_at: Option<Duration>,
    /// How long that was for, unless it has had a message since.
    pub(super) last_delay: Duration,
}

impl Session {
    pub fn id(&self) -> &SessionId {
        &self.record.id
    }

    pub fn agent(&self) -> &AgentId {
        &self.record.agent
    }

    pub fn title(&self) -> &str {
        self.record
            .preferences
            .name
            .as_deref()
            .or(self.facts.title())
            .or(self.record.title.as_deref())
            .unwrap_or(UNTITLED)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.record
            .folder
            .as_deref()
            .or(self.facts.folder.as_deref())
    }

    pub fn permission_mode(&self) -> Option<&str> {
        self.record.preferences.permission_mode.as_deref()
    }

    /// What its process reports to be in force.
    pub fn permissions(&self) -> Option<&Permissions> {
        self.process.as_ref()?.permissions.as_ref()
    }

    /// Whether its last process had no checks. Its next process will then probably have none either.
    pub fn ran_unchecked(&self) -> bool {
        self.record.ran_unchecked
    }

    pub fn is_in_overage(&self) -> bool {
        self.process
            .as_ref()
            .is_some_and(|process| process.is_in_overage)
    }

    pub fn notices(&self) -> &[Notice] {
        self.notices.shown()
    }

    /// How its latest turn ended, until the next one begins.
    pub fn last_turn(&self) -> Option<TurnOutcome> {
        self.last_turn
    }

    pub fn model(&self) -> Option<&str> {
        let (chosen, used) = (
            self.record.preferences.model.as_deref(),
            self.facts.model.as_deref(),
        );
        if self.record.has_used_model {
            used.or(chosen)
        } else {
            chosen.or(used)
        }
    }

    pub fn effort(&self) -> Option<&str> {
        self.record.preferences.effort.as_deref()
    }

    pub fn payer(&self) -> Option<Payer> {
        self.record.payer.filter(|_| !self.is_external())
    }

    /// Who paid before this process, if that was another.
    pub fn former_payer(&self) -> Option<Payer> {
        self.process.as_ref()?.former_payer
    }

    pub fn usage_windows(&self) -> &[UsageWindow] {
        self.process
            .as_ref()
            .map_or(&[], |process| &process.usage_windows)
    }

    pub fn context_size(&self) -> Option<u64> {
        self.process.as_ref()?.context_size
    }

    /// The messages that the agent has taken in mid-turn, and not read yet.
    pub fn held_messages(&self) -> &[String] {
        self.process.as_ref().map_or(&[], |process| &process.held)
    }

    /// What the user wrote that never reached the model, until it is sent again or withdrawn.
    pub fn unsent_messages(&self) -> &[String] {
        &self.record.unsent
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn spend(&self) -> &Spend {
        &self.spend
    }

    pub fn state(&self) -> State {
        match (
            self.hosting(),
            self.activity_elsewhere(),
            self.record.inactive_state,
        ) {
            _ if self.unborn => State::Live,
            (Some(process), ..) if process.is_live() => State::Live,
            (Some(_), ..) | (None, Some(Activity::Idle), _) => State::Idle,
            (None, Some(Activity::Busy | Activity::Waiting(_) | Activity::Background), _) => {
                State::Live
            }
            (None, None, InactiveState::Parked(_)) => State::Parked,
            (None, None, InactiveState::Closed(_)) => State::Closed,
        }
    }

    /// It runs in a process that is not Smoor's.
    pub fn is_external(&self) -> bool {
        self.activity_elsewhere().is_some()
    }

    /// When and why it came to rest, unless it is running.
    pub fn inactive_state(&self) -> Option<InactiveState> {
        matches!(self.state(), State::Parked | State::Closed).then_some(self.record.inactive_state)
    }

    pub fn pid(&self) -> Option<u32> {
        self.hosting()
            .map_or_else(|| self.holder()?.pid, |process| process.pid)
    }

    pub fn in_turn(&self) -> bool {
        self.hosting().is_some_and(Process::in_turn)
            || self.activity_elsewhere() == Some(Activity::Busy)
    }

    pub fn background(&self) -> u32 {
        let elsewhere = u32::from(self.activity_elsewhere() == Some(Activity::Background));
        self.hosting()
            .map_or(elsewhere, |process| process.background)
    }

    pub fn prompts(&self) -> &[Prompt] {
        self.hosting().map_or(&[], |process| &process.prompts)
    }

    /// Why the last attempt to restore, wake, park or close it came to nothing.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// What the last proof found, unless the transcript has changed since.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref().map(|(verdict, _)| verdict)
    }

    pub fn last_reply(&self) -> Option<&str> {
        self.last_reply.as_deref()
    }

    pub fn last_activity(&self) -> Timestamp {
        self.facts
            .last_activity
            .unwrap_or(self.record.inactive_state.at())
    }

    /// No agent has had it yet, so it has no transcript.
    pub fn is_new(&self) -> bool {
        self.record.is_new
    }

    pub fn is_pinned(&self) -> bool {
        self.record.preferences.is_pinned
    }

    /// Its turn has had no output for minutes.
    pub fn is_stalled(&self) -> bool {
        self.hosting().is_some_and(|process| process.is_stalled)
    }

    pub fn memory(&self) -> Option<u64> {
        self.process.as_ref()?.memory
    }

    pub fn tasks(&self) -> &[Task] {
        self.tasks.all()
    }

    /// A subagent, or a file with nothing but bookkeeping, can be asked about by id but has no card.
    pub fn is_listed(&self) -> bool {
        self.facts.subagent_of.is_none()
            && !self.facts.is_forgotten
            && (self.facts.begun || !self.was_only_found())
    }

    /// What to prove in order to run it in `folder`, or else in its own.
    pub fn proof_request(&self, folder: Option<PathBuf>) -> ProofRequest {
        ProofRequest {
            folder: folder.or_else(|| self.folder().map(Path::to_owned)),
            own_pid: self.process.as_ref().and_then(|process| process.pid),
            ..ProofRequest::new(self.id().clone(), self.agent().clone(), ProofPurpose::Run)
        }
    }

    pub(super) fn new(record: SessionRecord) -> Self {
        Self {
            record,
            written: None,
            last_write: None,
            writing_for: Vec::new(),
            unstored: Vec::new(),
            write_failure: None,
            unborn: false,
            facts: Facts::default(),
            spend: Spend::default(),
            verdict: None,
            refusal: None,
            last_reply: None,
            last_turn: None,
            notices: Notices::default(),
            ignores_invalid_settings: false,
            tasks: TaskList::default(),
            warm: Warm::default(),
            allowance: Allowance::default(),
            process: None,
            external: None,
            change: None,
            backlog: VecDeque::new(),
            outbox: VecDeque::new(),
            viewers: 0,
            last_used: Duration::ZERO,
            crashed_at: None,
            try_again_at: None,
            last_delay: Duration::ZERO,
        }
    }

    pub fn preferences(&self) -> &crate::session::Preferences {
        &self.record.preferences
    }

    pub(super) fn status(&self) -> crate::session::LifecycleStatus {
        crate::session::LifecycleStatus {
            state: self.state(),
            phase: self.phase(),
        }
    }

    pub fn from_record(record: SessionRecord) -> Self {
        Self {
            written: Some(record.clone()),
            ..Self::new(record)
        }
    }

    pub(super) fn unborn(new: &NewSession, payer: Option<Payer>, now: Timestamp) -> Self {
        let record = SessionRecord {
            title: Some(headline(&new.message.display_text())),
            is_new: true,
            folder: Some(new.folder.clone()),
            preferences: crate::session::Preferences {
                permission_mode: new.permission_mode.clone(),
                model: new.model.clone(),
                effort: new.effort.clone(),
                ..Default::default()
            },
            payer,
            ..SessionRecord::new(
                new.id.clone(),
                new.agent.clone(),
                InactiveState::parked(now, ParkCause::Interrupted),
            )
        };
        Self {
            unborn: true,
            ignores_invalid_settings: new.ignores_invalid_settings,
            ..Self::new(record)
        }
    }

    pub(super) fn found(id: &SessionId, agent: &AgentId, now: Timestamp) -> Self {
        Self::new(SessionRecord::new(
            id.clone(),
            agent.clone(),
            InactiveState::closed(now, CloseCause::Found),
        ))
    }

    pub(super) fn learn(&mut self, summary: SessionSummary, now: Now) {
        // A process writes as soon as it starts, and the notes of its restore hold until its first turn.
        let is_at_rest = self.process.is_none();
        self.verdict
            .take_if(|(_, proved_at)| is_at_rest && summary.changed_at > Some(*proved_at));
        if let Some(at) = summary
            .facts
            .last_activity
            .filter(|_| self.was_only_found())
        {
            self.record.inactive_state = InactiveState::closed(at, CloseCause::Found);
        }
        self.learn_of_cache(&summary.warming, now);
        // It has moved since Smoor last started it or chose its folder.
        if summary.facts.moved_at() > Some(self.record.inactive_state.at()) {
            self.record.folder = None;
        }
        if summary.facts.begun {
            self.record.first_message = None;
        }
        self.facts = summary.facts;
        self.spend = summary.spend;
    }

    /// A process would be writing to the transcript, and a change has a proof of its own.
    pub(super) fn judged(&mut self, verdict: Verdict, now: Timestamp) {
        if !self.is_active() && self.external.is_none() {
            // The files are no longer what was refused.
            self.refusal.take_if(|refusal| {
                refusal.is_about_transcript() && refusal.to_string() != verdict.message
            });
            self.verdict = Some((verdict, now));
        }
    }

    pub(super) fn hosting(&self) -> Option<&Process> {
        self.process.as_ref().filter(|process| process.hosting)
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.process
            .as_ref()
            .is_some_and(|process| process.ending.is_some())
    }

    pub(super) fn is_active(&self) -> bool {
        self.process.is_some() || self.change.is_some() || !self.writing_for.is_empty()
    }

    pub(super) fn is_open(&self) -> bool {
        let is_parked = matches!(self.record.inactive_state, InactiveState::Parked(_));
        is_parked || self.is_active() || self.external.is_some() || self.write_failure.is_some()
    }

    pub(super) fn never_began(&self) -> bool {
        self.unborn && !self.is_active()
    }

    fn was_only_found(&self) -> bool {
        matches!(
            self.record.inactive_state,
            InactiveState::Closed(Closed {
                cause: CloseCause::Found,
                ..
            })
        )
    }
}
