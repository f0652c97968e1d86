//! The public, read-only view of a session, from which its card is made.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Awaiting, Goal, Process, Session};
use crate::activity::CurrentActivity;
use crate::agent::{Permissions, Prompt};
use crate::board::{ProofPurpose, ProofRequest};
use crate::budget::BudgetSpend;
use crate::catalog::{Payer, UsageWindow};
use crate::notices::Notice;
use crate::project::Project;
use crate::session::{
    Activity, Attention, AttentionKind, CloseCause, Facts, Hold, Holder, InactiveState, Interface,
    MissingFeature, Phase, Preferences, Queued, State, TurnOutcome, UNTITLED, UnseenResult,
    WaitsFor,
};
use crate::tasks::Task;
use crate::warm::{PingScheduler, PingTotal, WarmMode};
use crate::{AgentId, Message, Refusal, SessionId, Spend, Verdict, Verified};

// Identity and settings.
impl Session {
    pub fn id(&self) -> &SessionId {
        &self.record.id
    }

    pub fn agent(&self) -> &AgentId {
        &self.record.agent
    }

    /// Returns the user's name for the session, or else the best title that is known.
    pub fn title(&self) -> &str {
        let name = self.preferences().name.as_deref();
        name.or(self.facts().title())
            .or(self.record.title.as_deref())
            .unwrap_or(UNTITLED)
    }

    /// The folder in which Smoor runs the session, or else the folder where it last worked.
    pub fn folder(&self) -> Option<&Path> {
        let chosen = self.record.folder.as_deref();
        chosen.or(self.facts().folder.as_deref())
    }

    /// Whether the session's folder has been deleted or moved, so that no agent can start there.
    pub fn is_folder_missing(&self) -> bool {
        self.checks.is_folder_missing()
    }

    /// The project that the session's folder belongs to.
    pub fn project(&self) -> Option<&Project> {
        self.project.as_deref()
    }

    pub fn preferences(&self) -> &Preferences {
        &self.record.preferences
    }

    pub fn is_pinned(&self) -> bool {
        self.preferences().is_pinned
    }

    /// The model that the user chose, until the agent has replied; after that, the model that the
    /// agent really used.
    pub fn model(&self) -> Option<&str> {
        let chosen = self.preferences().model.as_deref();
        let used = self.facts().model.as_deref();
        if self.record.has_used_model {
            used.or(chosen)
        } else {
            chosen.or(used)
        }
    }

    /// Whether the last process ran with neither permission prompts nor a sandbox. The next process
    /// will then probably do so too.
    pub fn ran_unchecked(&self) -> bool {
        self.record.ran_unchecked
    }

    /// Whether no agent has run the session yet, so that it has no transcript.
    pub fn is_new(&self) -> bool {
        self.record.is_new
    }

    /// Whether the session was ended before its first turn, so that nothing of it is worth keeping.
    pub fn is_discarded(&self) -> bool {
        use CloseCause::{Cleared, Exited, Left, User};

        let cause = self.inactive_state().and_then(InactiveState::close_cause);
        self.record.is_blank
            && matches!(cause, Some(User | Exited | Cleared | Left))
            && self.stored_messages().is_empty()
    }

    /// Whether the session has a card. A subagent, a forgotten or discarded session, and a file
    /// without any conversation have none, but can still be looked up by id.
    pub fn is_listed(&self) -> bool {
        let facts = self.facts();
        facts.subagent_of.is_none()
            && !facts.is_forgotten
            && !self.is_discarded()
            && (facts.begun || !self.record.was_only_found())
    }
}

// The interface.
impl Session {
    /// The interface of the session's process, or else of its next process.
    pub fn interface(&self) -> Interface {
        self.process()
            .map_or(self.record.interface, Process::interface)
    }

    /// The interface to which the session switches as soon as that loses nothing.
    pub fn next_interface(&self) -> Option<Interface> {
        Some(self.record.interface).filter(|wanted| *wanted != self.interface())
    }

    /// What a park would lose in the session's terminal, apart from background work.
    pub fn holds(&self) -> &[Hold] {
        self.process()
            .map_or(&[], |process| process.terminal().holds())
    }

    /// What Smoor cannot do in the session's running terminal.
    pub fn features_off(&self) -> &[MissingFeature] {
        self.process()
            .map_or(&[], |process| process.terminal().features_off())
    }

    /// Whether the session is external, and moves into Smoor when its process exits.
    pub fn adopts_on_exit(&self) -> bool {
        self.record.adopts_on_exit && self.is_external()
    }
}

