//! A made-up month of pauses, under four ways of treating the cache.

use std::time::Duration;

use smoor_core::usage::{ResponseKey, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{BillingTerms, CacheEntry, Caching, PingSize, WarmEnd, WarmMode, replay};

use crate::measure::Report;

const MONTH: Duration = Duration::from_hours(30 * 24);
const SESSIONS: usize = 300;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Return,
    /// Pings had stopped at the time limit.
    LateReturn,
    OtherPrefix,
    NoReturn,
}

/// In dollars: off, for ever, by Smoor's rule and with hindsight.
type Costs = [f64; 4];

pub(crate) fn month(report: &mut Report) -> String {
    let implicit = Caching {
        minutes: 30,
        is_implicit: true,
        ..Caching::default()
    };
    let (mut terms, mut dice) = (
        BillingTerms::new(Default::default(), [("codex".into(), implicit)].into()),
        fastrand::Rng::with_seed(1),
    );
    let (mut gaps, mut worst) = (Vec::new(), 0.0_f64);
    for session in 0..SESSIONS {
        let (agent, model, hour) = [
            ("claude", "claude-opus-5-6", 0),
            ("claude", "claude-opus-5-6", 1),
            ("codex", "gpt-5.6-sol", 0),
        ][session % 3];
        let (mut left, mut context, mut is_over) = (MONTH.mul_f64(dice.f64()), 20_000, false);
        while !is_over {
            context = (context + dice.u32(..12_000)).min(190_000);
            let counts = UsageCounts {
                output: dice.u32(..1_500),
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
            // From 20 s to three days, with the short ones far more likely.
            let pause = Duration::from_secs_f64(20.0 * 13_000.0_f64.powf(dice.f64().powi(3)));
            is_over = pause >= left || dice.usize(..15) == 0;
            let ending = if is_over {
                Ending::NoReturn
            } else if dice.usize(..25) == 0 {
                Ending::OtherPrefix
            } else {
                Ending::Return
            };
            let (ending, costs, ping) = costs(&cache, if is_over { left } else { pause }, ending);
            worst = worst.max(if ending == Ending::Return {
                costs[2] / (2.0 * costs[3] + ping)
            } else {
                0.0
            });
            gaps.push((ending, costs));
            left = left.saturating_sub(pause);
        }
    }
    report.amount(
        "keep-warm's worst return, against twice hindsight and a ping",
        "times",
        worst,
        [1.0, 1.0],
    );

    let kinds = [
        ("a return", Some(Ending::Return)),
        ("a return after the time limit", Some(Ending::LateReturn)),
        ("a return to another prefix", Some(Ending::OtherPrefix)),
        ("no return", Some(Ending::NoReturn)),
        ("all", None),
    ];
    let row = |(name, kind): (&str, Option<Ending>)| {
        let own = Vec::from_iter(
            gaps.iter()
                .filter(|(ending, _)| kind.is_none_or(|kind| kind == *ending)),
        );
        let sums = [0, 1, 2, 3].map(|way| {
            format!(
                "${:.0}",
                own.iter().map(|(_, costs)| costs[way]).sum::<f64>().abs()
            )
        });
        format!("| {name} | {} | {} |\n", own.len(), sums.join(" | "))
    };
    format!(
        "| the pause ends in | pauses | off | for ever | Smoor, auto | hindsight |\n|---|---|---|---|---|---|\n{}",
        kinds.map(row).concat()
    )
}

/// Of the pings, and of the prefix at the return. Also that of the dearest ping.
fn costs(cache: &CacheEntry, length: Duration, ending: Ending) -> (Ending, Costs, f64) {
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
    let at_the_return = |is_warm: bool| match ending {
        Ending::NoReturn => 0.0,
        Ending::Return if is_warm => read,
        _ => rewrite,
    };
    let lifetime = cache.lifetime.as_secs_f64();
    let interval = lifetime - if lifetime > 300.0 { 300.0 } else { 30.0 };
    let (smoor, off) = (
        replay(cache, WarmMode::Auto, length),
        at_the_return(length < cache.lifetime),
    );
    // Hindsight sends no ping, or just enough of them. It keeps the same margin before the cache's end.
    let enough = ((length.as_secs_f64() - lifetime) / interval).floor() + 1.0;
    let hindsight = off.min(for_pings(enough) + at_the_return(true));
    let for_ever = for_pings((length.as_secs_f64() / interval).floor()) + at_the_return(true);
    let is_late =
        ending == Ending::Return && !smoor.is_warm && smoor.end == Some(WarmEnd::TimeLimit);
    let costs = [
        off,
        for_ever,
        smoor.cost.usd() + at_the_return(smoor.is_warm),
        hindsight,
    ];
    (
        if is_late { Ending::LateReturn } else { ending },
        costs,
        first_ping.max(ping),
    )
}
