//! Renders the state of a session's prompt cache and keep-warm, and the advice on keep-warm modes.

use comfy_table::{Attribute, Cell};
use jiff::Timestamp;
use smoor_api::{Advice, Trial, Warm};
use smoor_core::warm::WarmMode;

use super::tables::{self, FieldList, number_cell};
use super::{cost, count_of, local_time};

/// Renders a session's keep-warm schedule, cache and pings.
pub(crate) fn summary(warm: &Warm) -> String {
    let mut fields = FieldList::default();
    fields.add("Keep-warm", schedule(warm));
    fields.add_optional("Cache", cache(warm));
    fields.add_optional("Pings", pings(warm));
    fields.render()
}

/// Renders the keep-warm mode, and when the next ping is sent.
pub(super) fn schedule(warm: &Warm) -> String {
    let mode = warm.mode;
    if let (Some(next), Some(until)) = (warm.next_ping_at, warm.until) {
        format!(
            "{mode}, until {}; next ping at {}",
            local_time(until),
            local_time(next)
        )
    } else if let Some(reason) = &warm.last_end_reason {
        format!("{mode}; stopped because {reason}")
    } else if mode == WarmMode::Off {
        mode.to_string()
    } else {
        format!("{mode}; starts after the next turn")
    }
}

/// Renders when the prompt cache expires, if the session has had one.
pub(super) fn cache(warm: &Warm) -> Option<String> {
    let expiry = warm.expires_at?;
    let verb = if expiry > Timestamp::now() {
        "expires"
    } else {
        "expired"
    };
    let rebuild = match warm.rebuild_usd {
        Some(_) => format!("rebuilding it costs {}", cost(warm.rebuild_usd, false)),
        None => "the cost of rebuilding it is unknown".to_owned(),
    };
    Some(format!("{verb} at {}; {rebuild}", local_time(expiry)))
}

/// Renders what the session's pings have cost and saved, if any were sent.
pub(super) fn pings(warm: &Warm) -> Option<String> {
    let Warm {
        pings,
        cost_usd,
        saved_usd,
        ..
    } = warm;
    (*pings > 0).then(|| format!("{pings} sent, costing ${cost_usd:.4} and saving ${saved_usd:.4}"))
}

/// Renders a table of what each mode would have cost and saved, and names the best mode.
pub(crate) fn advice(advice: &Advice) -> String {
    let mut table = tables::with_headings([
        "MODE",
        "CACHE LIFETIME",
        "PINGS",
        "PING COST",
        "1H SURCHARGE",
        "SAVED",
        "NET",
    ]);
    for trial in &advice.trials {
        let mut cells = trial_cells(trial);
        if *trial == advice.best {
            cells = cells.map(|cell| cell.add_attribute(Attribute::Bold));
        }
        table.add_row(cells);
    }
    format!(
        "{}\n\n\
         These figures are estimated from all your past sessions, at list prices. Smoor can ping \
         only the sessions that it hosts.\n{}",
        tables::render(table),
        recommendation(advice)
    )
}

fn trial_cells(trial: &Trial) -> [Cell; 7] {
    [
        Cell::new(trial.mode),
        Cell::new(if trial.one_hour { "1h" } else { "unchanged" }),
        number_cell(trial.pings.to_string()),
        number_cell(signed_cost(trial.ping_usd)),
        number_cell(signed_cost(trial.premium_usd)),
        number_cell(signed_cost(trial.saved_usd)),
        number_cell(signed_cost(trial.net_usd)),
    ]
}

fn recommendation(advice: &Advice) -> String {
    let best = &advice.best;
    let period = count_of(advice.days.into(), "day");
    if best.mode == WarmMode::Off && !best.one_hour {
        return format!(
            "Best mode: off. Keep-warm would not have saved money in the last {period}."
        );
    }
    let lifetime = if best.one_hour {
        ", with a 1-hour cache lifetime"
    } else {
        ""
    };
    format!(
        "Best mode: {}{lifetime}. It would have saved {} in the last {period}.",
        best.mode,
        signed_cost(best.net_usd)
    )
}

/// Renders an amount that may be negative. An amount that rounds to zero gets no minus sign.
fn signed_cost(usd: f64) -> String {
    let sign = if usd <= -0.005 { "-" } else { "" };
    format!("{sign}${:.2}", usd.abs())
}
