//! Recovers every record that is still readable in a damaged file.

use std::io::{self, Read};

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use crate::claude::transcript::Record;
use crate::common::json;
use crate::common::lines::{Line, Lines};

/// The text with which Claude Code begins every record that has a parent field.
const LINK_PREFIX: &str = r#"{"parentUuid":"#;
/// How many attempts to parse a record may fail on one line. Each attempt can read to the end of
/// the line, so without a limit the time would be quadratic.
const MAX_FAILURES_PER_LINE: usize = 16;

/// The readable records of a damaged file.
#[derive(Default)]
pub(super) struct Salvage {
    records: Vec<SalvagedRecord>,
    unreadable_lines: Vec<u64>,
}

/// A record recovered from a damaged transcript. One damaged line can yield several.
pub(super) struct SalvagedRecord {
    /// The number of the line that the record was on.
    pub line: u64,
    pub text: String,
}

impl Salvage {
    pub(super) fn read(input: &mut dyn Read) -> io::Result<Self> {
        let mut salvage = Self::default();
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next()? {
            salvage.add_line(&line);
        }
        Ok(salvage)
    }

    /// Returns the text of each record recovered from the damaged transcript, in the order of the
    /// file.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.records.iter().map(|record| record.text.as_str())
    }

    /// Returns the recovered record at this position in [`texts`](Self::texts), counting from 1.
    pub(super) fn record(&self, position: u64) -> &SalvagedRecord {
        &self.records[position as usize - 1]
    }

    /// The numbers of the lines that could not be read completely.
    pub(super) fn unreadable_lines(&self) -> &[u64] {
        &self.unreadable_lines
    }

    /// Recovers the records on one line of a damaged transcript. A crash can leave zeros, half a
    /// record or a whole record in front of the next record on the same line, so after anything
    /// unreadable, parsing starts again where the next record begins.
    fn add_line(&mut self, line: &Line) {
        let text = json::sanitize(line.bytes);
        let mut rest = text.trim();
        let mut failures = 0;
        while !rest.is_empty() && failures < MAX_FAILURES_PER_LINE {
            let consumed = if let Some(record) = leading_record(rest) {
                self.records.push(SalvagedRecord {
                    line: line.number,
                    text: record.to_owned(),
                });
                record.len()
            } else {
                failures += 1;
                let next_link = memmem::find(&rest.as_bytes()[1..], LINK_PREFIX.as_bytes());
                next_link.map_or(rest.len(), |offset| offset + 1)
            };
            rest = rest[consumed..].trim_start();
        }
        let is_too_long = line.bytes.is_empty();
        if failures > 0 || is_too_long {
            self.unreadable_lines.push(line.number);
        }
    }
}

/// The record that `text` begins with, if it begins with one.
fn leading_record(text: &str) -> Option<&str> {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let value = &text[..values.byte_offset()];
    Record::parse(value).is_some().then_some(value)
}
