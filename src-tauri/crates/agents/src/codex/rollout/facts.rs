//! A thread's title, folder, branch and model, and whether a turn is running.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use smoor_core::conversation::{Entry, Role, headline};
use smoor_core::session::{Facts, Finding};
use smoor_core::usage::Origin;

use super::record::{Header, Kind, Record};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    title: Option<String>,
    /// A revert began this file, so the thread's first prompt is in an earlier one.
    is_sequel: bool,
    folder: Option<String>,
    branch: Option<String>,
    model: Option<String>,
    works_for: Option<SessionId>,
    began: Option<Timestamp>,
    last_activity: Option<Timestamp>,
    open_turn: Option<Timestamp>,
}

impl Gathered {
    pub(super) fn new(header: &Header, origin: &Origin) -> Self {
        let is_sequel = header.history_base.is_some() && origin.parent.is_none();
        Self {
            is_sequel,
            folder: header.cwd.clone(),
            branch: header.git.as_ref().and_then(|git| git.branch.clone()),
            works_for: origin.parent.clone().filter(|_| origin.is_subagent),
            began: origin.began.timestamp(),
            ..Self::default()
        }
    }

    pub(super) fn wants_title(&self) -> bool {
        self.title.is_none() && !self.is_sequel
    }

    pub(super) fn offer_title(&mut self, entries: Vec<Entry>) {
        self.title = entries.iter().find(|entry| entry.role == Role::User).map(|prompt| headline(&prompt.text));
    }

    pub(super) fn add(&mut self, record: &Record) {
        match record.kind() {
            Kind::TurnContext => {
                self.model = record.payload.model.as_deref().map(str::to_owned).or(self.model.take());
                self.folder = self.folder.take().or(record.payload.cwd.as_deref().map(str::to_owned));
            }
            Kind::TaskStarted => self.open_turn = record.timestamp,
            Kind::TaskComplete | Kind::TurnAborted => self.open_turn = None,
            Kind::TokenUsageRecord | Kind::TokenCount => {}
            Kind::ThreadSettingsApplied | Kind::EventMsg | Kind::Other => return,
        }
        self.last_activity = self.last_activity.max(record.timestamp);
    }

    pub(super) fn finding(&self) -> Finding {
        Finding::Transcript(Facts {
            title: self.title.clone(),
            name: None,
            folder: self.folder.as_ref().map(Into::into),
            branch: self.branch.clone(),
            model: self.model.clone(),
            works_for: self.works_for.clone(),
            last_activity: self.last_activity.or(self.began),
            open_turn: self.open_turn,
            begun: self.title.is_some() || self.last_activity.is_some(),
            is_forgotten: false,
        })
    }
}
