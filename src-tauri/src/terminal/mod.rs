//! Opens the user's terminal on `smoorctl resume`, which proves the session again before it starts,
//! or on the command that attaches to a background job.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::env;
use std::process::Command;
use std::time::Duration;

use smoor_api::{ApiError, Failure, Focus, Request, RestoreRequest, Terminal};
use smoor_system::subprocess::{self, Streams};
use tauri::{State, async_runtime};

use crate::link::Link;

/// The launcher only opens the terminal, but macOS may first ask the user to allow that.
const LAUNCH_TIME_LIMIT: Duration = Duration::from_mins(2);

/// To paste into a shell.
#[tauri::command]
pub(crate) fn resume_command(request: RestoreRequest) -> Result<String, ApiError> {
    shlex::try_join(resume_words(&request)?.iter().map(String::as_str)).map_err(no_terminal)
}

/// The engine is asked first, as a refusal in a terminal would close with its window.
#[tauri::command]
pub(crate) async fn open_terminal(
    link: State<'_, Link>,
    request: RestoreRequest,
) -> Result<(), ApiError> {
    let RestoreRequest {
        id,
        cwd,
        start_work,
        ..
    } = request.clone();
    let proved = RestoreRequest {
        id,
        cwd,
        start_work,
        ..RestoreRequest::default()
    };
    let opening = |request| platform::opening(&resume_words(&request)?).map_err(no_terminal);
    // No remedy is applied unless there is a terminal.
    opening(proved.clone())?;
    let Terminal { id, .. } = link.client().call(&Request::Resume(request)).await?;
    launch(opening(RestoreRequest {
        id: id.to_string(),
        ..proved
    })?)
    .await
}

/// Shows a session of an agent's background daemon in a terminal. The command comes from the engine,
/// so that the window cannot choose what is run.
#[tauri::command]
pub(crate) async fn attach(link: State<'_, Link>, id: String) -> Result<(), ApiError> {
    let Focus {
        attach, message, ..
    } = link.client().call(&Request::Focus { id }).await?;
    let attach = attach.ok_or(Failure::Usage(message))?;
    let mut opening = platform::opening(&attach.words()).map_err(no_terminal)?;
    // On Windows the words set no variables, and the terminal inherits them instead.
    opening.envs(
        attach
            .environment
            .iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)))
            .filter(|_| cfg!(windows)),
    );
    launch(opening).await
}

async fn launch(mut opening: Command) -> Result<(), ApiError> {
    let name = opening.get_program().display().to_string();
    let launch = async_runtime::spawn_blocking(move || {
        subprocess::run(&mut opening, LAUNCH_TIME_LIMIT, Streams::Null)
    });
    let outcome = launch.await.map_err(no_terminal)?;
    match outcome
        .map_err(|error| no_terminal(format!("{name} failed ({error})")))?
        .status
    {
        status if status.success() => Ok(()),
        status => Err(no_terminal(format!("{name} ended with {status}"))),
    }
}

fn resume_words(request: &RestoreRequest) -> Result<Vec<String>, ApiError> {
    let beside = env::current_exe()
        .map_err(no_terminal)?
        .with_file_name("smoorctl")
        .with_extension(env::consts::EXE_EXTENSION);
    let on_path = which::which("smoorctl").ok();
    let smoorctl = match on_path {
        Some(found)
            if !beside.exists() || found.canonicalize().is_ok_and(|found| found == beside) =>
        {
            "smoorctl".into()
        }
        _ => beside.display().to_string(),
    };
    // A terminal that is already running would not inherit these, except on Windows.
    let mut words: Vec<String> = smoor_engine::places()
        .filter(|_| cfg!(unix))
        .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)))
        .collect();
    if !words.is_empty() {
        words.insert(0, "env".to_owned());
    }
    words.extend([smoorctl, "resume".to_owned(), request.id.clone()]);
    words.extend(
        request
            .cwd
            .iter()
            .flat_map(|cwd| ["--cwd".to_owned(), cwd.display().to_string()]),
    );
    words.extend(
        request
            .home
            .iter()
            .flat_map(|home| ["--home".to_owned(), home.display().to_string()]),
    );
    let &RestoreRequest {
        from_vault,
        repair,
        accept,
        start_work,
        ..
    } = request;
    let flags = [
        ("--from-vault", from_vault),
        ("--repair", repair),
        ("--accept", accept),
        ("--start-work", start_work),
    ];
    words.extend(
        flags
            .into_iter()
            .filter(|(_, is_set)| *is_set)
            .map(|(flag, _)| flag.to_owned()),
    );
    Ok(words)
}

fn no_terminal(cause: impl ToString) -> ApiError {
    Failure::NoTerminal {
        cause: cause.to_string(),
    }
    .into()
}
