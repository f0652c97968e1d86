use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId, Tokens};
use strum::{Display, EnumString};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SpendRequest {
    pub by: Grouping,
    #[serde(flatten)]
    pub days: Days,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Days {
    /// The first day to count.
    #[ts(type = "string | null")]
    pub since: Option<Date>,
    /// The last day to count.
    #[ts(type = "string | null")]
    pub until: Option<Date>,
    /// The IANA zone in which days are cut, if not the engine's.
    pub tz: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Session,
    Day,
    Project,
    Model,
}

/// One for each agent, key and model, in the order of their keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SpendRow {
    pub agent: AgentId,
    /// A session's id, a day, a folder or a model. It is "unknown" where the transcript gives none.
    pub key: String,
    /// As it was recorded. For pings, " (keep-warm)" follows.
    pub model: String,
    #[serde(default)]
    pub keep_warm: bool,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub requests: u64,
    /// At API prices. Null when the model is unpriced.
    pub cost_usd: Option<f64>,
    /// It may have cost more: part of it is unpriced, unreadable or not recorded.
    pub lower_bound: bool,
    /// By session only, like the two below. The session that this one is a subagent of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub parent: Option<SessionId>,
    /// For a subagent, its parent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub project: Option<PathBuf>,
}

impl Days {
    pub fn include(&self, day: Date) -> bool {
        self.since.is_none_or(|since| since <= day) && self.until.is_none_or(|until| day <= until)
    }
}

const COLUMNS: [&str; 14] = [
    "agent",
    "key",
    "model",
    "input",
    "output",
    "cache_read",
    "cache_write_5m",
    "cache_write_1h",
    "requests",
    "cost_usd",
    "lower_bound",
    "parent",
    "title",
    "project",
];

/// An unpriced cost is an empty cell.
pub fn spend_csv(rows: &[SpendRow]) -> String {
    let write = || -> Result<String, Box<dyn std::error::Error>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(COLUMNS)?;
        for row in rows {
            let Tokens {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
            } = row.tokens;
            table.serialize((
                [row.agent.as_str(), &row.key, &row.model].map(as_text),
                [
                    input,
                    output,
                    cache_read,
                    cache_write_5m,
                    cache_write_1h,
                    row.requests,
                ],
                row.cost_usd.map(|usd| usd.to_string()),
                row.lower_bound,
                row.parent.as_ref().map(|parent| as_text(parent.as_str())),
                row.title.as_deref().map(as_text),
                row.project
                    .as_ref()
                    .map(|project| as_text(&project.to_string_lossy())),
            ))?;
        }
        Ok(String::from_utf8(table.into_inner()?)?)
    };
    write().expect("rows of text and numbers can be written to memory")
}

/// A spreadsheet would run a cell that begins like a formula.
fn as_text(cell: &str) -> String {
    let mark = if cell.trim_start().starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    format!("{mark}{}", cell.replace(char::is_control, " "))
}
