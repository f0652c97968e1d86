//! Publishes changes of the board to the clients that watch it, in numbered batches.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, process};

use smoor_api::{BoardUpdate, Notifications, Pool, Progress, ScanPass, Session, Status, Theme};
use smoor_core::agent::AgentInfo;
use smoor_core::board::{Board, Paging, SessionFilter};
use smoor_core::budget::BudgetLevel;
use smoor_core::{SessionId, Spend};
use smoor_history::Depth;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until};

use super::paged_watch::{EngineSummary, PagedWatch};
use crate::settings::Settings;
use crate::{EngineMode, Lifetime};

/// How long changes of the board are collected before they are sent to clients as one update.
const BATCH_DELAY: Duration = Duration::from_millis(25);
/// The most updates of the board by which a client can fall behind. A client that is further behind
/// gets a new snapshot instead.
pub(super) const MAX_BACKLOG: usize = 64;

pub(crate) type UpdateReceiver = broadcast::Receiver<Arc<BoardUpdate>>;

/// Collects the board's changes and broadcasts them to clients as [`BoardUpdate`]s. The feed also
/// holds the parts of the engine's [`Status`] that do not come from the board.
pub(crate) struct Feed {
    /// The channel of board updates for the clients that want every session.
    updates: broadcast::Sender<Arc<BoardUpdate>>,
    /// The streams of the clients that asked for only some of the closed sessions, by stream id.
    paged_watches: BTreeMap<String, PagedWatch>,
    /// A counter that increases each time that any session's spend changes, so that clients know
    /// when to reload their spend reports.
    spend_revision: u64,
    /// The sequence number of the last batch of changes that was sent to clients.
    batch_number: u64,
    /// When the collected changes of the board are to be sent to clients, or `None` if nothing has
    /// changed.
    batch_due: Option<Instant>,
    changed_sessions: BTreeSet<SessionId>,
    agents: Vec<AgentInfo>,
    scans: ScanStatus,
    settings: SettingsSummary,
    /// Tells the user what was recovered, if this engine found the database damaged.
    salvage_notice: Option<String>,
    is_on_demand: bool,
    /// The number of the user's own terminals that are attached to a session.
    attached_terminals: usize,
}

/// The progress and the problems that the scans of the history last reported.
#[derive(Default)]
struct ScanStatus {
    /// The spend of all sessions since midnight, or `None` until the first scan has finished.
    spent_today: Option<Spend>,
    progress: BTreeMap<Depth, Option<Progress>>,
    notices: BTreeMap<Depth, Vec<String>>,
}

/// The parts of the engine's status that concern the settings file.
struct SettingsSummary {
    /// A counter that increases each time the settings file is read, so that a client knows when to
    /// fetch the settings.
    revision: u64,
    notifications: Notifications,
    theme: Theme,
    notices: Vec<String>,
}

impl Feed {
    pub(crate) fn new(
        agents: Vec<AgentInfo>,
        settings: &Settings,
        salvage_notice: Option<String>,
        mode: EngineMode,
    ) -> Self {
        Self {
            updates: broadcast::Sender::new(MAX_BACKLOG),
            paged_watches: BTreeMap::new(),
            spend_revision: 0,
            batch_number: 0,
            batch_due: None,
            changed_sessions: BTreeSet::new(),
            agents,
            scans: ScanStatus::default(),
            settings: SettingsSummary {
                revision: 0,
                notifications: settings.notifications,
                theme: settings.theme,
                notices: settings.notices.clone(),
            },
            salvage_notice,
            is_on_demand: mode == EngineMode::Serving(Lifetime::OnDemand),
            attached_terminals: 0,
        }
    }

    pub(super) fn terminal_attached(&mut self) {
        self.attached_terminals += 1;
        self.status_changed();
    }

    pub(super) fn terminal_detached(&mut self) {
        self.attached_terminals -= 1;
        self.status_changed();
    }

    /// Marks a session as changed, so that the next update to clients includes the session.
    pub(super) fn session_changed(&mut self, id: SessionId) {
        self.changed_sessions.insert(id);
        self.status_changed();
    }

    /// Schedules an update to clients, unless one is already scheduled. Every update has the
    /// engine's full status.
    pub(super) fn status_changed(&mut self) {
        self.batch_due
            .get_or_insert_with(|| Instant::now() + BATCH_DELAY);
    }

    pub(super) fn settings_reloaded(&mut self, settings: Settings) {
        self.settings = SettingsSummary {
            revision: self.settings.revision + 1,
            notifications: settings.notifications,
            theme: settings.theme,
            notices: settings.notices,
        };
        self.status_changed();
    }

    pub(super) fn spend_changed(&mut self) {
        self.spend_revision += 1;
        self.status_changed();
    }

    pub(super) fn set_spent_today(&mut self, spend: Spend) {
        if self.scans.spent_today.as_ref() != Some(&spend) {
            self.scans.spent_today = Some(spend);
            self.status_changed();
        }
    }

    pub(super) fn set_scan_progress(&mut self, depth: Depth, progress: Option<Progress>) {
        if self.scans.progress.get(&depth) != Some(&progress) {
            self.scans.progress.insert(depth, progress);
            self.status_changed();
        }
    }

    pub(super) fn set_scan_notices(&mut self, depth: Depth, notices: Vec<String>) {
        if self.scans.notices.get(&depth) != Some(&notices) {
            self.scans.notices.insert(depth, notices);
            self.status_changed();
        }
    }

