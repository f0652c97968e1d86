//! Starts an engine in the background for a client that needs one.
//!
//! The engine is `smoorctl serve --on-demand`, also when the app starts it, because that program
//! loads none of the desktop's libraries. It is detached from its starter, and outlives it. Its
//! standard output is a pipe only while it starts, and carries one JSON value: that it is
//! listening, or the error with which it exits.

mod environment;

use std::process::{Command, Stdio};
use std::{env, io, thread};

use smoor_api::{ApiError, Client, ErrorCode, Failure, HelloRequest, Outcome, Paths};
use smoor_core::RefusalCode;
use smoor_system::daemon;
use smoor_system::tasks::run_blocking;

pub use self::environment::{EngineEnvironment, location_variables, read_login_environment};
use crate::lock::{Claim, claim, claim_start};

/// Returns a client of the data folder's engine. If no engine is running, this first starts one in
/// the background, which exits by itself when it has no client and no running session.
///
/// Any number of processes can call this at once, and they all get the same engine. That engine
/// waits a few seconds for the caller's next request, and stays for as long as a stream is open.
pub async fn connect_or_start(
    paths: &Paths,
    environment: EngineEnvironment,
) -> Result<Client, ApiError> {
    if let Claim::Ours(_turn_to_start) = claim_start(paths).await?
        && let Claim::Ours(lock) = claim(paths).await?
    {
        // The new engine takes the lock itself.
        drop(lock);
        run_blocking(move || start(environment)).await?;
    }
    let client = Client::new(paths.socket());
    client.call(HelloRequest {}).await?;
    Ok(client)
}

/// Starts the engine's process, and waits until the engine listens or has failed.
fn start(environment: EngineEnvironment) -> Result<(), ApiError> {
    let program = env::current_exe()
        .map_err(not_started)?
        .with_file_name("smoorctl")
        .with_extension(env::consts::EXE_EXTENSION);
    let mut command = Command::new(&program);
    command
        .args(["serve", "--on-demand", "--json"])
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    environment.apply_to(&mut command);
    daemon::detach(&mut command);
    let mut engine = command
        .spawn()
        .map_err(|error| not_started(format!("{} does not run ({error})", program.display())))?;

    let output = engine.stdout.take().ok_or(io::ErrorKind::BrokenPipe);
    let mut reports =
        serde_json::Deserializer::from_reader(output.map_err(not_started)?).into_iter();
    match reports.next() {
        Some(Ok::<Outcome<()>, _>(outcome)) => {
            // An engine that exits before its starter must not remain as a zombie.
            thread::spawn(move || engine.wait());
            // An engine that `smoorctl serve` has started meanwhile is as good.
            Result::from(outcome).or_else(|error| match error.code {
                ErrorCode::Refused(RefusalCode::AlreadyRunning) => Ok(()),
                _ => Err(error),
            })
        }
        None | Some(Err(_)) => {
            engine.kill().ok();
            let status = engine.wait().map_err(not_started)?;
            let cause = format!("{} ended with {status}", program.display());
            Err(not_started(cause))
        }
    }
}

/// Tells the process that started this on-demand engine that the engine is listening, and closes
/// the pipe to that process.
pub(crate) fn report_listening() -> io::Result<()> {
    daemon::finish_output(&serde_json::to_string(&Outcome::Ok(()))?)
}

fn not_started(cause: impl ToString) -> ApiError {
    let cause = cause.to_string();
    Failure::EngineNotStarted { cause }.into()
}
