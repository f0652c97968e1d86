//! Hands a proved session to its agent, and checks what the agent then opened.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, PoisonError};

use smoor_agents::{Agent, Codec};
use smoor_core::agent::{Launch, Opening};
use smoor_core::board::Subject;
use smoor_core::catalog::Catalog;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_store::SessionHome;
use smoor_system::processes::ancestors;

use crate::proof::{not_recorded, usable_folder};
use crate::source::Source;
use crate::{History, blocking};

impl History {
    /// A resume runs in the home that has the session.
    pub async fn host(&self, launch: Launch) -> Result<(Command, Box<dyn Codec>), Refusal> {
        let history = self.clone();
        blocking(move || match launch.opening {
            Opening::New => history
                .agents()
                .get(&launch.agent)?
                .launcher()
                .host(&launch, None),
            Opening::Resume { .. } => {
                let transcript = history.the_proved_transcript(&launch.agent, &launch.id)?;
                transcript
                    .agent
                    .launcher()
                    .host(&launch, Some(&transcript.path))
            }
        })
        .await
    }

    /// As the agent last gave it. Only one that has never run under Smoor is started for that.
    pub async fn catalog(&self, agent: &AgentId, folder: &Path) -> Result<Catalog, Refusal> {
        if let Some(known) = self
            .store
            .catalog(agent, folder)
            .await
            .map_err(not_recorded)?
        {
            return Ok(known);
        }
        let asked = self.agents().get(agent)?.clone();
        let catalog = blocking(move || asked.launcher().catalog()).await?;
        self.store
            .save_catalog(agent, Path::new(""), &catalog)
            .await
            .map_err(not_recorded)?;
        Ok(catalog)
    }

    pub async fn for_terminal(
        &self,
        subject: Subject,
        mode: Option<String>,
    ) -> Result<Command, Refusal> {
        let history = self.clone();
        blocking(move || {
            let transcript = history.the_proved_transcript(&subject.agent, &subject.id)?;
            transcript.agent.launcher().prepare_terminal(
                &subject.id,
                &transcript.path,
                usable_folder(&subject)?,
                mode.as_deref(),
            )
        })
        .await
    }

    /// Checks that this process alone has the conversation open, and that the transcript was not
    /// cut or replaced between the proof and the agent's reading of it.
    pub async fn confirm_opened(&self, launch: &Launch, pid: u32) -> Result<(), Refusal> {
        if matches!(launch.opening, Opening::New) {
            let home = SessionHome::new(
                launch.agent.clone(),
                self.agents().get(&launch.agent)?.home().into(),
            );
            self.add_homes(vec![(launch.id.clone(), home)])
                .await
                .map_err(not_recorded)?;
        }
        self.confirm_holder(&launch.agent, &launch.id, Some(pid))
            .await?;
        self.note_hosted(&launch.id).await.map_err(not_recorded)?;
        let seen = self
            .store
            .seen(std::slice::from_ref(&launch.id))
            .await
            .map_err(not_recorded)?;
        let Some(proved) = seen.into_values().find_map(|seen| seen.fingerprint) else {
            return Ok(());
        };
        let (history, launch) = (self.clone(), launch.clone());
        blocking(move || {
            let transcript = history.the_proved_transcript(&launch.agent, &launch.id)?;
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
    pub(crate) async fn confirm_holder(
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
