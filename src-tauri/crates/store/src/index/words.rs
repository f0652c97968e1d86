//! Helps SQLite's tokenizer, which ends a word only at punctuation and space.

/// Ends a word for the tokenizer, and is left out of what the user sees.
pub(super) const GAP: char = '\u{1f}';

/// Scripts that have no spaces are indexed a character at a time, and searched as phrases.
pub(super) fn push_spaced(out: &mut String, text: &str) {
    for character in text.chars() {
        if character.is_control() {
            out.push(' ');
        } else if is_unspaced(character) {
            out.extend([GAP, character, GAP]);
        } else {
            out.push(character);
        }
    }
}

/// Each camelCase word of `text`, with a gap before each hump.
pub(super) fn push_humps(out: &mut String, text: &str) {
    /// Anything longer is a key or encoded data.
    const LONGEST_NAME: usize = 64;
    for word in text
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|it| it.len() <= LONGEST_NAME)
    {
        let mut start = 0;
        for hump in (1..word.len()).filter(|&index| begins_hump(word.as_bytes(), index)) {
            out.push_str(&word[start..hump]);
            out.push(GAP);
            start = hump;
        }
        if start > 0 {
            out.push_str(&word[start..]);
            out.push(' ');
        }
    }
}

/// As the "N" in "userName", and the "S" in "HTTPServer".
fn begins_hump(word: &[u8], index: usize) -> bool {
    word[index].is_ascii_uppercase()
        && (word[index - 1].is_ascii_lowercase()
            || word.get(index + 1).is_some_and(u8::is_ascii_lowercase))
}

fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
        | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // ideographs
        | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join their word
    )
}
