//! Answers the questions that an agent asks of its terminal.
//!
//! The engine answers them whether or not a client is attached, and in the order in which they were
//! asked. A fact that no client has reported is left unanswered, as a terminal without the feature
//! would leave it. Agents end each series of queries with one that all terminals answer.

use smoor_api::TerminalTraits;

use super::Screen;
use super::commands::SYNCHRONIZED_OUTPUT;

/// A question that an agent can ask of its terminal.
#[derive(Debug, Clone, Copy)]
pub(super) enum Query {
    PrimaryAttributes,
    SecondaryAttributes,
    Name,
    Health,
    CursorPosition,
    Size,
    Foreground,
    Background,
    /// Whether the colour scheme is dark or light.
    ColorScheme,
    KeyboardFlags,
    PrivateMode(u16),
    StandardMode(u16),
    /// Whether the terminal wants reports of the agent's state.
    StatusReports,
}

impl Query {
    pub(super) fn answer(self, screen: &Screen, traits: &TerminalTraits) -> Option<String> {
        Some(match self {
            // A VT220 with colours.
            Self::PrimaryAttributes => "\x1b[?62;22c".to_owned(),
            Self::SecondaryAttributes => "\x1b[>1;0;0c".to_owned(),
            Self::Name => {
                let own_name = concat!("Smoor ", env!("CARGO_PKG_VERSION"));
                let name = traits.name.as_deref().unwrap_or(own_name);
                format!("\x1bP>|{}\x1b\\", name.replace(char::is_control, ""))
            }
            Self::Health => "\x1b[0n".to_owned(),
            Self::CursorPosition => {
                let (row, column) = screen.grid().cursor();
                format!("\x1b[{};{}R", row + 1, column + 1)
            }
            Self::Size => {
                let size = screen.grid().size();
                format!("\x1b[8;{};{}t", size.rows, size.columns)
            }
            Self::Foreground => color_report(10, traits.foreground?),
            Self::Background => color_report(11, traits.background?),
            Self::ColorScheme => {
                let brightness: u16 = traits.background?.into_iter().map(u16::from).sum();
                format!("\x1b[?997;{}n", if brightness < 3 * 128 { 1 } else { 2 })
            }
            Self::KeyboardFlags if traits.kitty_keyboard => {
                format!("\x1b[?{}u", screen.modes().keyboard_flags())
            }
            Self::KeyboardFlags => return None,
            Self::PrivateMode(mode) => {
                let state = match screen.modes().private(mode) {
                    Some(true) => 1,
                    Some(false) => 2,
                    None if mode == SYNCHRONIZED_OUTPUT => 2,
                    None => 0,
                };
                format!("\x1b[?{mode};{state}$y")
            }
            Self::StandardMode(mode) => format!("\x1b[{mode};0$y"),
            Self::StatusReports => "\x1b]7501;?\x1b\\".to_owned(),
        })
    }
}

fn color_report(number: u8, color: [u8; 3]) -> String {
    let [red, green, blue] = color.map(|part| u16::from_be_bytes([part, part]));
    format!("\x1b]{number};rgb:{red:04x}/{green:04x}/{blue:04x}\x1b\\")
}
