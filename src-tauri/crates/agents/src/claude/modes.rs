//! Claude Code's permission modes, and the mode that a transcript was left in.

use std::io::{self, Read};
use std::ops::ControlFlow;

use memchr::memmem::Finder;
use serde::Deserialize;
use smoor_core::agent::PermissionMode;

use crate::common::json;
use crate::for_each_line;

pub(super) const MANUAL: &str = "default";
pub(super) const ACCEPT_EDITS: &str = "acceptEdits";
pub(super) const BYPASS: &str = "bypassPermissions";
const PLAN: &str = "plan";

/// The modes that the terminal UI keeps when it resumes. After any other mode it follows the settings.
const KEPT_ON_RESUME: [&str; 4] = [ACCEPT_EDITS, PLAN, "auto", "dontAsk"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModeRecord {
    #[serde(rename = "type")]
    kind: String,
    permission_mode: String,
    #[serde(default)]
    is_sidechain: bool,
}

pub(super) fn all() -> Vec<PermissionMode> {
    vec![
        PermissionMode::new(MANUAL, "Manual"),
        PermissionMode::new(ACCEPT_EDITS, "Accept edits"),
        PermissionMode::new(PLAN, "Plan"),
        PermissionMode::new("auto", "Auto"),
        PermissionMode::new("dontAsk", "Don't ask"),
        PermissionMode {
            skips_checks: true,
            needs_restart: true,
            ..PermissionMode::new(BYPASS, "Bypass permissions")
        },
    ]
}

/// The mode that the terminal UI would resume this transcript in, if the settings would not decide that.
///
/// Only the terminal UI writes `permission-mode` records, and the last one counts. A later prompt overrules it
/// only by entering or leaving plan mode, which Claude Code restores from the prompts without being told.
pub(super) fn left_in(transcript: &mut dyn Read) -> io::Result<Option<String>> {
    let (field, mut left_in) = (Finder::new(r#""permissionMode""#), None);
    for_each_line(transcript, |line, _| {
        if field.find(line).is_some()
            && let Ok(record) = serde_json::from_str::<ModeRecord>(&json::sanitize(line))
            && !record.is_sidechain
        {
            let toggles_planning =
                (record.permission_mode == PLAN) != (left_in.as_deref() == Some(PLAN));
            match record.kind.as_str() {
                "permission-mode" => left_in = Some(record.permission_mode),
                "user" if toggles_planning => left_in = None,
                _ => {}
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(left_in.filter(|mode| KEPT_ON_RESUME.contains(&mode.as_str())))
}
