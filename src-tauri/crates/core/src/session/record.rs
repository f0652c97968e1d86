//! The part of a session that Smoor stores, and that therefore survives a restart.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::preferences::revert_field;
use super::{InactiveState, Interface, Preferences, UnseenResult};
use crate::catalog::Payer;
use crate::fallback::or_fallback;
use crate::{AgentId, Message, SessionId};

/// What Smoor and the user have decided about a session.
///
/// The store has a record only for the sessions that Smoor has acted on.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionRecord {
    pub id: SessionId,
    /// The id that the session had until the agent assigned its own.
    pub provisional_id: Option<SessionId>,
    pub agent: AgentId,
    /// The title that is shown until the transcript has one.
    pub title: Option<String>,
    pub preferences: Preferences,
    /// No agent has run the session yet, so it has no transcript.
    pub is_new: bool,
    /// Whether the session began without a message, as a terminal does, and has had no turn since.
    /// If such a session has no transcript, it has nothing to lose, and starts afresh.
    pub is_blank: bool,
    /// The interface of the session's next process.
    pub interface: Interface,
    /// Whether the session becomes a parked terminal session when its external process exits.
    pub adopts_on_exit: bool,
    /// The messages that wait for a process slot. After a restart of Smoor, they wait for the
    /// user's confirmation instead.
    pub queued: Vec<Message>,
    /// The session's first message, which is kept until the agent has written it to the transcript.
    /// If the agent never does, the session can start again from this message.
    pub first_message: Option<Message>,
    /// The folder in which Smoor runs the session, which need not be where the session began.
    pub folder: Option<PathBuf>,
    /// The permission mode that was chosen before the current one.
    pub former_mode: Option<String>,
    /// Whether the session's last process ran with neither permission prompts nor a sandbox, and no
    /// safer mode has been chosen since that process ended.
    pub ran_unchecked: bool,
    /// Whether the agent has replied since the user chose the session's model.
    pub has_used_model: bool,
    /// Who paid for the requests, as the last process reported.
    pub payer: Option<Payer>,
    /// The messages that Smoor or the agent accepted, but that never reached the model.
    pub unsent: Vec<Message>,
    pub unseen: Option<UnseenResult>,
    /// Whether the latest turn has begun and has not run to its end.
    pub has_unfinished_turn: bool,
    /// When the session's prompt cache was last made useless, for example by a change of model.
    pub cache_invalidated_at: Option<Timestamp>,
    pub inactive_state: InactiveState,
}

impl SessionRecord {
    /// Creates the record of a session with the given state, and with default preferences.
    pub fn new(id: SessionId, agent: AgentId, inactive_state: InactiveState) -> Self {
        Self {
            id,
            provisional_id: None,
            agent,
            title: None,
            preferences: Preferences::default(),
            is_new: false,
            is_blank: false,
            interface: Interface::Chat,
            adopts_on_exit: false,
            queued: Vec::new(),
            first_message: None,
            folder: None,
            former_mode: None,
            ran_unchecked: false,
            has_used_model: false,
            payer: None,
            unsent: Vec::new(),
            unseen: None,
            has_unfinished_turn: false,
            cache_invalidated_at: None,
            inactive_state,
        }
    }

    /// Creates the record of the new session that continues in this session's process after the
    /// user has cleared the conversation. The new session keeps this session's settings.
    pub(crate) fn successor(&self, id: SessionId, inactive_state: InactiveState) -> Self {
        Self {
            preferences: self.preferences.for_successor(),
            interface: self.interface,
            former_mode: self.former_mode.clone(),
            ran_unchecked: self.ran_unchecked,
            payer: self.payer,
            ..Self::new(id, self.agent.clone(), inactive_state)
        }
    }

    /// Records that an agent has started running the session, and is about to be sent
    /// `first_message`. That message is kept only if it begins the conversation.
    pub(crate) fn mark_started(&mut self, first_message: Option<Message>) {
        if self.is_new || self.is_blank {
            self.is_blank = first_message.is_none();
            self.first_message = first_message;
        }
        self.is_new = false;
    }

    /// Undoes the change of a preference that turned `before` into `after`, together with the
    /// fields that such a change updates. A field that has changed again since is left alone.
    pub(crate) fn revert_preference(&mut self, before: &Self, after: &Self) {
        self.preferences
            .revert(&before.preferences, &after.preferences);
        revert_field(&mut self.interface, &before.interface, &after.interface);
        revert_field(
            &mut self.adopts_on_exit,
            &before.adopts_on_exit,
            &after.adopts_on_exit,
        );
        revert_field(
            &mut self.former_mode,
            &before.former_mode,
            &after.former_mode,
        );
        revert_field(
            &mut self.ran_unchecked,
            &before.ran_unchecked,
            &after.ran_unchecked,
        );
        revert_field(
            &mut self.has_used_model,
            &before.has_used_model,
            &after.has_used_model,
        );
        revert_field(
            &mut self.cache_invalidated_at,
            &before.cache_invalidated_at,
            &after.cache_invalidated_at,
        );
    }
}

/// A message that is stored and has not been sent yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Queued {
    pub text: String,
    #[serde(deserialize_with = "or_fallback")]
    pub waits_for: WaitsFor,
}

/// A queued or unsent message that the user has taken back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WithdrawnMessage {
    #[serde(flatten)]
    pub message: Message,
    /// What the message was waiting for. An unsent message was waiting for confirmation.
    #[serde(deserialize_with = "or_fallback")]
    pub waits_for: WaitsFor,
}

/// What a queued message is waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WaitsFor {
    /// The message waits for a process, because every slot in the pool is in use.
    Slot,
    /// Smoor or the agent ended before the message was sent, so the user may no longer want it.
    Confirmation,
    /// A reason for waiting that only a newer engine knows. Only a client can have this value; see
    /// [`crate::fallback`].
    #[serde(skip)]
    Unknown,
}
