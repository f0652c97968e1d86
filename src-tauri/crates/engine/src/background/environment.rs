//! Chooses the environment of a background engine, which its chat sessions inherit.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, path};

use smoor_agents::Agents;
use smoor_system::files;
use smoor_system::subprocess::{self, Streams};

/// The variables that name the desktop's folders. A relative path in one of them has no effect.
const XDG_LOCATION_VARIABLES: [&str; 3] = ["XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"];
/// The variables that describe the user, the desktop and the network, and not a project or a
/// terminal. The system sets them at login, so a shell's profile would not supply them.
const SESSION_VARIABLES: [&str; 22] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SMOOR_LOG",
];
/// The `PATH` with which a login shell starts, before its profile extends or replaces it.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The variable that names the file to which the login shell writes its environment.
const OUTPUT_FILE_VARIABLE: &str = "SMOOR_ENVIRONMENT_FILE";
/// The variables that describe the temporary shell itself, and so are not imported.
const SHELL_OWN_VARIABLES: [&str; 6] =
    [OUTPUT_FILE_VARIABLE, "_", "OLDPWD", "PWD", "SHLVL", "TERM"];
const SHELL_TIME_LIMIT: Duration = Duration::from_secs(5);

/// Where a background engine gets its environment. Either way, it uses the same data folder and
/// agent homes as the process that starts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineEnvironment {
    /// The starter's own environment. This suits the app, which the user starts for all projects.
    Inherited,
    /// The environment of a new login shell. This suits a command that runs in one project's shell,
    /// whose variables, such as an API key, must not reach the sessions of other projects.
    Login,
}

impl EngineEnvironment {
    pub(super) fn apply_to(self, engine: &mut Command) {
        // Windows has no login shell.
        if self == Self::Login && cfg!(unix) {
            engine.env_clear().envs(fresh_login_environment());
        }
        for name in location_variables() {
            match location(name) {
                Some(folder) => engine.env(name, folder),
                None => engine.env_remove(name),
            };
        }
    }
}

/// Returns the names of the environment variables that say where Smoor and the agents keep their
/// files.
pub fn location_variables() -> impl Iterator<Item = &'static str> {
    ["SMOOR_HOME"]
        .into_iter()
        .chain(XDG_LOCATION_VARIABLES)
        .chain(Agents::HOME_VARIABLES)
}

/// Returns this process's value of a location variable, in a form that means the same in the
/// engine's working folder.
fn location(name: &str) -> Option<OsString> {
    let value = env::var_os(name)?;
    match path::absolute(&value) {
        Ok(folder) if !XDG_LOCATION_VARIABLES.contains(&name) => Some(folder.into()),
        _ => Some(value),
    }
}

/// Returns the environment that the user would have just after logging in. If the login shell
/// fails, this process's `PATH` stands in for the shell's, so that the agents can still be found.
fn fresh_login_environment() -> BTreeMap<OsString, OsString> {
    let own = |name: &str| Some((name.into(), env::var_os(name)?));
    let mut variables: BTreeMap<OsString, OsString> =
        SESSION_VARIABLES.into_iter().filter_map(own).collect();
    let from_shell = read_login_environment(|shell| {
        shell.env_clear().envs(&variables).env("PATH", SYSTEM_PATH);
        if let Some(home) = env::home_dir() {
            shell.current_dir(home);
        }
    });
    variables.extend(own("PATH"));
    match from_shell {
        Ok(from_shell) => variables.extend(
            from_shell
                .into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        ),
        Err(error) => tracing::warn!(
            %error,
            "could not read the login shell's environment; chat sessions will lack its variables"
        ),
    }
    variables
}

/// Runs the user's shell as an interactive login shell, and returns its environment. `prepare` can
/// change what the shell inherits from this process. The result is empty if no shell is set.
pub fn read_login_environment(
    prepare: impl FnOnce(&mut Command),
) -> io::Result<BTreeMap<String, String>> {
    let Some(shell) = env::var_os("SHELL") else {
        return Ok(BTreeMap::new());
    };
    // The shell writes to a file, not a pipe. A background job that the profile starts would
    // inherit the pipe, and be killed at its first write after the pipe had closed.
    let folder = tempfile::tempdir()?;
    files::make_folder_private(folder.path())?;
    let output_file = folder.path().join("environment");
    let script = format!("env -0 >\"${OUTPUT_FILE_VARIABLE}\"");
    let mut command = Command::new(shell);
    prepare(&mut command);
    command
        .args(["-l", "-i", "-c", &script])
        .env(OUTPUT_FILE_VARIABLE, &output_file);
    subprocess::run(&mut command, SHELL_TIME_LIMIT, Streams::Null)?;

    let output = fs::read(output_file)?;
    Ok(String::from_utf8_lossy(&output)
        .split_inclusive('\0')
        .filter_map(|entry| entry.strip_suffix('\0')?.split_once('='))
        .filter(|(name, _)| !SHELL_OWN_VARIABLES.contains(name))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}
