//! Smoor's desktop shell: the window, the tray icon and desktop notifications.
//!
//! This is the only crate that knows Tauri. The shell holds no rules about sessions: it attaches
//! to a running engine or starts one in the background, and is only a client of the engine's socket
//! API. The window's content is the Svelte app in `ui/`.
//!
//! Many of Tauri's calls wait for the main thread. Async tasks make those calls through
//! `spawn_blocking`, so that a busy or frozen main thread cannot stall the other tasks.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod board_watcher;
mod commands;
mod demo;
mod engine_link;
mod lifecycle;
mod notifications;
mod platform;
mod tray;
mod window;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use smoor_api::Paths;
use smoor_core::usage::ResponseKey;
use tauri::plugin::TauriPlugin;
use tauri_plugin_window_state::StateFlags;

use self::engine_link::EngineLink;

/// The command-line flag of [`Arguments::tray`].
const TRAY_FLAG: &str = "--tray";

/// A desktop dashboard for Claude Code and Codex sessions. To work from a terminal, use `smoorctl`.
#[derive(Parser)]
#[command(name = "smoor", version)]
struct Arguments {
    /// Try Smoor with scripted sessions, without an agent and without touching your own data
    #[arg(long)]
    demo: bool,
    /// Start in the system tray without opening a window, if the desktop has a tray
    #[arg(long)]
    tray: bool,
    /// The demo's temporary home folder. `--demo` restarts Smoor with this option
    #[arg(long, hide = true)]
    demo_home: Option<PathBuf>,
    /// Only end the demo in this home and delete the folder, once the standard input is closed
    #[arg(long, hide = true)]
    demo_clean_up: Option<PathBuf>,
}

impl Arguments {
    /// Returns whether this process is the one that runs the demo.
    fn is_demo(&self) -> bool {
        self.demo_home.is_some()
    }
}

fn main() -> ExitCode {
    if let Some(exit_code) = smoor_engine::demo::run_stand_in_if_requested() {
        return exit_code;
    }
    let arguments = Arguments::parse();
    smoor_engine::init_logging();
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Smoor could not start: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    if let Some(home) = &arguments.demo_clean_up {
        return Ok(demo::clean_up(home)?);
    }
    let demo_home = arguments.demo_home.as_deref();
    let _demo_cleaner = demo_home.map(demo::spawn_cleaner).transpose()?;
    if !arguments.demo && !arguments.is_demo() {
        platform::login_env::restart_with_login_env();
    }
    platform::desktop::check_display()?;
    if arguments.demo {
        let Err(error) = demo::restart_in_demo_home();
        return Err(error.into());
    }
    let paths = Paths::discover()?;
    let window_state = tauri_plugin_window_state::Builder::new()
        .with_state_flags(StateFlags::SIZE | StateFlags::MAXIMIZED)
        .build();
    let autostart = tauri_plugin_autostart::Builder::new()
        .arg(TRAY_FLAG)
        .build();
    tauri::Builder::default()
        .plugin(single_instance_plugin(&paths))
        .plugin(window_state)
        .plugin(autostart)
        .plugin(tauri_plugin_dialog::init())
        .manage(EngineLink::new(paths))
        .manage(commands::Subscriptions::default())
        .manage(board_watcher::SharedBoard::default())
        .manage(arguments)
        .invoke_handler(commands::handler())
        .setup(|app| lifecycle::set_up(app.handle().clone()))
        .build(tauri::generate_context!())?
        .run(lifecycle::handle_event);
    Ok(())
}

/// Allows one app for each data folder. A second launch shows the first app's window and exits.
fn single_instance_plugin(paths: &Paths) -> TauriPlugin<tauri::Wry> {
    let folder_hash = ResponseKey::of(paths.data.as_os_str().as_encoded_bytes()).0;
    tauri_plugin_single_instance::Builder::new()
        .dbus_id(format!("app.smoor.desktop.d{folder_hash:x}"))
        .callback(|app, arguments, _working_folder| {
            if !arguments.iter().any(|argument| argument == TRAY_FLAG) {
                window::show(app, None);
            }
        })
        .build()
}
