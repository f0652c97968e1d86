//! What an agent's own files say about a session, as opposed to what Smoor has decided about it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::FolderHistory;
use crate::SessionId;
use crate::conversation::headline;

/// The properties of a session that were read from the agent's files.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Facts {
    pub title: Option<String>,
    /// A name that the agent stores outside the transcript. The name takes precedence over `title`.
    pub name: Option<String>,
    /// The folder where the session last worked.
    pub folder: Option<PathBuf>,
    /// The folders that the session has worked in. The history is empty if no transcript names a
    /// folder.
    pub folder_history: FolderHistory,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// The parent session, if this session is a subagent with an id of its own. A subagent has no
    /// card.
    pub subagent_of: Option<SessionId>,
    pub last_activity: Option<Timestamp>,
    /// When the transcript's last turn began, if that turn has not finished.
    pub open_turn: Option<Timestamp>,
    /// When a turn last ran to its end, without being interrupted or failing.
    pub answered_at: Option<Timestamp>,
    /// The error with which the transcript's last turn ended, if that turn failed. The store does
    /// not keep this, because it matters only at the moment when an external turn ends.
    pub turn_failure: Option<TurnFailure>,
    /// Whether the session has a conversation. A file that holds only metadata is not listed.
    pub begun: bool,
    /// Whether the user told Smoor to forget the session. A forgotten session has no title and no
    /// card, whatever its files say.
    pub is_forgotten: bool,
}

/// Why a turn in a transcript failed. The transcript parsers store this type as part of their saved
/// state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnFailure {
    /// The beginning of the agent's error message.
    pub message: String,
    /// Whether the turn failed because the account has reached its usage limit.
    pub is_usage_limit: bool,
}

impl TurnFailure {
    pub fn new(message: &str, is_usage_limit: bool) -> Self {
        Self {
            message: Self::describe(&headline(message)),
            is_usage_limit,
        }
    }

    /// Returns the text to show for the cause that an agent gave, which may be empty. The text does
    /// not say that the turn failed, because the label in front of it does.
    pub fn describe(cause: &str) -> String {
        match cause.trim() {
            "" => "The agent gave no reason.".to_owned(),
            cause => cause.to_owned(),
        }
    }
}

/// What one of the agent's files says about a session.
#[derive(Debug, Clone, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every update is a transcript"
)]
pub enum FactsUpdate {
    /// The file is one of the session's transcripts, and has these facts.
    Transcript(Facts),
    /// The facts from a subagent's file, which can outlive the session's transcript.
    Subagent {
        folder: Option<PathBuf>,
        last_activity: Option<Timestamp>,
    },
    /// The file gives the session a name. An empty name removes the earlier name.
    Named(String),
}

impl Facts {
    /// Returns the session's name if it has one, and otherwise its title.
    pub fn title(&self) -> Option<&str> {
        self.name.as_deref().or(self.title.as_deref())
    }

    /// Returns when the session last changed its folder, or `None` if it never has.
    pub fn moved_at(&self) -> Option<Timestamp> {
        self.folder_history.moves().last()
    }

    /// Whether the session appears on the board.
    pub fn has_card(&self) -> bool {
        self.begun && self.subagent_of.is_none() && !self.is_forgotten
    }

    /// Marks the session as forgotten, and drops its title and name.
    pub fn forget(&mut self) {
        self.title = None;
        self.name = None;
        self.is_forgotten = true;
    }

    /// Adds what one of the agent's files says about the session. A file that was emptied or
    /// damaged does not erase what is known.
    pub fn apply(&mut self, update: FactsUpdate) {
        match update {
            FactsUpdate::Named(name) => self.name = Some(name).filter(|name| !name.is_empty()),
            FactsUpdate::Subagent {
                folder,
                last_activity,
            } => {
                self.folder = self.folder.take().or(folder);
                self.last_activity = self.last_activity.max(last_activity);
                self.begun = true;
            }
            FactsUpdate::Transcript(new) => self.merge_transcript(new),
        }
        if self.is_forgotten {
            self.forget();
        }
    }

    /// Adds what one transcript says about the session, such as its title and folder. A session can
    /// have several transcripts, which are read in any order, so the times in the transcripts
    /// decide which facts are the latest.
    fn merge_transcript(&mut self, new: Self) {
        if new.last_activity >= self.last_activity {
            self.last_activity = new.last_activity;
            self.open_turn = new.open_turn;
            self.turn_failure = new.turn_failure;
            self.model = new.model.or(self.model.take());
        } else {
            self.model = self.model.take().or(new.model);
        }
        self.folder_history
            .merge(new.folder_history, new.last_activity);
        if let Some(folder) = new.folder {
            let latest = self.folder_history.latest().unwrap_or(&folder);
            if latest == folder {
                self.branch = new.branch;
            }
            self.folder = Some(latest.to_owned());
        }
        self.title = new.title.or(self.title.take());
        self.subagent_of = new.subagent_of.or(self.subagent_of.take());
        self.answered_at = self.answered_at.max(new.answered_at);
        self.begun |= new.begun;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subagents_forgotten_sessions_and_empty_files_have_no_card() {
        let own = Facts {
            begun: true,
            ..Facts::default()
        };
        let subagent = Facts {
            subagent_of: Some("other".into()),
            ..own.clone()
        };
        let forgotten = Facts {
            is_forgotten: true,
            ..own.clone()
        };
        assert_eq!(
            [own, subagent, forgotten, Facts::default()].map(|facts| facts.has_card()),
            [true, false, false, false]
        );
    }

    #[test]
    fn the_newest_transcript_gives_the_model_in_any_order_and_an_empty_name_is_none() {
        let file = |second, model: &str| {
            let last_activity = Timestamp::from_second(second).ok();
            FactsUpdate::Transcript(Facts {
                last_activity,
                model: Some(model.into()),
                ..Facts::default()
            })
        };
        for order in [
            [file(1, "old"), file(2, "new")],
            [file(2, "new"), file(1, "old")],
        ] {
            let mut facts = Facts::default();
            for update in order {
                facts.apply(update);
            }
            facts.apply(FactsUpdate::Named(String::new()));
            assert_eq!((facts.model.as_deref(), facts.name), (Some("new"), None));
        }
    }
}
