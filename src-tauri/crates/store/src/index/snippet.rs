//! Cuts the excerpt that is shown for a search match.
//!
//! SQLite's own `snippet` function is not used. It tokenizes every passage in full, which takes
//! longer than the search, and it cannot highlight one part of a camelCase word.

use std::cmp::Reverse;
use std::ops::Range;

use smoor_core::words::begins_camel_case_part;
use unicode_normalization::char::decompose_canonical;

use super::place::MatchPlace;
use super::words::one_line;

/// How much text a snippet shows before its first match.
const BYTES_BEFORE: usize = 60;
/// How much text a snippet shows from its first match on.
const BYTES_FROM_MATCH: usize = 180;
/// The longest run of spaces or punctuation that highlighting skips between two letters or digits
/// of a search term, so that `foobar` also highlights `foo_bar`.
const MAX_SEPARATOR_CHARACTERS: usize = 24;

/// Finds the words of a search in a text. A phrase is found by giving it as a single word.
pub(super) struct Highlighter {
    /// The letters and digits of each searched word, [without case and accents](fold).
    words: Vec<Vec<char>>,
    /// Whether the last word also matches the start of a longer word.
    allows_prefix: bool,
}

/// A place where one of the search's words occurs in a text.
struct Occurrence {
    /// The position of the word in the search.
    word: usize,
    range: Range<usize>,
}

impl Highlighter {
    pub(super) fn new(words: &[&str], allows_prefix: bool) -> Self {
        let fold_word = |word: &&str| {
            word.chars()
                .filter(|character| character.is_alphanumeric())
                .map(fold)
                .collect()
        };
        Self {
            words: words.iter().map(fold_word).collect(),
            allows_prefix,
        }
    }

    pub(super) fn occurs_in(&self, text: &str) -> bool {
        self.ranges(text, 0..text.len()).next().is_some()
    }

    /// Cuts an excerpt around the first place in `text` that has the most of the searched words.
    /// The returned parts alternate between text that does not match and text that does. The
    /// returned place is that of the excerpt's longest match.
    pub(super) fn snippet(&self, text: &str) -> (Vec<String>, Option<MatchPlace>) {
        let first_match = self.best_start(text);
        let mut start = text.floor_char_boundary(first_match.saturating_sub(BYTES_BEFORE));
        if start > 0
            && let Some(space) = text[start..first_match].find([' ', '\n'])
        {
            start += space + 1;
        }
        let limit = text.floor_char_boundary(first_match + BYTES_FROM_MATCH);

        let ranges: Vec<_> = self.ranges(text, start..limit).collect();
        let longest = ranges.iter().min_by_key(|range| Reverse(range.len()));
        let place = longest.map(|range| MatchPlace::new(text, range, self.ranges(text, 0..limit)));

        let mut parts = Vec::new();
        let mut position = start;
        for range in ranges {
            parts.push(one_line(&text[position..range.start]));
            position = range.end;
            parts.push(one_line(&text[range]));
        }
        let mut rest = &text[position..limit.max(position)];
        let is_shortened = position + rest.len() < text.len();
        if is_shortened && let Some(space) = rest.rfind([' ', '\n']) {
            rest = &rest[..space];
        }
        parts.push(one_line(rest));

        let ellipsis = |is_needed| if is_needed { "…" } else { "" };
        let last = parts.len() - 1;
        parts[0] = format!("{}{}", ellipsis(start > 0), parts[0].trim_start());
        parts[last] = format!("{}{}", parts[last].trim_end(), ellipsis(is_shortened));
        (parts, place)
    }

    /// Returns the start of the first stretch of `text` that fits a snippet and has the most of the
    /// searched words.
    fn best_start(&self, text: &str) -> usize {
        let mut latest_starts = vec![None; self.words.len()];
        let mut best_count = 0;
        let mut best_start = 0;
        for Occurrence { word, range } in self.occurrences(text, 0..text.len()) {
            latest_starts[word] = Some(range.start);
            let nearby = latest_starts
                .iter()
                .flatten()
                .filter(|&&start| start == range.start || range.end - start <= BYTES_FROM_MATCH);
            let count = nearby.clone().count();
            if count > best_count {
                best_count = count;
                best_start = nearby.min().copied().unwrap_or(range.start);
            }
            if best_count == self.words.len() {
                break;
            }
        }
        best_start
    }

