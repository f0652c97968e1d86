//! The half of the deep pass that fills the vault and proves the sessions that are at rest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Duration;
use std::{io, mem};

use jiff::Timestamp;
use smoor_api::{Progress, ScanPass};
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{RefusalCode, SessionId, Verdict};
use smoor_store::{FileStamp, ProofBaseline, StoreError};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use crate::files::File;
use crate::keeping::{Activity, Room, Urgency};
use crate::proof::{Choice, Judged};
use crate::source::Source;
use crate::workers::{GATHER, in_background};
use crate::{Depth, History, Report, Reporter, Supervisor};

/// Their proofs are stored in one transaction.
const SESSIONS_A_BATCH: usize = 64;

/// A large transcript is not proved until it has been left alone for this long, unless somebody waits.
/// What writes to it may be out of sight, as in a container.
const QUIET: Duration = Duration::from_secs(5);
const LARGE_BYTES: u64 = 4 << 20;

/// A handle on its thread, which ends when this is dropped.
pub(crate) struct Keeper(mpsc::UnboundedSender<Work>);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Kept {
    pub sessions_proved: usize,
    pub bytes_vaulted: u64,
}

#[derive(Default)]
struct Work {
    files: Vec<File>,
    changed: BTreeSet<SessionId>,
    waiter: Option<oneshot::Sender<Result<Kept, String>>>,
}

struct Task {
    history: History,
    report: Reporter,
    /// As the fast pass has listed them. Looking for each session's would take far longer.
    transcripts: HashMap<SessionId, BTreeMap<PathBuf, Source>>,
    /// Those that a process had open, or that could not be finished.
    postponed: BTreeSet<SessionId>,
    has_begun: bool,
    /// Of the round that is under way.
    is_awaited: bool,
    wants_quiet: bool,
    kept: Kept,
    failure: Option<io::Error>,
}

impl Keeper {
    pub(crate) fn spawn(history: History, report: Reporter) -> io::Result<Self> {
        let (sender, mut work) = mpsc::unbounded_channel();
        let mut task = Task {
            history,
            report,
            transcripts: HashMap::new(),
            postponed: BTreeSet::new(),
            has_begun: false,
            is_awaited: false,
            wants_quiet: false,
            kept: Kept::default(),
            failure: None,
        };
        let supervised = async move {
            let mut restarts = Supervisor::new("keeper");
            while restarts.should_restart_after(task.run(&mut work)).await {}
        };
        in_background("keeper", supervised).map(|()| Self(sender))
    }

    pub(crate) fn keep(&self, files: Vec<File>, changed: BTreeSet<SessionId>) {
        self.0
            .send(Work {
                files,
                changed,
                waiter: None,
            })
            .ok();
    }

    /// Resolves once every session that it has been told of is in the vault and proved.
    pub(crate) fn finish(&self) -> oneshot::Receiver<Result<Kept, String>> {
        let (waiter, outcome) = oneshot::channel();
        self.0
            .send(Work {
                waiter: Some(waiter),
                ..Work::default()
            })
            .ok();
        outcome
    }
}

impl Task {
    async fn run(&mut self, work: &mut mpsc::UnboundedReceiver<Work>) {
        while let Some(mut next) = self.next_work(work).await {
            (self.is_awaited, self.wants_quiet) = (false, false);
            let (due, mut touched) = (Instant::now() + GATHER, mem::take(&mut self.postponed));
            loop {
                self.learn(mem::take(&mut next.files));
                touched.append(&mut next.changed);
                if next.waiter.is_some() {
                    self.is_awaited = true;
                    break;
                }
                let Ok(Some(more)) = timeout_at(due, work.recv()).await else {
                    break;
                };
                next = more;
            }
            let is_first = !mem::replace(&mut self.has_begun, true);
            if is_first || next.waiter.is_some() {
                touched.extend(
                    self.history
                        .books()
                        .facts
                        .keys()
                        .chain(self.transcripts.keys())
                        .cloned(),
                );
            }
            let outcome = self.catch_up(Vec::from_iter(touched), is_first).await;
            (self.report)(Report::Progress(Depth::Vault, None));
            let notices = outcome
                .clone()
                .err()
                .into_iter()
                .chain(self.history.vault_notice());
            (self.report)(Report::Notices(Depth::Vault, notices.collect()));
            next.waiter.map(|waiter| waiter.send(outcome));
        }
    }

