//! The process of a terminal or an editor that has the session open.

use std::time::Duration;

use jiff::Timestamp;

use crate::Refusal;
use crate::activity::CurrentActivity;
use crate::board::Now;
use crate::session::{Activity, ActivitySource, ExternalDetails, Facts, Holder};

/// How long Smoor may take to notice that an external process has exited. A turn that seemed to end
/// within this time before the exit may have been cut off.
const EXIT_DETECTION_DELAY: Duration = Duration::from_secs(5);
/// How long to wait for the transcript to show whether an external turn failed. An agent that
/// reports its own activity says that it is idle before the turn's last line has been written and
/// scanned.
const TRANSCRIPT_DELAY: Duration = Duration::from_secs(1);

/// The external process that has a session open, if any, and the end of that process's last turn.
#[derive(Debug, Default)]
pub(crate) struct External {
    process: Option<ExternalState>,
}

#[derive(Debug)]
struct ExternalState {
    holder: Holder,
    details: ExternalDetails,
    /// When the user last answered one of the process's prompts.
    answered_at: Option<Timestamp>,
    /// When the external process last reported a change in its activity.
    since: Timestamp,
    turn_ended_at: Option<Duration>,
    /// When to tell the user how the last external turn ended, or `None` once the user has been
    /// told.
    result_due: Option<Duration>,
}

impl External {
    /// Whether an external process has the session open. Smoor may be hosting the session too.
    pub(crate) fn is_open(&self) -> bool {
        self.process.is_some()
    }

    pub(super) fn holder(&self) -> Option<&Holder> {
        self.process.as_ref().map(|process| &process.holder)
    }

    /// Fails if an external process has the session open, because Smoor must then leave it alone.
    pub(crate) fn check_not_open(&self) -> Result<(), Refusal> {
        self.holder().map_or(Ok(()), |holder| Err(holder.refusal()))
    }

    pub(super) fn activity(&self, facts: &Facts) -> Option<Activity> {
        Some(match self.holder()?.activity_source {
            ActivitySource::Reported(activity) => activity,
            ActivitySource::TranscriptSince(start) if facts.open_turn >= Some(start) => {
                Activity::Busy
            }
            ActivitySource::TranscriptSince(_) => Activity::Idle,
        })
    }

    /// When the external process last reported a change in its activity.
    pub(super) fn since(&self) -> Option<Timestamp> {
        self.process.as_ref().map(|process| process.since)
    }

    /// Whether `holder` is a different process from the one that was known to have the session
    /// open.
    pub(crate) fn is_replaced_by(&self, holder: &Holder) -> bool {
        self.holder().is_some_and(|known| known.pid != holder.pid)
    }

    /// Stores the latest report on the external process that has the session open.
    pub(crate) fn update(&mut self, holder: &Holder, now: Timestamp) {
        let process = self.process.get_or_insert_with(|| ExternalState {
            holder: holder.clone(),
            details: ExternalDetails::default(),
            answered_at: None,
            since: now,
            turn_ended_at: None,
            result_due: None,
        });
        if process.holder.activity_source != holder.activity_source {
            if let ActivitySource::Reported(Activity::Waiting(_)) = process.holder.activity_source {
                process.answered_at = Some(now);
            }
            process.since = now;
            process.turn_ended_at = None;
        }
        process.holder.clone_from(holder);
    }

    pub(crate) fn set_details(&mut self, details: ExternalDetails) {
        if let Some(process) = &mut self.process {
            process.details = details;
        }
    }

    /// What the external process is doing while it is busy. Until the transcript shows the turn,
    /// the process counts as thinking.
    pub(super) fn current_activity(&self) -> Option<CurrentActivity> {
        let process = self.process.as_ref()?;
        let activity = process.details.activity.clone();
        let activity = activity.unwrap_or_else(|| CurrentActivity::thinking(process.since));
        Some(activity.not_before(process.answered_at))
    }

    pub(super) fn tmux_pane(&self) -> Option<&str> {
        self.process.as_ref()?.details.tmux_pane.as_deref()
    }

    pub(crate) fn clear(&mut self) {
        self.process = None;
    }

    /// Notes that a turn of the external process has ended, and schedules telling the user whether
    /// the turn finished or failed.
    pub(crate) fn note_turn_ended(&mut self, now: Now) {
        let Some(process) = &mut self.process else {
            return;
        };
        let delay = match process.holder.activity_source {
            ActivitySource::Reported(_) => TRANSCRIPT_DELAY,
            ActivitySource::TranscriptSince(_) => Duration::ZERO,
        };
        process.turn_ended_at = Some(now.awake);
        process.result_due = Some(now.awake + delay);
    }

    /// When to tell the user how the external process's last turn ended, if that is still to be
    /// done.
    pub(crate) fn result_due(&self) -> Option<Duration> {
        self.process.as_ref()?.result_due
    }

    pub(crate) fn clear_result_due(&mut self) {
        if let Some(process) = &mut self.process {
            process.result_due = None;
        }
    }

    /// Whether a turn of the external process has ended, and the user has been told how.
    pub(crate) fn has_announced_result(&self) -> bool {
        self.process
            .as_ref()
            .is_some_and(|process| process.turn_ended_at.is_some() && process.result_due.is_none())
    }

    /// Whether the last turn ended so recently that the process's exit may have ended it.
    pub(crate) fn has_turn_just_ended(&self, now: Duration) -> bool {
        self.process
            .as_ref()
            .and_then(|process| process.turn_ended_at)
            .is_some_and(|at| now <= at + EXIT_DETECTION_DELAY)
    }
}
