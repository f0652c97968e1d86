//! Renders search results, and the results of the other commands on history.

use indicatif::DecimalBytes;
use smoor_api::{Hit, Session, SnippetPart, Synced};

use super::{BOLD, DIM, HIGHLIGHT, count_of, local_time, sanitize};

/// Renders search results. `limit` is the most that were asked for.
pub(crate) fn hits(hits: &[Hit], limit: usize) -> String {
    if hits.is_empty() {
        return "No session contains all of these words. Try fewer words or fewer filters."
            .to_owned();
    }
    let mut paragraphs: Vec<String> = hits.iter().map(hit).collect();
    if hits.len() == limit {
        let shown = count_of(limit, "result");
        paragraphs.push(format!(
            "Showing only the first {shown}. Use `--limit N` to see more."
        ));
    }
    paragraphs.join("\n\n")
}

fn hit(hit: &Hit) -> String {
    let title = sanitize(&hit.title);
    let details = [
        hit.id.to_string(),
        hit.agent.to_string(),
        hit.project_name.clone().unwrap_or_default(),
        hit.last_activity.map(local_time).unwrap_or_default(),
    ];
    let details = sanitize(&details.join("  "));
    let snippet: String = hit.parts.iter().map(snippet_part).collect();
    let text = format!("{BOLD}{title}{BOLD:#}\n{DIM}{details}{DIM:#}\n{snippet}");
    text.trim_end().to_owned()
}

fn snippet_part(part: &SnippetPart) -> String {
    let text = sanitize(&part.text);
    if part.matches {
        format!("{HIGHLIGHT}{text}{HIGHLIGHT:#}")
    } else {
        text
    }
}

pub(crate) fn synced(synced: &Synced) -> String {
    let files = |count| count_of(count, "file");
    let sessions = |count| count_of(count, "session");
    let mut lines = vec![
        format!(
            "Found {} in {}.",
            sessions(synced.sessions),
            files(synced.files)
        ),
        format!(
            "Read {} from {}, and indexed {}.",
            DecimalBytes(synced.bytes_read),
            files(synced.files_read),
            files(synced.files_indexed)
        ),
        format!(
            "Checked {}, and added {} to the vault.",
            sessions(synced.sessions_proved),
            DecimalBytes(synced.bytes_vaulted)
        ),
    ];
    if synced.files_flawed > 0 {
        lines.push(format!(
            "{} could not be read completely. Run `smoorctl doctor` for details.",
            files(synced.files_flawed)
        ));
    }
    lines.join("\n")
}

pub(crate) fn forgotten(session: &Session) -> String {
    format!(
        "Removed session {} from Smoor. Its spend still counts, and the agent's own transcript was \
         not deleted.",
        sanitize(session.id.as_str())
    )
}
