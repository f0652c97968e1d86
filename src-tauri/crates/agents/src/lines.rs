use std::io::{self, BufRead, Read};

/// A longer line is skipped and never held in memory.
pub const MAX_LINE_BYTES: usize = 64 << 20;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The lines of a transcript, one at a time and without the blank ones.
pub(crate) struct Lines<'a> {
    input: &'a mut dyn BufRead,
    buffer: Vec<u8>,
    number: u64,
    consumed: u64,
    at_start: bool,
}

pub(crate) struct Line<'a> {
    pub number: u64,
    /// Empty if the line is past the limit.
    pub bytes: &'a [u8],
    /// It has its line end, so it is not still being written.
    pub complete: bool,
}

impl<'a> Lines<'a> {
    pub(crate) fn from_start(input: &'a mut dyn BufRead) -> Self {
        Self { input, buffer: Vec::new(), number: 0, consumed: 0, at_start: true }
    }

    /// For input that begins in the middle of a file, where a byte order mark is damage.
    pub(crate) fn from_middle(input: &'a mut dyn BufRead) -> Self {
        Self { at_start: false, ..Self::from_start(input) }
    }

    /// The bytes read up to the last line end.
    pub(crate) fn consumed(&self) -> u64 {
        self.consumed
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            let mut length = self.fill()?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            let too_long = length > MAX_LINE_BYTES && !self.is_complete();
            while too_long && !self.is_complete() && !self.buffer.is_empty() {
                length += self.fill()?;
            }
            let complete = self.is_complete();
            if complete {
                self.consumed += length as u64;
            }
            if too_long {
                return Ok(Some(Line { number: self.number, bytes: &[], complete }));
            }
            let marked = self.at_start && self.number == 1 && self.buffer.starts_with(BYTE_ORDER_MARK);
            let start = if marked { BYTE_ORDER_MARK.len() } else { 0 };
            if !self.buffer[start..].trim_ascii().is_empty() {
                return Ok(Some(Line { number: self.number, bytes: &self.buffer[start..], complete }));
            }
        }
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.buffer.clear();
        (&mut *self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.buffer)
    }

    fn is_complete(&self) -> bool {
        self.buffer.ends_with(b"\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut input: impl BufRead) -> (Vec<(u64, String, bool)>, u64) {
        let mut lines = Lines::from_start(&mut input);
        let mut seen = Vec::new();
        while let Some(line) = lines.next().unwrap() {
            seen.push((line.number, String::from_utf8_lossy(line.bytes).trim_end().to_owned(), line.complete));
        }
        (seen, lines.consumed())
    }

    #[test]
    fn blank_lines_and_a_leading_mark_are_dropped_but_counted() {
        let (lines, consumed) = read("\u{feff}a\r\n\r\n \nb\nc".as_bytes());
        assert_eq!(lines, [(1, "a".into(), true), (4, "b".into(), true), (5, "c".into(), false)]);
        assert_eq!(consumed, 12);
    }

    #[test]
    fn a_line_past_the_limit_is_skipped_whole() {
        let huge = io::repeat(b'x').take(MAX_LINE_BYTES as u64 + 10);
        let (lines, consumed) = read(io::BufReader::new(huge.chain(&b"\nnext\n"[..])));
        assert_eq!(lines, [(1, String::new(), true), (2, "next".into(), true)]);
        assert_eq!(consumed, MAX_LINE_BYTES as u64 + 16);
    }
}
