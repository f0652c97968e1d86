//! The path that Claude Code takes through a transcript's tree on a resume, and the messages that
//! it sends as a result.

use std::collections::HashSet;
use std::iter;

use super::chain::{Chain, LinkId};
use super::link::Link;
use crate::claude::transcript::{PreservedSegment, RecordType};

/// The records that a resume loads: the path through the transcript's tree from a start of the
/// conversation to the end that Claude Code would continue from.
pub(super) struct ResumePath {
    /// The records that a resume loads, oldest first. The messages that a compaction kept come
    /// before the record that marks the compaction.
    links: Vec<LinkId>,
    /// The messages among the records that a resume loads.
    messages: Vec<LinkId>,
    root: LinkId,
    compaction_line: u64,
    has_all_kept_messages: bool,
    /// Whether each of the transcript's records is on the path of parents that a resume follows,
    /// indexed by [`LinkId`].
    is_on_path: Vec<bool>,
    /// Whether a resume sends each of the transcript's records to the model, indexed by [`LinkId`].
    is_sent: Vec<bool>,
}

/// The messages from before a compaction that the compaction kept.
pub(super) struct KeptMessages {
    /// The messages that the compaction kept and that the transcript still has, oldest first.
    pub links: Vec<LinkId>,
    /// Whether the transcript still has every message that the compaction kept.
    pub is_complete: bool,
}

impl ResumePath {
    /// Finds the records that a resume would load. As in Claude Code, the transcript's mark of
    /// where to resume is followed if the mark is explicit or lies on another branch than the last
    /// record. Otherwise the mark is out of date, and the last record is used.
    pub(super) fn choose(chain: &Chain, natural_end: LinkId) -> Self {
        let natural = Self::ending_at(chain, natural_end);
        if let Some(pointer) = chain.leaf_pointer()
            && let Some(leaf) = chain.find(&pointer.leaf)
            && (pointer.is_explicit || !natural.passes_through(chain, leaf))
        {
            return Self::ending_at(chain, leaf);
        }
        natural
    }

    pub(super) fn ending_at(chain: &Chain, end: LinkId) -> Self {
        let mut ancestry = chain.ancestry(end);
        ancestry.reverse();
        let root = ancestry[0];
        let kept = KeptMessages::find(chain, root);

        let mut is_on_path = vec![false; chain.ids().len()];
        for &link in &ancestry {
            is_on_path[link] = true;
        }
        let mut links = kept.links;
        links.retain(|&link| !is_on_path[link]);
        for &link in &links {
            is_on_path[link] = true;
        }
        links.extend(ancestry);

        let is_compacted = chain[root].is_compaction() || chain[root].is_summary;
        let mut messages = links.clone();
        messages.retain(|&link| chain[link].is_message());
        let mut path = Self {
            links,
            messages,
            root,
            compaction_line: if is_compacted { chain[root].line } else { 0 },
            has_all_kept_messages: kept.is_complete,
            is_sent: is_on_path.clone(),
            is_on_path,
        };
        path.add_parallel_calls(chain);
        path
    }

    /// Returns the records that a resume loads, oldest first.
    pub(super) fn links(&self) -> &[LinkId] {
        &self.links
    }

    /// Returns the messages that a resume loads, oldest first.
    pub(super) fn messages(&self) -> &[LinkId] {
        &self.messages
    }

    /// Returns the oldest record that a resume reaches by following parents from the conversation's
    /// end.
    pub(super) fn root(&self) -> LinkId {
        self.root
    }

    /// Returns the line number of the compaction that a resume starts at, or 0 if there is none. A
    /// resume needs nothing from before that line except the messages that the compaction kept.
    pub(super) fn compaction_line(&self) -> u64 {
        self.compaction_line
    }

    /// Whether the transcript still has every message that its last compaction kept.
    pub(super) fn has_all_kept_messages(&self) -> bool {
        self.has_all_kept_messages
    }

    /// Whether a resume sends this record to the model.
    pub(super) fn is_sent(&self, link: LinkId) -> bool {
        self.is_sent[link]
    }

    /// Returns the messages that no compaction has replaced, whether or not a resume would load
    /// them.
    pub(super) fn current_messages(&self, chain: &Chain) -> impl Iterator<Item = LinkId> {
        chain.messages().filter(|&message| {
            chain[message].line > self.compaction_line || self.is_on_path[message]
        })
    }

