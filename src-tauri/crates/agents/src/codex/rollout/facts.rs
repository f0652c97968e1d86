//! A thread's title, folder, branch and model, and whether a turn is running.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::conversation::{Entry, Role};
use smoor_core::session::{Facts, FactsUpdate, FolderHistory};
use smoor_core::usage::SessionOrigin;
use smoor_core::{Message, SessionId};

use super::record::{Header, Kind, Record};
use crate::common::markup;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    title: Option<String>,
    /// A revert began this file, so the thread's first prompt is in an earlier one.
    is_sequel: bool,
    folders: FolderHistory,
    branch: Option<String>,
    model: Option<String>,
    works_for: Option<SessionId>,
    began: Option<Timestamp>,
    last_activity: Option<Timestamp>,
    open_turn: Option<Timestamp>,
}

impl Gathered {
    pub(super) fn new(header: &Header, origin: &SessionOrigin) -> Self {
        let is_sequel = header.history_base.is_some() && origin.parent.is_none();
        let mut folders = FolderHistory::default();
        if let Some(folder) = &header.cwd {
            folders.enter(Path::new(folder), origin.began.timestamp());
        }
        Self {
            title: header
                .smoor_repair
                .as_ref()
                .map(|repair| repair.title.clone()),
            is_sequel,
            folders,
            branch: header.git.as_ref().and_then(|git| git.branch.clone()),
            works_for: origin.parent.clone().filter(|_| origin.is_subagent),
            began: origin.began.timestamp(),
            ..Self::default()
        }
    }

    /// The label of an image stands in for a title only until the user has written something.
    pub(super) fn wants_title(&self) -> bool {
        self.title
            .as_deref()
            .is_none_or(|title| title == Message::IMAGE_LABEL)
            && !self.is_sequel
    }

    pub(super) fn offer_title(&mut self, entries: Vec<Entry>) {
        for prompt in entries.iter().filter(|entry| entry.role == Role::User) {
            if self.wants_title() {
                self.title = Some(markup::title(&prompt.text));
            }
        }
    }

    pub(super) fn add(&mut self, record: &Record) {
        match record.kind() {
            Kind::TurnContext => {
                self.model = record
                    .payload
                    .model
                    .as_deref()
                    .map(str::to_owned)
                    .or(self.model.take());
                self.enter(record.payload.cwd.as_deref(), record.timestamp);
            }
            // A resume in another folder writes this at once, and Codex then goes on there.
            Kind::ThreadSettingsApplied => {
                let folder = record
                    .payload
                    .thread_settings
                    .as_ref()
                    .and_then(|settings| settings.cwd.as_deref());
                return self.enter(folder, record.timestamp);
            }
            Kind::TaskStarted => self.open_turn = record.timestamp,
            Kind::TaskComplete | Kind::TurnAborted => self.open_turn = None,
            Kind::TokenUsageRecord | Kind::TokenCount => {}
            Kind::EventMsg | Kind::Other => return,
        }
        self.last_activity = self.last_activity.max(record.timestamp);
    }

    fn enter(&mut self, folder: Option<&str>, at: Option<Timestamp>) {
        let Some(folder) = folder.map(Path::new) else {
            return;
        };
        if self.folders.latest().is_some_and(|latest| latest != folder) {
            // Only the header names a branch, and that was the branch of the first folder.
            self.branch = None;
        }
        self.folders.enter(folder, at);
    }

    pub(super) fn finding(&self) -> FactsUpdate {
        FactsUpdate::Transcript(Facts {
            title: self.title.clone(),
            name: None,
            folder: self.folders.latest().map(Into::into),
            folder_history: self.folders.clone(),
            branch: self.branch.clone(),
            model: self.model.clone(),
            subagent_of: self.works_for.clone(),
            last_activity: self.last_activity.or(self.began),
            open_turn: self.open_turn,
            begun: self.title.is_some() || self.last_activity.is_some(),
            is_forgotten: false,
        })
    }
}
