//! The walk that Claude Code takes on a resume, and the rules about the walk itself.

use std::collections::HashSet;

use super::chain::{Chain, LinkId};
use super::faults::{Fault, Flaw};
use crate::claude::transcript::Kind;
use crate::common::notes::{Note, Notes};

pub(super) struct Path {
    /// Oldest first. After a compaction, the messages that it kept come before its boundary.
    pub links: Vec<LinkId>,
    /// The messages among them.
    pub talk: Vec<LinkId>,
    /// Where the walk back ended.
    pub root: LinkId,
    /// The line of the compaction that the walk ended at, or 0. What lies before it is history.
    pub since_line: u64,
    has_all_kept: bool,
    is_on: Vec<bool>,
}

impl Path {
    pub(super) fn walk(chain: &Chain, natural_end: LinkId) -> Self {
        let natural = Self::ending_at(chain, natural_end);
        let Some(pointer) = &chain.pointer else {
            return natural;
        };
        // The pointer wins if it is explicit or lies on another branch. Else it is merely old.
        match chain.find(&pointer.leaf) {
            Some(leaf) if pointer.explicit || !natural.has_passed(chain, leaf) => {
                Self::ending_at(chain, leaf)
            }
            _ => natural,
        }
    }

    /// Whether `link` is on this path, or on a side branch that only a parallel tool call made.
    fn has_passed(&self, chain: &Chain, link: LinkId) -> bool {
        if self.is_on[link] {
            return chain[link].line >= self.since_line;
        }
        let branch = chain
            .ancestry(link)
            .into_iter()
            .take_while(|&link| !self.is_on[link]);
        let messages: Vec<LinkId> = branch.filter(|&link| chain[link].is_message()).collect();
        let sent = self.sent(chain);
        !messages.is_empty() && messages.iter().all(|&message| sent[message])
    }

    fn ending_at(chain: &Chain, end: LinkId) -> Self {
        let mut walked = chain.ancestry(end);
        walked.reverse();
        let root = walked[0];
        let compacted = chain[root].compaction.is_some() || chain[root].is_summary;
        let (kept, has_all_kept) = Self::kept_by(chain, root);

        let mut is_on = vec![false; chain.links.len()];
        walked.iter().for_each(|&link| is_on[link] = true);
        let mut links: Vec<LinkId> = kept.into_iter().filter(|&link| !is_on[link]).collect();
        links.iter().for_each(|&link| is_on[link] = true);
        links.extend(walked);
        Self {
            talk: links
                .iter()
                .copied()
                .filter(|&link| chain[link].is_message())
                .collect(),
            links,
            root,
            since_line: if compacted { chain[root].line } else { 0 },
            has_all_kept,
            is_on,
        }
    }

    /// What is there of the messages that `root` kept, if it is a compaction, and whether that is all.
    pub(super) fn kept_by(chain: &Chain, root: LinkId) -> (Vec<LinkId>, bool) {
        let Some(compaction) = &chain[root].compaction else {
            return (Vec::new(), true);
        };
        let listed = compaction
            .preserved_messages
            .as_ref()
            .map_or(&[][..], |list| &list.uuids);
        let Some(stretch) = compaction
            .preserved_segment
            .as_ref()
            .filter(|_| listed.is_empty())
        else {
            let kept: Vec<LinkId> = listed.iter().filter_map(|uuid| chain.find(uuid)).collect();
            let is_complete = kept.len() == listed.len();
            return (kept, is_complete);
        };
        let [head, tail] =
            [&stretch.head_uuid, &stretch.tail_uuid].map(|uuid| chain.find(uuid.as_ref()?));
        let mut kept = tail.map_or_else(Vec::new, |tail| chain.ancestry(tail));
        let length = kept
            .iter()
            .position(|&link| Some(link) == head)
            .map(|index| index + 1);
        kept.truncate(length.unwrap_or(0));
        kept.reverse();
        (kept, length.is_some())
    }

    /// The messages that still count: all but those that a compaction replaced.
    pub(super) fn messages(&self, chain: &Chain) -> impl Iterator<Item = LinkId> {
        chain
            .messages()
            .filter(|&message| chain[message].line > self.since_line || self.is_on[message])
    }

