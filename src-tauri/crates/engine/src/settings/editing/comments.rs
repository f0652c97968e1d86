//! A key that is removed takes its comments with it, and so does a list that is replaced. This puts them back.

use similar::{ChangeTag, TextDiff};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// `after`, with each comment that only `before` has on a line of its own, where it was.
pub(super) fn with_those_of(before: &str, after: &str) -> String {
    let (old, new) = (comments(before), comments(after));
    let changes = Vec::from_iter(TextDiff::from_lines(before, after).iter_all_changes().map(
        |change| {
            (
                change.tag(),
                change.old_index(),
                change.new_index(),
                change.value().to_owned(),
            )
        },
    ));
    let on = |all: &[(usize, String)], line| {
        all.iter()
            .find(|(own, _)| Some(*own) == line)
            .map(|(_, text)| text.clone())
    };
    let inserted = changes.iter().filter(|(tag, ..)| *tag == ChangeTag::Insert);
    let mut moved = Vec::from_iter(inserted.filter_map(|(_, _, line, _)| on(&new, *line)));
    let mut text = String::new();
    for (tag, old_line, _, line) in changes {
        if tag != ChangeTag::Delete {
            text += &line;
        } else if let Some(comment) = on(&old, old_line)
            && moved.extract_if(.., |it| *it == comment).next().is_none()
        {
            text += &(comment + "\n");
        }
    }
    text
}

/// Each with the index of its line.
fn comments(text: &str) -> Vec<(usize, String)> {
    let spans = Source::new(text)
        .lex()
        .filter(|token| token.kind() == TokenKind::Comment)
        .map(|token| token.span());
    spans
        .map(|span| {
            (
                text[..span.start()].matches('\n').count(),
                text[span.start()..span.end()].to_owned(),
            )
        })
        .collect()
}
