//! Finding the processes that have an agent's conversations open.

use std::io;
use std::path::PathBuf;

use smoor_core::SessionId;
use smoor_core::session::Holder;

/// Reads the records that an agent's processes leave in its home while they run. A process that
/// has a conversation open is that conversation's *holder*.
pub trait PresenceDetector {
    /// The folder to watch, which changes when a process opens or leaves a conversation.
    fn folder(&self) -> PathBuf;

    /// Lists the running processes that have a conversation of this home open.
    fn holders(&self) -> io::Result<Vec<Holder>>;

    /// Whether a process that had a conversation open ended without removing its record from the
    /// agent's home, as a killed process does.
    fn was_killed(&self, holder: &Holder) -> bool;

    /// Whether the agent has moved this conversation to another session, which has a transcript of
    /// its own.
    fn is_continued_elsewhere(&self, _id: &SessionId) -> bool {
        false
    }
}
