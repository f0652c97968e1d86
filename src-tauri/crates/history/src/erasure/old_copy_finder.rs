//! Finds the vault copies and set-aside files that hold text which a session's files no longer
//! have. A copy is never old merely because its original is damaged.

use std::collections::BTreeMap;
use std::path::PathBuf;

use smoor_core::SessionId;

use crate::homes::Homes;
use crate::remedies::SetAsideFolder;
use crate::state::SharedScanState;
use crate::transcript::SessionFile;
use crate::vault::{VaultCopies, has_only_grown};

/// Finds Smoor's copies of text that has since been edited out of a session's files.
pub(super) struct OldCopyFinder<'a> {
    pub state: &'a SharedScanState,
    pub homes: &'a Homes,
    pub copies: &'a VaultCopies,
    pub set_aside: &'a SetAsideFolder,
}

/// Smoor's copies that hold text which was edited out of one session or its subagents.
pub(super) struct OldFiles {
    pub in_vault: Vec<SessionFile>,
    pub set_aside: Vec<PathBuf>,
}

/// How closely a file is compared with its only vault copy, to find out whether it was edited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparison {
    /// Only the file's length and change time and the copy's last bytes are compared, unless the
    /// file is known to be edited.
    Quick,
    /// The file's whole text is compared with its vault copy if the file's length or change time
    /// has changed.
    Full,
}

impl OldCopyFinder<'_> {
    pub(super) fn find(&self, id: &SessionId, comparison: Comparison) -> OldFiles {
        let ids = self.state.lock().with_subagents(id);
        let mut copies_by_file: BTreeMap<String, Vec<SessionFile>> = BTreeMap::new();
        for copy in ids.iter().flat_map(|id| self.copies.of_session(id)) {
            copies_by_file
                .entry(copy.name.clone())
                .or_default()
                .push(copy);
        }
        if comparison == Comparison::Quick {
            copies_by_file
                .retain(|_, copies| !matches!(&copies[..], [only] if self.looks_current(only)));
        }
        let in_vault: Vec<SessionFile> = copies_by_file
            .into_values()
            .flat_map(|copies| self.superseded(copies))
            .collect();

        let mut set_aside = self.set_aside.files_of(&ids);
        // An interrupted restore can leave the current text nowhere but in the set-aside folder.
        if !set_aside.is_empty() && !self.has_current_transcript(id, &in_vault) {
            set_aside.clear();
        }
        OldFiles {
            in_vault,
            set_aside,
        }
    }

    /// Whether a session has a transcript in its agent home, or a vault copy other than the `old`
    /// ones, which predate an edit.
    fn has_current_transcript(&self, id: &SessionId, old: &[SessionFile]) -> bool {
        let is_current =
            |copy: &SessionFile| old.iter().all(|old| old.read_path() != copy.read_path());
        if self.copies.transcripts(id).iter().any(is_current) {
            return true;
        }
        self.homes.of_session(id).is_some_and(|home| {
            home.layout()
                .transcripts(id)
                .is_ok_and(|transcripts| !transcripts.is_empty())
        })
    }

    /// Whether a copy's original is unchanged or has only grown, as far as that shows without
    /// reading either in full.
    fn looks_current(&self, file: &SessionFile) -> bool {
        let Some(copy) = &file.vault_copy else {
            return false;
        };
        let was_rewritten_since = self
            .state
            .lock()
            .version_of(&file.name)
            .is_some_and(|version| version.changed > copy.label.stamp.changed);
        !was_rewritten_since
            && (file.stamp() == Some(copy.label.stamp) || has_only_grown(copy, &file.original()))
    }

    /// Returns the vault copies of one file that hold text which the file no longer has. `copies`
    /// lists the file's copies, newest first.
    fn superseded(&self, mut copies: Vec<SessionFile>) -> Vec<SessionFile> {
        let Some(newest) = copies.first() else {
            return Vec::new();
        };
        let version = self.state.lock().version_of(&newest.name).cloned();
        if version.as_ref().is_some_and(|version| version.is_damaged) {
            return Vec::new();
        }
        // The only copy of a file that was never rewritten is current if the file is gone or has
        // not changed.
        if copies.len() == 1 && version.is_none() {
            let copied_stamp = newest.vault_copy.as_ref().map(|copy| copy.label.stamp);
            if newest
                .stamp()
                .is_none_or(|stamp| Some(stamp) == copied_stamp)
            {
                return Vec::new();
            }
        }

        let original = newest.original();
        let current = match original.read_failure() {
            None => Some(original),
            Some(_) => copies
                .iter()
                .find(|copy| !self.copies.is_outdated(copy))
                .cloned(),
        };
        // If the current text is nowhere, every copy predates an edit.
        let Some(current) = current else {
            return copies;
        };
        copies
            .retain(|copy| copy.read_path() != current.read_path() && !copy.is_prefix_of(&current));
        // No scan reads a tool result, so only its zeros show that a crash has damaged it. The
        // copies from before that damage are not old.
        if !copies.is_empty() && !current.is_history_file() && current.has_zero_run() {
            copies.retain(SessionFile::has_zero_run);
        }
        copies
    }
}
