//! Results as a person reads them. Colours are dropped where the output is no terminal.

mod conversation;
mod history;
mod sessions;
mod spend;
mod warm;
mod work;

use std::path::Path;

use anstyle::{AnsiColor, Style};
use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, Cell, Table};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_core::conversation::is_control_character;

pub(crate) use self::conversation::log;
pub(crate) use self::history::{checks, hits, synced};
pub(crate) use self::sessions::{
    details, error, forgotten, outcome, outcomes, sessions, status, verdict,
};
pub(crate) use self::spend::spend;
pub(crate) use self::warm::{advice, budget, warming};
pub(crate) use self::work::{detached, models, queued, tasks};

const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// Text from a transcript, with nothing left that a terminal would obey.
pub(crate) fn safe(text: &str) -> String {
    text.replace("\r\n", "\n").replace(
        |it| is_control_character(it) && !matches!(it, '\n' | '\t'),
        "\u{fffd}",
    )
}

fn cost(usd: Option<f64>, lower_bound: bool) -> String {
    usd.map_or_else(
        || "unpriced".to_owned(),
        |usd| format!("{}${usd:.2}", if lower_bound { "≥ " } else { "" }),
    )
}

fn project(folder: Option<&Path>) -> String {
    safe(
        &folder
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

fn table<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = Table::new();
    table.set_header(
        headings
            .into_iter()
            .map(|name| Cell::new(name).add_attribute(Attribute::Bold)),
    );
    table
}

fn plain(mut table: Table) -> String {
    for column in table.load_style(NOTHING).column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_overrides_never_reach_the_terminal() {
        assert_eq!(
            safe("a\x1b[2Jb\u{9b}c\rd\u{202e}e\n日本"),
            "a\u{fffd}[2Jb\u{fffd}c\u{fffd}d\u{fffd}e\n日本"
        );
    }

    #[test]
    fn a_cost_says_when_it_is_not_all_of_it() {
        assert_eq!(
            [
                cost(Some(1.5), false),
                cost(Some(1.5), true),
                cost(None, true)
            ],
            ["$1.50", "≥ $1.50", "unpriced"]
        );
    }
}
