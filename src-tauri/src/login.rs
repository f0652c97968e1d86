//! A launcher gives Smoor none of what the user's shell sets up, such as nvm's or Homebrew's `PATH`.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use smoor_system::current_process::exec;
use smoor_system::subprocess::{self, Streams};

const TAKEN: &str = "SMOOR_HAS_LOGIN_ENVIRONMENT";
/// Names the file that the shell writes its variables to.
const OUTPUT: &str = "SMOOR_ENVIRONMENT_FILE";
const TIME_LIMIT: Duration = Duration::from_secs(5);
const OF_THE_SHELL_ITSELF: [&str; 6] = [OUTPUT, "_", "OLDPWD", "PWD", "SHLVL", "TERM"];

/// Starts Smoor again, with the variables that it lacks and the shell's `PATH` before its own.
/// So an agent from nvm gets nvm's Node, as it does in a terminal.
pub(crate) fn take_environment() {
    let is_from_a_terminal =
        env::var("TERM").is_ok_and(|terminal| !matches!(&*terminal, "dumb" | "linux"));
    if cfg!(windows) || is_from_a_terminal || env::var_os(TAKEN).is_some() {
        return;
    }
    let mut variables = of_the_login_shell().unwrap_or_else(|error| {
        tracing::warn!(%error, "the login shell gave no environment");
        BTreeMap::new()
    });
    let paths = variables
        .remove("PATH")
        .map(Into::into)
        .into_iter()
        .chain(env::var_os("PATH"));
    let own_programs = env::home_dir().map(|home| home.join(".local/bin"));
    let path = env::join_paths(
        paths
            .flat_map(|path| Vec::from_iter(env::split_paths(&path)))
            .chain(own_programs),
    );
    variables.retain(|name, _| {
        env::var_os(name).is_none() && !OF_THE_SHELL_ITSELF.contains(&name.as_str())
    });
    let again = env::current_exe().map(|smoor| {
        let mut smoor = Command::new(smoor);
        smoor
            .args(env::args_os().skip(1))
            .envs(variables)
            .envs(path.ok().map(|path| ("PATH", path)))
            .env(TAKEN, "1");
        smoor
    });
    let error = again.map_or_else(|error| error, exec);
    tracing::warn!(%error, "Smoor goes on without the login shell's environment");
}

fn of_the_login_shell() -> io::Result<BTreeMap<String, String>> {
    let Some(shell) = env::var_os("SHELL") else {
        return Ok(BTreeMap::new());
    };
    let mut command = Command::new(shell);
    // A pipe would not do: a job that the profile starts in the background would die at its next write.
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("environment");
    command
        .args(["-l", "-i", "-c", &format!("env -0 >\"${OUTPUT}\"")])
        .env(OUTPUT, &file);
    subprocess::run(&mut command, TIME_LIMIT, Streams::Null)?;
    let listed = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    let pairs = listed
        .split_inclusive('\0')
        .filter_map(|pair| pair.strip_suffix('\0')?.split_once('='));
    Ok(pairs
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}
