//! Decides which records a repaired copy keeps. The copy has them as one unbranched chain, in the
//! order of the damaged file.

use std::collections::HashSet;

use crate::claude::proof::branches;
use crate::claude::proof::chain::{Chain, LinkId};
use crate::claude::proof::link::Link;
use crate::claude::proof::path::{KeptMessages, ResumePath};
use crate::claude::transcript::RecordType;

/// The records that a repaired copy of a transcript keeps, and what must be changed in them.
#[derive(Default)]
pub(super) struct RepairPlan {
    /// The records that the repaired copy keeps, in the order of the damaged file.
    links: Vec<LinkId>,
    /// The last compaction that the repaired copy keeps.
    compaction: Option<LastCompaction>,
    /// The ids of the tool calls that a resume would send to the model, but whose result is
    /// missing.
    unanswered_calls: HashSet<String>,
    /// The call ids of the tool results that a resume would send to the model, but whose tool call
    /// is missing.
    orphaned_results: HashSet<String>,
    losses: RepairLosses,
}

struct LastCompaction {
    boundary: LinkId,
    /// The earlier messages that the compaction kept and that the repaired copy of the transcript
    /// still has.
    kept: Vec<LinkId>,
}

/// The places where a repaired copy has less than the original conversation had. Each list is in
/// the order of the file.
#[derive(Default)]
pub(super) struct RepairLosses {
    /// The records whose parent record was lost.
    pub after_gaps: Vec<LinkId>,
    pub malformed: Vec<LinkId>,
    /// The messages on branches that the user had abandoned.
    pub abandoned: Vec<LinkId>,
    pub results_without_call: Vec<LinkId>,
    pub calls_without_result: Vec<LinkId>,
    /// The last compaction, if some of the messages that it kept are lost.
    pub incomplete_compaction: Option<LinkId>,
    /// The compactions that have lost their summary. The repaired copy resumes with the messages
    /// that the summary had replaced.
    pub undone_compactions: Vec<LinkId>,
}

impl RepairPlan {
    /// Plans the repair of a transcript. This changes `chain`, so that no record lacks its parent
    /// and no compaction lacks its summary.
    pub(super) fn new(chain: &mut Chain) -> Self {
        let mut plan = Self::default();
        let main_links: Vec<LinkId> = chain
            .ids()
            .filter(|&link| !chain[link].is_sidechain)
            .collect();
        plan.losses.undone_compactions = compactions_without_summary(chain, &main_links);
        for &boundary in &plan.losses.undone_compactions {
            chain.undo_compaction(boundary);
        }
        plan.bridge_gaps(chain, &main_links);
        plan.select_links(chain, &main_links);
        plan.find_last_compaction(chain);
        plan.pair_calls(chain);
        plan.stop_keeping_orphaned_results(chain);
        plan.list_unpaired_messages(chain);
        plan
    }

    /// Returns the records that the repaired copy keeps, in order.
    pub(super) fn links(&self) -> &[LinkId] {
        &self.links
    }

    pub(super) fn losses(&self) -> &RepairLosses {
        &self.losses
    }

    /// Whether a resume of the repaired copy sends this record to the model. A record that a
    /// compaction replaced is not sent.
    pub(super) fn is_resumed(&self, link: LinkId) -> bool {
        self.compaction
            .as_ref()
            .is_none_or(|compaction| link >= compaction.boundary || compaction.kept.contains(&link))
    }

    /// Returns the messages that a compaction keeps in the repaired copy, if they differ from those
    /// that it kept in the damaged transcript.
    pub(super) fn revised_kept_messages(&self, link: LinkId) -> Option<&[LinkId]> {
        let compaction = self.compaction.as_ref()?;
        (self.losses.incomplete_compaction == Some(link)).then_some(&compaction.kept)
    }

    pub(super) fn is_unanswered(&self, call_id: &str) -> bool {
        self.unanswered_calls.contains(call_id)
    }

    /// Whether the tool result with this call id has lost its tool call.
    pub(super) fn is_orphaned(&self, call_id: &str) -> bool {
        self.orphaned_results.contains(call_id)
    }

    pub(super) fn has_orphaned_result(&self, message: &Link) -> bool {
        message.results().iter().any(|call| self.is_orphaned(call))
    }

