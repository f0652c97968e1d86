//! Which of an agent's homes has a session, and in which file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use smoor_agents::Agent;
use smoor_core::agent::{Launch, Opening};
use smoor_core::{AgentId, Refusal, SessionId};

use crate::{History, blocking};

pub(crate) struct Transcript {
    pub agent: Arc<dyn Agent>,
    pub path: PathBuf,
}

impl History {
    /// The agent, in the home that it has to run in for this.
    pub async fn agent_for(&self, launch: &Launch) -> Result<Arc<dyn Agent>, Refusal> {
        let (history, agent, id) = (self.clone(), launch.agent.clone(), launch.id.clone());
        match launch.opening {
            Opening::New => self.agents.get(&agent).cloned(),
            Opening::Resume => blocking(move || Ok(history.the_transcript(&agent, &id)?.agent)).await,
        }
    }

    pub(crate) fn homes_of(&self, id: &AgentId) -> impl Iterator<Item = &Arc<dyn Agent>> {
        self.agents.iter().filter(|agent| agent.info().id == *id)
    }

    /// The one file that the agent would resume.
    pub(crate) fn the_transcript(&self, agent: &AgentId, id: &SessionId) -> Result<Transcript, Refusal> {
        match self.transcripts(agent, id)? {
            (only, None) => Ok(only),
            (first, Some(second)) => Err(Refusal::Duplicate { first: first.path, second }),
        }
    }

    /// A file that holds the session, and a second one if there is one.
    pub(crate) fn transcripts(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<(Transcript, Option<PathBuf>), Refusal> {
        let own_home = self.agents.get(agent)?.home();
        let mut files = Vec::new();
        for agent in self.homes_of(agent) {
            let paths = agent.transcripts(id).map_err(unreadable(agent.home()))?;
            files.extend(paths.into_iter().map(|path| Transcript { agent: agent.clone(), path }));
        }
        let any = files.first().ok_or_else(|| Refusal::Missing { searched: own_home.into() })?.path.clone();
        // A link to a file is no second copy of it, and agents pass over an empty one.
        let mut real_paths = HashSet::new();
        files.retain(|Transcript { path, .. }| {
            real_paths.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
        });
        let mut files = files.into_iter().filter(|file| !fs::metadata(&file.path).is_ok_and(|file| file.len() == 0));
        Ok((files.next().ok_or(Refusal::Empty { path: any })?, files.next().map(|second| second.path)))
    }
}

pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::Unreadable { path: path.into(), cause: error.to_string() }
}
