use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fallback::or_fallback;

/// One finding of `smoorctl doctor`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Check {
    pub topic: String,
    #[serde(deserialize_with = "or_fallback")]
    pub level: CheckLevel,
    /// Unless all is fine, it ends with the next step.
    pub message: String,
    /// The agent whose installation, sign-in or settings were checked, if the check is about those.
    #[serde(default)]
    pub agent: Option<crate::AgentId>,
}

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
