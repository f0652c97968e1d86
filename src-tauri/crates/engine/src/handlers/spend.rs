//! Handles the requests for spend reports and keep-warm advice. Each first reads the usage that is
//! new on disk.

use std::panic::resume_unwind;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_api::{
    Advice, AdviseRequest, ApiError, CacheSpend, CachesRequest, DateRange, Grouping, SpendRequest,
    SpendRow,
};
use smoor_core::Refusal;
use smoor_core::project::ProjectScope;
use smoor_history::{Depth, History, ScanWorker};
use tokio::task::spawn_blocking;

use super::board_access::scan;
use super::{Dependencies, ProjectScopes, usage};

pub(super) struct SpendHandlers {
    history: History,
    projects: ProjectScopes,
    scan_worker: ScanWorker,
}

impl SpendHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            history: dependencies.history.clone(),
            projects: ProjectScopes::new(dependencies),
            scan_worker: dependencies.scan_worker.clone(),
        }
    }

    pub(super) async fn spend(&self, request: SpendRequest) -> Result<Vec<SpendRow>, ApiError> {
        let zone = validate_range(&request.days)?;
        scan(&self.scan_worker, Depth::Fast).await?;
        let projects = match (request.by, request.project.as_deref()) {
            // These reports name no project, so they need not wait for any folder.
            (Grouping::Day | Grouping::Model, None) => ProjectScope::default(),
            (_, project) => self.projects.scope(project, request.exact_project).await?,
        };
        self.report(move |history| history.usage().spend(&request, &zone, &projects))
            .await
    }

    pub(super) async fn caches(&self, request: CachesRequest) -> Result<CacheSpend, ApiError> {
        let CachesRequest(days) = request;
        let zone = validate_range(&days)?;
        scan(&self.scan_worker, Depth::Fast).await?;
        self.report(move |history| history.usage().cache_spend(&days, &zone))
            .await
    }

    pub(super) async fn advise(&self, request: AdviseRequest) -> Result<Advice, ApiError> {
        scan(&self.scan_worker, Depth::Fast).await?;
        let days = request.days.unwrap_or(Advice::DEFAULT_DAYS);
        Ok(self.history.usage().advise(days, Timestamp::now()).await)
    }

    /// Builds a spend report on a blocking thread, because a report goes through all recorded
    /// usage.
    async fn report<T: Send + 'static>(
        &self,
        build: impl FnOnce(&History) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let history = self.history.clone();
        match spawn_blocking(move || build(&history)).await {
            Ok(report) => Ok(report),
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            Err(_cancelled) => Err(Refusal::Quitting.into()),
        }
    }
}

/// Checks that a range of days does not end before it starts, and returns its time zone.
fn validate_range(days: &DateRange) -> Result<TimeZone, ApiError> {
    if let (Some(since), Some(until)) = (days.since, days.until)
        && since > until
    {
        return Err(usage(format!(
            "The start date {since} is after the end date {until}. Swap the two dates."
        )));
    }
    time_zone(days.tz.as_deref())
}

/// Looks up an IANA time zone. Without a name, this returns the engine's own zone.
pub(super) fn time_zone(name: Option<&str>) -> Result<TimeZone, ApiError> {
    let Some(name) = name else {
        return Ok(TimeZone::system());
    };
    TimeZone::get(name).map_err(|_| {
        usage(format!(
            "\"{name}\" is not a known time zone. Use a name such as Europe/Paris or UTC."
        ))
    })
}
