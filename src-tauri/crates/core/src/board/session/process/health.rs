//! Whether a process still answers, and whether its turn still makes progress.

use std::time::Duration;

/// How many health probes in a row a process can leave unanswered before it counts as hung.
const MAX_UNANSWERED_PROBES: u32 = 3;
/// How long a turn can go without output before it is shown as stalled.
const STALL_TIMEOUT: Duration = Duration::from_mins(5);
/// How often the output of background tasks is fetched while a window shows the session.
const OUTPUT_FETCH_INTERVAL: Duration = Duration::from_secs(2);

/// The timers that tell whether an agent's process has hung, and whether its turn has stalled.
#[derive(Debug)]
pub(crate) struct Health {
    probed_at: Duration,
    unanswered_probes: u32,
    is_silence_excused: bool,
    output_fetched_at: Duration,
    progress: TurnOutput,
}

/// Whether the running turn is producing output.
#[derive(Debug, Clone, Copy, PartialEq)]
enum TurnOutput {
    /// No output is expected, because no turn is running or the agent is waiting for the user.
    NotExpected,
    LastSeenAt(Duration),
    Stalled,
}

impl Health {
    pub(super) fn new(now: Duration) -> Self {
        Self {
            probed_at: now,
            unanswered_probes: 0,
            is_silence_excused: false,
            output_fetched_at: now,
            progress: TurnOutput::NotExpected,
        }
    }

    /// Returns when the process's next health probe is due, or `None` if never.
    pub(crate) fn probe_due(&self, interval: Duration) -> Option<Duration> {
        self.probed_at.checked_add(interval)
    }

    pub(crate) fn note_probe(&mut self, now: Duration) {
        self.probed_at = now;
        self.unanswered_probes += 1;
    }

    pub(crate) fn note_answer(&mut self) {
        self.unanswered_probes = 0;
        self.is_silence_excused = false;
    }

    /// Keeps the process from counting as hung until it has answered again. A key can make a
    /// terminal UI run the user's editor, and answer nothing until that editor exits.
    pub(super) fn excuse_silence(&mut self) {
        self.is_silence_excused = true;
    }

    pub(crate) fn has_hung(&self) -> bool {
        self.unanswered_probes > MAX_UNANSWERED_PROBES && !self.is_silence_excused
    }

    pub(crate) fn output_fetch_due(&self) -> Duration {
        self.output_fetched_at + OUTPUT_FETCH_INTERVAL
    }

    pub(crate) fn note_output_fetch(&mut self, now: Duration) {
        self.output_fetched_at = now;
    }

    pub(super) fn note_progress(&mut self, now: Duration) {
        if self.progress != TurnOutput::NotExpected {
            self.progress = TurnOutput::LastSeenAt(now);
        }
    }

    /// Starts measuring the time without output when the agent begins to work, and stops measuring
    /// when the work ends.
    pub(super) fn update_stall_clock(&mut self, is_working: bool, now: Duration) {
        if !is_working {
            self.progress = TurnOutput::NotExpected;
        } else if self.progress == TurnOutput::NotExpected {
            self.progress = TurnOutput::LastSeenAt(now);
        }
    }

    /// When the turn will count as stalled if there is no more output.
    pub(crate) fn stall_due(&self) -> Option<Duration> {
        match self.progress {
            TurnOutput::LastSeenAt(at) => Some(at + STALL_TIMEOUT),
            TurnOutput::NotExpected | TurnOutput::Stalled => None,
        }
    }

    pub(crate) fn mark_stalled(&mut self) {
        self.progress = TurnOutput::Stalled;
    }

    pub(crate) fn is_stalled(&self) -> bool {
        self.progress == TurnOutput::Stalled
    }
}
