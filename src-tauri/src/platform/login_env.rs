//! Imports the environment of the user's login shell.
//!
//! A desktop launcher does not pass on what the user's shell profile sets up, such as the `PATH`
//! of nvm or Homebrew, and the agents may need it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use smoor_system::current_process::exec;
use smoor_system::subprocess::{self, Streams};

/// The environment variable that marks a Smoor that has restarted with the login shell's
/// environment, so that it does not restart again.
const RESTARTED_VARIABLE: &str = "SMOOR_HAS_LOGIN_ENVIRONMENT";
/// The variable that names the file to which the shell writes its environment.
const OUTPUT_FILE_VARIABLE: &str = "SMOOR_ENVIRONMENT_FILE";
/// The variables that describe the temporary shell itself, and so are not imported.
const SHELL_OWN_VARIABLES: [&str; 6] =
    [OUTPUT_FILE_VARIABLE, "_", "OLDPWD", "PWD", "SHLVL", "TERM"];
const SHELL_TIME_LIMIT: Duration = Duration::from_secs(5);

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
    let variables = read_login_env().unwrap_or_else(|error| {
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
    variables.retain(|name, _| {
        env::var_os(name).is_none() && !SHELL_OWN_VARIABLES.contains(&name.as_str())
    });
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

/// Runs the user's shell as an interactive login shell, and returns its environment.
fn read_login_env() -> io::Result<BTreeMap<String, String>> {
    let Some(shell) = env::var_os("SHELL") else {
        return Ok(BTreeMap::new());
    };
    // The shell writes to a file, not a pipe. A background job that the profile starts would
    // inherit the pipe, and be killed at its first write after the pipe had closed.
    let folder = tempfile::tempdir()?;
    let output_file = folder.path().join("environment");
    let script = format!("env -0 >\"${OUTPUT_FILE_VARIABLE}\"");
    let mut command = Command::new(shell);
    command
        .args(["-l", "-i", "-c", &script])
        .env(OUTPUT_FILE_VARIABLE, &output_file);
    subprocess::run(&mut command, SHELL_TIME_LIMIT, Streams::Null)?;

    let output = fs::read(output_file)?;
    Ok(String::from_utf8_lossy(&output)
        .split_inclusive('\0')
        .filter_map(|entry| entry.strip_suffix('\0')?.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}
