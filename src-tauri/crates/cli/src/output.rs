//! Where results and errors go, and the exit status of each.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use serde::Serialize;
use smoor_api::{ApiError, ErrorCode, FailureCode, Outcome, Verbatim};

use crate::text;

pub(crate) const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
pub(crate) const REFUSED: u8 = 3;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Output {
    pub json: bool,
}

impl Output {
    pub(crate) fn print<T: Serialize>(
        self,
        value: &T,
        as_text: impl FnOnce(&T) -> String,
    ) -> ExitCode {
        let written = if self.json {
            write_json(value)
        } else {
            writeln!(anstream::stdout(), "{}", as_text(value))
        };
        match written {
            // A reader such as `head` may stop when it has seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                note(&format!("The result could not be written: {error}."));
                FAILED.into()
            }
            _ => ExitCode::SUCCESS,
        }
    }

    /// Prints a reply. With `--json`, this is the engine's own JSON, including anything that this
    /// version does not know.
    pub(crate) fn print_reply<T>(
        self,
        reply: &Verbatim<T>,
        as_text: impl FnOnce(&T) -> String,
    ) -> ExitCode {
        self.print(reply, |reply| as_text(reply))
    }

    pub(crate) fn error(self, error: &ApiError) -> ExitCode {
        if self.json {
            write_json(&Outcome::<()>::Error(error.clone())).ok();
        } else {
            writeln!(anstream::stderr(), "{}", text::error(error)).ok();
        }
        ExitCode::from(match error.code {
            ErrorCode::Refused(_) => REFUSED,
            ErrorCode::Failed(FailureCode::Usage) => WRONG_USAGE,
            ErrorCode::Failed(_) | ErrorCode::Unknown(_) => FAILED,
        })
    }
}

/// A remark that is no part of the result.
pub(crate) fn note(remark: &str) {
    writeln!(io::stderr(), "{}", text::safe(remark)).ok();
}

fn write_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}
