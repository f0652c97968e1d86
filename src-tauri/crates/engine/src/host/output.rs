//! Checks an agent's output lines before they are decoded, and limits how often progress is
//! reported.

use std::time::Duration;

use smoor_core::Refusal;
use smoor_core::conversation::headline;
use tokio::time::Instant;

use super::unusable;

/// How many lines in a row a program can print that are not JSON before Smoor concludes that the
/// program is not an agent. A wrapper script or a debugger can print a few such lines.
const MAX_STRAY_LINES: usize = 100;
/// How many bytes of an unexpected line of output are quoted in the error message.
const SAMPLE_BYTES: usize = 400;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Watches one agent process's output, to notice a program that does not speak the agent's
/// protocol, and to limit how often the board is told of output.
#[derive(Default)]
pub(super) struct OutputMonitor {
    /// The number of consecutive lines of the agent's output that were not JSON objects.
    stray_lines: usize,
    progress_reported_at: Option<Instant>,
}

impl OutputMonitor {
    /// Returns whether a line of the agent's output looks like a protocol message. Returns an
    /// error, once, when too many lines in a row have not.
    pub(super) fn is_protocol_line(&mut self, line: &[u8]) -> Result<bool, Refusal> {
        let trimmed = line.trim_ascii();
        if trimmed.starts_with(b"{") && trimmed.ends_with(b"}") {
            self.stray_lines = 0;
            return Ok(true);
        }
        self.stray_lines += 1;
        if self.stray_lines != MAX_STRAY_LINES {
            return Ok(false);
        }
        let sample = headline(&String::from_utf8_lossy(
            &line[..line.len().min(SAMPLE_BYTES)],
        ));
        Err(unusable(format!(
            "it printed unexpected output, such as \"{sample}\""
        )))
    }

    /// Records that the agent has produced output, and returns whether to tell the board. The board
    /// is told at most once per [`PROGRESS_INTERVAL`].
    pub(super) fn note_progress(&mut self) -> bool {
        let is_due = self
            .progress_reported_at
            .is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL);
        if is_due {
            self.progress_reported_at = Some(Instant::now());
        }
        is_due
    }
}
