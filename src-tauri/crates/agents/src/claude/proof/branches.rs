//! Messages that a resume would not send are fine only if the user walked away from them.

use super::chain::{Chain, Link, LinkId};
use super::faults::{Fault, Flaw};
use super::path::Path;
use crate::claude::transcript::Kind;
use crate::common::notes::{Note, Notes};

/// The part of the tree off the path that a link lies in.
#[derive(Clone, Copy)]
struct Branch {
    top: LinkId,
    first_message: Option<LinkId>,
}

pub(super) fn check(
    chain: &Chain,
    path: &Path,
    sent: &[bool],
    notes: &mut Notes,
) -> Result<(), Flaw> {
    for (id, fault) in left_out(chain, path, sent) {
        let message = &chain[id];
        notes.add(Note::CallLeftOut, message.calls().len());
        if would_be_missed(message) {
            fault.map_or(Ok(()), |fault| Err(fault.at(message.line)))?;
            notes.add(Note::AbandonedMessage, 1);
        }
    }
    Ok(())
}

/// The messages that are not sent, each with a fault unless it was abandoned.
pub(super) fn left_out(chain: &Chain, path: &Path, sent: &[bool]) -> Vec<(LinkId, Option<Fault>)> {
    let newest_line = path.talk.iter().map(|&link| chain[link].line).max();
    let newest_time = path.talk.iter().map(|&link| &chain[link].time).max();
    let branches = branches(chain, path, sent);
    let may_have_started_over = may_have_started_over(chain, path);
    let fault = |id: LinkId| {
        let is_older = Some(chain[id].line) < newest_line && Some(&chain[id].time) <= newest_time;
        let is_abandoned = branches[id].is_some_and(|Branch { top, first_message }| {
            let forks_from_path = chain.parent_of(top).is_some_and(|parent| sent[parent]);
            let is_earlier_start = chain[top].parent.is_none() && may_have_started_over;
            first_message.is_some_and(|first| chain[first].is_prompt())
                && (forks_from_path || is_earlier_start)
        });
        if is_older {
            (!is_abandoned).then_some(Fault::MessageLeftOut)
        } else {
            Some(Fault::NewestLeftOut)
        }
    };
    path.messages(chain)
        .filter(|&message| !sent[message])
        .map(|message| (message, fault(message)))
        .collect()
}

/// Thinking, meta notes and Claude Code's own error lines are no loss.
pub(super) fn would_be_missed(message: &Link) -> bool {
    !message.is_meta
        && (message.kind == Kind::User || (message.is_from_model() && message.has_text()))
}

/// Editing the very first prompt gives the file a second start. Versions that mark a rewind must
/// have marked this one; otherwise the second start is a lost parent.
fn may_have_started_over(chain: &Chain, path: &Path) -> bool {
    let root = &chain[path.root];
    root.parent.is_none()
        && path
            .talk
            .first()
            .is_some_and(|&first| chain[first].is_prompt())
        && (root.predates_rewind_marks || path.links.iter().any(|&link| chain[link].follows_rewind))
}

fn branches(chain: &Chain, path: &Path, sent: &[bool]) -> Vec<Option<Branch>> {
    let mut branches: Vec<Option<Branch>> = vec![None; chain.links.len()];
    for (id, link) in chain
        .links
        .iter()
        .enumerate()
        .filter(|(id, link)| !sent[*id] && link.line >= path.since_line)
    {
        let above = chain.parent_of(id).and_then(|parent| branches[parent]);
        let Branch { top, first_message } = above.unwrap_or(Branch {
            top: id,
            first_message: None,
        });
        branches[id] = Some(Branch {
            top,
            first_message: first_message.or(link.content.is_some().then_some(id)),
        });
    }
    branches
}
