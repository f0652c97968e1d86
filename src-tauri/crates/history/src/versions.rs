//! Tells the current text of a file from the text that it had before an edit, and drops the older text
//! when the user asks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{Refusal, SessionId};
use smoor_store::{FileStamp, FileVersion};
use walkdir::{DirEntry, WalkDir};

use crate::homes::is_same_home;
use crate::keeping::{has_hole, has_only_grown};
use crate::source::Source;
use crate::{History, blocking};

/// The text of a session that Smoor keeps, and that later text has replaced.
struct OldCopies {
    in_vault: Vec<Source>,
    set_aside: Vec<PathBuf>,
}

/// How closely a file's only copy is compared with the file.
#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    /// The file's stamp and the end of the copy's text decide, unless an edit is known.
    Quick,
    Full,
}

impl History {
    /// How many files in the vault and in `set-aside/` hold text that the session's files no longer have.
    /// None are counted while their deletion would be refused.
    pub async fn count(&self, id: &SessionId) -> usize {
        let count = self.count_old_copies(id, Comparison::Quick).await;
        let Some(subject) = self.subject_of(id).filter(|_| count > 0) else {
            return 0;
        };
        let Err(refusal) = self
            .examine(subject)
            .await
            .and_then(|choice| choice.outcome)
        else {
            return count;
        };
        if self.check_drop(id, refusal).await.is_ok() {
            count
        } else {
            0
        }
    }

    /// Refuses while the session's transcript is damaged or its home is gone, because an old copy may then be
    /// the only whole one. Otherwise it accepts the edit that made the copies old.
    pub(crate) async fn prepare_drop(&self, id: &SessionId) -> Result<(), Refusal> {
        let Some(subject) = self.subject_of(id) else {
            return Ok(());
        };
        // The proof also copies the current text into the vault.
        let Err(refusal) = self.prove(subject.clone()).await else {
            return Ok(());
        };
        let is_edited = matches!(refusal, Refusal::Truncated { .. });
        self.check_drop(id, refusal).await?;
        if is_edited && self.count_old_copies(id, Comparison::Full).await > 0 {
            self.accept_edit(subject).await?;
        }
        Ok(())
    }

    fn subject_of(&self, id: &SessionId) -> Option<ProofRequest> {
        self.books()
            .facts
            .get(id)
            .map(|(agent, _)| ProofRequest::new(id.clone(), agent.clone(), ProofPurpose::Inform))
    }

    async fn count_old_copies(&self, id: &SessionId, comparison: Comparison) -> usize {
        let (history, id) = (self.clone(), id.clone());
        let old = blocking(move || history.find_old_copies(&id, comparison)).await;
        old.in_vault.len() + old.set_aside.len()
    }

    async fn check_drop(&self, id: &SessionId, refusal: Refusal) -> Result<(), Refusal> {
        let (history, id) = (self.clone(), id.clone());
        blocking(move || history.may_drop_despite(&id, refusal)).await
    }

    /// Deletes the files that [`old_copies`](Self::old_copies) counts.
    pub(crate) async fn delete_old_copies(&self, id: &SessionId) -> Result<(), Refusal> {
        // The transcript may have changed while the databases were rewritten.
        self.prepare_drop(id).await?;
        let (history, session) = (self.clone(), id.clone());
        let outcome = blocking(move || {
            let old = history.find_old_copies(&session, Comparison::Full);
            for copy in &old.in_vault {
                history
                    .remove_copy(copy)
                    .map_err(not_removed(copy.file()))?;
            }
            old.set_aside
                .iter()
                .try_for_each(|file| remove_set_aside(file).map_err(not_removed(file)))
        })
        .await;
        self.recheck([id.clone()]);
        self.refill_vault();
        outcome
    }

    /// Whether a vault copy holds other text than Smoor last saw in its original. A copy that cannot
    /// be read is not called outdated: whoever reads it reports the damage.
    pub(crate) fn is_outdated(&self, copy: &Source) -> bool {
        self.differs_from_version(copy).unwrap_or(false)
    }

    /// Like [`is_outdated`](Self::is_outdated), but also true for an unreadable copy of a file that was rewritten.
    pub(crate) fn may_be_outdated(&self, copy: &Source) -> bool {
        self.differs_from_version(copy).unwrap_or(true)
    }

    /// Whether the file with this name was damaged or empty when Smoor last saw it rewritten.
    pub(crate) fn was_seen_damaged(&self, name: &str) -> bool {
        self.books()
            .versions
            .get(name)
            .is_some_and(|version| version.is_damaged)
    }

    fn differs_from_version(&self, copy: &Source) -> io::Result<bool> {
        let Some(spare) = &copy.spare else {
            return Ok(false);
        };
        let Some(seen) = self.books().versions.get(&copy.name).cloned() else {
            return Ok(false);
        };
        let has_text_that_was_cut =
            spare.label.end.offset > seen.length && spare.label.stamp.changed < seen.changed;
        let all_of_it = Source {
            limit: u64::MAX,
            ..copy.clone()
        };
        Ok(has_text_that_was_cut || all_of_it.hash(seen.length)?.0.to_string() != seen.hash)
    }

