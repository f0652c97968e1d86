//! Collects a session's title, folder, branch, model and time of last activity, record by record.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smoor_core::conversation::headline;
use smoor_core::session::{Facts, FactsUpdate, TurnFailure};
use smoor_core::{Message, SessionId};

use super::folders::FolderTracker;
use super::outline::RecordOutline;
use super::user_text::UserText;
use super::{Record, RecordType};
use crate::common::{json, markup};

/// The command that Claude Code records at the top of the conversation that follows a cleared one.
/// It says nothing about the new conversation, so it is never the title.
const CLEAR_COMMAND: &str = "/clear";

/// Collects a session's title, folder, times and other facts from the records of its transcript.
/// This is stored between scans, so the serialized names must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FactsCollector {
    /// The best title so far, and where it came from.
    title: Option<(TitleSource, String)>,
    /// The summaries that could become the session's title, by the uuid of the record that each
    /// sums up and that has not been read yet. If that record never comes, the summary is about
    /// another session.
    summaries: BTreeMap<String, String>,
    folders: FolderTracker,
    branch: Option<String>,
    model: Option<String>,
    /// The time of the newest message of the main conversation.
    last_message: Option<Timestamp>,
    /// The time of the newest record of any type.
    ends_at: Option<Timestamp>,
    /// Whether the file has a message, or a damaged line that may have been a message.
    #[serde(rename = "begun")]
    has_begun: bool,
    /// The first session id that a record names. In a subagent's file, this is the parent session.
    session: Option<SessionId>,
    /// The time of the newest message of a subagent.
    #[serde(rename = "last_aside")]
    last_subagent_message: Option<Timestamp>,
    /// The API error with which the main conversation ends, if it ends with one.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn_failure: Option<TurnFailure>,
    /// The time of the newest reply with which the model ended a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    answered_at: Option<Timestamp>,
}

/// Where a title came from, in increasing order of preference.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
enum TitleSource {
    FirstCommand,
    /// The title is only an image's label, because the user has sent only images so far.
    Image,
    FirstPrompt,
    Summary,
    Generated,
    User,
}

impl FactsCollector {
    /// Collects the title, times and other facts, except the working folder, from a transcript
    /// record. `line` is the record's text.
    pub(super) fn add(&mut self, record: &RecordOutline, line: &[u8]) {
        self.ends_at = self.ends_at.max(record.timestamp);
        self.add_title_record(record);
        if self.session.is_none() {
            self.session = record.session_id.as_deref().map(SessionId::from);
        }
        if record.is_main_message() {
            self.add_message(record, line);
        } else if record.kind.is_message() {
            self.last_subagent_message = self.last_subagent_message.max(record.timestamp);
        }
    }

    /// Collects facts from a record that the scan skipped earlier. The record's git branch is
    /// ignored, because later records may have named another.
    pub(super) fn add_out_of_order(&mut self, record: &RecordOutline, line: &[u8]) {
        let branch = self.branch.clone();
        self.add(record, line);
        self.branch = branch;
    }

    /// Collects the session's working folder from a record. Records must be passed to this in the
    /// order of the file.
    pub(super) fn add_folder(&mut self, record: &RecordOutline, line: &[u8], project_folder: &str) {
        self.folders
            .add(record, line, project_folder, self.last_message);
    }

    /// Notes a line that is not JSON. A file with nothing but such lines is still a session, and
    /// the user should see it.
    pub(super) fn add_unreadable_line(&mut self) {
        self.has_begun = true;
    }

    /// Whether a record names a different working folder than the session's latest message did.
    pub(super) fn is_in_another_folder(&self, record: &RecordOutline) -> bool {
        self.folders.is_in_another_folder(record)
    }

    /// Whether the scan may skip the lines of tool results. It may not while a summary refers to a
    /// record that has not been read, since that record could be a tool result.
    pub(super) fn can_skip_results(&self) -> bool {
        self.summaries.is_empty()
    }

    /// The time of the file's newest record.
    pub(super) fn ends_at(&self) -> Option<Timestamp> {
        self.ends_at
    }

    /// Returns the facts collected from the file, and the session that they are about.
    /// `main_session` is the session of which the file is the main transcript, or `None` for any
    /// other file, such as a subagent's.
    pub(super) fn to_update(
        &self,
        main_session: Option<SessionId>,
    ) -> Option<(SessionId, FactsUpdate)> {
        let folder = self.folders.history().latest().map(Into::into);
        let last_activity = self.last_message.max(self.last_subagent_message);
        let Some(id) = main_session else {
            let parent = self.session.clone().filter(|_| last_activity.is_some())?;
            let update = FactsUpdate::Subagent {
                folder,
                last_activity,
            };
            return Some((parent, update));
        };
        let facts = Facts {
            title: self.title.as_ref().map(|(_, title)| title.clone()),
            folder,
            folder_history: self.folders.history().clone(),
            branch: self.branch.clone(),
            model: self.model.clone(),
            last_activity,
            answered_at: self.answered_at,
            turn_failure: self.turn_failure.clone(),
            begun: self.has_begun || last_activity.is_some(),
            ..Facts::default()
        };
        Some((id, FactsUpdate::Transcript(facts)))
    }

