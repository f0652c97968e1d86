//! Decides which records the copy holds. It will have them in one line, in the order of the file.

use std::collections::HashSet;

use super::super::branches;
use super::super::chain::{Chain, LinkId};
use super::super::path::Path;
use crate::claude::transcript::Kind;

/// Each list is in the order of the file.
#[derive(Default)]
pub(super) struct Plan {
    pub links: Vec<LinkId>,
    /// Links that had lost what came just before them.
    pub after_gaps: Vec<LinkId>,
    pub malformed: Vec<LinkId>,
    pub abandoned: Vec<LinkId>,
    /// Compactions without a summary. What they had replaced counts again.
    pub undone: Vec<LinkId>,
    /// The last compaction that stands, with what is left of the messages that it kept.
    pub compaction: Option<(LinkId, Vec<LinkId>)>,
    pub has_lost_kept: bool,
    /// Ids of the calls that have no result, and of the results that have no call.
    pub unanswered: HashSet<String>,
    pub unasked: HashSet<String>,
}

impl Plan {
    pub(super) fn of(chain: &mut Chain) -> Self {
        let mut plan = Self::default();
        let main: Vec<LinkId> = (0..chain.links.len())
            .filter(|&link| !chain[link].is_sidechain)
            .collect();
        plan.undone = without_summary(chain, &main);
        plan.undone
            .iter()
            .for_each(|&boundary| chain.links[boundary].compaction = None);
        plan.bridge_gaps(chain, &main);
        let Some(&end) = main
            .iter()
            .rfind(|&&link| chain[link].is_message() && chain[link].content.is_some())
        else {
            return plan;
        };

        chain.pointer = None;
        let path = Path::walk(chain, end);
        let sent = path.sent(chain);
        let left_out = branches::left_out(chain, &path, &sent).into_iter();
        let is_abandoned: HashSet<LinkId> = left_out
            .filter(|(_, fault)| fault.is_none())
            .map(|(link, _)| link)
            .collect();
        for link in main {
            if chain[link].is_message() && chain[link].content.is_none() {
                plan.malformed.push(link);
            } else if is_abandoned.contains(&link) {
                plan.abandoned
                    .extend(branches::would_be_missed(&chain[link]).then_some(link));
            } else if chain[link].kind != Kind::Progress
                && plan.undone.binary_search(&link).is_err()
            {
                plan.links.push(link);
            }
        }
        // A summary can have gone with an abandoned branch.
        let hollow = without_summary(chain, &plan.links);
        plan.links.retain(|link| !hollow.contains(link));
        if let Some(&boundary) = plan
            .links
            .iter()
            .rfind(|&&link| chain[link].compaction.is_some())
        {
            let (kept, is_complete) = Path::kept_by(chain, boundary);
            let is_left =
                |link: &LinkId| *link < boundary && plan.links.binary_search(link).is_ok();
            let left: Vec<LinkId> = kept.iter().copied().filter(is_left).collect();
            plan.has_lost_kept = !is_complete || left.len() < kept.len();
            plan.compaction = Some((boundary, left));
        }
        plan.pair_calls(chain);
        if let Some((_, kept)) = &mut plan.compaction {
            let has_no_call = |link: &mut LinkId| {
                chain[*link]
                    .results()
                    .iter()
                    .any(|call| plan.unasked.contains(call))
            };
            plan.has_lost_kept |= kept.extract_if(.., has_no_call).count() > 0;
            plan.pair_calls(chain);
        }
        plan
    }

    /// Whether a resume of the copy sends this link, as against its being from before a compaction.
    pub(super) fn is_resumed(&self, link: LinkId) -> bool {
        self.compaction
            .as_ref()
            .is_none_or(|(boundary, kept)| link >= *boundary || kept.contains(&link))
    }

    /// A parent that is missing, or that comes later, gives way to the link before. So no loop is left.
    fn bridge_gaps(&mut self, chain: &mut Chain, main: &[LinkId]) {
        for (index, &link) in main.iter().enumerate() {
            let previous = index.checked_sub(1).map(|index| main[index]);
            let is_sound = chain
                .parent_of(link)
                .is_some_and(|parent| parent < link && !chain[parent].is_sidechain);
            if is_sound || chain[link].compaction.is_some() {
                continue;
            }
            self.after_gaps
                .extend(chain[link].parent.is_some().then_some(link));
            chain.set_parent(link, previous);
        }
    }

    fn pair_calls(&mut self, chain: &Chain) {
        let (mut asked, mut answered) = (HashSet::new(), HashSet::new());
        for link in self
            .links
            .iter()
            .filter(|&&link| self.is_resumed(link))
            .map(|&link| &chain[link])
        {
            asked.extend(link.calls().iter().cloned());
            answered.extend(link.results().iter().cloned());
        }
        self.unanswered = &asked - &answered;
        self.unasked = &answered - &asked;
    }
}

/// The compactions among `links` that no summary follows.
fn without_summary(chain: &Chain, links: &[LinkId]) -> Vec<LinkId> {
    let mut has_summary = false;
    let is_hollow = |&id: &LinkId| {
        has_summary |= chain[id].is_summary && chain[id].content.is_some();
        chain[id].compaction.is_some() && !std::mem::take(&mut has_summary)
    };
    let mut hollow: Vec<LinkId> = links.iter().rev().copied().filter(is_hollow).collect();
    hollow.reverse();
    hollow
}
