//! The desktop shell: a window and a tray, both clients of the engine's API.

mod commands;
mod dropping;
mod link;
mod quitting;
mod terminal;
mod tray;
mod window;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use smoor_api::Paths;
use smoor_engine::Termination;
use tauri::{App, AppHandle, DragDropEvent, Manager, RunEvent, WindowEvent, async_runtime};

use self::commands::Streams;
use self::link::Link;
use self::window::Page;

/// A desktop dashboard for coding-agent sessions. `smoorctl` does the same from a terminal.
#[derive(Parser)]
#[command(name = "smoor", version)]
struct Arguments {}

fn main() -> ExitCode {
    Arguments::parse();
    smoor_engine::init_logging();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Smoor could not start: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    // The toolkit would panic.
    if ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().all(|name| env::var_os(name).is_none()) {
        return Err("there is no display. Start it on a desktop, or run `smoorctl serve`.".into());
    }
    tauri::Builder::default()
        .plugin(tauri_plugin_dialog::init())
        .manage(Link::new(Paths::discover()?))
        .manage(Streams::default())
        .invoke_handler(tauri::generate_handler![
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
        ])
        .setup(set_up)
        .build(tauri::generate_context!())?
        .run(on_event);
    Ok(())
}

fn set_up(app: &mut App) -> Result<(), Box<dyn std::error::Error>> {
    let app = app.handle().clone();
    window::open(&app, &Page::Board)?;
    if let Err(error) = tray::create(&app) {
        tracing::warn!(%error, "there is no tray, so closing the window quits Smoor");
    }
    let mut termination = async_runtime::block_on(async { Termination::catch() });
    async_runtime::spawn(async move {
        termination.requested().await;
        app.exit(0);
    });
    Ok(())
}

fn on_event(app: &AppHandle, event: RunEvent) {
    match event {
        RunEvent::WindowEvent { event: WindowEvent::CloseRequested { api, .. }, .. } if !tray::is_reachable(app) => {
            api.prevent_close();
            async_runtime::spawn(quitting::ask_or_quit(app.clone()));
        }
        RunEvent::WindowEvent { label, event: WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }), .. } => {
            dropping::hand_over(app, &label, &paths);
        }
        // No code means that the last window was closed.
        RunEvent::ExitRequested { code: None, api, .. } if tray::is_reachable(app) => {
            app.state::<Streams>().end_all();
            api.prevent_exit();
        }
        RunEvent::Exit => async_runtime::block_on(app.state::<Link>().quit()),
        _ => {}
    }
}
