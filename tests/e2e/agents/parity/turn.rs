//! Plays the user's part in a scripted turn, whichever program shows the agent's prompts.

use smoor_testkit::{ScriptedTurn, poll_until};

pub(super) const PROMPT: &str = "Follow the script";

/// What Codex prints about a setting that it no longer supports. In these tests, that is the only
/// reason why an agent does not start.
pub(super) const RETIRED_SETTING: &str = "is no longer supported";

/// The answer that the user gives to every prompt of a turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Answer {
    Allow,
    Always,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// The turn ended with the model's final reply.
    Finished,
    Interrupted,
    Failed,
    /// A hook kept the message from the model, and the user was told.
    Blocked,
    /// The agent did not start, and the user was told why.
    NotStarted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Status {
    Working,
    Asking,
    Ended(Ending),
}

/// The program in which the user meets the agent: its terminal UI, or Smoor.
pub(super) trait Frontend {
    async fn status(&mut self) -> Status;

    /// Answers the open prompt, or takes a step towards that. It is called for as long as a prompt
    /// is open.
    async fn answer(&mut self, answer: Answer);
}

/// What the user saw of a turn.
pub(super) struct Played {
    /// For each call that the model made, whether the user was asked about it.
    pub asked: Vec<bool>,
    pub ending: Ending,
}

pub(super) async fn play(
    frontend: &mut impl Frontend,
    turn: &ScriptedTurn,
    calls: usize,
    answer: Answer,
) -> Played {
    let mut asked = Vec::new();
    let mut released = 0;
    loop {
        let description = format!("the agent to go on after {released} replies");
        let ending = poll_until(&description, async || {
            // The model is checked first, so that no prompt about the previous call can be open
            // once it is released.
            let wants_reply = released <= calls && turn.has_reached(released);
            match frontend.status().await {
                Status::Working => wants_reply.then_some(None),
                Status::Ended(ending) => Some(Some(ending)),
                Status::Asking => {
                    *asked
                        .last_mut()
                        .expect("the agent asked before the model made any call") = true;
                    frontend.answer(answer).await;
                    None
                }
            }
        });
        if let Some(ending) = ending.await {
            return Played { asked, ending };
        }
        if released < calls {
            asked.push(false);
        }
        turn.release(released);
        released += 1;
    }
}
