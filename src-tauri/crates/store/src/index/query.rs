//! Finds the sessions that have all of some words.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use smoor_core::SessionId;
use sqlx::types::Json;

use super::{Index, words};
use crate::StoreError;

const MATCH_BEGINS: char = '\u{2}';
const MATCH_ENDS: char = '\u{3}';
/// A shorter beginning fits too many words to be of use.
const SHORTEST_PREFIX: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// `None` for all of them.
    pub sessions: Option<BTreeSet<SessionId>>,
    pub since: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub struct Match {
    pub session: SessionId,
    /// By turns, text that does not match and text that does.
    pub snippet: Vec<String>,
}

impl Index {
    /// First come the sessions that have the words close together, then those in which the last one
    /// only begins a word, then those that have them far apart. Within each, the best by BM25.
    pub async fn search(&mut self, text: &str, scope: Scope, limit: usize) -> Result<Vec<Match>, StoreError> {
        let words: Vec<&str> = text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).collect();
        let Some(last) = words.last() else { return Ok(Vec::new()) };
        let mut terms: Vec<String> = words.iter().map(|word| term(word, "")).collect();
        let mut found = Vec::new();
        self.extend(&mut found, &terms.join(" AND "), &scope, limit).await?;
        if last.chars().count() >= SHORTEST_PREFIX {
            terms[words.len() - 1] = term(last, "*");
            self.extend(&mut found, &terms.join(" AND "), &scope, limit).await?;
        }
        if words.len() > 1 && found.len() < limit {
            let scope = self.narrow(scope, &terms).await?;
            self.extend(&mut found, &terms.join(" OR "), &scope, limit).await?;
        }
        Ok(found)
    }

    /// Adds sessions that `found` does not have yet, until it has `limit`.
    async fn extend(&mut self, found: &mut Vec<Match>, query: &str, scope: &Scope, limit: usize) -> sqlx::Result<()> {
        if found.len() >= limit {
            return Ok(());
        }
        let best: Vec<(String, i64, f64)> = sqlx::query_as(
            "WITH hits AS MATERIALIZED (
                 SELECT session_id, id, at, bm25(texts, 1.0, 0.5) AS score
                 FROM texts CROSS JOIN passages ON id = texts.rowid
                 WHERE texts MATCH ?1 AND at >= ?2
                   AND (?3 IS NULL OR session_id IN (SELECT value FROM json_each(?3)))
                   AND session_id NOT IN (SELECT value FROM json_each(?4)))
             SELECT session_id, id, min(score) FROM hits GROUP BY session_id ORDER BY 3, at DESC LIMIT ?5",
        )
        .bind(query)
        .bind(scope.since.map_or(0, Timestamp::as_millisecond))
        .bind(scope.sessions.as_ref().map(Json))
        .bind(Json(Vec::from_iter(found.iter().map(|it| &it.session))))
        .bind(i64::try_from(limit - found.len()).unwrap_or(i64::MAX))
        .fetch_all(&mut self.db)
        .await?;
        if best.is_empty() {
            return Ok(());
        }
        // With the plus, the match is run once and not for each row.
        let snippets = sqlx::query_as::<_, (i64, String)>(
            "SELECT rowid, snippet(texts, -1, char(2), char(3), '…', 28) FROM texts
             WHERE texts MATCH ? AND +rowid IN (SELECT value FROM json_each(?))",
        );
        let snippets = snippets.bind(query).bind(Json(Vec::from_iter(best.iter().map(|(_, id, _)| id))));
        let snippets: HashMap<i64, String> = snippets.fetch_all(&mut self.db).await?.into_iter().collect();
        let to_match = |(session, id, _): (String, i64, f64)| {
            Some(Match { session: session.into(), snippet: parts(snippets.get(&id)?) })
        };
        found.extend(best.into_iter().filter_map(to_match));
        Ok(())
    }

    /// To the sessions that have each of `terms` somewhere.
    async fn narrow(&mut self, mut scope: Scope, terms: &[String]) -> sqlx::Result<Scope> {
        for term in terms {
            let Json(having): Json<BTreeSet<SessionId>> = sqlx::query_scalar(
                "SELECT json_group_array(DISTINCT session_id) FROM texts CROSS JOIN passages ON id = texts.rowid
                 WHERE texts MATCH ? AND at >= ?",
            )
            .bind(term)
            .bind(scope.since.map_or(0, Timestamp::as_millisecond))
            .fetch_one(&mut self.db)
            .await?;
            scope.sessions = Some(scope.sessions.map_or_else(|| having.clone(), |so_far| &so_far & &having));
        }
        Ok(scope)
    }
}

/// A word as a quoted phrase, in which nothing is syntax and punctuation only separates.
fn term(word: &str, ending: &str) -> String {
    let (mut whole, mut humps) = (String::new(), String::new());
    words::push_spaced(&mut whole, &word.replace('"', " "));
    if word.chars().all(|character| character.is_ascii_alphanumeric()) {
        words::push_humps(&mut humps, word);
    }
    if humps.is_empty() {
        format!("\"{whole}\"{ending}")
    } else {
        format!("(\"{whole}\"{ending} OR \"{humps}\"{ending})")
    }
}

fn parts(snippet: &str) -> Vec<String> {
    let one_line = snippet.replace(words::GAP, "").split_whitespace().collect::<Vec<_>>().join(" ");
    one_line.split([MATCH_BEGINS, MATCH_ENDS]).map(str::to_owned).collect()
}
