//! The findings of the health check, which `smoorctl doctor` and the welcome panel show.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fallback::or_fallback;

/// One finding of the health check that `smoorctl doctor` and the welcome panel show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Check {
    /// The name of what was checked, for display.
    pub topic: String,
    #[serde(deserialize_with = "or_fallback")]
    pub level: CheckLevel,
    /// The finding. For a warning or a problem, the message ends with the next step.
    pub message: String,
    /// The agent whose installation, sign-in or settings were checked, if the check is about those.
    #[serde(default)]
    pub agent: Option<crate::AgentId>,
    /// Whether the finding is that the agent has to be installed or signed in before it can be used.
    #[serde(default)]
    pub needs_setup: bool,
}

/// How serious a finding of the health check is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CheckLevel {
    Fine,
    Warning,
    Problem,
}

impl Check {
    pub fn fine(topic: &str, message: impl ToString) -> Self {
        Self {
            topic: topic.to_owned(),
            level: CheckLevel::Fine,
            message: message.to_string(),
            agent: None,
            needs_setup: false,
        }
    }

    /// Marks this finding as one that the user must act on before they can use the agent.
    #[must_use]
    pub fn needing_setup(self) -> Self {
        Self {
            needs_setup: true,
            ..self
        }
    }

    pub fn warning(topic: &str, message: impl ToString) -> Self {
        Self {
            level: CheckLevel::Warning,
            ..Self::fine(topic, message)
        }
    }

    pub fn problem(topic: &str, message: impl ToString) -> Self {
        Self {
            level: CheckLevel::Problem,
            ..Self::fine(topic, message)
        }
    }
}