    /// For each link, whether it reaches the model. Beside the path, Claude Code sends the other
    /// lines of each reply on it and the results of their calls: parallel calls branch.
    pub(super) fn sent(&self, chain: &Chain) -> Vec<bool> {
        let mut sent = self.is_on.clone();
        let replies: HashSet<&str> = self
            .talk
            .iter()
            .filter_map(|&link| chain[link].reply_id())
            .collect();
        for message in self.messages(chain) {
            sent[message] |= chain[message]
                .reply_id()
                .is_some_and(|id| replies.contains(id));
        }
        let calls: HashSet<&String> = self
            .messages(chain)
            .filter(|&message| sent[message])
            .flat_map(|message| chain[message].calls())
            .collect();
        let is_sent_result = |&message: &LinkId| {
            !sent[message]
                && chain[message]
                    .results()
                    .iter()
                    .any(|call| calls.contains(call))
                && parent_past_progress(chain, message).is_some_and(|parent| sent[parent])
        };
        for result in self
            .messages(chain)
            .filter(is_sent_result)
            .collect::<Vec<_>>()
        {
            sent[result] = true;
        }
        sent
    }

    pub(super) fn check(&self, chain: &Chain, notes: &mut Notes) -> Result<(), Flaw> {
        self.reaches_a_start(chain, notes)?;
        pointer_names_a_record(chain)?;
        self.compaction_is_whole(chain)?;
        Fault::NoMessageOnPath.unless(!self.talk.is_empty(), chain[self.root].line)?;
        self.messages_are_well_formed(chain)?;
        self.nothing_is_torn_off(chain, notes)
    }

    /// A file that continues an older session may begin with a link whose parent is in that one.
    pub(super) fn continues_older_session(&self, chain: &Chain) -> bool {
        let root = &chain[self.root];
        chain.opens_with_summary()
            && self.root == 0
            && root.compaction.is_none()
            && root
                .parent
                .as_ref()
                .is_some_and(|parent| chain.find(parent).is_none())
            && chain.unreadable.iter().all(|line| line.number > root.line)
    }

    fn reaches_a_start(&self, chain: &Chain, notes: &mut Notes) -> Result<(), Flaw> {
        let root = &chain[self.root];
        if root.compaction.is_some() || root.parent.is_none() {
            Ok(())
        } else if self.continues_older_session(chain) {
            notes.add(Note::ContinuesOlderSession, 1);
            Ok(())
        } else if chain.parent_of(self.root).is_some() {
            Err(Fault::ChainLoops.at(root.line))
        } else {
            // If a line just before the gap cannot be read, that is where the missing link was.
            let previous = self.root.checked_sub(1).map_or(0, |link| chain[link].line);
            let culprit = chain
                .unreadable
                .iter()
                .find(|line| (previous..root.line).contains(&line.number));
            Err(Fault::ChainBroken.at(culprit.map_or(root.line, |line| line.number)))
        }
    }

    fn compaction_is_whole(&self, chain: &Chain) -> Result<(), Flaw> {
        let has_summary =
            self.since_line == 0 || self.links.iter().any(|&link| chain[link].is_summary);
        Fault::SummaryMissing.unless(has_summary, self.since_line)?;
        Fault::KeptMessageMissing.unless(self.has_all_kept, self.since_line)
    }

    fn messages_are_well_formed(&self, chain: &Chain) -> Result<(), Flaw> {
        let mut messages = self
            .messages(chain)
            .chain(self.talk.iter().copied())
            .map(|message| &chain[message]);
        messages.try_for_each(|message| {
            Fault::MalformedMessage.unless(message.content.is_some(), message.line)
        })
    }

    /// Nothing follows the last link to show that it had a child, so a torn one leaves no gap.
    fn nothing_is_torn_off(&self, chain: &Chain, notes: &mut Notes) -> Result<(), Flaw> {
        let last_link = chain.last_new.map_or(0, |link| chain[link].line);
        for line in &chain.unreadable {
            Fault::LastMessageTorn
                .unless(line.number < last_link || !line.may_be_link, line.number)?;
            // A parallel call and its result are no part of the chain, so both can go without a gap.
            let is_known =
                |call: &String| chain.links.iter().any(|link| link.calls().contains(call));
            Fault::ResultWithoutCall.unless(
                line.number < self.since_line || line.answers.iter().all(is_known),
                line.number,
            )?;
            notes.add(
                Note::UnreadableLine,
                usize::from(line.number > self.since_line),
            );
        }
        Ok(())
    }
}

fn pointer_names_a_record(chain: &Chain) -> Result<(), Flaw> {
    let Some(pointer) = &chain.pointer else {
        return Ok(());
    };
    Fault::EndMissing.unless(chain.find(&pointer.leaf).is_some(), pointer.line)
}

fn parent_past_progress(chain: &Chain, link: LinkId) -> Option<LinkId> {
    let ancestors = std::iter::successors(chain.parent_of(link), |&link| chain.parent_of(link));
    // Progress records could loop.
    ancestors
        .take(chain.links.len())
        .find(|&link| chain[link].kind != Kind::Progress)
}
