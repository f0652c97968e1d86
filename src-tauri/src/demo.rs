//! Implements `--demo`, which restarts Smoor in a temporary home folder of scripted sessions.

use std::convert::Infallible;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use smoor_engine::demo;
use smoor_system::current_process::{exec, use_new_process_group};
use tauri::{AppHandle, Manager, async_runtime};

use crate::engine_link::EngineLink;

const HOME_PREFIX: &str = "smoor-demo-";
/// How long the web view's processes get to end after the app, and an engine that the app had just
/// spawned gets to start, so that none of them writes to the demo's home once it has been deleted.
const CLEAN_UP_DELAY: Duration = Duration::from_secs(1);

/// Creates the demo's home folder, and replaces this process with a Smoor that runs in that home.
pub(crate) fn restart_in_demo_home() -> io::Result<Infallible> {
    // A successful `exec` runs no destructor, so this deletes the folder only after a failure.
    let temporary = tempfile::Builder::new().prefix(HOME_PREFIX).tempdir()?;
    smoor_system::files::make_folder_private(temporary.path())?;
    let home = temporary.path().canonicalize()?;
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

/// Starts the process that ends the demo's engine and deletes its home folder once this process has
/// ended, even by a crash or a lost display. The returned child must be kept until then, because
/// that process waits for its input to be closed.
pub(crate) fn spawn_cleaner(home: &Path) -> io::Result<Child> {
    let mut cleaner = Command::new(env::current_exe()?);
    use_new_process_group(&mut cleaner);
    cleaner.arg("--demo-clean-up").arg(home);
    cleaner.stdin(Stdio::piped()).spawn()
}

/// Waits for the end of the demo's app, ends its engine, and deletes its home folder. The path comes
/// from the command line, so a folder that is not named like a demo's home is refused.
pub(crate) fn clean_up(home: &Path) -> io::Result<()> {
    let is_demo_home = home
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(HOME_PREFIX));
    if !is_demo_home {
        return Err(io::Error::other("that folder is not a demo's home"));
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    thread::sleep(CLEAN_UP_DELAY);
    async_runtime::block_on(demo::stop_engine(home)).map_err(io::Error::other)?;
    fs::remove_dir_all(home)
}
