//! Hands a proved session to its agent, and checks what the agent then opened.

use std::io;
use std::sync::{Arc, PoisonError};

use smoor_agents::Agent;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::SessionHome;
use smoor_system::processes::ancestors;

use crate::proof::not_recorded;
use crate::source::Source;
use crate::{History, blocking};

#[derive(Debug)]
pub struct ProvedTranscript {
    pub agent: Arc<dyn Agent>,
    pub path: std::path::PathBuf,
}

impl History {
    pub async fn proved_transcript(
        &self,
        agent: &AgentId,
        id: &SessionId,
    ) -> Result<ProvedTranscript, Refusal> {
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        let Source { agent, path, .. } =
            blocking(move || history.the_proved_transcript(&agent, &id)).await?;
        Ok(ProvedTranscript { agent, path })
    }

    pub async fn record(
        &self,
        id: &SessionId,
        home: &dyn Agent,
    ) -> Result<(), smoor_store::StoreError> {
        let home = SessionHome::new(home.info().id, home.home().into());
        self.add_homes(vec![(id.clone(), home)]).await
    }

    pub async fn confirm_unchanged(&self, agent: &AgentId, id: &SessionId) -> Result<(), Refusal> {
        let seen = self
            .store
            .proof_baselines(std::slice::from_ref(id))
            .await
            .map_err(not_recorded)?;
        let Some(proved) = seen.into_values().find_map(|seen| seen.fingerprint) else {
            return Ok(());
        };
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        blocking(move || {
            let transcript = history.the_proved_transcript(&agent, &id)?;
            let is_same = transcript
                .hash(proved.length)
                .is_ok_and(|(hash, _)| hash.to_string() == proved.hash);
            if is_same {
                Ok(())
            } else {
                Err(Refusal::Changing {
                    path: transcript.path,
                })
            }
        })
        .await
    }

    /// Notes the file that a restore has proved, as the only one that the agent may open.
    pub(crate) fn note_proved_file(&self, id: SessionId, transcript: Source) {
        self.proved_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(id, transcript);
    }

    /// The file that the agent would resume, which must be the file that was proved.
    fn the_proved_transcript(&self, agent: &AgentId, id: &SessionId) -> Result<Source, Refusal> {
        let transcript = self.the_transcript(agent, id)?;
        let proved = self
            .proved_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(id)
            .cloned();
        let Some(proved) = proved.filter(|proved| proved.path != transcript.path) else {
            return Ok(transcript);
        };
        // An agent can unarchive or unpack the file as it opens it.
        let was_moved_by_agent = proved.agent.home() == transcript.agent.home()
            && proved.name == transcript.name
            && (!proved.path.exists() || proved.path.with_extension("") == transcript.path);
        if was_moved_by_agent {
            Ok(transcript)
        } else {
            Err(Refusal::Changing { path: proved.path })
        }
    }

    /// Checks that no process has this conversation open but `own_pid`, or one behind that wrapper.
    /// If that one says what it has open, this must be among it.
    pub async fn confirm_sole_holder(
        &self,
        agent: &AgentId,
        id: &SessionId,
        own_pid: Option<u32>,
    ) -> Result<(), Refusal> {
        let (history, agent, id) = (self.clone(), agent.clone(), id.clone());
        blocking(move || {
            let own = history.own_home(&id);
            let holders_in = |home: &Arc<dyn Agent>| match home.presence().holders() {
                // A home that cannot be read does not hold up the sessions of other homes.
                Err(_) if own.as_ref().is_some_and(|own| own.home() != home.home()) => {
                    Ok(Vec::new())
                }
                holders => holders,
            };
            let holders = history
                .homes_for(&agent, &id)
                .iter()
                .map(holders_in)
                .collect::<io::Result<Vec<_>>>()
                .map_err(|error| Refusal::AgentRefused {
                    cause: format!("its list of open conversations cannot be read ({error})"),
                })?;
            let (of_it, of_others): (Vec<_>, Vec<_>) = holders
                .concat()
                .into_iter()
                .partition(|it| it.session == id);
            let is_own = |pid| {
                own_pid
                    .is_some_and(|own| own == pid || ancestors(pid).any(|ancestor| ancestor == own))
            };
            if let Some(holder) = of_it.iter().find(|holder| !holder.pid.is_some_and(is_own)) {
                return Err(holder.refusal());
            }
            let mistaken = of_others
                .iter()
                .find(|holder| of_it.is_empty() && own_pid.is_some() && holder.pid == own_pid);
            mistaken.map_or(Ok(()), |holder| {
                Err(Refusal::opened_another(&holder.session))
            })
        })
        .await
    }
}
