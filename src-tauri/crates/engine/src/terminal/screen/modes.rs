//! The modes that a program can set in a terminal, such as mouse reporting.
//!
//! A client never gets an agent's own escape sequences for these. It gets the difference between
//! the modes that its terminal has and those that it should have, so a client can join or leave at
//! any time, and can be left with no mode that Smoor does not know how to reset.

use std::fmt::Write;

const CURSOR_VISIBLE: u16 = 25;
const AUTO_WRAP: u16 = 7;
const BRACKETED_PASTE: u16 = 2004;
const MOUSE_BUTTONS: u16 = 1000;
const SGR_MOUSE_ENCODING: u16 = 1006;
/// The private modes that are simply on or off.
const SWITCHES: [u16; 10] = [
    CURSOR_VISIBLE,
    AUTO_WRAP,
    BRACKETED_PASTE,
    1,    // application cursor keys
    1004, // focus reports
    1005, // mouse reports in UTF-8
    SGR_MOUSE_ENCODING,
    1016, // mouse reports in pixels
    1007, // the wheel as arrow keys
    2031, // colour scheme reports
];
/// The private modes that select which mouse events are reported. At most one of them is on.
const MOUSE_TRACKING: [u16; 4] = [9, MOUSE_BUTTONS, 1002, 1003];
const ALTERNATE_SCREEN: [u16; 3] = [47, 1047, 1049];
/// The most entries in a stack of the kitty keyboard protocol's flags.
const MAX_KEYBOARD_STACK: usize = 16;

/// The modes of a terminal. The default is those of a shell's prompt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::terminal) struct Modes {
    is_alternate_screen: bool,
    /// Whether each of the [`SWITCHES`] is on.
    switches: [bool; SWITCHES.len()],
    mouse_tracking: Option<u16>,
    is_application_keypad: bool,
    cursor_shape: u16,
    /// The level of xterm's `modifyOtherKeys`.
    modified_keys: u16,
    /// The flags of the kitty keyboard protocol.
    keyboard_flags: u16,
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            is_alternate_screen: false,
            switches: SWITCHES.map(|mode| mode == CURSOR_VISIBLE || mode == AUTO_WRAP),
            mouse_tracking: None,
            is_application_keypad: false,
            cursor_shape: 0,
            modified_keys: 0,
            keyboard_flags: 0,
        }
    }
}

impl Modes {
    /// Returns the modes for a screen whose agent takes no input, in which a paste can be told from
    /// typed keys. If the agent has used the mouse, the mouse is still reported, because terminals
    /// would otherwise turn the wheel into arrow keys, which wake the session.
    pub(in crate::terminal) fn inactive(self, is_preview: bool) -> Self {
        let mut modes = Self {
            is_alternate_screen: is_preview || self.is_alternate_screen,
            ..Self::default()
        };
        if is_preview || self.mouse_tracking.is_some() {
            modes.set_private(MOUSE_BUTTONS, true);
            modes.set_private(SGR_MOUSE_ENCODING, true);
        }
        modes.set_private(CURSOR_VISIBLE, false);
        modes.set_private(BRACKETED_PASTE, true);
        modes
    }

    pub(in crate::terminal) fn is_alternate_screen(&self) -> bool {
        self.is_alternate_screen
    }

    pub(in crate::terminal) fn has_bracketed_paste(&self) -> bool {
        self.private(BRACKETED_PASTE) == Some(true)
    }

    pub(super) fn keyboard_flags(&self) -> u16 {
        self.keyboard_flags
    }

    /// Returns whether a private mode is on, or `None` if Smoor does not support the mode.
    pub(super) fn private(&self, mode: u16) -> Option<bool> {
        if ALTERNATE_SCREEN.contains(&mode) {
            Some(self.is_alternate_screen)
        } else if MOUSE_TRACKING.contains(&mode) {
            Some(self.mouse_tracking == Some(mode))
        } else {
            switch_index(mode).map(|index| self.switches[index])
        }
    }

    fn set_private(&mut self, mode: u16, is_on: bool) {
        if ALTERNATE_SCREEN.contains(&mode) {
            self.is_alternate_screen = is_on;
        } else if MOUSE_TRACKING.contains(&mode) {
            self.mouse_tracking = is_on.then_some(mode);
        } else if let Some(index) = switch_index(mode) {
            self.switches[index] = is_on;
        }
    }

