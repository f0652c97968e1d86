use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use smoor_core::SessionId;
use tauri::webview::PageLoadEvent;
use tauri::{AppHandle, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder};

use crate::commands::Streams;
use crate::prerender::Prerenderer;
use crate::{Arguments, desktop, glimpse};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Page {
    Blank,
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
            Self::Blank => String::new(),
            Self::NewSession => "/new".to_owned(),
            Self::Quit => "/quit".to_owned(),
            Self::Refused(reason) => format!("/refused/{}", utf8_percent_encode(reason, NON_ALPHANUMERIC)),
            Self::Spend => "/spend".to_owned(),
            Self::Session(id) => format!("/session/{id}"),
        }
    }
}

pub(crate) fn show(app: &AppHandle, page: Option<&Page>) {
    if let Err(error) = open(app, page) {
        tracing::error!(%error, "the window could not be opened");
    }
}

/// In a new window if the last one was closed. With no `page`, an open one stays where it is.
pub(crate) fn open(app: &AppHandle, page: Option<&Page>) -> tauri::Result<()> {
    if let Some(window) = current(app) {
        if let Some(page) = page {
            window.eval(format!("location.hash = {}", serde_json::to_string(&page.fragment())?))?;
        }
        window.unminimize()?;
        return window.set_focus();
    }
    let mut config = app.config().app.windows[0].clone();
    config.url = WebviewUrl::App(match page {
        Some(Page::Blank) => "blank.html".into(),
        page => format!("index.html#{}", page.map(Page::fragment).unwrap_or_default()).into(),
    });
    config.title += if app.state::<Arguments>().demo_home.is_some() { " (demo)" } else { "" };
    // Whatever a transcript holds or is dropped on it, the window shows Smoor's own pages alone.
    let development = app.config().build.dev_url.clone().filter(|_| tauri::is_dev());
    let is_packed = |url: &Url| url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"));
    let is_own = move |url: &Url| is_packed(url) || development.as_ref().is_some_and(|it| it.origin() == url.origin());
    if page != Some(&Page::Blank) {
        app.state::<Prerenderer>().prepare(app);
    }
    let own = app.clone();
    let window = WebviewWindowBuilder::from_config(app, &config)?.on_web_resource_request(move |request, response| {
        if matches!(request.uri().path(), "/" | "/index.html") {
            glimpse::add_to(response.body_mut(), &own);
        }
    });
    // A page that is loaded again cannot unsubscribe either.
    let window = window.on_page_load(|window, load| {
        if load.event() == PageLoadEvent::Started {
            window.state::<Streams>().end_all();
        }
    });
    desktop::spare_emulated_graphics(&window.on_navigation(is_own).build()?)
}

pub(crate) fn current(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window(&app.config().app.windows[0].label)
}

/// A window without the focus may be behind another.
pub(crate) fn is_in_view(app: &AppHandle, page: &Page) -> bool {
    let shown = current(app).filter(|window| window.is_focused().unwrap_or(false)).and_then(|window| window.url().ok());
    shown.is_some_and(|url| url.fragment().and_then(|it| it.split('?').next()) == Some(&page.fragment()))
}
