//! Adds up the changes that a conversation's tool calls made to files.

use std::collections::{BTreeMap, HashMap};

use smoor_api::{EditedFile, EntryPosition};
use smoor_core::conversation::{Call, CallOutcome, FileChange};

/// The tool calls that asked to change files, in the order in which they were made.
#[derive(Default)]
pub(super) struct FileEdits {
    calls: Vec<EditCall>,
    /// The index in `calls` of each call id.
    indices: HashMap<String, usize>,
}

struct EditCall {
    place: EntryPosition,
    requested: Vec<FileChange>,
    /// The call's latest outcome. A call can be rejected after its first result.
    outcome: Option<CallOutcome>,
}

impl FileEdits {
    pub(super) fn add_call(&mut self, call: Call, place: &EntryPosition) {
        self.indices.insert(call.call, self.calls.len());
        self.calls.push(EditCall {
            place: place.clone(),
            requested: call.changes,
            outcome: None,
        });
    }

    pub(super) fn add_outcome(&mut self, outcome: CallOutcome) {
        if let Some(&index) = self.indices.get(&outcome.call) {
            self.calls[index].outcome = Some(outcome);
        }
    }

    /// Returns each changed file, sorted by path, with the position in the conversation of the last
    /// tool call that changed it.
    pub(super) fn into_files(self) -> Vec<EditedFile> {
        let mut files: BTreeMap<String, EditedFile> = BTreeMap::new();
        for call in self.calls {
            let applied = match call.outcome {
                // An outcome that lists changes, or that failed, says exactly what was applied.
                Some(outcome) if outcome.is_error || !outcome.changes.is_empty() => outcome.changes,
                Some(_) => call.requested,
                None => continue,
            };
            for change in applied {
                let file = files.entry(change.path.clone()).or_insert(EditedFile {
                    path: change.path,
                    added: 0,
                    removed: 0,
                    place: call.place.clone(),
                });
                file.added += change.added;
                file.removed += change.removed;
                file.place = call.place.clone();
            }
        }
        files.into_values().collect()
    }
}
