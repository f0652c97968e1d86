//! Splits a terminal's input into keys, by what each does to the message box of Codex's UI. Keys can
//! be in the traditional encoding, in the kitty protocol's, or in that of xterm's modifyOtherKeys.

const ESCAPE: char = '\x1b';
const PASTE_START: &str = "200~";
const PASTE_END: &str = "201~";
/// The length beyond which an unfinished escape sequence cannot be a key.
const MAX_SEQUENCE_LENGTH: usize = 32;

// The bits of a key's modifiers.
const SHIFT: u32 = 1;
const CONTROL: u32 = 4;
const CAPS_AND_NUM_LOCK: u32 = 64 | 128;
/// The kitty protocol's event type for the release of a key.
const RELEASE: &str = "3";

/// A key, by its effect on the message box.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    /// A character that was typed or pasted.
    Text(char),
    Backspace,
    Enter,
    /// Tab queues the message during a turn, and otherwise sends it or completes a word.
    Tab,
    Escape,
    /// Ctrl+C.
    Cancel,
    /// Ctrl+U.
    DeleteLine,
    /// The Up key, which recalls an earlier message into an empty box.
    Previous,
    /// A key that can move the cursor or delete text, but never adds any.
    Move,
    /// A key that opens a view over the conversation, such as the transcript.
    View,
    /// Any other key, which may add text.
    Other,
}

impl Key {
    /// Whether the key closes the menu that asks whether to implement a plan. A number chooses one
    /// of the menu's items.
    pub(super) fn closes_plan_menu(self) -> bool {
        matches!(
            self,
            Self::Enter | Self::Escape | Self::Cancel | Self::Text('1'..='3')
        )
    }
}

/// Reads keys from input that can be cut anywhere.
#[derive(Default)]
pub(super) struct KeyReader {
    /// The beginning of an escape sequence whose end has not arrived.
    unfinished: String,
    is_in_paste: bool,
}

impl KeyReader {
    pub(super) fn read(&mut self, input: &[u8]) -> Vec<Key> {
        let text = std::mem::take(&mut self.unfinished) + &String::from_utf8_lossy(input);
        let mut keys = Vec::new();
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            if first != ESCAPE {
                keys.push(self.character(first));
                rest = after;
            } else if let Some(length) = self.read_sequence(after, &mut keys) {
                rest = &after[length..];
            } else {
                rest.clone_into(&mut self.unfinished);
                break;
            }
        }
        keys
    }

    fn character(&self, character: char) -> Key {
        match character {
            '\r' if self.is_in_paste => Key::Text('\n'),
            _ if self.is_in_paste => Key::Text(character),
            '\r' => Key::Enter,
            '\t' => Key::Tab,
            '\n' => Key::Text('\n'),
            '\x7f' => Key::Backspace,
            '\x01'..='\x1a' => with_control(char::from(character as u8 + b'a' - 1)),
            _ if character.is_control() => Key::Other,
            _ => Key::Text(character),
        }
    }

    /// Reads what follows an escape character. Returns the number of bytes that belong to the
    /// sequence, or `None` if the sequence is unfinished.
    fn read_sequence(&mut self, text: &str, keys: &mut Vec<Key>) -> Option<usize> {
        let (key, length) = match text.chars().next() {
            None if self.is_in_paste => return None,
            None | Some(ESCAPE) => (Some(Key::Escape), 0),
            Some('[' | 'O') => match text[1..].find(|letter| ('@'..='~').contains(&letter)) {
                Some(end) => (self.control_sequence(&text[1..end + 2]), end + 2),
                None if text.len() < MAX_SEQUENCE_LENGTH => return None,
                None => (Some(Key::Other), 1),
            },
            // The next character was typed with Alt.
            Some(letter) => (Some(Key::Other), letter.len_utf8()),
        };
        keys.extend(key.map(|key| if self.is_in_paste { Key::Other } else { key }));
        Some(length)
    }

    /// Reads the parameters and the final character of a control sequence.
    fn control_sequence(&mut self, sequence: &str) -> Option<Key> {
        if sequence == PASTE_START || sequence == PASTE_END {
            self.is_in_paste = sequence == PASTE_START;
            return None;
        }
        let (parameters, kind) = sequence.split_at(sequence.len() - 1);
        let part = |parameter, part| parameters.split(';').nth(parameter)?.split(':').nth(part);
        let number = |parameter| part(parameter, 0)?.parse::<u32>().ok();
        if part(1, 1) == Some(RELEASE) {
            return None;
        }
        let modifiers = number(1).unwrap_or(1).saturating_sub(1) & !CAPS_AND_NUM_LOCK;
        Some(match (kind, number(0)) {
            ("u", code) => encoded(code, modifiers),
            ("~", Some(27)) => encoded(number(2), modifiers),
            ("A", _) if modifiers == 0 => Key::Previous,
            ("B" | "C" | "D" | "F" | "H" | "Z", _) | ("~", Some(1..=8)) => Key::Move,
            ("P" | "Q" | "R" | "S" | "~", _) => Key::View,
            _ => Key::Other,
        })
    }
}

/// Returns the key that a terminal has reported by its character's code and its modifiers.
fn encoded(code: Option<u32>, modifiers: u32) -> Key {
    match (code.and_then(char::from_u32), modifiers) {
        (Some('\r'), 0) => Key::Enter,
        (Some('\r'), _) => Key::Text('\n'),
        (Some('\t'), 0) => Key::Tab,
        (Some('\t'), SHIFT) => Key::Move,
        (Some(ESCAPE), 0) => Key::Escape,
        (Some('\x7f'), 0) => Key::Backspace,
        (Some('\x7f'), _) => Key::Move,
        (Some(letter), CONTROL) => with_control(letter),
        _ => Key::Other,
    }
}

fn with_control(letter: char) -> Key {
    match letter {
        'c' => Key::Cancel,
        'h' => Key::Backspace,
        'j' => Key::Text('\n'),
        'p' => Key::Previous,
        't' => Key::View,
        'u' => Key::DeleteLine,
        'a' | 'b' | 'd' | 'e' | 'f' | 'k' | 'l' | 'n' | 'o' | 'w' | 'z' => Key::Move,
        _ => Key::Other,
    }
}
