//! Which of an agent's homes has a session, and in which file.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use smoor_agents::{Agent, is_compressed};
use smoor_core::{AgentId, Refusal, SessionId};

use crate::History;
use crate::source::{Source, unreadable};

/// For a session that has a process, or is about to.
pub(crate) const NOT_YET_BACK: &str = "the vault's copy cannot stand in for it while the agent runs";

impl History {
    pub(crate) fn homes_of(&self, id: &AgentId) -> Vec<Arc<dyn Agent>> {
        self.agents().iter().filter(|agent| agent.info().id == *id).cloned().collect()
    }

    /// All of a session's transcripts that are in a home.
    pub(crate) fn transcripts(&self, agent: &AgentId, id: &SessionId) -> Result<Vec<Source>, Refusal> {
        self.agents().get(agent)?;
        let mut found = Vec::new();
        for agent in &self.homes_of(agent) {
            let paths = agent.transcripts(id).map_err(unreadable(agent.home()))?;
            found.extend(paths.into_iter().filter_map(|path| Source::at(agent, path)));
        }
        Ok(found)
    }

    /// The one file that the agent would resume.
    pub(crate) fn the_transcript(&self, agent: &AgentId, id: &SessionId) -> Result<Source, Refusal> {
        the_one(self.transcripts(agent, id)?)?.ok_or_else(|| self.missing(agent, NOT_YET_BACK))
    }

    pub(crate) fn missing(&self, agent: &AgentId, vault: &str) -> Refusal {
        match self.agents().get(agent) {
            Ok(agent) => Refusal::Missing { searched: agent.home().into(), vault: vault.to_owned() },
            Err(refusal) => refusal,
        }
    }
}

pub(crate) fn the_one(transcripts: Vec<Source>) -> Result<Option<Source>, Refusal> {
    let mut rivals = rivals(transcripts).into_iter();
    match (rivals.next(), rivals.next()) {
        (Some(first), Some(second)) => Err(Refusal::Duplicate { first: first.path, second: second.path }),
        (only, _) => Ok(only),
    }
}

/// The files that have the latest name. A link or a compressed twin is no second one, and agents
/// pass over an empty one.
pub(crate) fn rivals(mut transcripts: Vec<Source>) -> Vec<Source> {
    let latest = transcripts.iter().map(|it| it.name.clone()).max();
    transcripts.retain(|it| Some(&it.name) == latest.as_ref());
    transcripts.retain(|it| !(is_compressed(&it.path) && it.path.with_extension("").exists()));
    if transcripts.len() > 1 {
        transcripts.sort_by(|a, b| a.path.cmp(&b.path));
        let (any, mut real_paths) = (transcripts[0].clone(), HashSet::new());
        transcripts.retain(|Source { path, .. }| {
            !fs::metadata(path).is_ok_and(|file| file.len() == 0)
                && real_paths.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
        });
        if transcripts.is_empty() {
            transcripts.push(any);
        }
    }
    transcripts
}
