//! The Linux desktop: the display through GTK, and the tray and notifications through D-Bus.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use zbus::fdo::DBusProxy;
use zbus::zvariant::Value;
use zbus::{Connection, Proxy};

pub(crate) type Error = zbus::Error;

/// The number by which the desktop identifies a notification.
pub(crate) type NotificationId = u32;

const TRAY_SERVICE: &str = "org.kde.StatusNotifierWatcher";
const NOTIFICATION_SERVICE: &str = "org.freedesktop.Notifications";
/// How long to wait for the desktop's panel. The main thread makes that call, and cannot notice a
/// quit or a lost display while it waits.
const PANEL_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Checks that a display is available, because Tauri panics without a display.
pub(crate) fn check_display() -> Result<(), &'static str> {
    gtk::init().map_err(|_| {
        "no display is available. Start Smoor from a desktop session, or run `smoorctl serve` to \
         use it without a window."
    })
}

/// Returns whether the desktop has a tray. Creating a tray icon succeeds even if nothing shows it.
pub(crate) fn has_tray() -> bool {
    is_tray_host_registered().unwrap_or(false)
}

fn is_tray_host_registered() -> zbus::Result<bool> {
    let bus = zbus::blocking::connection::Builder::session()?
        .method_timeout(PANEL_TIME_LIMIT)
        .build()?;
    let reply = bus.call_method(
        Some(TRAY_SERVICE),
        "/StatusNotifierWatcher",
        Some("org.freedesktop.DBus.Properties"),
        "Get",
        &(TRAY_SERVICE, "IsStatusNotifierHostRegistered"),
    )?;
    Ok(reply.body().deserialize::<Value>()? == Value::Bool(true))
}

/// Returns a stream that yields whenever the desktop's tray appears or disappears.
pub(crate) async fn tray_changes() -> zbus::Result<impl Stream<Item = ()>> {
    let bus = DBusProxy::new(&Connection::session().await?).await?;
    Ok(bus
        .receive_name_owner_changed_with_args(&[(0, TRAY_SERVICE)])
        .await?
        .map(|_signal| ()))
}

/// A connection to the desktop's notification service.
pub(crate) struct Notifier(Proxy<'static>);

impl Notifier {
    pub(crate) async fn connect() -> zbus::Result<Self> {
        Proxy::new(
            &Connection::session().await?,
            NOTIFICATION_SERVICE,
            "/org/freedesktop/Notifications",
            NOTIFICATION_SERVICE,
        )
        .await
        .map(Self)
    }

    /// Shows a notification. The desktop reads the body as markup, so only the body is escaped.
    pub(crate) async fn show(&self, title: &str, body: &str) -> zbus::Result<NotificationId> {
        const REPLACES_NONE: NotificationId = 0;
        const DEFAULT_TIMEOUT: i32 = -1;
        let (app_name, icon) = ("Smoor", "smoor");
        let body = gtk::glib::markup_escape_text(body);
        let actions = vec!["default", "Open"];
        let hints = HashMap::from([("desktop-entry", Value::from("smoor"))]);
        let arguments = (
            app_name,
            REPLACES_NONE,
            icon,
            title,
            body.as_str(),
            actions,
            hints,
            DEFAULT_TIMEOUT,
        );
        self.0.call("Notify", &arguments).await
    }

    /// Returns the ids of the notifications that the user clicks, including those of other apps.
    pub(crate) async fn clicks(&self) -> zbus::Result<impl Stream<Item = NotificationId> + use<>> {
        let clicked_id = |signal: zbus::Message| {
            signal
                .body()
                .deserialize::<(NotificationId, String)>()
                .map_or(0, |(id, _action)| id)
        };
        Ok(self
            .0
            .receive_signal("ActionInvoked")
            .await?
            .map(clicked_id))
    }
}
