//! The half of the deep pass that copies sessions into the vault and proves the closed ones.
//!
//! The worker runs in rounds. Each round first copies every changed session, because a copy cannot
//! be made after the agent has deleted the original. It then proves the sessions that no process
//! has open. A session that cannot be finished is postponed to the next round.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{io, mem};

use jiff::Timestamp;
use smoor_api::{Progress, ScanPass};
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{BackgroundVerdict, RefusalCode, SessionId};
use smoor_store::{FileStamp, ProofBaseline, StoreError, StoredVerdict};
use smoor_system::tasks::Supervisor;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::space::Urgency;
use super::{SessionUse, VaultWriter, WhenFull};
use crate::erasure::Eraser;
use crate::files::ListedFile;
use crate::presence::Holders;
use crate::proof::{Examination, Examiner, ProofStore, VerifiedTranscript};
use crate::scan::DEEP_PASS_DEBOUNCE;
use crate::state::SharedScanState;
use crate::threads::spawn_low_priority;
use crate::transcript::{Locator, SessionFile};
use crate::{Depth, Parts, Report, Reporter};

/// How many sessions' proofs are stored in one transaction.
const SESSIONS_PER_BATCH: usize = 64;
/// How long a large transcript must stay unchanged before it is proved, unless a caller waits. The
/// process that writes to the transcript may be invisible to Smoor, for example in a container.
const QUIET_PERIOD: Duration = Duration::from_secs(5);
/// The size above which a transcript is proved in the background only after it has stayed unchanged
/// for the [`QUIET_PERIOD`].
const LARGE_TRANSCRIPT_BYTES: u64 = 4 << 20;

const DISK_ADVICE: &str = "Check that Smoor's data folder has free space and is writable.";

/// A handle on the thread that copies sessions to the vault and proves them. The thread ends when
/// the handle is dropped.
pub(crate) struct VaultWorker {
    jobs: mpsc::UnboundedSender<VaultJob>,
}

/// How much the vault worker copied and proved in one round of work.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct RoundCounts {
    pub sessions_proved: usize,
    pub bytes_added: u64,
}

#[derive(Default)]
struct VaultJob {
    files: Vec<ListedFile>,
    changed: BTreeSet<SessionId>,
    reply: Option<oneshot::Sender<Result<RoundCounts, String>>>,
}

/// The state of the vault worker's thread. The state survives a restart of the thread after a
/// panic.
struct VaultLoop {
    state: SharedScanState,
    holders: Holders,
    locator: Locator,
    vault: VaultWriter,
    examiner: Examiner,
    proofs: ProofStore,
    eraser: Eraser,
    report: Reporter,
    listed: ListedTranscripts,
    /// The sessions to copy and prove in the next round of work, because a process had them open or
    /// because they failed.
    postponed: BTreeSet<SessionId>,
    has_run: bool,
    /// Whether a large transcript's proof was put off until the file stops changing. The worker
    /// must then run again even if nothing changes.
    awaits_quiet: bool,
}

/// The state of one round of work, in which the vault worker copies and proves the sessions that
/// have changed.
#[derive(Default)]
struct Round {
    is_first: bool,
    /// Whether a caller is waiting for this round of copying and proving to finish.
    is_awaited: bool,
    counts: RoundCounts,
    /// The first error in writing to the vault. The round continues after such an error.
    vault_error: Option<io::Error>,
}

/// Each session's transcripts, as the scanner listed them. Searching the agent homes for each
/// session would take far longer.
#[derive(Default)]
struct ListedTranscripts {
    /// The transcripts of each session, sorted by path. They are in a list because most sessions
    /// have one transcript, for which a map would take ten times the memory.
    by_session: HashMap<SessionId, Vec<SessionFile>>,
}

impl VaultWorker {
    pub(crate) fn spawn(parts: &Parts, report: Reporter) -> io::Result<Self> {
        let mut vault_loop = VaultLoop {
            state: parts.state.clone(),
            holders: parts.holders.clone(),
            locator: parts.locator.clone(),
            vault: parts.vault.clone(),
            examiner: parts.examiner.clone(),
            proofs: parts.proofs.clone(),
            eraser: parts.eraser.clone(),
            report,
            listed: ListedTranscripts::default(),
            postponed: BTreeSet::new(),
            has_run: false,
            awaits_quiet: false,
        };
        let (jobs, mut receiver) = mpsc::unbounded_channel();
        spawn_low_priority("vault", async move {
            let mut supervisor = Supervisor::new("vault");
            while supervisor
                .should_restart_after(vault_loop.run(&mut receiver))
                .await
            {}
        })?;
        Ok(Self { jobs })
    }

