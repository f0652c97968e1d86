//! The commands for work that continues after a turn: background tasks and detached processes.

use clap::Subcommand;
use smoor_api::{DetachedRequest, StopDetachedRequest, StopTaskRequest, TasksRequest};

use super::{CommandResult, print_session};
use crate::arguments::ID_HELP;
use crate::context::Context;
use crate::output::Output;
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum BackgroundCommand {
    /// List a session's background commands and subagents
    Tasks {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Stop a background command or subagent
    StopTask {
        #[arg(help = ID_HELP)]
        id: String,
        /// The task's id, as listed by `smoorctl tasks ID`
        task: String,
    },
    /// List or stop processes that detached from a session
    ///
    /// A process such as a tmux server or a `nohup` job keeps running after its
    /// session is parked or closed. Smoor stops it only when you ask.
    #[command(verbatim_doc_comment)]
    Detached {
        #[arg(help = ID_HELP)]
        id: String,
        /// Stop this process and all of its child processes
        #[arg(long, value_name = "PID")]
        stop: Option<u32>,
    },
}

impl BackgroundCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Tasks { id } => {
                let tasks = context.call(TasksRequest { id }).await?;
                output.print(&tasks, || text::background::tasks(&tasks))
            }
            Self::StopTask { id, task } => {
                print_session(&context.call(StopTaskRequest { id, task }).await?, output)
            }
            Self::Detached { id, stop } => {
                let processes = match stop {
                    Some(pid) => context.query(StopDetachedRequest { id, pid }).await?,
                    None => context.query(DetachedRequest { id }).await?,
                };
                output.print(&processes, || text::background::detached(&processes))
            }
        })
    }
}
