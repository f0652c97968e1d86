//! All that the scans have found, in memory. It changes only after the store has.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use smoor_agents::MAX_LINE_BYTES;
use smoor_core::session::{Facts, SessionSummary};
use smoor_core::usage::UnixMillis;
use smoor_core::warm::BillingTerms;
use smoor_core::{AgentId, Ledger, SessionId, Spend};
use smoor_store::{FileVersion, SessionHome, Store, StoreError};

#[derive(Debug)]
pub(crate) struct Books {
    pub ledger: Ledger,
    pub facts: HashMap<SessionId, (AgentId, Facts)>,
    /// Given in Smoor. They go before any title.
    pub names: HashMap<SessionId, String>,
    pub flaws: BTreeMap<PathBuf, Flaw>,
    pub homes: HashMap<SessionId, SessionHome>,
    /// What Smoor last saw in each file that was rewritten, by the file's name.
    pub versions: HashMap<String, FileVersion>,
}

/// Why part of a file, or a whole folder, is not counted.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Flaw {
    pub session: Option<SessionId>,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cause {
    Unreadable(String),
    SkippedLine,
    /// The file is read, but its path cannot be stored.
    PathNotUtf8,
}

impl Books {
    pub(crate) async fn load(store: &Store, terms: BillingTerms) -> Result<Self, StoreError> {
        let mut ledger = Ledger::new(terms, store.estimated_response_count().await?);
        let (facts, ()) =
            tokio::try_join!(store.facts(), store.read_usage(|usage| ledger.add(&usage)))?;
        store
            .pings()
            .await?
            .iter()
            .for_each(|booking| ledger.add_ping(booking));
        Ok(Self {
            ledger,
            facts,
            names: store.names().await?.into_iter().collect(),
            flaws: BTreeMap::new(),
            homes: store.homes().await?.into_iter().collect(),
            versions: store
                .versions()
                .await?
                .into_iter()
                .map(|version| (version.name.clone(), version))
                .collect(),
        })
    }

    /// If a session is `wanted`, its subagents must be too.
    pub(crate) fn summaries(&self, wanted: impl Fn(&SessionId) -> bool) -> Vec<SessionSummary> {
        let mut spends: HashMap<&SessionId, Spend> = HashMap::new();
        for line in self.ledger.lines(&wanted, |_| Some(())) {
            for payer in BTreeSet::from([line.session, line.owner]) {
                spends
                    .entry(payer)
                    .or_default()
                    .add(line.model, &line.total);
            }
        }
        for flawed in self.flawed() {
            spends.entry(flawed).or_default().lower_bound = true;
        }
        let mut warming = self.ledger.cache_histories(&wanted);
        let summary = |(id, (agent, facts)): (&SessionId, &(AgentId, Facts))| SessionSummary {
            id: id.clone(),
            agent: agent.clone(),
            facts: facts.clone(),
            spend: spends.remove(id).unwrap_or_default(),
            warming: warming.remove(id).unwrap_or_default(),
            changed_at: None,
        };
        self.facts
            .iter()
            .filter(|(id, _)| wanted(id))
            .map(summary)
            .collect()
    }

    pub(crate) fn spend_since(&self, start: Timestamp) -> Spend {
        self.spend_in(UnixMillis::from(start)..UnixMillis::UNKNOWN)
    }

    pub(crate) fn spend_in(&self, period: Range<UnixMillis>) -> Spend {
        let mut spend = Spend::default();
        for line in self
            .ledger
            .lines(|_| true, |at| period.contains(&at).then_some(()))
        {
            spend.add(line.model, &line.total);
        }
        spend
    }

    /// The sessions whose cost leaves out something that could not be read.
    pub(crate) fn flawed(&self) -> BTreeSet<&SessionId> {
        self.flaws
            .values()
            .filter_map(|flaw| flaw.session.as_ref())
            .flat_map(|id| [id, self.card_of(id)])
            .collect()
    }

    /// The session that a subagent works for, or else the session itself.
    pub(crate) fn card_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let employer = |&id: &&SessionId| {
            self.facts_of(id)?
                .subagent_of
                .as_ref()
                .filter(|it| self.facts.contains_key(*it))
        };
        // Files could name each other in a circle.
        std::iter::successors(Some(id), employer)
            .take(self.facts.len())
            .last()
            .unwrap_or(id)
    }

    /// The session, and the subagents with ids of their own that work for it.
    pub(crate) fn team_of(&self, id: &SessionId) -> BTreeSet<SessionId> {
        self.facts
            .keys()
            .filter(|other| self.card_of(other) == id)
            .chain([id])
            .cloned()
            .collect()
    }

    /// A subagent's files belong to the home of the session that it works for.
    pub(crate) fn home_of(&self, id: &SessionId) -> Option<&SessionHome> {
        self.homes
            .get(self.card_of(id))
            .or_else(|| self.homes.get(id))
    }

    pub(crate) fn note_version(&mut self, version: FileVersion) {
        self.versions.insert(version.name.clone(), version);
    }

    pub(crate) fn is_forgotten(&self, id: &SessionId) -> bool {
        self.facts_of(id).is_some_and(|facts| facts.is_forgotten)
    }

    /// In order.
    pub(crate) fn forgotten(&self) -> Vec<SessionId> {
        let forgotten = self
            .facts
            .iter()
            .filter(|(_, (_, facts))| facts.is_forgotten)
            .map(|(id, _)| id.clone());
        BTreeSet::from_iter(forgotten).into_iter().collect()
    }

    pub(crate) fn title_of(&self, id: &SessionId) -> Option<&str> {
        let facts = self.facts_of(id).filter(|facts| !facts.is_forgotten)?;
        self.names.get(id).map(String::as_str).or(facts.title())
    }

    pub(crate) fn facts_of(&self, id: &SessionId) -> Option<&Facts> {
        self.facts.get(id).map(|(_, facts)| facts)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => {
                write!(
                    f,
                    "cannot be read: {cause}. Its cost is a lower bound until you fix that"
                )
            }
            Self::PathNotUtf8 => {
                write!(
                    f,
                    "has a path that is not UTF-8, so the vault keeps no copy of it. Rename the file or its folder"
                )
            }
            Self::SkippedLine => write!(
                f,
                "has a line that is torn or over {} MB, which was skipped. Its cost is a lower bound",
                MAX_LINE_BYTES >> 20
            ),
        }
    }
}
