use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use smoor_core::SessionId;
use tauri::webview::PageLoadEvent;
use tauri::{
    AppHandle, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder, async_runtime,
};

use crate::Arguments;
use crate::commands::Streams;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Page {
    NewSession,
    Quit,
    /// The board, with why something was not done.
    Refused(String),
    Spend,
    Session(SessionId),
}

impl Page {
    /// As `ui/src/route.svelte.ts` reads it.
    fn fragment(&self) -> String {
        match self {
            Self::NewSession => "/new".to_owned(),
            Self::Quit => "/quit".to_owned(),
            Self::Refused(reason) => {
                format!("/refused/{}", utf8_percent_encode(reason, NON_ALPHANUMERIC))
            }
            Self::Spend => "/spend".to_owned(),
            Self::Session(id) => format!("/session/{id}"),
        }
    }
}

/// Opens the window in the background, so any thread or task can call this.
pub(crate) fn show(app: &AppHandle, page: Option<&Page>) {
    let (app, page) = (app.clone(), page.cloned());
    async_runtime::spawn_blocking(move || {
        if let Err(error) = open(&app, page.as_ref()) {
            tracing::error!(%error, "the window could not be opened");
        }
    });
}

/// Shows `page`, in a new window if the last one was closed. With no `page`, an open window stays where it is.
/// This waits for the main thread, so an async task must not call it.
pub(crate) fn open(app: &AppHandle, page: Option<&Page>) -> tauri::Result<()> {
    if let Some(window) = current(app) {
        if let Some(page) = page {
            window.eval(format!(
                "location.hash = {}",
                serde_json::to_string(&page.fragment())?
            ))?;
        }
        window.unminimize()?;
        return window.set_focus();
    }
    let mut config = app.config().app.windows[0].clone();
    let fragment = page.map(Page::fragment).unwrap_or_default();
    config.url = WebviewUrl::App(format!("index.html#{fragment}").into());
    config.title += if app.state::<Arguments>().demo_home.is_some() {
        " (demo)"
    } else {
        ""
    };
    // Whatever a transcript holds or is dropped on it, the window shows Smoor's own pages alone.
    let development = app
        .config()
        .build
        .dev_url
        .clone()
        .filter(|_| tauri::is_dev());
    let is_packed = |url: &Url| {
        url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"))
    };
    let is_own = move |url: &Url| {
        is_packed(url)
            || development
                .as_ref()
                .is_some_and(|it| it.origin() == url.origin())
    };
    let window = WebviewWindowBuilder::from_config(app, &config)?;
    // A page that is loaded again cannot unsubscribe either.
    let window = window.on_page_load(|window, load| {
        if load.event() == PageLoadEvent::Started {
            window.state::<Streams>().end_all();
        }
    });
    window.on_navigation(is_own).build().map(drop)
}

pub(crate) fn current(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window(&app.config().app.windows[0].label)
}

/// Whether the window shows `page` and has the focus. A window without the focus may be behind another.
pub(crate) async fn is_in_view(app: &AppHandle, page: &Page) -> bool {
    let Some(window) = current(app) else {
        return false;
    };
    // Both questions wait for the main thread.
    let ask = move || {
        if window.is_focused().ok()? {
            window.url().ok()
        } else {
            None
        }
    };
    let Ok(Some(url)) = async_runtime::spawn_blocking(ask).await else {
        return false;
    };
    url.fragment()
        .and_then(|fragment| fragment.split('?').next())
        == Some(&page.fragment())
}
