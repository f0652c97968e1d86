//! Codex, as observed in version 0.177.3 and in rollouts back to 0.39.0.

mod files;
mod names;
mod presence;
mod rollout;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use smoor_core::agent::AgentInfo;
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::session::Holder;
use smoor_core::{Refusal, SessionId};

use self::files::Rollouts;
use crate::{Agent, Digest, Hosting, Wanted, program};

pub(crate) const ID: &str = "codex";
pub(crate) const HOME_VARIABLE: &str = "CODEX_HOME";
pub(crate) const USUAL_HOME: &str = ".codex";
const NAME: &str = "Codex";

#[derive(Debug)]
pub struct Codex {
    home: PathBuf,
    rollouts: Rollouts,
    /// The names of threads are in this file, and in no rollout.
    names: PathBuf,
    program: Option<PathBuf>,
}

impl Codex {
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        Self { rollouts: Rollouts::in_home(&home), names: home.join("session_index.jsonl"), home, program }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env(HOME_VARIABLE, &self.home);
        command
    }
}

impl Agent for Codex {
    fn info(&self) -> AgentInfo {
        AgentInfo { id: ID.into(), name: NAME.to_owned(), can_host: false, permission_modes: Vec::new() }
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn history_roots(&self) -> Vec<PathBuf> {
        self.rollouts.folders().iter().chain([&self.names]).cloned().collect()
    }

    fn is_history(&self, path: &Path) -> bool {
        files::stem(path).is_some()
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        files::thread_of(path).map(SessionId::from)
    }

    fn digest(&self, path: &Path, input: &mut dyn Read, memo: Option<&str>) -> io::Result<Digest> {
        if path == self.names { names::digest(input) } else { rollout::digest(path, input, memo) }
    }

    fn read_entries(&self, input: &mut dyn Read, wanted: Wanted, each: &mut dyn FnMut(Entry)) -> io::Result<u64> {
        rollout::read_entries(input, wanted, each)
    }

    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        Ok(self.rollouts.newest_of(id)?.into_iter().collect())
    }

    fn open_conversation(&self, transcript: &Path) -> io::Result<Box<dyn Read>> {
        self.rollouts.open_with_ancestors(transcript)
    }

    fn presence_folder(&self) -> PathBuf {
        self.home.join("thread-writer-locks")
    }

    fn holders(&self) -> io::Result<Vec<Holder>> {
        presence::holders(&self.presence_folder())
    }

    fn program(&self) -> Result<PathBuf, Refusal> {
        program::locate(&self.info(), ID, self.program.as_deref(), "npm install -g @openai/codex")
    }

    fn check_up(&self) -> Vec<Check> {
        program::check_up(self, |program| self.command(program), sign_in)
    }

    fn hosting(&self) -> Result<&dyn Hosting, Refusal> {
        Err(Refusal::NotHostable {
            agent: NAME.to_owned(),
            advice: "Use `codex` or `codex resume ID` in a terminal.".to_owned(),
        })
    }
}

fn sign_in(mut codex: Command) -> io::Result<Check> {
    const TOPIC: &str = "Codex's sign-in";
    Ok(match program::ask(codex.args(["login", "status"]))? {
        (true, _) => Check::fine(TOPIC, "Signed in. On a subscription, costs are API-equivalent and no bill."),
        (false, _) => {
            Check::warning(TOPIC, "Not signed in. Run `codex login`, unless your provider has a key of its own.")
        }
    })
}
