//! The requests that only read. Each first reads what is new on disk.

use std::cmp::Reverse;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_api::{
    Advice, ApiError, CacheSpend, DateRange, Failure, Filter, Focus, Found, Hit, Overview, Page,
    SearchRequest, Session, SpendRequest, SpendRow, PageSelector,
};
use smoor_core::board::{Action, ProofRequest};
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::tasks::Task;
use smoor_core::{AgentId, Refusal, SessionId, Verdict};
use smoor_history::{Depth, in_project};
use tokio::task::spawn_blocking;

use crate::service::{Service, usage};
use crate::store_failed;

impl Service {
    pub(crate) async fn list(
        &self,
        Filter {
            state,
            agent,
            project,
            limit,
        }: Filter,
    ) -> Result<Vec<Session>, ApiError> {
        self.refresh().await?;
        let in_project = project
            .map(|folder| self.absolute(&folder))
            .transpose()?
            .as_deref()
            .map(in_project);
        let mut sessions = self.inbox.listed_sessions().await?;
        sessions.retain(|session| {
            state.is_none_or(|state| session.state == state)
                && agent.as_ref().is_none_or(|agent| session.agent == *agent)
                && in_project
                    .as_ref()
                    .is_none_or(|test| session.cwd.as_deref().is_some_and(test))
        });
        sessions.sort_by_key(|session| Reverse(session.newest_time()));
        sessions.truncate(limit.unwrap_or(usize::MAX));
        self.with_verdicts(sessions).await
    }

    pub(crate) async fn show(&self, id: SessionId) -> Result<Session, ApiError> {
        self.refresh().await?;
        let session = self.look(id, |session| session.into()).await?;
        Ok(self.with_verdicts(vec![session]).await?.remove(0))
    }

    /// The deep pass brings these to the board, but a command that only reads does not wait for that.
    async fn with_verdicts(&self, mut sessions: Vec<Session>) -> Result<Vec<Session>, ApiError> {
        let lacks_one = |session: &Session| session.verdict.is_none() && session.pid.is_none();
        let ids: Vec<SessionId> = sessions
            .iter()
            .filter(|it| lacks_one(it))
            .map(|it| it.id.clone())
            .collect();
        let mut cached = self
            .history
            .prover()
            .cached_verdicts(&ids)
            .await
            .map_err(store_failed)?;
        sessions
            .iter_mut()
            .filter(|it| lacks_one(it))
            .for_each(|it| it.verdict = cached.remove(&it.id));
        Ok(sessions)
    }

    pub(crate) async fn check(&self, id: &str, cwd: Option<PathBuf>) -> Result<Verdict, ApiError> {
        let folder = cwd.map(|cwd| self.absolute(&cwd)).transpose()?;
        let id = self.resolve(id).await?;
        self.refresh().await?;
        let (subject, is_forgotten) = self
            .look(id.clone(), |it| {
                (it.proof_request(folder), it.facts().is_forgotten)
            })
            .await?;
        let proof = if is_forgotten {
            Err(Refusal::Forgotten)
        } else {
            self.history.prover().check(subject).await
        };
        self.look(id, move |session| session.verdict_of(&proof))
            .await
    }

    pub(crate) async fn log(&self, id: &str) -> Result<Vec<Entry>, ApiError> {
        let (agent, id) = self.identify(id).await?;
        Ok(self
            .history
            .conversations()
            .excerpt(&agent, &id, usize::MAX)
            .await?
            .entries)
    }

    pub(crate) async fn page(
        &self,
        id: &str,
        subagent: Option<String>,
        which: PageSelector,
    ) -> Result<Page, ApiError> {
        let (agent, id) = self.identify(id).await?;
        Ok(self
            .history
            .conversations()
            .page(agent, id, subagent, which)
            .await?)
    }

    pub(crate) async fn find(
        &self,
        id: &str,
        text: &str,
        near: Option<String>,
    ) -> Result<Found, ApiError> {
        let (agent, id) = self.identify(id).await?;
        Ok(self
            .history
            .conversations()
            .find(agent, id, text, near)
            .await?)
    }

    pub(crate) async fn overview(&self, id: &str) -> Result<Overview, ApiError> {
        let ProofRequest {
            id, agent, folder, ..
        } = self
            .look(self.resolve(id).await?, |it| it.proof_request(None))
            .await?;
        let (worktree, old_copies) = (
            folder.and_then(|folder| self.worktrees.root_of(&folder)),
            self.history.old_copies().count(&id).await,
        );
        Ok(Overview {
            worktree,
            old_copies,
            ..self.history.conversations().overview(agent, id).await
        })
    }

    pub(crate) async fn identify(&self, id: &str) -> Result<(AgentId, SessionId), ApiError> {
        self.look(self.resolve(id).await?, |session| {
            (session.agent().clone(), session.id().clone())
        })
        .await
    }

    pub(crate) async fn tasks(&self, id: &str) -> Result<Vec<Task>, ApiError> {
        let Session { id, .. } = self.act(id, Action::RefreshTasks).await?;
        self.look(id, |session| session.tasks().to_vec()).await
    }