    /// Tells the worker of the `files` that a scan listed, and of the sessions that `changed`.
    pub(crate) fn enqueue(&self, files: Vec<ListedFile>, changed: BTreeSet<SessionId>) {
        self.jobs
            .send(VaultJob {
                files,
                changed,
                reply: None,
            })
            .ok();
    }

    /// Starts copying and proving the changed sessions at once. The receiver resolves when all of
    /// that is done.
    pub(crate) fn flush(&self) -> oneshot::Receiver<Result<RoundCounts, String>> {
        let (reply, result) = oneshot::channel();
        self.jobs
            .send(VaultJob {
                reply: Some(reply),
                ..VaultJob::default()
            })
            .ok();
        result
    }
}

impl VaultLoop {
    async fn run(&mut self, jobs: &mut mpsc::UnboundedReceiver<VaultJob>) {
        while let Some(mut job) = self.next_job(jobs).await {
            self.awaits_quiet = false;
            let mut sessions = mem::take(&mut self.postponed);
            let deadline = Instant::now() + DEEP_PASS_DEBOUNCE;
            let reply = loop {
                self.listed.add(job.files);
                sessions.extend(job.changed);
                if job.reply.is_some() {
                    break job.reply;
                }
                match timeout_at(deadline, jobs.recv()).await {
                    Ok(Some(next)) => job = next,
                    _ => break None,
                }
            };

            let round = Round {
                is_first: !self.has_run,
                is_awaited: reply.is_some(),
                ..Round::default()
            };
            self.has_run = true;
            if round.is_first || round.is_awaited {
                sessions.extend(self.state.lock().session_ids());
                sessions.extend(self.listed.sessions().cloned());
            }
            let result = self.run_round(round, sessions.into_iter().collect()).await;

            (self.report)(Report::Progress(Depth::Vault, None));
            let notices = [result.clone().err(), self.vault.full_notice()];
            let notices = notices.into_iter().flatten().collect();
            (self.report)(Report::Notices(Depth::Vault, notices));
            if let Some(reply) = reply {
                reply.send(result).ok();
            }
        }
    }

    async fn next_job(&self, jobs: &mut mpsc::UnboundedReceiver<VaultJob>) -> Option<VaultJob> {
        if self.awaits_quiet {
            let job = timeout(QUIET_PERIOD, jobs.recv()).await;
            job.unwrap_or(Some(VaultJob::default()))
        } else {
            jobs.recv().await
        }
    }

    async fn run_round(
        &mut self,
        mut round: Round,
        mut ids: Vec<SessionId>,
    ) -> Result<RoundCounts, String> {
        let forgotten = ids
            .extract_if(.., |id| self.state.lock().is_forgotten(id))
            .collect();
        if round.is_first {
            round.vault_error = self.vault.remove_forgotten(forgotten).err();
        }
        if let Err(error) = self.vault.enforce_limit() {
            round.vault_error.get_or_insert(error);
        }
        let erased = if round.is_first || round.is_awaited {
            self.eraser.finish_pending().await
        } else {
            Ok(())
        };

        self.listed.remove_deleted(&ids);
        let mut progress = Progress {
            pass: ScanPass::Deep,
            bytes_done: 0,
            // Each transcript is read twice: once to copy it, and once to prove it.
            bytes: 2 * self.listed.total_bytes(&ids),
        };
        self.copy_all(&mut round, &mut ids, &mut progress);
        if let Err(error) = self.prove_all(&mut round, &mut ids, &mut progress).await {
            self.postponed.extend(ids);
            return Err(format!(
                "The results of verifying transcripts cannot be saved, because {error}. {DISK_ADVICE}"
            ));
        }

        erased.map_err(|error| {
            format!("A forgotten session is not fully erased yet, because {error}.")
        })?;
        match round.vault_error {
            Some(error) => Err(format!("The vault is out of date: {error}. {DISK_ADVICE}")),
            None => Ok(round.counts),
        }
    }

