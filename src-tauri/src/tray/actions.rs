//! Carries out the action of a tray menu item that was clicked.

use serde_json::{Map, json};
use smoor_api::{Client, ConfigureRequest, ParkIdleRequest, RestoreRequest, ShowRequest};
use smoor_core::SessionId;
use tauri::{AppHandle, Manager};

use super::menu::MenuAction;
use crate::engine_link::EngineLink;
use crate::lifecycle;
use crate::window::{self, Page};

/// Performs an action. A menu has no room for an error, so a refused action opens the window,
/// which shows the reason.
pub(super) async fn perform(app: AppHandle, action: MenuAction) {
    let client = app.state::<EngineLink>().client();
    match action {
        MenuAction::ShowSession(id) => window::show(&app, Some(&Page::Session(id))),
        MenuAction::Restore(id) => restore(&app, &client, id).await,
        MenuAction::NewSession => window::show(&app, Some(&Page::NewSession)),
        MenuAction::ParkIdle => park_idle(&app, &client).await,
        MenuAction::SetKeepWarmPaused(is_paused) => {
            set_keep_warm_paused(&app, &client, is_paused).await;
        }
        MenuAction::ShowBoard => window::show(&app, Some(&Page::Board)),
        MenuAction::ShowWindow => window::show(&app, None),
        MenuAction::Quit => lifecycle::request_quit(app).await,
    }
}

async fn restore(app: &AppHandle, client: &Client, id: SessionId) {
    let request = RestoreRequest {
        id: id.to_string(),
        ..RestoreRequest::default()
    };
    let Err(error) = client.call(request).await else {
        return;
    };
    // The session's page shows a refusal that is about the session, together with its remedies.
    let session = client.call(ShowRequest { id: id.to_string() }).await;
    let page = match session {
        Ok(session) if session.refusal.is_some() => Page::Session(id),
        _ => Page::Refused(error.message),
    };
    window::show(app, Some(&page));
}

async fn park_idle(app: &AppHandle, client: &Client) {
    let error = match client.call(ParkIdleRequest {}).await {
        Ok(sessions) => sessions.into_iter().find_map(|session| session.refusal),
        Err(error) => Some(error),
    };
    if let Some(error) = error {
        window::show(app, Some(&Page::Refused(error.message)));
    }
}

async fn set_keep_warm_paused(app: &AppHandle, client: &Client, is_paused: bool) {
    // A null removes the key from the settings file, which resumes keep-warm.
    let keep_warm = json!({"paused": is_paused.then_some(true)});
    let patch = Map::from_iter([("keep_warm".to_owned(), keep_warm)]);
    if let Err(error) = client.call(ConfigureRequest { patch }).await {
        window::show(app, Some(&Page::Refused(error.message)));
    }
}