    /// Whether the transcript continues an older session, so that its first record may have a
    /// parent that is in the older session's file.
    pub(super) fn continues_older_session(&self, chain: &Chain) -> bool {
        let root = &chain[self.root];
        let is_parent_missing = root.parent.is_some() && chain.parent_of(self.root).is_none();
        // An unreadable line before the root could have been the parent.
        let mut unreadable = chain.unreadable_lines().iter();
        chain.opens_with_summary()
            && self.root == 0
            && !root.is_compaction()
            && is_parent_missing
            && unreadable.all(|line| line.number > root.line)
    }

    /// Marks the records of parallel tool calls as sent. Such calls make branches in the
    /// transcript's tree, so a resume also sends the other records of each response that it loads,
    /// and the results of their calls.
    fn add_parallel_calls(&mut self, chain: &Chain) {
        let current: Vec<LinkId> = self.current_messages(chain).collect();
        let replies_on_path: HashSet<&str> = self
            .messages
            .iter()
            .filter_map(|&message| chain[message].reply_id())
            .collect();
        for &message in &current {
            let reply_id = chain[message].reply_id();
            self.is_sent[message] |= reply_id.is_some_and(|id| replies_on_path.contains(id));
        }

        let sent_calls: HashSet<&String> = current
            .iter()
            .filter(|&&message| self.is_sent[message])
            .flat_map(|&message| chain[message].calls())
            .collect();
        let answers_sent_call =
            |link: &Link| link.results().iter().any(|call| sent_calls.contains(call));
        let mut results = current;
        results.retain(|&message| {
            !self.is_sent[message]
                && answers_sent_call(&chain[message])
                && parent_skipping_progress(chain, message)
                    .is_some_and(|parent| self.is_sent[parent])
        });
        for result in results {
            self.is_sent[result] = true;
        }
    }

    /// Whether a record is on the path of parents that a resume follows, or on a side branch that
    /// only a parallel tool call made.
    fn passes_through(&self, chain: &Chain, link: LinkId) -> bool {
        if self.is_on_path[link] {
            return chain[link].line >= self.compaction_line;
        }
        let branch_messages: Vec<LinkId> = chain
            .ancestry(link)
            .into_iter()
            .take_while(|&link| !self.is_on_path[link])
            .filter(|&link| chain[link].is_message())
            .collect();
        !branch_messages.is_empty() && branch_messages.iter().all(|&link| self.is_sent[link])
    }
}

impl KeptMessages {
    /// Finds the messages that a compaction kept. If `boundary` is not a compaction's record, none
    /// are found.
    pub(super) fn find(chain: &Chain, boundary: LinkId) -> Self {
        let metadata = chain[boundary].compaction.as_deref();
        let list = metadata.and_then(|metadata| metadata.preserved_messages.as_ref());
        let uuids = list.map_or(&[][..], |list| &list.uuids);
        match metadata.and_then(|metadata| metadata.preserved_segment.as_ref()) {
            Some(segment) if uuids.is_empty() => Self::from_segment(chain, segment),
            _ => Self::from_list(chain, uuids),
        }
    }

    fn from_list(chain: &Chain, uuids: &[String]) -> Self {
        let links: Vec<LinkId> = uuids.iter().filter_map(|uuid| chain.find(uuid)).collect();
        Self {
            is_complete: links.len() == uuids.len(),
            links,
        }
    }

    /// Finds the messages that a compaction kept as a consecutive range, by following the parents
    /// from the range's last message to its first. If the range has a gap, no messages are kept.
    fn from_segment(chain: &Chain, segment: &PreservedSegment) -> Self {
        let find = |uuid: &Option<String>| chain.find(uuid.as_ref()?);
        let head = find(&segment.head_uuid);
        let mut links = find(&segment.tail_uuid).map_or_else(Vec::new, |tail| chain.ancestry(tail));
        let head_position = links.iter().position(|&link| Some(link) == head);
        links.truncate(head_position.map_or(0, |position| position + 1));
        links.reverse();
        Self {
            links,
            is_complete: head_position.is_some(),
        }
    }
}

/// The nearest ancestor of `link` that is not a progress record.
fn parent_skipping_progress(chain: &Chain, link: LinkId) -> Option<LinkId> {
    let ancestors = iter::successors(chain.parent_of(link), |&link| chain.parent_of(link));
    // The limit ends the search if the progress records form a loop.
    ancestors
        .take(chain.ids().len())
        .find(|&link| chain[link].kind != RecordType::Progress)
}
