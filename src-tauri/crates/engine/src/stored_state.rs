//! Loads the stored state that an engine starts from, and recovers from a damaged database.

use jiff::Timestamp;
use smoor_agents::Agents;
use smoor_api::{Failure, Paths};
use smoor_core::session::SessionRecord;
use smoor_history::{EarlyListing, History, Scanner};
use smoor_store::{ChildProcess, SalvageReport, Store, StoreError};

use crate::EngineMode;
use crate::projects::StoredFolders;
use crate::settings::Settings;

/// The open store, and everything that an engine reads from it at startup.
pub(crate) struct StoredState {
    pub store: Store,
    pub history: History,
    pub scanner: Scanner,
    pub sessions: Vec<SessionRecord>,
    pub folders: StoredFolders,
    /// The records of the agent processes that earlier engines started.
    pub agent_processes: Vec<ChildProcess>,
    /// What was recovered, if the database was damaged.
    pub salvage: Option<SalvageReport>,
}

impl StoredState {
    /// Opens the store and reads it. A damaged database is set aside, and replaced by a new one
    /// with whatever could be recovered.
    pub(crate) async fn load(
        paths: &Paths,
        settings: &Settings,
        mode: EngineMode,
    ) -> Result<Self, StoreError> {
        match Self::open(paths, settings, mode).await {
            Err(damage) if damage.is_damage() => {
                let salvage = Store::salvage(&paths.database(), Timestamp::now()).await?;
                tracing::info!(%damage, "{salvage}");
                let mut state = Self::open(paths, settings, mode).await?;
                state.salvage = Some(salvage);
                Ok(state)
            }
            result => result,
        }
    }

    async fn open(
        paths: &Paths,
        settings: &Settings,
        mode: EngineMode,
    ) -> Result<Self, StoreError> {
        let agents = Agents::discover(&paths.user_home, &settings.agents);
        // A read-only command waits for the first scan, so the scan's file listing starts early.
        let listing = (mode == EngineMode::Reading).then(|| EarlyListing::start(agents.clone()));
        let store = Store::open(&paths.database()).await?;
        let read = async {
            // A full integrity check is too slow for a single command, which therefore notices
            // damage only in the parts that it reads.
            if mode != EngineMode::Reading
                && let Some(damage) = store.integrity_problem().await?
            {
                return Err(StoreError::Corrupt(damage));
            }
            let prices = settings.prices.clone();
            let history =
                History::open(agents, store.clone(), paths.clone(), prices, settings.vault).await?;
            Ok(Self {
                scanner: Scanner::new(history.clone(), listing).await?,
                sessions: store.records().await?,
                folders: StoredFolders::load(&store).await?,
                agent_processes: store.children().await?,
                store: store.clone(),
                history,
                salvage: None,
            })
        };
        let state = read.await;
        if state.is_err() {
            store.close().await;
        }
        state
    }
}

/// Converts a store error to the failure that clients see, and adds the next step for the user.
pub(crate) fn store_failed(error: StoreError) -> Failure {
    let next_step = match error {
        // The messages of these errors already have a next step.
        StoreError::Open { .. } | StoreError::Newer { .. } => {
            return Failure::Store(error.to_string());
        }
        _ if error.is_damage() => "Restart Smoor to recover as much data as possible.",
        _ => "Check the permissions and free space of Smoor's data folder.",
    };
    Failure::Store(format!(
        "Smoor cannot continue because {error}. {next_step}"
    ))
}
