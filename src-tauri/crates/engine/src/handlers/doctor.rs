//! Handles the request that runs the health checks.

use smoor_api::{ApiError, Paths};
use smoor_core::checkup::Check;
use smoor_history::{Depth, History, ScanWorker};
use smoor_store::Store;

use super::Dependencies;
use super::board_access::scan;
use crate::actor::Inbox;

pub(super) struct DoctorHandler {
    history: History,
    inbox: Inbox,
    paths: Paths,
    scan_worker: ScanWorker,
    store: Store,
}

impl DoctorHandler {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
            paths: dependencies.paths.clone(),
            scan_worker: dependencies.scan_worker.clone(),
            store: dependencies.store.clone(),
        }
    }

    /// Runs every health check. A check that cannot be carried out is reported as a finding, not as
    /// an error.
    pub(super) async fn run_checks(&self) -> Result<Vec<Check>, ApiError> {
        let scanned = scan(&self.scan_worker, Depth::Fast).await;
        let mut checks = self.history.doctor().all_checks().await;
        if let Err(error) = scanned {
            checks.push(Check::problem("Scan", error));
        }
        checks.extend(self.check_settings().await?);
        checks.push(self.check_database().await);
        Ok(checks)
    }

    async fn check_settings(&self) -> Result<Vec<Check>, ApiError> {
        const TOPIC: &str = "Settings";
        let notices = self.inbox.settings_notices().await?;
        if !notices.is_empty() {
            let warnings = notices.iter().map(|notice| Check::warning(TOPIC, notice));
            return Ok(warnings.collect());
        }
        let path = self.paths.settings.display();
        let message = if self.paths.settings.exists() {
            path.to_string()
        } else {
            format!("{path} does not exist, so the default settings apply.")
        };
        Ok(vec![Check::fine(TOPIC, message)])
    }

    async fn check_database(&self) -> Check {
        const TOPIC: &str = "Database";
        let database = self.paths.database();
        let path = database.display();
        let damage = match self.store.integrity_problem().await {
            Ok(None) => return Check::fine(TOPIC, format!("{path} is intact.")),
            Ok(Some(damage)) => damage,
            Err(error) => error.to_string(),
        };
        let message =
            format!("{path} is damaged: {damage}. Restart Smoor to recover as much as possible.");
        Check::problem(TOPIC, message)
    }
}
