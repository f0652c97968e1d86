//! What was said. It reads what can be read, and proves nothing. A transcript that is gone is read from the vault.

mod edits;
mod pages;
mod whole;

use std::collections::{HashSet, VecDeque};
use std::io::Read;

use smoor_agents::EntryFilter;
use smoor_api::{Page, PageSelector};
use smoor_core::conversation::Entry;
use smoor_core::{AgentId, RecoveryOptions, Refusal, SessionId};
use smoor_store::FileStamp;

use self::pages::Text;
use crate::locate::rivals;
use crate::source::{Lineage, Prefer, Source, unreadable};
use crate::{History, blocking};

/// The end of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub entries: Vec<Entry>,
    /// How many entries come before these.
    pub earlier: usize,
}

impl History {
    pub async fn page(
        &self,
        agent: AgentId,
        id: SessionId,
        subagent: Option<String>,
        which: PageSelector,
    ) -> Result<Page, Refusal> {
        let history = self.clone();
        blocking(move || {
            let text = history.text(&agent, &id, subagent.as_deref())?;
            text.page(which)
                .map_err(|error| text.lineage.refusal(error))
        })
        .await
    }

    /// The file that the conversation ends in, and the length of all of it. A reader whose pages were of
    /// another file, or went further, must begin again.
    pub async fn extent(&self, agent: AgentId, id: SessionId) -> Option<(String, u64)> {
        let history = self.clone();
        blocking(move || {
            let text = history.text(&agent, &id, None).ok()?;
            Some((text.lineage.transcript.name.clone(), text.length().ok()?))
        })
        .await
    }

    /// The last `limit` entries. Their only detail is the outcome of a call that did not succeed.
    pub async fn excerpt(
        &self,
        agent: &AgentId,
        id: &SessionId,
        limit: usize,
    ) -> Result<Excerpt, Refusal> {
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        blocking(move || {
            let lineage = history.text(&agent, &id, None)?.lineage;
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
                let join = |text, base| {
                    Box::new(Read::chain(base, &b"\n"[..]).chain(text)) as Box<dyn Read>
                };
                let mut text = lineage
                    .open_bases()?
                    .into_iter()
                    .rfold(lineage.transcript.open()?, join);
                lineage.transcript.agent.reader().read_entries(
                    &mut text,
                    EntryFilter::Conversation,
                    &mut keep,
                )
            };
            read().map_err(|error| lineage.refusal(error))?;
            Ok(Excerpt {
                earlier: seen.len() - latest.len(),
                entries: latest.into(),
            })
        })
        .await
    }

    fn text(
        &self,
        agent: &AgentId,
        id: &SessionId,
        subagent: Option<&str>,
    ) -> Result<Text, Refusal> {
        let own = rivals(self.transcripts(agent, id)?).into_iter().next();
        let copy = || {
            self.spare_transcripts(id)
                .into_iter()
                .next()
                .map(|copy| copy.valid_prefix().unwrap_or(copy))
        };
        let transcript = own
            .or_else(copy)
            .ok_or_else(|| self.missing(agent, id, &self.why_no_spare(id)))?;
        if FileStamp::at(transcript.file()).is_some_and(|stamp| stamp.length == 0) {
            return Err(Refusal::Empty {
                path: transcript.path,
                recovery: RecoveryOptions::default(),
            });
        }
        let main = Text {
            lineage: self.lineage(transcript, Prefer::Home)?,
            is_subagent: false,
            inherited: 0,
        };
        match subagent {
            Some(name) => self.subagent_text(&main, name),
            None => Ok(main),
        }
    }

    fn subagent_text(&self, main: &Text, name: &str) -> Result<Text, Refusal> {
        let Source { agent, path, .. } = &main.lineage.transcript;
        let own = agent
            .layout()
            .subagent_file(path, name)
            .map_err(unreadable(agent.home()))?
            .and_then(|path| Source::at(agent, path));
        let copy = || {
            self.spares_named(&agent.layout().subagent_name_suffix(name))
                .into_iter()
                .next()
        };
        let transcript = own.or_else(copy).ok_or(Refusal::NoSubagent)?;
        let inherited = transcript
            .open()
            .and_then(|mut text| agent.reader().inherited_bytes(&mut text));
        let inherited = inherited.map_err(unreadable(&transcript.path))?;
        Ok(Text {
            lineage: Lineage {
                bases: Vec::new(),
                transcript,
            },
            is_subagent: true,
            inherited,
        })
    }
}
