//! `smoorctl`: Smoor from a terminal or a script.

mod arguments;
mod commands;
mod output;
mod reader;
mod text;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use smoor_api::Failure;

use self::arguments::Arguments;
use self::output::Output;

#[tokio::main]
pub async fn main() -> ExitCode {
    let Arguments { json, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() && env::args_os().any(|argument| argument == "--json") => {
            return Output { json: true }
                .error(&Failure::Usage(error.to_string().trim().to_owned()).into());
        }
        Err(error) => error.exit(),
    };
    smoor_engine::init_logging();
    let output = Output { json };
    commands::run(command, output)
        .await
        .unwrap_or_else(|error| output.error(&error))
}
