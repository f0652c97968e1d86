//! `config.toml`.

mod comments;
mod editing;
mod last_good;
mod live;
mod misspelling;
#[cfg(test)]
mod mistake_tests;
mod resolution;
mod schema;
mod source;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::Deserialize;
use smoor_agents::{AgentSettings, Agents};
use smoor_api::{Notifications, Paths};
use smoor_core::board::Limits;
use smoor_core::budget::Budgets;
use smoor_core::catalog::Payer;
use smoor_core::warm::{WarmMode, WarmPolicy};
use smoor_core::{AgentId, CustomPrice, Prices, Rates};
use smoor_history::{VaultPolicy, VaultScope};

pub(crate) use self::live::LiveSettings;

use self::last_good::LastGood;
use self::resolution::{Resolution, resolve};
use self::schema::{
    CLOSE_AFTER, DAY_BUDGET, SESSION_BUDGET, VAULT_SCOPE, VAULT_SIZE, WARM_MODE, WARM_PAUSED,
};
use self::source::{Source, line_of_error};
use self::values::{Cap, Home, Interval, Lifetime, PerMillion, Size, Usd, Wait, day};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub agents: BTreeMap<AgentId, AgentSettings>,
    pub prices: Prices,
    pub vault: VaultPolicy,
    pub notifications: Notifications,
    /// What in the file is not in force, and why.
    pub notices: Vec<String>,
}

/// A new setting also needs a line in [`schema::Setting::all`].
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    pool: Pool,
    keep_warm: KeepWarm,
    budget: Budget,
    vault: Vault,
    notifications: Notifications,
    agents: BTreeMap<AgentId, Agent>,
    prices: Vec<Price>,
}

