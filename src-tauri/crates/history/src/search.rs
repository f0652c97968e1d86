//! Turns matches in the index into hits on cards.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use smoor_api::{Hit, SearchRequest, SnippetPart};
use smoor_core::SessionId;
use smoor_core::session::{Facts, SessionRecord, UNTITLED};
use smoor_store::{SearchIndex, SearchMatch, SearchScope, StoreError};

use crate::History;
use crate::books::Books;

/// By session, a folder that the user has chosen and that the session's transcript does not show yet.
type PendingMoves = HashMap<SessionId, PathBuf>;

impl History {
    /// In what has been indexed so far. A session whose title has all the words comes first.
    /// If it meets damage, the next deep pass rebuilds the index.
    pub async fn query(
        &self,
        request: &SearchRequest,
        since: Option<Timestamp>,
    ) -> Result<Vec<Hit>, StoreError> {
        let limit = request.limit.unwrap_or(SearchRequest::DEFAULT_LIMIT);
        let records = self.store.records().await?;
        let moves = self.books().pending_moves(records);
        let sessions = self.books().in_scope(request, &moves);
        let titled = self.books().titled(&request.text, sessions.as_ref(), since);
        let found = self
            .matches(
                &request.text,
                SearchScope {
                    sessions,
                    since,
                    favoured: titled.clone(),
                },
                limit,
            )
            .await?;

        // A name that the user gave is in no transcript, and so has no snippet.
        let (first, rest): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|it| titled.contains(&it.session));
        let named = titled.into_iter().map(|session| SearchMatch {
            session,
            snippet: Vec::new(),
        });
        let found = first.into_iter().chain(named).chain(rest);
        let (books, mut seen) = (self.books(), HashSet::new());
        Ok(found
            .filter_map(|it| books.hit(it))
            .filter(|hit| seen.insert(hit.id.clone()))
            .take(limit)
            .collect())
    }

    async fn matches(
        &self,
        text: &str,
        scope: SearchScope,
        limit: usize,
    ) -> Result<Vec<SearchMatch>, StoreError> {
        let in_use = self.index_file.in_use.clone().read_owned().await;
        let note = |error: &StoreError| {
            _ = self
                .index_file
                .is_damaged
                .fetch_or(error.is_damage(), Ordering::SeqCst)
        };
        let mut index = SearchIndex::open(&self.paths.search_index())
            .await
            .inspect_err(note)?;
        let found = index.search(text, scope, limit).await.inspect_err(note);
        tokio::spawn(async move {
            index.close().await;
            drop(in_use);
        });
        found
    }
}

/// A test for being in `project` or under it.
pub fn in_project(project: &Path) -> impl Fn(&Path) -> bool + use<> {
    // Agents record real paths, but a folder that is gone can only be named as it was.
    let names = [
        project
            .canonicalize()
            .unwrap_or_else(|_| project.to_owned()),
        project.to_owned(),
    ];
    move |folder| names.iter().any(|name| folder.starts_with(name))
}

impl Books {
    /// After `restore --cwd`, a transcript may name the new folder only from the next message on.
    fn pending_moves(&self, records: Vec<SessionRecord>) -> PendingMoves {
        let pending = |record: SessionRecord| {
            let (facts, folder) = (self.facts_of(&record.id)?, record.folder?);
            let at = record.inactive_state.at();
            (!facts.folder_history.contains(&folder) && facts.moved_at() <= Some(at))
                .then_some((record.id, folder))
        };
        records.into_iter().filter_map(pending).collect()
    }

    /// `None` for all of them.
    fn in_scope(
        &self,
        SearchRequest { agent, project, .. }: &SearchRequest,
        moves: &PendingMoves,
    ) -> Option<BTreeSet<SessionId>> {
        let in_project = project.as_deref().map(in_project);
        let is_in = |id: &&SessionId| {
            let card = self.card_of(id);
            let (own, facts) = &self.facts[card];
            let folder = moves.get(card).or(facts.folder.as_ref());
            agent.as_ref().is_none_or(|agent| agent == own)
                && in_project
                    .as_ref()
                    .is_none_or(|test| folder.is_some_and(|folder| test(folder)))
        };
        (agent.is_some() || project.is_some())
            .then(|| self.facts.keys().filter(is_in).cloned().collect())
    }

    fn titled(
        &self,
        text: &str,
        scope: Option<&BTreeSet<SessionId>>,
        since: Option<Timestamp>,
    ) -> BTreeSet<SessionId> {
        let text = text.to_lowercase();
        let wanted: Vec<&str> = words(&text).collect();
        let fits = |id: &SessionId, facts: &Facts| {
            let title = self.title_of(id).unwrap_or_default().to_lowercase();
            let has = |word: &&str| words(&title).any(|own| own == *word);
            facts.has_card() && facts.last_activity >= since && wanted.iter().all(has)
        };
        let candidates = self
            .facts
            .iter()
            .filter(|(id, _)| !wanted.is_empty() && scope.is_none_or(|it| it.contains(id)));
        candidates
            .filter(|(id, (_, facts))| fits(id, facts))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn hit(&self, SearchMatch { session, snippet }: SearchMatch) -> Option<Hit> {
        let id = self.card_of(&session);
        let (agent, facts) = self
            .facts
            .get(id)
            .filter(|(_, facts)| !facts.is_forgotten)?;
        let parts = snippet
            .iter()
            .enumerate()
            .filter(|(_, text)| !text.is_empty());
        Some(Hit {
            id: id.clone(),
            agent: agent.clone(),
            title: self.title_of(id).unwrap_or(UNTITLED).to_owned(),
            cwd: facts.folder.clone(),
            last_activity: facts.last_activity,
            parts: parts
                .map(|(index, text)| SnippetPart {
                    text: text.clone(),
                    matches: index % 2 == 1,
                })
                .collect(),
            snippet: snippet.concat(),
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}
