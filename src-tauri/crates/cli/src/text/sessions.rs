//! Renders sessions: as a list, in detail, and after an action.

use comfy_table::{Cell, Color};
use indicatif::DecimalBytes;
use smoor_api::Session;
use smoor_core::catalog::{Model, Payer};
use smoor_core::conversation::clip;
use smoor_core::session::{
    Attention, AttentionKind, Hold, Interface, MissingFeature, Phase, State,
};

use super::errors::{self, error_hints, remedy_hints, verdict_notes};
use super::tables::{self, FieldList, number_cell};
use super::{
    BAD, activity, conversation, cost, labelled, local_time, notice, projects, prompts, sanitize,
    warm, warning,
};

const MIN_ID_CHARACTERS: usize = 8;
const MAX_TITLE_CHARACTERS: usize = 60;

/// Renders a table with one row for each session.
pub(crate) fn list(sessions: &[Session]) -> String {
    let id_length = unique_prefix_length(sessions);
    let mut headings = vec![
        "ID",
        "AGENT",
        "STATE",
        "COST",
        "LAST ACTIVE",
        "PROJECT",
        "TITLE",
    ];
    if sessions.iter().any(|session| session.activity.is_some()) {
        headings.push("NOW");
    }
    let mut table = tables::with_headings(headings);
    for session in sessions {
        let id: String = session.id.as_str().chars().take(id_length).collect();
        let project = session.project_name.as_deref().unwrap_or_default();
        let mut row = vec![
            Cell::new(sanitize(&id)),
            Cell::new(sanitize(session.agent.as_str())),
            Cell::new(state(session)).fg(state_colour(session)),
            number_cell(cost(session.cost_usd, session.lower_bound)),
            Cell::new(local_time(session.last_activity)),
            Cell::new(sanitize(&clip(project, projects::MAX_NAME_CHARACTERS))),
            Cell::new(sanitize(&clip(&session.title, MAX_TITLE_CHARACTERS))),
        ];
        if let Some(current) = &session.activity {
            row.push(Cell::new(sanitize(&activity::brief(current))));
        }
        table.add_row(row);
    }
    tables::render(table)
}

/// Returns how many characters it takes to tell the sessions' ids apart. Some agents' ids begin
/// with a timestamp, so sessions that started together can share a long prefix.
fn unique_prefix_length(sessions: &[Session]) -> usize {
    let mut ids: Vec<&str> = sessions.iter().map(|session| session.id.as_str()).collect();
    ids.sort_unstable();
    let shared_length = |pair: &[&str]| {
        let characters = pair[0].chars().zip(pair[1].chars());
        characters.take_while(|(left, right)| left == right).count()
    };
    let longest_shared = ids.windows(2).map(shared_length).max().unwrap_or(0);
    MIN_ID_CHARACTERS.max(longest_shared + 1)
}

/// Renders all that is known about a session.
pub(crate) fn details(session: &Session) -> String {
    let mut lines = vec![fields(session).render()];
    if let Some(verdict) = &session.verdict {
        lines.extend(verdict_notes(verdict));
        lines.extend(remedy_hints(&verdict.remedies));
    }
    if session.folder_missing && session.pid.is_none() {
        lines.push(warning(
            "The session's folder is gone. To restore it in another folder, add --cwd DIR.",
        ));
    }
    lines.extend(alerts(session));
    lines.join("\n")
}