// State.
impl Session {
    pub fn state(&self) -> State {
        if self.record.is_unsaved() || self.is_start_blocked() {
            return State::Live;
        }
        match (self.hosting_process(), self.external_activity()) {
            (Some(process), _) if process.is_live() => State::Live,
            (Some(_), _) | (None, Some(Activity::Idle)) => State::Idle,
            (None, Some(_)) => State::Live,
            (None, None) => match self.record.inactive_state {
                InactiveState::Parked(_) => State::Parked,
                InactiveState::Closed(_) => State::Closed,
            },
        }
    }

    /// Returns the step that the session has reached in a start, park or close, or `None` if its
    /// state is not changing.
    pub fn phase(&self) -> Option<Phase> {
        if self.is_process_stopping() {
            return Some(Phase::Stopping);
        }
        let transition = self.transitions.current()?;
        Some(match (transition.awaiting, &transition.goal) {
            (Awaiting::WorkReport { .. } | Awaiting::Proof(_), _) => Phase::Checking,
            _ if self.is_queued() => Phase::Queued,
            (_, Goal::Run(_)) => Phase::Starting,
            _ => Phase::Stopping,
        })
    }

    /// When and why the session was parked or closed, or `None` while it is running.
    pub fn inactive_state(&self) -> Option<InactiveState> {
        let is_inactive = matches!(self.state(), State::Parked | State::Closed);
        is_inactive.then_some(self.record.inactive_state)
    }

    /// Whether the session has a card, and was closed because a crash or a reboot ended it.
    pub fn is_lost(&self) -> bool {
        let cause = self.inactive_state().and_then(InactiveState::close_cause);
        self.is_listed() && cause == Some(CloseCause::Lost)
    }

    /// When the session was last used or closed, whichever is later.
    pub fn newest_time(&self) -> Timestamp {
        match self.inactive_state() {
            Some(InactiveState::Closed(closed)) => closed.at.max(self.last_activity()),
            _ => self.last_activity(),
        }
    }

    /// Whether the session runs in a process that Smoor did not start.
    pub fn is_external(&self) -> bool {
        self.holder().is_some()
    }

    /// The process that has the session open, if the session is external.
    pub fn holder(&self) -> Option<&Holder> {
        let is_hosted = self.hosting_process().is_some();
        self.external.holder().filter(|_| !is_hosted)
    }

    /// The pid of the session's process, whether hosted or external.
    pub fn pid(&self) -> Option<u32> {
        match self.hosting_process() {
            Some(process) => process.pid(),
            None => self.holder()?.pid,
        }
    }

    pub fn in_turn(&self) -> bool {
        match self.hosting_process() {
            Some(process) => process.turn().is_running(),
            None => self.external_activity() == Some(Activity::Busy),
        }
    }

    /// The name of the tmux pane in which an external session runs.
    pub fn tmux_pane(&self) -> Option<&str> {
        self.external.tmux_pane().filter(|_| self.is_external())
    }

    /// What the agent is doing, while a turn runs and is not waiting for the user.
    pub fn activity(&self) -> Option<CurrentActivity> {
        let activity = match self.hosting_process() {
            Some(process) => process.activity(),
            None => self.external.current_activity().filter(|_| self.in_turn()),
        };
        Some(activity?.shortened(self.folder()))
    }

    /// The session's position in the queue for a slot. The session at 1 starts next.
    pub fn queue_position(&self) -> Option<usize> {
        self.is_queued().then(|| self.transitions.queue_position())
    }

    /// Whether the latest turn was interrupted or has failed, and can be continued.
    pub fn can_continue(&self) -> bool {
        self.check_can_continue().is_ok()
    }

    /// Whether the running turn has had no output for several minutes.
    pub fn is_stalled(&self) -> bool {
        self.hosting_process()
            .is_some_and(|process| process.health().is_stalled())
    }

    /// The number of background commands and timers that outlive the turn.
    pub fn background(&self) -> u32 {
        match self.hosting_process() {
            Some(process) => process.turn().background_count(),
            None => u32::from(self.external_activity() == Some(Activity::Background)),
        }
    }

    pub fn tasks(&self) -> &[Task] {
        self.tasks.all()
    }

    /// How the latest turn ended, until the next turn begins.
    pub fn last_turn(&self) -> Option<TurnOutcome> {
        self.latest_turn.outcome()
    }

    /// The beginning of the latest reply that a hosted agent reported.
    pub fn last_reply(&self) -> Option<&str> {
        self.latest_turn.reply()
    }

