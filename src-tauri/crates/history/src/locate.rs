//! Which of an agent's homes has a session, and in which file.
//!
//! A home that was copied leaves a session's transcript in two homes. The transcript that has all of the
//! other's text counts. Of two equal ones, the one in a configured home counts. Transcripts that have
//! gone separate ways are left to the user, and so are equal ones in two configured homes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smoor_agents::{Agent, is_compressed};
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::FileStamp;

use crate::History;
use crate::source::{Source, unreadable};

/// For a session that has a process, or is about to.
pub(crate) const NOT_YET_BACK: &str =
    "the vault's copy cannot stand in for it while the agent runs";

/// Where a session is.
pub(crate) struct Location {
    /// The home to resume the session in, which need not exist. `None` if Smoor knows of none.
    pub home: Option<Arc<dyn Agent>>,
    /// The transcripts that count. They are in several homes only if the user has to choose.
    pub transcripts: Vec<Source>,
    /// The outdated transcripts in other homes.
    pub left_behind: Vec<(PathBuf, FileStamp)>,
}

impl History {
    /// A session's transcripts, without the outdated ones in other homes.
    pub(crate) fn transcripts(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<Vec<Source>, Refusal> {
        Ok(self
            .locate(id, self.transcripts_anywhere(agent, id, None)?, None)
            .transcripts)
    }

    /// A session's transcripts in every known home, and in the home that the user has `chosen`.
    pub(crate) fn transcripts_anywhere(
        &self,
        agent: &AgentId,
        id: &SessionId,
        chosen: Option<&Arc<dyn Agent>>,
    ) -> Result<Vec<Source>, Refusal> {
        self.agents().get(agent)?;
        let mut homes = self.homes_for(agent, id);
        let unknown =
            chosen.filter(|chosen| homes.iter().all(|known| known.home() != chosen.home()));
        homes.extend(unknown.cloned());
        let own = chosen.cloned().or_else(|| self.own_home(id));
        let mut found = Vec::new();
        for home in &homes {
            match home.layout().transcripts(id) {
                Ok(paths) => {
                    found.extend(paths.into_iter().filter_map(|path| Source::at(home, path)))
                }
                // The scan names a home that cannot be read. It does not hold up the sessions of other homes.
                Err(_) if own.as_ref().is_some_and(|own| own.home() != home.home()) => {}
                Err(error) => return Err(unreadable(home.home())(error)),
            }
        }
        // Opening a named pipe would never return.
        found.retain(|transcript| transcript.path.is_file());
        Ok(found)
    }

    /// Decides which of the transcripts that were `found` count, and so which home the session is in.
    pub(crate) fn locate(
        &self,
        id: &SessionId,
        found: Vec<Source>,
        chosen: Option<Arc<dyn Agent>>,
    ) -> Location {
        let is_chosen = chosen.is_some();
        let own = chosen.or_else(|| self.own_home(id));
        let own_folder = own.as_ref().map(|own| own.home());
        let homes = if is_chosen
            || found
                .iter()
                .all(|transcript| Some(transcript.agent.home()) == own_folder)
        {
            Vec::from_iter(own_folder.map(Path::to_owned))
        } else {
            self.homes_that_count(id, own.as_deref(), &found)
        };
        let (transcripts, outdated): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|transcript| homes.iter().any(|home| home == transcript.agent.home()));
        let with_stamp = |transcript: Source| {
            FileStamp::at(&transcript.path).map(|stamp| (transcript.path, stamp))
        };
        let mut left_behind: Vec<(PathBuf, FileStamp)> =
            outdated.into_iter().filter_map(with_stamp).collect();
        // A home that has no sessions left is no longer searched, but it may be configured again.
        let earlier = self
            .books()
            .home_of(id)
            .map(|home| home.left_behind.clone())
            .unwrap_or_default();
        let counts = |path: &Path| transcripts.iter().any(|transcript| transcript.path == path);
        for (path, stamp) in earlier {
            if !counts(&path) && left_behind.iter().all(|(known, _)| *known != path) {
                left_behind.push((path, stamp));
            }
        }
        Location {
            home: transcripts
                .first()
                .map(|transcript| transcript.agent.clone())
                .or(own),
            left_behind,
            transcripts,
        }
    }

