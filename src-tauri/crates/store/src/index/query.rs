//! Finds the sessions that have all of some words.

use std::collections::BTreeSet;

use jiff::Timestamp;
use smoor_core::SessionId;
use sqlx::types::Json;

use super::snippet::Needles;
use super::{SearchIndex, words};
use crate::StoreError;

/// A shorter beginning fits too many words to be of use.
const SHORTEST_PREFIX: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct SearchScope {
    /// `None` for all of them.
    pub sessions: Option<BTreeSet<SessionId>>,
    pub since: Option<Timestamp>,
    /// These go before all that match in the same way.
    pub favoured: BTreeSet<SessionId>,
}

#[derive(Debug, PartialEq)]
pub struct SearchMatch {
    pub session: SessionId,
    /// By turns, text that does not match and text that does.
    pub snippet: Vec<String>,
}

/// A session, and its best passage.
type Best = (String, i64);

impl SearchIndex {
    /// First come the sessions that have the words close together, then those in which the last one
    /// only begins a word, then those that have them far apart. Within each, the best by BM25.
    pub async fn search(
        &mut self,
        text: &str,
        scope: SearchScope,
        limit: usize,
    ) -> Result<Vec<SearchMatch>, StoreError> {
        let words: Vec<&str> = text
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric))
            .collect();
        let Some(last) = words.last() else {
            return Ok(Vec::new());
        };
        let mut terms: Vec<String> = words.iter().map(|word| term(word, "")).collect();
        let mut found = Vec::new();
        self.extend(&mut found, &terms.join(" AND "), &scope, limit)
            .await?;
        if last.chars().count() >= SHORTEST_PREFIX {
            terms[words.len() - 1] = term(last, "*");
            self.extend(&mut found, &terms.join(" AND "), &scope, limit)
                .await?;
        }
        if words.len() > 1 && found.len() < limit {
            let scope = self.narrow(scope, &terms).await?;
            self.extend(&mut found, &terms.join(" OR "), &scope, limit)
                .await?;
        }
        self.with_snippets(found, &Needles::of(&words)).await
    }

    /// Adds sessions that `found` does not have yet, until it has `limit`.
    async fn extend(
        &mut self,
        found: &mut Vec<Best>,
        query: &str,
        scope: &SearchScope,
        limit: usize,
    ) -> sqlx::Result<()> {
        if found.len() >= limit {
            return Ok(());
        }
        let best: Vec<(String, i64, f64)> = sqlx::query_as(
            "SELECT session_id, id, min(rank) FROM texts CROSS JOIN passages ON id = texts.rowid
             WHERE texts MATCH ?1 AND at >= ?2 AND (?3 IS NULL OR session_id IN (SELECT value FROM json_each(?3)))
             GROUP BY session_id HAVING session_id NOT IN (SELECT value FROM json_each(?4))
             ORDER BY session_id NOT IN (SELECT value FROM json_each(?6)), 3, at DESC LIMIT ?5",
        )
        .bind(query)
        .bind(scope.since.map_or(0, Timestamp::as_millisecond))
        .bind(scope.sessions.as_ref().map(Json))
        .bind(Json(Vec::from_iter(found.iter().map(|(session, _)| session))))
        .bind(i64::try_from(limit - found.len()).unwrap_or(i64::MAX))
        .bind(Json(&scope.favoured))
        .fetch_all(&mut self.db)
        .await?;
        found.extend(
            best.into_iter()
                .map(|(session, passage, _)| (session, passage)),
        );
        Ok(())
    }

    async fn with_snippets(
        &mut self,
        found: Vec<Best>,
        needles: &Needles,
    ) -> Result<Vec<SearchMatch>, StoreError> {
        let query = "SELECT key, text FROM json_each(?) CROSS JOIN texts ON texts.rowid = value ORDER BY key";
        let query = sqlx::query_as::<_, (u32, String)>(query)
            .bind(Json(Vec::from_iter(found.iter().map(|(_, id)| id))));
        let to_match = |(rank, text): (u32, String)| SearchMatch {
            session: found[rank as usize].0.as_str().into(),
            snippet: needles.snippet(&text),
        };
        Ok(query
            .fetch_all(&mut self.db)
            .await?
            .into_iter()
            .map(to_match)
            .collect())
    }

    /// To the sessions that have each of `terms` somewhere.
    async fn narrow(
        &mut self,
        mut scope: SearchScope,
        terms: &[String],
    ) -> sqlx::Result<SearchScope> {
        for term in terms {
            let Json(having): Json<BTreeSet<SessionId>> = sqlx::query_scalar(
                "SELECT json_group_array(DISTINCT session_id) FROM texts CROSS JOIN passages ON id = texts.rowid
                 WHERE texts MATCH ? AND at >= ?",
            )
            .bind(term)
            .bind(scope.since.map_or(0, Timestamp::as_millisecond))
            .fetch_one(&mut self.db)
            .await?;
            scope.sessions = Some(
                scope
                    .sessions
                    .map_or_else(|| having.clone(), |so_far| &so_far & &having),
            );
        }
        Ok(scope)
    }
}

/// A word as a quoted phrase, in which nothing is syntax and punctuation only separates.
fn term(word: &str, ending: &str) -> String {
    let (mut whole, mut humps) = (String::new(), String::new());
    words::push_spaced(&mut whole, &word.replace('"', " "));
    if word
        .chars()
        .all(|character| character.is_ascii_alphanumeric())
    {
        words::push_humps(&mut humps, word);
    }
    if humps.is_empty() {
        format!("\"{whole}\"{ending}")
    } else {
        format!("(\"{whole}\"{ending} OR \"{humps}\"{ending})")
    }
}