    fn ranges(&self, text: &str, within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.occurrences(text, within)
            .map(|occurrence| occurrence.range)
    }

    /// Returns the occurrences of the searched words that begin within `range`, in order and
    /// without overlaps.
    fn occurrences(&self, text: &str, range: Range<usize>) -> impl Iterator<Item = Occurrence> {
        let mut previous_end = 0;
        text[range.clone()]
            .char_indices()
            .filter_map(move |(offset, character)| {
                let start = range.start + offset;
                if start < previous_end {
                    return None;
                }
                let occurrence = self.occurrence_at(text, start, fold(character))?;
                previous_end = occurrence.range.end;
                Some(occurrence)
            })
    }

    /// Returns the occurrence of a searched word that begins at `start`, if any. `first` is the
    /// text's character there, without case and accent.
    fn occurrence_at(&self, text: &str, start: usize, first: char) -> Option<Occurrence> {
        self.words.iter().enumerate().find_map(|(word, letters)| {
            if letters.first() != Some(&first) || !is_boundary(text, start) {
                return None;
            }
            let match_end = end_of_match(letters, text, start)?;
            let word_end = (match_end..=text.len())
                .find(|&at| text.is_char_boundary(at) && is_boundary(text, at))?;
            let may_be_prefix = self.allows_prefix && word + 1 == self.words.len();
            (word_end == match_end || may_be_prefix).then_some(Occurrence {
                word,
                range: start..word_end,
            })
        })
    }
}

/// Matches the `letters` of a searched word against `text` from `start`, ignoring case, accents and
/// short runs of spaces or punctuation. Returns the end of the match, which never crosses a line
/// break into the next conversation entry.
fn end_of_match(letters: &[char], text: &str, start: usize) -> Option<usize> {
    let mut rest = text[start..].chars();
    for &wanted in letters {
        let next = rest
            .by_ref()
            .take(MAX_SEPARATOR_CHARACTERS + 1)
            .find(|&character| character.is_alphanumeric() || character == '\n')?;
        if fold(next) != wanted {
            return None;
        }
    }
    Some(text.len() - rest.as_str().len())
}

/// Whether a word, or a part of a camelCase word, begins or ends at this offset.
fn is_boundary(text: &str, at: usize) -> bool {
    let is_inside_word = text[..at].ends_with(char::is_alphanumeric)
        && text[at..].starts_with(char::is_alphanumeric);
    !is_inside_word || begins_camel_case_part(text, at)
}

/// Removes a character's case and accent, as the index's tokenizer does.
fn fold(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    let mut base = None;
    decompose_canonical(character, |part| base = base.or(Some(part)));
    base.filter(char::is_ascii)
        .unwrap_or(character)
        .to_lowercase()
        .next()
        .unwrap_or(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_is_cut_between_words_around_the_closest_matches() {
        let filler = "and so on ".repeat(50);
        let (parts, _) = Highlighter::new(&["red", "fox"], true)
            .snippet(&format!("red {filler}a tired Red\n foxes {filler}"));
        assert_eq!(parts[1..4], ["Red", " ", "foxes"]);
        assert!(
            parts[0].starts_with("…and so on")
                && parts[0].ends_with("a tired ")
                && parts[4].ends_with(" and so…"),
            "{parts:?}"
        );
    }

    proptest::proptest! {
        #[test]
        fn any_text_gives_an_odd_number_of_parts(
            text in "[aAé日 _\n]{0,400}",
            word in "[aé日_]{1,3}",
        ) {
            let (parts, _) = Highlighter::new(&[&word], true).snippet(&text);
            proptest::prop_assert_eq!(parts.len() % 2, 1);
        }
    }
}
