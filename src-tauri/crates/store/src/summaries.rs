//! Reads back what the transcripts said, added up by session or by time.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use smoor_core::session::Facts;
use smoor_core::{AgentId, SessionId, Tokens};
use sqlx::FromRow;
use sqlx::types::Json;

use crate::{Store, StoreError, time};

/// Tokens by model.
pub type Usage = Vec<(String, Tokens)>;

#[derive(Debug, Clone, PartialEq)]
pub struct Known {
    pub id: SessionId,
    pub agent: AgentId,
    pub facts: Facts,
    pub usage: Usage,
}

#[derive(FromRow)]
struct FactsRow {
    session_id: String,
    agent: String,
    title: Option<String>,
    folder: Option<String>,
    branch: Option<String>,
    model: Option<String>,
    last_activity: Option<i64>,
    begun: bool,
}

#[derive(FromRow)]
struct UsageRow {
    session_id: String,
    model: String,
    last: Option<i64>,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    cache_write_1h: u64,
}

macro_rules! select_usage {
    ($rest:literal) => {
        concat!(
            "SELECT session_id, model, max(at) AS last, sum(input) AS input, sum(output) AS output,
                    sum(cache_read) AS cache_read, sum(cache_write) AS cache_write,
                    sum(cache_write_1h) AS cache_write_1h
             FROM responses ",
            $rest
        )
    };
}

impl Store {
    pub async fn known_ids(&self) -> Result<BTreeSet<SessionId>, StoreError> {
        let ids: Vec<String> = sqlx::query_scalar("SELECT session_id FROM facts").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(SessionId::from).collect())
    }

    pub async fn known(&self, ids: &BTreeSet<SessionId>) -> Result<Vec<Known>, StoreError> {
        let query = select_usage!("WHERE session_id IN (SELECT value FROM json_each(?)) GROUP BY session_id, model");
        let mut usage: HashMap<String, Vec<UsageRow>> = HashMap::new();
        for row in sqlx::query_as::<_, UsageRow>(query).bind(Json(ids)).fetch_all(&self.pool).await? {
            usage.entry(row.session_id.clone()).or_default().push(row);
        }
        let query = "SELECT * FROM facts WHERE session_id IN (SELECT value FROM json_each(?)) ORDER BY session_id";
        let rows: Vec<FactsRow> = sqlx::query_as(query).bind(Json(ids)).fetch_all(&self.pool).await?;
        let known = |row: FactsRow| {
            let usage = usage.remove(&row.session_id).unwrap_or_default();
            row.into_known(usage)
        };
        rows.into_iter().map(known).collect()
    }

    pub async fn usage_since(&self, start: Timestamp) -> Result<Usage, StoreError> {
        let query = sqlx::query_as(select_usage!("WHERE at >= ? GROUP BY model")).bind(start.as_millisecond());
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(UsageRow::into_usage).collect())
    }
}

impl FactsRow {
    fn into_known(self, usage: Vec<UsageRow>) -> Result<Known, StoreError> {
        let last_response = usage.iter().filter_map(|row| row.last).max();
        let facts = Facts {
            title: self.title,
            folder: self.folder.map(Into::into),
            branch: self.branch,
            model: self.model,
            last_activity: self.last_activity.max(last_response).map(time).transpose()?,
            begun: self.begun || !usage.is_empty(),
        };
        let usage = usage.into_iter().map(UsageRow::into_usage).collect();
        Ok(Known { id: self.session_id.into(), agent: self.agent.into(), facts, usage })
    }
}

impl UsageRow {
    fn into_usage(self) -> (String, Tokens) {
        let Self { input, output, cache_read, cache_write, cache_write_1h, .. } = self;
        let cache_write_5m = cache_write.saturating_sub(cache_write_1h);
        (self.model, Tokens { input, output, cache_read, cache_write_5m, cache_write_1h })
    }
}
