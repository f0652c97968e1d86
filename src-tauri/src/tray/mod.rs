//! The tray icon, whose picture and menu follow the board.

mod actions;
mod menu;

use std::pin::pin;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tauri::image::Image;
use tauri::menu::{Menu, MenuEvent, MenuItem, PredefinedMenuItem};
use tauri::tray::{MouseButton, MouseButtonState, TrayIcon, TrayIconBuilder, TrayIconEvent};
use tauri::{AppHandle, Manager, async_runtime, include_image};

pub(crate) use self::menu::MAX_CLOSED_SESSIONS;

use self::menu::{MenuAction, MenuEntry};
use crate::board_watcher::SharedBoard;
use crate::platform::desktop;
use crate::window;

const TRAY_ID: &str = "main";
// Each icon has its own background, so that it shows on both light and dark panels.
const NORMAL_ICON: Image = include_image!("icons/64x64.png");
const ATTENTION_ICON: Image = include_image!("icons/attention.png");
/// How long to wait for a desktop panel that may be starting or restarting.
const PANEL_GRACE_PERIOD: Duration = Duration::from_secs(5);

/// Creates the tray icon. The icon has no menu until the [`Updater`] sets one.
pub(crate) fn create(app: &AppHandle) -> tauri::Result<()> {
    TrayIconBuilder::with_id(TRAY_ID)
        .icon(NORMAL_ICON)
        .tooltip("Smoor")
        .show_menu_on_left_click(false)
        .on_menu_event(handle_menu_event)
        .on_tray_icon_event(handle_icon_event)
        .build(app)?;
    Ok(())
}

/// Returns whether the icon exists and the desktop has a tray to show the icon in.
pub(crate) fn is_visible(app: &AppHandle) -> bool {
    app.tray_by_id(TRAY_ID).is_some() && desktop::has_tray()
}

/// Opens the window whenever Smoor has neither a window nor a visible icon. That is checked after
/// the start, and each time that the desktop's tray appears or disappears.
pub(crate) async fn show_window_when_tray_is_missing(app: AppHandle) {
    let changes = stream::iter(desktop::tray_changes().await.ok()).flatten();
    let mut checks = pin!(stream::iter([()]).chain(changes));
    while checks.next().await.is_some() {
        tokio::time::sleep(PANEL_GRACE_PERIOD).await;
        let app = app.clone();
        async_runtime::spawn_blocking(move || {
            if window::current(&app).is_none() && !is_visible(&app) {
                window::show(&app, None);
            }
        });
    }
}

/// Keeps the tray in step with the [`SharedBoard`]. The updates run on a thread of their own,
/// because each update waits for the main thread.
pub(crate) struct Updater(SyncSender<()>);

impl Updater {
    pub(crate) fn spawn(app: AppHandle) -> Self {
        let (sender, requests) = sync_channel(1);
        thread::spawn(move || {
            let mut shown = ShownTray::default();
            for () in requests {
                if let Err(error) = shown.update(&app) {
                    tracing::warn!(%error, "could not update the tray");
                }
            }
        });
        Self(sender)
    }

    pub(crate) fn request_update(&self) {
        // If a request is already queued, that update will see this change too.
        self.0.try_send(()).ok();
    }
}

/// What the tray currently shows. Setting a menu closes the menu if the user has it open, so the
/// menu is set only when its entries have changed.
#[derive(Default)]
struct ShownTray {
    entries: Vec<MenuEntry>,
    needs_attention: bool,
}

impl ShownTray {
    fn update(&mut self, app: &AppHandle) -> tauri::Result<()> {
        let Some(icon) = app.tray_by_id(TRAY_ID) else {
            return Ok(());
        };
        // The board is unlocked before the calls that wait for the main thread.
        let (entries, needs_attention) = {
            let shared = app.state::<SharedBoard>();
            let board = shared.lock();
            (menu::entries(&board), menu::needs_attention(&board))
        };
        if needs_attention != self.needs_attention {
            let image = if needs_attention {
                ATTENTION_ICON
            } else {
                NORMAL_ICON
            };
            icon.set_icon(Some(image))?;
            self.needs_attention = needs_attention;
        }
        if entries != self.entries {
            icon.set_menu(Some(build_native_menu(app, &entries)?))?;
            self.entries = entries;
        }
        Ok(())
    }
}

/// Builds Tauri's menu. The id of each clickable item is its [`MenuAction`] as JSON.
fn build_native_menu(app: &AppHandle, entries: &[MenuEntry]) -> tauri::Result<Menu<tauri::Wry>> {
    const NO_ACCELERATOR: Option<&str> = None;
    // A single "&" would mark the next letter as a shortcut key.
    let escape = |label: &str| label.replace('&', "&&");
    let menu = Menu::new(app)?;
    for entry in entries {
        match entry {
            MenuEntry::Text(label) => {
                menu.append(&MenuItem::new(app, escape(label), false, NO_ACCELERATOR)?)?;
            }
            MenuEntry::Button(label, action) => {
                let id = serde_json::to_string(action)?;
                let item = MenuItem::with_id(app, id, escape(label), true, NO_ACCELERATOR)?;
                menu.append(&item)?;
            }
            MenuEntry::Separator => menu.append(&PredefinedMenuItem::separator(app)?)?,
        }
    }
    Ok(menu)
}

fn handle_menu_event(app: &AppHandle, event: MenuEvent) {
    if let Ok(action) = serde_json::from_str::<MenuAction>(event.id().as_ref()) {
        async_runtime::spawn(actions::perform(app.clone(), action));
    }
}

fn handle_icon_event(icon: &TrayIcon, event: TrayIconEvent) {
    if let TrayIconEvent::Click {
        button: MouseButton::Left,
        button_state: MouseButtonState::Up,
        ..
    } = event
    {
        window::show(icon.app_handle(), None);
    }
}
