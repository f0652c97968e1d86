//! Reads the X screen, and does what a window manager would do on it.

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ClientMessageEvent, ConfigureWindowAux, ConnectionExt, EventMask, ImageFormat, InputFocus,
    MapState,
};
use x11rb::rust_connection::RustConnection;

use super::input::Input;
use crate::{Home, poll_until};

/// A connection to the X display of a test's desktop.
pub struct Screen {
    connection: RustConnection,
    root: u32,
}

impl Screen {
    /// Connects to the display of `home`, which must have a [`Desktop`](super::Desktop).
    pub fn of(home: &Home) -> Self {
        let (connection, screen) = x11rb::connect(Some(home.variable("DISPLAY"))).unwrap();
        Self {
            root: connection.setup().roots[screen].root,
            connection,
        }
    }

    /// Returns the visible top-level windows.
    pub fn windows(&self) -> Vec<u32> {
        let is_shown = |&window: &u32| {
            let attributes = self
                .connection
                .get_window_attributes(window)
                .unwrap()
                .reply();
            attributes.is_ok_and(|window| {
                window.map_state == MapState::VIEWABLE && !window.override_redirect
            })
        };
        self.connection
            .query_tree(self.root)
            .unwrap()
            .reply()
            .unwrap()
            .children
            .into_iter()
            .filter(is_shown)
            .collect()
    }

    /// Waits for a visible window, and returns it.
    pub async fn window(&self) -> u32 {
        poll_until("a window", async || self.windows().pop()).await
    }

    /// Closes the window as its close button would, and waits until it is gone.
    pub async fn close(&self) {
        let window = self.request_close().await;
        poll_until("the window to close", async || {
            (!self.windows().contains(&window)).then_some(())
        })
        .await;
    }

    /// Asks the window to close, as its title bar's button does, and returns the window's id.
    pub async fn request_close(&self) -> u32 {
        let window = self.window().await;
        let atom = |name: &str| {
            self.connection
                .intern_atom(false, name.as_bytes())
                .unwrap()
                .reply()
                .unwrap()
                .atom
        };
        let request = ClientMessageEvent::new(
            32,
            window,
            atom("WM_PROTOCOLS"),
            [atom("WM_DELETE_WINDOW"), 0, 0, 0, 0],
        );
        self.connection
            .send_event(false, window, EventMask::NO_EVENT, request)
            .unwrap()
            .check()
            .unwrap();
        window
    }

    pub async fn focus(&self) {
        self.connection
            .set_input_focus(InputFocus::PARENT, self.window().await, x11rb::CURRENT_TIME)
            .unwrap()
            .check()
            .unwrap();
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let size = ConfigureWindowAux::new().width(width).height(height);
        self.connection
            .configure_window(self.window().await, &size)
            .unwrap()
            .check()
            .unwrap();
    }

    /// Returns the pixels of a rectangle of the window.
    pub async fn pixels(&self, (left, top): (i16, i16), (width, height): (u16, u16)) -> Vec<u8> {
        let image = self.connection.get_image(
            ImageFormat::Z_PIXMAP,
            self.window().await,
            left,
            top,
            width,
            height,
            u32::MAX,
        );
        image.unwrap().reply().unwrap().data
    }

    /// Focuses the window, and returns the mouse and keyboard.
    pub async fn input(&self) -> Input<'_> {
        self.focus().await;
        Input::new(&self.connection, self.window().await)
    }

    /// Counts the pixels of this colour among the top 700 of the screen's column `left`.
    pub fn count_below(&self, left: i16, colour: u32) -> usize {
        let image = self
            .connection
            .get_image(ImageFormat::Z_PIXMAP, self.root, left, 0, 1, 700, u32::MAX)
            .unwrap()
            .reply()
            .unwrap();
        image
            .data
            .chunks(4)
            .filter(|pixel| pixel[..3] == colour.to_le_bytes()[..3])
            .count()
    }
}