    pub fn last_activity(&self) -> Timestamp {
        let inactive_since = self.record.inactive_state.at();
        self.facts().last_activity.unwrap_or(inactive_since)
    }
}

// What needs the user.
impl Session {
    /// Why the session needs the user, and since when.
    pub fn attention(&self) -> Option<(Attention, Timestamp)> {
        let prompt = self
            .prompting_process()
            .and_then(|process| process.prompts().attention());
        let external_prompt = match self.external_activity() {
            Some(Activity::Waiting(attention)) => Some(attention).zip(self.external.since()),
            _ => None,
        };
        let budget_warning = self.budget.warned_at().map(|at| (Attention::Budget, at));
        let result = self.unseen().map(|unseen| (unseen.kind, unseen.at));
        let problem = result.filter(|(attention, _)| *attention != Attention::Finished);
        let confirmation = self.unconfirmed_since();
        prompt
            .or(external_prompt)
            .or(budget_warning)
            .or(problem)
            .or(confirmation.map(|since| (Attention::Confirmation, since)))
            .or(result)
    }

    /// How urgently the session needs the user. A message that waits for confirmation blocks the
    /// session even while [`Self::attention`] names the error that kept the message back.
    pub fn attention_kind(&self) -> Option<AttentionKind> {
        if self.unconfirmed_since().is_some() {
            return Some(AttentionKind::Blocked);
        }
        self.attention().map(|(attention, _)| attention.kind())
    }

    /// Since when stored messages have been waiting for the user to confirm that they should still
    /// be sent. This is `None` while an external process has the session open, because nothing can
    /// be sent then.
    fn unconfirmed_since(&self) -> Option<Timestamp> {
        let since = self.record.unconfirmed_since();
        since.filter(|_| !self.external.is_open())
    }

    /// The hosted agent's open permission requests and questions, oldest first.
    pub fn prompts(&self) -> &[Prompt] {
        self.prompting_process()
            .map_or(&[], |process| process.prompts().all())
    }

    /// The session's hosted process, if the user can answer its prompts at the moment.
    fn prompting_process(&self) -> Option<&Process> {
        self.process()
            .filter(|process| process.has_started() || process.prompts().has_terminal_dialog())
    }

    /// The error that the user has not seen yet. See [`Self::budget_alert`] for budgets.
    pub fn error(&self) -> Option<&str> {
        let unseen = self.unseen()?;
        unseen
            .message
            .as_deref()
            .filter(|_| unseen.kind != Attention::Budget)
    }

    /// Why the last attempt to restore, wake, park or close the session failed.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.checks.refusal()
    }

    /// The warnings and other notices that the session's latest process has reported outside the
    /// conversation.
    pub fn notices(&self) -> &[Notice] {
        self.notices.shown()
    }

    /// Returns the result or error that the user has not seen yet. A failed save takes precedence,
    /// because any other result may not have been stored.
    fn unseen(&self) -> Option<&UnseenResult> {
        self.saves.failure_notice().or(self.record.unseen.as_ref())
    }
}

// Messages that the model has not read.
impl Session {
    /// The stored messages that wait for a slot or for the user's confirmation.
    pub fn queued_messages(&self) -> impl Iterator<Item = Queued> {
        let queued = |waits_for| {
            move |message: &Message| Queued {
                text: message.text.clone(),
                waits_for,
            }
        };
        let unconfirmed = self.record.queued.iter();
        unconfirmed
            .map(queued(WaitsFor::Confirmation))
            .chain(self.outbox.queued().map(queued(WaitsFor::Slot)))
    }

    /// The messages that the agent has accepted in mid-turn and has not read yet.
    pub fn held_messages(&self) -> &[Message] {
        self.process()
            .map_or(&[], |process| process.turn().held_messages())
    }

    /// The messages that never reached the model. Each stays until it is sent again or withdrawn.
    pub fn unsent_messages(&self) -> &[Message] {
        &self.record.unsent
    }

    /// Returns the session's unsent and queued messages. Only Smoor has these texts, so they must
    /// be put somewhere safe before the session is removed.
    pub fn stored_messages(&self) -> Vec<Message> {
        let unsent = self.record.unsent.iter();
        let queued = self.record.queued.iter().chain(self.outbox.queued());
        unsent.chain(queued).cloned().collect()
    }
}

// What the hosted process reports about itself.
impl Session {
    /// The permission mode and the sandbox that are really in force in the session's process.
    pub fn permissions(&self) -> Option<&Permissions> {
        self.process()?.reports().permissions()
    }

