//! A session's title, folder, branch and model, gathered line by line.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::conversation::headline;
use smoor_core::session::{Facts, FactsUpdate};
use smoor_core::{Message, SessionId};

use super::brief::Brief;
use super::folders::FolderTracker;
use super::user_text::UserText;
use super::{Kind, Record};
use crate::common::json;
use crate::common::markup;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    title: Option<(TitleSource, String)>,
    /// By the record that they sum up. One whose record never comes is about another session.
    summaries: BTreeMap<String, String>,
    folders: FolderTracker,
    pub branch: Option<String>,
    model: Option<String>,
    last_message: Option<Timestamp>,
    ends_at: Option<Timestamp>,
    begun: bool,
    /// The session that its lines name, and the time of its last message that is a subagent's.
    session: Option<SessionId>,
    last_aside: Option<Timestamp>,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
enum TitleSource {
    FirstCommand,
    /// The user has sent only images so far.
    Image,
    FirstPrompt,
    Summary,
    Generated,
    User,
}

impl Gathered {
    pub(super) fn add(&mut self, brief: &Brief, line: &[u8]) {
        let at = brief.timestamp;
        self.ends_at = self.ends_at.max(at);
        match (brief.kind, &brief.leaf_uuid, &brief.summary) {
            (Kind::CustomTitle, ..) => {
                self.offer_title(TitleSource::User, brief.custom_title.as_deref())
            }
            (Kind::AiTitle, ..) => {
                self.offer_title(TitleSource::Generated, brief.ai_title.as_deref())
            }
            (Kind::Summary, Some(leaf), Some(summary)) => {
                drop(self.summaries.insert(leaf.to_string(), summary.to_string()))
            }
            _ => {}
        }
        if let Some(summary) = brief
            .uuid
            .as_deref()
            .and_then(|uuid| self.summaries.remove(uuid))
        {
            self.offer_title(TitleSource::Summary, Some(&summary));
        }
        if self.session.is_none() {
            self.session = brief.session_id.as_deref().map(SessionId::from);
        }
        match (brief.kind, brief.is_sidechain()) {
            (Kind::User | Kind::Assistant, true) => self.last_aside = self.last_aside.max(at),
            (Kind::User | Kind::Assistant, false) => {
                self.begun = true;
                self.last_message = self.last_message.max(at);
                self.add_message(brief, line);
            }
            _ => {}
        }
    }

    /// Takes note of a record's folder. Unlike [`add`](Self::add), this needs the records in the order of the file.
    pub(super) fn add_folder(&mut self, brief: &Brief, line: &[u8], project_folder: &str) {
        self.folders
            .add(brief, line, project_folder, self.last_message);
    }

    pub(super) fn names_another_folder(&self, brief: &Brief) -> bool {
        self.folders.differs(brief)
    }

    /// A summary can be about a tool result.
    pub(super) fn can_skip_results(&self) -> bool {
        self.summaries.is_empty()
    }

    /// A file that is all damage is still a session, and the user should see it.
    pub(super) fn add_unreadable(&mut self) {
        self.begun = true;
    }

    pub(super) fn ends_at(&self) -> Option<Timestamp> {
        self.ends_at
    }

    /// `main` is the session of which this is the main transcript.
    pub(super) fn finding(&self, main: Option<SessionId>) -> Option<(SessionId, FactsUpdate)> {
        let folder = self.folders.history().latest().map(Into::into);
        let last_activity = self.last_message.max(self.last_aside);
        let Some(id) = main else {
            let session = self.session.clone().filter(|_| last_activity.is_some())?;
            return Some((
                session,
                FactsUpdate::Subagent {
                    folder,
                    last_activity,
                },
            ));
        };
        let facts = Facts {
            title: self.title.as_ref().map(|(_, title)| title.clone()),
            folder,
            folder_history: self.folders.history().clone(),
            branch: self.branch.clone(),
            model: self.model.clone(),
            last_activity,
            begun: self.begun || last_activity.is_some(),
            is_forgotten: false,
            ..Facts::default()
        };
        Some((id, FactsUpdate::Transcript(facts)))
    }

    fn add_message(&mut self, brief: &Brief, line: &[u8]) {
        if let Some(branch) = brief.git_branch.as_deref() {
            // Outside a repository Claude Code records "HEAD".
            replace(
                &mut self.branch,
                Some(branch).filter(|&branch| !branch.is_empty() && branch != "HEAD"),
            );
        }
        if brief.kind == Kind::Assistant {
            if let Some(model) = brief
                .message
                .as_ref()
                .filter(|it| !it.is_synthetic())
                .and_then(|it| it.model.as_deref())
            {
                replace(&mut self.model, Some(model));
            }
        } else if self.title_source() < Some(TitleSource::FirstPrompt)
            && let Some(record) = Record::parse(&json::sanitize(line))
                .filter(|it| !it.is_meta() && !it.is_compact_summary())
        {
            let blocks = record
                .message()
                .and_then(|message| message.content)
                .unwrap_or_default();
            if blocks.iter().any(|block| block.kind == "image") {
                self.offer_title(TitleSource::Image, Some(Message::IMAGE_LABEL));
            }
            for text in blocks.iter().filter_map(|block| block.text()) {
                match UserText::of(&text) {
                    UserText::Prompt(text) => {
                        self.offer_title(TitleSource::FirstPrompt, Some(&markup::title(&text)))
                    }
                    UserText::LocalCommand(text) => {
                        self.offer_title(TitleSource::FirstCommand, Some(&text))
                    }
                    UserText::Notice(_) | UserText::Hidden => {}
                }
            }
        }
    }

    fn title_source(&self) -> Option<TitleSource> {
        self.title.as_ref().map(|(source, _)| *source)
    }

    fn offer_title(&mut self, source: TitleSource, text: Option<&str>) {
        let newest_counts = source >= TitleSource::Summary;
        let wins = self
            .title_source()
            .is_none_or(|held| source > held || (source == held && newest_counts));
        if let Some(title) = text.map(headline).filter(|title| wins && !title.is_empty()) {
            self.title = Some((source, title));
        }
    }
}

/// Nearly every line repeats the value, so it is copied only when it changes.
fn replace(held: &mut Option<String>, value: Option<&str>) {
    if held.as_deref() != value {
        *held = value.map(str::to_owned);
    }
}