    async fn next_work(&self, work: &mut mpsc::UnboundedReceiver<Work>) -> Option<Work> {
        if self.wants_quiet {
            timeout(QUIET, work.recv())
                .await
                .unwrap_or(Some(Work::default()))
        } else {
            work.recv().await
        }
    }

    fn learn(&mut self, files: Vec<File>) {
        for File { agent, path, .. } in files
            .into_iter()
            .filter(|file| file.agent.layout().is_transcript(&file.path))
        {
            if let Some((id, source)) = agent
                .layout()
                .session_of(&path)
                .zip(Source::at(&agent, path.clone()))
            {
                self.transcripts.entry(id).or_default().insert(path, source);
            }
        }
    }

    /// The vault comes first, as a copy cannot be made once the sweep has come.
    async fn catch_up(&mut self, mut ids: Vec<SessionId>, is_first: bool) -> Result<Kept, String> {
        let advice = "Check that Smoor's data folder has room and is writable.";
        let forgotten = ids
            .extract_if(.., |id| self.history.books().is_forgotten(id))
            .collect();
        self.kept = Kept::default();
        let removed = if is_first {
            self.history.remove_forgotten(forgotten)
        } else {
            Ok(())
        };
        self.failure = removed.and(self.history.trim_vault()).err();
        let erased = if is_first || self.is_awaited {
            self.history.finish_erasures().await
        } else {
            Ok(())
        };
        for id in &ids {
            self.transcripts
                .entry(id.clone())
                .or_default()
                .retain(|path, _| path.is_file());
        }
        let bytes = 2 * ids.iter().map(|id| self.bytes_of(id)).sum::<u64>();
        let mut progress = Progress {
            pass: ScanPass::Deep,
            bytes_done: 0,
            bytes,
        };

        ids.sort_by_cached_key(|id| Reverse(Urgency::of(&self.transcripts_of(id))));
        let open = self.open_sessions();
        for batch in ids.chunks(SESSIONS_A_BATCH) {
            for id in batch {
                let location = self.history.locate(id, self.transcripts_of(id), None);
                let card = self.history.books().card_of(id).clone();
                let activity = if open.contains(id) || open.contains(&card) {
                    // Its files are compared in full in the first round after it is closed.
                    self.postponed.insert(id.clone());
                    Activity::Live
                } else {
                    Activity::AtRest
                };
                self.keep(id, location.transcripts, None, activity);
            }
            self.advance(&mut progress, batch);
        }
        ids.sort_by_cached_key(|id| {
            Reverse(
                self.history
                    .books()
                    .facts_of(id)
                    .and_then(|it| it.last_activity),
            )
        });
        for batch in ids.chunks(SESSIONS_A_BATCH) {
            if let Err(error) = self.prove(batch).await {
                self.postponed.extend(ids.iter().cloned());
                return Err(format!(
                    "Proofs cannot be stored, because {error}. {advice}"
                ));
            }
            self.advance(&mut progress, batch);
        }
        erased
            .map_err(|error| format!("A session is not yet wholly forgotten, because {error}."))?;
        self.failure.take().map_or(Ok(self.kept), |error| {
            Err(format!("The vault is out of date: {error}. {advice}"))
        })
    }

