//! Renders spend reports and budgets.

use std::collections::BTreeSet;

use comfy_table::{Attribute, Cell};
use indicatif::HumanCount;
use smoor_api::{Grouping, Session, SpendRow};
use smoor_core::conversation::clip;

use super::tables::{self, number_cell};
use super::{cost, sanitize};

const MAX_TITLE_CHARACTERS: usize = 40;
/// The headings of the cells that [`total_cells`] returns.
const TOTAL_HEADINGS: [&str; 6] = [
    "INPUT",
    "OUTPUT",
    "CACHE READ",
    "CACHE WRITE",
    "REQUESTS",
    "COST",
];

/// Renders a table of spend, with footnotes. Days are listed in order, and any other grouping has
/// its most expensive row first.
pub(crate) fn report(rows: &[SpendRow], by: Grouping) -> String {
    if rows.is_empty() {
        return "No spend was found for this period. To see where Smoor looks for history, run \
                `smoorctl doctor`."
            .to_owned();
    }
    let mut rows: Vec<&SpendRow> = rows.iter().collect();
    if by != Grouping::Day {
        let usd = |row: &SpendRow| row.cost_usd.unwrap_or(0.0);
        rows.sort_by(|left, right| usd(right).total_cmp(&usd(left)));
    }
    format!("{}\n\n{}", table(&rows, by), footnotes(&rows).join("\n"))
}

pub(crate) fn budget(session: &Session) -> String {
    match &session.budget {
        Some(budget) => budget.message.clone(),
        None => "This session has no budget.".to_owned(),
    }
}

fn table(rows: &[&SpendRow], by: Grouping) -> String {
    // The labels of a row are its key, its agent and its model. When the key is the model, the
    // model's own column is left out.
    let label_count = if by == Grouping::Model { 2 } else { 3 };
    let label_cells = |labels: [&str; 3]| -> Vec<Cell> {
        let labels = labels.into_iter().take(label_count);
        labels.map(|label| Cell::new(sanitize(label))).collect()
    };

    let key_heading = by.to_string().to_uppercase();
    let mut headings = vec![key_heading.as_str(), "AGENT", "MODEL"];
    headings.truncate(label_count);
    headings.extend(TOTAL_HEADINGS);
    if by == Grouping::Session {
        headings.push("TITLE");
    }

    let mut table = tables::with_headings(headings);
    for row in rows {
        let mut cells = label_cells([row.key.as_str(), row.agent.as_str(), row.model.as_str()]);
        cells.extend(total_cells(&[row]));
        if let Some(title) = &row.title {
            cells.push(Cell::new(sanitize(&clip(title, MAX_TITLE_CHARACTERS))));
        }
        table.add_row(cells);
    }
    let mut total = label_cells(["Total", "", ""]);
    total.extend(total_cells(rows));
    table.add_row(
        total
            .into_iter()
            .map(|cell| cell.add_attribute(Attribute::Bold)),
    );
    tables::render(table)
}

/// Adds up the tokens, requests and cost of `rows`.
fn total_cells(rows: &[&SpendRow]) -> [Cell; 6] {
    let sum = |count: fn(&SpendRow) -> u64| {
        HumanCount(rows.iter().map(|row| count(row)).sum()).to_string()
    };
    // The total is unpriced only if every row is.
    let usd = rows
        .iter()
        .filter_map(|row| row.cost_usd)
        .reduce(|total, usd| total + usd);
    let totals = [
        sum(|row| row.tokens.input),
        sum(|row| row.tokens.output),
        sum(|row| row.tokens.cache_read),
        sum(|row| row.tokens.cache_write_5m + row.tokens.cache_write_1h),
        sum(|row| row.requests),
        cost(usd, rows.iter().any(|row| row.lower_bound)),
    ];
    totals.map(number_cell)
}

fn footnotes(rows: &[&SpendRow]) -> Vec<String> {
    let mut notes = vec![
        "Costs are API-equivalent: tokens at list prices. A subscription bills you only for usage \
         beyond its limits."
            .to_owned(),
    ];
    if rows.iter().any(|row| row.lower_bound) {
        notes.push(
            "≥ marks a lower bound: some usage has no price, could not be read or was not recorded."
                .to_owned(),
        );
    }
    let unpriced: BTreeSet<&str> = rows
        .iter()
        .filter(|row| row.cost_usd.is_none())
        .map(|row| row.model.as_str())
        .collect();
    if !unpriced.is_empty() {
        let models: Vec<String> = unpriced.into_iter().map(sanitize).collect();
        notes.push(format!(
            "No price is known for {}. You can add prices under [[prices]] in config.toml.",
            models.join(", ")
        ));
    }
    notes
}
