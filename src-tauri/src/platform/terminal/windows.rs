use std::process::Command;

/// Windows Terminal would start another tab at a bare semicolon.
pub(super) fn opening(words: &[String]) -> Result<Command, String> {
    let mut command =
        Command::new(which::which("wt").map_err(|_| "Windows Terminal is not installed")?);
    command
        .arg("--")
        .args(words.iter().map(|word| word.replace(';', r"\;")));
    Ok(command)
}
