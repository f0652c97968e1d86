//! Applies a change of the settings to a running engine.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use smoor_agents::{AgentSettings, Agents};
use smoor_api::Paths;
use smoor_core::board::Input;
use smoor_core::{AgentId, Prices};
use smoor_history::{FileWatch, History};
use smoor_system::tasks::Supervisor;

use super::Settings;
use super::last_good::LastGood;
use crate::actor::Inbox;

/// The settings whose change makes history start over.
type AgentsAndPrices = (BTreeMap<AgentId, AgentSettings>, Prices);

#[derive(Clone)]
pub(crate) struct LiveSettings {
    paths: Paths,
    history: History,
    inbox: Inbox,
    in_force: Arc<Mutex<AgentsAndPrices>>,
}

impl LiveSettings {
    pub(crate) fn new(paths: Paths, at_start: Settings, history: History, inbox: Inbox) -> Self {
        Self {
            paths,
            history,
            inbox,
            in_force: Arc::new((at_start.agents, at_start.prices).into()),
        }
    }

    /// Applies each change of the file. It never returns.
    pub(crate) async fn follow(self) {
        let run = async || {
            let mut watch = FileWatch::new(self.paths.settings.clone());
            let mut last_good = LastGood::load(&self.paths);
            loop {
                let settings = Settings::reload(&self.paths, &mut last_good);
                self.apply(&settings);
                self.inbox.settings_reloaded(settings);
                watch.changed().await;
            }
        };
        let mut supervisor = Supervisor::new("settings");
        while supervisor.should_restart_after(run()).await {}
    }

    /// Any request that is made after this returns meets the new settings.
    pub(super) fn apply(&self, settings: &Settings) {
        let mut in_force = self.in_force.lock().unwrap_or_else(PoisonError::into_inner);
        self.inbox.input(Input::LimitsChanged(settings.limits));
        self.history.vault().set_policy(settings.vault);
        if (&settings.agents, &settings.prices) != (&in_force.0, &in_force.1) {
            let agents = Agents::discover(&self.paths.user_home, &settings.agents);
            self.inbox.input(Input::PricesChanged(
                agents.pricing(settings.prices.clone()),
            ));
            self.history.reconfigure(agents, settings.prices.clone());
            *in_force = (settings.agents.clone(), settings.prices.clone());
        }
    }
}
