//! Renders results as text for people, with one module for each kind of result.
//!
//! The returned strings may contain colour codes, which are dropped when the output is not a
//! terminal. Any text that comes from an agent or a transcript must go through [`sanitize`].

mod activity;
pub(crate) mod background;
pub(crate) mod conversation;
pub(crate) mod engine;
pub(crate) mod errors;
pub(crate) mod history;
pub(crate) mod projects;
mod prompts;
pub(crate) mod sessions;
pub(crate) mod spend;
mod tables;
pub(crate) mod terminal;
pub(crate) mod warm;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_core::conversation::is_control_character;

const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const HIGHLIGHT: Style = AnsiColor::Yellow.on_default().bold();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// Replaces every character that a terminal would interpret, except for newlines and tabs.
pub(crate) fn sanitize(text: &str) -> String {
    let is_unsafe =
        |character: char| is_control_character(character) && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

/// Renders `text` after a coloured label, as in "Warning: text". Both are sanitized.
fn labelled(style: Style, label: &str, text: &str) -> String {
    format!("{style}{}:{style:#} {}", sanitize(label), sanitize(text))
}

fn warning(text: &str) -> String {
    labelled(HIGHLIGHT, "Warning", text)
}

fn notice(text: &str) -> String {
    labelled(HIGHLIGHT, "Notice", text)
}

/// Renders a cost in US dollars. `None` means that no price is known.
fn cost(usd: Option<f64>, is_lower_bound: bool) -> String {
    match usd {
        Some(usd) if is_lower_bound => format!("≥ ${usd:.2}"),
        Some(usd) => format!("${usd:.2}"),
        None => "unpriced".to_owned(),
    }
}

/// Renders a count and its noun, as in "1 file" or "2 files".
fn count_of(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_overrides_never_reach_the_terminal() {
        assert_eq!(
            sanitize("a\x1b[2Jb\u{9b}c\rd\u{202e}e\n日本"),
            "a\u{fffd}[2Jb\u{fffd}c\u{fffd}d\u{fffd}e\n日本"
        );
    }

    #[test]
    fn a_cost_is_marked_when_it_is_a_lower_bound_or_unpriced() {
        assert_eq!(cost(Some(1.5), false), "$1.50");
        assert_eq!(cost(Some(1.5), true), "≥ $1.50");
        assert_eq!(cost(None, true), "unpriced");
    }
}
