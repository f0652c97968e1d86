//! Identifies the entry in which a search matched.
//!
//! An entry is identified by a fingerprint of its text and not by its offset. An offset would be
//! wrong once the transcript is repaired, forked or compressed, and would not say which tool call
//! started the subagent whose file it refers to.

use std::ops::Range;

use super::words::one_line;

/// How many letters and digits a fingerprint covers. The view of an entry shortens a long text.
const FINGERPRINT_CHARACTERS: usize = 2_000;
/// How many hexadecimal digits a fingerprint has.
const FINGERPRINT_LENGTH: usize = 16;

/// The place of a match within a conversation.
#[derive(Debug, PartialEq)]
pub struct MatchPlace {
    /// The [`fingerprint`] of the entry.
    pub fingerprint: String,
    /// The matching words, as the entry spells them.
    pub text: String,
    /// How many times the entry has the same words before this place.
    pub occurrence: usize,
}

impl MatchPlace {
    /// Describes `matched`, which is one of the `all` ranges that match in `passage`.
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
