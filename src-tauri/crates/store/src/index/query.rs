//! Finds the sessions that contain all of the words that the user typed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use smoor_core::SessionId;
use sqlx::SqliteConnection;
use sqlx::types::Json;

use super::markup::without_markdown;
use super::place::MatchPlace;
use super::snippet::Highlighter;
use super::words;

/// The last word is also searched as a prefix if it has at least this many characters. A shorter
/// prefix matches too many words to be useful.
const MIN_PREFIX_CHARACTERS: usize = 3;

/// The sessions and the period to which a search is limited.
#[derive(Debug, Clone, Default)]
pub struct SearchScope {
    /// The sessions to search, or `None` for all sessions.
    pub sessions: Option<BTreeSet<SessionId>>,
    pub since: Option<Timestamp>,
    /// The sessions that rank first among search results that match equally closely, such as all
    /// those with the exact phrase.
    pub favoured: BTreeSet<SessionId>,
}

/// A session that matches a search.
#[derive(Debug, PartialEq)]
pub struct SearchMatch {
    pub session: SessionId,
    /// An excerpt, as parts that alternate between text that does not match and text that does.
    pub snippet: Vec<String>,
    /// Where in the conversation the excerpt's main match is.
    pub place: Option<MatchPlace>,
    /// Whether the session has exactly the words that were typed, in a row.
    pub has_phrase: bool,
}

/// The way in which a passage matches the words of a search.
#[derive(Clone, Copy)]
struct Closeness {
    /// Whether the searched words occur in a row, in the order in which they were typed.
    is_phrase: bool,
    /// Whether the last word may be the start of a longer word.
    is_prefix: bool,
}

/// A search in progress, with the sessions that it has found so far.
struct Search<'a> {
    db: &'a mut SqliteConnection,
    scope: SearchScope,
    limit: usize,
    /// The ids of the sessions found, best first.
    sessions: Vec<String>,
    /// The row id of the best-matching passage of text in each session that the search has found.
    passages: Vec<i64>,
    /// How closely the best passage of each session that was found matches the searched words.
    closeness: Vec<Closeness>,
}

