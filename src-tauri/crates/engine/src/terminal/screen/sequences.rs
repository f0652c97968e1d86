//! Splits an agent's output into text and complete escape sequences.

use std::mem;

use memchr::{memchr2, memchr3};

/// The length at which an unfinished escape sequence is given up. The longest real sequences copy
/// text to the clipboard.
const MAX_SEQUENCE_BYTES: usize = 1 << 20;
const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// The control character that cancels an unfinished escape sequence.
const CAN: u8 = 0x18;
/// The control character that asks a terminal for its answerback message.
const ENQ: u8 = 0x05;
const TMUX_WRAPPER: &str = "\x1bPtmux;";

/// One piece of an agent's output.
#[derive(Debug, PartialEq)]
pub(super) enum Piece<'a> {
    /// Text, which may have control characters but has no escape sequence.
    Text(&'a str),
    /// A short escape sequence, without its `ESC`.
    Escape(&'a str),
    /// A control sequence: what follows `ESC [`, split into its parameters and its final character.
    Csi { parameters: &'a str, action: u8 },
    /// An operating system command: what is between `ESC ]` and the terminator.
    Osc(&'a str),
    /// An operating system command that is wrapped so that tmux passes it on to the outer terminal.
    WrappedOsc(&'a str),
    /// A malformed sequence, or a control string of a kind that Smoor does not support.
    Unsupported,
}

/// Splits a stream of output into [`Piece`]s, wherever the stream is cut into reads.
#[derive(Default)]
pub(super) struct Splitter {
    /// The first bytes of a character whose other bytes have not arrived.
    partial_character: Vec<u8>,
    /// The beginning of an escape sequence whose end has not arrived.
    partial_sequence: String,
}

impl Splitter {
    /// Calls `handle` with each piece that `output` completes, and with that piece's full text.
    pub(super) fn split(&mut self, output: &[u8], mut handle: impl FnMut(Piece<'_>, &str)) {
        let mut text = mem::take(&mut self.partial_sequence);
        text.push_str(&self.decode(output));
        let mut rest = text.as_str();
        while let Some((piece, length)) = first_piece(rest) {
            handle(piece, &rest[..length]);
            rest = &rest[length..];
        }
        if rest.len() <= MAX_SEQUENCE_BYTES {
            self.partial_sequence = rest.to_owned();
        }
    }

    /// Decodes UTF-8. Invalid bytes are dropped, and so are the control characters with which a
    /// query could be written without an `ESC`.
    fn decode(&mut self, output: &[u8]) -> String {
        let bytes = [&mem::take(&mut self.partial_character), output].concat();
        let mut text = String::with_capacity(bytes.len());
        let mut last_invalid: &[u8] = &[];
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            last_invalid = chunk.invalid();
        }
        self.partial_character = last_invalid.to_vec();
        // In UTF-8, every character from U+0080 to U+009F begins with the byte 0xc2.
        if memchr2(ENQ, 0xc2, text.as_bytes()).is_some() {
            text.retain(|character| !matches!(character, '\x05' | '\u{80}'..='\u{9f}'));
        }
        text
    }
}

/// Returns the first piece of `text` and its length, or `None` if there is no complete piece.
fn first_piece(text: &str) -> Option<(Piece<'_>, usize)> {
    match text.as_bytes() {
        [] | [ESC] => None,
        [ESC, b'[', ..] => {
            let end = skip(text, 2, b' '..=b'?')?;
            Some(match text.as_bytes()[end] {
                action @ b'@'..=b'~' => {
                    let parameters = &text[2..end];
                    (Piece::Csi { parameters, action }, end + 1)
                }
                _ => (Piece::Unsupported, end),
            })
        }
        [ESC, b']', ..] => {
            let (body, length) = control_string(text)?;
            Some((body.map_or(Piece::Unsupported, Piece::Osc), length))
        }
        [ESC, b'P', ..] if text.starts_with(TMUX_WRAPPER) => tmux_wrapper(text),
        [ESC, b'P' | b'X' | b'^' | b'_' | b'k', ..] => {
            Some((Piece::Unsupported, control_string(text)?.1))
        }
        [ESC, ..] => {
            let end = skip(text, 1, b' '..=b'/')?;
            Some(match text.as_bytes()[end] {
                b'0'..=b'~' => (Piece::Escape(&text[1..=end]), end + 1),
                _ => (Piece::Unsupported, end),
            })
        }
        _ => {
            let end = text.find('\x1b').unwrap_or(text.len());
            Some((Piece::Text(&text[..end]), end))
        }
    }
}

/// Returns the position of the first byte from `start` on that is not in `range`.
fn skip(text: &str, start: usize, range: std::ops::RangeInclusive<u8>) -> Option<usize> {
    let mut bytes = text.as_bytes()[start..].iter();
    Some(start + bytes.position(|byte| !range.contains(byte))?)
}

/// Returns the body and the length of the control string with which `text` begins. A string that
/// was cancelled, or cut short by another escape sequence, has no body.
fn control_string(text: &str) -> Option<(Option<&str>, usize)> {
    let end = 2 + memchr3(BEL, ESC, CAN, &text.as_bytes()[2..])?;
    match text.as_bytes()[end..] {
        [ESC] => None,
        [BEL, ..] => Some((Some(&text[2..end]), end + 1)),
        [ESC, b'\\', ..] => Some((Some(&text[2..end]), end + 2)),
        _ => Some((None, end)),
    }
}

/// Reads a sequence that is wrapped for tmux. Within the wrapper, every `ESC` is doubled.
fn tmux_wrapper(text: &str) -> Option<(Piece<'_>, usize)> {
    let mut end = TMUX_WRAPPER.len();
    loop {
        end += text[end..].find('\x1b')?;
        match *text.as_bytes().get(end + 1)? {
            ESC => end += 2,
            b'\\' => break,
            _ => return Some((Piece::Unsupported, end)),
        }
    }
    let body = text[TMUX_WRAPPER.len()..end]
        .strip_prefix("\x1b\x1b]")
        .and_then(|osc| osc.strip_suffix('\x07').or(osc.strip_suffix("\x1b\x1b\\")))
        .filter(|body| !body.contains(['\x1b', '\x07']));
    Some((body.map_or(Piece::Unsupported, Piece::WrappedOsc), end + 2))
}
