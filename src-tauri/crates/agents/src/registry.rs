//! The set of agents that Smoor works with. There is one [`Agent`] for each home, and this is the
//! only place that lists the supported vendors.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use smoor_core::agent::AgentInfo;
use smoor_core::catalog::Payer;
use smoor_core::warm::BillingTerms;
use smoor_core::{AgentId, Prices, Refusal};

use crate::{Agent, Claude, Codex, claude, codex};

/// How to find and create one vendor's agent.
struct Vendor {
    id: &'static str,
    /// The environment variable with which a user moves the agent's home.
    home_variable: &'static str,
    /// The agent's default home, relative to the user's home.
    default_home: &'static str,
    create: fn(PathBuf, AgentSettings) -> Arc<dyn Agent>,
}

const VENDORS: [Vendor; 2] = [
    Vendor {
        id: claude::ID,
        home_variable: claude::HOME_VARIABLE,
        default_home: claude::USUAL_HOME,
        create: |home, settings| {
            Arc::new(Claude::new(home, settings.program).paying_with(settings.pay_with))
        },
    },
    Vendor {
        id: codex::ID,
        home_variable: codex::HOME_VARIABLE,
        default_home: codex::USUAL_HOME,
        create: |home, settings| Arc::new(Codex::new(home, settings.program)),
    },
];

/// Every agent in every home that Smoor knows.
///
/// A home is *configured* if it is the agent's own home or the settings name it. A home is
/// *remembered* if it is neither, but Smoor has found sessions there before.
#[derive(Debug, Clone)]
pub struct Agents {
    /// The agents in the configured homes. Each agent's own home comes before its extra homes.
    configured: Vec<Arc<dyn Agent>>,
    remembered: Vec<Arc<dyn Agent>>,
    settings: BTreeMap<AgentId, AgentSettings>,
}

/// The user's settings for one agent.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct AgentSettings {
    /// The path of the executable. With `None`, the `PATH` is searched.
    pub program: Option<PathBuf>,
    /// Extra homes, in addition to the agent's own.
    pub homes: Vec<PathBuf>,
    /// Which credential pays when an API key in the environment would override a subscription.
    pub pay_with: Option<Payer>,
}

impl Agents {
    /// The id of each supported agent.
    pub const IDS: [&str; 2] = [claude::ID, codex::ID];
    /// The ids of the agents in which an API key in the environment overrides a subscription.
    pub const WITH_CHOICE_OF_PAYER: [&str; 1] = [claude::ID];
    /// The environment variables with which a user moves the agents' homes.
    pub const HOME_VARIABLES: [&str; 2] = [claude::HOME_VARIABLE, codex::HOME_VARIABLE];

    /// Creates a registry of exactly these agents. Their homes are all treated as if the settings
    /// named them.
    pub fn new(agents: Vec<Arc<dyn Agent>>) -> Self {
        Self {
            configured: agents,
            remembered: Vec::new(),
            settings: BTreeMap::new(),
        }
    }

    /// Finds each agent's own home as the agent itself would, and adds the homes in the settings.
    pub fn discover(user_home: &Path, settings: &BTreeMap<AgentId, AgentSettings>) -> Self {
        Self::find(user_home, settings, |variable| env::var_os(variable))
    }

    /// Like [`discover`](Self::discover), but ignores the environment, so that each agent's own
    /// home is its default home under `user_home`.
    pub fn with_settings(user_home: &Path, settings: &BTreeMap<AgentId, AgentSettings>) -> Self {
        Self::find(user_home, settings, |_| None)
    }

    /// Returns the configured agents, plus an agent for each of `homes` that is not among them.
    /// These are homes in which Smoor has found sessions before.
    pub fn with_remembered(&self, homes: &BTreeSet<(AgentId, PathBuf)>) -> Self {
        let mut agents = Self {
            remembered: Vec::new(),
            ..self.clone()
        };
        for (id, home) in homes {
            if agents.find_known(id, home).is_none() {
                agents.remembered.extend(self.in_home(id, home));
            }
        }
        agents
    }

    /// The agent with this id in its own home, which is where new sessions are started.
    pub fn get(&self, id: &AgentId) -> Result<&Arc<dyn Agent>, Refusal> {
        if let Some(agent) = self.configured.iter().find(|agent| agent.info().id == *id) {
            return Ok(agent);
        }
        let known_ids: Vec<String> = self
            .infos()
            .iter()
            .map(|info| info.id.to_string())
            .collect();
        Err(Refusal::AgentMissing {
            agent: format!("The agent \"{id}\""),
            looked: "among the agents that this version of Smoor supports".to_owned(),
            advice: format!("Choose one of: {}.", known_ids.join(", ")),
        })
    }

