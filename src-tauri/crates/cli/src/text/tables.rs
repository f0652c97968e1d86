//! Tables without borders.

use std::fmt::Display;

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, Cell, CellAlignment, Table};

use super::sanitize;

/// Creates a table with bold column headings.
pub(super) fn with_headings<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
    let cells = headings
        .into_iter()
        .map(|heading| Cell::new(heading).add_attribute(Attribute::Bold));
    let mut table = Table::new();
    table.set_header(cells);
    table
}

/// Creates a right-aligned cell, for a number.
pub(super) fn number_cell(number: String) -> Cell {
    Cell::new(number).set_alignment(CellAlignment::Right)
}

/// Renders a table with two spaces between its columns.
pub(super) fn render(mut table: Table) -> String {
    for column in table.load_style(NOTHING).column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// A two-column list of labels and values. The values are sanitized.
#[derive(Default)]
pub(super) struct FieldList(Table);

impl FieldList {
    pub(super) fn add(&mut self, label: &str, value: impl Display) {
        self.0.add_row([
            Cell::new(label).add_attribute(Attribute::Dim),
            Cell::new(sanitize(&value.to_string())),
        ]);
    }

    /// Adds a field only if it has a value.
    pub(super) fn add_optional(&mut self, label: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.add(label, value);
        }
    }

    pub(super) fn render(self) -> String {
        render(self.0)
    }
}
