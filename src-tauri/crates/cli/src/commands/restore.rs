//! The commands that verify a session and bring it back.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use smoor_api::{
    CheckRequest, RestoreLostRequest, RestoreManyRequest, RestoreRequest, ResumeRequest,
};
use smoor_core::Refusal;
use smoor_system::current_process;

use super::{CommandResult, print_bulk, print_session};
use crate::arguments::{ID_HELP, parsers};
use crate::context::Context;
use crate::output::{CommandStatus, Output, print_note};
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum RestoreCommand {
    /// Check whether a session can be restored, changing nothing
    ///
    /// Exits with status 3 if the session cannot be restored as it is.
    #[command(verbatim_doc_comment)]
    Check {
        #[arg(help = ID_HELP)]
        id: String,
        /// Check whether the session can be restored in this folder instead of its own
        #[arg(long, value_name = "DIR", value_parser = parsers::folder())]
        cwd: Option<PathBuf>,
    },
    /// Verify a closed or parked session, then start it again
    ///
    /// If you name several sessions, the most recently used ones get the free
    /// slots, and the others are restored as parked.
    #[command(verbatim_doc_comment)]
    Restore {
        #[command(flatten)]
        target: RestoreArguments,
        /// More sessions to restore
        #[arg(
            value_name = "ID",
            conflicts_with_all = [
                "cwd", "home", "from_vault", "repair", "accept", "start_work",
                "ignore_invalid_settings",
            ]
        )]
        others: Vec<String>,
        /// Restore the session as parked, without starting a process
        #[arg(long)]
        parked: bool,
        /// Start even if the agent would ignore one of its settings files as invalid
        #[arg(long)]
        ignore_invalid_settings: bool,
    },
    /// Restore the terminal sessions that a crash or reboot ended
    RestoreLost,
    /// Verify a session, then open it in this terminal
    ///
    /// The agent's own terminal UI takes over from smoorctl. An idle session is
    /// parked first.
    #[command(verbatim_doc_comment)]
    Resume(RestoreArguments),
}

/// The arguments that `restore` and `resume` share.
#[derive(Debug, Args)]
pub(crate) struct RestoreArguments {
    #[arg(help = ID_HELP)]
    id: String,
    /// Run the session in this folder. Smoor marks the folder as trusted
    #[arg(long, value_name = "DIR", value_parser = parsers::folder())]
    cwd: Option<PathBuf>,
    /// If the session's agent home is gone, move it to this home and use that home's account
    #[arg(long, value_name = "DIR", value_parser = parsers::folder())]
    home: Option<PathBuf>,
    /// Replace a refused transcript with the vault's copy, and keep the old file in Smoor's data
    /// folder
    #[arg(long)]
    from_vault: bool,
    /// If the transcript is damaged, continue with a repaired copy under a new id
    #[arg(long)]
    repair: bool,
    /// Accept a transcript that was truncated or edited, if what remains is valid
    #[arg(long)]
    accept: bool,
    /// Start even if the agent would begin working, and spending, by itself, for example on a goal,
    /// queued input or a scheduled prompt
    #[arg(long)]
    start_work: bool,
}

impl From<RestoreArguments> for RestoreRequest {
    fn from(arguments: RestoreArguments) -> Self {
        Self {
            id: arguments.id,
            cwd: arguments.cwd,
            home: arguments.home,
            // Naming a folder on the command line counts as trusting it.
            trust: true,
            accept: arguments.accept,
            from_vault: arguments.from_vault,
            repair: arguments.repair,
            start_work: arguments.start_work,
            ..Self::default()
        }
    }
}

impl RestoreCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Check { id, cwd } => {
                let verdict = context.query(CheckRequest { id, cwd }).await?;
                let status = output.print(&verdict, || text::errors::verdict(&verdict));
                if verdict.restorable {
                    status
                } else {
                    CommandStatus::Refused
                }
            }
            Self::Restore {
                target,
                others,
                parked,
                ..
            } if !others.is_empty() => {
                let ids = [vec![target.id], others].concat();
                let sessions = context.call(RestoreManyRequest { ids, parked }).await?;
                print_bulk(&sessions, "There are no sessions to restore.", output)
            }
            Self::Restore {
                target,
                parked,
                ignore_invalid_settings,
                ..
            } => {
                let request = RestoreRequest {
                    parked,
                    ignore_invalid_settings,
                    ..target.into()
                };
                print_session(&context.call(request).await?, output)
            }
            Self::RestoreLost => {
                let sessions = context.call(RestoreLostRequest {}).await?;
                print_bulk(&sessions, "There are no lost sessions to restore.", output)
            }
            Self::Resume(target) => resume(target, context).await?,
        })
    }
}

/// Replaces this process with the agent. Returns only if that fails.
async fn resume(target: RestoreArguments, context: &Context) -> CommandResult {
    let terminal = context.query(ResumeRequest(target.into())).await?;
    for note in &terminal.notes {
        print_note(&format!("Note: {note}"));
    }
    let error = current_process::exec(terminal.command());
    let cause = format!("it could not be started ({error})");
    Err(Refusal::AgentRefused { cause }.into())
}
