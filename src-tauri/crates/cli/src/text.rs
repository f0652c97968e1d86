//! Results as a person reads them. Colours are dropped where the output is no terminal.

use anstyle::{AnsiColor, Style};
use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, Cell, CellAlignment, Color, Table};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_api::{ApiError, ErrorCode, Session, Status};
use smoor_core::agent::{Prompt, PromptKind};
use smoor_core::conversation::clip;
use smoor_core::session::State;
use smoor_core::{Remedy, Verdict};

const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

const ID_CHARACTERS: usize = 8;
const TITLE_CHARACTERS: usize = 60;

/// Text from a transcript, with nothing left that a terminal would obey.
pub(crate) fn safe(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c), "\u{fffd}")
}

pub(crate) fn sessions(sessions: &[Session], is_filtered: bool) -> String {
    match (sessions, is_filtered) {
        ([], true) => return "No session matches. Leave out the filters to see them all.".to_owned(),
        ([], false) => return "No sessions yet: no agent's history was found. `smoorctl new` starts one.".to_owned(),
        _ => {}
    }
    let mut table = Table::new();
    let header = ["ID", "STATE", "COST", "LAST ACTIVE", "PROJECT", "TITLE"];
    table.set_header(header.map(|name| Cell::new(name).add_attribute(Attribute::Bold)));
    for session in sessions {
        let project = session.cwd.as_deref().and_then(|cwd| cwd.file_name()).unwrap_or_default();
        table.add_row([
            Cell::new(short_id(session)),
            Cell::new(state(session)).fg(colour(session)),
            Cell::new(cost(session.cost_usd, &session.unpriced_models)).set_alignment(CellAlignment::Right),
            Cell::new(local(session.last_activity)),
            Cell::new(safe(&project.to_string_lossy())),
            Cell::new(safe(&clip(&session.title, TITLE_CHARACTERS))),
        ]);
    }
    plain(table)
}

pub(crate) fn details(session: &Session) -> String {
    let rested = session.closed.map(|closed| (closed.at, closed.cause.to_string()));
    let rested = rested.or(session.parked.map(|parked| (parked.at, parked.cause.to_string())));
    let unpriced = Some(session.unpriced_models.join(", ")).filter(|models| !models.is_empty());
    let facts = fields([
        ("Id", Some(session.id.to_string())),
        ("Title", Some(session.title.clone())),
        ("Agent", Some(session.agent.to_string())),
        ("State", Some(state(session))),
        ("Since", rested.map(|(at, cause)| format!("{} ({cause})", local(at)))),
        ("Process", session.pid.map(|pid| pid.to_string())),
        ("Folder", session.cwd.as_ref().map(|cwd| cwd.display().to_string())),
        ("Branch", session.branch.clone()),
        ("Model", session.model.clone()),
        ("Cost", Some(cost(session.cost_usd, &session.unpriced_models))),
        ("Unpriced", unpriced),
        ("Last active", Some(local(session.last_activity))),
        ("Last proof", session.verdict.as_ref().map(|verdict| verdict.message.clone())),
    ]);
    lines([facts].into_iter().chain(needs(session)))
}

/// Where an action has left a session.
pub(crate) fn outcome(session: &Session) -> String {
    let mut said = vec![format!("{} is {}: {}", short_id(session), state(session), safe(&session.title))];
    match &session.verdict {
        Some(verdict) if !verdict.restorable => {
            said.push(format!(
                "{NOTABLE}Warning:{NOTABLE:#} it cannot be restored as it is. {}",
                safe(&verdict.message)
            ));
        }
        Some(verdict) => said.extend(notes(verdict)),
        None if session.state == State::Idle && session.error.is_none() => {
            said.extend(session.last_reply.as_deref().map(safe));
        }
        None => {}
    }
    lines(said.into_iter().chain(needs(session)))
}

pub(crate) fn verdict(verdict: &Verdict) -> String {
    let (style, word) = if verdict.restorable { (GOOD, "Restorable.") } else { (BAD, "Not restorable.") };
    let finding = format!("{style}{word}{style:#} {}", safe(&verdict.message));
    lines([finding].into_iter().chain(notes(verdict)).chain(hints(&verdict.remedies)))
}

