//! Caches, keep-warm and budgets.

use comfy_table::{Attribute, Cell, CellAlignment};
use jiff::Timestamp;
use smoor_api::{Advice, Session, Trial, Warm};
use smoor_core::warm::WarmMode;

use super::{cost, lines, local, plain, table};

pub(crate) fn warming(session: &Session) -> String {
    let facts = [
        ("Keep-warm", Some(keep_warm(&session.warm))),
        ("Cache", cache(&session.warm)),
        ("Pings", pings(&session.warm)),
    ];
    lines(
        facts
            .into_iter()
            .filter_map(|(name, fact)| Some(format!("{name}: {}.", fact?))),
    )
}

pub(crate) fn budget(session: &Session) -> String {
    session.budget.as_ref().map_or_else(
        || "This session has no budget.".to_owned(),
        |budget| budget.message.clone(),
    )
}

pub(crate) fn advice(advice: &Advice, is_applied: bool) -> String {
    let mut table = table([
        "MODE",
        "LIFETIME",
        "PINGS",
        "PING COST",
        "1 H WRITES",
        "SAVED",
        "NET",
    ]);
    for trial in &advice.trials {
        let labels = [
            trial.mode.to_string(),
            (if trial.one_hour { "1h" } else { "as it was" }).to_owned(),
        ]
        .map(Cell::new);
        let money = [
            trial.ping_usd,
            trial.premium_usd,
            trial.saved_usd,
            trial.net_usd,
        ]
        .map(signed);
        let figures = [trial.pings.to_string()]
            .into_iter()
            .chain(money)
            .map(|it| Cell::new(it).set_alignment(CellAlignment::Right));
        let emphasis = Vec::from_iter((*trial == advice.best).then_some(Attribute::Bold));
        table.add_row(
            labels
                .into_iter()
                .chain(figures)
                .map(|cell| cell.add_attributes(emphasis.clone())),
        );
    }
    let Trial {
        mode,
        one_hour,
        net_usd,
        ..
    } = advice.best;
    let (days, lifetime) = (
        advice.days,
        if one_hour {
            " with the 1h cache lifetime"
        } else {
            ""
        },
    );
    let verdict = match (mode, one_hour) {
        (WarmMode::Off, false) => {
            format!("Best over your last {days} days: off. Nothing else would have paid.")
        }
        _ => format!(
            "Best over your last {days} days: {mode}{lifetime}, which would have saved {}.",
            signed(net_usd)
        ),
    };
    let next = if is_applied {
        "It is now the default."
    } else {
        "`smoorctl advise --apply` makes it the default."
    };
    let limits = "This replays all your sessions at list prices, but pings reach only those that Smoor hosts.";
    format!("{}\n\n{verdict} {next}\n{limits}", plain(table))
}

pub(super) fn cache(warm: &Warm) -> Option<String> {
    let end = warm.expires_at?;
    let verb = if end > Timestamp::now() {
        "ends"
    } else {
        "ended"
    };
    Some(format!(
        "{verb} at {}, and a rebuild costs {}",
        local(end),
        cost(warm.rebuild_usd, false)
    ))
}

pub(super) fn keep_warm(warm: &Warm) -> String {
    match (warm.next_ping_at.zip(warm.until), &warm.last_end_reason) {
        (Some((next, until)), _) => {
            format!(
                "{}, with the next ping at {}, until {}",
                warm.mode,
                local(next),
                local(until)
            )
        }
        (None, Some(reason)) => format!("{}, stopped as {reason}", warm.mode),
        (None, None) if warm.mode == WarmMode::Off => warm.mode.to_string(),
        (None, None) => format!("{}, from the end of its next turn", warm.mode),
    }
}

pub(super) fn pings(warm: &Warm) -> Option<String> {
    (warm.pings > 0).then(|| {
        format!(
            "{}, which cost ${:.4} and saved ${:.4}",
            warm.pings, warm.cost_usd, warm.saved_usd
        )
    })
}

fn signed(usd: f64) -> String {
    format!("{}${:.2}", if usd <= -0.005 { "-" } else { "" }, usd.abs())
}
