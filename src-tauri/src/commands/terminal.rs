//! Opens a session in the user's terminal.
//!
//! The terminal runs either `smoorctl resume`, which proves the session again before it starts the
//! agent, or the agent's command that attaches to a job of its background daemon. The commands for
//! `smoorctl resume` and `smoorctl attach` can also be copied.

use std::env;
use std::process::Command;
use std::time::Duration;

use smoor_api::{ApiError, Failure, FocusRequest, RestoreRequest, ResumeRequest, Terminal};
use smoor_system::subprocess::{self, Streams};
use tauri::{State, async_runtime};

use super::usage_error;
use crate::engine_link::EngineLink;
use crate::platform;

/// How long a terminal's launcher may take. The launcher only opens the terminal, but macOS may
/// first ask the user for permission.
const LAUNCH_TIME_LIMIT: Duration = Duration::from_mins(2);

/// Returns the `smoorctl resume` command for a request, quoted so that it can be pasted in a shell.
#[tauri::command]
pub(super) fn resume_command(request: RestoreRequest) -> Result<String, ApiError> {
    quote_for_shell(&resume_argv(&request)?)
}

/// Returns the `smoorctl attach` command for a session, quoted so that it can be pasted in a shell.
#[tauri::command]
pub(super) fn attach_command(id: String) -> Result<String, ApiError> {
    quote_for_shell(&smoorctl_argv("attach", id)?)
}

/// Resumes a session in a new terminal window.
///
/// The engine proves the session and applies the request's remedies first, because a refusal that
/// was printed in the terminal would disappear when the terminal closed.
#[tauri::command]
pub(super) async fn resume_in_terminal(
    link: State<'_, EngineLink>,
    request: RestoreRequest,
) -> Result<(), ApiError> {
    // The command in the terminal leaves out the remedies that the engine has already applied.
    let mut remaining = RestoreRequest {
        id: request.id.clone(),
        cwd: request.cwd.clone(),
        start_work: request.start_work,
        ..RestoreRequest::default()
    };
    // If no terminal is installed, fail before the engine has changed anything.
    terminal_launcher(&resume_argv(&remaining)?)?;

    let Terminal { id, .. } = link.client().call(ResumeRequest(request)).await?;
    // A repair continues the conversation under a new id.
    remaining.id = id.to_string();
    run_launcher(terminal_launcher(&resume_argv(&remaining)?)?).await
}

/// Opens a terminal on a session that runs in its agent's background daemon. The command comes
/// from the engine, so that the UI cannot choose what is run.
#[tauri::command]
pub(super) async fn attach_in_terminal(
    link: State<'_, EngineLink>,
    id: String,
) -> Result<(), ApiError> {
    let focus = link.client().call(FocusRequest { id }).await?;
    let attach = focus.attach.ok_or_else(|| usage_error(focus.message))?;
    let mut launcher = terminal_launcher(&attach.argv())?;
    if cfg!(windows) {
        // A command line on Windows cannot set variables, so the terminal inherits them instead.
        for (name, value) in &attach.environment {
            if let Some(value) = value {
                launcher.env(name, value);
            }
        }
    }
    run_launcher(launcher).await
}

fn terminal_launcher(argv: &[String]) -> Result<Command, ApiError> {
    platform::terminal::launcher(argv).map_err(no_terminal)
}

/// Runs a command that opens a terminal window and then exits.
pub(super) async fn run_launcher(mut launcher: Command) -> Result<(), ApiError> {
    let name = launcher.get_program().display().to_string();
    let run = move || subprocess::run(&mut launcher, LAUNCH_TIME_LIMIT, Streams::Null);
    let status = async_runtime::spawn_blocking(run)
        .await
        .map_err(no_terminal)?
        .map_err(|error| no_terminal(format!("{name} failed ({error})")))?
        .status;
    if !status.success() {
        return Err(no_terminal(format!("{name} ended with {status}")));
    }
    Ok(())
}

/// Returns the program and the arguments that resume a session with the options of `request`.
fn resume_argv(request: &RestoreRequest) -> Result<Vec<String>, ApiError> {
    let mut argv = smoorctl_argv("resume", request.id.clone())?;
    for (option, path) in [("--cwd", &request.cwd), ("--home", &request.home)] {
        if let Some(path) = path {
            argv.extend([option.to_owned(), path.display().to_string()]);
        }
    }
    for (flag, is_set) in [
        ("--from-vault", request.from_vault),
        ("--repair", request.repair),
        ("--accept", request.accept),
        ("--start-work", request.start_work),
    ] {
        if is_set {
            argv.push(flag.to_owned());
        }
    }
    Ok(argv)
}

/// Returns the program and the arguments that run one of `smoorctl`'s commands on a session.
fn smoorctl_argv(command: &str, id: String) -> Result<Vec<String>, ApiError> {
    let mut argv = env_prefix();
    argv.extend([smoorctl_program()?, command.to_owned(), id]);
    Ok(argv)
}

fn quote_for_shell(argv: &[String]) -> Result<String, ApiError> {
    shlex::try_join(argv.iter().map(String::as_str)).map_err(no_terminal)
}

/// Returns the `env NAME=value` prefix that points `smoorctl` at the same folders as this process.
///
/// A new window of a terminal that is already running does not inherit Smoor's variables, except
/// on Windows. The prefix is empty if no such variable is set.
fn env_prefix() -> Vec<String> {
    let mut prefix: Vec<String> = smoor_engine::location_variables()
        .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)))
        .collect();
    if cfg!(windows) || prefix.is_empty() {
        return Vec::new();
    }
    prefix.insert(0, "env".to_owned());
    prefix
}

/// Returns how to run the `smoorctl` that was installed beside this program. That is the bare name
/// if the `PATH` leads to the same file, or if only the `PATH` has a `smoorctl`.
fn smoorctl_program() -> Result<String, ApiError> {
    let sibling = env::current_exe()
        .map_err(no_terminal)?
        .with_file_name("smoorctl")
        .with_extension(env::consts::EXE_EXTENSION);
    let name_is_enough = which::which("smoorctl").is_ok_and(|on_path| {
        !sibling.exists() || on_path.canonicalize().is_ok_and(|path| path == sibling)
    });
    Ok(if name_is_enough {
        "smoorctl".to_owned()
    } else {
        sibling.display().to_string()
    })
}

fn no_terminal(cause: impl ToString) -> ApiError {
    let cause = cause.to_string();
    Failure::NoTerminal { cause }.into()
}
