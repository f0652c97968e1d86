//! Reads as much of `config.toml` as can be read, as a flat list of keys.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io, mem};

use serde::Deserialize;
use smoor_api::Paths;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::File;

/// A file with more broken lines than this counts as unreadable.
const MAX_BROKEN_LINES: usize = 30;

/// A key whose value is not a table with keys of its own.
#[derive(Debug)]
pub(super) struct Entry {
    /// The dotted name.
    pub name: String,
    pub value: Value,
    pub line: usize,
}

#[derive(Debug, Default)]
pub(super) struct Source {
    pub entries: Vec<Entry>,
    /// Why some or all of the file could not be read. A setting that has no entry may then still be in the file.
    pub damage: Option<String>,
    /// The words on the lines that are not valid TOML.
    pub unparsed_words: Vec<String>,
    /// The text that the entries were read from.
    text: String,
}

impl Source {
    pub(super) fn read(paths: &Paths) -> Self {
        match text_of(paths) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Self::unreadable("it must be saved as UTF-8")
            }
            Err(error) => Self::unreadable(&format!("it cannot be read: {error}")),
        }
    }

    /// The line of the mistake in an entry's value. In a list of tables, that is not the line of its key.
    pub(super) fn line_of_mistake(&self, entry: &Entry) -> usize {
        let error = DeTable::parse(&self.text).ok().and_then(|mut root| {
            let keys = mem::take(root.get_mut()).into_iter();
            *root.get_mut() = keys
                .filter(|(key, _)| *key.get_ref() == entry.name)
                .collect();
            File::deserialize(toml::Deserializer::from(root)).err()
        });
        error.map_or(entry.line, |error| line_of_error(&self.text, &error))
    }

    fn unreadable(cause: &str) -> Self {
        Self {
            damage: Some(cause.to_owned()),
            ..Self::default()
        }
    }

    /// Takes broken lines out, one at a time, until the rest is valid.
    fn parse(text: &str) -> Self {
        let mut source = Self::default();
        let mut lines = Vec::from_iter(text.split('\n').map(str::to_owned));
        let mut removed = BTreeSet::new();
        while removed.len() < MAX_BROKEN_LINES {
            let text = lines.join("\n");
            let error = match text
                .parse::<Table>()
                .and_then(|values| Ok((values, DeTable::parse(&text)?)))
            {
                Ok((values, spans)) => {
                    source.add_entries("", &values, spans.get_ref(), &text);
                    source.entries.sort_by_key(|entry| entry.line);
                    source.text.clone_from(&text);
                    break;
                }
                Err(error) => error,
            };
            let line = line_of_error(&text, &error);
            source
                .damage
                .get_or_insert_with(|| format!("line {line}: {}", error.message()));
            // An unclosed bracket is noticed only on a later line, which may be sound.
            let is_valid = |lines: &[String]| (lines.join("\n") + "\n").parse::<Table>().is_ok();
            let is_victim =
                |index: usize| is_valid(&lines[index..=index]) && !is_valid(&lines[..index]);
            let is_candidate = |index: &usize| !removed.contains(index) && !is_victim(*index);
            let Some(index) = (0..line).rev().find(is_candidate) else {
                break;
            };
            removed.insert(index);
            lines[index] = source.replace_broken_line(&lines[index], index);
        }
        source
    }

    fn replace_broken_line(&mut self, line: &str, index: usize) -> String {
        let code = line.split('#').next().unwrap_or_default();
        let words = code.split(|character: char| !character.is_alphanumeric() && character != '_');
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned));
        let is_header =
            code.contains(['[', ']']) && !code.contains(['=', '/', '\\']) && !words.is_empty();
        if is_header {
            // The keys under a broken header must not fall into the table above. The spaces make the name unique.
            return format!("[\"{}?{}\"]", words.join("."), " ".repeat(index));
        }
        // A price has a model, which is no misspelt mode.
        self.unparsed_words
            .extend(words.into_iter().filter(|word| word != "model"));
        String::new()
    }

    fn add_entries(&mut self, prefix: &str, values: &Table, spans: &DeTable, text: &str) {
        for (key, spanned) in spans {
            let Some(value) = values.get(key.get_ref().as_ref()) else {
                continue;
            };
            let name = format!("{prefix}{}", key.get_ref().trim_end());
            match (value, spanned.get_ref()) {
                (Value::Table(values), DeValue::Table(spans)) => {
                    self.add_entries(&format!("{name}."), values, spans, text);
                }
                _ => self.entries.push(Entry {
                    name,
                    value: value.clone(),
                    line: line_at(text, key.span().start),
                }),
            }
        }
    }
}

/// The file is optional, but a link to a file that is missing is a file that cannot be read.
pub(super) fn text_of(paths: &Paths) -> io::Result<String> {
    let is_broken_link = |path: &Path| path.is_symlink() && !path.exists();
    match fs::read_to_string(&paths.settings) {
        Err(error)
            if error.kind() == io::ErrorKind::NotFound
                && !paths.settings.ancestors().any(is_broken_link) =>
        {
            Ok(String::new())
        }
        text => text,
    }
}

pub(super) fn line_of_error(text: &str, error: &toml::de::Error) -> usize {
    line_at(text, error.span().map_or(0, |span| span.start))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
        + 1
}