fn fields(session: &Session) -> FieldList {
    let mut fields = FieldList::default();
    fields.add("ID", &session.id);
    fields.add("Title", &session.title);
    fields.add("Agent", &session.agent);
    fields.add("State", state(session));
    if let Some(current) = &session.activity {
        fields.add("Now", activity::action(current));
        fields.add_optional("Plan", current.step.as_ref().map(activity::step));
    }
    fields.add_optional("Queue position", session.queue_position);
    if !session.holds.is_empty() {
        let holds: Vec<_> = session.holds.iter().copied().map(hold_name).collect();
        fields.add("Not parked for", holds.join(", "));
    }
    if !session.features_off.is_empty() {
        let features = session.features_off.iter().copied().map(feature_name);
        fields.add("Features off", features.collect::<Vec<_>>().join(", "));
    }
    if let Some(closed) = session.closed {
        fields.add(
            "Closed at",
            format!("{} ({})", local_time(closed.at), closed.cause),
        );
    } else if let Some(parked) = session.parked {
        fields.add(
            "Parked at",
            format!("{} ({})", local_time(parked.at), parked.cause),
        );
    }
    fields.add_optional("Location", location(session));
    fields.add_optional("Process ID", session.pid);
    fields.add_optional("Memory", session.memory_bytes.map(DecimalBytes));
    fields.add_optional("Project", session.project_name.as_ref());
    fields.add_optional(
        "Folder",
        session.cwd.as_ref().map(|folder| folder.display()),
    );
    fields.add_optional("Branch", session.branch.as_ref());
    fields.add_optional("Model", session.model.as_ref());
    fields.add_optional("Effort", session.effort.as_ref());
    fields.add_optional("Permissions", permissions(session));
    fields.add_optional("Billed to", session.payer.map(payer_name));
    fields.add("Cost", cost(session.cost_usd, session.lower_bound));
    if !session.unpriced_models.is_empty() {
        fields.add("Unpriced models", session.unpriced_models.join(", "));
    }
    fields.add_optional(
        "Budget",
        session.budget.as_ref().map(|budget| &budget.message),
    );
    fields.add_optional("Cache", warm::cache(&session.warm));
    if session.hosted {
        fields.add("Keep-warm", warm::schedule(&session.warm));
    }
    fields.add_optional("Pings", warm::pings(&session.warm));
    fields.add("Last active", local_time(session.last_activity));
    fields.add_optional(
        "Last refusal",
        session.refusal.as_ref().map(|refusal| &refusal.message),
    );
    fields.add_optional(
        "Last proof",
        session.verdict.as_ref().map(|verdict| &verdict.message),
    );
    fields
}

/// Says where an external session runs, as in "in tmux, work:0.1".
pub(crate) fn location(session: &Session) -> Option<String> {
    match &session.tmux_pane {
        Some(pane) => Some(format!("in tmux, {pane}")),
        None => Some(session.location.as_ref()?.description().to_string()),
    }
}

/// Renders the state in which an action has left a session. The first word is the session's id.
pub(crate) fn outcome(session: &Session) -> String {
    let summary = format!("{} is {}: {}", session.id, state(session), session.title);
    let mut lines = vec![sanitize(&summary)];
    if session.is_new && session.state == State::Closed && session.interface == Interface::Chat {
        lines.push(
            "The session never started. Its message was saved as the draft for a new session in \
             the window."
                .to_owned(),
        );
    } else if let Some(verdict) = &session.verdict {
        if verdict.restorable {
            lines.extend(verdict_notes(verdict));
        } else {
            let reason = &verdict.message;
            lines.push(warning(&format!(
                "This session cannot be restored as it is. {reason}"
            )));
            lines.extend(remedy_hints(&verdict.remedies));
        }
    } else if session.state == State::Idle && session.error.is_none() {
        lines.extend(session.last_reply.as_deref().map(sanitize));
    }
    lines.extend(alerts(session));
    lines.join("\n")
}

/// Renders the outcome of a bulk action for each session, followed by that session's refusal.
pub(crate) fn bulk_outcome(sessions: &[Session]) -> String {
    let mut lines = Vec::new();
    for session in sessions {
        lines.push(outcome(session));
        lines.extend(session.refusal.as_ref().map(errors::error));
    }
    lines.join("\n")
}

/// Renders a table of the models that an agent offers.
pub(crate) fn models(models: &[Model]) -> String {
    let mut table = tables::with_headings(["MODEL", "NAME", "EFFORT LEVELS"]);
    for model in models {
        table.add_row(
            [&model.id, &model.label, &model.efforts.join(" ")].map(|text| sanitize(text)),
        );
    }
    tables::render(table)
}

/// Returns a line for each thing about a session that needs the user's attention.
fn alerts(session: &Session) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(error) = &session.error {
        lines.push(labelled(BAD, "Error", error));
    }
    let block = session.budget_block.as_ref();
    if let Some(alert) = session
        .budget_alert
        .as_ref()
        .or(block.map(|block| &block.message))
    {
        lines.push(warning(alert));
    }
    if let Some(block) = block {
        lines.extend(error_hints(block));
    }
    if let (Some(payer), Some(former)) = (session.payer, session.former_payer) {
        let (payer, former) = (payer_name(payer), payer_name(former));
        lines.push(warning(&format!(
            "This session is now billed to {payer} instead of {former}."
        )));
    }
    if session.in_overage {
        lines.push(warning(
            "Your subscription is billing this session as extra usage.",
        ));
    }
    lines.extend(
        session
            .notices
            .iter()
            .map(|reported| notice(&reported.text)),
    );
    if session.can_continue {
        let id = sanitize(session.id.as_str());
        lines.push(format!(
            "The last turn did not finish. Run `smoorctl continue {id}` to resume it."
        ));
    }
    lines.extend(conversation::queued_lines(session));
    lines.extend(
        session
            .prompts
            .iter()
            .map(|prompt| prompts::prompt(session, prompt)),
    );
    lines
}

