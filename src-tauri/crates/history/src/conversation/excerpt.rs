//! The last entries of a conversation, as plain text.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Read};

use smoor_agents::EntryFilter;
use smoor_core::conversation::Entry;

use crate::transcript::Lineage;

/// The end of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub entries: Vec<Entry>,
    /// The number of the conversation's entries that come before the excerpt.
    pub earlier: usize,
}

impl Excerpt {
    /// Reads a whole conversation, and keeps its last `limit` entries.
    pub(super) fn read(lineage: &Lineage, limit: usize) -> io::Result<Self> {
        let mut text: Box<dyn Read> = Box::new(io::empty());
        for base in lineage.open_bases()? {
            // A base can be cut off inside a line, which must not run into the next file.
            text = Box::new(text.chain(base).chain(&b"\n"[..]));
        }
        let mut text = text.chain(lineage.transcript.open()?);

        let mut latest = VecDeque::new();
        let mut seen_ids = HashSet::new();
        let mut add = |entry: Entry| {
            // A transcript can repeat a line.
            if seen_ids.insert(entry.id.clone()) {
                latest.push_back(entry);
            }
            if latest.len() > limit {
                latest.pop_front();
            }
        };
        let reader = lineage.transcript.agent.reader();
        reader.read_entries(&mut text, EntryFilter::Conversation, &mut add)?;
        Ok(Self {
            earlier: seen_ids.len() - latest.len(),
            entries: latest.into(),
        })
    }
}