    /// Waits until it is time to send the collected changes of the board to clients, with
    /// [`publish`](Self::publish).
    pub(super) async fn batch_due(&self) {
        match self.batch_due {
            Some(time) => sleep_until(time).await,
            None => pending().await,
        }
    }

    /// Sends the collected changes of the board to all clients that watch the board.
    pub(super) fn publish(&mut self, board: &Board) {
        let changed = mem::take(&mut self.changed_sessions);
        self.batch_due = None;
        self.paged_watches.retain(|_, watch| watch.has_client());
        let engine = self.summary(board);
        for watch in self.paged_watches.values_mut() {
            watch.publish(&changed, board, &engine);
        }
        if self.updates.receiver_count() > 0 {
            self.publish_unpaged(changed, board, engine.status);
        }
    }

    fn publish_unpaged(&mut self, changed: BTreeSet<SessionId>, board: &Board, status: Status) {
        let mut sessions = Vec::new();
        let mut removed = Vec::new();
        for id in changed {
            // The board also finds a session by a provisional id that it no longer has. For
            // clients, the session with that id is gone.
            match board.get(&id).filter(|session| *session.id() == id) {
                Some(session) if session.facts().is_forgotten => removed.push(id),
                Some(session) if session.is_listed() => sessions.push(Session::from(session)),
                Some(_) => {}
                None => removed.push(id),
            }
        }
        self.batch_number += 1;
        let update = BoardUpdate {
            number: self.batch_number,
            snapshot: false,
            sessions,
            removed,
            status,
            paging: None,
        };
        self.updates.send(Arc::new(update)).ok();
    }

    /// Returns a receiver for all later updates of the board.
    pub(super) fn subscribe(&self) -> UpdateReceiver {
        self.updates.subscribe()
    }

    /// Returns a snapshot of the board, numbered like the last update that was sent to clients.
    pub(super) fn snapshot(&self, board: &Board) -> BoardUpdate {
        BoardUpdate {
            number: self.batch_number,
            snapshot: true,
            sessions: listed_sessions(board, &SessionFilter::default()),
            removed: Vec::new(),
            status: self.status(board),
            paging: None,
        }
    }

    /// Returns a snapshot of the board and a receiver for its updates, for a client that wants only
    /// the closed sessions that `paging` selects. `paging` applies only if the stream `id` is new:
    /// a stream that has fallen behind keeps the selection that its client last set.
    pub(super) fn subscribe_paged(
        &mut self,
        id: String,
        paging: Paging,
        board: &Board,
    ) -> (BoardUpdate, UpdateReceiver) {
        let engine = self.summary(board);
        self.paged_watches
            .entry(id.clone())
            .or_insert_with(|| PagedWatch::new(id, paging))
            .subscribe(board, &engine)
    }

    /// Changes which closed sessions are sent on the `watch` stream `id`, and returns whether that
    /// stream exists.
    pub(super) fn set_paging(&mut self, id: &str, paging: Paging, board: &Board) -> bool {
        let engine = self.summary(board);
        let Some(watch) = self.paged_watches.get_mut(id) else {
            return false;
        };
        watch.set_paging(paging, board, &engine);
        true
    }

    fn summary(&self, board: &Board) -> EngineSummary {
        EngineSummary {
            status: self.status(board),
            spend_revision: self.spend_revision,
        }
    }

    pub(super) fn status(&self, board: &Board) -> Status {
        let pool = board.pool_usage();
        let today = self.scans.spent_today.clone().unwrap_or_default();
        let progress = self.scans.progress.values().find_map(|progress| *progress);
        let is_first_scan = self.scans.spent_today.is_none();
        Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: process::id(),
            on_demand: self.is_on_demand,
            quits_when_idle: board.quits_when_idle(),
            is_quitting: board.is_quitting(),
            attached_terminals: self.attached_terminals,
            pool: Pool {
                used: pool.used,
                cap: pool.cap,
                waiting: pool.waiting,
                live: pool.live,
                held: pool.held,
                memory_bytes: pool.memory,
            },
            today_usd: today.priced.usd(),
            today_unpriced_models: today.unpriced_models.into_iter().collect(),
            today_lower_bound: today.lower_bound,
            day_budget: board.day_budget().map(Into::into),
            keep_warm: board.limits().warm,
            notifications: self.settings.notifications,
            theme: self.settings.theme,
            settings_revision: self.settings.revision,
            scanning: is_first_scan || progress.is_some_and(|scan| scan.pass == ScanPass::Fast),
            progress,
            agents: self.agents.clone(),
            hosts_terminals: crate::handlers::require_terminals().is_ok(),
            notices: self.notices(board),
        }
    }

    pub(super) fn settings_notices(&self) -> &[String] {
        &self.settings.notices
    }

    fn notices(&self, board: &Board) -> Vec<String> {
        let mut notices = self.settings.notices.clone();
        notices.extend(self.salvage_notice.clone());
        notices.extend(self.scans.notices.values().flatten().cloned());
        if let Some(budget) = board.day_budget()
            && budget.level() > BudgetLevel::Within
        {
            notices.push(budget.to_string());
        }
        notices
    }
}

/// Returns the sessions that have a card and match `filter`.
pub(super) fn listed_sessions(board: &Board, filter: &SessionFilter) -> Vec<Session> {
    board
        .sessions()
        .filter(|session| session.is_listed() && filter.matches(session))
        .map(Session::from)
        .collect()
}
