//! All of the shell that speaks to a Linux desktop: its display, its panel and its notifications.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use zbus::fdo::DBusProxy;
use zbus::zvariant::Value;
use zbus::{Connection, Proxy};

pub(crate) type Error = zbus::Error;

const WATCHER: &str = "org.kde.StatusNotifierWatcher";
const NOTIFICATIONS: &str = "org.freedesktop.Notifications";
/// The main thread asks the panel, and cannot notice a quit or a lost display while it waits.
const PANEL_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Tauri would panic without one.
pub(crate) fn find_display() -> Result<(), &'static str> {
    gtk::init().map_err(|_| "there is no display. Start it on a desktop, or run `smoorctl serve`.")
}

/// An icon can be made where nothing will show it.
pub(crate) fn has_tray() -> bool {
    let ask = || -> zbus::Result<bool> {
        let bus = zbus::blocking::connection::Builder::session()?
            .method_timeout(PANEL_TIME_LIMIT)
            .build()?;
        let (properties, property) = (
            "org.freedesktop.DBus.Properties",
            (WATCHER, "IsStatusNotifierHostRegistered"),
        );
        let reply = bus.call_method(
            Some(WATCHER),
            "/StatusNotifierWatcher",
            Some(properties),
            "Get",
            &property,
        )?;
        Ok(reply.body().deserialize::<Value>()? == Value::Bool(true))
    };
    ask().unwrap_or(false)
}

/// An item whenever a tray comes or goes.
pub(crate) async fn tray_changes() -> zbus::Result<impl Stream<Item = ()>> {
    let bus = DBusProxy::new(&Connection::session().await?).await?;
    Ok(bus
        .receive_name_owner_changed_with_args(&[(0, WATCHER)])
        .await?
        .map(drop))
}

pub(crate) struct Notifier(Proxy<'static>);

impl Notifier {
    pub(crate) async fn connect() -> zbus::Result<Self> {
        Proxy::new(
            &Connection::session().await?,
            NOTIFICATIONS,
            "/org/freedesktop/Notifications",
            NOTIFICATIONS,
        )
        .await
        .map(Self)
    }

    /// Returns its number. A body is read as markup, and a title is not.
    pub(crate) async fn show(&self, title: &str, body: &str) -> zbus::Result<u32> {
        let (body, hints) = (
            gtk::glib::markup_escape_text(body),
            HashMap::from([("desktop-entry", Value::from("smoor"))]),
        );
        self.0
            .call(
                "Notify",
                &(
                    "Smoor",
                    0_u32,
                    "smoor",
                    title,
                    body.as_str(),
                    vec!["default", "Open"],
                    hints,
                    -1,
                ),
            )
            .await
    }

    /// The numbers of those that are clicked, whoever showed them.
    pub(crate) async fn clicks(&self) -> zbus::Result<impl Stream<Item = u32> + use<>> {
        let number = |signal: zbus::Message| {
            signal
                .body()
                .deserialize::<(u32, String)>()
                .map_or(0, |(number, _)| number)
        };
        Ok(self.0.receive_signal("ActionInvoked").await?.map(number))
    }
}
