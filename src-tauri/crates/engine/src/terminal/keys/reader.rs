//! Splits the bytes that a client's terminal sends into keys.

use std::mem;

use memchr::memmem;

use super::{Key, KeyKind, MAX_WAITING_BYTES, PASTE_END, PASTE_START};

const ESC: u8 = 0x1b;
/// The length at which an unfinished control sequence is given up.
const MAX_SEQUENCE_BYTES: usize = 64;
/// The bits that stand for Shift and for Ctrl in the extended encodings of a key.
const SHIFT: u32 = 1;
const CTRL: u32 = 4;
/// The bits that stand for Caps Lock and Num Lock.
const LOCKS: u32 = 64 | 128;

/// Reads one client's keys, in the legacy encoding and in those of kitty and xterm.
#[derive(Default)]
pub(in crate::terminal) struct KeyReader {
    /// The beginning of a control sequence or a paste whose end has not arrived. A paste is passed
    /// on only as a whole, so that none of its line breaks can ever be taken for Enter.
    unfinished: Vec<u8>,
}

impl KeyReader {
    pub(in crate::terminal) fn read(&mut self, input: &[u8]) -> Vec<Key> {
        let mut bytes = mem::take(&mut self.unfinished);
        bytes.extend(input);
        let mut keys = Vec::new();
        let mut rest = bytes.as_slice();
        while let Some((kind, length)) = first_key(rest) {
            let bytes = rest[..length].to_vec();
            keys.push(Key { kind, bytes });
            rest = &rest[length..];
        }
        if rest.len() > MAX_WAITING_BYTES {
            // A huge paste becomes several. The bytes that are kept back may begin its end mark.
            let (part, remainder) = rest.split_at(rest.len() - PASTE_END.len());
            keys.push(Key {
                kind: KeyKind::Text(part[PASTE_START.len()..].to_vec()),
                bytes: [part, PASTE_END].concat(),
            });
            self.unfinished = [PASTE_START, remainder].concat();
        } else {
            self.unfinished = rest.to_vec();
        }
        keys
    }
}

/// Returns the kind and the length of the first key, or `None` if there is no complete key.
fn first_key(input: &[u8]) -> Option<(KeyKind, usize)> {
    if let Some(pasted) = input.strip_prefix(PASTE_START) {
        let text = &pasted[..memmem::find(pasted, PASTE_END)?];
        let length = PASTE_START.len() + text.len() + PASTE_END.len();
        return Some((KeyKind::Text(text.to_vec()), length));
    }
    match input {
        [] => None,
        // The oldest encoding of a mouse report has three bytes after its final character.
        [ESC, b'[', b'M', ..] => (input.len() >= 6).then_some((KeyKind::Report, 6)),
        [ESC, b'[', rest @ ..] => match rest.iter().position(|byte| !matches!(byte, b' '..=b'?')) {
            Some(end) => Some((control_sequence(&rest[..end], rest[end]), end + 3)),
            None => (rest.len() > MAX_SEQUENCE_BYTES).then_some((KeyKind::Other, input.len())),
        },
        [ESC, b'O', b'M', ..] => Some((KeyKind::Enter, 3)),
        [ESC, b'O', _, ..] => Some((KeyKind::Other, 3)),
        [ESC, b']' | b'P', rest @ ..] => Some(match control_string_length(rest) {
            Some(length) => (KeyKind::Answer, 2 + length),
            None => (KeyKind::Other, 2),
        }),
        [ESC, b'\r', ..] => Some((line_break(), 2)),
        [ESC, b' '..=0x7f, ..] => Some((KeyKind::Other, 2)),
        [byte, ..] if byte.is_ascii_control() => Some((control_character(*byte), 1)),
        _ => {
            let end = input.iter().position(u8::is_ascii_control);
            let text = &input[..end.unwrap_or(input.len())];
            Some((KeyKind::Text(text.to_vec()), text.len()))
        }
    }
}

/// Returns the length of a control string's body together with its terminator.
fn control_string_length(input: &[u8]) -> Option<usize> {
    let end = input.iter().position(u8::is_ascii_control)?;
    match input[end..] {
        [0x07, ..] => Some(end + 1),
        [ESC, b'\\', ..] => Some(end + 2),
        _ => None,
    }
}

fn control_character(byte: u8) -> KeyKind {
    match byte {
        b'\r' => KeyKind::Enter,
        b'\n' => line_break(),
        0x08 | 0x7f => KeyKind::Backspace,
        0x03 => KeyKind::Cancel,
        0x04 | ESC => KeyKind::Leave,
        0x1a => KeyKind::Suspend,
        _ => KeyKind::Other,
    }
}

fn control_sequence(parameters: &[u8], action: u8) -> KeyKind {
    let parameters = String::from_utf8_lossy(parameters);
    let number = |field: usize, part: usize| -> Option<u32> {
        let field = parameters.split(';').nth(field)?;
        field.split(':').nth(part)?.parse().ok()
    };
    let is_release = number(1, 1) == Some(3);
    match (parameters.chars().next(), action) {
        (None, b'I' | b'O') | (Some('<'), b'M' | b'm') => KeyKind::Report,
        (_, b'n') if parameters.starts_with("?997") => KeyKind::Report,
        (Some('?' | '>'), _) => KeyKind::Answer,
        _ if is_release => KeyKind::Report,
        (_, b'u') => extended_key(number(0, 0), number(1, 0)),
        (_, b'~') if number(0, 0) == Some(27) => extended_key(number(2, 0), number(1, 0)),
        _ => KeyKind::Other,
    }
}

/// Reads a key that is encoded as its character's code, and its modifiers plus one.
fn extended_key(code: Option<u32>, modifiers: Option<u32>) -> KeyKind {
    let modifiers = modifiers.unwrap_or(1).saturating_sub(1) & !LOCKS;
    match (code.and_then(|code| u8::try_from(code).ok()), modifiers) {
        (Some(b'\r'), SHIFT) => line_break(),
        (Some(code), 0) if code.is_ascii_control() => control_character(code),
        (Some(letter @ b'a'..=b'z'), CTRL) => control_character(letter & 0x1f),
        _ => KeyKind::Other,
    }
}

/// Returns the meaning of the keys that begin a new line in a message, such as Shift+Enter.
fn line_break() -> KeyKind {
    KeyKind::Text(b"\n".to_vec())
}
