//! The cells of a screen and the lines that have scrolled off it, kept by a terminal emulator.

use std::fmt::Write;
use std::mem;
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use smoor_api::TerminalSize;
use vt100::capture::{BasicFormattedCaptureState, RowContents};
use vt100::{Callbacks, Cell, Color, Parser};

/// How much of the text that has scrolled off the main screen is kept, at least.
const SCROLLBACK_BYTES: usize = 256 << 10;

/// The contents of a screen. A panic in the emulator costs at most the rest of one write.
pub(in crate::terminal) struct Grid {
    emulator: Parser<Scrollback>,
}

/// The lines that have scrolled off the main screen. They are kept as coloured text, because the
/// emulator's own scrollback takes 32 bytes for every cell, even an empty one.
#[derive(Default)]
struct Scrollback {
    text: String,
    state: BasicFormattedCaptureState,
}

impl Callbacks for Scrollback {
    fn on_scroll(&mut self, row: RowContents<'_>, is_alternate_screen: bool) {
        if is_alternate_screen {
            return;
        }
        row.write_formatted_basic(&mut self.text, &mut self.state)
            .ok();
        if self.text.len() > 2 * SCROLLBACK_BYTES {
            let oldest_kept = self.text.ceil_char_boundary(SCROLLBACK_BYTES);
            let line_end = self.text[oldest_kept..].find('\n');
            let cut = line_end.map_or(self.text.len(), |offset| oldest_kept + offset + 1);
            self.text.drain(..cut);
        }
    }
}

impl Grid {
    pub(super) fn new(size: TerminalSize) -> Self {
        let (rows, columns) = dimensions(size);
        Self {
            emulator: Parser::new_with_callbacks(rows, columns, 0, Scrollback::default()),
        }
    }

    pub(super) fn write(&mut self, output: &str) {
        self.change(|emulator| emulator.process(output.as_bytes()));
    }

    pub(super) fn resize(&mut self, size: TerminalSize) {
        let (rows, columns) = dimensions(size);
        self.change(|emulator| emulator.set_size(rows, columns));
    }

    pub(super) fn erase_scrollback(&mut self) {
        *self.emulator.callbacks_mut() = Scrollback::default();
    }

    pub(in crate::terminal) fn size(&self) -> TerminalSize {
        let (rows, columns) = self.emulator.screen().size();
        TerminalSize {
            rows: rows.get(),
            columns: columns.get(),
        }
    }

    /// Returns the cursor's row and column, counting from zero.
    pub(in crate::terminal) fn cursor(&self) -> (u16, u16) {
        let (row, column) = self.emulator.screen().cursor_position();
        (row, column.min(self.size().columns - 1))
    }

    /// Returns the number of rows down to the last one that has any text.
    pub(in crate::terminal) fn used_rows(&self) -> u16 {
        let rows = (1..).zip(self.emulator.screen().rows(0, self.size().columns));
        let used = rows.filter(|(_, text)| !text.trim().is_empty());
        used.last().map_or(0, |(count, _)| count)
    }

    /// Returns the escape sequence that selects the style in which the agent is drawing.
    pub(in crate::terminal) fn current_style(&self) -> String {
        self.emulator.screen().attributes_formatted()
    }

    /// Appends the lines that have scrolled off the main screen, each with its line break.
    pub(in crate::terminal) fn write_scrollback(&self, output: &mut String) {
        let text = &self.emulator.callbacks().text;
        if !text.is_empty() {
            output.push_str(&text.replace('\n', "\r\n"));
            output.push_str("\x1b[m\r\n");
        }
    }

    /// Returns the text that draws the first `width` columns of a row on an empty line. The text
    /// begins and ends in the default style.
    pub(in crate::terminal) fn draw_row(&self, row: u16, width: u16) -> String {
        let screen = self.emulator.screen();
        let mut cells: Vec<&Cell> = (0..width)
            .map_while(|column| screen.cell(row, column))
            .collect();
        cells.pop_if(|cell| cell.is_wide());
        let is_empty = |cell: &mut &Cell| !cell.has_contents() && Style::of(cell) == Style::PLAIN;
        while cells.pop_if(is_empty).is_some() {}

        let mut text = String::new();
        let mut current_style = Style::PLAIN;
        for cell in cells.iter().filter(|cell| !cell.is_wide_continuation()) {
            let style = Style::of(cell);
            if style != current_style {
                style.write(&mut text);
                current_style = style;
            }
            text.push_str(if cell.has_contents() {
                cell.contents()
            } else {
                " "
            });
        }
        if current_style != Style::PLAIN {
            Style::PLAIN.write(&mut text);
        }
        text
    }

