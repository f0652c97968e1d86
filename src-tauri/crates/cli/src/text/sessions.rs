//! Sessions, verdicts, the status and errors.

use comfy_table::{Attribute, Cell, CellAlignment, Color, Table};
use indicatif::DecimalBytes;
use smoor_api::{ApiError, ErrorCode, Session, Status};
use smoor_core::agent::{Permissions, Prompt, PromptKind, Question};
use smoor_core::conversation::clip;
use smoor_core::session::State;
use smoor_core::{Remedy, Verdict};

use super::{BAD, GOOD, NOTABLE, cost, lines, local, plain, project, safe, table, warm};

const ID_CHARACTERS: usize = 8;
const TITLE_CHARACTERS: usize = 60;

pub(crate) fn sessions(sessions: &[Session], is_filtered: bool) -> String {
    match (sessions, is_filtered) {
        ([], true) => {
            return "No session matches. Leave out the filters to see them all.".to_owned();
        }
        ([], false) => {
            return "No sessions yet: no agent's history was found. `smoorctl new` starts one."
                .to_owned();
        }
        _ => {}
    }
    // Some agents' ids begin with the time, so that sessions begun together share eight characters.
    let mut ids: Vec<&str> = sessions.iter().map(|session| session.id.as_str()).collect();
    ids.sort_unstable();
    let shared = |pair: &[&str]| {
        pair[0]
            .chars()
            .zip(pair[1].chars())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let length = ids
        .windows(2)
        .map(shared)
        .max()
        .map_or(0, |shared| shared + 1)
        .max(ID_CHARACTERS);
    let unique_id =
        |session: &Session| safe(&session.id.as_str().chars().take(length).collect::<String>());
    let mut table = table([
        "ID",
        "AGENT",
        "STATE",
        "COST",
        "LAST ACTIVE",
        "PROJECT",
        "TITLE",
    ]);
    for session in sessions {
        table.add_row([
            Cell::new(unique_id(session)),
            Cell::new(safe(session.agent.as_str())),
            Cell::new(state(session)).fg(colour(session)),
            Cell::new(cost(session.cost_usd, session.lower_bound))
                .set_alignment(CellAlignment::Right),
            Cell::new(local(session.last_activity)),
            Cell::new(project(session.cwd.as_deref())),
            Cell::new(safe(&clip(&session.title, TITLE_CHARACTERS))),
        ]);
    }
    plain(table)
}

pub(crate) fn details(session: &Session) -> String {
    let rested = session
        .closed
        .map(|closed| (closed.at, closed.cause.to_string()));
    let rested = rested.or(session
        .parked
        .map(|parked| (parked.at, parked.cause.to_string())));
    let unpriced = Some(session.unpriced_models.join(", ")).filter(|models| !models.is_empty());
    let facts = fields([
        ("Id", Some(session.id.to_string())),
        ("Title", Some(session.title.clone())),
        ("Agent", Some(session.agent.to_string())),
        ("State", Some(state(session))),
        (
            "Since",
            rested.map(|(at, cause)| format!("{} ({cause})", local(at))),
        ),
        (
            "Open",
            session
                .location
                .as_ref()
                .map(|location| location.description().to_owned()),
        ),
        ("Process", session.pid.map(|pid| pid.to_string())),
        (
            "Memory",
            session
                .memory_bytes
                .map(|bytes| DecimalBytes(bytes).to_string()),
        ),
        (
            "Folder",
            session.cwd.as_ref().map(|cwd| cwd.display().to_string()),
        ),
        ("Branch", session.branch.clone()),
        ("Model", session.model.clone()),
        ("Effort", session.effort.clone()),
        ("Permissions", permissions(session)),
        (
            "Paid by",
            session
                .payer
                .map(|payer| payer.to_string().replace('_', " ")),
        ),
        ("Cost", Some(cost(session.cost_usd, session.lower_bound))),
        ("Unpriced", unpriced),
        (
            "Budget",
            session.budget.as_ref().map(|budget| budget.message.clone()),
        ),
        ("Cache", warm::cache(&session.warm)),
        (
            "Keep-warm",
            session.hosted.then(|| warm::keep_warm(&session.warm)),
        ),
        ("Pings", warm::pings(&session.warm)),
        ("Last active", Some(local(session.last_activity))),
        (
            "Refused",
            session
                .refusal
                .as_ref()
                .map(|refusal| refusal.message.clone()),
        ),
        (
            "Last proof",
            session
                .verdict
                .as_ref()
                .map(|verdict| verdict.message.clone()),
        ),
    ]);
    let verdict = session
        .verdict
        .iter()
        .flat_map(|verdict| notes(verdict).chain(hints(&verdict.remedies)));
    lines([facts].into_iter().chain(verdict).chain(needs(session)))
}

/// Where an action has left a session.
pub(crate) fn outcome(session: &Session) -> String {
    let mut said = vec![format!(
        "{} is {}: {}",
        safe(session.id.as_str()),
        state(session),
        safe(&session.title)
    )];
    match &session.verdict {
        _ if session.is_new && session.state == State::Closed => {
            said.push("It never began. Its message is kept as the draft of the window's next new session.".to_owned());
        }
        Some(verdict) if !verdict.restorable => {
            said.push(format!(
                "{NOTABLE}Warning:{NOTABLE:#} it cannot be restored as it is. {}",
                safe(&verdict.message)
            ));
            said.extend(hints(&verdict.remedies));
        }
        Some(verdict) => said.extend(notes(verdict)),
        None if session.state == State::Idle && session.error.is_none() => {
            said.extend(session.last_reply.as_deref().map(safe));
        }
        None => {}
    }
    lines(said.into_iter().chain(needs(session)))
}

pub(crate) fn outcomes(sessions: &[Session], if_none: &str) -> String {
    let each = |session: &Session| {
        lines(
            [outcome(session)]
                .into_iter()
                .chain(session.refusal.as_ref().map(error)),
        )
    };
    if sessions.is_empty() {
        if_none.to_owned()
    } else {
        lines(sessions.iter().map(each))
    }
}

pub(crate) fn forgotten(session: &Session) -> String {
    format!(
        "{} is forgotten. Its spend and the agent's own file stay.",
        safe(session.id.as_str())
    )
}

pub(crate) fn verdict(verdict: &Verdict) -> String {
    let (style, word) = if verdict.restorable {
        (GOOD, "Restorable.")
    } else {
        (BAD, "Not restorable.")
    };
    let finding = format!("{style}{word}{style:#} {}", safe(&verdict.message));
    lines(
        [finding]
            .into_iter()
            .chain(notes(verdict))
            .chain(hints(&verdict.remedies)),
    )
}

pub(crate) fn status(status: &Status) -> String {
    let agents: Vec<_> = status
        .agents
        .iter()
        .map(|agent| format!("{} ({})", agent.id, agent.name))
        .collect();
    let facts = fields([
        (
            "Engine",
            Some(format!("Smoor {}, process {}", status.version, status.pid)),
        ),
        (
            "Pool",
            Some(format!(
                "{} of {} processes, using {}",
                status.pool.used,
                status.pool.cap,
                DecimalBytes(status.pool.memory_bytes)
            )),
        ),
        (
            "Waiting",
            (status.pool.waiting > 0).then(|| format!("{} messages", status.pool.waiting)),
        ),
        (
            "Today",
            Some(cost(Some(status.today_usd), status.today_lower_bound)),
        ),
        (
            "Budget",
            status
                .day_budget
                .as_ref()
                .map(|budget| cost(Some(budget.usd), false)),
        ),
        (
            "Keep-warm",
            Some(if status.keep_warm.paused {
                "paused".to_owned()
            } else {
                status.keep_warm.mode.to_string()
            }),
        ),
        ("History", status.scanning.then(|| "being read".to_owned())),
        ("Agents", Some(agents.join(", "))),
    ]);
    let notices = status
        .notices
        .iter()
        .map(|notice| format!("{NOTABLE}Notice:{NOTABLE:#} {}", safe(notice)));
    lines([facts].into_iter().chain(notices))
}

pub(crate) fn error(error: &ApiError) -> String {
    let word = match error.code {
        ErrorCode::Refused(_) => "Refused:",
        ErrorCode::Failed(_) | ErrorCode::Unknown(_) => "Error:",
    };
    lines(
        [format!("{BAD}{word}{BAD:#} {}", safe(&error.message))]
            .into_iter()
            .chain(hints(&error.remedies)),
    )
}

fn needs(session: &Session) -> impl Iterator<Item = String> {
    let error = session
        .error
        .iter()
        .map(|error| format!("{BAD}Error:{BAD:#} {}", safe(error)));
    let queued = (!session.queued.is_empty() || !session.unsent.is_empty())
        .then(|| super::queued(session, false));
    let payers = session
        .payer
        .zip(session.former_payer)
        .map(|(now, before)| {
            format!(
                "{NOTABLE}Warning:{NOTABLE:#} it is now paid by {now}, and no longer by {before}."
            )
            .replace('_', " ")
        });
    let block = session.budget_block.as_ref();
    let alert = session
        .budget_alert
        .as_ref()
        .or(block.map(|block| &block.message));
    let warning = alert.map(|alert| format!("{NOTABLE}Warning:{NOTABLE:#} {}", safe(alert)));
    let budget = warning
        .into_iter()
        .chain(block.into_iter().flat_map(|block| hints(&block.remedies)));
    let overage = session.in_overage.then(|| {
        format!("{NOTABLE}Warning:{NOTABLE:#} its subscription is now paying for extra usage.")
    });
    let notices = session
        .notices
        .iter()
        .map(|notice| format!("{NOTABLE}Notice:{NOTABLE:#} {}", safe(&notice.text)));
    error
        .chain(budget)
        .chain(payers)
        .chain(overage)
        .chain(notices)
        .chain(queued)
        .chain(session.prompts.iter().map(|open| prompt(session, open)))
}

fn prompt(session: &Session, prompt: &Prompt) -> String {
    let question = |question: &Question| {
        let optional = if question.is_optional {
            " [optional]"
        } else {
            ""
        };
        match question.options.join(" / ") {
            options if options.is_empty() => format!("{}{optional}", question.text),
            options => format!("{} ({options}){optional}", question.text),
        }
    };
    let (asked, answers) = match prompt.kind {
        PromptKind::Permission if prompt.always_grants.is_empty() => {
            (prompt.text.clone(), "allow|deny")
        }
        PromptKind::Permission => (prompt.text.clone(), "allow|always|deny"),
        PromptKind::Question => {
            let has_secret = prompt.questions.iter().any(|question| question.is_secret);
            (
                lines(prompt.questions.iter().map(question)),
                if has_secret { "--stdin" } else { "REPLY..." },
            )
        }
    };
    let mut said = vec![format!("{NOTABLE}{}:{NOTABLE:#}", safe(&prompt.title))];
    said.extend(prompt.reason.as_deref().map(safe));
    said.push(safe(&asked));
    said.extend(
        prompt
            .warnings
            .iter()
            .map(|warning| format!("{NOTABLE}Warning:{NOTABLE:#} {}", safe(warning))),
    );
    said.extend(
        prompt
            .always_grants
            .iter()
            .map(|grant| format!("`always` also allows: {}", safe(grant))),
    );
    let which = if session.prompts.len() > 1 {
        format!(" --prompt {}", safe(&prompt.id))
    } else {
        String::new()
    };
    said.push(format!(
        "Answer with `smoorctl answer {}{which} {answers}`.",
        safe(session.id.as_str())
    ));
    lines(said.into_iter())
}

fn notes(verdict: &Verdict) -> impl Iterator<Item = String> {
    verdict
        .notes
        .iter()
        .map(|note| format!("Note: {}", safe(note)))
}

fn hints(remedies: &[Remedy]) -> impl Iterator<Item = String> {
    remedies.iter().map(|remedy| match remedy {
        Remedy::ChooseFolder | Remedy::TrustFolder => "Name a folder with `--cwd DIR`.".to_owned(),
        Remedy::ChooseHome => "Name a home with `--home DIR`.".to_owned(),
        Remedy::Accept => "`smoorctl restore ID --accept` goes on with what is left.".to_owned(),
        Remedy::FromVault => {
            "`smoorctl restore ID --from-vault` takes the vault's copy, and sets the file aside."
                .to_owned()
        }
        Remedy::Repair => {
            "`smoorctl restore ID --repair` goes on with a repaired copy, and says what it lacks."
                .to_owned()
        }
        Remedy::AllowUnpriced => "`smoorctl allow-unpriced ID` lets it go on uncounted.".to_owned(),
        Remedy::IgnoreInvalidSettings => {
            "`--ignore-invalid-settings`, with `new` or `restore`, starts it without that file."
                .to_owned()
        }
        Remedy::ChoosePayer => {
            "In config.toml, set agents.<agent>.pay_with to \"subscription\" or \"api_key\"."
                .to_owned()
        }
        Remedy::SkipChecks => "`--skip-checks` confirms it.".to_owned(),
        Remedy::WithIgnored => "`--with-ignored` confirms it.".to_owned(),
        Remedy::StartWork => "`smoorctl restore ID --start-work` confirms it.".to_owned(),
    })
}

fn state(session: &Session) -> String {
    let detail = session
        .phase
        .map(|phase| phase.to_string())
        .or(session.attention.map(|need| need.to_string()));
    let is_unconfirmed = session.phase.is_none() && !session.queued.is_empty();
    let flags = [
        ("external", session.external),
        (
            "no checks",
            session.ran_unchecked && session.state != State::Closed,
        ),
        ("kept", session.kept),
        ("stalled", session.stalled),
        ("message to confirm", is_unconfirmed),
    ];
    match flags
        .into_iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(flag, _)| flag.to_owned())
        .chain(detail)
        .collect::<Vec<_>>()
        .join(", ")
    {
        details if details.is_empty() => session.state.to_string(),
        details => format!("{} ({details})", session.state),
    }
}

fn colour(session: &Session) -> Color {
    match session.state {
        _ if session.attention.is_some() => Color::Yellow,
        State::Live => Color::Green,
        State::Idle => Color::Blue,
        State::Parked => Color::Magenta,
        State::Closed | State::Unknown => Color::Reset,
    }
}

fn permissions(session: &Session) -> Option<String> {
    let Some(Permissions {
        mode,
        sandbox,
        skips_checks,
    }) = &session.permissions
    else {
        return session.permission_mode.clone();
    };
    let sandbox = sandbox
        .as_ref()
        .map(|sandbox| format!("; sandbox: {sandbox}"))
        .unwrap_or_default();
    Some(format!(
        "{mode}{sandbox}{}",
        if *skips_checks { " (NO CHECKS)" } else { "" }
    ))
}

fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    let mut table = Table::new();
    let row = |(name, value): (&str, Option<String>)| {
        Some([
            Cell::new(name).add_attribute(Attribute::Dim),
            Cell::new(safe(&value?)),
        ])
    };
    table.add_rows(fields.into_iter().filter_map(row));
    plain(table)
}
