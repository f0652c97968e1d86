//! Finds the two keys that `smoorctl` keeps for itself in a terminal's input: the detach key and
//! Ctrl+Z.
//!
//! A terminal sends Ctrl+Z as the byte 0x1a, as `ESC [ 122 ; 5 u` under the kitty keyboard
//! protocol, or as `ESC [ 27 ; 5 ; 122 ~` with xterm's modifyOtherKeys. The agent chooses which.

use std::str;

use smoor_engine::DetachKey;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &str = "200";
const PASTE_END: &str = "201";
/// The length beyond which an escape sequence cannot be a key.
const MAX_SEQUENCE_BYTES: usize = 64;
/// The bits of the modifiers in a key's escape sequence.
const CTRL: u32 = 4;
const LOCKS: u32 = 64 | 128;
/// The event type of a key's release in the kitty keyboard protocol.
const RELEASE: u32 = 3;

/// A key that is meant for `smoorctl`, not for the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shortcut {
    Detach,
    Suspend,
}

/// Scans a terminal's input for [`Shortcut`]s outside of pasted text.
pub(crate) struct ShortcutScanner {
    detach_key: DetachKey,
    /// The escape sequence that has begun and not yet ended.
    sequence: Vec<u8>,
    is_in_paste: bool,
}

impl ShortcutScanner {
    pub(crate) fn new(detach_key: DetachKey) -> Self {
        Self {
            detach_key,
            sequence: Vec::new(),
            is_in_paste: false,
        }
    }

    /// Returns the first shortcut in the next piece of input, and cuts the input off before it.
    pub(crate) fn scan(&mut self, input: &mut Vec<u8>) -> Option<Shortcut> {
        for (index, &byte) in input.iter().enumerate() {
            let earlier_bytes = self.sequence.len();
            let shortcut = match self.next_ctrl_key(byte) {
                _ if self.is_in_paste => continue,
                Some(key) if key == self.detach_key.character() => Shortcut::Detach,
                Some('z') => Shortcut::Suspend,
                _ => continue,
            };
            input.truncate(index.saturating_sub(earlier_bytes));
            return Some(shortcut);
        }
        None
    }

    /// Takes one byte. If that completes a key that is pressed with Ctrl alone, returns the key.
    fn next_ctrl_key(&mut self, byte: u8) -> Option<char> {
        match (self.sequence.as_slice(), byte) {
            (_, ESCAPE) => self.sequence = vec![ESCAPE],
            ([ESCAPE], b'[') => self.sequence.push(byte),
            ([_, _, rest @ ..], b'0'..=b'?') if rest.len() < MAX_SEQUENCE_BYTES => {
                self.sequence.push(byte);
            }
            ([_, _, ..], b'u' | b'~') => {
                let sequence = std::mem::take(&mut self.sequence);
                return self.end_sequence(str::from_utf8(&sequence[2..]).ok()?, byte);
            }
            _ => {
                self.sequence.clear();
                return (byte < b' ').then(|| char::from(byte + b'@').to_ascii_lowercase());
            }
        }
        None
    }

    fn end_sequence(&mut self, parameters: &str, last_byte: u8) -> Option<char> {
        let parameters: Vec<&str> = parameters.split(';').collect();
        match (parameters.as_slice(), last_byte) {
            ([marker @ (PASTE_START | PASTE_END)], b'~') => {
                self.is_in_paste = *marker == PASTE_START;
                None
            }
            (["27", modifiers, key], b'~') | ([key, modifiers, ..], b'u') => {
                ctrl_key(key, modifiers)
            }
            _ => None,
        }
    }
}

/// Returns the key that these parameters of an escape sequence name, if the key is pressed with
/// Ctrl alone. Their full forms are `code:shifted:base` and `modifiers:event`.
fn ctrl_key(key: &str, modifiers: &str) -> Option<char> {
    let part = |parameter: &str, index| parameter.split(':').nth(index)?.parse::<u32>().ok();
    let held = part(modifiers, 0)?.checked_sub(1)? & !LOCKS;
    if held != CTRL || part(modifiers, 1) == Some(RELEASE) {
        return None;
    }
    // In a layout that is not Latin, the base is the key in the same place on a US keyboard.
    let code = part(key, 0).filter(|code| *code < 0x80).or(part(key, 2))?;
    char::from_u32(code).map(|key| key.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scans these pieces of input, and returns what is left for the agent and the shortcut found.
    fn scan(pieces: &[&str]) -> (String, Option<Shortcut>) {
        let mut scanner = ShortcutScanner::new(DetachKey::default());
        let (mut passed, mut shortcut) = (Vec::new(), None);
        for piece in pieces {
            let mut input = piece.as_bytes().to_vec();
            shortcut = shortcut.or(scanner.scan(&mut input));
            passed.extend(input);
        }
        (String::from_utf8(passed).unwrap(), shortcut)
    }

    #[test]
    fn shortcuts_are_found_in_every_keyboard_protocol() {
        for (key, shortcut) in [
            ("\x1c", Shortcut::Detach),
            ("\x1b[92;5u", Shortcut::Detach),
            ("\x1b[92;133:1u", Shortcut::Detach),
            ("\x1b[27;5;92~", Shortcut::Detach),
            ("\x1a", Shortcut::Suspend),
            ("\x1b[122;5u", Shortcut::Suspend),
            ("\x1b[1103::122;5u", Shortcut::Suspend),
        ] {
            let expected = ("é\x1b[A".to_owned(), Some(shortcut));
            assert_eq!(scan(&[&format!("é\x1b[A{key}b")]), expected, "{key:?}");
        }
    }

    #[test]
    fn other_keys_and_pasted_shortcuts_pass() {
        for input in ["\\z\x03", "\x1b[92;6u", "\x1b[92;5:3u", "\x1b[92u", "\x1b"] {
            assert_eq!(scan(&[input]), (input.to_owned(), None));
        }
        let paste = ["\x1b[20", "0~\x1c\x1a\x1b[92;5u\x1b", "[201~"];
        assert_eq!(scan(&paste), (paste.concat(), None));
        let then_detach = [&paste[..], &["\x1c"]].concat();
        assert_eq!(scan(&then_detach), (paste.concat(), Some(Shortcut::Detach)));
    }
}