#[derive(Default, Deserialize)]
struct Pool {
    max_processes: Option<Cap>,
    park_after: Option<Wait>,
    close_after: Option<Wait>,
    probe_every: Option<Interval>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeepWarm {
    mode: WarmMode,
    paused: bool,
    cache_lifetime: Lifetime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Budget {
    session_usd: Usd,
    day_usd: Usd,
}

#[derive(Default, Deserialize)]
struct Vault {
    scope: Option<VaultScope>,
    max_size: Option<Size>,
}

#[derive(Deserialize)]
struct Agent {
    path: Option<PathBuf>,
    #[serde(default)]
    homes: Vec<Home>,
    #[serde(default)]
    pay_with: PayWith,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PayWith {
    #[default]
    Ask,
    Subscription,
    ApiKey,
}

#[derive(Deserialize)]
struct Price {
    model: String,
    #[serde(default, deserialize_with = "day")]
    since: Option<Date>,
    input: PerMillion,
    output: PerMillion,
    cache_read: Option<PerMillion>,
    cache_write_5m: Option<PerMillion>,
    cache_write_1h: Option<PerMillion>,
}

impl Settings {
    /// Applies what is valid in the file. A setting with a mistake keeps its last good value, or else takes
    /// its safe side, and a notice says so.
    pub(crate) fn load(paths: &Paths) -> Self {
        Self::reload(paths, &mut LastGood::load(paths))
    }

    /// As [`load`](Self::load), with the last good settings from memory, which outlast a disk that is full.
    fn reload(paths: &Paths, last_good: &mut LastGood) -> Self {
        let source = Source::read(paths);
        let Resolution {
            known,
            mistakes,
            kept,
        } = resolve(&source, last_good);
        if let Err(error) = known.save(paths) {
            tracing::warn!(%error, "the last good settings could not be stored");
        }
        let notices = mistakes
            .iter()
            .map(|mistake| format!("{}: {mistake}.", paths.settings.display()))
            .collect();
        let file = known
            .file()
            .expect("each value was checked when it was read");
        let mut settings = Self::of(file, notices, paths);

        let mut consequences = Vec::new();
        if !kept.is_empty() {
            let names = if source.damage.is_some() {
                "what cannot be read".to_owned()
            } else {
                kept.join(", ")
            };
            consequences.push(format!("The last good settings stay in force for {names}."));
        }
        let precautions = settings.take_safe_sides(&known);
        if !precautions.is_empty() {
            consequences.push(format!(
                "Until the file is corrected, {}.",
                precautions.join(", and ")
            ));
        }
        match settings.notices.as_mut_slice() {
            [only] if !consequences.is_empty() => {
                *only = format!("{only} {}", consequences.join(" "))
            }
            _ => settings.notices.extend(consequences),
        }
        *last_good = known;
        settings
    }

    /// Turns off whatever an unknown setting might forbid, and returns a clause for each precaution.
    fn take_safe_sides(&mut self, known: &LastGood) -> Vec<&'static str> {
        let is_any_unknown = |names: &[&str]| names.iter().any(|name| !known.is_known(name));
        let mut precautions = Vec::new();
        if is_any_unknown(&[DAY_BUDGET, SESSION_BUDGET]) {
            self.limits.budgets.are_unknown = true;
            precautions.push("nothing can be spent because the budget is unknown");
        }
        // The default size could drop copies that the user has made room for.
        if is_any_unknown(&[VAULT_SCOPE, VAULT_SIZE]) {
            self.vault.scope = VaultScope::Off;
            precautions.push("the vault is off");
        }
        if is_any_unknown(&[WARM_MODE, WARM_PAUSED]) {
            self.limits.warm.paused = true;
            precautions.push("keep-warm is paused");
        }
        if is_any_unknown(&[CLOSE_AFTER]) {
            self.limits.close_after = None;
            precautions.push("no parked session closes");
        }
        precautions
    }

    fn of(file: File, notices: Vec<String>, paths: &Paths) -> Self {
        let expand = |path: PathBuf| expand_home(&path, &paths.user_home);
        let agent = |Agent {
                         path,
                         homes,
                         pay_with,
                     }| AgentSettings {
            program: path.map(expand),
            homes: homes.into_iter().map(|Home(home)| expand(home)).collect(),
            pay_with: match pay_with {
                PayWith::Ask => None,
                PayWith::Subscription => Some(Payer::Subscription),
                PayWith::ApiKey => Some(Payer::ApiKey),
            },
        };
        let (usual, limits, pool) = (VaultPolicy::default(), Limits::default(), file.pool);
        let KeepWarm {
            mode,
            paused,
            cache_lifetime,
        } = file.keep_warm;
        Self {
            limits: Limits {
                max_processes: pool.max_processes.map_or(limits.max_processes, |cap| cap.0),
                park_after: pool.park_after.map_or(limits.park_after, |wait| wait.0),
                close_after: pool.close_after.map_or(limits.close_after, |wait| wait.0),
                probe_every: pool
                    .probe_every
                    .map_or(limits.probe_every, |interval| interval.0),
                warm: WarmPolicy {
                    mode,
                    paused,
                    one_hour: cache_lifetime == Lifetime::Hour,
                },
                budgets: Budgets {
                    session: file.budget.session_usd.0,
                    day: file.budget.day_usd.0,
                    are_unknown: false,
                },
            },
            agents: file
                .agents
                .into_iter()
                .map(|(id, settings)| (id, agent(settings)))
                .collect(),
            prices: Prices {
                custom: file.prices.into_iter().map(CustomPrice::from).collect(),
            },
            vault: VaultPolicy {
                scope: file.vault.scope.unwrap_or(usual.scope),
                max_size: file.vault.max_size.map_or(usual.max_size, |size| size.0),
            },
            notifications: file.notifications,
            notices,
        }
    }
}

impl From<Price> for CustomPrice {
    fn from(price: Price) -> Self {
        let [cache_read, cache_write_5m, cache_write_1h] =
            [price.cache_read, price.cache_write_5m, price.cache_write_1h]
                .map(|rate| rate.map(|it| it.0));
        let (input, output) = (price.input.0, price.output.0);
        let rates = Rates {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_search: None,
        };
        Self {
            model: price.model.trim().to_owned(),
            since: price.since,
            rates,
        }
    }
}

/// No shell has seen a path that was typed into a file or a window.
pub(crate) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// Reads a file that must have no mistake. Returns the settings, and the keys that are not settings.
fn parse(text: &str) -> Result<(File, Vec<String>), String> {
    let mut unknown = Vec::new();
    let parsed = toml::Deserializer::parse(text)
        .and_then(|table| serde_ignored::deserialize(table, |key| unknown.push(key.to_string())));
    let with_unknown = |file: File| {
        let strangers = file
            .agents
            .keys()
            .filter(|id| !Agents::IDS.contains(&id.as_str()));
        unknown.extend(strangers.map(|id| format!("agents.{id}")));
        (file, unknown)
    };
    parsed
        .map(with_unknown)
        .map_err(|error| format!("line {}: {}", line_of_error(text, &error), error.message()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use bytesize::ByteSize;
    use smoor_core::Rate;

    use super::*;

    fn load(text: &str) -> Settings {
        let folder = tempfile::tempdir().unwrap();
        let settings = folder.path().join("config.toml");
        fs::write(&settings, text).unwrap();
        Settings::load(&Paths {
            user_home: "/home/u".into(),
            data: folder.path().into(),
            settings,
        })
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings =
            load("\u{feff}[pool]\r\nmax_processes = 3\r\n[agents.codex]\r\npath = \"~/bin/some\"");
        let agents = [(
            "codex".into(),
            AgentSettings {
                program: Some("/home/u/bin/some".into()),
                ..AgentSettings::default()
            },
        )]
        .into();
        assert_eq!(
            settings,
            Settings {
                limits: Limits {
                    max_processes: 3,
                    ..Limits::default()
                },
                agents,
                prices: Prices::default(),
                vault: VaultPolicy::default(),
                notifications: Notifications::default(),
                notices: vec![]
            }
        );
    }

    #[test]
    fn a_price_takes_whole_numbers_and_a_day_with_or_without_quotes() {
        for since in ["2026-03-01", "\"2026-03-01\""] {
            let own = load(&format!(
                "[[prices]]\nmodel = 'm'\nsince = {since}\ninput = 1\noutput = 2.5"
            ))
            .prices
            .custom;
            assert_eq!(
                (own[0].since, &own[0].rates.input),
                ("2026-03-01".parse().ok(), &Rate::per_million(1.0))
            );
        }
    }

    #[test]
    fn a_price_or_a_home_that_makes_no_sense_names_its_line() {
        let price = |line: &str| format!("[[prices]]\nmodel = 'm'\n{line}\noutput = 1");
        let lines = [
            "input = -1",
            "input = nan",
            "input = '$3'",
            "since = '01/03/2026'\ninput = 1",
        ];
        for text in lines
            .map(price)
            .into_iter()
            .chain(["\n[agents.some]\nhomes = ['work']".to_owned()])
        {
            assert!(
                load(&text).notices[0].contains("config.toml: line 3: "),
                "{:?}",
                load(&text).notices
            );
        }
    }

    #[test]
    fn a_mistake_names_its_line() {
        for mistake in ["0", "-1", "\"many\"", "3 4"] {
            let settings = load(&format!("# mine\n[pool]\nmax_processes = {mistake}\n"));
            assert_eq!(
                settings.limits.max_processes,
                Limits::default().max_processes
            );
            assert!(
                settings.notices[0].contains("config.toml: line 3: "),
                "{:?}",
                settings.notices
            );
        }
    }

    #[test]
    fn the_vault_takes_a_scope_and_a_size_with_any_unit() {
        for size in ["1.5 GB", "1.5gb", " 1500 MB "] {
            let vault = load(&format!("[vault]\nscope = 'hosted'\nmax_size = '{size}'")).vault;
            assert_eq!(
                vault,
                VaultPolicy {
                    scope: VaultScope::Hosted,
                    max_size: ByteSize::mb(1500)
                }
            );
        }
        for line in [
            "max_size = 5",
            "max_size = '5'",
            "max_size = '5,5 GB'",
            "max_size = '-1 GB'",
            "scope = 'some'",
        ] {
            let notices = load(&format!("[vault]\n{line}")).notices;
            assert!(
                notices[0].contains("config.toml: line 2: "),
                "{line}: {notices:?}"
            );
        }
    }

    #[test]
    fn a_time_has_a_unit_unless_it_is_zero_for_never() {
        let park_after = |value: &str| {
            load(&format!("[pool]\npark_after = {value}"))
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
            let notices = load(&format!("[pool]\n{line}")).notices;
            assert!(
                notices[0].contains("config.toml: line 2: "),
                "{line}: {notices:?}"
            );
        }
    }

    #[test]
    fn a_mode_or_a_budget_is_taken_as_it_is_typed_or_names_its_line() {
        let limits =
            load("keep_warm = {mode = ' 2H', cache_lifetime = '1h'}\nbudget = {session_usd = 7.5, day_usd = '$20'}")
                .limits;
        assert_eq!(
            limits.warm,
            WarmPolicy {
                mode: WarmMode::Hours(2),
                paused: false,
                one_hour: true
            }
        );
        assert_eq!(
            [limits.budgets.session, limits.budgets.day].map(|it| it.to_string()),
            ["7.5", "20"]
        );
        let warm = [
            "mode = '0h'",
            "mode = '49h'",
            "mode = '90m'",
            "mode = true",
            "cache_lifetime = '2h'",
        ]
        .map(|it| ("keep_warm", it));
        for (table, line) in warm.into_iter().chain(
            [
                "day_usd = -1",
                "day_usd = 0",
                "day_usd = nan",
                "day_usd = '1,50'",
            ]
            .map(|it| ("budget", it)),
        ) {
            let notices = load(&format!("[{table}]\n{line}")).notices;
            assert!(
                notices[0].contains("config.toml: line 2: "),
                "{line}: {notices:?}"
            );
        }
    }

    #[test]
    fn an_unknown_key_is_named_and_the_rest_holds() {
        let settings = load("[pool]\nmax_processes = 2\nmax_proceses = 5\n");
        assert_eq!(settings.limits.max_processes, 2);
        assert!(
            settings.notices[0].contains("pool.max_proceses is not a setting"),
            "{:?}",
            settings.notices
        );
    }
}
