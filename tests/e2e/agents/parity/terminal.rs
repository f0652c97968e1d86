//! The half of a row that runs in the agent's own terminal UI.

use std::time::{Duration, Instant};

use smoor_testkit::{ScriptedTurn, Tmux, poll_until};

use super::turn::{Answer, Ending, Frontend, PROMPT, RETIRED_SETTING, Status};
use crate::rig::Rig;

/// The questions with which the two agents ask for permission.
const QUESTIONS: [&str; 3] = [
    "Do you want to ",
    "Would you like to ",
    "MCP server to run tool",
];

/// Dialogs that ask about no tool call, and that the user leaves with Enter.
const OTHER_DIALOGS: [&str; 3] = [
    // Codex shows this at each start in an untrusted folder.
    "› 1. Open restricted",
    // The simulated model, like some gateways, has no safety check for Claude Code's auto mode.
    "enter to stay in auto mode",
    "❯ Continue without using this MCP server",
];

const ENDINGS: [(&str, Ending); 5] = [
    (ScriptedTurn::FINAL_REPLY, Ending::Finished),
    ("What should Claude do instead?", Ending::Interrupted),
    ("Conversation interrupted", Ending::Interrupted),
    ("blocked by hook", Ending::Blocked),
    (RETIRED_SETTING, Ending::NotStarted),
];

/// How long to wait before pressing Enter again in a terminal dialog. A dialog ignores keys for a
/// moment after it opens.
const ENTER_REPEAT: Duration = Duration::from_millis(250);
/// How long to wait before pressing an arrow key again in a terminal dialog. An extra Enter does
/// nothing, but an extra arrow key would move past the option, so this wait is much longer.
const ARROW_REPEAT: Duration = Duration::from_secs(5);

pub(super) struct Terminal<'a> {
    tmux: Tmux<'a>,
    screen: String,
    /// The line that the last key was meant for, and when that key was pressed.
    last_key: Option<(String, Instant)>,
}

impl<'a> Terminal<'a> {
    pub(super) async fn start(rig: &'a Rig, agent: &str) -> Self {
        let command: &[&str] = if agent == "codex" {
            &[agent, "--no-daemon", PROMPT]
        } else {
            &[agent, PROMPT]
        };
        Self {
            tmux: Tmux::run(&rig.home, &rig.project, command).await,
            screen: String::new(),
            last_key: None,
        }
    }

    /// Quits the agent as a user would, and waits until it has exited. The agent shows a reply
    /// before it saves the reply, so hanging up the terminal could leave an incomplete transcript.
    pub(super) async fn quit(mut self) {
        poll_until("the agent to quit", async || {
            self.screen = self.tmux.screen().await;
            // Ctrl+D quits only from an empty message field, which Ctrl+U makes.
            self.tmux.press("C-u").await;
            self.tmux.press("C-d").await;
            self.tmux.press("C-d").await;
            let is_dead = self.tmux.command(["display-message", "-p", "#{pane_dead}"]);
            (is_dead.await.trim() == "1").then_some(())
        })
        .await;
    }

    /// The label of the option that the cursor is on, if a question is open.
    fn selected_option(&self) -> Option<&str> {
        let question = QUESTIONS
            .iter()
            .find_map(|question| self.screen.find(question))?;
        let option = self.screen[question..]
            .lines()
            .find_map(|line| line.trim().strip_prefix(['❯', '›']))?;
        // Claude Code shows a panel of changed files beside the conversation.
        let option = option.split('│').next()?.trim_end();
        Some(option.trim_start_matches(|character: char| !character.is_alphabetic()))
    }

    async fn press(&mut self, key: &str, line: &str, repeat: Duration) {
        let is_pending = self
            .last_key
            .as_ref()
            .is_some_and(|(last, time)| last == line && time.elapsed() < repeat);
        if !is_pending {
            self.tmux.press(key).await;
            self.last_key = Some((line.to_owned(), Instant::now()));
        }
    }
}

impl Frontend for Terminal<'_> {
    async fn status(&mut self) -> Status {
        self.screen = self.tmux.screen().await;
        if self.selected_option().is_some() {
            return Status::Asking;
        }
        if let Some(dialog) = OTHER_DIALOGS
            .into_iter()
            .find(|dialog| self.screen.contains(dialog))
        {
            self.press("Enter", dialog, ENTER_REPEAT).await;
        }
        let ending = ENDINGS
            .into_iter()
            .find(|(text, _)| self.screen.contains(text));
        ending.map_or(Status::Working, |(_, ending)| Status::Ended(ending))
    }

    async fn answer(&mut self, answer: Answer) {
        let option = self.selected_option().unwrap().to_owned();
        let is_wanted = match answer {
            Answer::Allow => {
                option == "Yes"
                    || option.starts_with("Yes, proceed")
                    || option.starts_with("Allow  ")
            }
            Answer::Always => option.starts_with("Yes, and don"),
            Answer::Deny => option.starts_with("No"),
        };
        if is_wanted {
            self.press("Enter", &option, ENTER_REPEAT).await;
        } else {
            self.press("Down", &option, ARROW_REPEAT).await;
        }
    }
}

/// Prints the terminal's screen, which the test harness shows only if the test fails.
impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let lines: Vec<_> = self
            .screen
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
            .collect();
        eprintln!("The terminal last showed:\n{}", lines.join("\n"));
    }
}