    pub(crate) async fn focus(&self, id: &str) -> Result<Focus, ApiError> {
        let session = self.show(self.resolve(id).await?).await?;
        let holder = self
            .look(session.id, |session| session.holder().cloned())
            .await?;
        Ok(crate::focus::focus(&self.history, holder.ok_or(Refusal::NotExternal)?).await?)
    }

    pub(crate) async fn spend(&self, request: &SpendRequest) -> Result<Vec<SpendRow>, ApiError> {
        let zone = zone_of(&request.days)?;
        self.read_through(Depth::Fast).await?;
        let (history, request) = (self.history.clone(), request.clone());
        report(move || history.usage().spend(&request, &zone)).await
    }

    pub(crate) async fn cache_spend(&self, days: &DateRange) -> Result<CacheSpend, ApiError> {
        let zone = zone_of(days)?;
        self.read_through(Depth::Fast).await?;
        let (history, days) = (self.history.clone(), days.clone());
        report(move || history.usage().cache_spend(&days, &zone)).await
    }

    pub(crate) async fn advise(&self, days: Option<u16>) -> Result<Advice, ApiError> {
        self.read_through(Depth::Fast).await?;
        Ok(self
            .history
            .usage()
            .advise(days.unwrap_or(Advice::DEFAULT_DAYS), Timestamp::now())
            .await)
    }

    pub(crate) async fn search(&self, mut request: SearchRequest) -> Result<Vec<Hit>, ApiError> {
        if let Some(agent) = &request.agent {
            self.history.agents().get(agent)?;
        }
        request.project = request
            .project
            .map(|folder| self.absolute(&folder))
            .transpose()?;
        let zone = zone(request.tz.as_deref())?;
        let since = request
            .since
            .map(|day| zone.to_timestamp(day.into()))
            .transpose();
        let since = since.map_err(|error| usage(format!("That day is out of range: {error}.")))?;
        let (revision, search) = (self.history.scan_state().revision(), || {
            self.history.search().query(&request, since)
        });
        let outcome = if request.wait {
            // Looking for news takes as long as searching, and mostly finds none.
            let (early, synced) = tokio::join!(search(), self.read_through(Depth::Search));
            synced?;
            if early.is_ok() && self.history.scan_state().revision() == revision {
                early
            } else {
                search().await
            }
        } else {
            search().await
        };
        let outcome = match outcome {
            Err(error) if error.is_damage() => {
                self.read_through(Depth::Search).await?;
                search().await
            }
            outcome => outcome,
        };
        let advice = "Check that Smoor's data folder has room and is writable.";
        Ok(outcome.map_err(|error| {
            Failure::Store(format!("The search failed, because {error}. {advice}"))
        })?)
    }

    /// It goes on past any failure, which is one of its findings.
    pub(crate) async fn doctor(&self) -> Result<Vec<Check>, ApiError> {
        let scan = self
            .read_through(Depth::Fast)
            .await
            .err()
            .map(|error| Check::problem("Scan", error));
        let mut checks = self.history.doctor().all_checks().await;
        checks.extend(scan);

        let settings = &self.paths.settings;
        let notices = self.inbox.settings_notices().await?;
        checks.extend(
            notices
                .iter()
                .map(|notice| Check::warning("Settings", notice)),
        );
        if notices.is_empty() {
            let state = if settings.exists() {
                ""
            } else {
                " does not exist, so the defaults are in force."
            };
            checks.push(Check::fine(
                "Settings",
                format!("{}{state}", settings.display()),
            ));
        }

        let database = self.paths.database();
        checks.push(
            match self
                .store
                .integrity_problem()
                .await
                .unwrap_or_else(|error| Some(error.to_string()))
            {
                None => Check::fine("Database", format!("{} is sound.", database.display())),
                Some(damage) => Check::problem(
                    "Database",
                    format!(
                        "{} is damaged: {damage}. Start Smoor again, to recover what it can.",
                        database.display()
                    ),
                ),
            },
        );
        Ok(checks)
    }
}

/// Makes a report on a thread of its own, because it walks the whole ledger.
async fn report<T: Send + 'static>(
    make: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    match spawn_blocking(make).await {
        Ok(report) => Ok(report),
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(Refusal::Quitting.into()),
    }
}

fn zone_of(days: &DateRange) -> Result<TimeZone, ApiError> {
    if let Some((since, until)) = days
        .since
        .zip(days.until)
        .filter(|(since, until)| since > until)
    {
        return Err(usage(format!(
            "The range begins on {since}, after its end on {until}. Swap the two."
        )));
    }
    zone(days.tz.as_deref())
}

fn zone(name: Option<&str>) -> Result<TimeZone, ApiError> {
    let Some(name) = name else {
        return Ok(TimeZone::system());
    };
    TimeZone::get(name).map_err(|_| {
        usage(format!(
            "\"{name}\" is no time zone. Name one such as Europe/Paris or UTC."
        ))
    })
}
