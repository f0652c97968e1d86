//! The tray icon, whose picture and menu follow the board.

mod menu;

use std::pin::pin;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};
use smoor_api::{ApiError, Mirror, Request, RestoreRequest, Session};
use tauri::image::Image;
use tauri::menu::{Menu, MenuItem, PredefinedMenuItem};
use tauri::tray::{MouseButton, MouseButtonState, TrayIconBuilder, TrayIconEvent};
use tauri::{AppHandle, Manager, async_runtime, include_image};

use self::menu::{Click, Item};
use crate::desktop;
use crate::link::Link;
use crate::watching::Board;
use crate::window::{self, Page};

const TRAY: &str = "main";
/// Each has a ground of its own, so that it shows on a light panel and on a dark one.
const CALM: Image = include_image!("icons/64x64.png");
const CALLING: Image = include_image!("icons/attention.png");
/// A panel that is starting, or starting again, takes a moment.
const WAIT_FOR_A_PANEL: Duration = Duration::from_secs(5);

/// What it was last given. Setting a menu closes an open one, so that is done only for a change.
#[derive(Default)]
struct Tray {
    items: Vec<Item>,
    is_calling: bool,
}

pub(crate) fn create(app: &AppHandle) -> tauri::Result<()> {
    let icon = TrayIconBuilder::with_id(TRAY)
        .icon(CALM)
        .tooltip("Smoor")
        .on_menu_event(|app, event| {
            if let Ok(click) = serde_json::from_str(event.id().as_ref()) {
                async_runtime::spawn(on_click(app.clone(), click));
            }
        });
    let icon = icon
        .show_menu_on_left_click(false)
        .on_tray_icon_event(|icon, event| {
            if let TrayIconEvent::Click {
                button: MouseButton::Left,
                button_state: MouseButtonState::Up,
                ..
            } = event
            {
                async_runtime::spawn(on_click(icon.app_handle().clone(), Click::Open));
            }
        });
    icon.build(app).map(drop)
}

pub(crate) fn is_reachable(app: &AppHandle) -> bool {
    app.tray_by_id(TRAY).is_some() && desktop::has_tray()
}

/// Opens the window whenever Smoor is left with neither that nor a tray.
pub(crate) async fn stay_reachable(app: AppHandle) {
    let changes = futures_util::stream::iter(desktop::tray_changes().await.ok()).flatten();
    let mut looks = pin!(futures_util::stream::iter([()]).chain(changes));
    while looks.next().await.is_some() {
        tokio::time::sleep(WAIT_FOR_A_PANEL).await;
        let app = app.clone();
        async_runtime::spawn_blocking(move || {
            if window::current(&app).is_none() && !is_reachable(&app) {
                window::show(&app, None);
            }
        });
    }
}

/// Keeps the tray in step with the board on a thread of its own, because each change waits for the main thread.
pub(crate) struct Updater(SyncSender<()>);

impl Updater {
    pub(crate) fn spawn(app: AppHandle) -> Self {
        let (sender, requests) = sync_channel(1);
        thread::spawn(move || {
            let mut tray = Tray::default();
            for () in requests {
                if let Err(error) = tray.update(&app) {
                    tracing::warn!(%error, "the tray could not be brought up to date");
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

impl Tray {
    fn update(&mut self, app: &AppHandle) -> tauri::Result<()> {
        let Some(icon) = app.tray_by_id(TRAY) else {
            return Ok(());
        };
        // The menu is set on the main thread, which may want the board meanwhile.
        let look = |board: &Mirror| {
            (
                menu::items(board),
                board.sessions.values().any(|it| it.attention.is_some()),
            )
        };
        let (items, is_calling) = look(&app.state::<Board>().lock());
        if is_calling != self.is_calling {
            icon.set_icon(Some(if is_calling { CALLING } else { CALM }))?;
            self.is_calling = is_calling;
        }
        if items != self.items {
            icon.set_menu(Some(build(app, &items)?))?;
            self.items = items;
        }
        Ok(())
    }
}

fn build(app: &AppHandle, items: &[Item]) -> tauri::Result<Menu<tauri::Wry>> {
    // A single "&" would mark a shortcut key.
    let literal = |label: &str| label.replace('&', "&&");
    let menu = Menu::new(app)?;
    for item in items {
        match item {
            Item::Text(label) => {
                menu.append(&MenuItem::new(app, literal(label), false, None::<&str>)?)
            }
            Item::Button(label, click) => menu.append(&MenuItem::with_id(
                app,
                serde_json::to_string(click)?,
                literal(label),
                true,
                None::<&str>,
            )?),
            Item::Separator => menu.append(&PredefinedMenuItem::separator(app)?),
        }?;
    }
    Ok(menu)
}

/// A menu has no room for a reason, so the window gives that of a refusal.
async fn on_click(app: AppHandle, click: Click) {
    let client = app.state::<Link>().client();
    let page = match click {
        Click::Show(id) => Some(Page::Session(id)),
        Click::Restore(id) => {
            let request = Request::Restore(RestoreRequest {
                id: id.to_string(),
                ..RestoreRequest::default()
            });
            let Err::<Session, ApiError>(_) = client.call(&request).await else {
                return;
            };
            Some(Page::Session(id))
        }
        Click::ParkIdle => match client.call::<Vec<Session>>(&Request::ParkIdle).await {
            Ok(sessions) if sessions.iter().all(|session| session.refusal.is_none()) => return,
            Ok(_) => None,
            Err(error) => Some(Page::Refused(error.message)),
        },
        Click::PauseWarm(is_paused) => {
            let patch = [(
                "keep_warm".to_owned(),
                json!({"paused": is_paused.then_some(true)}),
            )]
            .into_iter()
            .collect();
            let Err::<Value, ApiError>(error) = client.call(&Request::Configure { patch }).await
            else {
                return;
            };
            Some(Page::Refused(error.message))
        }
        Click::NewSession => Some(Page::NewSession),
        Click::Open => None,
        Click::Quit => return crate::quitting::ask_or_quit(app).await,
    };
    window::show(&app, page.as_ref());
}
