//! Checks that tool calls and their results are paired. On a resume, Claude Code silently drops a
//! call that has no result and a result that has no call.

use std::collections::HashSet;

use super::chain::{Chain, LinkId};
use super::faults::{Fault, LineFault};
use super::link::Link;
use super::path::ResumePath;
use crate::common::notes::{Note, Notes};

/// Checks that every tool result has its call, and that a call lacks its result only if the call
/// was interrupted.
pub(super) fn check(chain: &Chain, path: &ResumePath, notes: &mut Notes) -> Result<(), LineFault> {
    let sent: Vec<LinkId> = path
        .current_messages(chain)
        .filter(|&message| path.is_sent(message))
        .collect();
    check_results_have_calls(chain, path, &sent)?;

    let answered_calls: HashSet<&String> = sent
        .iter()
        .flat_map(|&message| chain[message].results())
        .collect();
    let count_unanswered = |message: LinkId| {
        let calls = chain[message].calls().iter();
        calls.filter(|call| !answered_calls.contains(call)).count()
    };
    let mut with_unanswered_calls = sent;
    with_unanswered_calls.retain(|&message| count_unanswered(message) > 0);
    check_calls_were_interrupted(chain, path, &with_unanswered_calls)?;

    for message in with_unanswered_calls {
        // Except at the end of the conversation, Claude Code drops the call's whole record, along
        // with any text in it.
        if chain[message].has_text() && path.messages().last() != Some(&message) {
            return Err(Fault::TextDroppedWithCall.at(chain[message].line));
        }
        notes.add(Note::InterruptedCall, count_unanswered(message));
    }
    Ok(())
}

fn check_results_have_calls(
    chain: &Chain,
    path: &ResumePath,
    sent: &[LinkId],
) -> Result<(), LineFault> {
    let mut calls: HashSet<&String> = sent
        .iter()
        .flat_map(|&message| chain[message].calls())
        .collect();
    // A continued session may begin with the results of calls that are in the older session's file.
    if path.continues_older_session(chain)
        && let Some(&first) = path.messages().first()
    {
        calls.extend(chain[first].results());
    }
    for message in sent.iter().map(|&message| &chain[message]) {
        if message.results().iter().any(|call| !calls.contains(call)) {
            return Err(Fault::ResultWithoutCall.at(message.line));
        }
    }
    Ok(())
}

/// Checks that each tool call without a result was really interrupted. If the model responded again
/// after the call, with no user message in between, then the model had the result, and the result
/// has been lost.
fn check_calls_were_interrupted(
    chain: &Chain,
    path: &ResumePath,
    with_unanswered_calls: &[LinkId],
) -> Result<(), LineFault> {
    let unanswered_replies: HashSet<&str> = with_unanswered_calls
        .iter()
        .filter_map(|&message| chain[message].reply_id())
        .collect();
    let mut awaiting_result: Option<&Link> = None;
    for message in path.messages().iter().map(|&link| &chain[link]) {
        if message.is_prompt() {
            awaiting_result = None;
        } else if message.is_from_model() {
            let reply_id = message.reply_id();
            if let Some(call) = awaiting_result
                && call.reply_id() != reply_id
            {
                return Err(Fault::ResultMissing.at(call.line));
            }
            let is_unanswered = reply_id.is_some_and(|id| unanswered_replies.contains(id));
            awaiting_result = is_unanswered.then_some(message);
        }
    }
    Ok(())
}
