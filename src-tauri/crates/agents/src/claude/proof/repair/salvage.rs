//! Gets back every record that is still in a damaged file.

use std::io::{self, Read};

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use crate::claude::transcript::Record;
use crate::common::json;
use crate::common::lines::Lines;

/// How Claude Code begins every link.
const LINK_OPENING: &str = r#"{"parentUuid":"#;

/// Each try can read to the end of the line.
const FAILURES_A_LINE: usize = 16;

#[derive(Default)]
pub(super) struct Salvage {
    /// Each with the number of the line that it was on.
    pub records: Vec<(u64, String)>,
    /// The lines of which something could not be read.
    pub unreadable: Vec<u64>,
}

impl Salvage {
    pub(super) fn of(input: &mut dyn Read) -> io::Result<Self> {
        let (mut lines, mut salvage) = (Lines::new(input), Self::default());
        while let Some(line) = lines.next()? {
            let text = json::sanitize(line.bytes);
            let (mut rest, mut failures) = (text.trim(), usize::from(line.bytes.is_empty()));
            // A crash can glue zeros, half a record or a whole one to the front of the next.
            while !rest.is_empty() && failures < FAILURES_A_LINE {
                let end = match leading_record(rest) {
                    Some(record) => {
                        salvage.records.push((line.number, record.to_owned()));
                        record.len()
                    }
                    None => {
                        let next = memmem::find(&rest.as_bytes()[1..], LINK_OPENING.as_bytes());
                        failures += 1;
                        next.map_or(rest.len(), |at| at + 1)
                    }
                };
                rest = rest[end..].trim_start();
            }
            salvage
                .unreadable
                .extend((failures > 0).then_some(line.number));
        }
        Ok(salvage)
    }
}

fn leading_record(text: &str) -> Option<&str> {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(&text[..values.byte_offset()]).filter(|record| Record::parse(record).is_some())
}
