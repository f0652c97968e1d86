//! What one client's terminal shows, and the output that brings it up to date.
//!
//! A client normally gets the agent's output as it is, so that links, scrollback and everything
//! else work as they do without Smoor. That is not possible while the client has another size than
//! the screen, has fallen behind, or shows a status line. The client then gets the rows that have
//! changed, drawn from the screen, whenever it is ready for more.

use std::fmt::Write;
use std::mem;

use smoor_api::TerminalSize;

use super::screen::{Modes, Processed, Screen, ScreenId};

/// The most output that can wait for a client. A client that is further behind gets the current
/// screen instead.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// Ends a link, and selects the default style and character set.
const RESET_DRAWING: &str = "\x1b]8;;\x1b\\\x1b[m\x1b(B";
/// Lets the whole screen scroll. That moves the cursor, which is therefore saved and restored.
const RESET_SCROLLING: &str = "\x1b7\x1b[r\x1b8";
const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[?2026l";
/// Erases the screen in two parts, because tmux saves a screen that is erased at once to its
/// scrollback.
const ERASE_SCREEN: &str = "\x1b[2H\x1b[J\x1b[H\x1b[K";

/// What all of a terminal's clients should be showing.
pub(super) struct Scene<'a> {
    pub(super) screen: &'a Screen,
    /// The line that says why the agent takes no keys.
    pub(super) status: Option<&'a str>,
    /// Whether the screen's UI has yet to take a key. Such a screen is shown on the client's
    /// alternate screen, so that a start which fails leaves only its error in the user's terminal.
    pub(super) is_preview: bool,
}

/// The state of one client's terminal, as it will be once it has got the pending output.
pub(super) struct View {
    size: TerminalSize,
    pending: String,
    modes: Modes,
    /// The screen whose output the client gets as it is.
    following: Option<ScreenId>,
    /// What was last drawn in each of the client's rows. This is empty if that is not known.
    drawn_rows: Vec<String>,
    is_outdated: bool,
    /// The last screen whose scrollback was written to the client's main screen. If there is none,
    /// the main screen still has the user's own text, which must not be drawn over.
    on_main_screen: Option<ScreenId>,
    has_got_farewell: bool,
}

impl View {
    pub(super) fn new(size: TerminalSize) -> Self {
        Self {
            size,
            pending: String::new(),
            modes: Modes::default(),
            following: None,
            drawn_rows: Vec::new(),
            is_outdated: true,
            on_main_screen: None,
            has_got_farewell: false,
        }
    }

    pub(super) fn size(&self) -> TerminalSize {
        self.size
    }

    /// Whether the client gets the agent's output as it is.
    pub(super) fn is_following(&self) -> bool {
        self.following.is_some()
    }

    pub(super) fn resize(&mut self, size: TerminalSize) {
        self.size = size;
        self.drawn_rows.clear();
    }

    /// Notes that the scene may have changed for another reason than the agent's output.
    pub(super) fn note_scene(&mut self, scene: &Scene<'_>) {
        if !self.follows(scene) {
            self.following = None;
            self.is_outdated = true;
        }
    }

    /// Passes on the output that has just been applied to the scene's screen.
    pub(super) fn relay(&mut self, processed: &Processed, scene: &Scene<'_>) {
        let has_room = self.pending.len() < MAX_BACKLOG_BYTES;
        if has_room && self.follows(scene) {
            self.pending.push_str(&processed.display);
            self.modes = scene.screen.modes();
            return;
        }
        self.following = None;
        self.is_outdated = true;
        if has_room {
            self.pending.push_str(&processed.signals);
        }
    }

    /// Returns the output that brings the client up to date, which is empty if the client is.
    pub(super) fn take_output(&mut self, scene: &Scene<'_>) -> String {
        if mem::take(&mut self.is_outdated) {
            self.draw(scene);
        }
        self.take_pending()
    }

    /// Returns the output that is already waiting for the client, without drawing anything new.
    pub(super) fn take_pending(&mut self) -> String {
        mem::take(&mut self.pending)
    }

    /// Returns the client's last output. It resets every mode, and leaves what the agent has left
    /// on its main screen. Below that, it hands back the user's `unsent` text.
    pub(super) fn take_farewell(&mut self, screen: &Screen, unsent: Option<String>) -> String {
        if mem::replace(&mut self.has_got_farewell, true) {
            return String::new();
        }
        self.leave(screen);
        if let Some(text) = unsent {
            let text = text.replace('\n', "\r\n");
            write!(
                self.pending,
                "The agent did not get what you typed:\r\n{text}\r\n"
            )
            .ok();
        }
        self.take_pending()
    }

