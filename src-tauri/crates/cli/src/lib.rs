//! `smoorctl`, which does from a terminal or a script everything that Smoor's window does.
//!
//! This crate holds no rules. Each command in [`commands`] becomes one or two API requests, and
//! its result is printed either as the engine's JSON or as the text that [`text`] renders.
//!
//! Command names, flags, JSON output and exit statuses are a released interface. The wording of
//! the text output is not. Text from a transcript is untrusted, and is always passed through
//! [`text::sanitize`] before it reaches the terminal.

mod arguments;
mod commands;
mod console;
mod context;
mod output;
mod text;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use smoor_api::{ApiError, Failure};
use tokio::runtime::Builder;

use self::arguments::Arguments;
use self::commands::Command;
use self::output::{CommandStatus, Output};

/// Runs `smoorctl` with this process's arguments.
pub fn main() -> ExitCode {
    let Arguments { json, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        // A script that asked for JSON gets its usage error as JSON too.
        Err(error) if error.use_stderr() && env::args_os().any(|argument| argument == "--json") => {
            let failure = Failure::Usage(error.to_string().trim().to_owned());
            return Output::Json.print_error(&failure.into()).into();
        }
        Err(error) => error.exit(),
    };
    smoor_engine::init_logging();
    let output = if json { Output::Json } else { Output::Text };
    match run_to_completion(command, output) {
        Ok(status) => status.into(),
        Err(error) => output.print_error(&error).into(),
    }
}

/// Runs a command on the async runtime that suits it.
fn run_to_completion(command: Command, output: Output) -> Result<CommandStatus, ApiError> {
    let start = |mut builder: Builder| {
        let runtime = builder.enable_all().build();
        runtime.expect("the async runtime can be started")
    };
    if !matches!(command, Command::Terminal(_)) {
        return start(Builder::new_multi_thread()).block_on(command.run(output));
    }
    // One of these commands stays open in each of the user's terminals, so it must be small.
    let runtime = start(Builder::new_current_thread());
    let outcome = runtime.block_on(command.run(output));
    // A picker that is still waiting for a key must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
