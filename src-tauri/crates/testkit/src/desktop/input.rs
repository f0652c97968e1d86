//! A mouse and a keyboard that send real X11 events, through the XTEST extension.

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
};
use x11rb::protocol::xtest;
use x11rb::rust_connection::RustConnection;
use x11rb::{CURRENT_TIME, NONE};

const LEFT_BUTTON: u8 = 1;
const RIGHT_BUTTON: u8 = 3;
const WHEEL_DOWN: u8 = 5;

/// A key of the keyboard.
#[derive(Debug, Clone, Copy)]
pub enum Key {
    /// The key that types this character without a modifier. A newline stands for Enter.
    Character(char),
    Control,
    F6,
    Shift,
}

impl Key {
    fn keysym(self) -> u32 {
        match self {
            Self::Character('\n') => 0xFF0D,
            Self::Character(character) => character.into(),
            Self::Control => 0xFFE3,
            Self::F6 => 0xFFC3,
            Self::Shift => 0xFFE1,
        }
    }
}

/// The mouse and keyboard for one window.
pub struct Input<'a> {
    connection: &'a RustConnection,
    window: u32,
}

impl<'a> Input<'a> {
    pub(super) fn new(connection: &'a RustConnection, window: u32) -> Self {
        Self { connection, window }
    }

    /// Moves the pointer to a position relative to the window.
    pub fn point_at(&self, (left, top): (i16, i16)) {
        self.connection
            .warp_pointer(NONE, self.window, 0, 0, 0, 0, left, top)
            .unwrap()
            .check()
            .unwrap();
    }

    pub fn click(&self) {
        self.send([BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT], LEFT_BUTTON);
    }

    /// Clicks twice. The events are sent together, so that no delay of the test can part them.
    pub fn double_click(&self) {
        let (press, release) = (BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT);
        self.send([press, release, press, release], LEFT_BUTTON);
    }

    pub fn right_click(&self) {
        self.send([BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT], RIGHT_BUTTON);
    }

    pub fn wheel_down(&self, notches: usize) {
        for _ in 0..notches {
            self.send([BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT], WHEEL_DOWN);
        }
    }

    /// Types characters that need no modifier key. A newline presses Enter.
    pub fn type_text(&self, text: &str) {
        for character in text.chars() {
            self.press(Key::Character(character));
        }
    }

    pub fn press(&self, key: Key) {
        self.send([KEY_PRESS_EVENT, KEY_RELEASE_EVENT], self.keycode(key));
    }

    /// Holds modifier keys down while `action` presses a key or clicks.
    pub fn holding(&self, modifiers: &[Key], action: impl FnOnce(&Self)) {
        for &modifier in modifiers {
            self.send([KEY_PRESS_EVENT], self.keycode(modifier));
        }
        action(self);
        for &modifier in modifiers {
            self.send([KEY_RELEASE_EVENT], self.keycode(modifier));
        }
    }

    fn keycode(&self, key: Key) -> u8 {
        let (first, last) = (
            self.connection.setup().min_keycode,
            self.connection.setup().max_keycode,
        );
        let mapping = self
            .connection
            .get_keyboard_mapping(first, last - first + 1)
            .unwrap()
            .reply()
            .unwrap();
        let mut keys =
            (first..=last).zip(mapping.keysyms.chunks(mapping.keysyms_per_keycode.into()));
        let (keycode, _) = keys
            .find(|(_, keysyms)| keysyms[0] == key.keysym())
            .expect("the keyboard has the key");
        keycode
    }

    fn send<const N: usize>(&self, events: [u8; N], detail: u8) {
        let requests = events.map(|event| {
            xtest::fake_input(self.connection, event, detail, CURRENT_TIME, NONE, 0, 0, 0).unwrap()
        });
        for request in requests {
            request.check().unwrap();
        }
    }
}
