//! The in-memory copy of everything that scans have found: each session's facts and home, the
//! usage ledger, and the files that could not be read.
//!
//! Callers write to the store first and then apply the same change here, so the state shows
//! nothing that a restart would lose. The exceptions are the file problems, which each run finds
//! again, and a session's home, which counts even if it cannot be stored.

mod problems;
mod shared;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter;
use std::ops::Range;
use std::path::PathBuf;

use smoor_core::session::{Facts, SessionSummary};
use smoor_core::usage::UnixMillis;
use smoor_core::warm::{BillingTerms, PingRecord};
use smoor_core::{AgentId, Ledger, SessionId, Spend};
use smoor_store::{FileVersion, ProofRecord, ScanBatch, SessionHome, Store, StoreError};

pub(crate) use self::problems::{FileProblem, ProblemCause};
pub use self::shared::SharedScanState;

/// Everything that scans of the agents' history have found, held in memory: the sessions, their
/// spend and the problems with their files.
#[derive(Debug)]
pub(crate) struct ScanState {
    ledger: Ledger,
    sessions: HashMap<SessionId, (AgentId, Facts)>,
    /// The names that the user gave in Smoor. A name takes precedence over a transcript's title.
    names: HashMap<SessionId, String>,
    problems: BTreeMap<PathBuf, FileProblem>,
    homes: HashMap<SessionId, SessionHome>,
    /// The length and hash of the text that Smoor last saw in each file that was rewritten. The key
    /// is a name that stays the same when the file is moved or compressed.
    versions: HashMap<String, FileVersion>,
}

/// The methods that load the scan state and apply new results to it.
impl ScanState {
    pub(crate) async fn load(store: &Store, terms: BillingTerms) -> Result<Self, StoreError> {
        let mut ledger = Ledger::new(terms, store.estimated_response_count().await?);
        let (sessions, ()) =
            tokio::try_join!(store.facts(), store.read_usage(|usage| ledger.add(&usage)))?;
        for ping in &store.pings().await? {
            ledger.add_ping(ping);
        }
        let mut state = Self {
            ledger,
            sessions,
            names: store.names().await?.into_iter().collect(),
            problems: BTreeMap::new(),
            homes: store.homes().await?.into_iter().collect(),
            versions: HashMap::new(),
        };
        for version in store.versions().await? {
            state.set_version(version);
        }
        Ok(state)
    }

    /// Applies a stored batch of scan results, and returns the sessions that it changes.
    pub(crate) fn apply_scan(&mut self, batch: ScanBatch) -> BTreeSet<SessionId> {
        let mut changed: BTreeSet<SessionId> = batch.facts.keys().cloned().collect();
        self.sessions.extend(batch.facts);
        for (id, home) in batch.homes {
            self.homes.entry(id).or_insert(home);
        }
        for version in batch.versions {
            self.set_version(version);
        }
        for usage in &batch.usage {
            changed.extend(self.ledger.affected_sessions(usage));
            self.ledger.add(usage);
        }
        changed
    }

    /// Applies what a stored proof found out about a session's home and its transcript's text.
    pub(crate) fn apply_proof(&mut self, proof: &ProofRecord) {
        if let Some(home) = &proof.home {
            self.homes.insert(proof.id.clone(), home.clone());
        }
        if let Some(version) = &proof.version {
            self.set_version(version.clone());
        }
    }

    /// Records or clears the problem, such as a read error, that a scan found at each path. Returns
    /// the sessions whose cost that affects.
    pub(crate) fn update_problems(
        &mut self,
        updates: impl IntoIterator<Item = (PathBuf, Option<FileProblem>)>,
    ) -> BTreeSet<SessionId> {
        let mut affected = BTreeSet::new();
        for (path, problem) in updates {
            affected.extend(self.problems.remove(&path).and_then(|old| old.session));
            if let Some(problem) = problem {
                affected.extend(problem.session.clone());
                self.problems.insert(path, problem);
            }
        }
        affected
    }

    pub(crate) fn add_ping(&mut self, ping: &PingRecord) {
        self.ledger.add_ping(ping);
    }

    pub(crate) fn add_homes(&mut self, homes: &[(SessionId, SessionHome)]) {
        self.homes.extend(homes.iter().cloned());
    }

    pub(crate) fn set_billing_terms(&mut self, terms: BillingTerms) {
        self.ledger.set_terms(terms);
    }

    fn set_name(&mut self, id: &SessionId, name: Option<String>) {
        match name {
            Some(name) => self.names.insert(id.clone(), name),
            None => self.names.remove(id),
        };
    }

    /// Marks sessions as forgotten and removes their text. Their spend stays.
    pub(crate) fn forget(&mut self, ids: &BTreeSet<SessionId>) {
        for id in ids {
            if let Some((_, facts)) = self.sessions.get_mut(id) {
                facts.forget();
            }
        }
    }

    fn set_version(&mut self, version: FileVersion) {
        self.versions.insert(version.name.clone(), version);
    }
}

/// The methods that describe sessions and their files.
impl ScanState {
    /// Iterates over every known session, including subagents and forgotten sessions.
    pub(crate) fn sessions(&self) -> impl Iterator<Item = (&SessionId, &Facts)> {
        self.sessions.iter().map(|(id, (_, facts))| (id, facts))
    }

