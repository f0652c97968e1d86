//! Reads conversations for display.
//!
//! Unlike a proof, this module shows whatever can be read, even of a damaged transcript. A
//! transcript that is gone is read from the vault.

mod edits;
mod excerpt;
mod find;
mod overview;
mod pattern;
mod rendered;
mod text;
mod walk;

use std::path::PathBuf;

use smoor_api::{EntryPosition, FindRequest, Found, Overview, Page, PageSelector};
use smoor_core::conversation::Entry;
use smoor_core::{AgentId, RecoveryOptions, Refusal, SessionId};
use smoor_store::FileStamp;
use smoor_system::tasks::run_blocking;

pub use self::excerpt::Excerpt;
use self::find::MatchFinder;
use self::overview::OverviewBuilder;
use self::text::ConversationText;
use self::walk::walk;
use crate::state::SharedScanState;
use crate::transcript::{Lineage, Locator, Prefer, candidates};
use crate::vault::VaultCopies;

/// Reads the conversations of sessions and of their subagents.
#[derive(Debug, Clone)]
pub struct ConversationReader {
    state: SharedScanState,
    copies: VaultCopies,
    locator: Locator,
}

impl ConversationReader {
    pub(crate) fn new(state: &SharedScanState, copies: &VaultCopies, locator: &Locator) -> Self {
        Self {
            state: state.clone(),
            copies: copies.clone(),
            locator: locator.clone(),
        }
    }

    /// Returns one page of a session's conversation, or of one of its subagents' conversations.
    pub async fn page(
        &self,
        agent: AgentId,
        id: SessionId,
        subagent: Option<String>,
        which: PageSelector,
    ) -> Result<Page, Refusal> {
        let this = self.clone();
        run_blocking(move || {
            let mut text = this.open(&agent, &id)?;
            if let Some(name) = subagent {
                text = text.subagent(&name, &this.copies)?;
            }
            text.page(which)
                .map_err(|error| text.lineage().explain(error))
        })
        .await
    }

    /// Returns the name of the file that a conversation ends in, and the conversation's length in
    /// bytes. A client whose pages came from another file, or reach further, must start again.
    pub async fn extent(&self, agent: AgentId, id: SessionId) -> Option<(String, u64)> {
        let this = self.clone();
        run_blocking(move || {
            let text = this.open(&agent, &id).ok()?;
            Some((text.lineage().transcript.name.clone(), text.length().ok()?))
        })
        .await
    }

    /// Returns the last `limit` entries of a conversation. They have no details, except for the
    /// outcome of a tool call that did not succeed.
    pub async fn excerpt(
        &self,
        agent: &AgentId,
        id: &SessionId,
        limit: usize,
    ) -> Result<Excerpt, Refusal> {
        let (this, agent, id) = (self.clone(), agent.clone(), id.clone());
        run_blocking(move || {
            let text = this.open(&agent, &id)?;
            let lineage = text.lineage();
            Excerpt::read(lineage, limit).map_err(|error| lineage.explain(error))
        })
        .await
    }

    /// Finds a text in a conversation and its subagents. `folder` is the session's folder, relative
    /// to which the paths of changed files are searched.
    pub async fn find(
        &self,
        agent: AgentId,
        id: SessionId,
        request: &FindRequest,
        folder: Option<PathBuf>,
    ) -> Result<Found, Refusal> {
        let this = self.clone();
        let mut finder = MatchFinder::new(request, folder);
        run_blocking(move || {
            this.walk(&agent, &id, |route, entry| finder.add(route, &entry))?;
            Ok(finder.finish())
        })
        .await
    }

    /// Returns the user's recent messages in a session, and its edited files, tokens and cost per
    /// turn. If the transcript cannot be read, the overview still has the tokens.
    pub async fn overview(&self, agent: AgentId, id: SessionId) -> Overview {
        let this = self.clone();
        run_blocking(move || {
            let mut builder = OverviewBuilder::default();
            this.walk(&agent, &id, |route, entry| builder.add(route, entry))
                .ok();
            builder.finish(&this.state.lock(), &id)
        })
        .await
    }

    fn walk(
        &self,
        agent: &AgentId,
        id: &SessionId,
        visit: impl FnMut(&[EntryPosition], Entry),
    ) -> Result<(), Refusal> {
        walk(&self.open(agent, id)?, &self.copies, visit)
    }

    /// Opens a session's own conversation, from its home or else from the vault.
    fn open(&self, agent: &AgentId, id: &SessionId) -> Result<ConversationText, Refusal> {
        let original = candidates(self.locator.transcripts(agent, id)?)
            .into_iter()
            .next();
        let vault_copy = || {
            let newest = self.copies.transcripts(id).into_iter().next()?;
            Some(newest.valid_prefix().unwrap_or(newest))
        };
        let transcript = original
            .or_else(vault_copy)
            .ok_or_else(|| self.locator.missing_everywhere(agent, id))?;
        if FileStamp::at(transcript.read_path()).is_some_and(|stamp| stamp.length == 0) {
            return Err(Refusal::Empty {
                path: transcript.path,
                recovery: RecoveryOptions::default(),
            });
        }
        let lineage = Lineage::resolve(transcript, Prefer::Home, &self.copies)?;
        Ok(ConversationText::new(lineage))
    }
}
