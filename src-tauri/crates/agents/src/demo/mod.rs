//! The made-up sessions of `smoor --demo`, and the scripted stand-in that plays their agents.
//!
//! The stand-in is Smoor's own executable. It speaks an agent's real protocol and writes real
//! transcripts, so the rest of Smoor treats it like any agent. It calls no model, runs none of the
//! commands in its script, and writes only to the transcripts in the demo's home folder.

mod claude;
mod codex;
mod conversation;
mod dialect;
mod history;
mod scenes;
mod script;
mod stand_in;

pub use self::history::{opening_states, write_history};
pub use self::script::OpeningState;
pub use self::stand_in::run_stand_in_if_requested;

/// The environment variable that holds the path of the demo's scripted stand-in for the agents.
/// While it is set, Smoor runs the stand-in in place of every agent, whatever the settings say.
pub const STAND_IN_VARIABLE: &str = "SMOOR_DEMO_STAND_IN";

/// The first argument that makes Smoor's executable act as a scripted agent for the demo. It is
/// followed by an agent's id, and then by the arguments that the real agent would get.
pub(crate) const STAND_IN_FLAG: &str = "--demo-stand-in";
