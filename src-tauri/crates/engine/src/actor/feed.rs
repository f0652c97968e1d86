//! Pushes the board to its watchers, in batches.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, process};

use smoor_api::{BoardUpdate, Notifications, ScanPass, Pool, Progress, Session, Status};
use smoor_core::agent::AgentInfo;
use smoor_core::board::{Board, PoolUsage};
use smoor_core::budget::BudgetLevel;
use smoor_core::{SessionId, Spend};
use smoor_history::Depth;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until};

use crate::settings::Settings;

const BATCH_TIME: Duration = Duration::from_millis(25);
/// A watcher further behind than this gets a new snapshot.
const BACKLOG: usize = 64;

pub(crate) struct Feed {
    updates: broadcast::Sender<Arc<BoardUpdate>>,
    number: u64,
    touched: BTreeSet<SessionId>,
    due: Option<Instant>,
    agents: Vec<AgentInfo>,
    reported: Reported,
}

/// What the tasks beside the board last reported.
#[derive(Clone, PartialEq, Default)]
pub(crate) struct Reported {
    /// `None` until the first scan has ended.
    pub today: Option<Spend>,
    pub progress: BTreeMap<Depth, Option<Progress>>,
    pub notices: BTreeMap<Depth, Vec<String>>,
    pub settings_notices: Vec<String>,
    /// What this engine made of a damaged database.
    pub salvage: Option<String>,
    pub notifications: Notifications,
    pub settings_revision: u64,
}

impl Feed {
    pub(crate) fn new(agents: Vec<AgentInfo>, settings: &Settings) -> Self {
        Self {
            updates: broadcast::Sender::new(BACKLOG),
            number: 0,
            touched: BTreeSet::new(),
            due: None,
            agents,
            reported: Reported {
                settings_notices: settings.notices.clone(),
                notifications: settings.notifications,
                ..Reported::default()
            },
        }
    }

    pub(crate) fn touch(&mut self, id: SessionId) {
        self.touched.insert(id);
        self.schedule();
    }

    pub(crate) fn revise(&mut self, change: impl FnOnce(&mut Reported)) {
        let before = self.reported.clone();
        change(&mut self.reported);
        if self.reported != before {
            self.schedule();
        }
    }

    /// Resolves when there is a batch to publish.
    pub(crate) async fn due(&self) {
        match self.due {
            Some(time) => sleep_until(time).await,
            None => pending().await,
        }
    }

    pub(crate) fn publish(&mut self, board: &Board) {
        let touched = mem::take(&mut self.touched);
        self.due = None;
        if self.updates.receiver_count() == 0 {
            return;
        }
        let (mut sessions, mut removed) = (Vec::new(), Vec::new());
        for id in touched {
            match board
                .get(&id)
                .filter(|session| *session.id() == id && !session.facts().is_forgotten)
            {
                Some(session) => {
                    sessions.extend(session.is_listed().then(|| Session::from(session)))
                }
                None => removed.push(id),
            }
        }
        self.number += 1;
        let update = BoardUpdate {
            number: self.number,
            snapshot: false,
            sessions,
            removed,
            status: self.status(board),
        };
        self.updates.send(Arc::new(update)).ok();
    }

    /// A snapshot, and all that follows it.
    pub(crate) fn subscribe(
        &self,
        board: &Board,
    ) -> (BoardUpdate, broadcast::Receiver<Arc<BoardUpdate>>) {
        let (sessions, status) = (listed(board), self.status(board));
        (
            BoardUpdate {
                number: self.number,
                snapshot: true,
                sessions,
                removed: Vec::new(),
                status,
            },
            self.updates.subscribe(),
        )
    }

    pub(crate) fn status(&self, board: &Board) -> Status {
        let PoolUsage {
            used,
            cap,
            live,
            waiting,
            memory,
        } = board.pool_usage();
        let today = self.reported.today.clone().unwrap_or_default();
        let progress = self
            .reported
            .progress
            .values()
            .find_map(|progress| *progress);
        Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: process::id(),
            pool: Pool {
                used,
                cap,
                waiting,
                live,
                memory_bytes: memory,
            },
            today_usd: today.priced.usd(),
            today_unpriced_models: today.unpriced_models.into_iter().collect(),
            today_lower_bound: today.lower_bound,
            day_budget: board.day_budget().map(Into::into),
            keep_warm: board.limits().warm,
            notifications: self.reported.notifications,
            settings_revision: self.reported.settings_revision,
            scanning: self.reported.today.is_none()
                || progress.is_some_and(|progress| progress.pass == ScanPass::Fast),
            progress,
            agents: self.agents.clone(),
            notices: self
                .reported
                .settings_notices
                .iter()
                .chain(&self.reported.salvage)
                .chain(self.reported.notices.values().flatten())
                .cloned()
                .chain(
                    board
                        .day_budget()
                        .filter(|gauge| gauge.level() > BudgetLevel::Within)
                        .map(|gauge| gauge.to_string()),
                )
                .collect(),
        }
    }

    pub(crate) fn settings_notices(&self) -> Vec<String> {
        self.reported.settings_notices.clone()
    }

    pub(crate) fn changes(&self) -> broadcast::Receiver<Arc<BoardUpdate>> {
        self.updates.subscribe()
    }

    pub(crate) fn schedule(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + BATCH_TIME);
    }
}

pub(crate) fn listed(board: &Board) -> Vec<Session> {
    board
        .sessions()
        .filter(|session| session.is_listed())
        .map(Session::from)
        .collect()
}
