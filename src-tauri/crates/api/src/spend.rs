//! The spend report, and its export as CSV.

use std::error::Error;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId, Tokens};
use strum::{Display, EnumString};
use ts_rs::TS;

/// A range of days that includes both ends. An end that is left out is unbounded.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct DateRange {
    /// The first day to count.
    #[ts(as = "Option<String>")]
    pub since: Option<Date>,
    /// The last day to count.
    #[ts(as = "Option<String>")]
    pub until: Option<Date>,
    /// The IANA time zone that decides when a day begins. The default is the engine's zone.
    pub tz: Option<String>,
}

impl DateRange {
    pub fn contains(&self, day: Date) -> bool {
        self.since.is_none_or(|since| since <= day) && self.until.is_none_or(|until| day <= until)
    }
}

/// What the rows of a spend report are grouped by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Session,
    Day,
    Project,
    Model,
}

/// A row of the spend report. There is one row for each agent, key and model, sorted by key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SpendRow {
    pub agent: AgentId,
    /// The session id, day, project path or model that the report is grouped by, or "unknown" if
    /// the transcript does not record it.
    pub key: String,
    /// The model's name as recorded, followed by " (keep-warm)" in a row of pings.
    pub model: String,
    /// Whether this row counts keep-warm pings.
    pub keep_warm: bool,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub requests: u64,
    /// The cost at API prices, or null if the model has no price.
    pub cost_usd: Option<f64>,
    /// Whether the real cost may be higher, because some usage is unpriced, unreadable or not
    /// recorded.
    pub lower_bound: bool,
    /// The parent session, if this row is a subagent's. Set only in a report by session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub parent: Option<SessionId>,
    /// The title of the session, or of a subagent's parent. Set only in a report by session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub title: Option<String>,
    /// The path of the project where the session last worked. Set only in a report by session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub project: Option<PathBuf>,
    /// The name of the row's project. Set only in a report by session or by project.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub project_name: Option<String>,
}

const CSV_COLUMNS: [&str; 14] = [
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

/// Renders a spend report as CSV. The cost of an unpriced model is an empty cell.
pub fn spend_csv(rows: &[SpendRow]) -> String {
    write_csv(rows).expect("rows of text and numbers can be written to memory")
}

fn write_csv(rows: &[SpendRow]) -> Result<String, Box<dyn Error>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(CSV_COLUMNS)?;
    for row in rows {
        let project = row.project.as_ref().map(|path| path.to_string_lossy());
        writer.serialize((
            escape_cell(row.agent.as_str()),
            escape_cell(&row.key),
            escape_cell(&row.model),
            row.tokens.input,
            row.tokens.output,
            row.tokens.cache_read,
            row.tokens.cache_write_5m,
            row.tokens.cache_write_1h,
            row.requests,
            row.cost_usd.map(|usd| usd.to_string()),
            row.lower_bound,
            row.parent.as_ref().map(|id| escape_cell(id.as_str())),
            row.title.as_deref().map(escape_cell),
            project.as_deref().map(escape_cell),
        ))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Makes untrusted text safe for a spreadsheet, which would run a cell that begins like a formula.
fn escape_cell(text: &str) -> String {
    let printable = text.replace(char::is_control, " ");
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{printable}")
    } else {
        printable
    }
}
