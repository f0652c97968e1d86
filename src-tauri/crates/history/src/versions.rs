//! Tells the current text of a file from the text that it had before an edit, and drops the older text
//! when the user asks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use smoor_core::board::{Purpose, Subject};
use smoor_core::{Refusal, SessionId};
use smoor_store::{Stamp, Version};
use walkdir::{DirEntry, WalkDir};

use crate::source::Source;
use crate::{History, blocking};

/// The text of a session that Smoor keeps, and that later text has replaced.
struct OldCopies {
    in_vault: Vec<Source>,
    set_aside: Vec<PathBuf>,
}

impl History {
    /// How many files in the vault and in `set-aside/` hold text that the session's files no longer have.
    pub async fn old_copies(&self, id: &SessionId) -> usize {
        let (history, id) = (self.clone(), id.clone());
        let old = blocking(move || history.find_old_copies(&id)).await;
        old.in_vault.len() + old.set_aside.len()
    }

    /// Deletes the files that [`old_copies`](Self::old_copies) counts. It refuses while the session's
    /// transcript is damaged, because an old copy may then be the only whole one.
    pub async fn drop_old_copies(&self, id: &SessionId) -> Result<(), Refusal> {
        let Some(agent) = self.books().facts.get(id).map(|(agent, _)| agent.clone()) else { return Ok(()) };
        // The proof also copies the current text into the vault.
        if let Err(refusal) = self.prove(Subject::new(id.clone(), agent, Purpose::Inform)).await {
            match &refusal {
                Refusal::Damaged { path, .. } | Refusal::Empty { path, .. } if path.starts_with(self.paths.vault()) => {
                }
                Refusal::Truncated { .. }
                | Refusal::OutdatedCopy { .. }
                | Refusal::ReplyLost { .. }
                | Refusal::Missing { .. }
                | Refusal::HomeMissing { .. } => {}
                _ => return Err(refusal),
            }
        }
        let (history, session) = (self.clone(), id.clone());
        let outcome = blocking(move || {
            let old = history.find_old_copies(&session);
            for copy in &old.in_vault {
                history.remove_copy(copy).map_err(not_removed(copy.file()))?;
            }
            old.set_aside.iter().try_for_each(|file| remove_set_aside(file).map_err(not_removed(file)))
        })
        .await;
        self.recheck([id.clone()]);
        self.refill_vault();
        outcome
    }

    /// Whether a vault copy holds other text than Smoor last saw in its original. A copy that cannot
    /// be read is not called outdated: whoever reads it reports the damage.
    pub(crate) fn is_outdated(&self, copy: &Source) -> bool {
        let Some(spare) = &copy.spare else { return false };
        let Some(seen) = self.books().versions.get(&copy.name).cloned() else { return false };
        let has_text_that_was_cut = spare.label.end.offset > seen.length && spare.label.stamp.changed < seen.changed;
        let all_of_it = Source { limit: u64::MAX, ..copy.clone() };
        has_text_that_was_cut || all_of_it.hash(seen.length).is_ok_and(|(hash, _)| hash.to_string() != seen.hash)
    }

    /// The files in `set-aside/` that are transcripts of these sessions.
    pub(crate) fn set_aside_files(&self, ids: &BTreeSet<SessionId>) -> Vec<PathBuf> {
        let is_theirs = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_dir() && ids.iter().any(|id| name.contains(id.as_str()))
        };
        WalkDir::new(self.paths.set_aside()).into_iter().flatten().filter(is_theirs).map(DirEntry::into_path).collect()
    }

    fn find_old_copies(&self, id: &SessionId) -> OldCopies {
        let team = self.books().team_of(id);
        let mut copies_by_name: BTreeMap<String, Vec<Source>> = BTreeMap::new();
        for copy in team.iter().flat_map(|member| self.spares(member)) {
            copies_by_name.entry(copy.name.clone()).or_default().push(copy);
        }
        let in_vault: Vec<Source> = copies_by_name.into_values().flat_map(|copies| self.superseded(copies)).collect();

        let in_home = self.own_home(id).and_then(|home| home.transcripts(id).ok()).unwrap_or_default();
        let is_current = |copy: &Source| in_vault.iter().all(|old| old.file() != copy.file());
        // A restore that was cut short can leave the current text nowhere but in `set-aside/`.
        let has_current_text = !in_home.is_empty() || self.spare_transcripts(id).iter().any(is_current);
        OldCopies { set_aside: if has_current_text { self.set_aside_files(&team) } else { Vec::new() }, in_vault }
    }

    /// Those of one file's copies, given newest first, that hold text which the file no longer has.
    fn superseded(&self, mut copies: Vec<Source>) -> Vec<Source> {
        let Some(newest) = copies.first() else { return copies };
        if copies.len() == 1 && !self.books().versions.contains_key(&newest.name) {
            let stamp = Stamp::at(&newest.path);
            if stamp.is_none() || stamp == newest.spare.as_ref().map(|spare| spare.label.stamp) {
                return Vec::new();
            }
        }
        let original = Source { spare: None, ..newest.clone() };
        let current = match original.failure() {
            None => Some(original),
            Some(_) => copies.iter().find(|copy| !self.is_outdated(copy)).cloned(),
        };
        if let Some(current) = current {
            copies.retain(|copy| copy.file() != current.file() && !copy.is_beginning_of(&current));
        }
        copies
    }
}

/// The text that is now in a file of an agent's home. `None` if the file cannot be read.
pub(crate) fn version_of(file: &Source) -> Option<Version> {
    let (session, changed) = (file.agent.session_of(&file.path)?, Stamp::at(&file.path)?.changed);
    let (hash, length) = file.hash(u64::MAX).ok()?;
    Some(Version { name: file.name.clone(), session, length, hash: hash.to_string(), changed })
}

/// Removes a file from `set-aside/`, and its dated folder if that is then empty.
pub(crate) fn remove_set_aside(file: &Path) -> io::Result<()> {
    fs::remove_file(file)?;
    if let Some(folder) = file.parent() {
        fs::remove_dir(folder).ok();
    }
    Ok(())
}

fn not_removed(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::NotWritten { path: path.into(), cause: error.to_string() }
}
