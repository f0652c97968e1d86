//! Reads as much of `config.toml` as possible, even with syntax errors, into a flat list of keys.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io, mem};

use serde::Deserialize;
use smoor_api::Paths;
use thiserror::Error;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::file::ConfigFile;

/// The number of lines with syntax errors at which Smoor stops skipping such lines, and treats the
/// whole settings file as unreadable.
const MAX_BROKEN_LINES: usize = 30;

/// A syntax error or an invalid value in the settings file.
#[derive(Debug, Clone, PartialEq, Error)]
#[error("line {line}: {message}")]
pub(super) struct ParseError {
    pub line: usize,
    pub message: String,
}

impl ParseError {
    /// Creates the error for a mistake in the settings file, with the position of `error` in the
    /// file's `text`.
    pub(super) fn new(text: &str, error: &toml::de::Error) -> Self {
        Self {
            line: line_at(text, error.span().map_or(0, |span| span.start)),
            message: error.message().to_owned(),
        }
    }
}

/// Why part or all of the settings file could not be read.
#[derive(Debug, Error)]
pub(super) enum ReadError {
    #[error("the file is not valid UTF-8. Save it again with UTF-8 encoding")]
    NotUtf8,
    #[error("the file could not be read: {0}")]
    Io(io::Error),
    #[error(transparent)]
    Syntax(ParseError),
}

/// A key in the file and its value. Tables are flattened, so the value is never a table.
#[derive(Debug)]
pub(super) struct SourceEntry {
    /// The dotted name, such as `budget.day_usd`.
    pub name: String,
    pub value: Value,
    pub line: usize,
}

/// The part of the settings file that could be read.
#[derive(Debug, Default)]
pub(super) struct Source {
    entries: Vec<SourceEntry>,
    read_error: Option<ReadError>,
    unparsed_words: Vec<String>,
    /// The text of the settings file, in which the lines that are not valid TOML have been
    /// replaced.
    text: String,
}

impl Source {
    pub(super) fn read(paths: &Paths) -> Self {
        let read_error = match read_text(paths) {
            Ok(text) => return Self::parse(&text),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => ReadError::NotUtf8,
            Err(error) => ReadError::Io(error),
        };
        Self {
            read_error: Some(read_error),
            ..Self::default()
        }
    }

    /// Returns the keys that could be read, in the order of their lines.
    pub(super) fn entries(&self) -> &[SourceEntry] {
        &self.entries
    }

    pub(super) fn entry(&self, name: &str) -> Option<&SourceEntry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// Returns the first error met while reading. If there is one, a setting without an entry may
    /// still be in the file.
    pub(super) fn read_error(&self) -> Option<&ReadError> {
        self.read_error.as_ref()
    }

    /// Returns the words on the lines that are not valid TOML.
    pub(super) fn unparsed_words(&self) -> &[String] {
        &self.unparsed_words
    }

    /// Returns the line of the mistake in an entry's invalid value. In a list of tables, this is
    /// not the line of the entry's key.
    pub(super) fn line_of_mistake(&self, entry: &SourceEntry) -> usize {
        let Ok(mut root) = DeTable::parse(&self.text) else {
            return entry.line;
        };
        // Deserialize this entry alone, so that the error cannot come from another.
        *root.get_mut() = mem::take(root.get_mut())
            .into_iter()
            .filter(|(key, _)| *key.get_ref() == entry.name)
            .collect();
        match ConfigFile::deserialize(toml::Deserializer::from(root)) {
            Ok(_) => entry.line,
            Err(error) => ParseError::new(&self.text, &error).line,
        }
    }

    /// Parses the settings file, removing lines with syntax errors one at a time until the rest is
    /// valid TOML.
    fn parse(text: &str) -> Self {
        let mut source = Self::default();
        let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
        let mut removed = BTreeSet::new();
        while removed.len() < MAX_BROKEN_LINES {
            let text = lines.join("\n");
            let error = match parse_entries(&text) {
                Ok(entries) => {
                    return Self {
                        entries,
                        text,
                        ..source
                    };
                }
                Err(error) => ParseError::new(&text, &error),
            };
            let broken = (0..error.line)
                .rev()
                .find(|index| !removed.contains(index) && !follows_earlier_error(&lines, *index));
            source.read_error.get_or_insert(ReadError::Syntax(error));
            let Some(index) = broken else {
                break;
            };
            removed.insert(index);
            lines[index] = source.replace_broken_line(&lines[index], index);
        }
        source
    }

    /// Records the words on a line of the settings file that is not valid TOML, since they may name
    /// a setting. Returns a valid line to take its place.
    fn replace_broken_line(&mut self, line: &str, index: usize) -> String {
        let code = line.split('#').next().unwrap_or_default();
        let mut words: Vec<String> = code
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect();
        let is_header =
            code.contains(['[', ']']) && !code.contains(['=', '/', '\\']) && !words.is_empty();
        if is_header {
            // The keys under a broken header must not end up in the table above, so they get a
            // placeholder table. The spaces make its name unique, and are trimmed off later.
            return format!("[\"{}?{}\"]", words.join("."), " ".repeat(index));
        }
        // `model` is a key of every price, and must not be taken for a misspelt `mode`.
        words.retain(|word| word != "model");
        self.unparsed_words.extend(words);
        String::new()
    }
}

/// Reads the settings file. A missing file counts as empty, but a link to a missing file or folder
/// is an error.
pub(super) fn read_text(paths: &Paths) -> io::Result<String> {
    let is_broken_link = |path: &Path| path.is_symlink() && !path.exists();
    match fs::read_to_string(&paths.settings) {
        Err(error)
            if error.kind() == io::ErrorKind::NotFound
                && !paths.settings.ancestors().any(is_broken_link) =>
        {
            Ok(String::new())
        }
        result => result,
    }
}

/// Returns whether the line at `index` is valid in itself while the text before it is not. The
/// parser reports an unclosed bracket only on a later line, which is then not the one to remove.
fn follows_earlier_error(lines: &[String], index: usize) -> bool {
    let is_valid = |lines: &[String]| (lines.join("\n") + "\n").parse::<Table>().is_ok();
    is_valid(&lines[index..=index]) && !is_valid(&lines[..index])
}

fn parse_entries(text: &str) -> Result<Vec<SourceEntry>, toml::de::Error> {
    let values: Table = text.parse()?;
    let spans = DeTable::parse(text)?;
    let mut entries = flatten("", &values, spans.get_ref(), text);
    entries.sort_by_key(|entry| entry.line);
    Ok(entries)
}

/// Lists the keys of a table and of its subtables. `spans` is the same table as `values`, with the
/// position of each key in `text`.
fn flatten(prefix: &str, values: &Table, spans: &DeTable, text: &str) -> Vec<SourceEntry> {
    let mut entries = Vec::new();
    for (key, spanned) in spans {
        let Some(value) = values.get(key.get_ref().as_ref()) else {
            continue;
        };
        let name = format!("{prefix}{}", key.get_ref().trim_end());
        match (value, spanned.get_ref()) {
            (Value::Table(values), DeValue::Table(spans)) => {
                entries.extend(flatten(&format!("{name}."), values, spans, text));
            }
            _ => entries.push(SourceEntry {
                name,
                value: value.clone(),
                line: line_at(text, key.span().start),
            }),
        }
    }
    entries
}

/// Returns the number, counted from 1, of the line that contains the byte at `offset`.
fn line_at(text: &str, offset: usize) -> usize {
    let newlines = text.bytes().take(offset).filter(|&byte| byte == b'\n');
    newlines.count() + 1
}
