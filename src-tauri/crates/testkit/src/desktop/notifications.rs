//! Stands in for the desktop's notification daemon.

use std::collections::HashMap;

use tokio::sync::watch;
use zbus::zvariant::OwnedValue;
use zbus::{Connection, connection, interface};

use crate::eventually;

const NAME: &str = "org.freedesktop.Notifications";
const PATH: &str = "/org/freedesktop/Notifications";

/// The title and the body of a desktop notification.
pub type Notification = (String, String);

/// A notification daemon that records what it is asked to show.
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

    /// Sets whether the test's notification daemon delays its replies to the app. While it does,
    /// the app's later notifications stay pending.
    pub fn hold_answers(&self, is_held: bool) {
        self.is_held.send_replace(is_held);
    }

    /// Waits for a notification whose body contains `text`, and returns all notifications so far.
    pub async fn until(&self, text: &str) -> Vec<Notification> {
        let mut shown = self.shown.clone();
        let is_shown = |all: &Vec<Notification>| all.iter().any(|(_, body)| body.contains(text));
        eventually(
            &format!("a notification of {text:?}"),
            shown.wait_for(is_shown),
        )
        .await
        .unwrap()
        .clone()
    }

    /// Clicks the most recent notification.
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
