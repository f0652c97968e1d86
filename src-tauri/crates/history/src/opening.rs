//! Hands a proved session to its agent, and checks what the agent then opened.

use std::io;
use std::path::Path;
use std::process::Command;

use smoor_agents::Codec;
use smoor_core::agent::{Launch, Opening};
use smoor_core::board::Subject;
use smoor_core::catalog::Catalog;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_system::processes::ancestors;

use crate::proof::{not_recorded, usable_folder};
use crate::{History, blocking};

impl History {
    /// A resume runs in the home that has the session.
    pub async fn host(&self, launch: Launch) -> Result<(Command, Box<dyn Codec>), Refusal> {
        let history = self.clone();
        blocking(move || match launch.opening {
            Opening::New => history.agents().get(&launch.agent)?.host(&launch, None),
            Opening::Resume { .. } => {
                let transcript = history.the_transcript(&launch.agent, &launch.id)?;
                transcript.agent.host(&launch, Some(&transcript.path))
            }
        })
        .await
    }

    /// As the agent last gave it. Only one that has never run under Smoor is started for that.
    pub async fn catalog(&self, agent: &AgentId, folder: &Path) -> Result<Catalog, Refusal> {
        if let Some(known) = self.store.catalog(agent, folder).await.map_err(not_recorded)? {
            return Ok(known);
        }
        let asked = self.agents().get(agent)?.clone();
        let catalog = blocking(move || asked.catalog()).await?;
        self.store.save_catalog(agent, Path::new(""), &catalog).await.map_err(not_recorded)?;
        Ok(catalog)
    }

    pub async fn for_terminal(&self, subject: Subject) -> Result<Command, Refusal> {
        let history = self.clone();
        blocking(move || {
            let transcript = history.the_transcript(&subject.agent, &subject.id)?;
            transcript.agent.ready_for_terminal(&subject.id, &transcript.path, usable_folder(&subject)?)
        })
        .await
    }

    /// Checks that this process alone has the conversation open, and that the transcript was not
    /// cut or replaced between the proof and the agent's reading of it.
    pub async fn confirm_opened(&self, launch: &Launch, pid: u32) -> Result<(), Refusal> {
        self.confirm_holder(&launch.agent, &launch.id, Some(pid)).await?;
        self.note_hosted(&launch.id).await.map_err(not_recorded)?;
        let seen = self.store.seen(std::slice::from_ref(&launch.id)).await.map_err(not_recorded)?;
        let Some(proved) = seen.into_values().find_map(|seen| seen.fingerprint) else { return Ok(()) };
        let (history, launch) = (self.clone(), launch.clone());
        blocking(move || {
            let transcript = history.the_transcript(&launch.agent, &launch.id)?;
            let is_same = transcript.hash(proved.length).is_ok_and(|(hash, _)| hash.to_string() == proved.hash);
            if is_same { Ok(()) } else { Err(Refusal::Changing { path: transcript.path }) }
        })
        .await
    }

    /// Checks that no process has this conversation open but `own_pid`, or one behind that wrapper.
    /// If that one says what it has open, this must be among it.
    pub(crate) async fn confirm_holder(
        &self,
        agent: &AgentId,
        id: &SessionId,
        own_pid: Option<u32>,
    ) -> Result<(), Refusal> {
        let (homes, id) = (self.homes_of(agent), id.clone());
        blocking(move || {
            let holders = homes.iter().map(|home| home.holders()).collect::<io::Result<Vec<_>>>().map_err(|error| {
                Refusal::AgentRefused { cause: format!("its list of open conversations cannot be read ({error})") }
            })?;
            let (of_it, of_others): (Vec<_>, Vec<_>) = holders.concat().into_iter().partition(|it| it.session == id);
            let is_own = |pid| own_pid.is_some_and(|own| own == pid || ancestors(pid).any(|ancestor| ancestor == own));
            if let Some(holder) = of_it.iter().find(|holder| !holder.pid.is_some_and(is_own)) {
                return Err(holder.refusal());
            }
            let mistaken =
                of_others.iter().find(|holder| of_it.is_empty() && own_pid.is_some() && holder.pid == own_pid);
            mistaken.map_or(Ok(()), |holder| Err(Refusal::opened_another(&holder.session)))
        })
        .await
    }
}
