//! Broadcasts what happens in each conversation to the clients that stream it.
//!
//! An agent reports each entry a moment before it writes that entry to its transcript. So the feed
//! also keeps each running process's latest entries and its *draft*, the reply that is being
//! streamed. A snapshot joins these to the transcript, and a client that subscribes in the middle
//! of a reply misses nothing.

use std::collections::{HashMap, VecDeque};

use smoor_api::{ConversationUpdate, Page, ReadingUpdate};
use smoor_core::agent::AgentEvent;
use smoor_core::conversation::{Entry, Role};
use smoor_core::{Refusal, SessionId};
use smoor_history::Excerpt;
use tokio::sync::broadcast;

/// How many changes of a conversation a subscriber can fall behind before it needs a new snapshot.
const CHANNEL_CAPACITY: usize = 1024;
/// How many of the conversation entries that an agent last reported are kept in memory: enough to
/// cover the delay until the agent has written them to its transcript.
const TAIL_ENTRIES: usize = 32;

/// The live state of all conversations, and their subscribers.
#[derive(Default)]
pub(crate) struct ConversationFeed {
    subscribers: HashMap<SessionId, broadcast::Sender<ConversationEvent>>,
    /// The latest entries and the partial reply of each session that has a running process.
    tails: HashMap<SessionId, LiveTail>,
}

/// A change to a conversation, as its subscribers receive it.
#[derive(Debug, Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every event is the large variant"
)]
pub(crate) enum ConversationEvent {
    /// The agent reported an entry, more text of its reply, or a new session id.
    Update(ConversationUpdate),
    /// The conversation has changes that only the transcript shows.
    TranscriptChanged,
    /// The transcript has grown, but only by entries that the agent had already reported.
    TranscriptCaughtUp,
    /// The agent abandoned its reply, or its process exited.
    DraftDiscarded,
}

/// The latest output of a running process, which its transcript may not contain yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct LiveTail {
    entries: VecDeque<Entry>,
    draft: String,
    /// Whether the process has written entries to its transcript without reporting them.
    is_incomplete: bool,
}

impl ConversationFeed {
    /// Returns the latest output of the session's process, if it has one, and a receiver for all
    /// later changes to the conversation.
    pub(crate) fn subscribe(
        &mut self,
        id: &SessionId,
    ) -> (Option<LiveTail>, broadcast::Receiver<ConversationEvent>) {
        self.subscribers
            .retain(|_, sender| sender.receiver_count() > 0);
        let sender = self
            .subscribers
            .entry(id.clone())
            .or_insert_with(|| broadcast::Sender::new(CHANNEL_CAPACITY));
        (self.tails.get(id).cloned(), sender.subscribe())
    }

    /// Records an event from the session's agent, and passes it on if it changes the conversation.
    pub(crate) fn agent_reported(&mut self, id: &SessionId, event: &AgentEvent) {
        let tail = self.tails.entry(id.clone()).or_default();
        let event = match event {
            AgentEvent::TextDelta(text) => {
                tail.draft.push_str(text);
                ConversationEvent::Update(ConversationUpdate::Text { text: text.clone() })
            }
            AgentEvent::Entry(entry) => {
                tail.push(entry.clone());
                ConversationEvent::Update(ConversationUpdate::Entry {
                    entry: entry.clone(),
                    ends_draft: entry.role.ends_draft(),
                })
            }
            AgentEvent::TranscriptOnly => {
                tail.is_incomplete = true;
                ConversationEvent::TranscriptChanged
            }
            AgentEvent::ReplyAborted if !tail.draft.is_empty() => {
                tail.draft.clear();
                ConversationEvent::DraftDiscarded
            }
            AgentEvent::Cleared(successor) | AgentEvent::IdAssigned(successor) => {
                self.tails.remove(id);
                let id = successor.clone();
                ConversationEvent::Update(ConversationUpdate::Moved { id })
            }
            _ => return,
        };
        self.broadcast(id, event);
    }

    pub(crate) fn process_ended(&mut self, id: &SessionId) {
        self.tails.remove(id);
        self.broadcast(id, ConversationEvent::DraftDiscarded);
    }

