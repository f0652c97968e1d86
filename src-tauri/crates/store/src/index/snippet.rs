//! The piece of a passage to show for a match. SQLite's own `snippet` tokenizes all of each passage,
//! which takes longer than the search, and cannot mark a hump inside its word.

use std::ops::Range;

use unicode_normalization::char::decompose_canonical;

use super::words::GAP;

const BYTES_BEFORE: usize = 60;
const BYTES_FROM_MATCH: usize = 180;
/// Between two parts of a word that was typed, a text may have this many other characters.
const LONGEST_SEPARATOR: usize = 4;

/// The letters and digits of each word that was typed, folded.
pub(super) struct Needles(Vec<Vec<char>>);

struct Mark {
    needle: usize,
    place: Range<usize>,
}

impl Needles {
    pub(super) fn of(words: &[&str]) -> Self {
        Self(
            words
                .iter()
                .map(|word| {
                    word.chars()
                        .filter(|it| it.is_alphanumeric())
                        .map(fold)
                        .collect()
                })
                .collect(),
        )
    }

    /// Around the first place that has the most of them: by turns, text that does not match and text that does.
    pub(super) fn snippet(&self, text: &str) -> Vec<String> {
        let first = self.best_place(text);
        let start = text.floor_char_boundary(first.saturating_sub(BYTES_BEFORE));
        let start = text[start..first]
            .find([' ', '\n'])
            .filter(|_| start > 0)
            .map_or(start, |space| start + space + 1);
        let mut end = text.floor_char_boundary(first + BYTES_FROM_MATCH);
        let mut cuts = vec![start];
        cuts.extend(
            self.marks(text, start..end)
                .flat_map(|mark| [mark.place.start, mark.place.end]),
        );
        let marked = cuts[cuts.len() - 1];
        end = end.max(marked);
        cuts.push(
            text[marked..end]
                .rfind([' ', '\n'])
                .filter(|_| end < text.len())
                .map_or(end, |space| marked + space),
        );

        let mut parts: Vec<String> = cuts
            .windows(2)
            .map(|cut| one_line(&text[cut[0]..cut[1]]))
            .collect();
        let last = parts.len() - 1;
        parts[0] = format!(
            "{}{}",
            if start > 0 { "…" } else { "" },
            parts[0].trim_start()
        );
        parts[last] = format!(
            "{}{}",
            parts[last].trim_end(),
            if end < text.len() { "…" } else { "" }
        );
        parts
    }

    fn best_place(&self, text: &str) -> usize {
        let (mut latest, mut best) = (vec![None; self.0.len()], (0, 0));
        for Mark { needle, place } in self.marks(text, 0..text.len()) {
            latest[needle] = Some(place.start);
            let near = || {
                latest
                    .iter()
                    .flatten()
                    .filter(|&&start| place.end - start <= BYTES_FROM_MATCH)
            };
            if near().count() > best.0 {
                best = (near().count(), near().min().copied().unwrap_or(place.start));
            }
            if best.0 == self.0.len() {
                break;
            }
        }
        best.1
    }

    /// Those that begin within `range`, in order and with no overlap.
    fn marks(&self, text: &str, range: Range<usize>) -> impl Iterator<Item = Mark> {
        let mut free_from = 0;
        text[range.clone()]
            .char_indices()
            .filter_map(move |(offset, character)| {
                let (start, folded) = (range.start + offset, fold(character));
                let mut fitting = self
                    .0
                    .iter()
                    .enumerate()
                    .filter(|(_, needle)| needle.first() == Some(&folded));
                let (needle, end) = fitting.find_map(|(index, needle)| {
                    let end = (start >= free_from && is_boundary(text, start))
                        .then(|| end_of(needle, text, start))??;
                    // Only the last word may be the mere beginning of one.
                    let whole_end = (end..=text.len())
                        .find(|&it| text.is_char_boundary(it) && is_boundary(text, it))?;
                    (whole_end == end || index + 1 == self.0.len()).then_some((index, whole_end))
                })?;
                free_from = end;
                Some(Mark {
                    needle,
                    place: start..end,
                })
            })
    }
}

fn end_of(needle: &[char], text: &str, start: usize) -> Option<usize> {
    let mut rest = text[start..].chars();
    for &wanted in needle {
        rest.by_ref()
            .take(LONGEST_SEPARATOR + 1)
            .find(|it| it.is_alphanumeric())
            .filter(|&it| fold(it) == wanted)?;
    }
    Some(text.len() - rest.as_str().len())
}

/// Whether a word or a hump begins or ends here.
fn is_boundary(text: &str, at: usize) -> bool {
    let (mut after, before) = (text[at..].chars(), text[..at].chars().next_back());
    match (
        before.filter(|it| it.is_alphanumeric()),
        after.next().filter(|it| it.is_alphanumeric()),
    ) {
        (Some(before), Some(here)) => {
            here.is_uppercase()
                && (before.is_lowercase() || after.next().is_some_and(char::is_lowercase))
        }
        _ => true,
    }
}

/// Without case or accent, as the index has it.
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

fn one_line(text: &str) -> String {
    let mut characters: Vec<char> = text
        .chars()
        .filter(|&it| it != GAP)
        .map(|it| if it.is_whitespace() { ' ' } else { it })
        .collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    String::from_iter(characters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_cut_between_words_where_the_words_are_closest_together() {
        let filler = "and so on ".repeat(50);
        let parts = Needles::of(&["red", "fox"])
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
        fn any_text_can_be_cut(text in "[aAé日 _\n]{0,400}", word in "[aé日_]{1,3}") {
            proptest::prop_assert_eq!(Needles::of(&[&word]).snippet(&text).len() % 2, 1);
        }
    }
}
