//! Checks the messages that a resume would not send.
//!
//! Editing an earlier message or rewinding starts a new branch of the transcript's tree of records,
//! and abandons the old branch. Leaving out an abandoned branch is correct. Leaving out any other
//! message is a loss.

use super::chain::{Chain, LinkId};
use super::faults::{Fault, LineFault};
use super::link::Link;
use super::path::ResumePath;
use crate::claude::transcript::RecordType;
use crate::common::notes::{Note, Notes};

/// A message in the transcript that a resume would not send to the model.
pub(super) struct UnsentMessage {
    pub link: LinkId,
    /// Why it is damage that a resume leaves this message out, or `None` if the user abandoned the
    /// message by rewinding.
    pub fault: Option<Fault>,
}

/// A side branch of the transcript's tree of records, which a resume would not follow.
#[derive(Clone, Copy)]
struct Branch {
    /// The oldest record of the side branch.
    top: LinkId,
    /// The first message on the side branch, if the branch has one so far.
    first_message: Option<LinkId>,
}

pub(super) fn check(chain: &Chain, path: &ResumePath, notes: &mut Notes) -> Result<(), LineFault> {
    for UnsentMessage { link, fault } in unsent_messages(chain, path) {
        let message = &chain[link];
        notes.add(Note::CallLeftOut, message.calls().len());
        if would_be_missed(message) {
            if let Some(fault) = fault {
                return Err(fault.at(message.line));
            }
            notes.add(Note::AbandonedMessage, 1);
        }
    }
    Ok(())
}

/// Lists the transcript's messages that a resume would not send to the model, and decides for each
/// whether the user abandoned it by rewinding.
pub(super) fn unsent_messages(chain: &Chain, path: &ResumePath) -> Vec<UnsentMessage> {
    let on_path = || path.messages().iter().map(|&link| &chain[link]);
    let newest_line = on_path().map(|message| message.line).max();
    let newest_time = on_path().map(|message| &message.time).max();
    let branches = find_branches(chain, path);
    let may_have_started_over = may_have_started_over(chain, path);

    // An abandoned branch begins with the prompt that was edited or rewound.
    let is_abandoned = |Branch { top, first_message }: Branch| {
        let begins_with_prompt = first_message.is_some_and(|first| chain[first].is_prompt());
        let forks_from_path = chain
            .parent_of(top)
            .is_some_and(|parent| path.is_sent(parent));
        let is_earlier_start = chain[top].parent.is_none() && may_have_started_over;
        begins_with_prompt && (forks_from_path || is_earlier_start)
    };
    let classify = |link: LinkId| {
        let message = &chain[link];
        let is_older = Some(message.line) < newest_line && Some(&message.time) <= newest_time;
        let fault = if !is_older {
            Some(Fault::NewestDisconnected)
        } else if branches[link].is_some_and(is_abandoned) {
            None
        } else {
            Some(Fault::MessageDisconnected)
        };
        UnsentMessage { link, fault }
    };
    path.current_messages(chain)
        .filter(|&message| !path.is_sent(message))
        .map(classify)
        .collect()
}

/// Whether leaving this message out would lose something. Thinking, Claude Code's notes for the
/// model and its own error messages would not be missed.
pub(super) fn would_be_missed(message: &Link) -> bool {
    let is_reply_text = message.is_from_model() && message.has_text();
    !message.is_meta && (message.kind == RecordType::User || is_reply_text)
}

/// Whether the first record that a resume would load may be a second start of the conversation,
/// which editing the user's very first message creates. If the record was written by a version of
/// Claude Code that marks rewinds, but has no such mark, it has lost its parent instead.
fn may_have_started_over(chain: &Chain, path: &ResumePath) -> bool {
    let root = &chain[path.root()];
    let first_message = path.messages().first();
    let begins_with_prompt = first_message.is_some_and(|&first| chain[first].is_prompt());
    let has_rewind_mark = path.links().iter().any(|&link| chain[link].follows_rewind);
    root.parent.is_none() && begins_with_prompt && (root.predates_rewind_marks || has_rewind_mark)
}

/// Finds the side branch that each of the transcript's records is on. A record that a resume sends,
/// or that a compaction replaced, is on no side branch.
fn find_branches(chain: &Chain, path: &ResumePath) -> Vec<Option<Branch>> {
    let mut branches: Vec<Option<Branch>> = vec![None; chain.ids().len()];
    for link in chain.ids() {
        if path.is_sent(link) || chain[link].line < path.compaction_line() {
            continue;
        }
        let parents_branch = chain.parent_of(link).and_then(|parent| branches[parent]);
        let mut branch = parents_branch.unwrap_or(Branch {
            top: link,
            first_message: None,
        });
        if branch.first_message.is_none() && chain[link].is_well_formed_message() {
            branch.first_message = Some(link);
        }
        branches[link] = Some(branch);
    }
    branches
}
