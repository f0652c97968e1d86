//! Looks up the vault's copies of a session's files.

use std::collections::HashSet;
use std::io;

use smoor_core::SessionId;
use smoor_store::VaultCopy;

use super::LazyVault;
use crate::homes::Homes;
use crate::state::SharedScanState;
use crate::transcript::SessionFile;

/// Read access to the vault. Each copy is returned as a [`SessionFile`] whose path is in the
/// session's own home, whether or not that home still exists.
#[derive(Debug, Clone)]
pub(crate) struct VaultCopies {
    vault: LazyVault,
    homes: Homes,
    state: SharedScanState,
}

impl VaultCopies {
    pub(crate) fn new(vault: &LazyVault, homes: &Homes, state: &SharedScanState) -> Self {
        Self {
            vault: vault.clone(),
            homes: homes.clone(),
            state: state.clone(),
        }
    }

    pub(crate) fn vault(&self) -> &LazyVault {
        &self.vault
    }

    /// Returns the copies of all of a session's files, newest first.
    pub(crate) fn of_session(&self, id: &SessionId) -> Vec<SessionFile> {
        let vault = self.vault.get();
        vault.refresh(id);
        self.as_session_files(id, &vault.copies(id))
    }

    /// Returns the copies of a session's transcripts. The latest transcript comes first, and so
    /// does the newest copy of each transcript.
    pub(crate) fn transcripts(&self, id: &SessionId) -> Vec<SessionFile> {
        let mut copies = self.of_session(id);
        copies.retain(SessionFile::is_transcript);
        copies.sort_by(|a, b| b.name.cmp(&a.name));
        copies
    }

    /// Returns the newest copy of each companion of a session: every file other than its own
    /// transcripts, including the files of its subagents.
    pub(crate) fn companions(&self, id: &SessionId) -> Vec<SessionFile> {
        let mut seen_names: HashSet<String> = self
            .transcripts(id)
            .into_iter()
            .map(|copy| copy.name)
            .collect();
        let ids = self.state.lock().with_subagents(id);
        ids.iter()
            .flat_map(|id| self.of_session(id))
            .filter(|copy| seen_names.insert(copy.name.clone()))
            .collect()
    }

    /// Returns the copies of history files whose originals are gone. Sessions that the database
    /// already knows are skipped, unless `include_known` is set.
    pub(crate) fn without_originals(&self, include_known: bool) -> Vec<SessionFile> {
        let mut ids = self.vault.get().sessions();
        if !include_known {
            ids.retain(|id| self.state.lock().facts_of(id).is_none());
        }
        ids.iter()
            .flat_map(|id| self.of_session(id))
            .filter(|copy| copy.is_history_file() && !copy.path.exists())
            .collect()
    }

    /// Returns the copies of the file whose name ends with `suffix`, newest first.
    pub(crate) fn with_name_suffix(&self, suffix: &str) -> Vec<SessionFile> {
        let vault = self.vault.get();
        let labels = vault.summarize(|_, copies| {
            let mut labels = copies.iter().map(|copy| &copy.label);
            labels.find(|label| label.name.ends_with(suffix)).cloned()
        });
        let Some(label) = labels.first() else {
            return Vec::new();
        };
        let copies = vault.copies_of_file(&label.session, &label.name);
        self.as_session_files(&label.session, &copies)
    }

    /// Returns a clause for a refusal that says why the vault has no usable copy of a session.
    pub(crate) fn why_no_copy(&self, id: &SessionId) -> String {
        match self.vault.get().unlabeled_files_of(id).first() {
            Some(file) => format!(
                "the vault's copy, {}, is damaged (`zstd -dc` may recover part of it)",
                file.display()
            ),
            None => "the vault has no copy".to_owned(),
        }
    }

    /// Whether a copy's text differs from the text that Smoor last saw in the original, as it does
    /// after an edit. An unreadable copy is not called outdated: its reader reports the damage.
    pub(crate) fn is_outdated(&self, copy: &SessionFile) -> bool {
        self.differs_from_last_seen(copy).unwrap_or(false)
    }

    /// Whether a copy [is outdated](Self::is_outdated), or is an unreadable copy of a file that was
    /// rewritten.
    pub(crate) fn may_be_outdated(&self, copy: &SessionFile) -> bool {
        self.differs_from_last_seen(copy).unwrap_or(true)
    }

    /// Pairs each copy with its original's path in the session's own home. A copy for which there
    /// is no such path is left out.
    pub(super) fn as_session_files(
        &self,
        id: &SessionId,
        copies: &[VaultCopy],
    ) -> Vec<SessionFile> {
        if copies.is_empty() {
            return Vec::new();
        }
        let Some(home) = self.homes.of_session(id) else {
            return Vec::new();
        };
        let in_home = |copy: &VaultCopy| {
            let original = SessionFile::at(&home, home.home().join(&copy.label.place))?;
            Some(original.read_from(Some(copy)))
        };
        copies.iter().filter_map(in_home).collect()
    }

    fn differs_from_last_seen(&self, file: &SessionFile) -> io::Result<bool> {
        let Some(VaultCopy { label, .. }) = &file.vault_copy else {
            return Ok(false);
        };
        let Some(seen) = self.state.lock().version_of(&file.name).cloned() else {
            return Ok(false);
        };
        let has_text_that_was_cut =
            label.end.offset > seen.length && label.stamp.changed < seen.changed;
        Ok(has_text_that_was_cut || !file.unlimited().starts_with_hash(seen.length, &seen.hash)?)
    }
}
