//! The tray icon, whose menu follows the board.

mod menu;

use std::convert::Infallible;

use smoor_api::{ApiError, Mirror, Request, RestoreRequest, Session};
use smoor_core::SessionId;
use tauri::menu::{Menu, MenuItem, PredefinedMenuItem};
use tauri::tray::{TrayIcon, TrayIconBuilder};
use tauri::{AppHandle, Manager, async_runtime};

use self::menu::{Click, Item};
use crate::link::Link;
use crate::window::{self, Page};

const TRAY: &str = "main";

pub(crate) fn create(app: &AppHandle) -> tauri::Result<()> {
    let icon = TrayIconBuilder::with_id(TRAY)
        .icon(tauri::include_image!("icons/64x64.png"))
        .tooltip("Smoor")
        .on_menu_event(|app, event| {
            if let Ok(click) = serde_json::from_str(event.id().as_ref()) {
                async_runtime::spawn(on_click(app.clone(), click));
            }
        })
        .build(app)?;
    async_runtime::spawn(Tray { icon, shown: Vec::new() }.run());
    Ok(())
}

/// An icon can be made where nothing will show it, so this asks the desktop.
pub(crate) fn is_reachable(app: &AppHandle) -> bool {
    const WATCHER: &str = "org.kde.StatusNotifierWatcher";
    let has_host = || -> zbus::Result<bool> {
        let bus = zbus::blocking::Connection::session()?;
        let watcher = zbus::blocking::Proxy::new(&bus, WATCHER, "/StatusNotifierWatcher", WATCHER)?;
        watcher.get_property("IsStatusNotifierHostRegistered")
    };
    app.tray_by_id(TRAY).is_some() && has_host().unwrap_or(false)
}

struct Tray {
    icon: TrayIcon,
    shown: Vec<Item>,
}

impl Tray {
    async fn run(mut self) {
        let app = self.icon.app_handle().clone();
        let link = app.state::<Link>();
        let mut connections = link.connections();
        loop {
            let Err(error) = self.follow_board(&link).await;
            tracing::debug!(%error, "the tray has no engine");
            self.show(&Mirror::default());
            if connections.changed().await.is_err() {
                return;
            }
        }
    }

    async fn follow_board(&mut self, link: &Link) -> Result<Infallible, ApiError> {
        let (mut updates, mut board) = (link.client().watch().await?, Mirror::default());
        loop {
            board.apply(updates.next().await?);
            self.show(&board);
        }
    }

    /// Setting a menu closes an open one, so that is done only for a change.
    fn show(&mut self, board: &Mirror) {
        let items = menu::items(board);
        if items != self.shown {
            match build(self.icon.app_handle(), &items).and_then(|menu| self.icon.set_menu(Some(menu))) {
                Ok(()) => self.shown = items,
                Err(error) => tracing::warn!(%error, "the tray's menu could not be set"),
            }
        }
    }
}

fn build(app: &AppHandle, items: &[Item]) -> tauri::Result<Menu<tauri::Wry>> {
    // A single "&" would mark a shortcut key.
    let literal = |label: &str| label.replace('&', "&&");
    let menu = Menu::new(app)?;
    for item in items {
        match item {
            Item::Text(label) => menu.append(&MenuItem::new(app, literal(label), false, None::<&str>)?),
            Item::Button(label, click) => {
                menu.append(&MenuItem::with_id(app, serde_json::to_string(click)?, literal(label), true, None::<&str>)?)
            }
            Item::Separator => menu.append(&PredefinedMenuItem::separator(app)?),
        }?;
    }
    Ok(menu)
}

async fn on_click(app: AppHandle, click: Click) {
    let page = match click {
        Click::Show(id) => Page::Session(id),
        Click::Restore(id) => match restore(&app, &id).await {
            Ok(_) => return,
            // A menu has no room for the reason, so the window gives it.
            Err(_) => Page::Session(id),
        },
        Click::NewSession => Page::NewSession,
        Click::Open => Page::Board,
        Click::Quit => return crate::quitting::ask_or_quit(app).await,
    };
    if let Err(error) = window::open(&app, &page) {
        tracing::error!(%error, "the window could not be opened");
    }
}

async fn restore(app: &AppHandle, id: &SessionId) -> Result<Session, ApiError> {
    let request = Request::Restore(RestoreRequest { id: id.to_string(), ..RestoreRequest::default() });
    app.state::<Link>().client().call(&request).await
}