    /// Returns the account that pays for the session's requests, which is unknown for an external
    /// session.
    pub fn payer(&self) -> Option<Payer> {
        self.record.payer.filter(|_| !self.is_external())
    }

    /// Returns the account that paid for the session before its current process started, if that
    /// was a different account.
    pub fn former_payer(&self) -> Option<Payer> {
        self.process()?.reports().former_payer()
    }

    /// Whether the subscription is being billed for extra usage.
    pub fn is_in_overage(&self) -> bool {
        self.process()
            .is_some_and(|process| process.reports().is_in_overage())
    }

    pub fn usage_windows(&self) -> &[UsageWindow] {
        self.process()
            .map_or(&[], |process| process.reports().usage_windows())
    }

    /// The size of the model's context window, in tokens.
    pub fn context_size(&self) -> Option<u64> {
        self.process()?.reports().context_size()
    }

    /// The memory that the process and its descendants use, in bytes.
    pub fn memory(&self) -> Option<u64> {
        self.process()?.reports().memory()
    }
}

// The transcript and its proof.
impl Session {
    pub fn facts(&self) -> &Facts {
        self.transcript.facts()
    }

    /// What the last proof found, unless the transcript has changed since.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.checks.verdict()
    }

    /// Whether the session can be restored without a transcript, because its conversation is not
    /// known to have begun. A verdict on its files alone then says nothing about it.
    pub fn may_be_unwritten(&self) -> bool {
        self.record.may_be_unwritten()
    }

    /// Turns the outcome of a proof into the session's verdict. A missing transcript is no fault if
    /// the agent never wrote one, because the session can start again from its first message.
    pub fn verdict_of(&self, proof: &Result<Verified, Refusal>) -> Verdict {
        if !self.record.was_never_written(proof) {
            return Verdict::from(proof);
        }
        if self.record.is_blank {
            return Verdict::from(&Ok(Verified::default()));
        }
        let note = "The agent exited before it wrote anything. Restore the session to send your \
                    first message again.";
        Verdict::from(&Ok(Verified {
            notes: vec![note.to_owned()],
            ..Verified::default()
        }))
    }

    /// Builds the request for the proof that must succeed before the session runs in `folder`, or
    /// else in its own folder.
    pub fn proof_request(&self, folder: Option<PathBuf>) -> ProofRequest {
        ProofRequest {
            folder: folder.or_else(|| self.folder().map(Path::to_owned)),
            own_pid: self.process().and_then(Process::pid),
            ..ProofRequest::new(self.id().clone(), self.agent().clone(), ProofPurpose::Run)
        }
    }
}

// Spend, budgets and keep-warm.
impl Session {
    pub fn spend(&self) -> &Spend {
        self.transcript.spend()
    }

    /// The session's spend against its own budget, if it has one.
    pub fn budget(&self) -> Option<BudgetSpend> {
        self.budget.spend()
    }

    /// The warning about the session's own budget that the user has not seen yet.
    pub fn budget_warning(&self) -> Option<BudgetSpend> {
        self.budget.warning()
    }

    /// Why a budget refuses the session's messages at the moment.
    pub fn budget_block(&self) -> Option<&Refusal> {
        let takes_messages = self.is_open() && !self.is_external();
        self.budget.block().filter(|_| takes_messages)
    }

    /// What to tell the user while a budget needs their attention.
    pub fn budget_alert(&self) -> Option<String> {
        let stop_message = self
            .record
            .unseen
            .as_ref()
            .filter(|unseen| unseen.kind == Attention::Budget)
            .and_then(|unseen| unseen.message.as_ref());
        match (stop_message, self.budget_block()) {
            (Some(stop), Some(block)) => Some(format!("{stop} {block}")),
            (Some(stop), None) => Some(stop.clone()),
            (None, _) => self.budget_warning().map(|spend| spend.to_string()),
        }
    }

    /// The session's prompt cache and ping schedule.
    pub fn keep_warm(&self) -> &PingScheduler {
        self.warm.scheduler()
    }

    /// The keep-warm mode in force: the session's own, or else the default from the settings.
    pub fn warm_mode(&self) -> WarmMode {
        self.warm.mode()
    }

    pub fn has_own_warm_mode(&self) -> bool {
        self.preferences().warm_mode.is_some()
    }

    /// What all of the session's pings have cost and saved.
    pub fn ping_total(&self) -> PingTotal {
        self.warm.total()
    }
}
