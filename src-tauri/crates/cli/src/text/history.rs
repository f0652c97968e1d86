//! Searches, syncs and check-ups.

use comfy_table::{Cell, Color, Table};
use indicatif::DecimalBytes;
use smoor_api::{Hit, SnippetPart, Synced};
use smoor_core::checkup::{Check, CheckLevel};

use super::{BOLD, DIM, NOTABLE, local, plain, project, safe};

pub(crate) fn hits(hits: &[Hit], limit: usize) -> String {
    if hits.is_empty() {
        return "No session has all of those words. Try fewer, or leave out the filters."
            .to_owned();
    }
    let part = |SnippetPart { text, matches }: &SnippetPart| {
        if *matches {
            format!("{NOTABLE}{}{NOTABLE:#}", safe(text))
        } else {
            safe(text)
        }
    };
    let hit = |hit: &Hit| {
        let about = [
            hit.id.to_string(),
            hit.agent.to_string(),
            project(hit.cwd.as_deref()),
            hit.last_activity.map(local).unwrap_or_default(),
        ];
        let snippet: String = hit.parts.iter().map(part).collect();
        format!(
            "{BOLD}{}{BOLD:#}\n{DIM}{}{DIM:#}\n{snippet}",
            safe(&hit.title),
            safe(&about.join("  "))
        )
        .trim_end()
        .to_owned()
    };
    let more =
        (hits.len() == limit).then(|| format!("These are the best {limit}. `--limit` shows more."));
    hits.iter()
        .map(hit)
        .chain(more)
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(crate) fn synced(
    &Synced {
        sessions,
        files,
        files_read,
        bytes_read,
        files_indexed,
        files_flawed,
        sessions_proved,
        bytes_vaulted,
    }: &Synced,
) -> String {
    let flawed = match files_flawed {
        0 => String::new(),
        count => format!(" {count} could not be read in full: `smoorctl doctor` names them."),
    };
    let (bytes, vaulted) = (DecimalBytes(bytes_read), DecimalBytes(bytes_vaulted));
    format!(
        "Sessions: {sessions}. Files: {files}. Read {bytes} from {files_read} of them, and indexed {files_indexed}. \
         Proved {sessions_proved}, and added {vaulted} to the vault.{flawed}"
    )
}

pub(crate) fn checks(checks: &[Check]) -> String {
    let mut table = Table::new();
    for Check {
        topic,
        level,
        message,
        ..
    } in checks
    {
        let level = match level {
            CheckLevel::Fine => Cell::new("fine").fg(Color::Green),
            CheckLevel::Warning => Cell::new("warning").fg(Color::Yellow),
            CheckLevel::Problem => Cell::new("problem").fg(Color::Red),
        };
        table.add_row([level, Cell::new(topic), Cell::new(safe(message))]);
    }
    plain(table)
}
