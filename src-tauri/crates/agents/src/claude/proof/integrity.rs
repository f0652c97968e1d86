//! Checks that the chain of records which a resume would load is unbroken, and that its messages
//! are intact.

use super::chain::Chain;
use super::faults::{Fault, LineFault};
use super::path::ResumePath;
use crate::common::notes::{Note, Notes};

pub(super) fn check(chain: &Chain, path: &ResumePath, notes: &mut Notes) -> Result<(), LineFault> {
    check_root(chain, path, notes)?;
    check_leaf_pointer(chain)?;
    check_compaction(chain, path)?;
    check_messages(chain, path)?;
    check_unreadable_lines(chain, path, notes)
}

/// Checks that following the records' parents leads to a real start of the conversation, rather
/// than to a gap or a loop.
fn check_root(chain: &Chain, path: &ResumePath, notes: &mut Notes) -> Result<(), LineFault> {
    let root = &chain[path.root()];
    if root.is_compaction() || root.parent.is_none() {
        return Ok(());
    }
    if path.continues_older_session(chain) {
        notes.add(Note::ContinuesOlderSession, 1);
        return Ok(());
    }
    if chain.parent_of(path.root()).is_some() {
        return Err(Fault::ChainLoops.at(root.line));
    }
    // If a line just before the gap is unreadable, that line held the missing parent.
    let previous_link = path.root().checked_sub(1);
    let gap = previous_link.map_or(0, |link| chain[link].line)..root.line;
    let mut unreadable = chain.unreadable_lines().iter().map(|line| line.number);
    let lost_line = unreadable.find(|number| gap.contains(number));
    Err(Fault::ChainBroken.at(lost_line.unwrap_or(root.line)))
}

/// Checks that the record which the transcript marks for a resume is in the file.
fn check_leaf_pointer(chain: &Chain) -> Result<(), LineFault> {
    match chain.leaf_pointer() {
        Some(pointer) if chain.find(&pointer.leaf).is_none() => {
            Err(Fault::EndMissing.at(pointer.line))
        }
        _ => Ok(()),
    }
}

/// Checks that the last compaction still has its summary and every message that it kept.
fn check_compaction(chain: &Chain, path: &ResumePath) -> Result<(), LineFault> {
    let line = path.compaction_line();
    if line > 0 && !path.links().iter().any(|&link| chain[link].is_summary) {
        return Err(Fault::SummaryMissing.at(line));
    }
    if !path.has_all_kept_messages() {
        return Err(Fault::KeptMessageMissing.at(line));
    }
    Ok(())
}

/// Checks that a resume would load at least one message, and that every message which no compaction
/// has replaced is well formed.
fn check_messages(chain: &Chain, path: &ResumePath) -> Result<(), LineFault> {
    if path.messages().is_empty() {
        return Err(Fault::NoMessageOnPath.at(chain[path.root()].line));
    }
    let on_path = path.messages().iter().copied();
    for message in path.current_messages(chain).chain(on_path) {
        if !chain[message].is_well_formed_message() {
            return Err(Fault::MalformedMessage.at(chain[message].line));
        }
    }
    Ok(())
}

/// Checks the transcript's unreadable lines for the two kinds of loss that leave no gap between
/// records and their parents, and that the other checks would therefore miss.
fn check_unreadable_lines(
    chain: &Chain,
    path: &ResumePath,
    notes: &mut Notes,
) -> Result<(), LineFault> {
    let has_call = |call: &String| chain.ids().any(|link| chain[link].calls().contains(call));
    for line in chain.unreadable_lines() {
        // The last link has no child that would show it to be missing.
        if line.may_be_link && line.number >= chain.last_link_line() {
            return Err(Fault::LastMessageIncomplete.at(line.number));
        }
        if line.number < path.compaction_line() {
            continue;
        }
        // A parallel call and its result are off the path, so both can be lost together.
        if line
            .answered_call
            .as_ref()
            .is_some_and(|call| !has_call(call))
        {
            return Err(Fault::ResultWithoutCall.at(line.number));
        }
        notes.add(Note::UnreadableLine, 1);
    }
    Ok(())
}
