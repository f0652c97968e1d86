//! Prepares text for SQLite's tokenizer, which ends a word only at punctuation or whitespace.

use smoor_core::words::begins_camel_case_part;

/// A character that ends a word for the tokenizer, and is removed from what the user sees.
const WORD_BREAK: char = '\u{1f}';

/// Appends `text` with control characters replaced by spaces. Each character of a script that has
/// no spaces becomes a word of its own, so that text in such a script is searched as a phrase.
pub(super) fn push_tokenizable(out: &mut String, text: &str) {
    for character in text.chars() {
        if character.is_control() {
            out.push(' ');
        } else if is_written_without_spaces(character) {
            out.extend([WORD_BREAK, character, WORD_BREAK]);
        } else {
            out.push(character);
        }
    }
}

/// Prepares indexed text for display. It collapses whitespace into single spaces, and removes the
/// word breaks that [`push_tokenizable`] added.
pub(super) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars().filter(|&character| character != WORD_BREAK) {
        if !character.is_whitespace() {
            line.push(character);
        } else if !line.ends_with(' ') {
            line.push(' ');
        }
    }
    line
}

/// Appends each camelCase word of `text`, with a word break between its parts.
pub(super) fn push_camel_case_parts(out: &mut String, text: &str) {
    /// The length of the longest word that is split into its camelCase parts. A longer word is a
    /// key or encoded data rather than an identifier.
    const MAX_IDENTIFIER_BYTES: usize = 64;
    for word in text
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| word.len() <= MAX_IDENTIFIER_BYTES)
    {
        let mut start = 0;
        for boundary in (1..word.len()).filter(|&index| begins_camel_case_part(word, index)) {
            out.push_str(&word[start..boundary]);
            out.push(WORD_BREAK);
            start = boundary;
        }
        if start > 0 {
            out.push_str(&word[start..]);
            out.push(' ');
        }
    }
}

fn is_written_without_spaces(character: char) -> bool {
    matches!(character,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
        | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' // ideographs
        | '\u{20000}'..='\u{3ffff}' // rare ideographs
        | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join their word
    )
}
