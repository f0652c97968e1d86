//! Finds a piece of text within one conversation.

use std::collections::BTreeMap;

use smoor_api::{EntryPosition, Found};
use smoor_core::conversation::{Entry, Role};

/// Collects the places whose entries contain a text.
pub(super) struct MatchFinder {
    /// The text to find, in lower case.
    needle: String,
    /// The snippet of the search result that the user came from, in lower case.
    snippet: String,
    /// The offset and entry id of each matching place, with the number of the snippet's words that
    /// occur there.
    scores: BTreeMap<(u64, String), usize>,
}

impl MatchFinder {
    pub(super) fn new(needle: &str, snippet: &str) -> Self {
        Self {
            needle: needle.to_lowercase(),
            snippet: snippet.to_lowercase(),
            scores: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, place: &EntryPosition, entry: &Entry) {
        let text = entry.texts().collect::<Vec<_>>().join("\n").to_lowercase();
        if self.needle.is_empty() || !text.contains(&self.needle) {
            return;
        }
        // Tool results and thinking are not indexed, so a snippet never comes from them.
        let score = if matches!(entry.role, Role::ToolResult | Role::Thinking) {
            0
        } else {
            let words = self.snippet.split_whitespace();
            words.filter(|word| text.contains(word)).count()
        };
        let best = self
            .scores
            .entry((place.offset, place.entry.clone()))
            .or_default();
        *best = score.max(*best);
    }

    /// Returns the places in order. Among equally good places, the last one is the best.
    pub(super) fn finish(self) -> Found {
        let best = self
            .scores
            .values()
            .enumerate()
            .max_by_key(|(_, score)| **score)
            .map_or(0, |(index, _)| index);
        let places = self
            .scores
            .into_keys()
            .map(|(offset, entry)| EntryPosition { offset, entry })
            .collect();
        Found { places, best }
    }
}
