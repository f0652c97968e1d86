//! Visits every entry of a conversation and of its subagents' conversations.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;

use smoor_api::EntryPosition;
use smoor_core::Refusal;
use smoor_core::conversation::{CallKind, Detail, Entry};

use super::text::ConversationText;
use crate::vault::VaultCopies;

/// A subagent that a conversation started.
struct Subagent {
    name: String,
    /// Where the call that started the subagent is: the calls that started any enclosing subagents,
    /// outermost first, and then that call.
    route: Vec<EntryPosition>,
}

/// Calls `visit` once for each entry, with the *route* to the row in which the conversation view
/// shows the entry. A route lists the calls that started the enclosing subagents, outermost first,
/// and ends with the row itself. A tool's result is shown in the row of its call.
pub(super) fn walk(
    text: &ConversationText,
    copies: &VaultCopies,
    mut visit: impl FnMut(&[EntryPosition], Entry),
) -> Result<(), Refusal> {
    let subagents = walk_one(text, &[], &mut visit);
    let mut pending = VecDeque::from(subagents.map_err(|error| text.lineage().explain(error))?);
    let mut visited = HashSet::new();
    while let Some(Subagent { name, route }) = pending.pop_front() {
        // A subagent whose file is missing or unreadable is skipped. Opening it shows the error.
        if let Ok(subagent) = text.subagent(&name, copies)
            && visited.insert(name)
        {
            pending.extend(walk_one(&subagent, &route, &mut visit).unwrap_or_default());
        }
    }
    Ok(())
}

/// Visits the entries of one conversation without descending into its subagents, and returns those
/// subagents. `outer_route` lists the calls that lead to this conversation.
fn walk_one(
    text: &ConversationText,
    outer_route: &[EntryPosition],
    visit: &mut impl FnMut(&[EntryPosition], Entry),
) -> io::Result<Vec<Subagent>> {
    let mut seen_ids = HashSet::new();
    // Both maps are keyed by the id of a tool call.
    let mut call_places: HashMap<String, EntryPosition> = HashMap::new();
    let mut subagent_names: HashMap<String, String> = HashMap::new();
    text.for_each_entry(|offset, entry| {
        if !seen_ids.insert(entry.id.clone()) {
            return;
        }
        let mut place = EntryPosition {
            offset,
            entry: entry.id.clone(),
        };
        match &entry.detail {
            Some(Detail::Call(call)) => {
                call_places.insert(call.call.clone(), place.clone());
                // A subagent goes by its call's id until the call's outcome gives its name.
                if call.kind == CallKind::Subagent {
                    subagent_names.insert(call.call.clone(), call.call.clone());
                }
            }
            Some(Detail::Outcome(outcome)) => {
                let Some(call_place) = call_places.get(&outcome.call) else {
                    return;
                };
                place = call_place.clone();
                if let Some(name) = &outcome.subagent {
                    subagent_names.insert(outcome.call.clone(), name.clone());
                }
            }
            _ => {}
        }
        visit(&[outer_route, &[place]].concat(), entry);
    })?;

    let mut subagents: Vec<Subagent> = subagent_names
        .into_iter()
        .filter_map(|(call, name)| {
            let route = [outer_route, &[call_places.remove(&call)?]].concat();
            Some(Subagent { name, route })
        })
        .collect();
    subagents.sort_by_key(|subagent| subagent.route.last().map(|place| place.offset));
    Ok(subagents)
}