    async fn prove(&mut self, ids: &[SessionId]) -> Result<(), StoreError> {
        let mut open = self.open_sessions();
        let growing = Vec::from_iter(
            ids.iter()
                .filter(|id| !self.is_awaited && !open.contains(id) && self.is_growing(id)),
        );
        self.wants_quiet |= !growing.is_empty();
        open.extend(growing.into_iter().cloned());
        self.postponed
            .extend(ids.iter().filter(|id| open.contains(id)).cloned());
        let has_card = |id: &SessionId| {
            self.history
                .books()
                .facts_of(id)
                .is_some_and(|facts| facts.has_card())
        };
        let ids: Vec<SessionId> = ids
            .iter()
            .filter(|id| !open.contains(id) && has_card(id))
            .cloned()
            .collect();

        let seeing = self.history.seeing.clone().read_owned().await;
        let mut rulings = self.history.rulings_in_force(&ids).await?;
        // A file that has come since can change a verdict too.
        rulings.retain(|id, ruling| {
            self.transcripts[id]
                .keys()
                .all(|path| ruling.basis.iter().any(|it| it.0 == *path))
        });
        // Only a proof lets an edited transcript into the vault, so the proof is repeated until the copy is made.
        rulings.retain(|id, ruling| {
            !(is_whole(&ruling.verdict)
                && self.history.lacks_current_copy(id, self.transcripts_of(id)))
        });
        let unproved: Vec<SessionId> = ids
            .into_iter()
            .filter(|id| !rulings.contains_key(id))
            .collect();
        let mut seen = self.history.store.proof_baselines(&unproved).await?;
        let (mut proofs, mut to_copy) = (Vec::new(), Vec::new());
        for id in unproved {
            let Some(choice) = self.prove_one(&id, &seen.remove(&id).unwrap_or_default()) else {
                continue;
            };
            to_copy.extend(
                choice
                    .whole_in_home()
                    .map(|judged| (id.clone(), judged.clone())),
            );
            // The change will be reported, and then it is proved again.
            if choice.is_current() {
                proofs.push(choice.proved(id));
            }
        }
        self.history.save_proofs(&proofs).await?;
        // A restore may be waiting for this lock, and must not wait for the vault too.
        drop(seeing);
        for (id, judged) in to_copy {
            self.keep(
                &id,
                vec![judged.lineage.transcript.clone()],
                Some(&judged),
                Activity::AtRest,
            );
        }
        self.kept.sessions_proved += proofs.len();
        rulings.extend(
            proofs
                .into_iter()
                .filter_map(|proved| Some((proved.id, proved.verdict?))),
        );
        (self.report)(Report::Verdicts(
            rulings
                .into_iter()
                .map(|(id, ruling)| (id, ruling.verdict))
                .collect(),
        ));
        Ok(())
    }

    fn prove_one(&self, id: &SessionId, seen: &ProofBaseline) -> Option<Choice> {
        let agent = self.history.books().facts.get(id)?.0.clone();
        let subject = ProofRequest::new(id.clone(), agent, ProofPurpose::Inform);
        let choose = || {
            self.history
                .choose(&subject, self.transcripts_of(id), None, seen)
        };
        // A transcript that trips a bug must not keep the rest of the batch from their proofs.
        catch_unwind(AssertUnwindSafe(choose))
            .inspect_err(|_| tracing::error!(session = %id, "a proof panicked"))
            .ok()
    }

    fn open_sessions(&self) -> HashSet<SessionId> {
        let agents = self.history.agents();
        let holders = agents
            .iter()
            .flat_map(|agent| agent.presence().holders().unwrap_or_default());
        holders.map(|holder| holder.session).collect()
    }

    fn keep(
        &mut self,
        id: &SessionId,
        transcripts: Vec<Source>,
        proved: Option<&Judged>,
        activity: Activity,
    ) {
        match self
            .history
            .keep(id, transcripts, proved, activity, Room::Make)
        {
            Ok(bytes) => self.kept.bytes_vaulted += bytes,
            Err(error) => {
                self.postponed.insert(id.clone());
                self.failure.get_or_insert(error);
            }
        }
    }

    fn advance(&self, progress: &mut Progress, batch: &[SessionId]) {
        progress.bytes_done += batch.iter().map(|id| self.bytes_of(id)).sum::<u64>();
        let is_long = batch.len() == SESSIONS_A_BATCH && progress.bytes_done < progress.bytes;
        (self.report)(Report::Progress(Depth::Vault, is_long.then_some(*progress)));
    }

    fn is_growing(&self, id: &SessionId) -> bool {
        let lately = (Timestamp::now() - QUIET).as_nanosecond()..=Timestamp::now().as_nanosecond();
        let mut stamps = self.transcripts[id]
            .keys()
            .filter_map(|path| FileStamp::at(path));
        stamps.any(|stamp| stamp.length > LARGE_BYTES && lately.contains(&stamp.changed.into()))
    }

    fn transcripts_of(&self, id: &SessionId) -> Vec<Source> {
        self.transcripts[id].values().cloned().collect()
    }

    fn bytes_of(&self, id: &SessionId) -> u64 {
        self.transcripts[id]
            .keys()
            .filter_map(|path| FileStamp::at(path))
            .map(|stamp| stamp.length)
            .sum()
    }
}

/// Whether the agent's rules found the transcript whole, even if it is not as Smoor saw it.
fn is_whole(verdict: &Verdict) -> bool {
    verdict.restorable || verdict.reason == Some(RefusalCode::Truncated)
}
