//! Prints results and errors, and decides the exit status.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use serde::Serialize;
use smoor_api::{ApiError, ErrorCode, FailureCode, Outcome};

use crate::text;

/// How a command ended. The numbers to which the variants convert are the documented exit statuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CommandStatus {
    Success,
    Failed,
    WrongUsage,
    Refused,
    /// The agent whose terminal UI the command showed has exited with this status.
    Agent(u8),
}

impl CommandStatus {
    /// Returns the status that passes on an agent's exit code.
    pub(crate) fn of_agent(exit_code: i32) -> Self {
        u8::try_from(exit_code).map_or(Self::Failed, Self::Agent)
    }
    /// Returns the status after stdout could not be written, and reports the error on stderr. A
    /// closed pipe is not an error, because a reader such as `head` stops when it has seen enough.
    pub(crate) fn after_write_error(error: &io::Error) -> Self {
        if error.kind() == ErrorKind::BrokenPipe {
            return Self::Success;
        }
        print_note(&format!("Could not write the output: {error}."));
        Self::Failed
    }
}

impl From<CommandStatus> for ExitCode {
    fn from(status: CommandStatus) -> Self {
        Self::from(match status {
            CommandStatus::Success => 0,
            CommandStatus::Failed => 1,
            CommandStatus::WrongUsage => 2,
            CommandStatus::Refused => 3,
            CommandStatus::Agent(code) => code,
        })
    }
}

/// The format in which results and errors are printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    /// Text for people. Errors go to stderr.
    Text,
    /// Indented JSON. Errors go to stdout.
    Json,
    /// One JSON value per line, for streams. Errors go to stdout.
    JsonLines,
}

impl Output {
    /// Prints a command's result: `value` as JSON, or the text that `render` returns.
    pub(crate) fn print(
        self,
        value: &impl Serialize,
        render: impl FnOnce() -> String,
    ) -> CommandStatus {
        match self.write(value, render) {
            Ok(()) => CommandStatus::Success,
            Err(error) => CommandStatus::after_write_error(&error),
        }
    }

    /// Like [`print`](Self::print), but returns a failure to write, so that a stream can stop.
    pub(crate) fn write(
        self,
        value: &impl Serialize,
        render: impl FnOnce() -> String,
    ) -> io::Result<()> {
        match self {
            // `anstream` drops the colours if stdout is not a terminal.
            Self::Text => writeln!(anstream::stdout(), "{}", render()),
            Self::Json => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?),
            Self::JsonLines => writeln!(io::stdout(), "{}", serde_json::to_string(value)?),
        }
    }

    /// Prints an error, and returns the exit status for its code.
    pub(crate) fn print_error(self, error: &ApiError) -> CommandStatus {
        if self == Self::Text {
            writeln!(anstream::stderr(), "{}", text::errors::error(error)).ok();
        } else {
            self.write(&Outcome::<()>::Error(error.clone()), String::new)
                .ok();
        }
        match error.code {
            ErrorCode::Refused(_) => CommandStatus::Refused,
            ErrorCode::Failed(FailureCode::Usage) => CommandStatus::WrongUsage,
            ErrorCode::Failed(_) | ErrorCode::Unknown(_) => CommandStatus::Failed,
        }
    }
}

/// Prints a remark that is not part of the result. It goes to stderr in every format.
pub(crate) fn print_note(note: &str) {
    writeln!(io::stderr(), "{}", text::sanitize(note)).ok();
}