/// Runs a search. See [`SearchIndex::search`](super::SearchIndex::search).
pub(super) async fn search(
    db: &mut SqliteConnection,
    text: &str,
    scope: SearchScope,
    limit: usize,
) -> sqlx::Result<Vec<SearchMatch>> {
    let words: Vec<&str> = text
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphanumeric))
        .collect();
    let Some(last) = words.last() else {
        return Ok(Vec::new());
    };
    let mut search = Search {
        db,
        scope,
        limit,
        sessions: Vec::new(),
        passages: Vec::new(),
        closeness: Vec::new(),
    };

    let allows_prefix = last.chars().count() >= MIN_PREFIX_CHARACTERS;
    let mut terms: Vec<String> = words.iter().map(|word| term(word, "")).collect();
    for (is_prefix, suffix) in [(false, ""), (true, "*")] {
        if is_prefix && !allows_prefix {
            break;
        }
        let closeness = |is_phrase| Closeness {
            is_phrase,
            is_prefix,
        };
        terms[words.len() - 1] = term(last, suffix);
        search
            .add_matches(&term(&words.join(" "), suffix), closeness(true))
            .await?;
        if words.len() > 1 {
            search
                .add_matches(&terms.join(" AND "), closeness(false))
                .await?;
        }
    }
    if words.len() > 1 && !search.is_full() {
        for term in &terms {
            search.keep_sessions_with(term).await?;
        }
        let far_apart = Closeness {
            is_phrase: false,
            is_prefix: allows_prefix,
        };
        search.add_matches(&terms.join(" OR "), far_apart).await?;
    }
    search.into_matches(&words).await
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.sessions.len() >= self.limit
    }

    fn since_millis(&self) -> i64 {
        self.scope.since.map_or(0, Timestamp::as_millisecond)
    }

    /// Adds the sessions that have a passage which matches the FTS5 `query`, up to the limit.
    async fn add_matches(&mut self, query: &str, closeness: Closeness) -> sqlx::Result<()> {
        if self.is_full() {
            return Ok(());
        }
        let room = i64::try_from(self.limit - self.sessions.len()).unwrap_or(i64::MAX);
        let best: Vec<(String, i64, f64)> = sqlx::query_as(
            "SELECT session_id, id, min(rank) FROM texts CROSS JOIN passages ON id = texts.rowid
             WHERE texts MATCH ?1 AND at >= ?2
               AND (?3 IS NULL OR session_id IN (SELECT value FROM json_each(?3)))
             GROUP BY session_id HAVING session_id NOT IN (SELECT value FROM json_each(?4))
             ORDER BY session_id NOT IN (SELECT value FROM json_each(?6)), 3, at DESC LIMIT ?5",
        )
        .bind(query)
        .bind(self.since_millis())
        .bind(self.scope.sessions.as_ref().map(Json))
        .bind(Json(&self.sessions))
        .bind(room)
        .bind(Json(&self.scope.favoured))
        .fetch_all(&mut *self.db)
        .await?;
        for (session, passage, _rank) in best {
            self.sessions.push(session);
            self.passages.push(passage);
            self.closeness.push(closeness);
        }
        Ok(())
    }

    /// Narrows the search to the sessions that have `term` anywhere in their indexed text.
    async fn keep_sessions_with(&mut self, term: &str) -> sqlx::Result<()> {
        let Json(mut sessions): Json<BTreeSet<SessionId>> = sqlx::query_scalar(
            "SELECT json_group_array(DISTINCT session_id)
             FROM texts CROSS JOIN passages ON id = texts.rowid
             WHERE texts MATCH ? AND at >= ?",
        )
        .bind(term)
        .bind(self.since_millis())
        .fetch_one(&mut *self.db)
        .await?;
        if let Some(in_scope) = &self.scope.sessions {
            sessions.retain(|session| in_scope.contains(session));
        }
        self.scope.sessions = Some(sessions);
        Ok(())
    }

    /// Loads the best passage of each session that was found, and cuts a snippet from it.
    async fn into_matches(self, words: &[&str]) -> sqlx::Result<Vec<SearchMatch>> {
        let texts: Vec<(u32, String)> = sqlx::query_as(
            "SELECT key, text FROM json_each(?) CROSS JOIN texts ON texts.rowid = value
             ORDER BY key",
        )
        .bind(Json(&self.passages))
        .fetch_all(self.db)
        .await?;
        let matches = texts.into_iter().map(|(position, text)| {
            let Closeness {
                is_phrase,
                is_prefix,
            } = self.closeness[position as usize];
            let text = without_markdown(&text);
            // For the index, a phrase can run from one entry into the next. It is then marked as
            // separate words.
            let phrase = Highlighter::new(&[&words.join(" ")], is_prefix);
            let has_phrase = is_phrase && phrase.occurs_in(&text);
            let highlighter = if has_phrase {
                phrase
            } else {
                Highlighter::new(words, is_prefix)
            };
            let (snippet, place) = highlighter.snippet(&text);
            SearchMatch {
                session: self.sessions[position as usize].as_str().into(),
                snippet,
                place,
                has_phrase: has_phrase && !is_prefix,
            }
        });
        Ok(matches.collect())
    }
}

/// Quotes a word as an FTS5 phrase, so that nothing in the word is query syntax and punctuation
/// only separates. A camelCase word also matches its parts. `suffix` is `*` for a prefix search.
fn term(word: &str, suffix: &str) -> String {
    let mut phrase = String::new();
    words::push_tokenizable(&mut phrase, &word.replace('"', " "));
    let mut parts = String::new();
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        words::push_camel_case_parts(&mut parts, word);
    }
    if parts.is_empty() {
        format!("\"{phrase}\"{suffix}")
    } else {
        format!("(\"{phrase}\"{suffix} OR \"{parts}\"{suffix})")
    }
}
