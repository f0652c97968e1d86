//! Reads a transcript a line at a time, in bounded memory. The file may still be growing, so its
//! last line may be incomplete.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use memchr::memchr;
use memchr::memmem::Finder;
use serde::de::IgnoredAny;

use crate::common::json;

/// The length of the longest line that Smoor reads. A longer line is skipped without being held in
/// memory.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// How many bytes of a file are read at once. This is small enough to stay in the processor's cache
/// until it is parsed.
const READ_BYTES: usize = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Whether a file's name shows that it is compressed with zstd.
pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

/// Opens a history file for reading as text, and decompresses it if necessary.
pub fn open_transcript(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    Ok(if is_compressed(path) {
        Box::new(zstd::Decoder::new(file)?)
    } else {
        Box::new(file)
    })
}

/// Whether any complete line contains every one of `texts`.
pub fn has_line_containing(input: &mut dyn Read, texts: &[String]) -> io::Result<bool> {
    let finders: Vec<Finder> = texts.iter().map(Finder::new).collect();
    let contains_all = |line: &[u8]| finders.iter().all(|finder| finder.find(line).is_some());
    let mut lines = Lines::new(input);
    while let Some(line) = lines.next()? {
        if line.complete && contains_all(line.bytes) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Calls `each` with every line that is not blank and the offset of the line's end, until `each`
/// breaks. The offset is `None` for a last line that is still being written.
pub fn for_each_line(
    input: &mut dyn Read,
    mut each: impl FnMut(&[u8], Option<u64>) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut lines = Lines::new(input);
    while let Some(line) = lines.next()? {
        if each(line.bytes, line.complete.then_some(line.end)).is_break() {
            break;
        }
    }
    Ok(())
}

/// A reader of the lines that are not blank. Each line borrows from the reader's buffer, because
/// most lines are looked at once and never copied.
pub(crate) struct Lines<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The part of the buffer that has not been returned as a line yet.
    unread: Range<usize>,
    /// The number of the latest line, counting blank lines.
    number: u64,
    consumed: u64,
    skipped_any: bool,
    has_records: bool,
    had_mark: bool,
    /// Whether the end of the input has been reached. A file can grow after that, and reading
    /// further would take the rest of an incomplete line for a line of its own.
    is_exhausted: bool,
}

/// One line of the input, with its line ending.
pub(crate) struct Line<'a> {
    /// The line's number, counting from 1.
    pub number: u64,
    /// The line's bytes. They are empty if the line is longer than [`MAX_LINE_BYTES`].
    pub bytes: &'a [u8],
    /// Whether the line has its line ending, and so is not still being written.
    pub complete: bool,
    /// The offset just after the last line ending so far, which is this line's own if it is
    /// complete.
    pub end: u64,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(input: &'a mut dyn Read) -> Self {
        Self {
            input,
            buffer: vec![0; READ_BYTES],
            unread: 0..0,
            number: 0,
            consumed: 0,
            skipped_any: false,
            has_records: false,
            had_mark: false,
            is_exhausted: false,
        }
    }

    /// The number of bytes up to the end of the last complete line so far.
    pub(crate) fn consumed(&self) -> u64 {
        self.consumed
    }

    /// Whether any line was skipped for being longer than [`MAX_LINE_BYTES`].
    pub(crate) fn skipped_any(&self) -> bool {
        self.skipped_any
    }

    /// Whether any line was a JSON object.
    pub(crate) fn has_records(&self) -> bool {
        self.has_records
    }

    /// Whether the input began with a byte order mark.
    pub(crate) fn had_mark(&self) -> bool {
        self.had_mark
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            let (mut line, dropped) = self.take_line()?;
            if line.is_empty() && dropped == 0 {
                return Ok(None);
            }
            self.number += 1;
            let complete = self.buffer[line.clone()].ends_with(b"\n");
            if complete {
                self.consumed += dropped + line.len() as u64;
            }
            if dropped > 0 {
                self.skipped_any = true;
                return Ok(Some(Line {
                    number: self.number,
                    bytes: &[],
                    complete,
                    end: self.consumed,
                }));
            }
            if self.number == 1 && self.buffer[line.clone()].starts_with(BYTE_ORDER_MARK) {
                line.start += BYTE_ORDER_MARK.len();
                self.had_mark = true;
            }
            if !self.buffer[line.clone()].trim_ascii_start().is_empty() {
                let bytes = &self.buffer[line];
                self.has_records = self.has_records
                    || json::parse_object::<IgnoredAny>(bytes, &mut String::new()).is_some();
                return Ok(Some(Line {
                    number: self.number,
                    bytes,
                    complete,
                    end: self.consumed,
                }));
            }
        }
    }

    /// Finds the next line. Returns its range in the buffer, and how many bytes at its start were
    /// dropped because the line is too long.
    fn take_line(&mut self) -> io::Result<(Range<usize>, u64)> {
        let (mut searched, mut dropped) = (0, 0);
        let length = loop {
            if let Some(end) = memchr(b'\n', &self.buffer[self.unread.clone()][searched..]) {
                break searched + end + 1;
            }
            if self.unread.len() > MAX_LINE_BYTES {
                dropped += self.unread.len() as u64;
                self.unread = 0..0;
            }
            searched = self.unread.len();
            self.is_exhausted = self.is_exhausted || self.fill()? == 0;
            if self.is_exhausted {
                break searched;
            }
        };
        self.unread.start += length;
        Ok((self.unread.start - length..self.unread.start, dropped))
    }

    /// Reads more input into the buffer, and returns the number of bytes read.
    fn fill(&mut self) -> io::Result<usize> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let end = (self.unread.end + READ_BYTES).min(MAX_LINE_BYTES + 1);
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let count = loop {
            match self.input.read(&mut self.buffer[self.unread.end..end]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome?,
            }
        };
        self.unread.end += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut input: impl Read) -> (Vec<(u64, String, bool)>, u64) {
        let mut lines = Lines::new(&mut input);
        let mut seen = Vec::new();
        while let Some(line) = lines.next().unwrap() {
            seen.push((
                line.number,
                String::from_utf8_lossy(line.bytes).trim_end().to_owned(),
                line.complete,
            ));
        }
        (seen, lines.consumed())
    }

    #[test]
    fn blank_lines_and_a_byte_order_mark_are_dropped_but_counted() {
        let (lines, consumed) = read("\u{feff}a\r\n\r\n \nb\nc".as_bytes());
        assert_eq!(
            lines,
            [
                (1, "a".into(), true),
                (4, "b".into(), true),
                (5, "c".into(), false)
            ]
        );
        assert_eq!(consumed, 12);
    }

    #[test]
    fn a_line_that_is_finished_during_a_read_is_left_for_the_next_read() {
        struct Growing(std::vec::IntoIter<&'static str>);
        impl Read for Growing {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.next().unwrap_or_default().as_bytes().read(buffer)
            }
        }
        let (lines, consumed) = read(Growing(vec!["a\nbegin", "", "ning\nc\n"].into_iter()));
        assert_eq!(
            (lines, consumed),
            (vec![(1, "a".into(), true), (2, "begin".into(), false)], 2)
        );
    }

    #[test]
    fn a_line_that_is_too_long_is_skipped() {
        let huge = io::repeat(b'x').take(MAX_LINE_BYTES as u64 + 10);
        let (lines, consumed) = read(huge.chain(&b"\nnext\n"[..]));
        assert_eq!(lines, [(1, String::new(), true), (2, "next".into(), true)]);
        assert_eq!(consumed, MAX_LINE_BYTES as u64 + 16);
    }
}