    pub(crate) fn session_ids(&self) -> Vec<SessionId> {
        self.sessions.keys().cloned().collect()
    }

    pub(crate) fn facts_of(&self, id: &SessionId) -> Option<&Facts> {
        self.sessions.get(id).map(|(_, facts)| facts)
    }

    pub(crate) fn agent_of(&self, id: &SessionId) -> Option<&AgentId> {
        self.sessions.get(id).map(|(agent, _)| agent)
    }

    /// Returns the name that the user gave a session, or else its transcript's title.
    pub(crate) fn title_of(&self, id: &SessionId) -> Option<&str> {
        let facts = self.facts_of(id).filter(|facts| !facts.is_forgotten)?;
        self.names.get(id).map(String::as_str).or(facts.title())
    }

    pub(crate) fn is_forgotten(&self, id: &SessionId) -> bool {
        self.facts_of(id).is_some_and(|facts| facts.is_forgotten)
    }

    /// Returns the forgotten sessions, sorted by id.
    pub(crate) fn forgotten(&self) -> Vec<SessionId> {
        let mut ids: Vec<SessionId> = self
            .sessions()
            .filter(|(_, facts)| facts.is_forgotten)
            .map(|(id, _)| id.clone())
            .collect();
        ids.sort();
        ids
    }

    /// Returns the top-level session that a subagent belongs to. Any other session is its own root.
    pub(crate) fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let known_parent = |&id: &&SessionId| {
            let parent = self.facts_of(id)?.subagent_of.as_ref();
            parent.filter(|parent| self.sessions.contains_key(*parent))
        };
        // The walk is bounded, because files can name each other in a cycle.
        iter::successors(Some(id), known_parent)
            .take(self.sessions.len())
            .last()
            .unwrap_or(id)
    }

    /// Returns a session together with those of its subagents that have ids of their own.
    pub(crate) fn with_subagents(&self, id: &SessionId) -> BTreeSet<SessionId> {
        self.sessions
            .keys()
            .filter(|other| self.root_of(other) == id)
            .chain([id])
            .cloned()
            .collect()
    }

    /// Returns the home that a session belongs to. A subagent belongs to its root session's home.
    pub(crate) fn home_of(&self, id: &SessionId) -> Option<&SessionHome> {
        self.recorded_home(self.root_of(id))
            .or_else(|| self.recorded_home(id))
    }

    /// Returns the home that is recorded under exactly this id, even if the id is a subagent's.
    pub(crate) fn recorded_home(&self, id: &SessionId) -> Option<&SessionHome> {
        self.homes.get(id)
    }

    pub(crate) fn recorded_homes(&self) -> impl Iterator<Item = (&SessionId, &SessionHome)> {
        self.homes.iter()
    }

    /// Returns the length and hash of the text that Smoor last saw in a file, if the file was ever
    /// rewritten.
    pub(crate) fn version_of(&self, file_name: &str) -> Option<&FileVersion> {
        self.versions.get(file_name)
    }

    /// Whether a file was damaged or empty when Smoor last saw it rewritten.
    pub(crate) fn was_seen_damaged(&self, file_name: &str) -> bool {
        self.version_of(file_name)
            .is_some_and(|version| version.is_damaged)
    }

    pub(crate) fn problems(&self) -> &BTreeMap<PathBuf, FileProblem> {
        &self.problems
    }
}

/// The methods that add up spend.
impl ScanState {
    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Summarizes the sessions that `is_wanted` selects. If it selects a session, it must select
    /// that session's subagents too, because their spend counts towards the session's.
    pub(crate) fn summaries(&self, is_wanted: impl Fn(&SessionId) -> bool) -> Vec<SessionSummary> {
        let mut spends: HashMap<&SessionId, Spend> = HashMap::new();
        for line in self.ledger.lines(&is_wanted, |_| Some(())) {
            for payer in BTreeSet::from([line.session, line.owner]) {
                spends
                    .entry(payer)
                    .or_default()
                    .add(line.model, &line.total);
            }
        }
        for id in self.partly_read_sessions() {
            spends.entry(id).or_default().lower_bound = true;
        }
        let mut cache_histories = self.ledger.cache_histories(&is_wanted);
        self.sessions
            .iter()
            .filter(|(id, _)| is_wanted(id))
            .map(|(id, (agent, facts))| SessionSummary {
                id: id.clone(),
                agent: agent.clone(),
                facts: facts.clone(),
                spend: spends.remove(id).unwrap_or_default(),
                cache_history: cache_histories.remove(id).unwrap_or_default(),
                changed_at: None,
            })
            .collect()
    }

    /// Adds up the spend of all sessions within a period.
    pub(crate) fn spend_in(&self, period: Range<UnixMillis>) -> Spend {
        let if_in_period = |time| period.contains(&time).then_some(());
        let mut spend = Spend::default();
        for line in self.ledger.lines(|_| true, if_in_period) {
            spend.add(line.model, &line.total);
        }
        spend
    }

    /// Returns the sessions whose cost is a lower bound because part of a file could not be read.
    pub(crate) fn partly_read_sessions(&self) -> BTreeSet<&SessionId> {
        self.problems
            .values()
            .filter_map(|problem| problem.session.as_ref())
            .flat_map(|id| [id, self.root_of(id)])
            .collect()
    }
}
