use std::collections::{HashSet, VecDeque};
use std::io::Read;

use smoor_agents::Wanted;
use smoor_core::conversation::Entry;
use smoor_core::{AgentId, Offers, Refusal, SessionId};
use smoor_store::Stamp;

use crate::locate::rivals;
use crate::source::Prefer;
use crate::{History, blocking};

/// The end of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub entries: Vec<Entry>,
    /// How many entries come before these.
    pub earlier: usize,
}

impl History {
    /// Reads what can be read, and keeps the last `limit` entries. It proves nothing. A transcript that
    /// is gone is read from the vault.
    pub async fn excerpt(&self, agent: &AgentId, id: &SessionId, limit: usize) -> Result<Excerpt, Refusal> {
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        blocking(move || {
            let own = rivals(history.transcripts(&agent, &id)?).into_iter().next();
            let transcript = own.or_else(|| history.spare_transcripts(&id).into_iter().next());
            let transcript = transcript.ok_or_else(|| history.missing(&agent, &history.why_no_spare(&id)))?;
            if Stamp::at(transcript.file()).is_some_and(|stamp| stamp.length == 0) {
                return Err(Refusal::Empty { path: transcript.path, offers: Offers::default() });
            }
            let lineage = history.lineage(transcript, Prefer::Home)?;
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
            let mut read = || {
                let join = |text, base| Box::new(Read::chain(base, &b"\n"[..]).chain(text)) as Box<dyn Read>;
                let mut text = lineage.open_bases()?.into_iter().rfold(lineage.transcript.open()?, join);
                lineage.transcript.agent.read_entries(&mut text, Wanted::Conversation, &mut keep)
            };
            read().map_err(|error| lineage.refusal(error))?;
            Ok(Excerpt { earlier: seen.len() - latest.len(), entries: latest.into() })
        })
        .await
    }
}
