//! Launches the Terminal app on macOS.

use std::process::Command;

/// The AppleScript that opens Terminal. The command line is passed as an argument, so that it can
/// never be interpreted as part of the script.
const SCRIPT: &str = r#"on run arguments
    tell application "Terminal" to do script (item 1 of arguments)
    tell application "Terminal" to activate
end run"#;

/// Returns a command that opens a terminal running `argv` and then exits.
pub(crate) fn launcher(argv: &[String]) -> Result<Command, String> {
    let line =
        shlex::try_join(argv.iter().map(String::as_str)).map_err(|error| error.to_string())?;
    let mut command = Command::new("/usr/bin/osascript");
    command.args(["-e", SCRIPT, &line]);
    Ok(command)
}