pub(crate) fn status(status: &Status) -> String {
    let agents: Vec<_> = status.agents.iter().map(|agent| format!("{} ({})", agent.id, agent.name)).collect();
    let facts = fields([
        ("Engine", Some(format!("Smoor {}, process {}", status.version, status.pid))),
        ("Pool", Some(format!("{} of {} processes", status.pool.used, status.pool.cap))),
        ("Waiting", (status.pool.waiting > 0).then(|| format!("{} messages", status.pool.waiting))),
        ("Today", Some(cost(Some(status.today_usd), &status.today_unpriced_models))),
        ("History", status.scanning.then(|| "being read".to_owned())),
        ("Agents", Some(agents.join(", "))),
    ]);
    let notices = status.notices.iter().map(|notice| format!("{NOTABLE}Notice:{NOTABLE:#} {}", safe(notice)));
    lines([facts].into_iter().chain(notices))
}

pub(crate) fn error(error: &ApiError) -> String {
    let word = match error.code {
        ErrorCode::Refused(_) => "Refused:",
        ErrorCode::Failed(_) => "Error:",
    };
    lines([format!("{BAD}{word}{BAD:#} {}", safe(&error.message))].into_iter().chain(hints(&error.remedies)))
}

fn needs(session: &Session) -> impl Iterator<Item = String> {
    let error = session.error.iter().map(|error| format!("{BAD}Error:{BAD:#} {}", safe(error)));
    let unsent = session.unsent.iter().map(|text| format!("{NOTABLE}Not sent:{NOTABLE:#} {}", safe(text)));
    error.chain(unsent).chain(session.prompts.iter().map(|open| prompt(session, open)))
}

fn prompt(session: &Session, prompt: &Prompt) -> String {
    let (asked, answers) = match prompt.kind {
        PromptKind::Permission => (prompt.text.clone(), "allow|always|deny"),
        PromptKind::Question => {
            (lines(prompt.questions.iter().map(|it| format!("{} ({})", it.text, it.options.join(" / ")))), "REPLY...")
        }
    };
    let which = if session.prompts.len() > 1 { format!(" --prompt {}", safe(&prompt.id)) } else { String::new() };
    let how = format!("smoorctl answer {}{which} {answers}", short_id(session));
    format!("{NOTABLE}{}:{NOTABLE:#}\n{}\nAnswer with `{how}`.", safe(&prompt.title), safe(&asked))
}

fn notes(verdict: &Verdict) -> impl Iterator<Item = String> {
    verdict.notes.iter().map(|note| format!("Note: {}", safe(note)))
}

fn hints(remedies: &[Remedy]) -> impl Iterator<Item = String> {
    remedies.iter().map(|remedy| match remedy {
        Remedy::ChooseFolder | Remedy::TrustFolder => "Name a folder with `--cwd DIR`.".to_owned(),
        Remedy::Accept => "`smoorctl restore ID --accept` goes on with what is left.".to_owned(),
    })
}

fn state(session: &Session) -> String {
    let detail = session.phase.map(|phase| phase.to_string()).or(session.attention.map(|need| need.to_string()));
    detail.map_or_else(|| session.state.to_string(), |detail| format!("{} ({detail})", session.state))
}

fn colour(session: &Session) -> Color {
    match session.state {
        _ if session.attention.is_some() => Color::Yellow,
        State::Live => Color::Green,
        State::Idle => Color::Blue,
        State::Parked => Color::Magenta,
        State::Closed => Color::Reset,
    }
}

fn cost(usd: Option<f64>, unpriced_models: &[String]) -> String {
    match usd {
        None => "unpriced".to_owned(),
        Some(usd) if unpriced_models.is_empty() => format!("${usd:.2}"),
        Some(usd) => format!("≥ ${usd:.2}"),
    }
}

fn short_id(session: &Session) -> String {
    safe(&session.id.as_str().chars().take(ID_CHARACTERS).collect::<String>())
}

fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    let mut table = Table::new();
    let row = |(name, value): (&str, Option<String>)| {
        Some([Cell::new(name).add_attribute(Attribute::Dim), Cell::new(safe(&value?))])
    };
    table.add_rows(fields.into_iter().filter_map(row));
    plain(table)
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
        assert_eq!(safe("a\x1b[2Jb\u{9b}c\rd\u{202e}e\n日本"), "a\u{fffd}[2Jb\u{fffd}c\u{fffd}d\u{fffd}e\n日本");
    }

    #[test]
    fn a_cost_says_when_it_is_not_all_of_it() {
        let unpriced = ["other".to_owned()];
        assert_eq!(
            [cost(Some(1.5), &[]), cost(Some(1.5), &unpriced), cost(None, &unpriced)],
            ["$1.50", "≥ $1.50", "unpriced"]
        );
    }
}
