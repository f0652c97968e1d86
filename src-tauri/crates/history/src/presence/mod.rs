//! Finds out which processes have sessions open. Such a process is a *holder*.
//!
//! [`Holders`] answers questions about this moment. [`PresenceMonitor`] is the task that reports
//! external sessions, such as those in a terminal or an editor, as they start and end.

mod details;
mod monitor;

use std::collections::HashSet;
use std::{iter, process};

use smoor_core::session::Holder;
use smoor_core::{AgentId, Refusal, SessionId};
use smoor_system::processes::ancestors;
use smoor_system::tasks::run_blocking;

pub use self::details::DetailsMonitor;
pub use self::monitor::PresenceMonitor;
use crate::homes::Homes;

/// Asks the agents' homes which processes have sessions open.
#[derive(Debug, Clone)]
pub struct Holders {
    homes: Homes,
}

impl Holders {
    pub(crate) fn new(homes: &Homes) -> Self {
        Self {
            homes: homes.clone(),
        }
    }

    /// Checks that no process has a session open except `own_pid` or one of its descendants, since
    /// an agent can run behind a wrapper script. Also refuses if `own_pid` reports that it has only
    /// other sessions open.
    pub async fn confirm_sole_holder(
        &self,
        agent: &AgentId,
        id: &SessionId,
        own_pid: Option<u32>,
    ) -> Result<(), Refusal> {
        let holders = self.list_for(agent, id).await?;
        refuse_other_holder(&holders, id, own_pid)?;
        if own_pid.is_some()
            && holders.iter().all(|holder| holder.session != *id)
            && let Some(mistaken) = holders.iter().find(|holder| holder.pid == own_pid)
        {
            return Err(Refusal::opened_another(&mistaken.session));
        }
        Ok(())
    }

    /// Like [`confirm_sole_holder`](Self::confirm_sole_holder), for a process that has just turned to
    /// the session, and so may still report the session that it has left.
    pub async fn confirm_no_other_holder(
        &self,
        agent: &AgentId,
        id: &SessionId,
        own_pid: Option<u32>,
    ) -> Result<(), Refusal> {
        refuse_other_holder(&self.list_for(agent, id).await?, id, own_pid)
    }

    /// Lists the processes that have any session open in the homes in which session `id` can be.
    async fn list_for(&self, agent: &AgentId, id: &SessionId) -> Result<Vec<Holder>, Refusal> {
        let (this, agent, id) = (self.clone(), agent.clone(), id.clone());
        run_blocking(move || this.in_homes_of(&agent, &id)).await
    }

    /// Returns the sessions that any process has open, whether or not Smoor started the process.
    pub(crate) fn open_sessions(&self) -> HashSet<SessionId> {
        self.all()
            .into_iter()
            .map(|holder| holder.session)
            .collect()
    }

    /// Returns the processes with a session open that belong neither to Smoor nor to the `orphans`
    /// of an earlier Smoor, in a stable order.
    fn external(&self, orphans: &[u32]) -> Vec<Holder> {
        let mut holders = self.all();
        holders.retain(|holder| holder.pid.is_none_or(|pid| is_external(pid, orphans)));
        holders.sort_by(|a, b| (a.pid, &a.session).cmp(&(b.pid, &b.session)));
        holders
    }

    /// Returns the processes that have a session open, in every agent home that can be read. The
    /// health check reports an unreadable home, and a restore in that home is refused.
    fn all(&self) -> Vec<Holder> {
        self.homes
            .agents()
            .iter()
            .flat_map(|home| home.presence().holders().unwrap_or_default())
            .collect()
    }

    /// Returns the processes that have any session open, in each agent home that could hold the
    /// given session.
    fn in_homes_of(&self, agent: &AgentId, id: &SessionId) -> Result<Vec<Holder>, Refusal> {
        let own = self.homes.of_session(id);
        let mut holders = Vec::new();
        for home in self.homes.to_search(agent, id) {
            match home.presence().holders() {
                Ok(found) => holders.extend(found),
                // An unreadable home does not block the sessions of other homes.
                Err(_) if own.as_ref().is_some_and(|own| own.home() != home.home()) => {}
                Err(error) => {
                    return Err(Refusal::AgentRefused {
                        cause: format!("its list of open conversations cannot be read ({error})"),
                    });
                }
            }
        }
        Ok(holders)
    }
}

/// Whether a process is running and descends neither from Smoor nor from an agent that an earlier
/// Smoor left behind. Ancestry decides, because a child announces itself before Smoor knows its
/// pid, and can run behind a wrapper script.
fn is_external(pid: u32, orphans: &[u32]) -> bool {
    let mut ancestors = ancestors(pid).peekable();
    let is_running = ancestors.peek().is_some();
    is_running
        && iter::once(pid)
            .chain(ancestors)
            .all(|pid| pid != process::id() && !orphans.contains(&pid))
}

/// Refuses if a process other than `own_pid` or one of its descendants has session `id` open.
fn refuse_other_holder(
    holders: &[Holder],
    id: &SessionId,
    own_pid: Option<u32>,
) -> Result<(), Refusal> {
    let is_own = |pid| {
        own_pid.is_some_and(|own| own == pid || ancestors(pid).any(|ancestor| ancestor == own))
    };
    let mut of_session = holders.iter().filter(|holder| holder.session == *id);
    match of_session.find(|holder| !holder.pid.is_some_and(is_own)) {
        Some(other) => Err(other.refusal()),
        None => Ok(()),
    }
}
