//! What the agent's own files say about a session.

use crate::Spend;
use crate::session::Facts;

/// What the latest scan found in a session's transcript: its title, folder and other facts, and its
/// spend.
#[derive(Debug, Default)]
pub(crate) struct Transcript {
    facts: Facts,
    spend: Spend,
}

impl Transcript {
    pub(super) fn facts(&self) -> &Facts {
        &self.facts
    }

    pub(super) fn spend(&self) -> &Spend {
        &self.spend
    }

    pub(crate) fn update(&mut self, facts: Facts, spend: Spend) {
        *self = Self { facts, spend };
    }

    /// Notes the model that a hosted turn is using, which a scan finds only later.
    pub(crate) fn note_model(&mut self, model: String) {
        self.facts.model = Some(model);
    }

    pub(super) fn forget_title(&mut self) {
        self.facts.forget();
    }
}
