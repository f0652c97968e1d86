//! Full-text search over all sessions.
//!
//! The [`IndexWorker`] keeps the search index up to date. [`Search`] queries the index, and turns
//! its matches into hits on top-level sessions. The index is only a cache: if it is damaged, the
//! worker deletes and rebuilds it.

mod filters;
mod index_file;
mod worker;

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use smoor_api::{Hit, HitPlace, SearchRequest, SnippetPart};
use smoor_core::project::ProjectScope;
use smoor_core::session::UNTITLED;
use smoor_store::{SearchMatch, SearchScope, Store, StoreError};

use self::filters::{has_phrase, sessions_in_scope, sessions_with_title};
pub(crate) use self::index_file::IndexFile;
pub(crate) use self::worker::IndexWorker;
use crate::state::{ScanState, SharedScanState};

/// Searches the text of all sessions.
#[derive(Debug, Clone)]
pub struct Search {
    store: Store,
    state: SharedScanState,
    index_file: IndexFile,
}

impl Search {
    pub(crate) fn new(store: &Store, state: &SharedScanState, index_file: &IndexFile) -> Self {
        Self {
            store: store.clone(),
            state: state.clone(),
            index_file: index_file.clone(),
        }
    }

    /// Searches what has been indexed so far. The sessions with the exact phrase in their title
    /// come first, then those with the phrase in their text, and then those with all of the words
    /// in their title. If the index turns out to be damaged, its next update rebuilds it.
    pub async fn query(
        &self,
        request: &SearchRequest,
        since: Option<Timestamp>,
        projects: &ProjectScope,
    ) -> Result<Vec<Hit>, StoreError> {
        let limit = request.limit.unwrap_or(SearchRequest::DEFAULT_LIMIT);
        let records = self.store.records().await?;
        let sessions = sessions_in_scope(&self.state.lock(), request, projects, records);
        let titled =
            sessions_with_title(&self.state.lock(), &request.text, sessions.as_ref(), since);
        let scope = SearchScope {
            sessions,
            since,
            favoured: titled.clone(),
        };
        let mut matches = self.index_file.search(&request.text, scope, limit).await?;

        // A name that the user gave is in no transcript, so its match has no snippet.
        matches.extend(titled.iter().map(|session| SearchMatch {
            session: session.clone(),
            snippet: Vec::new(),
            place: None,
            has_phrase: false,
        }));
        let state = self.state.lock();
        matches.sort_by_cached_key(|found| {
            let is_titled = titled.contains(&found.session);
            let title = state.title_of(&found.session).unwrap_or_default();
            let title_has_phrase = is_titled && has_phrase(title, &request.text);
            Reverse((title_has_phrase, found.has_phrase, is_titled))
        });

        let mut seen = HashSet::new();
        Ok(matches
            .into_iter()
            .filter_map(|found| to_hit(&state, projects, found))
            .filter(|hit| seen.insert(hit.id.clone()))
            .take(limit)
            .collect())
    }
}

/// Turns a match in the search index into a search result. A match in a subagent counts for its
/// top-level session. Returns `None` if that session is unknown or forgotten.
fn to_hit(
    state: &ScanState,
    projects: &ProjectScope,
    SearchMatch {
        session,
        snippet,
        place,
        ..
    }: SearchMatch,
) -> Option<Hit> {
    let id = state.root_of(&session);
    let facts = state.facts_of(id).filter(|facts| !facts.is_forgotten)?;
    // The pieces of a snippet alternate between context and matching text.
    let parts = snippet
        .iter()
        .enumerate()
        .filter(|(_, text)| !text.is_empty())
        .map(|(index, text)| SnippetPart {
            text: text.clone(),
            matches: index % 2 == 1,
        });
    let project = facts
        .folder
        .as_deref()
        .map(|folder| projects.project_of(folder));
    Some(Hit {
        id: id.clone(),
        agent: state.agent_of(id)?.clone(),
        title: state.title_of(id).unwrap_or(UNTITLED).to_owned(),
        cwd: facts.folder.clone(),
        project: project.as_ref().map(|project| project.path.clone()),
        project_name: project.map(|project| project.name.clone()),
        last_activity: facts.last_activity,
        parts: parts.collect(),
        snippet: snippet.concat(),
        place: place.map(|place| HitPlace {
            fingerprint: place.fingerprint,
            text: place.text,
            occurrence: place.occurrence,
        }),
    })
}
