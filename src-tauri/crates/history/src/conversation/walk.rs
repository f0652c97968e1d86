//! Visits every entry of a conversation and of its subagents' conversations.

use std::collections::{HashMap, HashSet};

use smoor_api::EntryPosition;
use smoor_core::Refusal;
use smoor_core::conversation::{CallKind, Detail, Entry};

use super::text::ConversationText;
use crate::vault::VaultCopies;

/// Whose conversation an entry belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Speaker {
    Session,
    Subagent,
}

/// Calls `visit` once for each entry, with the place where the conversation view shows the entry.
/// The view shows a tool's result, and all entries of a subagent, at the call that caused them.
pub(super) fn walk(
    text: &ConversationText,
    copies: &VaultCopies,
    mut visit: impl FnMut(&EntryPosition, Speaker, Entry),
) -> Result<(), Refusal> {
    let mut seen_ids = HashSet::new();
    // Both maps are keyed by the id of a tool call.
    let mut call_places: HashMap<String, EntryPosition> = HashMap::new();
    let mut subagents: HashMap<String, (EntryPosition, String)> = HashMap::new();
    let walked = text.for_each_entry(|offset, entry| {
        let mut place = EntryPosition {
            offset,
            entry: entry.id.clone(),
        };
        match &entry.detail {
            Some(Detail::Call(call)) => {
                call_places.insert(call.call.clone(), place.clone());
                // A subagent goes by its call's id until the call's outcome gives its name.
                if call.kind == CallKind::Subagent {
                    subagents.insert(call.call.clone(), (place.clone(), call.call.clone()));
                }
            }
            Some(Detail::Outcome(outcome)) => {
                let Some(call_place) = call_places.get(&outcome.call) else {
                    return;
                };
                place = call_place.clone();
                if let Some(name) = &outcome.subagent {
                    subagents.insert(outcome.call.clone(), (place.clone(), name.clone()));
                }
            }
            _ => {}
        }
        if seen_ids.insert(entry.id.clone()) {
            visit(&place, Speaker::Session, entry);
        }
    });
    walked.map_err(|error| text.lineage().explain(error))?;

    // A subagent whose file is missing or unreadable is skipped. Opening it shows the error.
    for (place, name) in subagents.into_values() {
        if let Ok(subagent) = text.subagent(&name, copies) {
            subagent
                .for_each_entry(|_, entry| visit(&place, Speaker::Subagent, entry))
                .ok();
        }
    }
    Ok(())
}
