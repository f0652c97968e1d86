//! Full-text search over all sessions.
//!
//! The [`IndexWorker`] keeps the search index up to date. [`Search`] queries the index, and turns
//! its matches into hits on top-level sessions. The index is only a cache: if it is damaged, the
//! worker deletes and rebuilds it.

mod filters;
mod index_file;
mod worker;

use std::collections::HashSet;

use jiff::Timestamp;
use smoor_api::{Hit, SearchRequest, SnippetPart};
use smoor_core::project::ProjectScope;
use smoor_core::session::UNTITLED;
use smoor_store::{SearchMatch, SearchScope, Store, StoreError};

use self::filters::{sessions_in_scope, sessions_with_title};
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

    /// Searches what has been indexed so far. Sessions whose titles have all of the words come
    /// first. If the index turns out to be damaged, the next deep pass rebuilds it.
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
        let matches = self.index_file.search(&request.text, scope, limit).await?;

        let (in_title_and_text, in_text): (Vec<_>, Vec<_>) = matches
            .into_iter()
            .partition(|found| titled.contains(&found.session));
        // A name that the user gave is in no transcript, so its match has no snippet.
        let in_title = titled.into_iter().map(|session| SearchMatch {
            session,
            snippet: Vec::new(),
        });
        let ranked = in_title_and_text.into_iter().chain(in_title).chain(in_text);

        let state = self.state.lock();
        let mut seen = HashSet::new();
        Ok(ranked
            .filter_map(|found| to_hit(&state, projects, found))
            .filter(|hit| seen.insert(hit.id.clone()))
            .take(limit)
            .collect())
    }
}

/// Turns a match into a hit on its top-level session, unless that session is unknown or forgotten.
fn to_hit(
    state: &ScanState,
    projects: &ProjectScope,
    SearchMatch { session, snippet }: SearchMatch,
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
    })
}