    /// The one file that the agent would resume.
    pub(crate) fn the_transcript(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<Source, Refusal> {
        the_one(self.transcripts(agent, id)?)?.ok_or_else(|| self.missing(agent, id, NOT_YET_BACK))
    }

    pub(crate) fn missing(&self, agent: &AgentId, id: &SessionId, vault: &str) -> Refusal {
        match self
            .own_home(id)
            .map_or_else(|| self.agents().get(agent).cloned(), Ok)
        {
            Ok(agent) => Refusal::Missing {
                searched: agent.home().into(),
                vault: vault.to_owned(),
            },
            Err(refusal) => refusal,
        }
    }

    fn homes_that_count(
        &self,
        id: &SessionId,
        own: Option<&dyn Agent>,
        found: &[Source],
    ) -> Vec<PathBuf> {
        let agents = self.agents();
        let is_own =
            |transcript: &Source| own.is_some_and(|own| own.home() == transcript.agent.home());
        let is_configured = |transcript: &Source| agents.is_configured(&*transcript.agent);
        let latest_in = |home: &Path| {
            rivals(
                found
                    .iter()
                    .filter(|transcript| transcript.agent.home() == home)
                    .cloned()
                    .collect(),
            )
            .pop()
        };
        let homes: HashSet<&Path> = found
            .iter()
            .map(|transcript| transcript.agent.home())
            .collect();
        let mut candidates: Vec<Source> = homes.into_iter().filter_map(latest_in).collect();

        // A link to a transcript in another home is no second transcript, and does not move the session.
        let all = candidates.clone();
        candidates.retain(|candidate| !all.iter().any(|other| is_link_to(candidate, other)));

        // An outdated transcript elsewhere does not draw the session away, even while its own home is gone.
        if let Some(own) = own {
            let has_own = candidates.iter().any(is_own);
            let copy = if has_own {
                None
            } else {
                self.spare_transcripts(id).into_iter().next()
            };
            let left_behind = self
                .books()
                .home_of(id)
                .map(|home| home.left_behind.clone())
                .unwrap_or_default();
            let is_outdated = |other: &Source| {
                let stamp = FileStamp::at(&other.path);
                left_behind
                    .iter()
                    .any(|(path, then)| *path == other.path && Some(*then) == stamp)
                    || copy.as_ref().is_some_and(|copy| {
                        is_contained_in(other, copy) && !is_contained_in(copy, other)
                    })
            };
            if has_own || copy.is_some() || !own.home().is_dir() {
                candidates.retain(|candidate| is_own(candidate) || !is_outdated(candidate));
            }
        }

        candidates.sort_by_key(|candidate| {
            (
                !is_configured(candidate),
                !is_own(candidate),
                candidate.path.clone(),
            )
        });
        let mut counting: Vec<Source> = Vec::new();
        for candidate in candidates {
            let gives_way_to = |preferred: &Source| {
                is_contained_in(&candidate, preferred)
                    && !(is_configured(&candidate) && is_contained_in(preferred, &candidate))
            };
            if !counting.iter().any(gives_way_to) {
                counting.retain(|other| {
                    !is_contained_in(other, &candidate) || is_contained_in(&candidate, other)
                });
                counting.push(candidate);
            }
        }
        counting
            .into_iter()
            .map(|transcript| transcript.agent.home().into())
            .collect()
    }
}

/// Whether `link` leads to the file of `target`, and that file really is in `target`'s home and not in `link`'s.
fn is_link_to(link: &Source, target: &Source) -> bool {
    let Ok(file) = link.path.canonicalize() else {
        return false;
    };
    let is_in_home_of = |source: &Source| {
        source
            .agent
            .home()
            .canonicalize()
            .is_ok_and(|home| file.starts_with(home))
    };
    target.path.canonicalize().is_ok_and(|real| real == file)
        && is_in_home_of(target)
        && !is_in_home_of(link)
}

/// Whether the conversation in `other` is the one in `transcript`, or has gone on from it.
fn is_contained_in(transcript: &Source, other: &Source) -> bool {
    transcript.name < other.name
        || (transcript.name == other.name && transcript.is_beginning_of(other))
}

pub(crate) fn the_one(transcripts: Vec<Source>) -> Result<Option<Source>, Refusal> {
    let mut rivals = rivals(transcripts).into_iter();
    match (rivals.next(), rivals.next()) {
        (Some(first), Some(second)) => Err(Refusal::Duplicate {
            first: first.path,
            second: second.path,
        }),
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
