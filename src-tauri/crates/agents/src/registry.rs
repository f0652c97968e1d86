//! The agents that Smoor works with, one for each home.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use smoor_core::agent::AgentInfo;
use smoor_core::catalog::Payer;
use smoor_core::warm::Terms;
use smoor_core::{AgentId, Prices, Refusal};

use crate::{Agent, Claude, Codex, claude, codex};

#[derive(Debug, Clone)]
pub struct Agents(Vec<Arc<dyn Agent>>);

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
    /// While this is set, no agent is found, wherever the settings say that it is.
    pub const DEMO_VARIABLE: &str = "SMOOR_IS_DEMO";
    /// Those by which a user moves an agent's home.
    pub const HOME_VARIABLES: [&str; 2] = [claude::HOME_VARIABLE, codex::HOME_VARIABLE];

    pub fn new(agents: Vec<Arc<dyn Agent>>) -> Self {
        Self(agents)
    }

    /// Finds each agent's own home as the agent itself would, and adds those in the settings.
    pub fn discover(user_home: &Path, settings: &BTreeMap<AgentId, AgentSettings>) -> Self {
        Self::find(user_home, settings, |variable| env::var_os(variable))
    }

    /// In their usual homes, whatever the environment says.
    pub fn under(user_home: &Path) -> Self {
        Self::find(user_home, &BTreeMap::new(), |_| None)
    }

    fn find(
        user_home: &Path,
        settings: &BTreeMap<AgentId, AgentSettings>,
        value_of: fn(&str) -> Option<OsString>,
    ) -> Self {
        let homes = |id: &str, variable: &str, usual: &str| {
            let AgentSettings { program, homes, .. } = settings.get(&id.into()).cloned().unwrap_or_default();
            let chosen = value_of(variable).and_then(|home| path::absolute(home).ok());
            let mut seen = HashSet::new();
            iter::once(chosen.unwrap_or_else(|| user_home.join(usual)))
                .chain(homes)
                .filter(move |home| seen.insert(home.canonicalize().unwrap_or_else(|_| home.clone())))
                .map(move |home| (home, program.clone()))
        };
        let mut agents: Vec<Arc<dyn Agent>> = Vec::new();
        let pay_with = settings.get(&claude::ID.into()).and_then(|claude| claude.pay_with);
        for (home, program) in homes(claude::ID, claude::HOME_VARIABLE, claude::USUAL_HOME) {
            agents.push(Arc::new(Claude::new(home, program).paying_with(pay_with)));
        }
        for (home, program) in homes(codex::ID, codex::HOME_VARIABLE, codex::USUAL_HOME) {
            agents.push(Arc::new(Codex::new(home, program)));
        }
        Self(agents)
    }

    /// In its own home, where new sessions go.
    pub fn get(&self, id: &AgentId) -> Result<&Arc<dyn Agent>, Refusal> {
        self.0.iter().find(|agent| agent.info().id == *id).ok_or_else(|| {
            let known: Vec<_> = self.infos().into_iter().map(|agent| agent.id.to_string()).collect();
            Refusal::AgentMissing {
                agent: format!("The agent \"{id}\""),
                looked: "among those that this Smoor knows".to_owned(),
                advice: format!("Choose one of: {}.", known.join(", ")),
            }
        })
    }

    /// Each agent once, however many homes it has.
    pub fn infos(&self) -> Vec<AgentInfo> {
        let mut infos: Vec<_> = self.0.iter().map(|agent| agent.info()).collect();
        infos.dedup();
        infos
    }

    pub fn terms(&self, prices: Prices) -> Terms {
        Terms::new(prices, self.infos().into_iter().map(|agent| (agent.id, agent.caching)).collect())
    }

    /// Of the processes that have a conversation open, as far as the homes can be read.
    pub fn holder_pids(&self) -> Vec<u32> {
        self.iter().flat_map(|agent| agent.holders().unwrap_or_default()).map(|holder| holder.pid).collect()
    }

    pub fn history_roots(&self) -> BTreeSet<PathBuf> {
        self.iter().flat_map(|agent| agent.history_roots()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Agent>> + Clone {
        self.0.iter()
    }
}