    fn leave(&mut self, screen: &Screen) {
        self.pending.push_str(RESET_DRAWING);
        self.set_modes(Modes::default());
        self.pending.push_str(RESET_SCROLLING);
        self.pending.push_str(END_FRAME);
        if self.following == Some(screen.id()) {
            return;
        }
        if self.on_main_screen == Some(screen.id()) {
            self.pending.push_str(ERASE_SCREEN);
        }
        if !screen.modes().is_alternate_screen() {
            self.write_scrollback_once(screen);
            for row in 0..screen.grid().used_rows() {
                let text = screen.grid().draw_row(row, u16::MAX);
                write!(self.pending, "{text}\r\n").ok();
            }
        }
    }

    fn follows(&self, scene: &Scene<'_>) -> bool {
        self.following == Some(scene.screen.id()) && self.can_follow(scene)
    }

    fn can_follow(&self, scene: &Scene<'_>) -> bool {
        scene.status.is_none() && self.size == scene.screen.grid().size()
    }

    /// Draws the scene. If the client can take the agent's output as it is from here on, this also
    /// restores the state on which that output relies.
    fn draw(&mut self, scene: &Scene<'_>) {
        let screen = scene.screen;
        let modes = match scene.status {
            Some(_) => screen.modes().inactive(scene.is_preview),
            None => screen.modes(),
        };
        self.pending.push_str(BEGIN_FRAME);
        self.pending.push_str(RESET_DRAWING);
        self.set_modes(modes);
        if self.drawn_rows.is_empty() {
            self.pending.push_str(RESET_SCROLLING);
            if let Some(title) = screen.title() {
                write!(self.pending, "\x1b]0;{title}\x07").ok();
            }
        }
        if !modes.is_alternate_screen() && self.write_scrollback_once(screen) {
            // This scrolls everything above the cursor out of the way.
            let line_feeds = "\n".repeat(usize::from(self.size.rows) - 1);
            self.pending.push_str(&line_feeds);
            self.drawn_rows.clear();
        }

        let top = self.top_row(screen);
        self.draw_rows(self.rows_of(scene, top));
        self.following = self.can_follow(scene).then_some(screen.id());
        if self.is_following() {
            self.drawn_rows.clear();
            self.pending.push_str(screen.scroll_region());
            self.pending.push_str(&screen.grid().current_style());
        }
        let (row, column) = screen.grid().cursor();
        let row = row.saturating_sub(top);
        write!(self.pending, "\x1b[{};{}H{END_FRAME}", row + 1, column + 1).ok();
    }

    fn set_modes(&mut self, modes: Modes) {
        if modes.is_alternate_screen() != self.modes.is_alternate_screen() {
            self.drawn_rows.clear();
        }
        modes.write_changes(&self.modes, &mut self.pending);
        self.modes = modes;
    }

    /// Writes the screen's scrollback at the client's cursor, and returns true, unless the client
    /// has it already. The rows of an earlier screen are written over.
    fn write_scrollback_once(&mut self, screen: &Screen) -> bool {
        match self.on_main_screen.replace(screen.id()) {
            Some(earlier) if earlier == screen.id() => return false,
            Some(_) => self.pending.push_str(ERASE_SCREEN),
            None => self.pending.push('\r'),
        }
        screen.grid().write_scrollback(&mut self.pending);
        true
    }

    /// Returns the row of the screen that is the client's first. A client that is too short is
    /// shown the end of the text, where the agents have their message fields and prompts.
    fn top_row(&self, screen: &Screen) -> u16 {
        let grid = screen.grid();
        if self.size.rows >= grid.size().rows {
            return 0;
        }
        grid.used_rows().saturating_sub(self.size.rows)
    }

    /// Returns the text of each of the client's rows. The status line covers the last of them.
    fn rows_of(&self, scene: &Scene<'_>, top: u16) -> Vec<String> {
        let TerminalSize { rows, columns } = self.size;
        let grid = scene.screen.grid();
        let mut texts: Vec<String> = (top..top + rows)
            .map(|row| grid.draw_row(row, columns))
            .collect();
        if let Some(status) = scene.status {
            let mut lines = status_rows(status, columns.into());
            lines.truncate(texts.len());
            texts.splice(texts.len() - lines.len().., lines);
        }
        texts
    }

    fn draw_rows(&mut self, rows: Vec<String>) {
        for (index, text) in rows.iter().enumerate() {
            if self.drawn_rows.get(index) != Some(text) {
                write!(self.pending, "\x1b[{}H\x1b[K{text}", index + 1).ok();
            }
        }
        self.drawn_rows = rows;
    }
}

/// Returns the rows that show a status line in inverse video, wrapped at `columns`.
fn status_rows(status: &str, columns: usize) -> Vec<String> {
    let text = status.replace(char::is_control, " ");
    let lines = textwrap::wrap(&text, columns.saturating_sub(2).max(1));
    let rows = lines.iter().map(|line| format!("\x1b[7m {line} \x1b[m"));
    rows.collect()
}
