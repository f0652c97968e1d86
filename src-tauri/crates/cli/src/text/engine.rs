//! Renders the engine's status and the findings of `doctor`.

use comfy_table::{Cell, Color, Table};
use indicatif::DecimalBytes;
use smoor_api::{Quitting, Status};
use smoor_core::checkup::{Check, CheckLevel};

use super::tables::{self, FieldList};
use super::{cost, count_of, notice, sanitize};

/// Says what a request to quit has done, or what the engine waits for.
pub(crate) fn quitting(quitting: &Quitting, when_idle: bool) -> String {
    let sessions = count_of(quitting.running, "session");
    match (when_idle, quitting.running) {
        (false, 0) => "Smoor has quit.".to_owned(),
        (false, _) => format!("Smoor has parked {sessions} and quit."),
        (true, 0) => "No session is running, so Smoor is quitting now.".to_owned(),
        (true, _) => {
            format!("Smoor is running {sessions}, and will quit when none is at work.")
        }
    }
}

pub(crate) fn status(status: &Status) -> String {
    let pool = status.pool;
    let memory = DecimalBytes(pool.memory_bytes);
    let agents: Vec<String> = status
        .agents
        .iter()
        .map(|agent| format!("{} ({})", agent.id, agent.name))
        .collect();

    let mut fields = FieldList::default();
    fields.add(
        "Engine",
        format!("Smoor {}, process {}", status.version, status.pid),
    );
    if status.quits_when_idle {
        fields.add("Quits", "when no session is at work");
    } else if status.on_demand {
        fields.add("Quits", "when it has no client and no session is at work");
    }
    fields.add(
        "Pool",
        format!(
            "{} of {} slots in use, {memory} of memory",
            pool.used, pool.cap
        ),
    );
    if pool.waiting > 0 {
        fields.add("Waiting", count_of(pool.waiting, "message"));
    }
    fields.add(
        "Spent today",
        cost(Some(status.today_usd), status.today_lower_bound),
    );
    if let Some(budget) = &status.day_budget {
        fields.add("Daily budget", cost(Some(budget.usd), false));
    }
    if status.keep_warm.paused {
        fields.add("Keep-warm", "paused");
    } else {
        fields.add("Keep-warm", status.keep_warm.mode);
    }
    if status.scanning {
        fields.add("History", "scan in progress");
    }
    fields.add("Agents", agents.join(", "));

    let mut lines = vec![fields.render()];
    lines.extend(status.notices.iter().map(|text| notice(text)));
    lines.join("\n")
}

pub(crate) fn checks(checks: &[Check]) -> String {
    let mut table = Table::new();
    for check in checks {
        let level = match check.level {
            CheckLevel::Fine => Cell::new("ok").fg(Color::Green),
            CheckLevel::Warning => Cell::new("warning").fg(Color::Yellow),
            CheckLevel::Problem => Cell::new("problem").fg(Color::Red),
        };
        table.add_row([
            level,
            Cell::new(&check.topic),
            Cell::new(sanitize(&check.message)),
        ]);
    }
    tables::render(table)
}
