use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::BufReader;

use smoor_core::conversation::Entry;
use smoor_core::{AgentId, Refusal, SessionId};

use crate::proof::{the_transcript, unreadable};
use crate::{History, blocking};

const LATEST_ENTRIES: usize = 500;

/// The end of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub entries: Vec<Entry>,
    /// How many entries come before these.
    pub earlier: usize,
}

impl History {
    /// Reads what can be read. It proves nothing, and starts no process.
    pub async fn excerpt(&self, agent: &AgentId, id: &SessionId) -> Result<Excerpt, Refusal> {
        let (agent, id) = (self.agents.get(agent)?.clone(), id.clone());
        blocking(move || {
            let path = the_transcript(&*agent, &id)?;
            let mut input = BufReader::new(File::open(&path).map_err(unreadable(&path))?);
            let (mut latest, mut seen) = (VecDeque::new(), HashSet::new());
            let mut keep = |entry: Entry| {
                // Transcripts can repeat a line.
                if seen.insert(entry.id.clone()) {
                    latest.push_back(entry);
                }
                if latest.len() > LATEST_ENTRIES {
                    latest.pop_front();
                }
            };
            agent.read_conversation(&mut input, &mut keep).map_err(unreadable(&path))?;
            Ok(Excerpt { earlier: seen.len() - latest.len(), entries: latest.into() })
        })
        .await
    }
}
