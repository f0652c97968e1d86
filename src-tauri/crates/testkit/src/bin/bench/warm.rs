//! Compares four ways of treating the prompt cache over a generated month of pauses.

use std::time::Duration;

use smoor_core::usage::{ResponseKey, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{BillingTerms, CacheEntry, Caching, PingSize, WarmEnd, WarmMode, replay};

use crate::measure::Report;

const MONTH: Duration = Duration::from_hours(30 * 24);
const SESSIONS: usize = 300;

/// How a pause in a session ends.
#[derive(Clone, Copy, PartialEq)]
enum PauseOutcome {
    /// The user returns to the same conversation.
    Return,
    /// The user returns after pings have stopped at the time limit.
    LateReturn,
    /// The user returns to the session, but the next request cannot use the prompt cache.
    OtherPrefix,
    /// The user never returns.
    NoReturn,
}

/// What one pause in a session costs under each keep-warm policy, in dollars: the pings, plus
/// reading or rewriting the cache when the user returns.
struct Costs {
    never_ping: f64,
    always_ping: f64,
    /// The cost of the pause under keep-warm's `auto` mode.
    auto: f64,
    /// The lowest cost that is possible if the pause's length is known in advance.
    hindsight: f64,
    /// The cost of the most expensive single ping.
    ping: f64,
}

/// Reports keep-warm's worst case, and returns a Markdown table of the month's costs.
pub(crate) fn month(report: &mut Report) -> String {
    let implicit = Caching {
        minutes: 30,
        is_implicit: true,
        ..Caching::default()
    };
    let mut terms = BillingTerms::new(Default::default(), [("codex".into(), implicit)].into());
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pauses = Vec::new();
    let mut worst = 0.0_f64;
    for session in 0..SESSIONS {
        let (agent, model, hour) = [
            ("claude", "claude-opus-5-6", 0),
            ("claude", "claude-opus-5-6", 1),
            ("codex", "gpt-5.6-sol", 0),
        ][session % 3];
        let (mut left, mut context, mut is_over) = (MONTH.mul_f64(rng.f64()), 20_000, false);
        while !is_over {
            context = (context + rng.u32(..12_000)).min(190_000);
            let counts = UsageCounts {
                output: rng.u32(..1_500),
                cache_write: context,
                cache_write_1h: hour * context,
                ..UsageCounts::default()
            };
            let cache = terms
                .cache(
                    &agent.into(),
                    model,
                    UsageRecord::complete(ResponseKey(0), UnixMillis::UNKNOWN, counts),
                    None,
                )
                .unwrap();
            // Pauses last from 20 seconds to three days, and short ones are far more likely.
            let pause = Duration::from_secs_f64(20.0 * 13_000.0_f64.powf(rng.f64().powi(3)));
            is_over = pause >= left || rng.usize(..15) == 0;
            let outcome = if is_over {
                PauseOutcome::NoReturn
            } else if rng.usize(..25) == 0 {
                PauseOutcome::OtherPrefix
            } else {
                PauseOutcome::Return
            };
            let (outcome, costs) = costs(&cache, if is_over { left } else { pause }, outcome);
            if outcome == PauseOutcome::Return {
                // Keep-warm promises to cost at most twice the best possible, plus one ping.
                worst = worst.max(costs.auto / (2.0 * costs.hindsight + costs.ping));
            }
            pauses.push((outcome, costs));
            left = left.saturating_sub(pause);
        }
    }
    report.amount(
        "Worst-case keep-warm cost, relative to its bound",
        "times",
        worst,
        [1.0, 1.0],
    );

    let kinds = [
        ("The user returns", Some(PauseOutcome::Return)),
        (
            "The user returns after the time limit",
            Some(PauseOutcome::LateReturn),
        ),
        (
            "The user returns, but the cache no longer matches",
            Some(PauseOutcome::OtherPrefix),
        ),
        ("The user never returns", Some(PauseOutcome::NoReturn)),
        ("All pauses", None),
    ];
    let row = |(name, kind): (&str, Option<PauseOutcome>)| {
        let costs: Vec<&Costs> = pauses
            .iter()
            .filter(|(outcome, _)| kind.is_none_or(|kind| kind == *outcome))
            .map(|(_, costs)| costs)
            .collect();
        // The sum of no costs is -0.0, which would be printed with its sign.
        let total =
            |policy: fn(&Costs) -> f64| costs.iter().copied().map(policy).sum::<f64>().abs();
        format!(
            "| {name} | {} | ${:.0} | ${:.0} | ${:.0} | ${:.0} |\n",
            costs.len(),
            total(|costs| costs.never_ping),
            total(|costs| costs.always_ping),
            total(|costs| costs.auto),
            total(|costs| costs.hindsight),
        )
    };
    format!(
        "| How the pause ends | Pauses | Never ping | Always ping | Smoor, auto | Best possible \
         |\n|---|---|---|---|---|---|\n{}",
        kinds.map(row).concat()
    )
}

/// Works out what a pause of this length costs under each keep-warm policy. If pings have stopped
/// by the time the user returns, the pause counts as a late return.
fn costs(cache: &CacheEntry, length: Duration, outcome: PauseOutcome) -> (PauseOutcome, Costs) {
    let usd = |counts| cache.cost(counts).unwrap().usd();
    let (PingSize { input, output }, rewrite) =
        (PingSize::default(), cache.rewrite_cost().unwrap().usd());
    let read = usd(UsageCounts {
        cache_read: cache.prefix,
        ..UsageCounts::default()
    });
    let ping = usd(UsageCounts {
        input,
        output,
        cache_read: cache.prefix + cache.tail,
        ..UsageCounts::default()
    });
    let first_ping = replay(cache, WarmMode::Auto, cache.lifetime).cost.usd();
    let for_pings = |count: f64| {
        if count < 1.0 {
            0.0
        } else {
            first_ping + (count - 1.0) * ping
        }
    };
    let at_the_return = |is_warm: bool| match outcome {
        PauseOutcome::NoReturn => 0.0,
        PauseOutcome::Return if is_warm => read,
        _ => rewrite,
    };
    let lifetime = cache.lifetime.as_secs_f64();
    let interval = lifetime - if lifetime > 300.0 { 300.0 } else { 30.0 };
    let (smoor, off) = (
        replay(cache, WarmMode::Auto, length),
        at_the_return(length < cache.lifetime),
    );
    // The best possible policy sends either no ping or just enough pings, with the same safety
    // margin before the cache expires.
    let enough = ((length.as_secs_f64() - lifetime) / interval).floor() + 1.0;
    let hindsight = off.min(for_pings(enough) + at_the_return(true));
    let for_ever = for_pings((length.as_secs_f64() / interval).floor()) + at_the_return(true);
    let is_late =
        outcome == PauseOutcome::Return && !smoor.is_warm && smoor.end == Some(WarmEnd::TimeLimit);
    let costs = Costs {
        never_ping: off,
        always_ping: for_ever,
        auto: smoor.cost.usd() + at_the_return(smoor.is_warm),
        hindsight,
        ping: first_ping.max(ping),
    };
    (
        if is_late {
            PauseOutcome::LateReturn
        } else {
            outcome
        },
        costs,
    )
}
