//! Pushes what is said in a session to those who follow it.

use std::collections::{HashMap, VecDeque};

use smoor_api::{ConversationUpdate, Page, ReadingUpdate};
use smoor_core::agent::AgentEvent;
use smoor_core::conversation::{Entry, Role};
use smoor_core::{Refusal, SessionId};
use smoor_history::Excerpt;
use tokio::sync::broadcast;

const BACKLOG: usize = 1024;
/// An agent writes its transcript a moment after it speaks. This many entries cover that moment.
const TAIL_ENTRIES: usize = 32;

#[derive(Default)]
pub(crate) struct Conversations {
    followed: HashMap<SessionId, broadcast::Sender<Signal>>,
    /// Of the sessions that have a process.
    tails: HashMap<SessionId, Tail>,
}

#[derive(Debug, Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every signal is the large one"
)]
pub(crate) enum Signal {
    Update(ConversationUpdate),
    /// Only the transcript can say what is new.
    Reread,
    /// The transcript has grown by what was said.
    Written,
    BrokenOff,
    /// Its process has ended.
    Ended,
}

/// What a process has said that its transcript may not hold yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tail {
    entries: VecDeque<Entry>,
    draft: String,
    /// The process leaves some things for the transcript to say.
    is_partial: bool,
}

impl Conversations {
    pub(crate) fn subscribe(
        &mut self,
        id: &SessionId,
    ) -> (Option<Tail>, broadcast::Receiver<Signal>) {
        self.followed
            .retain(|_, followers| followers.receiver_count() > 0);
        let followers = self
            .followed
            .entry(id.clone())
            .or_insert_with(|| broadcast::Sender::new(BACKLOG));
        (self.tails.get(id).cloned(), followers.subscribe())
    }

    pub(crate) fn heard(&mut self, id: &SessionId, event: &AgentEvent) {
        let tail = self.tails.entry(id.clone()).or_default();
        let update = match event {
            AgentEvent::TextDelta(text) => {
                tail.draft.push_str(text);
                ConversationUpdate::Text { text: text.clone() }
            }
            AgentEvent::Entry(entry) => {
                tail.push(entry.clone());
                ConversationUpdate::Entry {
                    entry: entry.clone(),
                    ends_draft: entry.role.ends_draft(),
                }
            }
            AgentEvent::TranscriptOnly => {
                tail.is_partial = true;
                return self.signal(id, Signal::Reread);
            }
            AgentEvent::ReplyAborted if !tail.draft.is_empty() => {
                tail.draft.clear();
                return self.signal(id, Signal::BrokenOff);
            }
            AgentEvent::Cleared(heir) | AgentEvent::IdAssigned(heir) => {
                self.tails.remove(id);
                ConversationUpdate::Moved { id: heir.clone() }
            }
            _ => return,
        };
        self.signal(id, Signal::Update(update));
    }

    pub(crate) fn process_ended(&mut self, id: &SessionId) {
        self.tails.remove(id);
        self.signal(id, Signal::Ended);
    }

    pub(crate) fn transcript_changed(&self, id: &SessionId) {
        let is_news = self.tails.get(id).is_none_or(|tail| tail.is_partial);
        self.signal(
            id,
            if is_news {
                Signal::Reread
            } else {
                Signal::Written
            },
        );
    }

    fn signal(&self, id: &SessionId, signal: Signal) {
        if let Some(followers) = self.followed.get(id) {
            followers.send(signal).ok();
        }
    }
}

impl Tail {
    /// What was said after the last that `written` has, and the draft.
    fn past(self, written: &[Entry]) -> (Vec<Entry>, String) {
        // A process that says only some things does not know all their ids in the transcript.
        let is_same = |a: &Entry, b: &Entry| {
            a.id == b.id || (self.is_partial && (a.role, &a.text) == (b.role, &b.text))
        };
        let last = self
            .entries
            .iter()
            .rposition(|said| written.iter().any(|entry| is_same(entry, said)));
        (
            self.entries
                .into_iter()
                .skip(last.map_or(0, |last| last + 1))
                .collect(),
            self.draft,
        )
    }

    fn push(&mut self, entry: Entry) {
        if entry.role.ends_draft() {
            self.draft.clear();
        }
        if self.entries.len() == TAIL_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
    }
}

/// The transcript, and then whatever the process has said since.
pub(crate) fn snapshot(
    excerpt: Result<Excerpt, Refusal>,
    tail: Option<Tail>,
) -> ConversationUpdate {
    let (
        Excerpt {
            mut entries,
            earlier,
        },
        problem,
    ) = or_problem(excerpt, &tail);
    let (said, draft) = tail.unwrap_or_default().past(&entries);
    entries.extend(said);
    ConversationUpdate::Snapshot {
        entries,
        earlier,
        draft,
        problem,
    }
}

pub(crate) fn opened(page: Result<Page, Refusal>, tail: Option<Tail>) -> ReadingUpdate {
    let (page, problem) = or_problem(page, &tail);
    let (mut said, draft) = tail.unwrap_or_default().past(&page.entries);
    said.retain(is_shown_as_said);
    ReadingUpdate::Opened {
        page: Page {
            is_last: true,
            ..page
        },
        said,
        draft,
        problem,
    }
}

/// A tool call is shown once the transcript has it, with its detail.
pub(crate) fn is_shown_as_said(entry: &Entry) -> bool {
    !matches!(entry.role, Role::ToolCall | Role::ToolResult)
}

fn or_problem<T: Default>(read: Result<T, Refusal>, tail: &Option<Tail>) -> (T, Option<String>) {
    match read {
        Ok(read) => (read, None),
        // A new process has not written its first line yet.
        Err(Refusal::Missing { .. } | Refusal::Empty { .. }) if tail.is_some() => {
            (T::default(), None)
        }
        Err(refusal) => (T::default(), Some(refusal.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(id: &str) -> Entry {
        Entry::new(id.into(), Role::Assistant, id.into())
    }

    #[test]
    fn a_follower_who_comes_in_mid_reply_misses_nothing_and_sees_nothing_twice() {
        let (mut conversations, id) = (Conversations::default(), "s".into());
        for event in [
            AgentEvent::TextDelta("b".into()),
            AgentEvent::Entry(entry("b")),
            AgentEvent::Entry(entry("c")),
            AgentEvent::TextDelta("so ".into()),
            AgentEvent::TextDelta("far".into()),
        ] {
            conversations.heard(&id, &event);
        }
        let on_disk = Excerpt {
            entries: vec![entry("a"), entry("b")],
            earlier: 7,
        };
        let entries = vec![entry("a"), entry("b"), entry("c")];
        assert_eq!(
            snapshot(Ok(on_disk), conversations.subscribe(&id).0),
            ConversationUpdate::Snapshot {
                entries,
                earlier: 7,
                draft: "so far".into(),
                problem: None
            }
        );
    }
}
