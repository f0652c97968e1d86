//! Plays the notification daemon's part.

use std::collections::HashMap;

use tokio::sync::watch;
use zbus::zvariant::OwnedValue;
use zbus::{Connection, connection, interface};

use crate::eventually;

const NAME: &str = "org.freedesktop.Notifications";
const PATH: &str = "/org/freedesktop/Notifications";

/// Its title and its body.
pub type Notification = (String, String);

pub struct Notifications {
    bus: Connection,
    shown: watch::Receiver<Vec<Notification>>,
    is_held: watch::Sender<bool>,
}

struct Daemon {
    shown: watch::Sender<Vec<Notification>>,
    is_held: watch::Receiver<bool>,
}

#[interface(name = "org.freedesktop.Notifications")]
impl Daemon {
    #[allow(clippy::too_many_arguments, reason = "the protocol has them")]
    async fn notify(
        &self,
        _app: &str,
        _replaces: u32,
        _icon: &str,
        title: String,
        body: String,
        _actions: Vec<String>,
        _hints: HashMap<String, OwnedValue>,
        _timeout: i32,
    ) -> u32 {
        self.shown.send_modify(|shown| shown.push((title, body)));
        let number = self.shown.borrow().len() as u32;
        self.is_held.clone().wait_for(|is_held| !is_held).await.ok();
        number
    }
}

impl Notifications {
    pub(super) async fn host(address: &str) -> Self {
        let (sender, shown) = watch::channel(Vec::new());
        let builder = connection::Builder::address(address)
            .unwrap()
            .name(NAME)
            .unwrap();
        let is_held = watch::Sender::new(false);
        let daemon = Daemon {
            shown: sender,
            is_held: is_held.subscribe(),
        };
        Self {
            bus: builder
                .serve_at(PATH, daemon)
                .unwrap()
                .build()
                .await
                .unwrap(),
            shown,
            is_held,
        }
    }

    /// While answers are held, the app's next alerts stay pending.
    pub fn hold_answers(&self, is_held: bool) {
        self.is_held.send_replace(is_held);
    }

    /// Waits for one whose body has this text, and returns all so far.
    pub async fn until(&self, text: &str) -> Vec<Notification> {
        let mut shown = self.shown.clone();
        let has_it = |all: &Vec<Notification>| all.iter().any(|(_, body)| body.contains(text));
        eventually(
            &format!("a notification of {text:?}"),
            shown.wait_for(has_it),
        )
        .await
        .unwrap()
        .clone()
    }

    pub async fn click_latest(&self) {
        let number = self.shown.borrow().len() as u32;
        self.bus
            .emit_signal(
                None::<&str>,
                PATH,
                NAME,
                "ActionInvoked",
                &(number, "default"),
            )
            .await
            .unwrap();
    }
}
