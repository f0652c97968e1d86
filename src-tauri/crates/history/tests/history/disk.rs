use std::collections::BTreeMap;
use std::sync::Arc;

use smoor_agents::{Agents, Claude, Codex};
use smoor_core::Prices;
use smoor_core::session::Summary;
use smoor_history::{History, Scanner};
use smoor_store::Store;
use smoor_testkit::{Home, Transcript};

/// A home with Smoor's database in it. Each scan starts from the database, as after a restart.
pub(crate) struct Disk {
    pub home: Home,
    pub history: History,
}

impl Disk {
    pub(crate) async fn new() -> Self {
        let home = Home::empty();
        let agents = Agents::new(vec![Arc::new(Claude::new(home.path(".claude"), None))]);
        Self { history: History::new(agents, Store::open(&home.path("smoor.db")).await.unwrap()), home }
    }

    pub(crate) async fn scan(&self) -> BTreeMap<String, Summary> {
        let mut scanner = Scanner::new(self.history.clone()).await.unwrap();
        scanner.scan(scanner.roots(), |_, _| ()).await.unwrap();
        scanner.stored().await.unwrap().into_iter().map(|summary| (summary.id.to_string(), summary)).collect()
    }

    /// Scans, and gives this session's cost as a number of replies.
    pub(crate) async fn replies_paid_by(&self, transcript: &Transcript) -> f64 {
        let usd = self.scan().await[transcript.id()].spend.usd().unwrap();
        (usd / Transcript::USD_A_REPLY * 1e6).round() / 1e6
    }
}
