//! Identifies the entry in which a search matched.
//!
//! An entry is identified by a fingerprint of its text and not by its offset. An offset would be
//! wrong once the transcript is repaired, forked or compressed, and would not say which tool call
//! started the subagent whose file it refers to.

use std::ops::Range;

use super::words::one_line;

/// How many letters and digits at the start of a conversation entry are hashed to identify it.
/// There is a limit because the conversation view shortens a long entry.
const FINGERPRINT_CHARACTERS: usize = 2_000;
/// How many hexadecimal digits are kept of the hash that identifies the conversation entry in which
/// a search matched.
const FINGERPRINT_LENGTH: usize = 16;

/// The place of a match within a conversation.
#[derive(Debug, PartialEq)]
pub struct MatchPlace {
    /// The [`fingerprint`] of the conversation entry in which the search matched.
    pub fingerprint: String,
    /// The words that matched the search, as the conversation spells them.
    pub text: String,
    /// How many times the matching words occur earlier in the same conversation entry.
    pub occurrence: usize,
}

impl MatchPlace {
    /// Describes where a search match is in its conversation. `matched` is one of `all`, the ranges
    /// of the indexed text `passage` that match.
    pub(super) fn new(
        passage: &str,
        matched: &Range<usize>,
        all: impl Iterator<Item = Range<usize>>,
    ) -> Self {
        let entry_start = passage[..matched.start]
            .rfind('\n')
            .map_or(0, |line_end| line_end + 1);
        let entry = passage[entry_start..].lines().next().unwrap_or_default();
        let text = &passage[matched.clone()];
        let earlier = all
            .take_while(|range| range.start < matched.start)
            .filter(|range| range.start >= entry_start)
            .filter(|range| passage[range.clone()].to_lowercase() == text.to_lowercase());
        Self {
            fingerprint: fingerprint(entry),
            text: one_line(text),
            occurrence: earlier.count(),
        }
    }
}

/// Returns a short hash of an entry's text. Only letters and digits count, so the text has the same
/// fingerprint in the index as in the transcript.
pub fn fingerprint(entry_text: &str) -> String {
    let letters: String = entry_text
        .chars()
        .filter(|character| character.is_alphanumeric())
        .take(FINGERPRINT_CHARACTERS)
        .collect();
    blake3::hash(letters.as_bytes()).to_hex()[..FINGERPRINT_LENGTH].to_owned()
}
