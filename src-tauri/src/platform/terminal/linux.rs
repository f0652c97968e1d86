//! Finds and launches a terminal emulator on Linux.

use std::env;
use std::path::Path;
use std::process::Command;

/// The known terminals in order of preference, each with the arguments that precede a command. The
/// first two follow the user's choice of a default terminal.
const KNOWN_TERMINALS: [(&str, &[&str]); 12] = [
    ("xdg-terminal-exec", &[]),
    ("x-terminal-emulator", &["-e"]),
    ("ptyxis", &["--"]),
    ("gnome-terminal", &["--"]),
    ("konsole", &["-e"]),
    ("xfce4-terminal", &["-x"]),
    ("ghostty", &["-e"]),
    ("kitty", &[]),
    ("alacritty", &["-e"]),
    ("wezterm", &["start", "--"]),
    ("foot", &[]),
    ("xterm", &["-e"]),
];

/// Returns a command that opens a terminal running `argv` and then exits, or the reason why no
/// terminal can be opened.
pub(crate) fn launcher(argv: &[String]) -> Result<Command, String> {
    let terminal = configured_terminal()
        .or_else(first_installed_terminal)
        .ok_or("no supported terminal is installed")?;
    let (name, own_arguments) = (&terminal[0], &terminal[1..]);
    let program = which::which(name).map_err(|_| format!("{name} is not on the PATH"))?;
    let command_prefix = KNOWN_TERMINALS
        .iter()
        .find(|(known, _)| Path::new(name).ends_with(known))
        .map_or(&["-e"][..], |(_, prefix)| prefix);

    // `setsid` forks, so that the terminal outlives Smoor and its agent counts as external.
    let mut command = Command::new("setsid");
    command
        .arg("--fork")
        .arg(program)
        .args(own_arguments)
        .args(command_prefix)
        .args(argv);
    Ok(command)
}

/// Returns the program and the arguments in `$TERMINAL`. The list is never empty.
fn configured_terminal() -> Option<Vec<String>> {
    shlex::split(&env::var("TERMINAL").ok()?).filter(|words| !words.is_empty())
}

fn first_installed_terminal() -> Option<Vec<String>> {
    KNOWN_TERMINALS
        .iter()
        .find(|(name, _)| which::which(name).is_ok())
        .map(|(name, _)| vec![(*name).to_owned()])
}