    pub(crate) fn transcript_changed(&self, id: &SessionId) {
        let event = match self.tails.get(id) {
            Some(tail) if !tail.is_incomplete => ConversationEvent::TranscriptCaughtUp,
            _ => ConversationEvent::TranscriptChanged,
        };
        self.broadcast(id, event);
    }

    fn broadcast(&self, id: &SessionId, event: ConversationEvent) {
        if let Some(sender) = self.subscribers.get(id) {
            // Sending fails only if every subscriber has gone.
            sender.send(event).ok();
        }
    }
}

impl LiveTail {
    fn push(&mut self, entry: Entry) {
        if entry.role.ends_draft() {
            self.draft.clear();
        }
        if self.entries.len() == TAIL_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
    }

    /// Returns the entries that the agent has reported since the last entry which is also in the
    /// transcript.
    fn entries_after(&self, written: &[Entry]) -> Vec<Entry> {
        // A process that reports only some entries does not know all of their ids in the
        // transcript, so its entries are also compared by content.
        let is_same = |a: &Entry, b: &Entry| {
            a.id == b.id || (self.is_incomplete && a.role == b.role && a.text == b.text)
        };
        let is_written = |reported: &Entry| written.iter().any(|entry| is_same(entry, reported));
        let last_written = self.entries.iter().rposition(is_written);
        let first_unwritten = last_written.map_or(0, |index| index + 1);
        self.entries.range(first_unwritten..).cloned().collect()
    }
}

/// Builds a snapshot for the `follow` stream: the end of the transcript, then the entries that the
/// process has reported since.
pub(crate) fn follow_snapshot(
    excerpt: Result<Excerpt, Refusal>,
    tail: Option<LiveTail>,
) -> ConversationUpdate {
    let (mut excerpt, problem) = contents_or_problem(excerpt, tail.is_some());
    let tail = tail.unwrap_or_default();
    let unwritten = tail.entries_after(&excerpt.entries);
    excerpt.entries.extend(unwritten);
    ConversationUpdate::Snapshot {
        entries: excerpt.entries,
        earlier: excerpt.earlier,
        draft: tail.draft,
        problem,
    }
}

/// Builds a snapshot for the `read` stream from the last page of the transcript.
pub(crate) fn read_snapshot(
    last_page: Result<Page, Refusal>,
    tail: Option<LiveTail>,
) -> ReadingUpdate {
    let (mut page, problem) = contents_or_problem(last_page, tail.is_some());
    page.is_last = true;
    let tail = tail.unwrap_or_default();
    let mut said = tail.entries_after(&page.entries);
    said.retain(is_shown_before_written);
    ReadingUpdate::Opened {
        page,
        said,
        draft: tail.draft,
        problem,
    }
}

/// Returns whether the `read` stream sends an entry as soon as the agent reports it. Tool calls and
/// their results wait for the transcript, which has their details.
pub(crate) fn is_shown_before_written(entry: &Entry) -> bool {
    !matches!(entry.role, Role::ToolCall | Role::ToolResult)
}

/// Returns what was read from a transcript, or else empty contents and the problem to show.
fn contents_or_problem<T: Default>(
    read: Result<T, Refusal>,
    has_tail: bool,
) -> (T, Option<String>) {
    match read {
        Ok(contents) => (contents, None),
        // A new process has not written its first line yet.
        Err(Refusal::Missing { .. } | Refusal::Empty { .. }) if has_tail => (T::default(), None),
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
    fn a_snapshot_taken_during_a_reply_has_each_entry_once_and_the_draft() {
        let mut feed = ConversationFeed::default();
        let id = SessionId::from("s");
        for event in [
            AgentEvent::TextDelta("b".into()),
            AgentEvent::Entry(entry("b")),
            AgentEvent::Entry(entry("c")),
            AgentEvent::TextDelta("so ".into()),
            AgentEvent::TextDelta("far".into()),
        ] {
            feed.agent_reported(&id, &event);
        }
        let on_disk = Excerpt {
            entries: vec![entry("a"), entry("b")],
            earlier: 7,
        };
        let (tail, _events) = feed.subscribe(&id);
        assert_eq!(
            follow_snapshot(Ok(on_disk), tail),
            ConversationUpdate::Snapshot {
                entries: vec![entry("a"), entry("b"), entry("c")],
                earlier: 7,
                draft: "so far".into(),
                problem: None
            }
        );
    }
}
