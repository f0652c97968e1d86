//! The two ways in which the user can work in a hosted session, and what a terminal reports about
//! itself.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

/// How the user works in a hosted session.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS, Display, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Interface {
    /// The agent runs without a UI of its own, and Smoor shows the conversation.
    #[default]
    Chat,
    /// The agent's own terminal UI runs in a pseudo-terminal that the engine owns.
    Terminal,
}

/// Something in a terminal UI, other than background work, that parking the session would lose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// The UI may hold input that the user has not sent, and that Smoor could not put back.
    UnsentDraft,
    /// The agent is waiting for a usage limit to reset, and will then continue by itself.
    UsageLimitWait,
}

/// A feature that a terminal session lacks, because the user's settings keep the agent from loading
/// what Smoor adds to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MissingFeature {
    /// Smoor cannot send the session a message.
    Messages,
    KeepWarm,
    /// Smoor cannot save and restore the text that the user has not sent.
    Drafts,
    /// Smoor cannot see all of the agent's background work, such as its scheduled prompts.
    BackgroundWork,
    /// Smoor is not told when the user opens another conversation in the UI.
    Switching,
}
