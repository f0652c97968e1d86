//! Which values each setting accepts, and how an invalid value is reported.

use std::time::Duration;

use bytesize::ByteSize;
use smoor_agents::{AgentSettings, Agents};
use smoor_api::{Notifications, Theme};
use smoor_core::board::Limits;
use smoor_core::warm::{WarmMode, WarmPolicy};
use smoor_core::{Prices, Rate};
use smoor_history::{VaultPolicy, VaultScope};

use super::{Installation, Settings, load};
use crate::{DetachKey, read_theme};

#[track_caller]
fn assert_mistake_at(line: usize, text: &str) {
    let notices = load(text).notices;
    let location = format!("config.toml: line {line}: ");
    assert!(notices[0].contains(&location), "{text}: {notices:?}");
}

#[test]
fn a_byte_order_mark_and_windows_line_endings_are_accepted() {
    let text = "\u{feff}[pool]\r\nmax_processes = 3\r\n[agents.{agent}]\r\npath = \"~/bin/some\"";
    let agent = AgentSettings {
        program: Some("/home/u/bin/some".into()),
        ..AgentSettings::default()
    };
    let expected = Settings {
        limits: Limits {
            max_processes: 3,
            ..Limits::default()
        },
        agents: [(Agents::IDS[0].into(), agent)].into(),
        prices: Prices::default(),
        vault: VaultPolicy::default(),
        notifications: Notifications::default(),
        editor: None,
        theme: Theme::System,
        detach_key: DetachKey::default(),
        notices: vec![],
    };
    assert_eq!(load(text), expected);
}

#[test]
fn a_price_accepts_whole_numbers_and_a_date_with_or_without_quotes() {
    for since in ["2026-03-01", "\"2026-03-01\""] {
        let text = format!("[[prices]]\nmodel = 'm'\nsince = {since}\ninput = 1\noutput = 2.5");
        let price = &load(&text).prices.custom[0];
        assert_eq!(price.since, Some("2026-03-01".parse().unwrap()));
        assert_eq!(price.rates.input, Rate::per_million(1.0));
    }
}

#[test]
fn an_invalid_price_is_reported_with_its_own_line() {
    for line in [
        "input = -1",
        "input = nan",
        "input = '1,000'",
        "since = '01/03/2026'\ninput = 1",
    ] {
        assert_mistake_at(3, &format!("[[prices]]\nmodel = 'm'\n{line}\noutput = 1"));
    }
}

#[test]
fn the_detach_key_is_a_ctrl_key_that_a_terminal_can_tell_apart() {
    let settings = load("terminal.detach_key = 'Ctrl+Q'");
    assert_eq!(settings.detach_key.character(), 'q');
    for key in ["q", "ctrl+", "ctrl+m", "ctrl+[", "ctrl+qq"] {
        assert_mistake_at(2, &format!("[terminal]\ndetach_key = '{key}'"));
    }
}

#[test]
fn a_price_accepts_a_dollar_sign_and_a_decimal_comma() {
    let settings = load("prices = [{model = 'm', input = '$3', output = '7,50'}]");
    let rates = &settings.prices.custom[0].rates;
    assert_eq!(rates.input, Rate::per_million(3.0));
    assert_eq!(rates.output, Rate::per_million(7.5));
}

#[test]
fn a_repeated_price_in_the_file_still_loads_and_is_reported() {
    let settings = load(&"[[prices]]\nmodel = 'm'\ninput = 1\noutput = 2\n".repeat(2));
    assert_eq!(settings.prices.custom.len(), 2);
    assert!(settings.notices[0].starts_with("m has more than one custom price"));
}

#[test]
fn the_theme_is_read_without_an_engine_and_survives_a_mistake() {
    let installation = Installation::new();
    assert_eq!(read_theme(&installation.paths), Theme::System);
    for text in ["theme = 'dark'", "theme = 'drak'"] {
        assert_eq!(installation.load(text).theme, Theme::Dark);
        assert_eq!(read_theme(&installation.paths), Theme::Dark);
    }
}

#[test]
fn a_home_must_be_a_full_path() {
    assert_mistake_at(3, "\n[agents.{agent}]\nhomes = ['work']");
    assert_mistake_at(3, "\n[agents.some]\nhomes = ['work']");
}

#[test]
fn the_process_limit_must_be_a_positive_whole_number() {
    for value in ["0", "-1", "\"many\"", "3 4"] {
        let text = format!("# mine\n[pool]\nmax_processes = {value}\n");
        assert_eq!(
            load(&text).limits.max_processes,
            Limits::default().max_processes
        );
        assert_mistake_at(3, &text);
    }
}

#[test]
fn the_vault_accepts_a_scope_and_a_size_with_any_unit() {
    let expected = VaultPolicy {
        scope: VaultScope::Hosted,
        max_size: ByteSize::mb(1500),
    };
    for size in ["1.5 GB", "1.5gb", " 1500 MB "] {
        let text = format!("[vault]\nscope = 'hosted'\nmax_size = '{size}'");
        assert_eq!(load(&text).vault, expected);
    }
    for line in [
        "max_size = 5",
        "max_size = '5'",
        "max_size = '5,5 GB'",
        "max_size = '-1 GB'",
        "scope = 'some'",
    ] {
        assert_mistake_at(2, &format!("[vault]\n{line}"));
    }
}

#[test]
fn a_duration_needs_a_unit_unless_it_is_zero_for_never() {
    let park_after = |value: &str| {
        load(&format!("pool.park_after = {value}"))
            .limits
            .park_after
    };
    assert_eq!(
        ["'90m'", "'1h 30m'", "' 90 minutes '"].map(park_after),
        [Some(Duration::from_mins(90)); 3]
    );
    assert_eq!(["0", "'0'", "'0m'"].map(park_after), [None; 3]);
    assert!(park_after("'99999999999d'") > Some(Duration::from_hours(1_000_000)));
    for line in [
        "park_after = 30",
        "park_after = '30'",
        "close_after = '-1d'",
        "close_after = 'soon'",
        "probe_every = '0'",
    ] {
        assert_mistake_at(2, &format!("[pool]\n{line}"));
    }
}

#[test]
fn a_keep_warm_mode_ignores_case_and_spaces_and_must_be_in_range() {
    let expected = WarmPolicy {
        mode: WarmMode::Hours(2),
        paused: false,
        one_hour: true,
    };
    assert_eq!(
        load("keep_warm = {mode = ' 2H', cache_lifetime = '1h'}")
            .limits
            .warm,
        expected
    );
    for line in [
        "mode = '0h'",
        "mode = '49h'",
        "mode = '90m'",
        "mode = true",
        "cache_lifetime = '2h'",
    ] {
        assert_mistake_at(2, &format!("[keep_warm]\n{line}"));
    }
}

#[test]
fn a_budget_is_a_positive_amount_with_or_without_a_dollar_sign() {
    let budgets = load("budget = {session_usd = '7,50', day_usd = '$20'}")
        .limits
        .budgets;
    assert_eq!(budgets.session.to_string(), "7.5");
    assert_eq!(budgets.day.to_string(), "20");
    for value in ["-1", "0", "nan", "'1,500'"] {
        assert_mistake_at(2, &format!("[budget]\nday_usd = {value}"));
    }
}

#[test]
fn an_unknown_key_is_reported_and_the_other_settings_apply() {
    let Settings {
        limits, notices, ..
    } = load("[pool]\nmax_processes = 2\nmax_proceses = 5\n");
    assert_eq!(limits.max_processes, 2);
    assert!(
        notices[0].contains("pool.max_proceses is not a setting"),
        "{notices:?}"
    );
}
