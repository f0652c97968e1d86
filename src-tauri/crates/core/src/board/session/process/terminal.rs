//! What the agent's terminal UI has reported about itself.

use crate::Refusal;
use crate::session::{Hold, MissingFeature};

/// What a process's terminal UI would lose in a park, and what Smoor cannot do in that UI. A chat
/// process reports neither.
#[derive(Debug, Default)]
pub(crate) struct TerminalReports {
    holds: Vec<Hold>,
    features_off: Vec<MissingFeature>,
}

impl TerminalReports {
    pub(crate) fn holds(&self) -> &[Hold] {
        &self.holds
    }

    pub(crate) fn set_holds(&mut self, holds: Vec<Hold>) {
        self.holds = holds;
    }

    pub(crate) fn features_off(&self) -> &[MissingFeature] {
        &self.features_off
    }

    pub(crate) fn set_features_off(&mut self, features: Vec<MissingFeature>) {
        self.features_off = features;
    }

    pub(crate) fn lacks(&self, feature: MissingFeature) -> bool {
        self.features_off.contains(&feature)
    }

    /// Fails if stopping the process is known to lose something.
    pub(crate) fn check_no_holds(&self) -> Result<(), Refusal> {
        let first = self.holds.first();
        first.map_or(Ok(()), |hold| Err(Refusal::WouldLose(*hold)))
    }

    /// Whether the UI can have a draft or background work that Smoor does not know of.
    pub(crate) fn may_hide_work(&self) -> bool {
        self.lacks(MissingFeature::Drafts) || self.lacks(MissingFeature::BackgroundWork)
    }

    /// Whether the agent takes commands from Smoor. Messages and all other commands travel over
    /// the same channel.
    pub(crate) fn takes_commands(&self) -> bool {
        !self.lacks(MissingFeature::Messages)
    }
}
