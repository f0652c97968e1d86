//! Which screen a terminal shows, as its processes come and go.

use std::mem;

use smoor_api::TerminalSize;

use super::screen::{Screen, ScreenId};
use super::view::Scene;

/// The screen of a terminal's latest process, and the one that is shown until that has any text.
pub(super) struct Screens {
    latest: Screen,
    previous: Option<Screen>,
    /// The last screen whose UI has been able to take keys.
    last_usable: Option<ScreenId>,
}

impl Screens {
    pub(super) fn new() -> Self {
        Self {
            latest: Screen::new(ScreenId::default(), TerminalSize::default()),
            previous: None,
            last_usable: None,
        }
    }

    pub(super) fn latest(&self) -> &Screen {
        &self.latest
    }

    pub(super) fn latest_mut(&mut self) -> &mut Screen {
        &mut self.latest
    }

    pub(super) fn shown(&self) -> &Screen {
        self.previous.as_ref().unwrap_or(&self.latest)
    }

    /// Whether no process has ever had a screen in this terminal.
    pub(super) fn is_unused(&self) -> bool {
        self.latest.id() == ScreenId::default()
    }

    /// Adds an empty screen for a new process.
    pub(super) fn begin(&mut self, size: TerminalSize) -> ScreenId {
        let screen = Screen::new(self.latest.id().next(), size);
        let replaced = mem::replace(&mut self.latest, screen);
        self.previous.get_or_insert(replaced);
        self.latest.id()
    }

    /// Shows the latest screen, and returns true, if that has just got its first text.
    pub(super) fn reveal_first_text(&mut self) -> bool {
        let has_text = |_: &mut Screen| self.latest.grid().used_rows() > 0;
        self.previous.take_if(has_text).is_some()
    }

    /// Notes that the UI on the latest screen takes keys, and shows that screen.
    pub(super) fn mark_usable(&mut self) {
        self.previous = None;
        self.last_usable = Some(self.latest.id());
    }

    pub(super) fn scene<'a>(&'a self, status: Option<&'a str>) -> Scene<'a> {
        let screen = self.shown();
        Scene {
            screen,
            status,
            is_preview: self.last_usable != Some(screen.id()),
        }
    }
}
