//! `config.toml`.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};
use smoor_agents::AgentSettings;
use smoor_api::Paths;
use smoor_core::{AgentId, OwnPrice, Prices, Rate, Rates};
use smoor_history::{VaultPolicy, VaultScope};

const DEFAULT_MAX_PROCESSES: usize = 16;

#[derive(Debug, PartialEq)]
pub(crate) struct Settings {
    pub max_processes: usize,
    pub agents: BTreeMap<AgentId, AgentSettings>,
    pub prices: Prices,
    pub vault: VaultPolicy,
    /// What in the file is not in force, and why.
    pub notices: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    pool: Pool,
    vault: Vault,
    agents: BTreeMap<AgentId, Agent>,
    prices: Vec<Price>,
}

#[derive(Default, Deserialize)]
struct Pool {
    max_processes: Option<NonZero<usize>>,
}

#[derive(Default, Deserialize)]
struct Vault {
    scope: Option<VaultScope>,
    max_size: Option<Size>,
}

/// A bare number is more likely meant as gigabytes than as bytes, so it needs its unit.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Size(ByteSize);

#[derive(Deserialize)]
struct Agent {
    path: Option<PathBuf>,
    #[serde(default)]
    homes: Vec<Home>,
}

/// Smoor runs from any folder, so a relative path would mean nothing.
#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
struct Home(PathBuf);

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

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct PerMillion(Rate);

impl Settings {
    /// A file with a mistake is left aside whole, with a notice, so that Smoor still starts.
    pub(crate) fn load(paths: &Paths) -> Self {
        let name = paths.settings.display();
        let parsed = match fs::read_to_string(&paths.settings) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Default::default()),
            Err(error) => Err(error.to_string()),
            Ok(text) => parse(&text),
        };
        let (file, notices) = match parsed {
            Ok((file, unknown)) => {
                let notice = |key| format!("{name}: {key} is not a setting of this version, and has no effect.");
                (file, unknown.iter().map(notice).collect())
            }
            Err(cause) => {
                let notice = format!("{name}: {cause}. The defaults are in force. Correct it, and restart Smoor.");
                (File::default(), vec![notice])
            }
        };
        let expand = |path: PathBuf| expand_home(&path, &paths.user_home);
        let agent = |Agent { path, homes }| AgentSettings {
            program: path.map(expand),
            homes: homes.into_iter().map(|Home(home)| expand(home)).collect(),
        };
        let usual = VaultPolicy::default();
        Self {
            max_processes: file.pool.max_processes.map_or(DEFAULT_MAX_PROCESSES, NonZero::get),
            agents: file.agents.into_iter().map(|(id, settings)| (id, agent(settings))).collect(),
            prices: Prices { own: file.prices.into_iter().map(OwnPrice::from).collect() },
            vault: VaultPolicy {
                scope: file.vault.scope.unwrap_or(usual.scope),
                max_size: file.vault.max_size.map_or(usual.max_size, |size| size.0),
            },
            notices,
        }
    }
}

impl TryFrom<PathBuf> for Home {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        (path.is_absolute() || path.starts_with("~")).then_some(Self(path)).ok_or("a home must begin with / or ~/")
    }
}

impl TryFrom<toml::Value> for Size {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map(str::trim).filter(|text| text.ends_with(char::is_alphabetic));
        text.and_then(|text| text.parse().ok()).map(Self).ok_or("a size has a unit and quotes, as in \"5 GB\"")
    }
}

impl TryFrom<f64> for PerMillion {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        let rate = (0.0..=1e6).contains(&usd).then(|| Self(Rate::per_million(usd)));
        rate.ok_or("a price is in US dollars for a million tokens, from 0 to 1000000")
    }
}

impl From<Price> for OwnPrice {
    fn from(price: Price) -> Self {
        let [cache_read, cache_write_5m, cache_write_1h] =
            [price.cache_read, price.cache_write_5m, price.cache_write_1h].map(|rate| rate.map(|it| it.0));
        let (input, output) = (price.input.0, price.output.0);
        let rates = Rates { input, output, cache_read, cache_write_5m, cache_write_1h, web_search: None };
        Self { model: price.model.trim().to_owned(), since: price.since, rates }
    }
}

