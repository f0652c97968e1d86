//! Answers the dialogs of the agents' terminal UIs, which ignore keys for a moment after they open.
//!
//! Codex paints a dialog and then discards the input that is waiting. If that input is Esc, Codex
//! takes it for the start of an escape sequence and swallows every further Esc, so pressing Esc
//! again does not help. Claude Code's trust dialog answers an early key by resetting its cursor.
//! Neither UI says when it is ready, so the methods here check the effect of each key.

use std::cmp::Ordering;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::{Tmux, poll_forever};

/// How long a dialog is left alone after it appears. This is longer than the time for which Claude
/// Code refuses keys.
const OPENING_TIME: Duration = Duration::from_millis(500);
/// How long a key may have no effect before it counts as discarded. This is long, because a key
/// that is only late must not be pressed twice.
const KEY_TIMEOUT: Duration = Duration::from_secs(5);
/// The marks with which Claude Code and Codex point at the selected option.
const CURSORS: [char; 2] = ['❯', '›'];

impl Tmux<'_> {
    /// Waits for the dialog that shows `question`, chooses the first option that begins with
    /// `option`, and waits until `question` has gone. `question` must stand above the options or be
    /// the first of them, and must not be part of the next dialog.
    pub async fn choose(&self, question: &str, option: &str) {
        self.wait_for_dialog(question).await;
        let step = async || {
            let Some(dialog) = self.dialog(question).await else {
                return (!self.screen().await.contains(question)).then_some(());
            };
            let key = match dialog.position(option)?.cmp(&dialog.cursor) {
                Ordering::Less => "Up",
                Ordering::Equal => "Enter",
                Ordering::Greater => "Down",
            };
            self.press_in_dialog(question, &dialog, key).await;
            None
        };
        self.wait_for(&format!("{option:?} to be chosen for {question:?}"), step)
            .await;
    }

    /// Waits for the dialog that shows `question`, leaves it with Esc, and waits until `question`
    /// has gone. The dialog's cursor must not be on its last option.
    pub async fn dismiss(&self, question: &str) {
        let opened = self.wait_for_dialog(question).await;
        // Esc can be pressed only once, so an arrow key first proves that the dialog reads keys.
        let probe = async || {
            self.press_in_dialog(question, &opened, "Down")
                .await
                .then_some(())
        };
        self.wait_for(&format!("the cursor to move in {question:?}"), probe)
            .await;
        self.press("Escape").await;
        self.stops_showing(question).await;
    }

    async fn wait_for_dialog(&self, question: &str) -> Dialog {
        let description = format!("the dialog {question:?}");
        let find = async || self.dialog(question).await;
        self.wait_for(&description, find).await;
        sleep(OPENING_TIME).await;
        self.wait_for(&description, find).await
    }

    /// Presses `key`, and returns whether the dialog has since moved its cursor or closed.
    async fn press_in_dialog(&self, question: &str, before: &Dialog, key: &str) -> bool {
        self.press(key).await;
        let has_changed = async || {
            let cursor = self.dialog(question).await.map(|dialog| dialog.cursor);
            (cursor != Some(before.cursor)).then_some(())
        };
        timeout(KEY_TIMEOUT, poll_forever(has_changed))
            .await
            .is_ok()
    }

    async fn dialog(&self, question: &str) -> Option<Dialog> {
        Dialog::find(&self.screen().await, question)
    }
}

/// The lines of a screen from a dialog's question to the bottom.
struct Dialog {
    lines: Vec<String>,
    /// The index of the line with the selected option.
    cursor: usize,
}

impl Dialog {
    /// Returns the dialog that shows `question`, if it has been painted as far as its cursor.
    fn find(screen: &str, question: &str) -> Option<Self> {
        let above = &screen[..screen.rfind(question)?];
        let lines: Vec<String> = screen
            .lines()
            .skip(above.matches('\n').count())
            .map(|line| line.trim_start_matches([' ', '│']).to_owned())
            .collect();
        let cursor = lines.iter().position(|line| line.starts_with(CURSORS))?;
        Some(Self { lines, cursor })
    }

    /// Returns the index of the first line whose label, after any cursor and number, begins with
    /// `option`.
    fn position(&self, option: &str) -> Option<usize> {
        self.lines.iter().position(|line| {
            line.trim_start_matches(|character: char| !character.is_alphabetic())
                .starts_with(option)
        })
    }
}
