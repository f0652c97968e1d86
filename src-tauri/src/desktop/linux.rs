//! All of the shell that speaks to a Linux desktop: its display, its panel and its notifications.

use std::collections::HashMap;
use std::{env, fs};

use futures_util::{Stream, StreamExt};
use tauri::WebviewWindow;
use webkit2gtk::{HardwareAccelerationPolicy, SettingsExt, WebViewExt};
use zbus::fdo::DBusProxy;
use zbus::zvariant::Value;
use zbus::{Connection, Proxy};

pub(crate) type Error = zbus::Error;

const WATCHER: &str = "org.kde.StatusNotifierWatcher";
const NOTIFICATIONS: &str = "org.freedesktop.Notifications";

/// Tauri would panic without one.
pub(crate) fn find_display() -> Result<(), &'static str> {
    gtk::init().map_err(|_| "there is no display. Start it on a desktop, or run `smoorctl serve`.")
}

/// With no graphics card, WebKit would emulate one, for more than twice the memory and the time.
/// Its driver for tests takes no pictures without that.
pub(crate) fn spare_emulated_graphics(window: &WebviewWindow) -> tauri::Result<()> {
    let mut devices = fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let has_card = devices.any(|device| device.file_name().to_string_lossy().starts_with("render"));
    if has_card || env::var_os("TAURI_WEBVIEW_AUTOMATION").is_some() {
        return Ok(());
    }
    window.with_webview(|view| {
        let settings = WebViewExt::settings(&view.inner());
        settings.inspect(|it| it.set_hardware_acceleration_policy(HardwareAccelerationPolicy::Never));
    })
}

/// An icon can be made where nothing will show it.
pub(crate) fn has_tray() -> bool {
    let ask = || -> zbus::Result<bool> {
        let bus = zbus::blocking::Connection::session()?;
        zbus::blocking::Proxy::new(&bus, WATCHER, "/StatusNotifierWatcher", WATCHER)?
            .get_property("IsStatusNotifierHostRegistered")
    };
    ask().unwrap_or(false)
}

/// An item whenever a tray comes or goes.
pub(crate) async fn tray_changes() -> zbus::Result<impl Stream<Item = ()>> {
    let bus = DBusProxy::new(&Connection::session().await?).await?;
    Ok(bus.receive_name_owner_changed_with_args(&[(0, WATCHER)]).await?.map(drop))
}

pub(crate) struct Notifier(Proxy<'static>);

impl Notifier {
    pub(crate) async fn connect() -> zbus::Result<Self> {
        Proxy::new(&Connection::session().await?, NOTIFICATIONS, "/org/freedesktop/Notifications", NOTIFICATIONS)
            .await
            .map(Self)
    }

    /// Returns its number. A body is read as markup, and a title is not.
    pub(crate) async fn show(&self, title: &str, body: &str) -> zbus::Result<u32> {
        let (body, hints) =
            (gtk::glib::markup_escape_text(body), HashMap::from([("desktop-entry", Value::from("smoor"))]));
        self.0
            .call("Notify", &("Smoor", 0_u32, "smoor", title, body.as_str(), vec!["default", "Open"], hints, -1))
            .await
    }

    /// The numbers of those that are clicked, whoever showed them.
    pub(crate) async fn clicks(&self) -> zbus::Result<impl Stream<Item = u32> + use<>> {
        let number =
            |signal: zbus::Message| signal.body().deserialize::<(u32, String)>().map_or(0, |(number, _)| number);
        Ok(self.0.receive_signal("ActionInvoked").await?.map(number))
    }
}