    /// Appends the escape sequences that change a terminal from the modes `old` to these.
    pub(in crate::terminal) fn write_changes(&self, old: &Self, output: &mut String) {
        // Each screen has its own stack of keyboard flags. An entry is only ever on the visible
        // one.
        let changes_screen = self.is_alternate_screen != old.is_alternate_screen;
        let changes_keyboard = changes_screen || self.keyboard_flags != old.keyboard_flags;
        if changes_keyboard && old.keyboard_flags != 0 {
            output.push_str("\x1b[<u");
        }
        if changes_screen {
            write_private(output, 1049, self.is_alternate_screen);
        }
        if changes_keyboard && self.keyboard_flags != 0 {
            write!(output, "\x1b[>{}u", self.keyboard_flags).ok();
        }
        for (index, mode) in SWITCHES.into_iter().enumerate() {
            if self.switches[index] != old.switches[index] {
                write_private(output, mode, self.switches[index]);
            }
        }
        if self.mouse_tracking != old.mouse_tracking {
            for (mode, is_on) in [(old.mouse_tracking, false), (self.mouse_tracking, true)] {
                if let Some(mode) = mode {
                    write_private(output, mode, is_on);
                }
            }
        }
        if self.is_application_keypad != old.is_application_keypad {
            output.push('\x1b');
            output.push(if self.is_application_keypad { '=' } else { '>' });
        }
        if self.cursor_shape != old.cursor_shape {
            write!(output, "\x1b[{} q", self.cursor_shape).ok();
        }
        match self.modified_keys {
            level if level == old.modified_keys => {}
            0 => output.push_str("\x1b[>4m"),
            level => {
                write!(output, "\x1b[>4;{level}m").ok();
            }
        }
    }
}

/// An agent's request to change a mode.
#[derive(Debug, Clone, Copy)]
pub(super) enum ModeChange {
    Private {
        mode: u16,
        is_on: bool,
    },
    ApplicationKeypad(bool),
    CursorShape(u16),
    ModifiedKeys(u16),
    PushKeyboardFlags(u16),
    PopKeyboardFlags {
        count: u16,
    },
    SetKeyboardFlags(u16),
    /// All modes return to their defaults.
    Reset,
}

/// Follows an agent's changes to the modes of its terminal.
#[derive(Default)]
pub(super) struct ModeTracker {
    current: Modes,
    /// The stacks of keyboard flags of the main screen and of the alternate screen.
    keyboard_stacks: [Vec<u16>; 2],
}

impl ModeTracker {
    pub(super) fn current(&self) -> Modes {
        self.current
    }

    pub(super) fn apply(&mut self, change: ModeChange) {
        match change {
            ModeChange::Private { mode, is_on } => self.current.set_private(mode, is_on),
            ModeChange::ApplicationKeypad(is_on) => self.current.is_application_keypad = is_on,
            ModeChange::CursorShape(shape) => self.current.cursor_shape = shape,
            ModeChange::ModifiedKeys(level) => self.current.modified_keys = level,
            ModeChange::PushKeyboardFlags(flags) => {
                let stack = self.keyboard_stack();
                if stack.len() == MAX_KEYBOARD_STACK {
                    stack.remove(0);
                }
                stack.push(flags);
            }
            ModeChange::PopKeyboardFlags { count } => {
                let stack = self.keyboard_stack();
                stack.truncate(stack.len().saturating_sub(count.into()));
            }
            ModeChange::SetKeyboardFlags(flags) => {
                let stack = self.keyboard_stack();
                stack.pop();
                stack.push(flags);
            }
            ModeChange::Reset => *self = Self::default(),
        }
        self.current.keyboard_flags = self.keyboard_stack().last().copied().unwrap_or(0);
    }

    fn keyboard_stack(&mut self) -> &mut Vec<u16> {
        &mut self.keyboard_stacks[usize::from(self.current.is_alternate_screen)]
    }
}

fn switch_index(mode: u16) -> Option<usize> {
    SWITCHES.iter().position(|switch| *switch == mode)
}

fn write_private(output: &mut String, mode: u16, is_on: bool) {
    write!(output, "\x1b[?{mode}{}", if is_on { 'h' } else { 'l' }).ok();
}
