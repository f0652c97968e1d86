//! A session's title, folder, branch and model, gathered line by line.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::conversation::headline;
use smoor_core::session::Facts;

use super::entries::UserText;
use super::{Kind, Record};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    title: Option<(TitleSource, String)>,
    /// By the record that they sum up. One whose record never comes is about another session.
    summaries: BTreeMap<String, String>,
    folder: Option<String>,
    folder_is_launch_folder: bool,
    branch: Option<String>,
    model: Option<String>,
    last_message: Option<Timestamp>,
    ends_at: Option<Timestamp>,
    begun: bool,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
enum TitleSource {
    FirstCommand,
    FirstPrompt,
    Summary,
    Generated,
    User,
}

impl Gathered {
    pub(super) fn add(&mut self, record: &Record, project_folder: &str) {
        let at = record.timestamp.as_deref().and_then(|text| text.parse().ok());
        self.ends_at = self.ends_at.max(at);
        match record.kind {
            Kind::CustomTitle => self.offer_title(TitleSource::User, record.custom_title.as_deref()),
            Kind::AiTitle => self.offer_title(TitleSource::Generated, record.ai_title.as_deref()),
            Kind::Summary => self.summaries.extend(record.leaf_uuid.clone().zip(record.summary.clone())),
            _ => {}
        }
        if let Some(summary) = record.uuid.as_ref().and_then(|uuid| self.summaries.remove(uuid)) {
            self.offer_title(TitleSource::Summary, Some(&summary));
        }
        if let Some(cwd) = &record.cwd {
            self.offer_folder(cwd, project_folder);
        }
        if record.is_message() && !record.is_sidechain() {
            self.begun = true;
            self.last_message = self.last_message.max(at);
            self.add_message(record);
        }
    }

    /// A file that is all damage is still a session, and the user should see it.
    pub(super) fn add_unreadable(&mut self) {
        self.begun = true;
    }

    pub(super) fn ends_at(&self) -> Option<Timestamp> {
        self.ends_at
    }

    pub(super) fn facts(&self) -> Facts {
        Facts {
            title: self.title.as_ref().map(|(_, title)| title.clone()),
            folder: self.folder.as_ref().map(Into::into),
            branch: self.branch.clone(),
            model: self.model.clone(),
            last_activity: self.last_message,
            begun: self.begun,
        }
    }

    fn add_message(&mut self, record: &Record) {
        if let Some(branch) = &record.git_branch {
            // Outside a repository Claude Code records "HEAD".
            self.branch = Some(branch.clone()).filter(|branch| !branch.is_empty() && branch != "HEAD");
        }
        if record.kind == Kind::Assistant {
            let model = record.message().filter(|message| !message.is_synthetic()).and_then(|message| message.model);
            self.model = model.or(self.model.take());
        } else if self.title_source() < Some(TitleSource::FirstPrompt) && !record.is_meta() {
            let blocks = record.message().and_then(|message| message.blocks()).unwrap_or_default();
            for text in blocks.iter().filter_map(|block| block.text()) {
                match UserText::of(&text) {
                    UserText::Prompt(text) => self.offer_title(TitleSource::FirstPrompt, Some(&text)),
                    UserText::LocalCommand(text) => self.offer_title(TitleSource::FirstCommand, Some(&text)),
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
        let wins = self.title_source().is_none_or(|held| source > held || (source == held && newest_counts));
        if let Some(title) = text.map(headline).filter(|title| wins && !title.is_empty()) {
            self.title = Some((source, title));
        }
    }

    /// A session can wander, and a fork can begin with another's folder. The one it was launched
    /// in is the one that its project folder is named after; failing that, the first.
    fn offer_folder(&mut self, cwd: &str, project_folder: &str) {
        if self.folder_is_launch_folder {
            return;
        }
        self.folder_is_launch_folder = folder_name(cwd) == project_folder;
        if self.folder_is_launch_folder || self.folder.is_none() {
            self.folder = Some(cwd.to_owned());
        }
    }
}

/// This loses information, so a folder's name is never turned back into a path.
fn folder_name(cwd: &str) -> String {
    let kept = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    cwd.encode_utf16().map(kept).collect()
}
