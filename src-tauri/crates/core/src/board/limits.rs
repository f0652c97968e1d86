use std::time::Duration;

use jiff::Timestamp;

use crate::budget::Budgets;
use crate::warm::WarmPolicy;

/// The time by two clocks. `awake` stands still while the machine sleeps and never goes back, so
/// neither a night with the lid shut nor a change of the date is taken for idleness or a crash.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Now {
    pub wall: Timestamp,
    pub awake: Duration,
}

/// The `[pool]`, `[keep_warm]` and `[budget]` settings. A time that is `None` never comes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    pub max_processes: usize,
    pub park_after: Option<Duration>,
    pub close_after: Option<Duration>,
    pub probe_every: Duration,
    pub warm: WarmPolicy,
    pub budgets: Budgets,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_processes: 16,
            park_after: Some(Duration::from_mins(30)),
            close_after: Some(Duration::from_hours(3 * 24)),
            probe_every: Duration::from_secs(30),
            warm: WarmPolicy::default(),
            budgets: Budgets::default(),
        }
    }
}

/// Processes that refresh one login at the same moment can sign each other out.
pub(super) const BETWEEN_STARTS: Duration = Duration::from_millis(250);
/// A session that has waited longer than this for its slot is proved again.
pub(super) const PROOF_HOLDS: Duration = Duration::from_secs(2);
/// For an interrupt, the stop of a task, or a question before a park.
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
pub(super) const PROBES_MISSED_IN_A_CRASH: u32 = 3;
/// The output of background commands is fetched this often while somebody looks at them.
pub(super) const WATCHED_PROBE_EVERY: Duration = Duration::from_secs(2);
pub(super) const STALLED_AFTER: Duration = Duration::from_mins(5);
pub(super) const SECOND_CRASH_WITHIN: Duration = Duration::from_secs(60);
/// After a check for an automatic park or close has failed. It doubles with each failure in a row, and
/// begins short because an agent can count as busy for a moment after its work has ended.
pub(super) const TRY_AGAIN_AFTER: Duration = Duration::from_secs(2);
pub(super) const TRY_AGAIN_WITHIN: Duration = Duration::from_mins(10);
/// How soon a record that could not be stored is written again.
pub(super) const RETRY_WRITE_AFTER: Duration = Duration::from_secs(30);
/// The wall clock can leap ahead, so a wait for it is taken in steps.
pub(super) const LOOK_AT_THE_WALL: Duration = Duration::from_mins(10);
/// Likewise for a ping, which a short sleep must not make late.
pub(super) const LOOK_AT_THE_CACHE: Duration = Duration::from_secs(10);
pub(super) const PING_WITHIN: Duration = Duration::from_secs(60);
/// The transcript of a turn that was cut off can show its end before the process is seen to be gone.
pub(super) const ENDED_WITH_ITS_PROCESS: Duration = Duration::from_secs(5);
