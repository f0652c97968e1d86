//! Removes the most common Markdown marks from a passage, so that its snippet reads as prose.
//!
//! A Markdown parser cannot do this. The index keeps neither an entry's line breaks nor its role,
//! so a passage mixes replies with shell commands, in which `*` and `#` must stay.

/// Returns `passage` without its bold marks, backticks, heading marks and table rules.
pub(super) fn without_markdown(passage: &str) -> String {
    let mut plain = String::with_capacity(passage.len());
    for entry in passage.lines() {
        let entry = without_bold_marks(entry).replace('`', "");
        for word in entry.split_inclusive(' ') {
            if !is_block_mark(word.trim_end()) {
                plain.push_str(word);
            }
        }
        plain.push('\n');
    }
    plain
}

/// Removes each pair of `**` that encloses text. The stars of a glob or of `**kwargs` stay.
fn without_bold_marks(entry: &str) -> String {
    let is_edge = |character: char| character.is_whitespace() || character == '/';
    let mut plain = String::with_capacity(entry.len());
    let mut rest = entry;
    while let Some((before, after)) = rest.split_once("**") {
        plain.push_str(before);
        match after.split_once("**") {
            Some((bold, tail)) if !bold.starts_with(is_edge) && !bold.ends_with(is_edge) => {
                plain.push_str(bold);
                rest = tail;
            }
            _ => {
                plain.push_str("**");
                rest = after;
            }
        }
    }
    plain + rest
}

/// Whether a word is the mark of a heading, or the rule under a table's header. A single `#` is not
/// counted as a mark, because it also begins a shell comment.
fn is_block_mark(word: &str) -> bool {
    let is_made_of = |marks: &str| word.chars().all(|character| marks.contains(character));
    (word.starts_with("##") && is_made_of("#")) || (word.contains("---") && is_made_of("|:-"))
}

#[cfg(test)]
mod tests {
    use super::without_markdown;

    #[test]
    fn marks_are_removed_from_prose_but_not_from_commands() {
        assert_eq!(
            without_markdown("## Done **Note:** run `make` | a | |---| | b |\n"),
            "Done Note: run make | a | | b |\n"
        );
        let commands = "ls **/a/** # all\nf(**a, **b)\n2 ** 8 ** 2\n";
        assert_eq!(without_markdown(commands), commands);
    }
}
