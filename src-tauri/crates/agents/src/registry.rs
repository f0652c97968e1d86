//! The agents that Smoor works with, one for each home.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use smoor_core::agent::AgentInfo;
use smoor_core::catalog::Payer;
use smoor_core::warm::BillingTerms;
use smoor_core::{AgentId, Prices, Refusal};

use crate::{Agent, Claude, Codex, claude, codex};

#[derive(Debug, Clone)]
pub struct Agents {
    /// In the homes that the environment and the settings name.
    configured: Vec<Arc<dyn Agent>>,
    /// In other homes, where Smoor has found sessions before.
    remembered: Vec<Arc<dyn Agent>>,
    settings: BTreeMap<AgentId, AgentSettings>,
}

/// What the user has set for one agent.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct AgentSettings {
    pub program: Option<PathBuf>,
    /// Beside the one that the agent would use by itself.
    pub homes: Vec<PathBuf>,
    /// Which is to pay when an API key in the environment would override a subscription's login.
    pub pay_with: Option<Payer>,
}

impl Agents {
    pub const IDS: [&str; 2] = [claude::ID, codex::ID];
    /// The agents in which an API key in the environment overrides a subscription's login.
    pub const WITH_CHOICE_OF_PAYER: [&str; 1] = [claude::ID];
    /// While this is set, no agent is found, wherever the settings say that it is.
    pub const DEMO_VARIABLE: &str = "SMOOR_IS_DEMO";
    /// Those by which a user moves an agent's home.
    pub const HOME_VARIABLES: [&str; 2] = [claude::HOME_VARIABLE, codex::HOME_VARIABLE];

    pub fn new(agents: Vec<Arc<dyn Agent>>) -> Self {
        Self {
            configured: agents,
            remembered: Vec::new(),
            settings: BTreeMap::new(),
        }
    }

    /// Finds each agent's own home as the agent itself would, and adds those in the settings.
    pub fn discover(user_home: &Path, settings: &BTreeMap<AgentId, AgentSettings>) -> Self {
        Self::find(user_home, settings, |variable| env::var_os(variable))
    }

    /// In their usual homes, whatever the environment says.
    pub fn under(user_home: &Path) -> Self {
        Self::with_settings(user_home, &BTreeMap::new())
    }

    /// In their usual homes and those in the settings, whatever the environment says.
    pub fn with_settings(user_home: &Path, settings: &BTreeMap<AgentId, AgentSettings>) -> Self {
        Self::find(user_home, settings, |_| None)
    }

    fn find(
        user_home: &Path,
        settings: &BTreeMap<AgentId, AgentSettings>,
        value_of: fn(&str) -> Option<OsString>,
    ) -> Self {
        let homes = |id: &str, variable: &str, usual: &str| {
            let AgentSettings { program, homes, .. } =
                settings.get(&id.into()).cloned().unwrap_or_default();
            let chosen = value_of(variable).and_then(|home| path::absolute(home).ok());
            let mut seen = HashSet::new();
            iter::once(chosen.unwrap_or_else(|| user_home.join(usual)))
                .chain(homes)
                .filter(move |home| {
                    seen.insert(home.canonicalize().unwrap_or_else(|_| home.clone()))
                })
                .map(move |home| (home, program.clone()))
        };
        let mut agents: Vec<Arc<dyn Agent>> = Vec::new();
        let pay_with = settings
            .get(&claude::ID.into())
            .and_then(|claude| claude.pay_with);
        for (home, program) in homes(claude::ID, claude::HOME_VARIABLE, claude::USUAL_HOME) {
            agents.push(Arc::new(Claude::new(home, program).paying_with(pay_with)));
        }
        for (home, program) in homes(codex::ID, codex::HOME_VARIABLE, codex::USUAL_HOME) {
            agents.push(Arc::new(Codex::new(home, program)));
        }
        Self {
            configured: agents,
            remembered: Vec::new(),
            settings: settings.clone(),
        }
    }

    /// The configured agents, and an agent for each of these homes that is not among them.
    pub fn with_remembered(&self, homes: &BTreeSet<(AgentId, PathBuf)>) -> Self {
        let mut agents = Self {
            remembered: Vec::new(),
            ..self.clone()
        };
        for (id, home) in homes {
            if agents.known_in(id, home).is_none() {
                agents.remembered.extend(self.in_home(id, home));
            }
        }
        agents
    }

    /// The agent in any home, which need not be known or exist. `None` if there is no such agent.
    pub fn in_home(&self, id: &AgentId, home: &Path) -> Option<Arc<dyn Agent>> {
        self.known_in(id, home)
            .cloned()
            .or_else(|| self.create(id, home))
    }

    /// The home that holds a history file, as far as the file's path tells.
    pub fn home_of<'a>(&self, id: &AgentId, file: &'a Path) -> Option<&'a Path> {
        let holds_file = |agent: Arc<dyn Agent>| {
            agent
                .layout()
                .history_roots()
                .iter()
                .any(|root| file.starts_with(root))
        };
        file.ancestors()
            .skip(1)
            .find(|folder| self.create(id, folder).is_some_and(holds_file))
    }

    /// Whether the environment or the settings name this agent's home.
    pub fn is_configured(&self, agent: &dyn Agent) -> bool {
        self.configured
            .iter()
            .any(|configured| configured.home() == agent.home())
    }

    /// A link to a known home is the same home.
    fn known_in(&self, id: &AgentId, home: &Path) -> Option<&Arc<dyn Agent>> {
        let mut own = self.iter().filter(|agent| agent.info().id == *id);
        own.clone().find(|agent| agent.home() == home).or_else(|| {
            let real_path = home.canonicalize().ok()?;
            own.find(|agent| {
                agent
                    .home()
                    .canonicalize()
                    .is_ok_and(|known| known == real_path)
            })
        })
    }

    fn create(&self, id: &AgentId, home: &Path) -> Option<Arc<dyn Agent>> {
        let AgentSettings {
            program, pay_with, ..
        } = self.settings.get(id).cloned().unwrap_or_default();
        match id.as_str() {
            claude::ID => Some(Arc::new(
                Claude::new(home.into(), program).paying_with(pay_with),
            )),
            codex::ID => Some(Arc::new(Codex::new(home.into(), program))),
            _ => None,
        }
    }

    /// In its own home, where new sessions go.
    pub fn get(&self, id: &AgentId) -> Result<&Arc<dyn Agent>, Refusal> {
        self.configured
            .iter()
            .find(|agent| agent.info().id == *id)
            .ok_or_else(|| {
                let known: Vec<_> = self
                    .infos()
                    .into_iter()
                    .map(|agent| agent.id.to_string())
                    .collect();
                Refusal::AgentMissing {
                    agent: format!("The agent \"{id}\""),
                    looked: "among those that this Smoor knows".to_owned(),
                    advice: format!("Choose one of: {}.", known.join(", ")),
                }
            })
    }

    /// Each agent once, however many homes it has.
    pub fn infos(&self) -> Vec<AgentInfo> {
        let mut infos: Vec<_> = self.configured.iter().map(|agent| agent.info()).collect();
        infos.dedup();
        infos
    }

    pub fn pricing(&self, prices: Prices) -> BillingTerms {
        BillingTerms::new(
            prices,
            self.infos()
                .into_iter()
                .map(|agent| (agent.id, agent.caching))
                .collect(),
        )
    }

    pub fn history_roots(&self) -> BTreeSet<PathBuf> {
        self.iter()
            .flat_map(|agent| agent.layout().history_roots())
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Agent>> + Clone {
        self.configured.iter().chain(&self.remembered)
    }
}