    /// The agent with this id in the home that it would use if it ran in `folder` with these
    /// environment variables. That home need not be known or even exist.
    pub fn for_environment(
        &self,
        id: &AgentId,
        variables: &BTreeMap<OsString, OsString>,
        user_home: &Path,
        folder: &Path,
    ) -> Option<Arc<dyn Agent>> {
        let vendor = VENDORS.iter().find(|vendor| vendor.id == id.as_str())?;
        let path_in = |name: &str| {
            let value = variables.get(OsStr::new(name))?;
            (!value.is_empty()).then(|| folder.join(value))
        };
        let home = path_in(vendor.home_variable).unwrap_or_else(|| {
            let user_home = path_in("HOME").unwrap_or_else(|| user_home.to_owned());
            user_home.join(vendor.default_home)
        });
        self.in_home(id, &home)
    }

    /// The agent with this id in any home, which need not be known or even exist. Returns `None` if
    /// no agent has this id.
    pub fn in_home(&self, id: &AgentId, home: &Path) -> Option<Arc<dyn Agent>> {
        let known = self.find_known(id, home).cloned();
        known.or_else(|| self.create(id, home))
    }

    /// The home that holds one of an agent's history files, judged by the file's path alone.
    pub fn home_of<'a>(&self, id: &AgentId, file: &'a Path) -> Option<&'a Path> {
        let holds_file = |agent: Arc<dyn Agent>| {
            let roots = agent.layout().history_roots();
            roots.iter().any(|root| file.starts_with(root))
        };
        file.ancestors()
            .skip(1)
            .find(|folder| self.create(id, folder).is_some_and(holds_file))
    }

    /// Whether this agent's home is its own or is named in the settings, rather than one that Smoor
    /// only remembers or does not know.
    pub fn is_configured(&self, agent: &dyn Agent) -> bool {
        self.configured
            .iter()
            .any(|configured| configured.home() == agent.home())
    }

    /// Describes each agent once, however many homes it has.
    pub fn infos(&self) -> Vec<AgentInfo> {
        let mut infos: Vec<_> = self.configured.iter().map(|agent| agent.info()).collect();
        infos.dedup();
        infos
    }

    /// Combines the models' prices with each agent's caching rules.
    pub fn pricing(&self, prices: Prices) -> BillingTerms {
        let caching = self.infos().into_iter().map(|info| (info.id, info.caching));
        BillingTerms::new(prices, caching.collect())
    }

    /// The files and folders that hold the history of every home.
    pub fn history_roots(&self) -> BTreeSet<PathBuf> {
        self.iter()
            .flat_map(|agent| agent.layout().history_roots())
            .collect()
    }

    /// The agents in the configured homes, and then those in the remembered homes.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Agent>> + Clone {
        self.configured.iter().chain(&self.remembered)
    }

    fn find(
        user_home: &Path,
        settings: &BTreeMap<AgentId, AgentSettings>,
        read_variable: fn(&str) -> Option<OsString>,
    ) -> Self {
        let mut configured = Vec::new();
        for vendor in VENDORS {
            let agent_settings = settings.get(&vendor.id.into()).cloned().unwrap_or_default();
            let own_home = read_variable(vendor.home_variable)
                .and_then(|home| path::absolute(home).ok())
                .unwrap_or_else(|| user_home.join(vendor.default_home));
            let mut real_paths = HashSet::new();
            for home in iter::once(own_home).chain(agent_settings.homes.clone()) {
                let real_path = home.canonicalize().unwrap_or_else(|_| home.clone());
                if real_paths.insert(real_path) {
                    configured.push((vendor.create)(home, agent_settings.clone()));
                }
            }
        }
        Self {
            configured,
            remembered: Vec::new(),
            settings: settings.clone(),
        }
    }

    /// Finds the known agent with this id and home. A symbolic link to a home counts as that home.
    fn find_known(&self, id: &AgentId, home: &Path) -> Option<&Arc<dyn Agent>> {
        let with_id = || self.iter().filter(|agent| agent.info().id == *id);
        with_id().find(|agent| agent.home() == home).or_else(|| {
            let real_path = home.canonicalize().ok()?;
            with_id().find(|agent| {
                agent
                    .home()
                    .canonicalize()
                    .is_ok_and(|path| path == real_path)
            })
        })
    }

    fn create(&self, id: &AgentId, home: &Path) -> Option<Arc<dyn Agent>> {
        let vendor = VENDORS.iter().find(|vendor| vendor.id == id.as_str())?;
        let settings = self.settings.get(id).cloned().unwrap_or_default();
        Some((vendor.create)(home.into(), settings))
    }
}
