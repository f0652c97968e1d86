//! Claude Code, as observed in version 2.1.358 and in transcripts back to 1.0.51.

mod launch;
mod presence;
mod proof;
mod protocol;
mod tools;
mod transcript;

use std::collections::BTreeMap;
use std::io::{self, BufRead, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use smoor_core::agent::{AgentInfo, Launch};
use smoor_core::conversation::Entry;
use smoor_core::{AgentId, Refusal, SessionId};
use uuid::Uuid;

use crate::{Agent, Codec, Digest, Holder, Proof, program};

const ID: &str = "claude";
const NAME: &str = "Claude Code";

#[derive(Debug)]
pub struct Claude {
    home: PathBuf,
    projects: PathBuf,
    program: Option<PathBuf>,
}

impl Claude {
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        Self { projects: home.join("projects"), home, program }
    }

    pub(crate) fn discover(user_home: &Path, programs: &BTreeMap<AgentId, PathBuf>) -> Self {
        let chosen = env::var_os(launch::HOME_VARIABLE).and_then(|home| std::path::absolute(home).ok());
        Self::new(chosen.unwrap_or_else(|| user_home.join(".claude")), programs.get(&ID.into()).cloned())
    }
}

impl Agent for Claude {
    fn info(&self) -> AgentInfo {
        AgentInfo { id: ID.into(), name: NAME.to_owned(), permission_modes: launch::permission_modes() }
    }

    fn history_root(&self) -> &Path {
        &self.projects
    }

    fn is_history(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "jsonl")
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        let name = path.file_stem()?.to_str()?;
        let in_project_folder = path.parent()?.parent()? == self.projects;
        (in_project_folder && self.is_history(path) && Uuid::try_parse(name).is_ok()).then(|| name.into())
    }

    fn digest(&self, path: &Path, input: &mut dyn BufRead, memo: Option<&str>) -> io::Result<Digest> {
        transcript::digest(path, input, memo)
    }

    /// Claude Code looks in every project's folder, whichever one it is started in.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        let folders = match fs::read_dir(&self.projects) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            folders => folders?,
        };
        let mut found = Vec::new();
        for folder in folders {
            let path = folder?.path().join(format!("{id}.jsonl"));
            if self.session_of(&path).is_some() && path.is_file() {
                found.push(path);
            }
        }
        found.sort();
        Ok(found)
    }

    fn prove(&self, input: &mut dyn BufRead) -> io::Result<Proof> {
        proof::prove(input)
    }

    fn read_conversation(&self, input: &mut dyn BufRead, each: &mut dyn FnMut(Entry)) -> io::Result<()> {
        transcript::read_conversation(input, each)
    }

    fn holders(&self) -> Result<Vec<Holder>, Refusal> {
        let folder = self.home.join("sessions");
        presence::holders(&folder).map_err(|error| Refusal::AgentRefused {
            cause: format!("its list of open conversations in {} cannot be read ({error})", folder.display()),
        })
    }

    fn program(&self) -> Result<PathBuf, Refusal> {
        program::locate(&self.info(), ID, self.program.as_deref(), "npm install -g @anthropic-ai/claude-code")
    }

    fn host(&self, launch: &Launch) -> Result<(Command, Box<dyn Codec>), Refusal> {
        Ok((launch::command(&self.program()?, &self.home, launch), Box::new(protocol::Protocol::default())))
    }
}
