use std::env;
use std::path::Path;
use std::process::Command;

/// The user's choice comes first, then each desktop's own. With each is what precedes a command.
const TERMINALS: [(&str, &[&str]); 12] = [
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

/// A command that ends once it has opened a terminal on `words`.
pub(super) fn opening(words: &[String]) -> Result<Command, String> {
    let named = env::var("TERMINAL")
        .ok()
        .and_then(|words| shlex::split(&words))
        .filter(|words| !words.is_empty());
    let usual = || {
        TERMINALS
            .iter()
            .find(|(name, _)| which::which(name).is_ok())
            .map(|(name, _)| vec![(*name).to_owned()])
    };
    let terminal = named
        .or_else(usual)
        .ok_or("none that Smoor knows is installed")?;
    let program =
        which::which(&terminal[0]).map_err(|_| format!("{} is not on the PATH", terminal[0]))?;
    let known = TERMINALS
        .iter()
        .find(|(name, _)| Path::new(&terminal[0]).ends_with(name));
    // `setsid` forks, so that the terminal outlives Smoor and its agent counts as external.
    let mut command = Command::new("setsid");
    command
        .arg("--fork")
        .arg(program)
        .args(&terminal[1..])
        .args(known.map_or(&["-e"][..], |(_, before)| before));
    command.args(words);
    Ok(command)
}
