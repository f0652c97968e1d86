//! The rule that decides whether a session matches the board's filters.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Session;
use crate::AgentId;
use crate::session::AttentionKind;

/// The conditions that a session must all meet. The default filter matches every session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct SessionFilter {
    /// Words that must each occur in the session's title, folder, project or branch, or begin its
    /// id. Case and order are ignored.
    pub text: String,
    pub agent: Option<AgentId>,
    /// The exact path of the session's project.
    pub project: Option<PathBuf>,
    pub attention_kind: Option<AttentionKind>,
}

impl SessionFilter {
    pub fn matches(&self, session: &Session) -> bool {
        let project = session.project().map(|project| project.path.as_path());
        self.agent.iter().all(|agent| agent == session.agent())
            && self.project.iter().all(|path| project == Some(path))
            && self
                .attention_kind
                .is_none_or(|kind| session.attention_kind() == Some(kind))
            && self.matches_text(session, project)
    }

    fn matches_text(&self, session: &Session, project: Option<&Path>) -> bool {
        if self.text.is_empty() {
            return true;
        }
        let fields = [
            Some(session.title()),
            session.folder().and_then(Path::to_str),
            project.and_then(Path::to_str),
            session.facts().branch.as_deref(),
        ];
        let searched = fields
            .map(Option::unwrap_or_default)
            .join(" ")
            .to_lowercase();
        let words = self.text.to_lowercase();
        // In a long history, almost any short number occurs somewhere within some ids.
        let is_found =
            |word: &str| searched.contains(word) || session.id().as_str().starts_with(word);
        words.split_whitespace().all(is_found)
    }
}