    /// Takes a possible session title from a record: one that sets a title, a summary, or the
    /// record that an earlier summary refers to.
    fn add_title_record(&mut self, record: &RecordOutline) {
        match record.kind {
            RecordType::CustomTitle => {
                let title = record.custom_title.as_deref().unwrap_or_default();
                self.offer_title(TitleSource::User, title);
            }
            RecordType::AiTitle => {
                let title = record.ai_title.as_deref().unwrap_or_default();
                self.offer_title(TitleSource::Generated, title);
            }
            RecordType::Summary => {
                if let (Some(leaf), Some(summary)) = (&record.leaf_uuid, &record.summary) {
                    self.summaries.insert(leaf.to_string(), summary.to_string());
                }
            }
            _ => {}
        }
        if let Some(uuid) = record.uuid.as_deref()
            && let Some(summary) = self.summaries.remove(uuid)
        {
            self.offer_title(TitleSource::Summary, &summary);
        }
    }

    fn add_message(&mut self, record: &RecordOutline, line: &[u8]) {
        self.has_begun = true;
        if record.timestamp >= self.last_message {
            self.last_message = record.timestamp;
            self.turn_failure = api_error(record, line);
        }
        if let Some(branch) = record.git_branch.as_deref() {
            // Outside a repository, Claude Code records the branch as "HEAD".
            let is_branch = !branch.is_empty() && branch != "HEAD";
            set_if_changed(&mut self.branch, is_branch.then_some(branch));
        }
        if record.kind == RecordType::Assistant {
            if let Some(message) = &record.message
                && !message.is_synthetic()
                && let Some(model) = message.model.as_deref()
            {
                set_if_changed(&mut self.model, Some(model));
                if message.stop_reason.as_deref() == Some("end_turn") {
                    self.answered_at = self.answered_at.max(record.timestamp);
                }
            }
        } else if self.title_source() < Some(TitleSource::FirstPrompt) {
            self.offer_title_from_user_message(line);
        }
    }

    fn offer_title_from_user_message(&mut self, line: &[u8]) {
        let line = json::sanitize(line);
        let blocks = Record::parse(&line)
            .filter(|record| !record.is_meta() && !record.is_compact_summary())
            .and_then(|record| record.message()?.content)
            .unwrap_or_default();
        if blocks.iter().any(|block| block.kind == "image") {
            self.offer_title(TitleSource::Image, Message::IMAGE_LABEL);
        }
        for text in blocks.iter().filter_map(|block| block.text()) {
            match UserText::classify(&text) {
                UserText::Prompt(prompt) => {
                    self.offer_title(TitleSource::FirstPrompt, &markup::title(&prompt));
                }
                UserText::LocalCommand(command) if command != CLEAR_COMMAND => {
                    self.offer_title(TitleSource::FirstCommand, &command);
                }
                UserText::LocalCommand(_) | UserText::Notice(_) | UserText::Hidden => {}
            }
        }
    }

    fn title_source(&self) -> Option<TitleSource> {
        self.title.as_ref().map(|(source, _)| *source)
    }

    /// Makes `text` the session's title if its source is preferred to the current title's. Among
    /// titles from the same source, the first user message or command wins, but the latest summary
    /// or name does.
    fn offer_title(&mut self, source: TitleSource, text: &str) {
        let latest_wins = source >= TitleSource::Summary;
        let is_preferred = self
            .title_source()
            .is_none_or(|current| source > current || (source == current && latest_wins));
        let title = headline(text);
        if is_preferred && !title.is_empty() {
            self.title = Some((source, title));
        }
    }
}

/// Sets a field without allocating if it already has the value, as it does on nearly every line.
fn set_if_changed(field: &mut Option<String>, value: Option<&str>) {
    if field.as_deref() != value {
        *field = value.map(str::to_owned);
    }
}

/// The error, if `record` is the message that Claude Code writes when a request has finally failed.
/// Only such synthetic messages, which are rare, are parsed a second time.
fn api_error(record: &RecordOutline, line: &[u8]) -> Option<TurnFailure> {
    if !record.message.as_ref()?.is_synthetic() {
        return None;
    }
    let record: Value = serde_json::from_str(&json::sanitize(line)).ok()?;
    let text = record["message"]["content"][0]["text"].as_str();
    (record["isApiErrorMessage"] == true)
        .then(|| TurnFailure::new(text.unwrap_or_default(), record["error"] == "rate_limit"))
}
