//! The desktops of macOS and Windows, which always have a display and a tray.

use futures_util::{Stream, stream};
use notify_rust::Notification;

pub(crate) type Error = notify_rust::error::Error;

/// The id of a notification. It is always 0, because these desktops do not report clicks.
pub(crate) type NotificationId = u32;

pub(crate) fn check_display() -> Result<(), &'static str> {
    Ok(())
}

pub(crate) fn has_tray() -> bool {
    true
}

pub(crate) async fn tray_changes() -> Result<impl Stream<Item = ()>, Error> {
    Ok(stream::empty())
}

/// Shows notifications. Neither desktop reads markup, or reports which notification was clicked.
pub(crate) struct Notifier;

impl Notifier {
    pub(crate) async fn connect() -> Result<Self, Error> {
        Ok(Self)
    }

    pub(crate) async fn show(&self, title: &str, body: &str) -> Result<NotificationId, Error> {
        Notification::new()
            .appname("Smoor")
            .summary(title)
            .body(body)
            .show()
            .map(|_| 0)
    }

    pub(crate) async fn clicks(&self) -> Result<impl Stream<Item = NotificationId> + use<>, Error> {
        Ok(stream::empty())
    }
}
