//! What the agent's own files say about a session, as against what Smoor has decided about it.

use std::path::PathBuf;

use jiff::Timestamp;

use super::FolderHistory;
use crate::SessionId;

/// What an agent's files say about a session.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Facts {
    pub title: Option<String>,
    /// Given outside the transcript. It goes before the title.
    pub name: Option<String>,
    /// The folder where the session last worked.
    pub folder: Option<PathBuf>,
    /// Empty if no transcript of the session has named a folder.
    pub folder_history: FolderHistory,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// Set for a subagent that has an id of its own. It has no card of its own.
    pub subagent_of: Option<SessionId>,
    pub last_activity: Option<Timestamp>,
    /// When the turn began that the transcript ends inside, if it does.
    pub open_turn: Option<Timestamp>,
    /// False for a file of bookkeeping alone, which is no session to list.
    pub begun: bool,
    /// At the user's wish it has no title and no card, whatever its files say.
    pub is_forgotten: bool,
}

/// What one file says about a session.
#[derive(Debug, Clone, PartialEq)]
pub enum FactsUpdate {
    Transcript(Facts),
    /// From a subagent's file, which can outlive the transcript.
    Subagent {
        folder: Option<PathBuf>,
        last_activity: Option<Timestamp>,
    },
    Named(String),
}

impl Facts {
    pub fn title(&self) -> Option<&str> {
        self.name.as_deref().or(self.title.as_deref())
    }

    /// When the session last changed its folder, or `None` if it never has.
    pub fn moved_at(&self) -> Option<Timestamp> {
        self.folder_history.moves().last()
    }

    /// It is a conversation of its own: no subagent, and more than bookkeeping.
    pub fn has_card(&self) -> bool {
        self.begun && self.subagent_of.is_none() && !self.is_forgotten
    }

    pub fn forget(&mut self) {
        (self.title, self.name, self.is_forgotten) = (None, None, true);
    }

    /// A file that has been emptied or damaged does not wipe what was known.
    pub fn apply(&mut self, finding: FactsUpdate) {
        match finding {
            FactsUpdate::Named(name) => self.name = Some(name).filter(|name| !name.is_empty()),
            FactsUpdate::Subagent {
                folder,
                last_activity,
            } => {
                self.folder = self.folder.take().or(folder);
                self.last_activity = self.last_activity.max(last_activity);
                self.begun = true;
            }
            FactsUpdate::Transcript(new) => {
                // A session can have several transcripts, which are read in any order.
                if new.last_activity >= self.last_activity {
                    (self.last_activity, self.open_turn) = (new.last_activity, new.open_turn);
                    self.model.take_if(|_| new.model.is_some());
                }
                self.model = self.model.take().or(new.model);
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
                self.begun |= new.begun;
            }
        }
        if self.is_forgotten {
            self.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_conversation_of_its_own_has_a_card() {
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
            [own, subagent, forgotten, Facts::default()].map(|it| it.has_card()),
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
            order
                .into_iter()
                .chain([FactsUpdate::Named(String::new())])
                .for_each(|finding| facts.apply(finding));
            assert_eq!((facts.model.as_deref(), facts.name), (Some("new"), None));
        }
    }
}
