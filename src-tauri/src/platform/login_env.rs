//! Imports the environment of the user's login shell.
//!
//! A desktop launcher does not pass on what the user's shell profile sets up, such as the `PATH`
//! of nvm or Homebrew, and the agents may need it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::process::Command;
use std::{env, io};

use smoor_engine::read_login_environment;
use smoor_system::current_process::exec;

/// The environment variable that marks a Smoor that has restarted with the login shell's
/// environment, so that it does not restart again.
const RESTARTED_VARIABLE: &str = "SMOOR_HAS_LOGIN_ENVIRONMENT";

/// Replaces this process with a Smoor that also has the login shell's variables.
///
/// The function returns if no restart is needed, as when Smoor was started from a terminal, or if
/// the restart fails.
pub(crate) fn restart_with_login_env() {
    let is_from_terminal =
        env::var("TERM").is_ok_and(|terminal| !matches!(&*terminal, "dumb" | "linux"));
    if cfg!(windows) || is_from_terminal || env::var_os(RESTARTED_VARIABLE).is_some() {
        return;
    }
    let variables = read_login_environment(|_shell| ()).unwrap_or_else(|error| {
        tracing::warn!(%error, "could not read the login shell's environment");
        BTreeMap::new()
    });
    let Err(error) = restart_with(variables);
    tracing::warn!(%error, "could not restart; continuing without the login shell's environment");
}

/// Restarts Smoor with those of the shell's `variables` that this process lacks.
fn restart_with(mut variables: BTreeMap<String, String>) -> io::Result<Infallible> {
    let mut smoor = Command::new(env::current_exe()?);
    if let Ok(path) = merged_path(variables.remove("PATH")) {
        smoor.env("PATH", path);
    }
    variables.retain(|name, _| env::var_os(name).is_none());
    smoor
        .args(env::args_os().skip(1))
        .envs(variables)
        .env(RESTARTED_VARIABLE, "1");
    Err(exec(smoor))
}

/// Joins the shell's `PATH`, this process's `PATH` and `~/.local/bin`. The shell's comes first, so
/// that an agent that was installed with nvm runs on nvm's Node, as it does in a terminal.
fn merged_path(shell_path: Option<String>) -> Result<OsString, env::JoinPathsError> {
    let lists = [shell_path.map(OsString::from), env::var_os("PATH")];
    let folders = lists.iter().flatten().flat_map(env::split_paths);
    let local_bin = env::home_dir().map(|home| home.join(".local/bin"));
    env::join_paths(folders.chain(local_bin))
}