    /// Decides whether old copies may be deleted although the session's proof ended in `refusal`.
    fn may_drop_despite(&self, id: &SessionId, refusal: Refusal) -> Result<(), Refusal> {
        let in_vault = |path: &Path| path.starts_with(self.paths.vault());
        let in_own_home = |path: &Path| {
            self.own_home(id)
                .is_some_and(|own| lies_in(path, own.home()))
        };
        match &refusal {
            Refusal::Damaged { path, .. } | Refusal::Empty { path, .. } if in_vault(path) => {}
            Refusal::Truncated { path, .. } if in_vault(path) || in_own_home(path) => {}
            Refusal::OutdatedCopy { .. } | Refusal::ReplyLost { .. } | Refusal::Missing { .. } => {}
            _ => return Err(refusal),
        }
        if self
            .spare_transcripts(id)
            .iter()
            .any(|copy| self.was_seen_damaged(&copy.name) && self.is_outdated(copy))
        {
            return Err(Refusal::Unsupported(
                "The transcript was damaged when Smoor last saw it, so an old copy may be the only whole one. \
                 Restore the session from the vault, or forget the session to delete all of its text."
                    .to_owned(),
            ));
        }
        Ok(())
    }

    /// The files in `set-aside/` that are transcripts of these sessions.
    pub(crate) fn set_aside_files(&self, ids: &BTreeSet<SessionId>) -> Vec<PathBuf> {
        let is_theirs = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_dir() && ids.iter().any(|id| name.contains(id.as_str()))
        };
        WalkDir::new(self.paths.set_aside())
            .into_iter()
            .flatten()
            .filter(is_theirs)
            .map(DirEntry::into_path)
            .collect()
    }

    fn find_old_copies(&self, id: &SessionId, comparison: Comparison) -> OldCopies {
        let team = self.books().team_of(id);
        let mut copies_by_name: BTreeMap<String, Vec<Source>> = BTreeMap::new();
        for copy in team.iter().flat_map(|member| self.spares(member)) {
            copies_by_name
                .entry(copy.name.clone())
                .or_default()
                .push(copy);
        }
        if comparison == Comparison::Quick {
            copies_by_name
                .retain(|_, copies| !matches!(&copies[..], [only] if self.looks_current(only)));
        }
        let in_vault: Vec<Source> = copies_by_name
            .into_values()
            .flat_map(|copies| self.superseded(copies))
            .collect();

        let mut set_aside = self.set_aside_files(&team);
        let is_current = |copy: &Source| in_vault.iter().all(|old| old.file() != copy.file());
        let is_in_home = || {
            self.own_home(id).is_some_and(|own| {
                own.layout()
                    .transcripts(id)
                    .is_ok_and(|all| !all.is_empty())
            })
        };
        // A restore that was cut short can leave the current text nowhere but in `set-aside/`.
        if !(set_aside.is_empty()
            || self.spare_transcripts(id).iter().any(is_current)
            || is_in_home())
        {
            set_aside.clear();
        }
        OldCopies {
            in_vault,
            set_aside,
        }
    }

    /// Whether a copy's file is unchanged or has only grown, as far as that shows without reading either.
    fn looks_current(&self, copy: &Source) -> bool {
        let Some(spare) = &copy.spare else {
            return false;
        };
        let rewritten_at = self
            .books()
            .versions
            .get(&copy.name)
            .map(|version| version.changed);
        let original = Source {
            spare: None,
            ..copy.clone()
        };
        rewritten_at.is_none_or(|time| time <= spare.label.stamp.changed)
            && (FileStamp::at(&copy.path) == Some(spare.label.stamp)
                || has_only_grown(spare, &original))
    }

    /// Those of one file's copies, given newest first, that hold text which the file no longer has.
    /// Damage supersedes nothing.
    fn superseded(&self, mut copies: Vec<Source>) -> Vec<Source> {
        let Some(newest) = copies.first() else {
            return copies;
        };
        if self.was_seen_damaged(&newest.name) {
            return Vec::new();
        }
        if copies.len() == 1 && !self.books().versions.contains_key(&newest.name) {
            let stamp = FileStamp::at(&newest.path);
            if stamp.is_none() || stamp == newest.spare.as_ref().map(|spare| spare.label.stamp) {
                return Vec::new();
            }
        }
        let original = Source {
            spare: None,
            ..newest.clone()
        };
        let current = match original.failure() {
            None => Some(original),
            Some(_) => copies.iter().find(|copy| !self.is_outdated(copy)).cloned(),
        };
        if let Some(current) = current {
            copies.retain(|copy| copy.file() != current.file() && !copy.is_beginning_of(&current));
            // No scan reads a tool result, so only its zeros show that a crash has damaged it.
            if !copies.is_empty()
                && !current.agent.layout().is_history_file(&current.path)
                && has_hole(&current)
            {
                copies.retain(has_hole);
            }
        }
        copies
    }
}

/// The text that is now in a file of an agent's home. `None` if the file cannot be read.
pub(crate) fn version_of(file: &Source) -> Option<FileVersion> {
    let (session, changed) = (
        file.agent.layout().session_of(&file.path)?,
        FileStamp::at(&file.path)?.changed,
    );
    let (hash, length) = file.hash(u64::MAX).ok()?;
    Some(FileVersion {
        name: file.name.clone(),
        session,
        length,
        hash: hash.to_string(),
        changed,
        is_damaged: false,
    })
}

/// Removes a file from `set-aside/`, and its dated folder if that is then empty.
pub(crate) fn remove_set_aside(file: &Path) -> io::Result<()> {
    fs::remove_file(file)?;
    if let Some(folder) = file.parent() {
        fs::remove_dir(folder).ok();
    }
    Ok(())
}

fn lies_in(file: &Path, home: &Path) -> bool {
    file.ancestors().any(|folder| is_same_home(folder, home))
}

fn not_removed(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::NotWritten {
        path: path.into(),
        cause: error.to_string(),
    }
}
