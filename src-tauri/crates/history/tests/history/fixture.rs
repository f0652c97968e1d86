//! The scratch home and database that every test runs on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;
use smoor_agents::{AgentSettings, Agents};
use smoor_api::{DateRange, Grouping, Hit, Paths, SearchRequest, SpendRequest, SpendRow, Synced};
use smoor_core::project::{ProjectFilter, ProjectScope};
use smoor_core::session::SessionSummary;
use smoor_core::{Prices, Tokens};
use smoor_history::{Depth, History, Reporter, RunMode, ScanWorker, Scanner, VaultPolicy};
use smoor_store::Store;
use smoor_testkit::{Home, Rollout, Transcript};
use sqlx::{Connection, SqliteConnection};

/// A scratch home that holds the agents' files and Smoor's data. Each method that scans opens a new
/// [`History`] from the database, as a restart of Smoor does.
pub(crate) struct Fixture {
    pub home: Home,
    pub prices: Prices,
    pub policy: VaultPolicy,
    /// The folder whose `.claude` and `.codex` are the agents' main homes.
    pub account: PathBuf,
    /// The extra homes of Claude Code that the settings name.
    pub extra_homes: Vec<PathBuf>,
    pub store: Store,
}

impl Fixture {
    pub(crate) async fn new() -> Self {
        let home = Home::empty();
        Self {
            store: Store::open(&home.path("smoor.db")).await.unwrap(),
            prices: Prices::default(),
            policy: VaultPolicy::default(),
            account: home.path(""),
            extra_homes: Vec::new(),
            home,
        }
    }

    pub(crate) async fn with(transcripts: &[&Transcript]) -> Self {
        let fixture = Self::new().await;
        for transcript in transcripts {
            fixture.home.save(transcript);
        }
        fixture
    }

    pub(crate) async fn with_rollouts(rollouts: &[&Rollout]) -> Self {
        let fixture = Self::new().await;
        for rollout in rollouts {
            fixture.home.save_rollout(rollout);
        }
        fixture
    }

    pub(crate) fn paths(&self) -> Paths {
        Paths {
            user_home: self.home.path(""),
            data: self.home.path(""),
            settings: self.home.path("config.toml"),
        }
    }

    pub(crate) async fn scan_to(&self, depth: Depth) -> (History, Synced) {
        let (history, worker) = self.start().await;
        (history, worker.refresh(depth).await.unwrap())
    }

    /// Opens the history, and returns only its scan worker.
    pub(crate) async fn worker(&self) -> ScanWorker {
        self.start().await.1
    }

    /// Opens the history, with a scan worker that runs only on request.
    pub(crate) async fn start(&self) -> (History, ScanWorker) {
        self.start_with(RunMode::OnRequest, Arc::new(drop)).await
    }

    /// Opens the history and starts its scan worker, which sends its reports to `report`.
    pub(crate) async fn start_with(
        &self,
        mode: RunMode,
        report: Reporter,
    ) -> (History, ScanWorker) {
        let settings = |homes| AgentSettings {
            program: Some("/bin/sh".into()),
            homes,
            pay_with: None,
        };
        let settings = [
            ("claude".into(), settings(self.extra_homes.clone())),
            ("codex".into(), settings(Vec::new())),
        ];
        let agents = Agents::with_settings(&self.account, &settings.into());
        let history = History::open(
            agents,
            self.store.clone(),
            self.paths(),
            self.prices.clone(),
            self.policy,
        );
        let history = history.await.unwrap();
        let scanner = Scanner::new(history.clone(), None).await.unwrap();
        (
            history.clone(),
            ScanWorker::spawn(history, scanner, mode, report),
        )
    }

    /// Replaces the database with an empty one, and leaves all other files as they are.
    pub(crate) async fn lose_database(&mut self) {
        self.store.close().await;
        std::fs::remove_file(self.paths().database()).unwrap();
        self.store = Store::open(&self.paths().database()).await.unwrap();
    }

    /// Opens a separate connection to the database, as another program would.
    pub(crate) async fn connect(&self) -> SqliteConnection {
        SqliteConnection::connect(self.paths().database().to_str().unwrap())
            .await
            .unwrap()
    }

    /// Scans, indexes, copies and proves all history, so that the vault and the verdicts are up to
    /// date.
    pub(crate) async fn sync(&self) -> Synced {
        self.scan_to(Depth::Vault).await.1
    }

    /// Scans for titles and spend, and returns the history.
    pub(crate) async fn history(&self) -> History {
        self.scan_to(Depth::Fast).await.0
    }

    /// Scans for titles and spend, and returns every session's summary by its id.
    pub(crate) async fn summaries(&self) -> BTreeMap<String, SessionSummary> {
        self.history()
            .await
            .scan_state()
            .summaries()
            .into_iter()
            .map(|summary| (summary.id.to_string(), summary))
            .collect()
    }

    /// Scans for titles and spend, and returns the spend rows of all time.
    pub(crate) async fn rows(&self, by: Grouping) -> Vec<SpendRow> {
        self.history().await.usage().spend(
            &SpendRequest {
                by,
                project: None,
                exact_project: false,
                days: DateRange::default(),
            },
            &TimeZone::UTC,
            &ProjectScope::default(),
        )
    }

    /// Returns the spend row of the only model that was used. Panics unless there is exactly one.
    pub(crate) async fn row(&self) -> SpendRow {
        let [row] = <[_; 1]>::try_from(self.rows(Grouping::Model).await).unwrap();
        row
    }

    pub(crate) async fn requests_by(&self, by: Grouping) -> BTreeMap<String, u64> {
        let mut requests = BTreeMap::new();
        for row in self.rows(by).await {
            *requests.entry(row.key).or_default() += row.requests;
        }
        requests
    }

    /// Returns the number of requests of each of these sessions. Panics if another session has any.
    pub(crate) async fn requests_of<const N: usize>(&self, ids: [&str; N]) -> [u64; N] {
        let mut requests = self.requests_by(Grouping::Session).await;
        let own = ids.map(|id| requests.remove(id).unwrap_or(0));
        assert_eq!(requests, BTreeMap::new());
        own
    }

    pub(crate) async fn search(&self, request: SearchRequest) -> Vec<Hit> {
        let since = request
            .since
            .map(|day| TimeZone::UTC.to_timestamp(day.into()).unwrap());
        let filter = request.project.clone().map(|folder| ProjectFilter {
            project: folder.clone(),
            parent_folders: vec![folder],
        });
        self.scan_to(Depth::Search)
            .await
            .0
            .search()
            .query(&request, since, &ProjectScope::new(Arc::default(), filter))
            .await
            .unwrap()
    }
}

/// Builds token counts from an array in the order of the fields.
pub(crate) fn tokens(
    [input, output, cache_read, cache_write_5m, cache_write_1h]: [u64; 5],
) -> Tokens {
    Tokens {
        input,
        output,
        cache_read,
        cache_write_5m,
        cache_write_1h,
    }
}
