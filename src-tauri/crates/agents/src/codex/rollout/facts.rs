//! Collects what a session's card shows: the thread's title, folder, branch and model, and whether
//! a turn is running.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smoor_core::SessionId;
use smoor_core::session::{Facts, FactsUpdate, FolderHistory, TurnFailure};
use smoor_core::usage::SessionOrigin;

use super::entries::EntryText;
use super::record::{Header, Record, RecordKind};
use crate::common::markup;

/// Collects a session's title, folder, times and other facts from its rollout. This is stored
/// between scans, so the serialized field names must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FactsCollector {
    title: Option<String>,
    /// Whether the title is only the label of an image, because the user has written no text yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_title_an_image: bool,
    /// Whether Codex started this file when the session was reverted to an earlier turn, in which
    /// case the user's first message is in an earlier file.
    #[serde(rename = "is_sequel")]
    continues_earlier_file: bool,
    /// Whether the thread is a fork, which has a conversation before its first turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_fork: bool,
    folders: FolderHistory,
    branch: Option<String>,
    model: Option<String>,
    #[serde(rename = "works_for")]
    subagent_of: Option<SessionId>,
    began: Option<Timestamp>,
    last_activity: Option<Timestamp>,
    /// When the running turn started, or `None` if no turn is running.
    open_turn: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn_failure: Option<TurnFailure>,
    /// When a turn last completed without an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    answered_at: Option<Timestamp>,
}

impl FactsCollector {
    pub(super) fn new(header: &Header, origin: &SessionOrigin) -> Self {
        let continues_earlier_file = header.history_base.is_some() && origin.parent.is_none();
        let mut folders = FolderHistory::default();
        if let Some(folder) = &header.cwd {
            folders.enter(Path::new(folder), origin.began.timestamp());
        }
        Self {
            title: header
                .smoor_repair
                .as_ref()
                .map(|repair| repair.title.clone()),
            continues_earlier_file,
            is_fork: header.history_base.is_some() && origin.parent.is_some(),
            folders,
            branch: header.git.as_ref().and_then(|git| git.branch.clone()),
            subagent_of: origin.parent.clone().filter(|_| origin.is_subagent),
            began: origin.began.timestamp(),
            ..Self::default()
        }
    }

    /// Whether a title is still needed. An image's label is the title only until the user has
    /// written some text.
    pub(super) fn needs_title(&self) -> bool {
        (self.title.is_none() || self.is_title_an_image) && !self.continues_earlier_file
    }

    /// Takes the title from the first suitable part of a message from the user.
    pub(super) fn offer_title(&mut self, parts: Vec<EntryText>) {
        for part in parts {
            if self.needs_title() {
                self.title = Some(markup::title(&part.text));
                self.is_title_an_image = part.is_image;
            }
        }
    }

    pub(super) fn add(&mut self, record: &Record) {
        match record.kind() {
            RecordKind::TurnContext => {
                if let Some(model) = record.payload.model.as_deref() {
                    self.model = Some(model.to_owned());
                }
                self.enter(record.payload.cwd.as_deref(), record.timestamp);
            }
            // A resume in another folder writes this event at once, and Codex then works there.
            RecordKind::ThreadSettingsApplied => {
                let folder = record
                    .payload
                    .thread_settings
                    .as_ref()
                    .and_then(|settings| settings.cwd.as_deref());
                self.enter(folder, record.timestamp);
                return;
            }
            RecordKind::TaskStarted => {
                self.open_turn = record.timestamp;
                self.turn_failure = None;
            }
            RecordKind::TaskComplete | RecordKind::TurnAborted => {
                self.open_turn = None;
                self.turn_failure = record.payload.error.as_deref().map(turn_failure);
                if matches!(record.kind(), RecordKind::TaskComplete) && self.turn_failure.is_none()
                {
                    self.answered_at = record.timestamp;
                }
            }
            RecordKind::TokenUsageRecord | RecordKind::TokenCount => {}
            RecordKind::EventMsg | RecordKind::Other => return,
        }
        self.last_activity = self.last_activity.max(record.timestamp);
    }

    /// Records that the thread works in `folder` from the time `at`.
    fn enter(&mut self, folder: Option<&str>, at: Option<Timestamp>) {
        let Some(folder) = folder.map(Path::new) else {
            return;
        };
        if self.folders.latest().is_some_and(|latest| latest != folder) {
            // Only the header names a branch, and that branch belongs to the first folder.
            self.branch = None;
        }
        self.folders.enter(folder, at);
    }

    pub(super) fn to_update(&self) -> FactsUpdate {
        FactsUpdate::Transcript(Facts {
            title: self.title.clone(),
            name: None,
            folder: self.folders.latest().map(Into::into),
            folder_history: self.folders.clone(),
            branch: self.branch.clone(),
            model: self.model.clone(),
            subagent_of: self.subagent_of.clone(),
            last_activity: self.last_activity.or(self.began),
            open_turn: self.open_turn,
            answered_at: self.answered_at,
            turn_failure: self.turn_failure.clone(),
            begun: self.title.is_some() || self.last_activity.is_some() || self.is_fork,
            is_forgotten: false,
        })
    }
}

/// Reads the `error` of the event that ends a failed turn.
fn turn_failure(error: &Value) -> TurnFailure {
    let kind = error["codex_error_info"].as_str().unwrap_or_default();
    let is_usage_limit = kind == "usage_limit_exceeded" || kind.ends_with("spend_limit_exceeded");
    TurnFailure::new(
        error["message"].as_str().unwrap_or_default(),
        is_usage_limit,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_turns_error_is_its_failure_until_the_next_turn_starts() {
        let error = json!({"message": "No more.", "codex_error_info": "usage_limit_exceeded"});
        let events = [
            json!({"type": "task_complete", "error": error}),
            json!({"type": "task_started"}),
            json!({"type": "task_complete", "error": null}),
        ];
        let mut collector = FactsCollector::default();
        let failures = events.map(|event| {
            let line = json!({"type": "event_msg", "payload": event}).to_string();
            collector.add(&serde_json::from_str(&line).unwrap());
            collector.turn_failure.clone()
        });
        assert_eq!(
            failures,
            [Some(TurnFailure::new("No more.", true)), None, None]
        );
    }
}