    fn change(&mut self, change: impl FnOnce(&mut Parser<Scrollback>)) {
        if catch_unwind(AssertUnwindSafe(|| change(&mut self.emulator))).is_err() {
            tracing::error!("the terminal emulator panicked, and was replaced");
            self.replace_emulator();
        }
    }

    /// Copies the visible cells, the cursor and the scrollback to a new emulator.
    fn replace_emulator(&mut self) {
        let size = self.size();
        let mut copy = String::new();
        if self.emulator.screen().alternate_screen() {
            copy.push_str("\x1b[?1049h");
        }
        for row in 0..size.rows {
            write!(
                copy,
                "\x1b[{}H{}",
                row + 1,
                self.draw_row(row, size.columns)
            )
            .ok();
        }
        let (row, column) = self.cursor();
        write!(copy, "\x1b[{};{}H", row + 1, column + 1).ok();

        let scrollback = mem::take(self.emulator.callbacks_mut());
        *self = Self::new(size);
        self.emulator.process(copy.as_bytes());
        *self.emulator.callbacks_mut() = scrollback;
    }
}

fn dimensions(size: TerminalSize) -> (NonZeroU16, NonZeroU16) {
    let nonzero = |cells| NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN);
    (nonzero(size.rows), nonzero(size.columns))
}

/// The colours and effects of a cell.
#[derive(Clone, Copy, PartialEq)]
struct Style {
    foreground: Color,
    background: Color,
    /// Whether each of the [`Style::EFFECT_CODES`] is on.
    effects: [bool; 5],
}

impl Style {
    const PLAIN: Self = Self {
        foreground: Color::Default,
        background: Color::Default,
        effects: [false; 5],
    };
    /// The codes for bold, dim, italic, underlined and inverse text.
    const EFFECT_CODES: [u8; 5] = [1, 2, 3, 4, 7];

    fn of(cell: &Cell) -> Self {
        Self {
            foreground: cell.fgcolor(),
            background: cell.bgcolor(),
            effects: [
                cell.bold(),
                cell.dim(),
                cell.italic(),
                cell.underline(),
                cell.inverse(),
            ],
        }
    }

    /// Appends the escape sequence that selects this style.
    fn write(self, output: &mut String) {
        output.push_str("\x1b[0");
        for (code, is_on) in Self::EFFECT_CODES.into_iter().zip(self.effects) {
            if is_on {
                write!(output, ";{code}").ok();
            }
        }
        for (base, color) in [(30, self.foreground), (40, self.background)] {
            match color {
                Color::Default => Ok(()),
                Color::Idx(index @ 0..8) => write!(output, ";{}", base + index),
                Color::Idx(index @ 8..16) => write!(output, ";{}", base + 52 + index),
                Color::Idx(index) => write!(output, ";{};5;{index}", base + 8),
                Color::Rgb(red, green, blue) => {
                    write!(output, ";{};2;{red};{green};{blue}", base + 8)
                }
            }
            .ok();
        }
        output.push('m');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_the_emulator_keeps_the_screen_and_the_scrollback() {
        let mut grid = Grid::new(TerminalSize {
            rows: 2,
            columns: 10,
        });
        grid.write("gone\r\n\x1b[1;31m日本\x1b[m\r\nab");
        grid.change(|_| panic!("a bug in the emulator"));
        grid.write("c");

        assert_eq!(grid.draw_row(0, 10), "\x1b[0;1;31m日本\x1b[0m");
        assert_eq!(grid.draw_row(0, 3), "\x1b[0;1;31m日\x1b[0m");
        assert_eq!(grid.draw_row(1, 10), "abc");
        let mut scrollback = String::new();
        grid.write_scrollback(&mut scrollback);
        assert_eq!(scrollback, "gone\x1b[m\r\n");
    }

    #[test]
    fn the_scrollback_keeps_only_its_newest_lines() {
        let mut grid = Grid::new(TerminalSize::default());
        for number in 0..10_000 {
            grid.write(&format!("{number:070}\r\n"));
        }
        let text = &grid.emulator.callbacks().text;
        assert!((SCROLLBACK_BYTES - 80..=2 * SCROLLBACK_BYTES).contains(&text.len()));
        assert!(text.lines().all(|line| line.len() == 70));
        assert!(text.ends_with("9976"));
    }
}
