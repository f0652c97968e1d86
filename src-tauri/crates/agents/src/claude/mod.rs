//! Claude Code, as observed in version 2.1.358 and in transcripts back to 1.0.51.
//!
//! Each capability has its own module: `layout`, `transcript` (the reader), `proof` (the verifier),
//! `presence`, `launcher` and `terminal`. The launcher creates the codec, which is in `protocol`.

mod activity;
mod launcher;
mod layout;
mod modes;
mod options;
mod presence;
mod proof;
mod protocol;
mod terminal;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use smoor_core::agent::AgentInfo;
use smoor_core::catalog::Payer;
use smoor_core::warm::Caching;

pub(crate) use self::layout::project_folder_name;

use self::launcher::ClaudeLauncher;
use self::layout::ClaudeLayout;
use self::presence::ClaudePresence;
use self::proof::ClaudeVerifier;
use self::transcript::ClaudeReader;
use crate::{
    Agent, AgentLauncher, HomeLayout, PresenceDetector, TerminalLauncher, TranscriptReader,
    Verifier,
};

pub(crate) const ID: &str = "claude";
/// The environment variable with which a user moves Claude Code's home.
pub(crate) const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// Claude Code's default home, relative to the user's home.
pub(crate) const USUAL_HOME: &str = ".claude";
const NAME: &str = "Claude Code";
/// The environment variable for an API key, which takes precedence over a subscription.
const API_KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
/// The environment variable that makes headless Claude Code save the checkpoints for `/rewind`.
const CHECKPOINTS_VARIABLE: &str = "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING";

/// Claude Code in one home.
#[derive(Debug)]
pub struct Claude {
    home: PathBuf,
    layout: ClaudeLayout,
    reader: ClaudeReader,
    presence: ClaudePresence,
    launcher: ClaudeLauncher,
}

impl Claude {
    /// Creates the agent for one home. `program` is the path of the executable; with `None`, the
    /// `PATH` is searched.
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        let layout = ClaudeLayout::new(&home);
        Self {
            reader: ClaudeReader::new(layout.clone()),
            presence: ClaudePresence::new(&home),
            launcher: ClaudeLauncher::new(home.clone(), program),
            layout,
            home,
        }
    }

    /// Sets which credential pays when there is both an API key and a subscription. With `None`, a
    /// session that has both is refused, so that the user can be asked.
    pub fn paying_with(self, pay_with: Option<Payer>) -> Self {
        Self {
            launcher: self.launcher.paying_with(pay_with),
            ..self
        }
    }
}

impl Agent for Claude {
    fn info(&self) -> AgentInfo {
        agent_info()
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn layout(&self) -> &dyn HomeLayout {
        &self.layout
    }

    fn reader(&self) -> &dyn TranscriptReader {
        &self.reader
    }

    fn verifier(&self) -> &dyn Verifier {
        &ClaudeVerifier
    }

    fn presence(&self) -> &dyn PresenceDetector {
        &self.presence
    }

    fn launcher(&self) -> &dyn AgentLauncher {
        &self.launcher
    }

    fn terminal(&self) -> &dyn TerminalLauncher {
        &self.launcher
    }
}

fn agent_info() -> AgentInfo {
    AgentInfo {
        id: ID.into(),
        name: NAME.to_owned(),
        can_host: true,
        steers: false,
        model_prefix: Some("claude-".to_owned()),
        caching: Caching {
            minutes: 5,
            offers_an_hour: true,
            is_implicit: false,
            pings_in_turn: true,
        },
        permission_modes: modes::all(),
    }
}
