//! The screen of one agent process: what it has drawn, and which modes it has set.
//!
//! The agent's output is split into [`sequences`], each of which is read as one of the
//! [`commands`]. Whatever draws goes to both the [`grid`] and the clients, so they stay alike.

mod commands;
mod grid;
mod modes;
mod queries;
mod sequences;
#[cfg(test)]
mod tests;

use std::mem;

use smoor_api::{TerminalSize, TerminalTraits};
use smoor_core::conversation::clip;

pub(super) use self::modes::Modes;

use self::commands::Command;
use self::grid::Grid;
use self::modes::{ModeChange, ModeTracker};
use self::queries::Query;
use self::sequences::{Piece, Splitter};

const MAX_TITLE_CHARACTERS: usize = 500;
const MAX_STATUS_BYTES: usize = 64 << 10;

/// Tells the screens of a terminal's successive processes apart.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) struct ScreenId(u64);

impl ScreenId {
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Everything that is needed to show an agent's screen to a client that has just arrived.
pub(super) struct Screen {
    id: ScreenId,
    splitter: Splitter,
    grid: Grid,
    modes: ModeTracker,
    /// The escape sequence with which the agent last limited scrolling, if it has.
    scroll_region: String,
    title: Option<String>,
}

/// The results of some output of an agent.
#[derive(Default)]
pub(super) struct Processed {
    /// The output for a client that was up to date, and whose terminal has the screen's size.
    pub(super) display: String,
    /// The parts of `display` that do not draw, such as the bell, for all other clients.
    pub(super) signals: String,
    /// The answers to the agent's queries.
    pub(super) answers: String,
    /// The agent's reports of its state.
    pub(super) statuses: Vec<String>,
    /// How much of `display` has been written to the grid.
    drawn: usize,
}

impl Screen {
    pub(super) fn new(id: ScreenId, size: TerminalSize) -> Self {
        Self {
            id,
            splitter: Splitter::default(),
            grid: Grid::new(size),
            modes: ModeTracker::default(),
            scroll_region: String::new(),
            title: None,
        }
    }

    pub(super) fn id(&self) -> ScreenId {
        self.id
    }

    pub(super) fn grid(&self) -> &Grid {
        &self.grid
    }

    pub(super) fn modes(&self) -> Modes {
        self.modes.current()
    }

    pub(super) fn scroll_region(&self) -> &str {
        &self.scroll_region
    }

    pub(super) fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    pub(super) fn resize(&mut self, size: TerminalSize) {
        if size != self.grid.size() {
            self.grid.resize(size);
            self.scroll_region.clear();
        }
    }

    /// Applies some output of the agent. Queries are answered for a terminal with these `traits`.
    pub(super) fn process(&mut self, output: &[u8], traits: &TerminalTraits) -> Processed {
        let mut processed = Processed::default();
        let mut splitter = mem::take(&mut self.splitter);
        splitter.split(output, |piece, text| {
            if matches!(piece, Piece::Text(text) if text.contains('\x07')) {
                processed.signals.push('\x07');
            }
            self.run(Command::of(piece), text, traits, &mut processed);
        });
        self.splitter = splitter;
        self.update_grid(&mut processed);
        processed
    }

    /// Carries out a command, which the agent wrote as `text`.
    fn run(
        &mut self,
        command: Command<'_>,
        text: &str,
        traits: &TerminalTraits,
        processed: &mut Processed,
    ) {
        match command {
            Command::Draw => processed.display.push_str(text),
            Command::DrawAs(equivalent) => processed.display.push_str(equivalent),
            Command::SetScrollRegion => {
                processed.display.push_str(text);
                text.clone_into(&mut self.scroll_region);
            }
            Command::EraseScrollback => {
                processed.display.push_str(text);
                self.update_grid(processed);
                self.grid.erase_scrollback();
            }
            Command::Reset => {
                self.change_modes(vec![ModeChange::Reset], processed);
                self.scroll_region.clear();
                processed.display.push_str("\x1b[m\x1b[r\x1b[H\x1b[J");
            }
            Command::ChangeModes(changes) => self.change_modes(changes, processed),
            Command::SetTitle(title) => {
                self.title = Some(clip(title, MAX_TITLE_CHARACTERS));
                processed.signal(text);
            }
            Command::Signal => processed.signal(text),
            Command::Query(query) => {
                if matches!(query, Query::StatusReports) {
                    processed.statuses.push("?".to_owned());
                }
                self.update_grid(processed);
                processed.answers.extend(query.answer(self, traits));
            }
            Command::ReportStatus(payload) if payload.len() <= MAX_STATUS_BYTES => {
                processed.statuses.push(payload.to_owned());
            }
            Command::ReportStatus(_) | Command::Ignore => {}
        }
    }

    fn change_modes(&mut self, changes: Vec<ModeChange>, processed: &mut Processed) {
        let old = self.modes();
        for change in changes {
            self.modes.apply(change);
        }
        self.modes().write_changes(&old, &mut processed.display);
    }

    fn update_grid(&mut self, processed: &mut Processed) {
        self.grid.write(&processed.display[processed.drawn..]);
        processed.drawn = processed.display.len();
    }
}

impl Processed {
    fn signal(&mut self, sequence: &str) {
        self.display.push_str(sequence);
        self.signals.push_str(sequence);
    }
}
