//! The commands that search, update and delete what Smoor stores about past sessions.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use jiff::civil::Date;
use smoor_api::{DropOldCopiesRequest, ForgetRequest, SearchRequest, SyncRequest};

use super::{CommandResult, local_time_zone};
use crate::arguments::{ID_HELP, parsers};
use crate::context::Context;
use crate::output::Output;
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum HistoryCommand {
    /// Search all sessions' messages, commands and file names
    Search(SearchArguments),
    /// Index, back up and verify all new conversations
    Sync,
    /// Permanently remove a closed session from Smoor
    ///
    /// This deletes the session's card, title, search entries and copy in the
    /// vault. Its spend still counts, and the agent's own transcript is kept.
    #[command(verbatim_doc_comment)]
    Forget {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Permanently delete Smoor's older copies of a transcript
    ///
    /// Use this after you have edited something, such as a secret, out of a
    /// session's transcript, so that Smoor no longer has the removed text.
    #[command(verbatim_doc_comment)]
    DropOldCopies {
        #[arg(help = ID_HELP)]
        id: String,
    },
}

#[derive(Debug, Args)]
pub(crate) struct SearchArguments {
    /// The words to find. A session must contain all of them
    #[arg(required = true, value_name = "WORD")]
    words: Vec<String>,
    /// Search only this agent's sessions
    #[arg(long)]
    agent: Option<String>,
    /// Search only this project, given by its name or by any folder in it
    #[arg(long, value_name = "NAME|DIR", value_parser = parsers::project())]
    project: Option<PathBuf>,
    /// Search only what was said on or after this day, such as 2026-03-01
    #[arg(long, value_name = "DAY", value_parser = parsers::date)]
    since: Option<Date>,
    /// Show at most N sessions
    #[arg(long, value_name = "N", default_value_t = SearchRequest::DEFAULT_LIMIT)]
    limit: usize,
}

impl HistoryCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Search(arguments) => search(arguments, context, output).await?,
            Self::Sync => {
                let synced = context.query(SyncRequest {}).await?;
                output.print(&synced, || text::history::synced(&synced))
            }
            Self::Forget { id } => {
                let session = context.call(ForgetRequest { id }).await?;
                output.print(&session, || text::history::forgotten(&session))
            }
            Self::DropOldCopies { id } => {
                let session = context.query(DropOldCopiesRequest { id }).await?;
                output.print(&session, || {
                    "Smoor no longer has any older copies of this session's files.".to_owned()
                })
            }
        })
    }
}

async fn search(arguments: SearchArguments, context: &Context, output: Output) -> CommandResult {
    let request = SearchRequest {
        text: arguments.words.join(" "),
        agent: arguments.agent.map(Into::into),
        project: arguments.project,
        exact_project: false,
        since: arguments.since,
        tz: arguments.since.and_then(|_| local_time_zone()),
        limit: Some(arguments.limit),
        wait: true,
    };
    let hits = context.query(request).await?;
    Ok(output.print(&hits, || text::history::hits(&hits, arguments.limit)))
}
