//! Claude Code's permission modes, and which mode a resumed session should start in.

use std::io::{self, Read};
use std::ops::ControlFlow;

use memchr::memmem::Finder;
use serde::Deserialize;
use smoor_core::agent::PermissionMode;

use crate::common::json;
use crate::for_each_line;

/// The id of the permission mode that Claude Code's terminal UI calls Manual.
pub(super) const MANUAL: &str = "default";
pub(super) const ACCEPT_EDITS: &str = "acceptEdits";
pub(super) const BYPASS: &str = "bypassPermissions";
const PLAN: &str = "plan";

/// The permission modes that Claude Code's terminal UI keeps when it resumes a session. After any
/// other mode, it follows the settings.
const KEPT_ON_RESUME: [&str; 4] = [ACCEPT_EDITS, PLAN, "auto", "dontAsk"];

/// The fields of a transcript record that name a permission mode.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModeRecord {
    #[serde(rename = "type")]
    kind: String,
    permission_mode: String,
    #[serde(default)]
    is_sidechain: bool,
}

/// Returns the permission modes that the user can choose, under Claude Code's own names.
pub(super) fn all() -> Vec<PermissionMode> {
    vec![
        PermissionMode::new(
            MANUAL,
            "Manual",
            "Asks before it edits files or runs commands.",
        ),
        PermissionMode::new(
            ACCEPT_EDITS,
            "Accept edits",
            "Edits files without asking, and asks before most commands.",
        ),
        PermissionMode::new(
            PLAN,
            "Plan",
            "Explores and proposes a plan before it changes anything.",
        ),
        PermissionMode::new(
            "auto",
            "Auto",
            "A model reviews each action in your place, and blocks risky ones.",
        ),
        PermissionMode::new(
            "dontAsk",
            "Don't ask",
            "Denies whatever your rules do not already allow.",
        ),
        PermissionMode {
            skips_checks: true,
            needs_restart: true,
            ..PermissionMode::new(
                BYPASS,
                "Bypass permissions",
                "Does anything without asking.",
            )
        },
    ]
}

/// Returns the permission mode in which Claude Code's terminal UI would resume this transcript, or
/// `None` if the settings would decide.
///
/// Only the terminal UI writes `permission-mode` records, and the last such record counts. A later
/// user message overrides that record only by entering or leaving plan mode, which Claude Code
/// restores from the messages by itself.
pub(super) fn mode_to_restore(transcript: &mut dyn Read) -> io::Result<Option<String>> {
    let mode_key = Finder::new(r#""permissionMode""#);
    let mut last_mode = None;
    for_each_line(transcript, |line, _| {
        if mode_key.find(line).is_some()
            && let Ok(record) = serde_json::from_str::<ModeRecord>(&json::sanitize(line))
            && !record.is_sidechain
        {
            let was_planning = last_mode.as_deref() == Some(PLAN);
            let is_planning = record.permission_mode == PLAN;
            match record.kind.as_str() {
                "permission-mode" => last_mode = Some(record.permission_mode),
                "user" if is_planning != was_planning => last_mode = None,
                _ => {}
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(last_mode.filter(|mode| KEPT_ON_RESUME.contains(&mode.as_str())))
}
