//! Brings the store up to date with the files that have changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::thread;
use std::time::SystemTime;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use smoor_agents::Agent;
use smoor_core::session::Summary;
use smoor_core::{Prices, SessionId, Spend};
use smoor_store::{Reading, Stamp, StoreError};
use walkdir::WalkDir;

use crate::read::{read, stamp, unread};
use crate::{History, blocking};

/// Files to a transaction. The board fills in steps of this size.
const BATCH: usize = 32;

pub struct Scanner {
    history: History,
    stamps: HashMap<PathBuf, Stamp>,
    unreadable: BTreeMap<PathBuf, String>,
}

struct File {
    agent: Arc<dyn Agent>,
    path: PathBuf,
    stamp: Stamp,
    modified: Option<SystemTime>,
}

#[derive(Default)]
struct Listing {
    files: Vec<File>,
    unreadable: Vec<(PathBuf, String)>,
}

impl Scanner {
    pub async fn new(history: History) -> Result<Self, StoreError> {
        Ok(Self { stamps: history.store.stamps().await?, history, unreadable: BTreeMap::new() })
    }

    /// Every session as of the last scan, whether or not its files still exist.
    pub async fn stored(&self) -> Result<Vec<Summary>, StoreError> {
        self.summaries(&self.history.store.known_ids().await?, &HashMap::new()).await
    }

    pub async fn spend_since(&self, start: Timestamp) -> Result<Spend, StoreError> {
        Ok(Prices::embedded().spend(&self.history.store.usage_since(start).await?))
    }

    pub fn roots(&self) -> BTreeSet<PathBuf> {
        self.history.agents.iter().map(|agent| agent.history_root().to_owned()).collect()
    }

    /// Names what the scans so far could not read.
    pub fn notice(&self) -> Option<String> {
        let (path, cause) = self.unreadable.first_key_value()?;
        let others = match self.unreadable.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        Some(format!("{}{others} cannot be read: {cause}. Its cost is not counted until you fix that.", path.display()))
    }

    /// Reads what is new at or under `places`, newest file first. After each batch, `report` gets
    /// the sessions that changed and the number of files still to read.
    pub async fn scan(
        &mut self,
        places: BTreeSet<PathBuf>,
        mut report: impl FnMut(Vec<Summary>, usize),
    ) -> Result<(), StoreError> {
        let within = |path: &Path| path.ancestors().any(|folder| places.contains(folder));
        let (agents, to_list) = (self.history.agents.clone(), places.clone());
        let Listing { mut files, unreadable } = blocking(move || list(agents.iter(), &to_list)).await;
        self.unreadable.retain(|path, _| !within(path));
        self.unreadable.extend(unreadable);

        let present: BTreeSet<&Path> = files.iter().map(|file| file.path.as_path()).collect();
        let removed = self.stamps.extract_if(|path, _| within(path) && !present.contains(path.as_path()));
        let removed: Vec<PathBuf> = removed.map(|(path, _)| path).collect();
        let removed = self.main_transcripts(removed.iter().map(|path| (path, Timestamp::now())));
        if !removed.is_empty() {
            report(self.summaries(&removed.keys().cloned().collect(), &removed).await?, 0);
        }

        files.retain(|file| self.stamps.get(&file.path) != Some(&file.stamp));
        files.sort_by_key(|file| Reverse(file.modified));
        let mut left = files.len();
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let history = self.history.clone();
        // Spawned, so that a read that holds the database goes on while a batch waits for it.
        let readings = stream::iter(files).map(|file| tokio::spawn(file.read(history.clone())));
        let mut batches = pin!(readings.buffered(cores).chunks(BATCH));
        while let Some(batch) = batches.next().await {
            left -= batch.len();
            let mut readings = Vec::new();
            for outcome in batch {
                match outcome {
                    Ok(outcome) => readings.extend(self.keep(outcome?)),
                    Err(error) => tracing::error!(%error, "a transcript's reader failed"),
                }
            }
            report(self.save(readings).await?, left);
        }
        Ok(())
    }

    fn keep(&mut self, (file, outcome): (File, io::Result<Reading>)) -> Option<Reading> {
        match outcome {
            Ok(reading) => Some(reading),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => {
                self.unreadable.insert(file.path.clone(), error.to_string());
                Some(unread(&*file.agent, &file.path))
            }
        }
    }

    async fn save(&mut self, readings: Vec<Reading>) -> Result<Vec<Summary>, StoreError> {
        let changed = self.history.store.save_readings(&readings).await?;
        let stamps: Vec<_> = readings.into_iter().filter_map(|read| Some((read.path, read.cursor?.stamp))).collect();
        let times = stamps
            .iter()
            .filter_map(|(path, stamp)| Some((path, Timestamp::from_nanosecond(stamp.changed.into()).ok()?)));
        let changed_at = self.main_transcripts(times);
        self.stamps.extend(stamps);
        self.summaries(&changed, &changed_at).await
    }

    fn main_transcripts<'a>(
        &self,
        files: impl Iterator<Item = (&'a PathBuf, Timestamp)>,
    ) -> HashMap<SessionId, Timestamp> {
        let session_of = |path| self.history.agents.iter().find_map(|agent| agent.session_of(path));
        files.filter_map(|(path, at)| Some((session_of(path.as_path())?, at))).collect()
    }

    async fn summaries(
        &self,
        ids: &BTreeSet<SessionId>,
        changed_at: &HashMap<SessionId, Timestamp>,
    ) -> Result<Vec<Summary>, StoreError> {
        let summaries = self.history.store.known(ids).await?.into_iter().map(|known| Summary {
            changed_at: changed_at.get(&known.id).copied(),
            spend: Prices::embedded().spend(&known.usage),
            id: known.id,
            agent: known.agent,
            facts: known.facts,
        });
        Ok(summaries.collect())
    }
}

impl File {
    async fn read(self, history: History) -> Result<(Self, io::Result<Reading>), StoreError> {
        let cursor = history.store.cursor(&self.path).await?;
        Ok(blocking(move || {
            let reading = read(&*self.agent, &self.path, cursor);
            (self, reading)
        })
        .await)
    }
}

fn list<'a>(agents: impl Iterator<Item = &'a Arc<dyn Agent>>, places: &BTreeSet<PathBuf>) -> Listing {
    let mut listing = Listing::default();
    for agent in agents {
        let own = places.iter().filter(|place| place.starts_with(agent.history_root()));
        let outermost = own.filter(|place| !place.ancestors().skip(1).any(|folder| places.contains(folder)));
        for entry in outermost.flat_map(|place| WalkDir::new(place).follow_links(true)) {
            let wanted = |entry: &walkdir::DirEntry| entry.file_type().is_file() && agent.is_history(entry.path());
            match entry.and_then(|entry| wanted(&entry).then(|| Ok((entry.metadata()?, entry))).transpose()) {
                Ok(None) => {}
                Ok(Some((metadata, entry))) => listing.files.push(File {
                    agent: agent.clone(),
                    path: entry.into_path(),
                    stamp: stamp(&metadata),
                    modified: metadata.modified().ok(),
                }),
                // A loop of links, or a file that has just gone, hides nothing.
                Err(error) => {
                    let cause = error.io_error().filter(|cause| cause.kind() != ErrorKind::NotFound);
                    listing.unreadable.extend(error.path().map(Path::to_owned).zip(cause.map(ToString::to_string)));
                }
            }
        }
    }
    listing
}
