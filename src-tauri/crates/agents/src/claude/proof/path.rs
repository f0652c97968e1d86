//! The path that Claude Code takes through a transcript's tree on a resume, and the messages that
//! it sends as a result.

use std::collections::HashSet;
use std::iter;

use super::chain::{Chain, LinkId};
use super::link::Link;
use crate::claude::transcript::{PreservedSegment, RecordType};

/// The links from a start of the conversation to the end that Claude Code would resume from.
pub(super) struct ResumePath {
    /// The links, oldest first. The messages that a compaction kept come before its boundary.
    links: Vec<LinkId>,
    /// The messages among `links`.
    messages: Vec<LinkId>,
    root: LinkId,
    compaction_line: u64,
    has_all_kept_messages: bool,
    /// Whether each link of the chain is on the path, by link id.
    is_on_path: Vec<bool>,
    /// Whether a resume sends each link of the chain, by link id.
    is_sent: Vec<bool>,
}

/// The messages from before a compaction that the compaction kept.
pub(super) struct KeptMessages {
    /// The kept messages that are in the file, oldest first.
    pub links: Vec<LinkId>,
    /// Whether every kept message is in the file.
    pub is_complete: bool,
}

impl ResumePath {
    /// Chooses between the chain's natural end and its leaf pointer, as Claude Code does. The
    /// pointer wins if it is explicit or lies on another branch. Otherwise it is merely out of
    /// date.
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

    /// The links on the path, oldest first.
    pub(super) fn links(&self) -> &[LinkId] {
        &self.links
    }

    /// The messages on the path, oldest first.
    pub(super) fn messages(&self) -> &[LinkId] {
        &self.messages
    }

    /// The link at which following the parents ended.
    pub(super) fn root(&self) -> LinkId {
        self.root
    }

    /// The line number of the compaction that the path starts at, or 0 if it starts at none. A
    /// resume needs nothing from before that line except the messages that the compaction kept.
    pub(super) fn compaction_line(&self) -> u64 {
        self.compaction_line
    }

    /// Whether the file has every message that the compaction at the root kept.
    pub(super) fn has_all_kept_messages(&self) -> bool {
        self.has_all_kept_messages
    }

    /// Whether a resume sends this link to the model.
    pub(super) fn is_sent(&self, link: LinkId) -> bool {
        self.is_sent[link]
    }

    /// The messages that no compaction has replaced, whether or not they are on the path.
    pub(super) fn current_messages(&self, chain: &Chain) -> impl Iterator<Item = LinkId> {
        chain.messages().filter(|&message| {
            chain[message].line > self.compaction_line || self.is_on_path[message]
        })
    }

    /// Whether the file continues an older session, so that its first link may have a parent that
    /// is in the older session's file.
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

    /// Parallel tool calls make branches in the tree. So besides the path, Claude Code sends the
    /// other records of each response on the path, and then the results of the calls that it sends.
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

    /// Whether `link` is on this path, or on a side branch that only a parallel tool call made.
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
    /// Finds the messages that `boundary` kept. A link that is not a compaction keeps none.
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

    /// Follows the parents from the segment's tail to its head. A broken segment keeps nothing.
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
