//! The structure of `config.toml`, and its conversion to [`Settings`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use smoor_agents::{AgentSettings, Agents};
use smoor_api::{Notifications, Theme};
use smoor_core::board::Limits;
use smoor_core::budget::Budgets;
use smoor_core::catalog::Payer;
use smoor_core::warm::{WarmMode, WarmPolicy};
use smoor_core::{AgentId, CustomPrice, Prices, Rates};
use smoor_history::{VaultPolicy, VaultScope};

use super::source::ParseError;
use super::values::{
    BudgetLimit, CacheLifetime, Delay, HomePath, Interval, PricePerMillion, ProcessLimit,
    SizeLimit, deserialize_date,
};
use super::{DetachKey, Settings, expand_home};
use crate::editor::Editor;

/// The contents of `config.toml`.
///
/// A new setting also needs an entry in [`Setting::all`](super::schema::Setting::all).
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ConfigFile {
    pool: PoolTable,
    keep_warm: KeepWarmTable,
    budget: BudgetTable,
    vault: VaultTable,
    notifications: Notifications,
    editor: EditorTable,
    terminal: TerminalTable,
    theme: Theme,
    agents: BTreeMap<AgentId, AgentTable>,
    prices: Vec<PriceTable>,
}

#[derive(Default, Deserialize)]
struct PoolTable {
    max_processes: Option<ProcessLimit>,
    park_after: Option<Delay>,
    close_after: Option<Delay>,
    probe_every: Option<Interval>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeepWarmTable {
    mode: WarmMode,
    paused: bool,
    cache_lifetime: CacheLifetime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BudgetTable {
    session_usd: BudgetLimit,
    day_usd: BudgetLimit,
}

#[derive(Default, Deserialize)]
struct VaultTable {
    scope: Option<VaultScope>,
    max_size: Option<SizeLimit>,
}

#[derive(Default, Deserialize)]
struct EditorTable {
    command: Option<Editor>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TerminalTable {
    detach_key: DetachKey,
}

#[derive(Deserialize)]
struct AgentTable {
    path: Option<PathBuf>,
    #[serde(default)]
    homes: Vec<HomePath>,
    #[serde(default)]
    pay_with: PayWith,
}

/// Which account to bill when an agent has both a subscription and an API key.
#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PayWith {
    #[default]
    Ask,
    Subscription,
    ApiKey,
}

#[derive(Deserialize)]
struct PriceTable {
    model: String,
    #[serde(default, deserialize_with = "deserialize_date")]
    since: Option<Date>,
    input: PricePerMillion,
    output: PricePerMillion,
    cache_read: Option<PricePerMillion>,
    cache_write_5m: Option<PricePerMillion>,
    cache_write_1h: Option<PricePerMillion>,
}

impl ConfigFile {
    /// Fills in the defaults, and expands `~` in paths to `user_home`.
    pub(super) fn into_settings(self, user_home: &Path) -> Settings {
        let limits = self.limits();
        let default_vault = VaultPolicy::default();
        Settings {
            limits,
            agents: self
                .agents
                .into_iter()
                .map(|(id, table)| (id, table.into_settings(user_home)))
                .collect(),
            prices: Prices {
                custom: self.prices.into_iter().map(CustomPrice::from).collect(),
            },
            vault: VaultPolicy {
                scope: self.vault.scope.unwrap_or(default_vault.scope),
                max_size: self
                    .vault
                    .max_size
                    .map_or(default_vault.max_size, |size| size.0),
            },
            notifications: self.notifications,
            editor: self.editor.command,
            theme: self.theme,
            detach_key: self.terminal.detach_key,
            notices: Vec::new(),
        }
    }

    fn limits(&self) -> Limits {
        let pool = &self.pool;
        let defaults = Limits::default();
        Limits {
            max_processes: pool
                .max_processes
                .map_or(defaults.max_processes, |limit| limit.0),
            park_after: pool.park_after.map_or(defaults.park_after, |delay| delay.0),
            close_after: pool
                .close_after
                .map_or(defaults.close_after, |delay| delay.0),
            probe_every: pool
                .probe_every
                .map_or(defaults.probe_every, |interval| interval.0),
            warm: WarmPolicy {
                mode: self.keep_warm.mode,
                paused: self.keep_warm.paused,
                one_hour: self.keep_warm.cache_lifetime == CacheLifetime::OneHour,
            },
            budgets: Budgets {
                session: self.budget.session_usd.0,
                day: self.budget.day_usd.0,
                are_unknown: false,
            },
        }
    }
}

impl AgentTable {
    fn into_settings(self, user_home: &Path) -> AgentSettings {
        AgentSettings {
            program: self.path.map(|path| expand_home(&path, user_home)),
            homes: self
                .homes
                .iter()
                .map(|home| expand_home(&home.0, user_home))
                .collect(),
            pay_with: match self.pay_with {
                PayWith::Ask => None,
                PayWith::Subscription => Some(Payer::Subscription),
                PayWith::ApiKey => Some(Payer::ApiKey),
            },
        }
    }
}

impl From<PriceTable> for CustomPrice {
    fn from(table: PriceTable) -> Self {
        Self {
            model: table.model.trim().to_owned(),
            since: table.since,
            rates: Rates {
                input: table.input.0,
                output: table.output.0,
                cache_read: table.cache_read.map(|price| price.0),
                cache_write_5m: table.cache_write_5m.map(|price| price.0),
                cache_write_1h: table.cache_write_1h.map(|price| price.0),
                web_search: None,
            },
        }
    }
}

/// The problems that a settings file can have although all of its values are valid, such as unknown
/// keys.
pub(super) struct Flaws {
    /// The dotted names of the keys that are not settings.
    pub unknown_keys: Vec<String>,
    /// The models that have more than one price from the same day.
    pub repeated_models: Vec<String>,
}

/// Checks a complete settings file strictly, stopping at its first invalid value.
pub(super) fn validate(text: &str) -> Result<Flaws, ParseError> {
    let mut unknown_keys = Vec::new();
    let file: ConfigFile = toml::Deserializer::parse(text)
        .and_then(|table| {
            serde_ignored::deserialize(table, |key| unknown_keys.push(key.to_string()))
        })
        .map_err(|error| ParseError::new(text, &error))?;
    for id in file.agents.keys() {
        if !Agents::IDS.contains(&id.as_str()) {
            unknown_keys.push(format!("agents.{id}"));
        }
    }
    let custom = file.prices.into_iter().map(CustomPrice::from).collect();
    Ok(Flaws {
        unknown_keys,
        repeated_models: Prices { custom }.repeated_models(),
    })
}

/// Returns the default values in the shape of the file, for the window to show in empty fields.
pub(super) fn defaults_as_json() -> Value {
    let limits = Limits::default();
    let vault = VaultPolicy::default();
    // humantime abbreviates every unit but days, and writes "3days".
    let format = |duration: Duration| {
        let text = humantime::format_duration(duration).to_string();
        text.replace("days", "d").replace("day", "d")
    };
    let agents: Map<String, Value> = Agents::WITH_CHOICE_OF_PAYER
        .into_iter()
        .map(|id| (id.to_owned(), json!({"pay_with": "ask"})))
        .collect();
    json!({
        "pool": {
            "max_processes": limits.max_processes,
            "park_after": limits.park_after.map(format),
            "close_after": limits.close_after.map(format),
            "probe_every": format(limits.probe_every),
        },
        "vault": {"scope": "all", "max_size": vault.max_size.display().si().to_string()},
        "notifications": Notifications::default(),
        "theme": Theme::default(),
        "terminal": {"detach_key": DetachKey::default().to_string()},
        "agents": agents,
    })
}
