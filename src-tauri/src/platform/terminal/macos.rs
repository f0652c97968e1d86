use std::process::Command;

/// The line is an argument of the script, and never part of it.
const SCRIPT: &str = r#"on run arguments
    tell application "Terminal" to do script (item 1 of arguments)
    tell application "Terminal" to activate
end run"#;

pub(super) fn opening(words: &[String]) -> Result<Command, String> {
    let line =
        shlex::try_join(words.iter().map(String::as_str)).map_err(|error| error.to_string())?;
    let mut command = Command::new("/usr/bin/osascript");
    command.args(["-e", SCRIPT, &line]);
    Ok(command)
}