    /// Copies the sessions into the vault, the most urgent first.
    fn copy_all(&mut self, round: &mut Round, ids: &mut [SessionId], progress: &mut Progress) {
        ids.sort_by_cached_key(|id| Reverse(Urgency::of(&self.listed.of(id))));
        let open = self.holders.open_sessions();
        for batch in ids.chunks(SESSIONS_PER_BATCH) {
            for id in batch {
                let location = self.locator.locate(id, self.listed.of(id), None);
                let root = self.state.lock().root_of(id).clone();
                let session_use = if open.contains(id) || open.contains(&root) {
                    // The session's files are compared in full in the first round after it closes.
                    self.postponed.insert(id.clone());
                    SessionUse::Open
                } else {
                    SessionUse::Closed
                };
                self.copy(round, id, location.transcripts, None, session_use);
            }
            self.report_progress(progress, batch);
        }
    }

    fn copy(
        &mut self,
        round: &mut Round,
        id: &SessionId,
        transcripts: Vec<SessionFile>,
        verified: Option<&VerifiedTranscript>,
        session_use: SessionUse,
    ) {
        match self
            .vault
            .copy_session(id, transcripts, verified, session_use, WhenFull::Evict)
        {
            Ok(bytes) => round.counts.bytes_added += bytes,
            Err(error) => {
                self.postponed.insert(id.clone());
                round.vault_error.get_or_insert(error);
            }
        }
    }

    /// Proves the sessions, the most recently used first.
    async fn prove_all(
        &mut self,
        round: &mut Round,
        ids: &mut [SessionId],
        progress: &mut Progress,
    ) -> Result<(), StoreError> {
        ids.sort_by_cached_key(|id| {
            let state = self.state.lock();
            Reverse(state.facts_of(id).and_then(|facts| facts.last_activity))
        });
        for batch in ids.chunks(SESSIONS_PER_BATCH) {
            let ready = self.ready_for_proof(round, batch);
            self.prove_batch(round, ready).await?;
            self.report_progress(progress, batch);
        }
        Ok(())
    }

    /// Returns the sessions that have a card and that nothing is writing to. Those that are being
    /// written to are postponed.
    fn ready_for_proof(&mut self, round: &Round, ids: &[SessionId]) -> Vec<SessionId> {
        let open = self.holders.open_sessions();
        let mut ready = Vec::new();
        for id in ids {
            if open.contains(id) {
                self.postponed.insert(id.clone());
            } else if !round.is_awaited && self.listed.is_large_and_growing(id) {
                self.postponed.insert(id.clone());
                self.awaits_quiet = true;
            } else if self
                .state
                .lock()
                .facts_of(id)
                .is_some_and(|facts| facts.has_card())
            {
                ready.push(id.clone());
            }
        }
        ready
    }

    /// Proves the sessions whose stored verdicts no longer hold, copies their verified text into
    /// the vault, and reports the verdicts of all of the sessions.
    async fn prove_batch(
        &mut self,
        round: &mut Round,
        mut ids: Vec<SessionId>,
    ) -> Result<(), StoreError> {
        let baseline_guard = self.proofs.baseline_lock().shared().await;
        let mut verdicts = self.proofs.current_verdicts(&ids).await?;
        verdicts.retain(|id, stored| !self.needs_new_proof(id, stored));
        ids.retain(|id| !verdicts.contains_key(id));

        let mut verdicts: Vec<_> = verdicts
            .into_iter()
            .map(|(id, stored)| (id, BackgroundVerdict::Stored(stored.verdict)))
            .collect();

        let mut baselines = self.proofs.baselines(&ids).await?;
        let mut records = Vec::new();
        let mut to_copy = Vec::new();
        for id in ids {
            let baseline = baselines.remove(&id).unwrap_or_default();
            let Some(examination) = self.examine(&id, &baseline) else {
                continue;
            };
            if let Some(verified) = examination.original_to_copy() {
                to_copy.push((id.clone(), verified.clone()));
            }
            // If a file changed during the proof, the next scan causes another proof.
            if examination.is_current() {
                records.push(examination.to_record(id.clone()));
                verdicts.push((id, BackgroundVerdict::Proved(examination.outcome())));
            }
        }
        self.proofs.save(&records).await?;
        // A restore may be waiting for this lock, and must not wait for the copies too.
        drop(baseline_guard);

        for (id, verified) in to_copy {
            let transcripts = vec![verified.lineage.transcript.clone()];
            self.copy(round, &id, transcripts, Some(&verified), SessionUse::Closed);
        }
        round.counts.sessions_proved += records.len();
        (self.report)(Report::Verdicts(verdicts));
        Ok(())
    }

