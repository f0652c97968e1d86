//! The rule for splitting identifiers that the search index, its snippets and Find all share.

/// Whether a new part of a camelCase word begins at this byte offset inside the word, as at the "N"
/// in "userName" and the "S" in "HTTPServer".
#[inline]
pub fn begins_camel_case_part(text: &str, offset: usize) -> bool {
    let (before, after) = text.split_at(offset);
    let mut after = after.chars();
    after.next().is_some_and(char::is_uppercase)
        && (before.ends_with(char::is_lowercase) || after.next().is_some_and(char::is_lowercase))
}
