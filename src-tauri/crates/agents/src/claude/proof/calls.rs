//! Claude Code drops a tool call or a result that has lost its other half.

use std::collections::HashSet;

use super::chain::{Chain, Link, LinkId};
use super::faults::{Fault, Flaw};
use super::path::Path;
use crate::common::notes::{Note, Notes};

pub(super) fn check(
    chain: &Chain,
    path: &Path,
    sent: &[bool],
    notes: &mut Notes,
) -> Result<(), Flaw> {
    let messages: Vec<LinkId> = path
        .messages(chain)
        .filter(|&message| sent[message])
        .collect();
    results_have_calls(chain, path, &messages)?;

    let answered: HashSet<&String> = messages
        .iter()
        .flat_map(|&message| chain[message].results())
        .collect();
    let open_calls = |link: &Link| {
        link.calls()
            .iter()
            .filter(|call| !answered.contains(call))
            .count()
    };
    let unanswered: Vec<LinkId> = messages
        .into_iter()
        .filter(|&message| open_calls(&chain[message]) > 0)
        .collect();
    model_did_not_go_on(chain, path, &unanswered)?;
    for id in unanswered {
        // In mid-conversation the whole line goes, with any text that shares it.
        let loses_text = chain[id].has_text() && path.talk.last() != Some(&id);
        Fault::TextDroppedWithCall.unless(!loses_text, chain[id].line)?;
        notes.add(Note::InterruptedCall, open_calls(&chain[id]));
    }
    Ok(())
}

fn results_have_calls(chain: &Chain, path: &Path, messages: &[LinkId]) -> Result<(), Flaw> {
    let mut calls: HashSet<&String> = messages
        .iter()
        .flat_map(|&message| chain[message].calls())
        .collect();
    if let Some(&opening) = path
        .talk
        .first()
        .filter(|_| path.continues_older_session(chain))
    {
        calls.extend(chain[opening].results());
    }
    messages
        .iter()
        .map(|&message| &chain[message])
        .try_for_each(|message| {
            Fault::ResultWithoutCall.unless(
                message.results().iter().all(|call| calls.contains(call)),
                message.line,
            )
        })
}

/// If the model replied again with no prompt in between, it had the result, so the result was lost.
fn model_did_not_go_on(chain: &Chain, path: &Path, unanswered: &[LinkId]) -> Result<(), Flaw> {
    let replies: HashSet<&str> = unanswered
        .iter()
        .filter_map(|&message| chain[message].reply_id())
        .collect();
    let mut waiting: Option<&Link> = None;
    for message in path.talk.iter().map(|&link| &chain[link]) {
        if message.is_prompt() {
            waiting = None;
        } else if message.is_from_model() {
            if let Some(call) = waiting {
                Fault::ResultMissing.unless(call.reply_id() == message.reply_id(), call.line)?;
            }
            waiting = message
                .reply_id()
                .is_some_and(|id| replies.contains(id))
                .then_some(message);
        }
    }
    Ok(())
}
