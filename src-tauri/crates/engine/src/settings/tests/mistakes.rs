//! Which settings are in effect after each kind of mistake in the file.

use std::fs;

use smoor_history::VaultScope;

use super::{Installation, Settings, load};

/// A file without mistakes, in which the tests make one mistake at a time.
const GOOD: &str = "[budget]\nday_usd = 20\n\n\
    [vault]\nscope = 'off'\n\n\
    [pool]\npark_after = '45m'\n\n\
    [agents.{agent}]\nhomes = [\n  '/work',\n  '/laptop',\n]\n\n\
    [[prices]]\nmodel = 'm'\nsince = 2026-03-01\ninput = 1\noutput = 2\n";

/// Asserts that a mistake was reported, and removes the notices so that the rest can be compared.
#[track_caller]
fn without_notices(settings: Settings) -> Settings {
    assert!(!settings.notices.is_empty(), "the mistake was not reported");
    Settings {
        notices: Vec::new(),
        ..settings
    }
}

#[test]
fn one_mistake_leaves_the_last_good_settings_in_effect_across_restarts() {
    let mistakes = [
        ("'45m'", "45"),
        ("usd = 20", "usd = '20,500'"),
        ("usd = 20", "usd = 20,50"),
        ("2026-03-01", "01/03/2026"),
        ("day_usd", "day_ud"),
        ("day_usd", "Day-USD"),
        ("day_usd", "daily"),
        ("[budget]", "[budgt]"),
        ("[budget]", "[budget"),
        ("[budget]\n", ""),
        ("[budget]\nday_usd", "[spending]\nlimit"),
        ("'off'", "'of'"),
        ("'off'", "off"),
        ("'off'", "'off"),
        ("scope", "scop"),
        ("[vault]", "[valut]"),
        ("[vault]\nscope = 'off'", "[vault]\nenabled = false"),
        ("homes", "home"),
        ("'/laptop'", "'laptop'"),
        ("'/laptop',", "/laptop,"),
        ("'/laptop',\n]", "'/laptop',"),
        ("[agents.{agent}]", "[agent.{agent}]"),
        ("[agents.{agent}]", "[agents.{agent}"),
        ("[[prices]]", "[[price]]"),
        ("input = 1", "input = 'one'"),
    ];
    for (right, wrong) in mistakes {
        let installation = Installation::new();
        let good = installation.load(GOOD);
        assert_eq!((good.notices.len(), good.prices.custom.len()), (0, 1));
        for _ in 0..2 {
            assert_eq!(
                without_notices(installation.load(&GOOD.replace(right, wrong))),
                good,
                "{wrong}"
            );
        }
    }
}

#[test]
fn an_unreadable_file_leaves_the_last_good_settings_in_effect() {
    let installation = Installation::new();
    let good = installation.load(GOOD);
    let path = &installation.paths.settings;
    assert_eq!(
        without_notices(installation.load_bytes(b"\xff\xfe[\0")),
        good
    );
    fs::remove_file(path)
        .and_then(|()| fs::create_dir(path))
        .unwrap();
    assert_eq!(without_notices(Settings::load(&installation.paths)), good);
}

#[test]
fn without_last_good_settings_the_valid_part_of_the_file_applies() {
    let good = load(GOOD);
    let wrong_value = load(&GOOD.replace("'45m'", "45"));
    assert_eq!(
        (wrong_value.limits.budgets, wrong_value.vault),
        (good.limits.budgets, good.vault)
    );
    let broken_line = load(&GOOD.replace("'45m'", "45m"));
    assert_eq!(
        (broken_line.limits.budgets.day, broken_line.vault),
        (good.limits.budgets.day, good.vault)
    );
    assert_eq!(
        [&wrong_value.agents, &broken_line.agents],
        [&good.agents; 2]
    );
}

#[test]
fn without_last_good_settings_an_unreadable_file_gets_every_safe_value() {
    let damaged_copy = Installation::started_with(GOOD);
    fs::write(damaged_copy.paths.last_good_settings(), "unset = [").unwrap();
    for (installation, text) in [
        (Installation::new(), &b"\xff"[..]),
        (damaged_copy, b"[pool"),
    ] {
        for _ in 0..2 {
            let Settings {
                limits,
                vault,
                notices,
                ..
            } = installation.load_bytes(text);
            assert_eq!(
                (limits.budgets.are_unknown, limits.warm.paused),
                (true, true)
            );
            assert_eq!((limits.close_after, vault.scope), (None, VaultScope::Off));
            assert!(
                notices[0].contains("nothing can be spent") && notices[0].contains("vault is off"),
                "{notices:?}"
            );
        }
    }
}

#[test]
fn a_new_budget_with_a_mistake_stops_spending_until_it_is_corrected() {
    let attempts = [
        "budget.day_usd = '7,500'",
        "budget.day_usd = 7,50",
        "budget.day_ud = 5",
        "budgt.day_usd = 5",
        "day_usd = 5",
        "budget = 5",
        "budget.limit = 5",
        "[budget\nsession_usd = 5",
        "[budget]\nday_usd = 5\nsesion_usd = 1",
        "[budget]\nday_usd = 50\nday_usd = 5",
    ];
    for attempt in attempts {
        for installation in [
            Installation::new(),
            Installation::started_with(""),
            Installation::started_with("budget.day_usd = 'off'"),
        ] {
            assert!(
                installation.load(attempt).limits.budgets.are_unknown,
                "{attempt}"
            );
            assert!(
                !installation
                    .load("budget.day_usd = 5")
                    .limits
                    .budgets
                    .are_unknown
            );
        }
    }
}

#[test]
fn a_failed_attempt_to_turn_something_off_turns_it_off() {
    let after_auto = |text| Installation::started_with("keep_warm.mode = 'auto'").load(text);
    for text in [
        "vault.scope = 'of'",
        "vault.scope = off",
        "vault = 'off'",
        "vault.scope = 'off'\n[pool",
    ] {
        assert_eq!(after_auto(text).vault.scope, VaultScope::Off, "{text}");
    }
    for text in [
        "keep_warm.mode = 'of'",
        "keep_warm.paused = 'yes'",
        "keepwarm.paused = true",
    ] {
        assert!(after_auto(text).limits.warm.paused, "{text}");
    }
    assert_eq!(
        after_auto("pool.close_after = 'never'").limits.close_after,
        None
    );
}

#[test]
fn a_removed_setting_returns_to_its_default_even_beside_an_unrelated_key() {
    let defaults = load("");
    assert_eq!(Installation::started_with(GOOD).load(""), defaults);
    let harmless = [
        "font = 'large'",
        "ui.mode = 'dark'",
        "widget.size = 3",
        "budget.note = 'ask'",
        "vault.level = 3",
        "pool.park_afte = 'x'\npool.park_after = '30m'",
    ];
    for text in harmless {
        for installation in [Installation::new(), Installation::started_with(GOOD)] {
            assert_eq!(without_notices(installation.load(text)), defaults, "{text}");
        }
    }
    let beside_a_budget = load("[budget]\nday_usd = 5\nwarn_at = 0.8");
    assert!(!beside_a_budget.limits.budgets.are_unknown);
}
