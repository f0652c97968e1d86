//! Creates, raises and inspects the app's one window.
//!
//! Closing the window destroys its web view to free the memory, so the window is created again
//! whenever it is needed.

mod appearance;
mod file_drop;
mod page;

use tauri::webview::PageLoadEvent;
use tauri::{
    AppHandle, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder, async_runtime,
};

pub(crate) use self::appearance::native_theme;
pub(crate) use self::file_drop::forward_dropped_files;
pub(crate) use self::page::Page;
use crate::Arguments;
use crate::commands::Subscriptions;
use crate::engine_link::EngineLink;

/// Runs [`show_blocking`] in the background, so that any thread or task can call this.
pub(crate) fn show(app: &AppHandle, page: Option<&Page>) {
    let (app, page) = (app.clone(), page.cloned());
    async_runtime::spawn_blocking(move || {
        if let Err(error) = show_blocking(&app, page.as_ref()) {
            tracing::error!(%error, "could not open the window");
        }
    });
}

/// Raises the window on `page`, creating the window if it is closed. Without a `page`, an open
/// window stays on its current page.
///
/// This function waits for the main thread, so an async task must not call it.
pub(crate) fn show_blocking(app: &AppHandle, page: Option<&Page>) -> tauri::Result<()> {
    let Some(window) = current(app) else {
        return create(app, page);
    };
    if let Some(page) = page {
        let fragment = serde_json::to_string(&page.fragment())?;
        window.eval(format!("location.hash = {fragment}"))?;
    }
    window.unminimize()?;
    window.set_focus()
}

/// Returns the window, unless it is closed.
pub(crate) fn current(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window(&app.config().app.windows[0].label)
}

/// Returns whether the user can be assumed to see `page`. A window without the focus does not
/// count, because it may be behind another window.
pub(crate) async fn is_focused_on(app: &AppHandle, page: &Page) -> bool {
    let Some(window) = current(app) else {
        return false;
    };
    // Both `is_focused` and `url` wait for the main thread.
    let url_if_focused = move || {
        if window.is_focused().ok()? {
            window.url().ok()
        } else {
            None
        }
    };
    let Ok(Some(url)) = async_runtime::spawn_blocking(url_if_focused).await else {
        return false;
    };
    url.fragment()
        .is_some_and(|fragment| page.is_shown_at(fragment))
}

fn create(app: &AppHandle, page: Option<&Page>) -> tauri::Result<()> {
    let mut config = app.config().app.windows[0].clone();
    let fragment = page.map(Page::fragment).unwrap_or_default();
    config.url = WebviewUrl::App(format!("index.html#{fragment}").into());
    if app.state::<Arguments>().is_demo() {
        config.title += " (demo)";
    }
    let dev_server = app.config().build.dev_url.clone();
    let dev_server = dev_server.filter(|_| tauri::is_dev());
    // The window opens before the engine has started, so the theme is read from the file.
    let theme = smoor_engine::read_theme(app.state::<EngineLink>().paths());
    let window = WebviewWindowBuilder::from_config(app, &config)?
        .theme(native_theme(theme))
        .initialization_script(appearance::theme_script(theme)?)
        // The developer tools would add "Inspect Element" to the menu of a text field.
        .devtools(tauri::is_dev())
        .on_page_load(|window, load| {
            // A page that is reloaded gets no chance to unsubscribe.
            if load.event() == PageLoadEvent::Started {
                window.state::<Subscriptions>().cancel_all();
            }
        })
        // No link in a transcript, and no file that is dropped, may navigate away from the UI.
        .on_navigation(move |url| is_ui_url(url, dev_server.as_ref()))
        .build()?;
    appearance::fill_background(&window, theme)
}

/// Returns whether `url` is part of Smoor's UI, either embedded or on the development server.
fn is_ui_url(url: &Url, dev_server: Option<&Url>) -> bool {
    let is_embedded =
        url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"));
    is_embedded || dev_server.is_some_and(|server| server.origin() == url.origin())
}
