use std::collections::BTreeSet;

use comfy_table::{Attribute, Cell, CellAlignment};
use indicatif::HumanCount;
use smoor_api::{Grouping, SpendRow};
use smoor_core::conversation::clip;

use super::{cost, lines, plain, safe, table};

const TITLE_CHARACTERS: usize = 40;

/// Days are in order. Anything else has the dearest first.
pub(crate) fn spend(rows: &[SpendRow], by: Grouping) -> String {
    if rows.is_empty() {
        return "Nothing was spent in that time, by any history that Smoor can find. `smoorctl doctor` says where it looks.".into();
    }
    let mut rows: Vec<&SpendRow> = rows.iter().collect();
    if by != Grouping::Day {
        rows.sort_by(|a, b| {
            b.cost_usd
                .unwrap_or(0.0)
                .total_cmp(&a.cost_usd.unwrap_or(0.0))
        });
    }
    let (heading, has_model) = (by.to_string().to_uppercase(), by != Grouping::Model);
    let names = [heading.as_str(), "AGENT"]
        .into_iter()
        .chain(has_model.then_some("MODEL"));
    let names = names.chain([
        "INPUT",
        "OUTPUT",
        "CACHE READ",
        "CACHE WRITE",
        "REQUESTS",
        "COST",
    ]);
    let mut table = table(names.chain((by == Grouping::Session).then_some("TITLE")));
    for row in &rows {
        let labels = [row.key.as_str(), row.agent.as_str()]
            .into_iter()
            .chain(has_model.then_some(row.model.as_str()));
        let title = row
            .title
            .as_deref()
            .map(|title| Cell::new(safe(&clip(title, TITLE_CHARACTERS))));
        table.add_row(
            labels
                .map(|label| Cell::new(safe(label)))
                .chain(figures(&[row]))
                .chain(title),
        );
    }
    let labels = ["Total", ""]
        .into_iter()
        .chain(has_model.then_some(""))
        .map(Cell::new);
    table.add_row(
        labels
            .chain(figures(&rows))
            .map(|cell| cell.add_attribute(Attribute::Bold)),
    );

    let unpriced: BTreeSet<&str> = rows
        .iter()
        .filter(|row| row.cost_usd.is_none())
        .map(|row| row.model.as_str())
        .collect();
    let unpriced = Vec::from_iter(unpriced).join(", ");
    let remarks = [
        Some(
            "Costs are API-equivalent: list prices. A subscription bills only for extra usage past its limits."
                .to_owned(),
        ),
        rows.iter()
            .any(|row| row.lower_bound)
            .then(|| "≥ marks a lower bound: part is unpriced, unreadable or not recorded.".to_owned()),
        (!unpriced.is_empty())
            .then(|| format!("Unpriced: {}. Set prices under [[prices]] in config.toml.", safe(&unpriced))),
    ];
    lines(
        [plain(table), String::new()]
            .into_iter()
            .chain(remarks.into_iter().flatten()),
    )
}

fn figures(rows: &[&SpendRow]) -> impl Iterator<Item = Cell> + use<> {
    let sum = |count: fn(&SpendRow) -> u64| {
        HumanCount(rows.iter().map(|row| count(row)).sum()).to_string()
    };
    let figures = [
        sum(|row| row.tokens.input),
        sum(|row| row.tokens.output),
        sum(|row| row.tokens.cache_read),
        sum(|row| row.tokens.cache_write_5m + row.tokens.cache_write_1h),
        sum(|row| row.requests),
        cost(
            rows.iter()
                .filter_map(|row| row.cost_usd)
                .reduce(|a, b| a + b),
            rows.iter().any(|row| row.lower_bound),
        ),
    ];
    figures
        .into_iter()
        .map(|figure| Cell::new(figure).set_alignment(CellAlignment::Right))
}
