use std::collections::{HashSet, VecDeque};

use smoor_agents::Wanted;
use smoor_core::conversation::Entry;
use smoor_core::{AgentId, Refusal, SessionId};

use crate::locate::{Transcript, unreadable};
use crate::{History, blocking};

/// The end of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub entries: Vec<Entry>,
    /// How many entries come before these.
    pub earlier: usize,
}

impl History {
    /// Reads what can be read, and keeps the last `limit` entries. It proves nothing.
    pub async fn excerpt(&self, agent: &AgentId, id: &SessionId, limit: usize) -> Result<Excerpt, Refusal> {
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        blocking(move || {
            let (Transcript { agent, path }, _) = history.transcripts(&agent, &id)?;
            let mut input = agent.open_conversation(&path).map_err(unreadable(&path))?;
            let (mut latest, mut seen) = (VecDeque::new(), HashSet::new());
            let mut keep = |entry: Entry| {
                // Transcripts can repeat a line.
                if seen.insert(entry.id.clone()) {
                    latest.push_back(entry);
                }
                if latest.len() > limit {
                    latest.pop_front();
                }
            };
            agent.read_entries(&mut input, Wanted::Conversation, &mut keep).map_err(unreadable(&path))?;
            Ok(Excerpt { earlier: seen.len() - latest.len(), entries: latest.into() })
        })
        .await
    }
}
