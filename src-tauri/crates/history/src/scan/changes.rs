//! Works out how a batch of scanned files changes what is stored.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jiff::Timestamp;
use smoor_agents::Agent;
use smoor_core::SessionId;
use smoor_core::session::{Facts, FactsUpdate};
use smoor_store::{FileVersion, ScanBatch, SessionHome};

use super::file_scan::FileScan;
use crate::files::ListedFile;
use crate::homes::is_same_home;
use crate::state::{FileProblem, ProblemCause, ScanState, SharedScanState};
use crate::transcript::SessionFile;
use crate::vault::VaultCopies;

/// An update that says only that a session exists. It gives a session with unreadable files a
/// card, which can then show what is wrong.
const SESSION_EXISTS: FactsUpdate = FactsUpdate::Subagent {
    folder: None,
    last_activity: None,
};

/// What a scan for titles and spend has found in a batch of files. It is stored in one transaction.
#[derive(Default)]
pub(super) struct ScanChanges {
    pub batch: ScanBatch,
    /// What a scan found wrong with each path, such as a read error, or `None` if an earlier
    /// problem is gone.
    pub problems: BTreeMap<PathBuf, Option<FileProblem>>,
    /// The sessions whose files were written or removed, each with the time of that change.
    pub changed_at: HashMap<SessionId, Timestamp>,
    pub bytes_read: u64,
}

impl ScanChanges {
    /// Reads the vault copies whose originals are gone. In a new database, nothing else brings back
    /// the sessions that their agent has deleted.
    ///
    /// Sessions that the database already knows are skipped, unless `include_known` is set.
    pub(super) fn from_vault(
        copies: &VaultCopies,
        state: &SharedScanState,
        include_known: bool,
    ) -> Self {
        // A file's current copy is its newest copy that is not outdated.
        let mut files_with_current_copy = HashSet::new();
        let mut newest_first = Vec::new();
        for copy in copies.without_originals(include_known) {
            let is_current =
                !copies.is_outdated(&copy) && files_with_current_copy.insert(copy.name.clone());
            newest_first.push((copy, is_current));
        }

        let mut changes = Self::default();
        // The oldest copy goes first, because a later title replaces an earlier one.
        for (copy, is_current) in newest_first.into_iter().rev() {
            let has_current_copy = files_with_current_copy.contains(&copy.name);
            changes.add_vault_copy(state, &copy, is_current, has_current_copy);
        }
        changes
    }

    /// Adds the token usage in a vault copy. Its other facts, such as the title, are added only if
    /// it is its file's current copy, or if the session would otherwise be unknown.
    fn add_vault_copy(
        &mut self,
        state: &SharedScanState,
        copy: &SessionFile,
        is_current: bool,
        has_current_copy: bool,
    ) {
        let summary = copy.summarize();
        let state = state.lock();
        let updates = match summary {
            Ok(summary) => {
                self.batch
                    .usage
                    .extend(state.ledger().retain_new(summary.usage));
                summary.findings
            }
            Err(_) => copy
                .session()
                .map(|id| (id, SESSION_EXISTS))
                .into_iter()
                .collect(),
        };
        for (id, update) in updates {
            let update = match (update, state.facts_of(&id)) {
                // A scan has seen the file at least as recently as the vault, so its title stays.
                (FactsUpdate::Transcript(facts), Some(known))
                    if is_current && known.title.is_some() =>
                {
                    FactsUpdate::Transcript(Facts {
                        title: None,
                        ..facts
                    })
                }
                (update, _) if is_current => update,
                // Without a card, the session could not be restored even on request. The title and
                // the branch stay out, because they can hold text that the user has removed.
                (FactsUpdate::Transcript(facts), None) if !has_current_copy => {
                    FactsUpdate::Transcript(Facts {
                        title: None,
                        branch: None,
                        ..facts
                    })
                }
                _ => continue,
            };
            self.update_facts(&state, &*copy.agent, id, update);
        }
    }