/// Renders a session's state with its qualifiers, as in "live (pinned, needs permission)".
fn state(session: &Session) -> String {
    let flags = [
        ("external", session.external),
        ("moves into Smoor on exit", session.adopts_on_exit),
        (
            "terminal",
            session.hosted && session.interface == Interface::Terminal,
        ),
        (
            "switching to chat",
            session.next_interface == Some(Interface::Chat),
        ),
        (
            "switching to terminal",
            session.next_interface == Some(Interface::Terminal),
        ),
        (
            "no permission checks",
            session.ran_unchecked && session.state != State::Closed,
        ),
        ("pinned", session.kept),
        ("stalled", session.stalled),
        (
            "message to confirm",
            session.phase.is_none() && !session.queued.is_empty(),
        ),
    ];
    let mut qualifiers: Vec<&str> = flags
        .into_iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(flag, _)| flag)
        .collect();
    // A dialog can hold up a start.
    if let Some(phase) = session.phase.filter(|_| session.prompts.is_empty()) {
        qualifiers.push(phase_name(phase));
    } else if let Some(attention) = session.attention {
        qualifiers.extend(attention_name(attention));
    }
    if qualifiers.is_empty() {
        session.state.to_string()
    } else {
        format!("{} ({})", session.state, qualifiers.join(", "))
    }
}

fn hold_name(hold: Hold) -> &'static str {
    match hold {
        Hold::UnsentDraft => "text that you have not sent",
        Hold::UsageLimitWait => "the agent's wait for its usage limit",
    }
}

fn feature_name(feature: MissingFeature) -> &'static str {
    match feature {
        MissingFeature::Messages => "sending messages",
        MissingFeature::KeepWarm => "keep-warm",
        MissingFeature::Drafts => "saving drafts (so no automatic parking)",
        MissingFeature::BackgroundWork => "seeing background work (so no automatic parking)",
        MissingFeature::Switching => "following the UI to another conversation",
    }
}

fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Queued => "waiting for a free slot",
        Phase::Checking => "verifying",
        Phase::Starting => "starting",
        Phase::Stopping => "stopping",
    }
}

fn attention_name(attention: Attention) -> Option<&'static str> {
    Some(match attention {
        Attention::Permission => "needs permission",
        Attention::Question => "has a question",
        Attention::Finished => "finished",
        Attention::Error => "error",
        Attention::Limit => "usage limit reached",
        Attention::Budget => "budget alert",
        // The state has a qualifier for this, which is shown beside any other attention too.
        Attention::Confirmation => return None,
    })
}

fn state_colour(session: &Session) -> Color {
    match session.state {
        _ if session.attention_kind == Some(AttentionKind::Stopped) => Color::Red,
        _ if session.attention_kind == Some(AttentionKind::Finished) => Color::Cyan,
        _ if session.attention.is_some() => Color::Yellow,
        State::Live => Color::Green,
        State::Idle => Color::Blue,
        State::Parked => Color::Magenta,
        State::Closed | State::Unknown => Color::Reset,
    }
}

/// Renders the permissions that the agent has reported, or else the mode that the user chose.
fn permissions(session: &Session) -> Option<String> {
    let Some(permissions) = &session.permissions else {
        return session.permission_mode.clone();
    };
    let mut text = permissions.mode.clone();
    if let Some(sandbox) = &permissions.sandbox {
        text += &format!("; sandbox: {sandbox}");
    }
    if permissions.skips_checks {
        text += " (NO PERMISSION CHECKS)";
    }
    Some(text)
}

fn payer_name(payer: Payer) -> &'static str {
    match payer {
        Payer::Subscription => "your subscription",
        Payer::ApiKey => "your API key",
        Payer::Provider => "your own provider",
    }
}
