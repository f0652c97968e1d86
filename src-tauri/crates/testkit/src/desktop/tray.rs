//! Stands in for the desktop's panel: hosts the app's tray icon, and reads and clicks its menu over
//! D-Bus.

use std::collections::HashMap;

use tokio::sync::watch;
use zbus::message::Header;
use zbus::zvariant::{OwnedObjectPath, OwnedValue, Value};
use zbus::{Connection, Proxy, connection, interface};

use crate::{eventually, poll_until};

/// A menu item's id, properties and children.
type MenuNode = (i32, HashMap<String, OwnedValue>, Vec<OwnedValue>);

/// A system tray that hosts one icon.
pub struct Tray {
    bus: Connection,
    /// The bus name of the app, once the app has registered its icon.
    owner: watch::Receiver<Option<String>>,
}

/// The D-Bus service with which apps register their tray icons.
struct Watcher {
    owner: watch::Sender<Option<String>>,
}

#[interface(name = "org.kde.StatusNotifierWatcher")]
impl Watcher {
    fn register_status_notifier_item(&self, _service: &str, #[zbus(header)] header: Header<'_>) {
        self.owner
            .send_replace(header.sender().map(ToString::to_string));
    }

    #[zbus(property)]
    fn is_status_notifier_host_registered(&self) -> bool {
        true
    }
}

impl Tray {
    pub(super) async fn host(address: &str) -> Self {
        let (sender, owner) = watch::channel(None);
        let builder = connection::Builder::address(address)
            .unwrap()
            .name("org.kde.StatusNotifierWatcher")
            .unwrap();
        let builder = builder
            .serve_at("/StatusNotifierWatcher", Watcher { owner: sender })
            .unwrap();
        Self {
            bus: builder.build().await.unwrap(),
            owner,
        }
    }

    /// Waits until the menu has an item with this label, and returns all of the menu's labels.
    pub async fn shows(&self, label: &str) -> Vec<String> {
        self.items_with(label)
            .await
            .into_iter()
            .map(|(_, label)| label)
            .collect()
    }

    /// Waits until the menu has an item with this label, and clicks that item.
    pub async fn click(&self, label: &str) {
        // Item ids change when the menu does, and a click on a stale id is rejected, so retry.
        let clicked = async || {
            let (id, _) = self
                .items_with(label)
                .await
                .into_iter()
                .find(|(_, item_label)| item_label == label)?;
            self.menu()
                .await
                .call_method("Event", &(id, "clicked", Value::from(0), 0u32))
                .await
                .ok()
        };
        poll_until(&format!("the tray to take a click on {label:?}"), clicked).await;
    }

    async fn items_with(&self, label: &str) -> Vec<(i32, String)> {
        let menu = self.menu().await;
        let check = async || {
            Some(items(&menu).await)
                .filter(|items| items.iter().any(|(_, item_label)| item_label == label))
        };
        poll_until(&format!("{label:?} in the tray's menu"), check).await
    }

    /// Returns the pixels of the icon.
    pub async fn picture(&self) -> Vec<u8> {
        let mut sizes: Vec<(i32, i32, Vec<u8>)> =
            self.item().await.get_property("IconPixmap").await.unwrap();
        sizes.remove(0).2
    }

    /// Left-clicks the icon.
    pub async fn activate(&self) {
        self.item()
            .await
            .call_method("Activate", &(0, 0))
            .await
            .unwrap();
    }

    /// Removes the tray from the desktop, as when the panel exits.
    pub async fn leave(self) {
        self.bus
            .release_name("org.kde.StatusNotifierWatcher")
            .await
            .unwrap();
    }

    async fn menu(&self) -> Proxy<'static> {
        let item = self.item().await;
        let path: OwnedObjectPath = item.get_property("Menu").await.unwrap();
        Proxy::new(
            &self.bus,
            item.destination().to_owned(),
            path,
            "com.canonical.dbusmenu",
        )
        .await
        .unwrap()
    }

    async fn item(&self) -> Proxy<'static> {
        let mut owner = self.owner.clone();
        let owner = eventually("a tray icon", owner.wait_for(Option::is_some))
            .await
            .unwrap()
            .clone()
            .unwrap();
        Proxy::new(
            &self.bus,
            owner,
            "/StatusNotifierItem",
            "org.kde.StatusNotifierItem",
        )
        .await
        .unwrap()
    }
}

/// Returns the id and label of each menu item. A doubled underscore becomes one, as a panel shows
/// it.
async fn items(menu: &Proxy<'_>) -> Vec<(i32, String)> {
    let (_, (_, _, children)): (u32, MenuNode) = menu
        .call("GetLayout", &(0, -1, Vec::<String>::new()))
        .await
        .unwrap();
    let labelled = |child| {
        let (id, mut properties, _) = MenuNode::try_from(child).unwrap();
        Some((
            id,
            String::try_from(properties.remove("label")?)
                .unwrap()
                .replace("__", "_"),
        ))
    };
    children.into_iter().filter_map(labelled).collect()
}
