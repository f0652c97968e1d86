//! Stores a terminal UI's unsent text for the session's next process.

use std::mem;

use smoor_core::agent::AgentEvent;
use smoor_core::session::Hold;
use smoor_core::{Refusal, SessionId};
use smoor_history::not_recorded;
use smoor_store::Store;

/// The unsent text of one process's terminal UI. Text that could not be stored counts as a hold, so
/// that Smoor does not park the session by itself.
pub(super) struct DraftWriter {
    store: Store,
    /// The latest draft, until it has been stored.
    unsaved: Option<String>,
    /// The holds that the codec has reported.
    agents_holds: Vec<Hold>,
    /// The holds that the board has been told of.
    reported_holds: Vec<Hold>,
    /// The draft of the session that the process has switched to, until the codec has it.
    found: String,
}

impl DraftWriter {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            unsaved: None,
            agents_holds: Vec::new(),
            reported_holds: Vec::new(),
            found: String::new(),
        }
    }

    pub(super) async fn save(&mut self, session: &SessionId, text: &str) {
        self.unsaved = Some(text.to_owned());
        self.retry(session).await;
    }

    /// Stores the draft, if an earlier attempt has failed.
    pub(super) async fn retry(&mut self, session: &SessionId) {
        let Some(text) = &self.unsaved else {
            return;
        };
        match self.store.save_terminal_draft(session, text).await {
            Ok(()) => self.unsaved = None,
            Err(error) => tracing::warn!(%session, %error, "could not store the terminal's draft"),
        }
    }

    /// Moves the draft to the session that the process runs from now on. If that session has a
    /// draft of its own, the moved draft is added to it.
    pub(super) async fn move_session(
        &mut self,
        from: &SessionId,
        to: &SessionId,
    ) -> Result<(), Refusal> {
        if from == to {
            return Ok(());
        }
        let stored = self.store.terminal_draft(from).await;
        let stored = stored.map_err(not_recorded)?;
        self.found = self.store.terminal_draft(to).await.map_err(not_recorded)?;
        let moved = self.unsaved.take().unwrap_or_else(|| stored.clone());
        if !moved.is_empty() {
            let joined = format!("{}{moved}", self.found);
            self.save(to, &joined).await;
        }
        if !stored.is_empty() && self.unsaved.is_none() {
            let cleared = self.store.save_terminal_draft(from, "").await;
            cleared.map_err(not_recorded)?;
        }
        Ok(())
    }

    /// Returns the draft that the session had when the process switched to it, at most once.
    pub(super) fn take_found(&mut self) -> Option<String> {
        Some(mem::take(&mut self.found)).filter(|text| !text.is_empty())
    }

    pub(super) fn set_agents_holds(&mut self, holds: &[Hold]) {
        self.agents_holds = holds.to_vec();
    }

    /// Returns the event that tells the board of the session's holds, if they have changed.
    pub(super) fn changed_holds(&mut self) -> Option<AgentEvent> {
        let mut holds = self.agents_holds.clone();
        let has_unsaved_text = self.unsaved.as_ref().is_some_and(|text| !text.is_empty());
        if has_unsaved_text && !holds.contains(&Hold::UnsentDraft) {
            holds.push(Hold::UnsentDraft);
        }
        if holds == self.reported_holds {
            return None;
        }
        self.reported_holds.clone_from(&holds);
        Some(AgentEvent::Holds(holds))
    }
}
