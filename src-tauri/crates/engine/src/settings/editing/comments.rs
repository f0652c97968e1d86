//! Restores the comments that an edit dropped.
//!
//! `toml_edit` removes a key's comments along with the key, and a list's comments when the list is
//! replaced. The comments are the user's text, so Smoor puts them back.

use std::collections::HashMap;

use similar::{Change, ChangeTag, TextDiff};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// Puts back the comments that an edit of the settings file has removed. Each comment that is in
/// `before` but not in `after` gets a line of its own at its old place.
pub(super) fn restore_comments(before: &str, after: &str) -> String {
    let old_comments = comments_by_line(before);
    let new_comments = comments_by_line(after);
    let diff = TextDiff::from_lines(before, after);
    let changes: Vec<Change<&str>> = diff.iter_all_changes().collect();

    // A comment on an inserted line has survived the edit, although its old line was deleted.
    let mut surviving: Vec<&str> = changes
        .iter()
        .filter(|change| change.tag() == ChangeTag::Insert)
        .filter_map(|change| new_comments.get(&change.new_index()?).copied())
        .collect();

    let mut text = String::new();
    for change in changes {
        if change.tag() != ChangeTag::Delete {
            text.push_str(change.value());
            continue;
        }
        let Some(comment) = change.old_index().and_then(|line| old_comments.get(&line)) else {
            continue;
        };
        if let Some(index) = surviving.iter().position(|other| other == comment) {
            surviving.remove(index);
        } else {
            text.push_str(comment);
            text.push('\n');
        }
    }
    text
}

/// Returns the comments in a TOML text, by the index of their line.
fn comments_by_line(text: &str) -> HashMap<usize, &str> {
    Source::new(text)
        .lex()
        .filter(|token| token.kind() == TokenKind::Comment)
        .map(|token| {
            let span = token.span();
            let line = text[..span.start()].matches('\n').count();
            (line, &text[span.start()..span.end()])
        })
        .collect()
}
