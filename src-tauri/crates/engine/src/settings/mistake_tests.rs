//! What is in force after each kind of mistake. Every load here is a new start, with only the disk to go by.

use std::fs;

use tempfile::TempDir;

use super::*;

const GOOD: &str = "[budget]\nday_usd = 20\n\n[vault]\nscope = 'off'\n\n[pool]\npark_after = '45m'\n\n\
    [agents.{agent}]\nhomes = [\n  '/work',\n  '/laptop',\n]\n\n\
    [[prices]]\nmodel = 'm'\nsince = 2026-03-01\ninput = 1\noutput = 2\n";

struct Installation {
    paths: Paths,
    _folder: TempDir,
}

impl Installation {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (data, settings) = (folder.path().to_owned(), folder.path().join("config.toml"));
        Self {
            paths: Paths {
                user_home: "/home/u".into(),
                data,
                settings,
            },
            _folder: folder,
        }
    }

    fn after(earlier: &str) -> Self {
        let installation = Self::new();
        installation.start_with(earlier);
        installation
    }

    fn start_with(&self, text: impl AsRef<[u8]>) -> Settings {
        let text =
            str::from_utf8(text.as_ref()).map_or_else(|_| text.as_ref().to_vec(), with_agent);
        fs::write(&self.paths.settings, text).unwrap();
        Settings::load(&self.paths)
    }
}

fn with_agent(text: &str) -> Vec<u8> {
    text.replace("{agent}", Agents::IDS[0]).into_bytes()
}

fn without_notices(settings: Settings) -> Settings {
    assert!(!settings.notices.is_empty(), "the mistake was not reported");
    Settings {
        notices: Vec::new(),
        ..settings
    }
}

#[test]
fn a_wrong_value_a_broken_line_or_a_misspelt_name_changes_nothing_at_any_later_start() {
    let mistakes = [
        ("'45m'", "45"),
        ("usd = 20", "usd = '20,50'"),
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
        ("input = 1", "input = '$1'"),
    ];
    for (right, wrong) in mistakes {
        let installation = Installation::new();
        let good = installation.start_with(GOOD);
        assert_eq!((good.notices.len(), good.prices.custom.len()), (0, 1));
        for _ in 0..2 {
            assert_eq!(
                without_notices(installation.start_with(GOOD.replace(right, wrong))),
                good,
                "{wrong}"
            );
        }
    }
}

#[test]
fn a_file_that_cannot_be_read_changes_nothing() {
    let installation = Installation::new();
    let (good, path) = (installation.start_with(GOOD), &installation.paths.settings);
    assert_eq!(
        without_notices(installation.start_with(b"\xff\xfe[\0")),
        good
    );
    fs::remove_file(path)
        .and_then(|()| fs::create_dir(path))
        .unwrap();
    assert_eq!(without_notices(Settings::load(&installation.paths)), good);
}

#[test]
fn with_no_last_good_settings_what_is_valid_applies() {
    let good = Installation::new().start_with(GOOD);
    let wrong_value = Installation::new().start_with(GOOD.replace("'45m'", "45"));
    assert_eq!(
        (wrong_value.limits.budgets, wrong_value.vault),
        (good.limits.budgets, good.vault)
    );
    let broken_line = Installation::new().start_with(GOOD.replace("'45m'", "45m"));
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
fn with_no_last_good_settings_a_file_that_cannot_be_understood_takes_every_safe_side() {
    let damaged_copy = Installation::after(GOOD);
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
            } = installation.start_with(text);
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
        "budget.day_usd = '7,50'",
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
            Installation::after(""),
            Installation::after("budget.day_usd = 'off'"),
        ] {
            assert!(
                installation.start_with(attempt).limits.budgets.are_unknown,
                "{attempt}"
            );
            assert!(
                !installation
                    .start_with("budget.day_usd = 5")
                    .limits
                    .budgets
                    .are_unknown
            );
        }
    }
}

#[test]
fn a_failed_attempt_to_turn_something_off_turns_it_off() {
    let start = |text| Installation::after("keep_warm.mode = 'auto'").start_with(text);
    for text in [
        "vault.scope = 'of'",
        "vault.scope = off",
        "vault = 'off'",
        "vault.scope = 'off'\n[pool",
    ] {
        assert_eq!(start(text).vault.scope, VaultScope::Off, "{text}");
    }
    for text in [
        "keep_warm.mode = 'of'",
        "keep_warm.paused = 'yes'",
        "keepwarm.paused = true",
    ] {
        assert!(start(text).limits.warm.paused, "{text}");
    }
    assert_eq!(start("pool.close_after = 'never'").limits.close_after, None);
}

#[test]
fn removing_a_setting_works_and_a_harmless_key_changes_nothing() {
    let defaults = Installation::new().start_with("");
    assert_eq!(Installation::after(GOOD).start_with(""), defaults);
    let harmless = [
        "theme = 'dark'",
        "ui.mode = 'dark'",
        "widget.size = 3",
        "budget.note = 'ask'",
        "vault.level = 3",
    ];
    for text in harmless
        .into_iter()
        .chain(["pool.park_afte = 'x'\npool.park_after = '30m'"])
    {
        for installation in [Installation::new(), Installation::after(GOOD)] {
            assert_eq!(
                without_notices(installation.start_with(text)),
                defaults,
                "{text}"
            );
        }
    }
    let beside_a_budget = Installation::new().start_with("[budget]\nday_usd = 5\nwarn_at = 0.8");
    assert!(!beside_a_budget.limits.budgets.are_unknown);
}
