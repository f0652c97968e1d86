//! The desktop shell: a window, a tray and notifications, all clients of the engine's API.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod about;
mod commands;
mod demo;
#[cfg_attr(target_os = "linux", path = "desktop/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "desktop/other.rs")]
mod desktop;
mod dropping;
mod link;
mod login;
mod notifications;
mod quitting;
mod terminal;
mod tray;
mod watching;
mod window;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use smoor_api::Paths;
use smoor_core::usage::ResponseKey;
use smoor_system::current_process::TerminationSignals;
use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, WindowEvent, async_runtime};
use tauri_plugin_window_state::StateFlags;

use self::commands::Streams;
use self::link::Link;

/// A desktop dashboard for coding-agent sessions. `smoorctl` does the same from a terminal.
#[derive(Parser)]
#[command(name = "smoor", version)]
struct Arguments {
    /// Show a made-up history in a scratch folder, and touch none of your data
    #[arg(long)]
    demo: bool,
    /// Start with no window, if the desktop has a tray
    #[arg(long)]
    tray: bool,
    /// Set by `--demo`
    #[arg(long, hide = true)]
    demo_home: Option<PathBuf>,
}

fn main() -> ExitCode {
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
    if arguments.demo_home.is_none() && !arguments.demo {
        login::take_environment();
    }
    desktop::find_display()?;
    if arguments.demo {
        return Err(demo::enter().into());
    }
    let paths = Paths::discover()?;
    // One app for each data folder.
    let name = format!(
        "app.smoor.desktop.d{:x}",
        ResponseKey::of(paths.data.as_os_str().as_encoded_bytes()).0
    );
    let raise = |app: &AppHandle, arguments: Vec<String>, _| {
        if !arguments.iter().any(|argument| argument == "--tray") {
            window::show(app, None);
        }
    };
    let remembered = StateFlags::SIZE | StateFlags::MAXIMIZED;
    tauri::Builder::default()
        .plugin(
            tauri_plugin_single_instance::Builder::new()
                .dbus_id(name)
                .callback(raise)
                .build(),
        )
        .plugin(
            tauri_plugin_window_state::Builder::new()
                .with_state_flags(remembered)
                .build(),
        )
        .plugin(tauri_plugin_autostart::Builder::new().arg("--tray").build())
        .plugin(tauri_plugin_dialog::init())
        .manage(Link::new(paths)?)
        .manage(Streams::default())
        .manage(watching::Board::default())
        .manage(arguments)
        .invoke_handler(tauri::generate_handler![
            about::about,
            about::open_log,
            about::welcomed,
            about::start_at_login,
            commands::connect,
            commands::call,
            commands::subscribe,
            commands::unsubscribe,
            commands::pick_folder,
            commands::save_spend,
            commands::export,
            commands::open_link,
            quitting::quit,
            terminal::resume_command,
            terminal::open_terminal,
            terminal::attach,
        ])
        .setup(|app| set_up(app.handle().clone()))
        .build(tauri::generate_context!())?
        .run(on_event);
    Ok(())
}

fn set_up(app: AppHandle) -> Result<(), Box<dyn Error>> {
    let &Arguments { tray, .. } = &*app.state::<Arguments>();
    if let Err(error) = tray::create(&app) {
        tracing::warn!(%error, "there is no tray, so closing the window quits Smoor");
    }
    async_runtime::spawn(watching::run(app.clone()));
    if !tray {
        window::open(&app, None)?;
    }
    async_runtime::spawn(tray::stay_reachable(app.clone()));
    let mut termination = async_runtime::block_on(async { TerminationSignals::catch() });
    async_runtime::spawn(async move {
        termination.requested().await;
        // The agents are stopped first, in case the main thread is waiting for a frozen display.
        app.state::<Link>().quit().await;
        app.exit(0);
    });
    Ok(())
}

fn on_event(app: &AppHandle, event: RunEvent) {
    match event {
        RunEvent::WindowEvent {
            event: WindowEvent::CloseRequested { api, .. },
            ..
        } if !tray::is_reachable(app) => {
            api.prevent_close();
            async_runtime::spawn(quitting::ask_or_quit(app.clone()));
        }
        RunEvent::WindowEvent {
            label,
            event: WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }),
            ..
        } => {
            dropping::hand_over(app, &label, &paths);
        }
        // No code means that the last window was closed.
        RunEvent::ExitRequested {
            code: None, api, ..
        } if tray::is_reachable(app) => {
            app.state::<Streams>().end_all();
            api.prevent_exit();
            async_runtime::spawn_blocking(smoor_system::memory::release_unused);
        }
        #[cfg(target_os = "macos")]
        RunEvent::Reopen { .. } => window::show(app, None),
        RunEvent::Exit => {
            async_runtime::block_on(app.state::<Link>().quit());
            app.state::<Arguments>()
                .demo_home
                .iter()
                .for_each(|home| demo::leave(home));
        }
        _ => {}
    }
}
