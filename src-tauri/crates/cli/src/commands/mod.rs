//! The commands, in one module for each topic of `smoorctl --help`.
//!
//! Each module has a clap enum, whose doc comments are the help text, and the code that runs it.

mod background;
mod conversation;
mod engine;
mod follow;
mod history;
mod restore;
mod sessions;
mod spend;
mod terminal;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Subcommand;
use jiff::tz::TimeZone;
use smoor_api::{ApiError, Failure, Session, Verbatim, read_image_as_url};
use smoor_core::session::TurnOutcome;

pub(crate) use self::background::BackgroundCommand;
pub(crate) use self::conversation::ConversationCommand;
pub(crate) use self::engine::EngineCommand;
pub(crate) use self::history::HistoryCommand;
pub(crate) use self::restore::RestoreCommand;
pub(crate) use self::sessions::SessionCommand;
pub(crate) use self::spend::SpendCommand;
pub(crate) use self::terminal::TerminalCommand;

use crate::context::Context;
use crate::output::{CommandStatus, Output};
use crate::text;

/// The outcome of a command. The caller prints an error.
type CommandResult = Result<CommandStatus, ApiError>;

/// Any command of `smoorctl`. Each variant is a group of commands, and a new group also needs a
/// heading in `arguments/help.rs`.
#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Session(SessionCommand),
    #[command(flatten)]
    Terminal(TerminalCommand),
    #[command(flatten)]
    Conversation(ConversationCommand),
    #[command(flatten)]
    Background(BackgroundCommand),
    #[command(flatten)]
    Restore(RestoreCommand),
    #[command(flatten)]
    Spend(SpendCommand),
    #[command(flatten)]
    History(HistoryCommand),
    #[command(flatten)]
    Engine(EngineCommand),
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> CommandResult {
        let context = &Context::discover()?;
        match self {
            Self::Session(command) => command.run(context, output).await,
            Self::Terminal(command) => command.run(context).await,
            Self::Conversation(command) => command.run(context, output).await,
            Self::Background(command) => command.run(context, output).await,
            Self::Restore(command) => command.run(context, output).await,
            Self::Spend(command) => command.run(context, output).await,
            Self::History(command) => command.run(context, output).await,
            Self::Engine(command) => command.run(context, output).await,
        }
    }
}

/// Prints the state in which an action has left a session.
fn print_session(session: &Verbatim<Session>, output: Output) -> CommandStatus {
    output.print(session, || text::sessions::outcome(session))
}

/// Prints a session after a message or an answer. If the command has waited for the turn, a failed
/// turn makes the command fail too.
fn print_turn(session: &Verbatim<Session>, has_waited: bool, output: Output) -> CommandStatus {
    let status = print_session(session, output);
    if has_waited && session.last_turn.is_some_and(TurnOutcome::is_failure) {
        CommandStatus::Failed
    } else {
        status
    }
}

/// Prints the outcome of an action on several sessions, or `if_empty` if there were none. The
/// command counts as refused if the action was refused for any session.
fn print_bulk(sessions: &Verbatim<Vec<Session>>, if_empty: &str, output: Output) -> CommandStatus {
    let status = output.print(sessions, || {
        if sessions.is_empty() {
            if_empty.to_owned()
        } else {
            text::sessions::bulk_outcome(sessions)
        }
    });
    if sessions.iter().any(|session| session.refusal.is_some()) {
        CommandStatus::Refused
    } else {
        status
    }
}

/// Returns the text of a message argument. The argument `-` stands for the contents of stdin.
fn read_message(argument: String) -> Result<String, Failure> {
    if argument != "-" {
        return Ok(argument);
    }
    let text = io::read_to_string(io::stdin()).map_err(|error| {
        Failure::Usage(format!(
            "Could not read the message from stdin: {error}. The message must be UTF-8 text."
        ))
    })?;
    // A file's byte order mark and final line ending are not part of the message.
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

/// Reads image files as `data:` URLs.
fn read_images(files: &[PathBuf]) -> Result<Vec<Arc<str>>, Failure> {
    files.iter().map(|file| read_image_as_url(file)).collect()
}

/// Returns the name of this process's time zone. Requests state the zone because a running engine
/// may have been started with a different `TZ`.
fn local_time_zone() -> Option<String> {
    TimeZone::system().iana_name().map(str::to_owned)
}
