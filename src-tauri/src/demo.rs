//! Implements `--demo`, which restarts Smoor with a temporary home folder of example sessions.

use std::convert::Infallible;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use smoor_engine::demo;
use smoor_system::current_process::exec;
use tauri::{AppHandle, Manager};

use crate::engine_link::EngineLink;

const HOME_PREFIX: &str = "smoor-demo-";

/// Creates the demo's home folder, and replaces this process with a Smoor that runs in that home.
pub(crate) fn restart_in_demo_home() -> io::Result<Infallible> {
    let home = tempfile::Builder::new()
        .prefix(HOME_PREFIX)
        .tempdir()?
        .keep()
        .canonicalize()?;
    demo::prepare_home(&home)?;

    let program = env::current_exe()?;
    let mut smoor = Command::new(&program);
    for name in smoor_engine::location_variables() {
        smoor.env_remove(name);
    }
    // X11 looks for its authority file in the home folder, which is about to change.
    if env::var_os("XAUTHORITY").is_none()
        && let Some(real_home) = env::home_dir()
    {
        smoor.env("XAUTHORITY", real_home.join(".Xauthority"));
    }
    smoor
        .envs(["HOME", "USERPROFILE", "SMOOR_HOME"].map(|name| (name, &home)))
        .env(demo::STAND_IN_VARIABLE, &program)
        .arg("--demo-home")
        .arg(&home);
    Err(exec(smoor))
}

/// Sets up the demo's opening board. If the engine cannot start, the window reports that.
pub(crate) async fn set_up_board(app: AppHandle) {
    let link = app.state::<EngineLink>();
    if link.connect().await.is_ok() {
        demo::set_up_board(link.client()).await;
    }
}

/// Deletes the demo's home folder. The path comes from the command line, so a folder that is not
/// named like a demo's home is left alone.
pub(crate) fn remove_demo_home(home: &Path) {
    let is_demo_home = home
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(HOME_PREFIX));
    if is_demo_home {
        fs::remove_dir_all(home).ok();
    }
}
