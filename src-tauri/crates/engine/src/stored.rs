//! What an engine starts from: all that is stored, or else all that can be saved of it.

use jiff::Timestamp;
use smoor_agents::Agents;
use smoor_api::{Failure, Paths};
use smoor_core::session::SessionRecord;
use smoor_history::{EarlyListing, History, Scanner};
use smoor_store::{ChildProcess, SalvageReport, Store, StoreError};

use crate::settings::Settings;

pub(crate) struct Stored {
    pub store: Store,
    pub history: History,
    pub scanner: Scanner,
    pub records: Vec<SessionRecord>,
    pub children: Vec<ChildProcess>,
    pub salvage: Option<SalvageReport>,
}

impl Stored {
    /// An engine that `serves` has SQLite check the whole file. A command meets only the damage that it reads.
    pub(crate) async fn load(
        paths: &Paths,
        settings: &Settings,
        serves: bool,
    ) -> Result<Self, Failure> {
        let salvaged = async |damage: StoreError| {
            let salvage = Store::salvage(&paths.database(), Timestamp::now()).await?;
            tracing::info!(%damage, "{salvage}");
            Ok(Self {
                salvage: Some(salvage),
                ..Self::open(paths, settings, serves).await?
            })
        };
        let stored = match Self::open(paths, settings, serves).await {
            Err(error) if error.is_damage() => salvaged(error).await,
            stored => stored,
        };
        stored.map_err(store_failed)
    }

    async fn open(paths: &Paths, settings: &Settings, serves: bool) -> Result<Self, StoreError> {
        let agents = Agents::discover(&paths.user_home, &settings.agents);
        let head_start = (!serves).then(|| EarlyListing::start(agents.clone()));
        let store = Store::open(&paths.database()).await?;
        let read = async {
            if serves && let Some(damage) = store.integrity_problem().await? {
                return Err(StoreError::Corrupt(damage));
            }
            let history = History::open(
                agents,
                store.clone(),
                paths.clone(),
                settings.prices.clone(),
                settings.vault,
            );
            let history = history.await?;
            let scanner = Scanner::new(history.clone(), head_start).await?;
            let (records, children) = (store.records().await?, store.children().await?);
            Ok(Self {
                store: store.clone(),
                history,
                scanner,
                records,
                children,
                salvage: None,
            })
        };
        let stored = read.await;
        if stored.is_err() {
            store.close().await;
        }
        stored
    }
}

pub(crate) fn store_failed(error: StoreError) -> Failure {
    Failure::Store(match error {
        StoreError::Open { .. } | StoreError::Newer { .. } => error.to_string(),
        _ if error.is_damage() => {
            format!("Smoor cannot go on, because {error}. Start it again, to recover what it can.")
        }
        _ => format!(
            "Smoor cannot go on, because {error}. Check its data folder's access and free space."
        ),
    })
}
