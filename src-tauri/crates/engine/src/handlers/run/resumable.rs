//! Finds the conversation that a command line asks to resume. Like the agent itself, this looks
//! only in the caller's agent home, so a conversation never continues on another account.

use std::cmp::Reverse;

use smoor_agents::ResumeTarget;
use smoor_api::{ApiError, Session};
use smoor_core::board::{self, Board};
use smoor_core::{Refusal, SessionId};
use smoor_history::History;

use super::command_line::CommandLine;
use crate::actor::Inbox;
use crate::handlers::{BoardAccess, Dependencies, usage};

/// The length from which a name is also taken for the beginning of an id. A shorter name could
/// match an id by chance.
const MIN_ID_PREFIX: usize = 8;

pub(super) struct Resumable {
    board: BoardAccess,
    history: History,
    inbox: Inbox,
}

impl Resumable {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
        }
    }

    /// Returns the conversation that `target` selects, or `None` if the user has yet to pick one.
    pub(super) async fn select(
        &self,
        command: &CommandLine,
        target: &ResumeTarget,
    ) -> Result<Option<SessionId>, ApiError> {
        Ok(match target {
            ResumeTarget::Named(name) => Some(self.named(command, name).await?),
            ResumeTarget::Latest => Some(self.recent(command).await?.swap_remove(0).id),
            ResumeTarget::Picker => None,
        })
    }

    /// Returns the conversations of the command's folder, or of all folders if the command asks for
    /// that, most recent first. Fails if there is none.
    pub(super) async fn recent(&self, command: &CommandLine) -> Result<Vec<Session>, ApiError> {
        let folder = command.folder.clone();
        let is_any_folder = command.interactive.resumes_any_folder;
        let is_wanted = move |session: &board::Session| {
            session.facts().begun && (is_any_folder || session.folder() == Some(&folder))
        };
        let mut sessions = self.find(command, is_wanted).await?;
        sessions.retain(|session| self.is_in_home(session, command));
        if sessions.is_empty() {
            return Err(usage(format!(
                "{} has no conversation in {}. Start a new one, or name the one to resume.",
                command.home.info().name,
                command.folder.display()
            )));
        }
        Ok(sessions)
    }

    /// Returns the conversation that has this id or title. If several do, one in the command's
    /// folder is preferred.
    async fn named(&self, command: &CommandLine, name: &str) -> Result<SessionId, ApiError> {
        let wanted = name.to_owned();
        let is_wanted = move |session: &board::Session| {
            (wanted.len() >= MIN_ID_PREFIX && session.id().as_str().starts_with(&wanted))
                || session.title() == wanted
                || session.facts().name.as_ref() == Some(&wanted)
        };
        let (mut matches, elsewhere): (Vec<_>, Vec<_>) = (self.find(command, is_wanted).await?)
            .into_iter()
            .partition(|session| self.is_in_home(session, command));
        let is_in_folder = |session: &Session| session.cwd.as_ref() == Some(&command.folder);
        if matches.iter().any(is_in_folder) {
            matches.retain(is_in_folder);
        }
        match (matches.as_slice(), elsewhere.first()) {
            ([only], _) => Ok(only.id.clone()),
            ([first, second, ..], _) => Err(usage(format!(
                "Several conversations match \"{name}\", including {} and {}. Resume one by its \
                 id.",
                first.id, second.id
            ))),
            ([], Some(other)) => Err(self.in_another_home(other, command)?.into()),
            ([], None) => Err(usage(format!(
                "{} has no conversation with the id or name \"{name}\". Check it in the session \
                 list.",
                command.home.info().name
            ))),
        }
    }

    /// Returns the agent's sessions in any home that `is_wanted` accepts, most recent first.
    async fn find(
        &self,
        command: &CommandLine,
        is_wanted: impl Fn(&board::Session) -> bool + Send + 'static,
    ) -> Result<Vec<Session>, ApiError> {
        self.board.refresh().await?;
        let agent = command.home.info().id;
        let list = move |board: &Board| -> Vec<Session> {
            let of_agent = board.sessions().filter(|session| *session.agent() == agent);
            let wanted = of_agent.filter(|session| is_wanted(session));
            wanted.map(Session::from).collect()
        };
        let mut sessions = self.inbox.with_board(list).await?;
        sessions.sort_by_key(|session| Reverse(session.last_activity));
        Ok(sessions)
    }

    fn is_in_home(&self, session: &Session, command: &CommandLine) -> bool {
        let home = self.history.homes().for_launch(&session.agent, &session.id);
        home.is_ok_and(|home| home.home() == command.home.home())
    }

    /// Returns the refusal to resume a session that belongs to another home than the command's.
    fn in_another_home(
        &self,
        session: &Session,
        command: &CommandLine,
    ) -> Result<Refusal, Refusal> {
        let homes = self.history.homes();
        let own = homes.for_launch(&session.agent, &session.id)?;
        Ok(Refusal::Unsupported(format!(
            "Session {} belongs to the agent home {}, but this terminal uses {}, which may be \
             another account. To continue on the session's own account, attach to it.",
            session.id,
            own.home().display(),
            command.home.home().display()
        )))
    }
}
