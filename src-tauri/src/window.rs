use smoor_core::SessionId;
use tauri::{AppHandle, Manager, Url, WebviewUrl, WebviewWindowBuilder};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Page {
    Board,
    NewSession,
    Quit,
    Session(SessionId),
}

impl Page {
    /// As `ui/src/route.svelte.ts` reads it.
    fn fragment(&self) -> String {
        match self {
            Self::Board => "#/".to_owned(),
            Self::NewSession => "#/new".to_owned(),
            Self::Quit => "#/quit".to_owned(),
            Self::Session(id) => format!("#/session/{id}"),
        }
    }
}

/// Shows a page, in a new window if the last one was closed.
pub(crate) fn open(app: &AppHandle, page: &Page) -> tauri::Result<()> {
    let mut config = app.config().app.windows[0].clone();
    if let Some(window) = app.get_webview_window(&config.label) {
        window.eval(format!("location.hash = {}", serde_json::to_string(&page.fragment())?))?;
        window.unminimize()?;
        return window.set_focus();
    }
    config.url = WebviewUrl::App(format!("index.html{}", page.fragment()).into());
    // Whatever a transcript holds or is dropped on it, the window shows Smoor's own pages alone.
    let development = app.config().build.dev_url.clone().filter(|_| tauri::is_dev());
    let is_own =
        move |url: &Url| url.scheme() == "tauri" || development.as_ref().is_some_and(|it| it.origin() == url.origin());
    WebviewWindowBuilder::from_config(app, &config)?.on_navigation(is_own).build().map(drop)
}