/// With or without quotes.
fn day<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Date>, D::Error> {
    let text = toml::Value::deserialize(input)?.to_string();
    text.trim_matches('"').parse().map(Some).map_err(|_| de::Error::custom("a day is written as 2026-03-01"))
}

/// No shell has seen a path that was typed into a file or a window.
pub(crate) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// The settings, and the keys that are none.
fn parse(text: &str) -> Result<(File, Vec<String>), String> {
    let mut unknown = Vec::new();
    let parsed = toml::Deserializer::parse(text)
        .and_then(|table| serde_ignored::deserialize(table, |key| unknown.push(key.to_string())));
    parsed.map(|file| (file, unknown)).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Settings {
        let folder = tempfile::tempdir().unwrap();
        let settings = folder.path().join("config.toml");
        fs::write(&settings, text).unwrap();
        Settings::load(&Paths { user_home: "/home/u".into(), data: folder.path().into(), settings })
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings = load("\u{feff}[pool]\r\nmax_processes = 3\r\n[agents.some]\r\npath = \"~/bin/some\"");
        let agents =
            [("some".into(), AgentSettings { program: Some("/home/u/bin/some".into()), homes: vec![] })].into();
        assert_eq!(
            settings,
            Settings {
                max_processes: 3,
                agents,
                prices: Prices::default(),
                vault: VaultPolicy::default(),
                notices: vec![]
            }
        );
    }

    #[test]
    fn a_price_takes_whole_numbers_and_a_day_with_or_without_quotes() {
        for since in ["2026-03-01", "\"2026-03-01\""] {
            let own = load(&format!("[[prices]]\nmodel = 'm'\nsince = {since}\ninput = 1\noutput = 2.5")).prices.own;
            assert_eq!((own[0].since, &own[0].rates.input), ("2026-03-01".parse().ok(), &Rate::per_million(1.0)));
        }
    }

    #[test]
    fn a_price_or_a_home_that_makes_no_sense_names_its_line() {
        let price = |line: &str| format!("[[prices]]\nmodel = 'm'\n{line}\noutput = 1");
        let lines = ["input = -1", "input = nan", "input = '$3'", "since = '01/03/2026'\ninput = 1"];
        for text in lines.map(price).into_iter().chain(["\n[agents.some]\nhomes = ['work']".to_owned()]) {
            assert!(load(&text).notices[0].contains("config.toml: line 3: "), "{:?}", load(&text).notices);
        }
    }

    #[test]
    fn a_mistake_names_its_line_and_leaves_the_defaults() {
        for mistake in ["0", "-1", "\"many\"", "3 4"] {
            let settings = load(&format!("# mine\n[pool]\nmax_processes = {mistake}\n"));
            assert_eq!(settings.max_processes, 16);
            assert!(settings.notices[0].contains("config.toml: line 3: "), "{:?}", settings.notices);
        }
    }

    #[test]
    fn the_vault_takes_a_scope_and_a_size_with_any_unit() {
        for size in ["1.5 GB", "1.5gb", " 1500 MB "] {
            let vault = load(&format!("[vault]\nscope = 'hosted'\nmax_size = '{size}'")).vault;
            assert_eq!(vault, VaultPolicy { scope: VaultScope::Hosted, max_size: ByteSize::mb(1500) });
        }
        for line in ["max_size = 5", "max_size = '5'", "max_size = '5,5 GB'", "max_size = '-1 GB'", "scope = 'some'"] {
            let notices = load(&format!("[vault]\n{line}")).notices;
            assert!(notices[0].contains("config.toml: line 2: "), "{line}: {notices:?}");
        }
    }

    #[test]
    fn an_unknown_key_is_named_and_the_rest_holds() {
        let settings = load("[pool]\nmax_processes = 2\nmax_proceses = 5\n");
        assert_eq!(settings.max_processes, 2);
        assert!(settings.notices[0].contains("pool.max_proceses is not a setting"), "{:?}", settings.notices);
    }
}
