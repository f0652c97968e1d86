//! Gives a new window its theme, so that the window never shows the colours of the other theme.

use smoor_api::Theme;
use tauri::WebviewWindow;
use tauri::window::Color;

// The values of `--page` in `ui/src/styles.css`.
const DARK_PAGE: Color = Color(0x14, 0x12, 0x10, 0xff);
const LIGHT_PAGE: Color = Color(0xf6, 0xf3, 0xee, 0xff);

/// Returns the theme of the title bar and the system's dialogs, or `None` to follow the desktop.
pub(crate) fn native_theme(theme: Theme) -> Option<tauri::Theme> {
    match theme {
        Theme::System => None,
        Theme::Light => Some(tauri::Theme::Light),
        Theme::Dark => Some(tauri::Theme::Dark),
    }
}

/// Returns a script that gives the page its theme before the page is first painted.
pub(super) fn theme_script(theme: Theme) -> serde_json::Result<String> {
    let name = serde_json::to_string(&theme)?;
    Ok(format!(
        "document.documentElement?.setAttribute('data-theme', {name})"
    ))
}

/// Fills the window with the page's colour, which shows until the page has loaded.
pub(super) fn fill_background(window: &WebviewWindow, theme: Theme) -> tauri::Result<()> {
    let theme = native_theme(theme).map_or_else(|| window.theme(), Ok)?;
    let is_dark = theme == tauri::Theme::Dark;
    window.set_background_color(Some(if is_dark { DARK_PAGE } else { LIGHT_PAGE }))
}
