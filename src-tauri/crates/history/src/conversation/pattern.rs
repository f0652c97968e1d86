//! Counts the matches of a text.
//!
//! The window marks the matches that are counted here, so `matchesIn` in
//! `ui/src/session/conversation/find/pattern.ts` follows the same rules.

use smoor_core::words::begins_camel_case_part;

/// A text to find in a conversation, ignoring case. Any spacing between its words matches any other
/// spacing.
pub(super) struct Pattern {
    /// The words of the text, [folded](fold_case).
    words: Vec<String>,
    /// Whether a match must begin and end at a word boundary. Punctuation between words then counts
    /// as spacing, as it does for the search index.
    whole_words: bool,
}

impl Pattern {
    pub(super) fn new(text: &str, whole_words: bool) -> Self {
        let words = fold_case(text)
            .split(|character| is_gap(character, whole_words))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect();
        Self { words, whole_words }
    }

    /// Returns the number of matches in `text` that do not overlap.
    pub(super) fn count_in(&self, text: &str) -> usize {
        let Some(first_word) = self.words.first() else {
            return 0;
        };
        let folded = fold_case(text);
        let (mut count, mut from) = (0, 0);
        while let Some(distance) = folded[from..].find(first_word) {
            let start = from + distance;
            match self.end_of_match(&folded, start) {
                Some(end) if !self.cuts_word(text, start) && !self.cuts_word(text, end) => {
                    count += 1;
                    from = end;
                }
                _ => from = folded.ceil_char_boundary(start + 1),
            }
        }
        count
    }

    /// Returns where the match that begins at `start` ends, if there is such a match.
    fn end_of_match(&self, folded: &str, start: usize) -> Option<usize> {
        let mut rest = &folded[start..];
        for (index, word) in self.words.iter().enumerate() {
            let after_gap = rest.trim_start_matches(|next| is_gap(next, self.whole_words));
            if index > 0 && after_gap.len() == rest.len() {
                return None;
            }
            rest = after_gap.strip_prefix(word)?;
        }
        Some(folded.len() - rest.len())
    }

    /// Whether a match may not begin or end at this offset. Each part of a camelCase word is a word
    /// of its own. So is each letter of a script without case, because many of those scripts have
    /// no spaces.
    fn cuts_word(&self, text: &str, offset: usize) -> bool {
        let joins =
            |letter: char| letter.is_lowercase() || letter.is_uppercase() || letter.is_numeric();
        self.whole_words
            && text[..offset].ends_with(joins)
            && text[offset..].starts_with(joins)
            && !begins_camel_case_part(text, offset)
    }
}

fn is_gap(character: char, whole_words: bool) -> bool {
    character.is_whitespace() || (whole_words && !character.is_alphanumeric())
}

/// Removes the case of a text. Every character keeps its byte offset.
fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let fold = |character: char| {
        // Going through upper case gives both Greek sigmas the same form.
        let mut folded = character.to_uppercase().flat_map(char::to_lowercase);
        match (folded.next(), folded.next()) {
            (Some(only), None) if only.len_utf8() == character.len_utf8() => only,
            _ => character,
        }
    };
    text.chars().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    /// Examples of patterns and their matches. The UI's tests read the same file, so that the
    /// engine and the UI find the same matches.
    const CASES: &str = include_str!("../../../../../tests/find_cases.json");

    #[test]
    fn the_engine_counts_the_matches_that_the_window_marks() {
        let cases: Vec<(String, bool, String, Vec<String>)> = serde_json::from_str(CASES).unwrap();
        for (wanted, whole_words, text, marked) in cases {
            let count = Pattern::new(&wanted, whole_words).count_in(&text);
            assert_eq!(count, marked.len(), "{wanted} in {text}");
        }
    }
}