    /// Whether a session must be proved again, although the files behind its verdict are unchanged.
    fn needs_new_proof(&self, id: &SessionId, stored: &StoredVerdict) -> bool {
        let transcripts = self.listed.of(id);
        let was_examined =
            |file: &SessionFile| stored.basis.iter().any(|(path, _)| *path == file.path);
        // A transcript that has appeared since can change the verdict.
        if !transcripts.iter().all(was_examined) {
            return true;
        }
        // Only a proof lets an edited transcript into the vault, so the proof is repeated until the
        // copy is made. A transcript that is refused as truncated still passes the agent's rules.
        let passes_agent_rules =
            stored.verdict.restorable || stored.verdict.reason == Some(RefusalCode::Truncated);
        passes_agent_rules && self.vault.lacks_current_copy(id, transcripts)
    }

    fn examine(&self, id: &SessionId, baseline: &ProofBaseline) -> Option<Examination> {
        let agent = self.state.lock().agent_of(id)?.clone();
        let request = ProofRequest::new(id.clone(), agent, ProofPurpose::Inform);
        let examine = || {
            self.examiner
                .examine_files(&request, self.listed.of(id), None, baseline)
        };
        // A transcript that triggers a bug must not keep the rest of the batch from being proved.
        catch_unwind(AssertUnwindSafe(examine))
            .inspect_err(|_| tracing::error!(session = %id, "a proof panicked"))
            .ok()
    }

    /// Counts a batch of proofs as done. Progress is shown only while further batches follow.
    fn report_progress(&self, progress: &mut Progress, batch: &[SessionId]) {
        progress.bytes_done += self.listed.total_bytes(batch);
        let has_more = batch.len() == SESSIONS_PER_BATCH && progress.bytes_done < progress.bytes;
        (self.report)(Report::Progress(
            Depth::Vault,
            has_more.then_some(*progress),
        ));
    }
}

impl ListedTranscripts {
    fn add(&mut self, files: Vec<ListedFile>) {
        for ListedFile { agent, path, .. } in files {
            if agent.layout().is_transcript(&path)
                && let Some(transcript) = SessionFile::at(&agent, path)
                && let Some(id) = transcript.session()
            {
                let transcripts = self.by_session.entry(id).or_default();
                match transcripts.binary_search_by(|known| known.path.cmp(&transcript.path)) {
                    Ok(index) => transcripts[index] = transcript,
                    Err(index) => {
                        transcripts.reserve_exact(1);
                        transcripts.insert(index, transcript);
                    }
                }
            }
        }
    }

    /// Drops these sessions' transcripts from the worker's list if their files no longer exist.
    fn remove_deleted(&mut self, ids: &[SessionId]) {
        for id in ids {
            let transcripts = self.by_session.entry(id.clone()).or_default();
            transcripts.retain(|transcript| transcript.path.is_file());
        }
    }

    fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.by_session.keys()
    }

    fn of(&self, id: &SessionId) -> Vec<SessionFile> {
        self.iter(id).cloned().collect()
    }

    fn total_bytes(&self, ids: &[SessionId]) -> u64 {
        let stamps = ids.iter().flat_map(|id| self.stamps(id));
        stamps.map(|stamp| stamp.length).sum()
    }

    /// Whether a session has a large transcript that changed so recently that its proof should
    /// wait.
    fn is_large_and_growing(&self, id: &SessionId) -> bool {
        let now = Timestamp::now();
        let recently = (now - QUIET_PERIOD).as_nanosecond()..=now.as_nanosecond();
        self.stamps(id).any(|stamp| {
            stamp.length > LARGE_TRANSCRIPT_BYTES && recently.contains(&stamp.changed.into())
        })
    }

    fn stamps(&self, id: &SessionId) -> impl Iterator<Item = FileStamp> {
        self.iter(id).filter_map(SessionFile::stamp)
    }

    fn iter(&self, id: &SessionId) -> impl Iterator<Item = &SessionFile> {
        self.by_session.get(id).into_iter().flatten()
    }
}