    /// Attaches each record whose parent is missing, or comes later in the file, to the record
    /// before it. That also breaks every loop of parents.
    fn bridge_gaps(&mut self, chain: &mut Chain, main_links: &[LinkId]) {
        let mut previous = None;
        for &link in main_links {
            let has_valid_parent = chain
                .parent_of(link)
                .is_some_and(|parent| parent < link && !chain[parent].is_sidechain);
            if !has_valid_parent && !chain[link].is_compaction() {
                if chain[link].parent.is_some() {
                    self.losses.after_gaps.push(link);
                }
                chain.set_parent(link, previous);
            }
            previous = Some(link);
        }
    }

    /// Selects the records for the repaired copy: all except malformed messages, abandoned
    /// messages, progress records and compactions without a summary. If no message is well formed,
    /// nothing is selected.
    fn select_links(&mut self, chain: &Chain, main_links: &[LinkId]) {
        let last_message = main_links
            .iter()
            .rfind(|&&link| chain[link].is_well_formed_message());
        let Some(&end) = last_message else {
            return;
        };
        let path = ResumePath::ending_at(chain, end);
        let abandoned: HashSet<LinkId> = branches::unsent_messages(chain, &path)
            .into_iter()
            .filter(|unsent| unsent.fault.is_none())
            .map(|unsent| unsent.link)
            .collect();
        for &id in main_links {
            let link = &chain[id];
            let is_undone = self.losses.undone_compactions.binary_search(&id).is_ok();
            if link.is_message() && !link.is_well_formed_message() {
                self.losses.malformed.push(id);
            } else if abandoned.contains(&id) {
                if branches::would_be_missed(link) {
                    self.losses.abandoned.push(id);
                }
            } else if link.kind != RecordType::Progress && !is_undone {
                self.links.push(id);
            }
        }
        // A compaction's summary may have been left out with an abandoned branch.
        let without_summary = compactions_without_summary(chain, &self.links);
        self.links.retain(|link| !without_summary.contains(link));
    }

    fn find_last_compaction(&mut self, chain: &Chain) {
        let Some(&boundary) = self
            .links
            .iter()
            .rfind(|&&link| chain[link].is_compaction())
        else {
            return;
        };
        let original = KeptMessages::find(chain, boundary);
        let mut kept = original.links.clone();
        kept.retain(|link| *link < boundary && self.links.binary_search(link).is_ok());
        if !original.is_complete || kept.len() < original.links.len() {
            self.losses.incomplete_compaction = Some(boundary);
        }
        self.compaction = Some(LastCompaction { boundary, kept });
    }

    /// Finds the tool calls without a result, and the results without a call, among the records
    /// that a resume would send.
    fn pair_calls(&mut self, chain: &Chain) {
        let mut calls = HashSet::new();
        let mut results = HashSet::new();
        for link in self.resumed_links() {
            calls.extend(chain[link].calls().iter().cloned());
            results.extend(chain[link].results().iter().cloned());
        }
        self.unanswered_calls = &calls - &results;
        self.orphaned_results = &results - &calls;
    }

    /// Removes the results whose call is lost from the messages that the last compaction keeps.
    fn stop_keeping_orphaned_results(&mut self, chain: &Chain) {
        let Some(LastCompaction { boundary, mut kept }) = self.compaction.take() else {
            return;
        };
        let count_before = kept.len();
        kept.retain(|&link| !self.has_orphaned_result(&chain[link]));
        if kept.len() < count_before {
            self.losses.incomplete_compaction = Some(boundary);
        }
        self.compaction = Some(LastCompaction { boundary, kept });
        self.pair_calls(chain);
    }

    fn list_unpaired_messages(&mut self, chain: &Chain) {
        let resumed: Vec<LinkId> = self.resumed_links().collect();
        for link in resumed {
            if self.has_orphaned_result(&chain[link]) {
                self.losses.results_without_call.push(link);
            }
            if chain[link]
                .calls()
                .iter()
                .any(|call| self.is_unanswered(call))
            {
                self.losses.calls_without_result.push(link);
            }
        }
    }

    fn resumed_links(&self) -> impl Iterator<Item = LinkId> {
        let links = self.links.iter().copied();
        links.filter(|&link| self.is_resumed(link))
    }
}

/// The compactions among `links` that have no well-formed summary before the next compaction.
fn compactions_without_summary(chain: &Chain, links: &[LinkId]) -> Vec<LinkId> {
    let mut without_summary = Vec::new();
    let mut has_summary = false;
    for &link in links.iter().rev() {
        has_summary |= chain[link].is_summary && chain[link].is_well_formed_message();
        if chain[link].is_compaction() {
            if !has_summary {
                without_summary.push(link);
            }
            has_summary = false;
        }
    }
    without_summary.reverse();
    without_summary
}
