//! Recognises the entries of a conversation that have already been printed.

use std::collections::{HashSet, VecDeque};

use smoor_core::conversation::{Entry, Role};

/// How many recent replies are remembered for matching by text. A reply's second copy arrives
/// within moments of the first, so a few are enough.
const MAX_UNPAIRED_REPLIES: usize = 32;

/// The set of entries that a follower has seen.
///
/// An entry can arrive twice: from the running agent, and from the transcript. The two copies
/// usually have the same id, but some agents give a reply a different id in the transcript. So a
/// reply from one source is also paired with a recent reply with the same text from the other.
#[derive(Default)]
pub(super) struct SeenEntries {
    ids: HashSet<String>,
    /// The recent replies that have arrived from the running agent or from the transcript, but not
    /// yet from both.
    unpaired: VecDeque<UnpairedReply>,
}

struct UnpairedReply {
    id: String,
    text: String,
    source: EntrySource,
}

#[derive(Clone, Copy, PartialEq)]
enum EntrySource {
    Agent,
    Transcript,
}

impl SeenEntries {
    pub(super) fn contains(&self, entry: &Entry) -> bool {
        self.ids.contains(&entry.id)
    }

    /// Adds an entry that the agent has just reported. Returns whether the entry is new.
    pub(super) fn insert_from_agent(&mut self, entry: &Entry) -> bool {
        self.insert(entry, EntrySource::Agent)
    }

    /// Adds an entry from a snapshot of the conversation. Returns whether the entry is new.
    pub(super) fn insert_from_snapshot(&mut self, entry: &Entry) -> bool {
        // A snapshot ends with what the agent has reported but not yet written. Those entries have
        // no timestamp.
        match entry.at {
            Some(_) => self.insert(entry, EntrySource::Transcript),
            None => self.insert(entry, EntrySource::Agent),
        }
    }

    fn insert(&mut self, entry: &Entry, source: EntrySource) -> bool {
        if !self.ids.insert(entry.id.clone()) {
            self.unpaired
                .retain(|reply| reply.id != entry.id || reply.source == source);
            return false;
        }
        let is_reply = entry.role == Role::Assistant;
        if is_reply && self.pair_by_text(entry, source) {
            return false;
        }
        // The agent reports entries in order, and never goes back to an earlier turn. So no copy
        // of an older reply in the transcript can follow this entry.
        if source == EntrySource::Agent || entry.role == Role::User {
            self.unpaired
                .retain(|reply| reply.source == EntrySource::Agent);
        }
        if is_reply {
            if self.unpaired.len() == MAX_UNPAIRED_REPLIES {
                self.unpaired.pop_front();
            }
            self.unpaired.push_back(UnpairedReply {
                id: entry.id.clone(),
                text: entry.text.clone(),
                source,
            });
        }
        true
    }

    /// Matches a reply from the running agent with its copy from the transcript, or the reverse, by
    /// their text. Removes the oldest such unpaired reply, and returns whether there was one.
    fn pair_by_text(&mut self, entry: &Entry, source: EntrySource) -> bool {
        let index = self
            .unpaired
            .iter()
            .position(|reply| reply.source != source && reply.text == entry.text);
        index
            .and_then(|index| self.unpaired.remove(index))
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn reported(id: &str, role: Role, text: &str) -> Entry {
        Entry::new(id.to_owned(), role, text.to_owned())
    }

    fn written(id: &str, role: Role, text: &str) -> Entry {
        Entry {
            at: Some(Timestamp::UNIX_EPOCH),
            ..reported(id, role, text)
        }
    }

    #[test]
    fn an_entry_with_a_known_id_is_not_new() {
        let mut seen = SeenEntries::default();
        assert!(seen.insert_from_agent(&reported("1", Role::User, "hello")));
        assert!(!seen.insert_from_snapshot(&written("1", Role::User, "hello")));
        assert!(!seen.insert_from_agent(&reported("1", Role::User, "hello")));
    }

    #[test]
    fn a_reply_with_a_different_id_in_the_transcript_is_new_once_in_either_order() {
        let from_agent = reported("item", Role::Assistant, "Done");
        let from_transcript = written("line", Role::Assistant, "Done");

        let mut seen = SeenEntries::default();
        assert!(seen.insert_from_agent(&from_agent));
        assert!(!seen.insert_from_snapshot(&from_agent));
        assert!(!seen.insert_from_snapshot(&from_transcript));

        let mut seen = SeenEntries::default();
        assert!(seen.insert_from_snapshot(&from_transcript));
        assert!(!seen.insert_from_agent(&from_agent));
    }

    #[test]
    fn the_same_words_in_a_later_turn_are_new() {
        let mut seen = SeenEntries::default();
        assert!(seen.insert_from_snapshot(&written("1", Role::User, "again")));
        assert!(seen.insert_from_snapshot(&written("2", Role::Assistant, "Done")));

        assert!(seen.insert_from_agent(&reported("3", Role::User, "again")));
        assert!(seen.insert_from_agent(&reported("4", Role::Assistant, "Done")));
        assert!(!seen.insert_from_snapshot(&written("4", Role::Assistant, "Done")));

        assert!(seen.insert_from_snapshot(&written("5", Role::User, "again")));
        assert!(seen.insert_from_snapshot(&written("6", Role::Assistant, "Done")));
    }
}
