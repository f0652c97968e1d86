//! Reads the lines of a transcript for display.

use smoor_core::conversation::Entry;

/// Turns consecutive lines of one conversation into entries with all their detail.
pub trait Viewer {
    /// How many bytes before a line can affect its entries. A reader that starts in the middle of a
    /// conversation first passes that much to [`view`](Self::view), and discards the entries.
    fn look_behind(&self) -> u64 {
        0
    }

    /// The entries of the line at `offset`.
    fn view(&mut self, line: &[u8], offset: u64) -> Vec<Entry>;
}
