//! Applies changes of the settings to a running engine, whether they come from a client or from
//! an editor.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_agents::{AgentSettings, Agents};
use smoor_api::{ApiError, Paths, SettingsFile};
use smoor_core::board::Input;
use smoor_core::budget::{Budget, Budgets};
use smoor_core::{AgentId, Prices, Refusal};
use smoor_history::{FileWatch, History};
use smoor_system::tasks::Supervisor;
use tokio::task::spawn_blocking;

use super::Settings;
use super::editing::{self, Patch};
use super::fallback::LastGood;
use crate::actor::Inbox;
use crate::editor::Editor;

/// A handle for reading and changing the settings of a running engine.
#[derive(Clone)]
pub(crate) struct LiveSettings {
    paths: Paths,
    history: History,
    inbox: Inbox,
    /// The last applied values of the settings that affect scans of the history, for noticing when
    /// they change. The lock also keeps two changes of the settings from being applied at once.
    applied: Arc<Mutex<ScanSettings>>,
    /// Held during an edit of the file, so that concurrent edits cannot overwrite each other.
    edit_lock: Arc<Mutex<()>>,
    /// The budgets that were applied last.
    budgets: Arc<Mutex<Budgets>>,
    /// The editor setting that was applied last.
    editor: Arc<Mutex<Option<Editor>>>,
}

/// The settings that, when changed, require the history to be scanned and priced again.
#[derive(PartialEq)]
struct ScanSettings {
    agents: BTreeMap<AgentId, AgentSettings>,
    prices: Prices,
}

impl From<&Settings> for ScanSettings {
    fn from(settings: &Settings) -> Self {
        Self {
            agents: settings.agents.clone(),
            prices: settings.prices.clone(),
        }
    }
}

impl LiveSettings {
    /// Creates the handle for an engine that was started with the `initial` settings.
    pub(crate) fn new(paths: Paths, initial: &Settings, history: History, inbox: Inbox) -> Self {
        Self {
            paths,
            history,
            inbox,
            applied: Arc::new(Mutex::new(initial.into())),
            edit_lock: Arc::default(),
            budgets: Arc::new(Mutex::new(initial.limits.budgets)),
            editor: Arc::new(Mutex::new(initial.editor.clone())),
        }
    }

    /// Returns the editor that the user has chosen, if any.
    pub(crate) fn editor(&self) -> Option<Editor> {
        self.editor.lock().clone()
    }

    /// Returns the values in the settings file, and the defaults.
    pub(crate) fn file(&self) -> SettingsFile {
        let mut file = editing::describe_file(&self.paths);
        // After a mistake such as a misspelt key, the last good budget applies though the file
        // lacks its key.
        let budgets = *self.budgets.lock();
        for (key, budget) in [("session_usd", budgets.session), ("day_usd", budgets.day)] {
            let is_in_file = file
                .values
                .as_ref()
                .is_some_and(|values| !values["budget"][key].is_null());
            if let Budget::Of(limit) = budget
                && !is_in_file
            {
                file.defaults["budget"][key] = limit.usd().into();
            }
        }
        file
    }

    /// Saves `patch` to the settings file, and returns once the new settings are in effect.
    pub(crate) async fn update(&self, patch: Patch) -> Result<(), ApiError> {
        let live = self.clone();
        let edit = spawn_blocking(move || {
            let _guard = live.edit_lock.lock();
            editing::edit_file(&live.paths, &patch)?;
            // The file watch will apply the change too, but the caller must not be answered first.
            live.apply(&Settings::load(&live.paths));
            Ok(())
        });
        edit.await.map_err(|_| Refusal::Internal)?
    }

    /// Applies the settings file whenever it changes. This future never completes.
    pub(crate) async fn watch_file(self) {
        let mut supervisor = Supervisor::new("settings");
        while supervisor
            .should_restart_after(self.reload_on_change())
            .await
        {}
    }

    async fn reload_on_change(&self) {
        let mut watch = FileWatch::new(self.paths.settings.clone());
        let mut last_good = LastGood::load(&self.paths);
        loop {
            let settings = Settings::reload(&self.paths, &mut last_good);
            self.apply(&settings);
            self.inbox.settings_reloaded(settings);
            watch.changed().await;
        }
    }

    /// Passes the settings to the board, the vault and the transcript scanner. Any request that is
    /// made after this returns sees the new settings.
    fn apply(&self, settings: &Settings) {
        let mut applied = self.applied.lock();
        self.inbox.input(Input::LimitsChanged(settings.limits));
        *self.budgets.lock() = settings.limits.budgets;
        self.editor.lock().clone_from(&settings.editor);
        self.history.vault().set_policy(settings.vault);
        let new = ScanSettings::from(settings);
        if new != *applied {
            let agents = Agents::discover(&self.paths.user_home, &settings.agents);
            self.inbox.input(Input::PricesChanged(
                agents.pricing(settings.prices.clone()),
            ));
            self.history.reconfigure(agents, settings.prices.clone());
            *applied = new;
        }
    }
}
