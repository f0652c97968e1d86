//! The tags and placeholders that agents and editors put around what the user typed.
//!
//! This markup is not XML: the text between two tags is usually unescaped, so an XML parser would
//! reject it.

use std::sync::LazyLock;

use regex_lite::Regex;
use smoor_core::conversation::headline;

/// An XML-like element, such as `<command-name>…</command-name>`, at the start of a text.
pub(crate) struct Element<'a> {
    pub name: &'a str,
    pub content: &'a str,
    /// The text after the closing tag.
    pub rest: &'a str,
}

impl<'a> Element<'a> {
    /// Reads the element that `text` starts with. An element that is never closed runs to the end.
    pub(crate) fn leading(text: &'a str) -> Option<Self> {
        let (tag, after) = text.strip_prefix('<')?.split_once('>')?;
        let name = tag.split_whitespace().next()?;
        let (content, rest) = after
            .split_once(&format!("</{name}>"))
            .unwrap_or((after, ""));
        Some(Self {
            name,
            content: content.trim(),
            rest: rest.trim_start(),
        })
    }
}

/// The content of the first element called `name`, or an empty string.
pub(crate) fn inside<'a>(text: &'a str, name: &str) -> &'a str {
    let element = text
        .find(&format!("<{name}>"))
        .and_then(|start| Element::leading(&text[start..]));
    element.map_or("", |element| element.content)
}

/// Removes the XML-like elements of context that a program added before and after a user's message.
/// `is_context` recognizes them by name. An element in the middle of a message or of a line was
/// quoted by the user, and stays.
pub(crate) fn without_context(text: &str, is_context: fn(&str) -> bool) -> &str {
    let mut text = text.trim();
    while let Some(element) = Element::leading(text).filter(|element| is_context(element.name)) {
        text = element.rest;
    }
    while let Some((before, name)) = text
        .strip_suffix('>')
        .and_then(|text| text.rsplit_once("</"))
        && is_context(name)
        && let Some(start) = before.rfind(&format!("\n<{name}>"))
    {
        text = text[..start].trim_end();
    }
    text
}

/// Reverses the escaping that agents apply to the output of commands and hooks.
pub(crate) fn unescape(text: &str) -> String {
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&apos;", "'")
        .replace("&amp;", "&")
}

/// Makes a session's title from a user's message, without the placeholders that a terminal UI
/// inserts for images. The title is empty if the message has nothing else.
pub(crate) fn title(prompt: &str) -> String {
    headline(&IMAGE_PLACEHOLDER.replace_all(prompt, " "))
}

/// Whether a text has anything besides white space and image placeholders.
pub(crate) fn has_words(text: &str) -> bool {
    IMAGE_PLACEHOLDER
        .split(text)
        .any(|part| !part.trim().is_empty())
}

static IMAGE_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[Image #\d+\]").expect("the pattern is tested"));
