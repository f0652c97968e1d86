//! Selects sessions for a search by their agent, their project and their title.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use smoor_api::SearchRequest;
use smoor_core::SessionId;
use smoor_core::project::ProjectScope;
use smoor_core::session::SessionRecord;

use crate::state::ScanState;

/// Returns the sessions that the request's agent and project filters allow, with their subagents.
/// Returns `None` if the request has neither filter.
pub(super) fn sessions_in_scope(
    state: &ScanState,
    request: &SearchRequest,
    projects: &ProjectScope,
    records: Vec<SessionRecord>,
) -> Option<BTreeSet<SessionId>> {
    if request.agent.is_none() && !projects.is_filtered() {
        return None;
    }
    let new_folders = unrecorded_moves(state, records);
    let is_in_scope = |id: &&SessionId| {
        let root = state.root_of(id);
        let folder = new_folders
            .get(root)
            .or_else(|| state.facts_of(root)?.folder.as_ref());
        let matches_agent =
            request.agent.is_none() || request.agent.as_ref() == state.agent_of(root);
        matches_agent && projects.includes(folder.map(PathBuf::as_path))
    };
    let ids = state.sessions().map(|(id, _)| id);
    Some(ids.filter(is_in_scope).cloned().collect())
}

/// Returns the sessions on the board whose titles contain every word of `query`.
pub(super) fn sessions_with_title(
    state: &ScanState,
    query: &str,
    scope: Option<&BTreeSet<SessionId>>,
    since: Option<Timestamp>,
) -> BTreeSet<SessionId> {
    let query = query.to_lowercase();
    let query_words: Vec<&str> = words(&query).collect();
    if query_words.is_empty() {
        return BTreeSet::new();
    }
    let title_matches = |id: &SessionId| {
        let title = state.title_of(id).unwrap_or_default().to_lowercase();
        query_words
            .iter()
            .all(|wanted| words(&title).any(|word| word == *wanted))
    };
    state
        .sessions()
        .filter(|(id, _)| scope.is_none_or(|scope| scope.contains(id)))
        .filter(|(id, facts)| facts.has_card() && facts.last_activity >= since && title_matches(id))
        .map(|(id, _)| id.clone())
        .collect()
}

/// Returns the folders that the user has moved sessions to, where the transcripts do not show the
/// move yet. A transcript may name its new folder only from the next message on.
fn unrecorded_moves(state: &ScanState, records: Vec<SessionRecord>) -> HashMap<SessionId, PathBuf> {
    let unrecorded_move = |record: SessionRecord| {
        let facts = state.facts_of(&record.id)?;
        let folder = record.folder?;
        let has_moved_since = facts.moved_at() > Some(record.inactive_state.at());
        let is_unrecorded = !facts.folder_history.contains(&folder) && !has_moved_since;
        is_unrecorded.then_some((record.id, folder))
    };
    records.into_iter().filter_map(unrecorded_move).collect()
}

/// Whether `title` has the words of `query` in a row.
pub(super) fn has_phrase(title: &str, query: &str) -> bool {
    let spaced = |text: &str| {
        format!(
            " {} ",
            words(&text.to_lowercase()).collect::<Vec<_>>().join(" ")
        )
    };
    spaced(title).contains(&spaced(query))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}
