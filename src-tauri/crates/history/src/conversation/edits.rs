//! The files that a conversation's tool calls have changed.

use std::collections::{BTreeMap, HashMap};

use smoor_api::{EditedFile, EntryPosition};
use smoor_core::conversation::{Call, CallOutcome, FileChange};

/// The calls that asked to change files, in the order in which they were made.
#[derive(Default)]
pub(super) struct Edits {
    edits: Vec<Edit>,
    by_call: HashMap<String, usize>,
}

struct Edit {
    place: EntryPosition,
    requested: Vec<FileChange>,
    /// The latest outcome counts, because a call can be rejected after its first result.
    outcome: Option<CallOutcome>,
}

impl Edits {
    pub(super) fn add_call(&mut self, call: Call, place: &EntryPosition) {
        self.by_call.insert(call.call, self.edits.len());
        self.edits.push(Edit {
            place: place.clone(),
            requested: call.changes,
            outcome: None,
        });
    }

    pub(super) fn add_outcome(&mut self, outcome: CallOutcome) {
        if let Some(&index) = self.by_call.get(&outcome.call) {
            self.edits[index].outcome = Some(outcome);
        }
    }

    pub(super) fn into_files(self) -> Vec<EditedFile> {
        let mut files: BTreeMap<String, EditedFile> = BTreeMap::new();
        for Edit {
            place,
            requested,
            outcome,
        } in self.edits
        {
            let made = match outcome {
                Some(outcome) if outcome.is_error || !outcome.changes.is_empty() => outcome.changes,
                Some(_) => requested,
                None => continue,
            };
            for FileChange {
                path,
                added,
                removed,
                ..
            } in made
            {
                let unchanged = EditedFile {
                    path: path.clone(),
                    added: 0,
                    removed: 0,
                    place: place.clone(),
                };
                let file = files.entry(path).or_insert(unchanged);
                (file.added, file.removed, file.place) =
                    (file.added + added, file.removed + removed, place.clone());
            }
        }
        files.into_values().collect()
    }
}
