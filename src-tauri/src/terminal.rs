//! Opens the user's terminal on `smoorctl resume`, which proves the session again before it starts.

use std::env;
use std::path::Path;
use std::process::Stdio;

use smoor_api::{ApiError, Failure, Request, RestoreRequest, Terminal};
use tauri::State;
use tokio::process::Command;

use crate::link::Link;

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

/// To paste into a shell.
#[tauri::command]
pub(crate) fn resume_command(request: RestoreRequest) -> Result<String, ApiError> {
    shlex::try_join(resume_words(&request)?.iter().map(String::as_str)).map_err(no_terminal)
}

/// The engine is asked first, as a refusal in a terminal would close with its window.
#[tauri::command]
pub(crate) async fn open_terminal(link: State<'_, Link>, request: RestoreRequest) -> Result<(), ApiError> {
    let mut terminal = the_users_terminal()?;
    let Terminal { id, .. } = link.client().call(&Request::Resume(request.clone())).await?;
    let RestoreRequest { cwd, start_work, .. } = request;
    terminal.args(resume_words(&RestoreRequest { id: id.to_string(), cwd, start_work, ..RestoreRequest::default() })?);
    // `setsid` forks, so that the terminal outlives Smoor and its agent counts as external.
    let mut detached = Command::new("setsid");
    detached.arg("--fork").arg(terminal.get_program()).args(terminal.get_args());
    let status = detached.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().await;
    match status.map_err(|error| no_terminal(format!("setsid could not be started ({error})")))? {
        status if status.success() => Ok(()),
        status => Err(no_terminal(format!("setsid ended with {status}"))),
    }
}

fn the_users_terminal() -> Result<std::process::Command, ApiError> {
    let named = env::var("TERMINAL").ok().and_then(|words| shlex::split(&words)).filter(|words| !words.is_empty());
    let usual =
        || TERMINALS.iter().find(|(name, _)| which::which(name).is_ok()).map(|(name, _)| vec![(*name).to_owned()]);
    let words = named.or_else(usual).ok_or_else(|| no_terminal("none that Smoor knows is installed"))?;
    let program = which::which(&words[0]).map_err(|_| no_terminal(format!("{} is not on the PATH", words[0])))?;
    let known = TERMINALS.iter().find(|(name, _)| Path::new(&words[0]).ends_with(name));
    let mut command = std::process::Command::new(program);
    command.args(&words[1..]).args(known.map_or(&["-e"][..], |(_, before)| before));
    Ok(command)
}

fn resume_words(request: &RestoreRequest) -> Result<Vec<String>, ApiError> {
    let beside = env::current_exe().map_err(no_terminal)?.with_file_name("smoorctl");
    let on_path = which::which("smoorctl").ok();
    let smoorctl = match on_path {
        Some(found) if !beside.exists() || found.canonicalize().is_ok_and(|found| found == beside) => "smoorctl".into(),
        _ => beside.display().to_string(),
    };
    // A terminal that is already running would not inherit these.
    let mut words: Vec<String> =
        smoor_engine::places().filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?))).collect();
    if !words.is_empty() {
        words.insert(0, "env".to_owned());
    }
    words.extend([smoorctl, "resume".to_owned(), request.id.clone()]);
    words.extend(request.cwd.iter().flat_map(|cwd| ["--cwd".to_owned(), cwd.display().to_string()]));
    let &RestoreRequest { from_vault, repair, accept, start_work, .. } = request;
    let flags =
        [("--from-vault", from_vault), ("--repair", repair), ("--accept", accept), ("--start-work", start_work)];
    words.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned()));
    Ok(words)
}

fn no_terminal(cause: impl ToString) -> ApiError {
    Failure::NoTerminal { cause: cause.to_string() }.into()
}
