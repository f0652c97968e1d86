//! Launches Windows Terminal.

use std::process::Command;

/// Returns a command that opens a terminal running `argv` and then exits. Semicolons are escaped,
/// because Windows Terminal starts another tab at a bare semicolon.
pub(crate) fn launcher(argv: &[String]) -> Result<Command, String> {
    let mut command =
        Command::new(which::which("wt").map_err(|_| "Windows Terminal is not installed")?);
    command
        .arg("--")
        .args(argv.iter().map(|argument| argument.replace(';', r"\;")));
    Ok(command)
}
