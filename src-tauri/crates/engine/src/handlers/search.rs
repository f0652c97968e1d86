//! Handles the request that searches all conversations.

use jiff::Timestamp;
use smoor_api::{ApiError, Failure, Hit, SearchRequest};
use smoor_history::{Depth, History, ScanWorker};

use super::board_access::scan;
use super::spend::time_zone;
use super::{Dependencies, ProjectScopes, require_known_agent, usage};

pub(super) struct SearchHandler {
    projects: ProjectScopes,
    history: History,
    scan_worker: ScanWorker,
}

impl SearchHandler {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            projects: ProjectScopes::new(dependencies),
            history: dependencies.history.clone(),
            scan_worker: dependencies.scan_worker.clone(),
        }
    }

    pub(super) async fn search(&self, request: SearchRequest) -> Result<Vec<Hit>, ApiError> {
        if let Some(agent) = &request.agent {
            require_known_agent(&self.history, agent)?;
        }
        let since = earliest_time(&request)?;
        let query = || async {
            let project = request.project.as_deref();
            let projects = self.projects.scope(project, request.exact_project).await?;
            Ok::<_, ApiError>(
                self.history
                    .search()
                    .query(&request, since, &projects)
                    .await,
            )
        };
        let update_index = || scan(&self.scan_worker, Depth::Search);

        let mut outcome = if request.wait {
            // Checking for new text takes about as long as the query and usually finds none. So
            // both run at once, and the query is repeated only if the history has changed.
            let revision = self.history.scan_state().revision();
            let (early_outcome, updated) = tokio::join!(query(), update_index());
            updated?;
            match early_outcome {
                Ok(Ok(hits)) if self.history.scan_state().revision() == revision => Ok(hits),
                _ => query().await?,
            }
        } else {
            query().await?
        };
        if outcome.as_ref().is_err_and(|error| error.is_damage()) {
            // The next scan rebuilds a damaged index.
            update_index().await?;
            outcome = query().await?;
        }
        outcome.map_err(|error| {
            ApiError::from(Failure::Store(format!(
                "The search failed because {error}. Check that Smoor's data folder is writable \
                 and that its disk has free space."
            )))
        })
    }
}

/// Returns the start of the request's `since` day, in the request's time zone.
fn earliest_time(request: &SearchRequest) -> Result<Option<Timestamp>, ApiError> {
    let zone = time_zone(request.tz.as_deref())?;
    let Some(day) = request.since else {
        return Ok(None);
    };
    match zone.to_timestamp(day.into()) {
        Ok(start) => Ok(Some(start)),
        Err(error) => Err(usage(format!(
            "The date {day} is out of range ({error}). Choose another date."
        ))),
    }
}