    /// Adds the result of scanning one file in an agent's home.
    pub(super) fn add_file(
        &mut self,
        state: &ScanState,
        file: ListedFile,
        scan: io::Result<FileScan>,
    ) {
        let (session, cause) = match scan {
            Ok(scan) => (
                scan.summary.session.clone(),
                self.add_scan(state, &file, scan),
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => (None, Some(ProblemCause::Unreadable(error.to_string()))),
        };
        let agent = &*file.agent;
        let session = session.or_else(|| agent.layout().session_of(&file.path));
        if let Some(id) = &session {
            if state.recorded_home(id).is_none() {
                let home = || SessionHome::new(agent.info().id, agent.home().into());
                self.batch.homes.entry(id.clone()).or_insert_with(home);
            }
            if cause.is_some() {
                self.update_facts(state, agent, id.clone(), SESSION_EXISTS);
            }
        }
        let problem = match cause {
            Some(cause) => Some(FileProblem { session, cause }),
            // The file's cost is counted in full, so this problem names no session.
            None if file.path.to_str().is_none() => Some(FileProblem {
                session: None,
                cause: ProblemCause::PathNotUtf8,
            }),
            None => None,
        };
        self.problems.insert(file.path, problem);
    }

    /// Adds what was read from a file, and returns the reason if part of the file was not read.
    fn add_scan(
        &mut self,
        state: &ScanState,
        file: &ListedFile,
        scan: FileScan,
    ) -> Option<ProblemCause> {
        let FileScan {
            summary,
            mut checkpoint,
            bytes_read,
            failure,
            version,
        } = scan;
        self.bytes_read += bytes_read;
        if let Some(version) = version {
            self.add_version(state, file, version);
        }
        self.batch
            .usage
            .extend(state.ledger().retain_new(summary.usage));
        for (id, update) in summary.findings {
            self.update_facts(state, &*file.agent, id, update);
        }
        if let Some(id) = summary.session {
            // The reader's state holds the title, which must not be stored for a forgotten
            // session. Without that state, the file is read from its start next time.
            if state.is_forgotten(&id) {
                checkpoint.memo = String::new();
                checkpoint.cursor.mark = Default::default();
            }
            if let Ok(time) = Timestamp::from_nanosecond(checkpoint.cursor.stamp.changed.into()) {
                self.changed_at.insert(id, time);
            }
        }

        // A file that failed gets no checkpoint, so that the next scan tries it again.
        if let Some(error) = failure {
            return Some(ProblemCause::Unreadable(error.to_string()));
        }
        let cause = checkpoint.skipped_line.then_some(ProblemCause::SkippedLine);
        self.batch.checkpoints.push((file.path.clone(), checkpoint));
        cause
    }

    fn add_version(&mut self, state: &ScanState, file: &ListedFile, mut version: FileVersion) {
        // An edit to an outdated transcript in another home says nothing about the session's text.
        let is_in_other_home = state
            .home_of(&version.session)
            .is_some_and(|home| !is_same_home(&home.folder, file.agent.home()));
        if is_in_other_home {
            return;
        }
        // A proof may have judged the same text already, and a proof is more exact than a scan.
        if let Some(known) = state.version_of(&version.name)
            && known.hash == version.hash
        {
            version.is_damaged = known.is_damaged;
        }
        self.batch.versions.push(version);
    }

    fn update_facts(
        &mut self,
        state: &ScanState,
        agent: &dyn Agent,
        id: SessionId,
        update: FactsUpdate,
    ) {
        let pending = self.batch.facts.get(&id).map(|(_, facts)| facts);
        let before = pending.or(state.facts_of(&id));
        let mut facts = before.cloned().unwrap_or_default();
        facts.apply(update);
        if facts.is_forgotten {
            // A branch is often named after the prompt.
            facts.branch = None;
        }
        if before != Some(&facts) {
            self.batch.facts.insert(id, (agent.info().id, facts));
        }
    }
}
