//! Makes a hosted session follow the user's `fileCheckpointingEnabled` setting.
//!
//! Checkpoints are the backups of edited files that `/rewind` restores. The terminal UI saves them
//! unless that setting is false. Headless Claude Code ignores the setting, and saves them only
//! while an environment variable is set. So Smoor sets the variable at launch, and changes it
//! whenever Claude Code reports that the setting differs. The first report comes before any message
//! is sent.

use serde_json::Value;

use super::control::{ControlRequest, ControlRequests};
use super::frames::ControlResponse;
use super::notices;
use crate::CodecOutput;

/// Tracks whether a Claude Code process has been told to stop saving file checkpoints for
/// `/rewind`.
#[derive(Default)]
pub(super) struct Checkpoints {
    is_disabled: bool,
}

impl Checkpoints {
    /// Turns Claude Code's file checkpoints for `/rewind` on or off to match `settings`, the reply
    /// to a settings request.
    pub(super) fn follow(
        &mut self,
        settings: &Value,
        requests: &mut ControlRequests,
        out: &mut CodecOutput,
    ) {
        let should_disable = settings["effective"]["fileCheckpointingEnabled"] == false;
        if should_disable != self.is_disabled {
            self.is_disabled = should_disable;
            requests.send(ControlRequest::SetCheckpoints(!should_disable), out);
        }
    }
}

/// Warns the user if Claude Code refused to turn checkpoints on or off.
pub(super) fn report_failure(reply: &ControlResponse, out: &mut CodecOutput) {
    if let Some(error) = &reply.error {
        let text = format!(
            "Claude Code's file checkpoint setting could not be applied to this session. {error}"
        );
        notices::warn(&text, out);
    }
}
