//! The half of a row that runs in Smoor.

use smoor_api::Session;
use smoor_core::session::TurnOutcome;
use smoor_testkit::TestProcess;

use super::turn::{Answer, Ending, Frontend, PROMPT, RETIRED_SETTING, Status};
use crate::rig::{Rig, assert_says};

pub(super) struct Hosted<'a> {
    rig: &'a Rig,
    is_refused: bool,
    /// The hosted session's state when the test last asked for it.
    session: Option<Session>,
    _engine: TestProcess,
}

impl<'a> Hosted<'a> {
    /// Starts a hosted session with the agent's own model and mode. Starting the session in the
    /// project trusts that folder in Smoor.
    pub(super) async fn start(rig: &'a Rig, agent: &str) -> Self {
        let engine = rig.serve().await;
        let output = rig.run(&["new", "--agent", agent, PROMPT]).await;
        let is_refused = output.code != 0;
        if is_refused {
            assert_says(&output.stderr, &[RETIRED_SETTING]);
        }
        Self {
            rig,
            is_refused,
            session: None,
            _engine: engine,
        }
    }
}

impl Frontend for Hosted<'_> {
    async fn status(&mut self) -> Status {
        if self.is_refused {
            return Status::Ended(Ending::NotStarted);
        }
        // The session is the only one in its home, and its id changes when Codex names it.
        let session = self
            .rig
            .wait_for_board("the session", |board| {
                board.sessions.values().next().cloned()
            })
            .await;
        let session = self.session.insert(session);
        match session.last_turn {
            _ if !session.prompts.is_empty() => Status::Asking,
            None => Status::Working,
            Some(TurnOutcome::Finished) => Status::Ended(Ending::Finished),
            Some(TurnOutcome::Interrupted) => Status::Ended(Ending::Interrupted),
            Some(TurnOutcome::Blocked) => Status::Ended(Ending::Blocked),
            Some(TurnOutcome::Failed) => Status::Ended(Ending::Failed),
            Some(outcome) => panic!("the turn ended as {outcome:?}"),
        }
    }

    async fn answer(&mut self, answer: Answer) {
        let session = self.session.as_ref().unwrap();
        let (id, prompt) = (session.id.as_str(), &session.prompts[0]);
        let word = match answer {
            Answer::Allow => "allow",
            Answer::Always => "always",
            Answer::Deny => "deny",
        };
        self.rig
            .session(&["answer", id, "--prompt", &prompt.id, word])
            .await;
        self.rig
            .wait_for_session(id, |session| !session.prompts.contains(prompt))
            .await;
    }
}

/// Prints the hosted session's last state, which the test harness shows only if the test fails.
impl Drop for Hosted<'_> {
    fn drop(&mut self) {
        eprintln!("Smoor last showed: {:?}", self.session);
    }
}
