//! The commands that write to a session's conversation or read it.

use std::io;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use smoor_api::{
    AcknowledgeRequest, AnswerRequest, ConfirmRequest, ContinueRequest, DismissNoticesRequest,
    Failure, InterruptRequest, LogRequest, SendRequest, ShowRequest, WithdrawRequest, markdown,
};
use smoor_core::agent::Answer;

use super::{CommandResult, follow, print_session, print_turn, read_images, read_message};
use crate::arguments::ID_HELP;
use crate::context::Context;
use crate::output::Output;
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum ConversationCommand {
    /// Send a message, and wake the session if it is parked
    Send {
        #[arg(help = ID_HELP)]
        id: String,
        /// Attach an image. Repeat this flag to attach several
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
        /// Wait until the turn ends or needs your input
        #[arg(long)]
        wait: bool,
        /// Send the message as plain text even if it begins with `!`. Smoor never runs it in a
        /// shell
        #[arg(long)]
        as_text: bool,
        /// The message, or `-` to read it from stdin
        text: String,
    },
    /// Answer a permission request or a question from the agent
    Answer(AnswerArguments),
    /// Stop the turn that is running
    Interrupt {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Ask the agent to resume an interrupted or failed turn
    ///
    /// Smoor sends one short message, and never repeats your last message. A parked or closed
    /// session is started first.
    #[command(verbatim_doc_comment)]
    Continue {
        #[arg(help = ID_HELP)]
        id: String,
        /// Wait until the turn ends or needs your input
        #[arg(long)]
        wait: bool,
    },
    /// Show, confirm or withdraw messages that are not sent yet
    Queued {
        #[arg(help = ID_HELP)]
        id: String,
        /// What to do with the messages. Without this, they are only shown
        decision: Option<QueueDecision>,
    },
    /// Mark a session's finished turn or error as seen
    MarkSeen {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Clear the notices that a session's agent has reported
    DismissNotices {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Print a session's conversation, or follow it as it grows
    ///
    /// The --follow flag prints each new message, tool call and tool result once
    /// it is complete. It needs the app or `smoorctl serve` to be running, and
    /// continues until you press Ctrl+C or Smoor exits. If you also pass --json,
    /// each entry is printed as one line of JSON.
    #[command(verbatim_doc_comment)]
    Log {
        #[arg(help = ID_HELP)]
        id: String,
        /// Keep running, and print new entries as they are added
        #[arg(long, short)]
        follow: bool,
    },
    /// Print a conversation as Markdown or JSON, to save or share
    Export {
        #[arg(help = ID_HELP)]
        id: String,
        /// The output format
        #[arg(long, default_value = "md")]
        format: ExportFormat,
    },
}

#[derive(Debug, Args)]
pub(crate) struct AnswerArguments {
    #[arg(help = ID_HELP)]
    id: String,
    /// The id of the prompt to answer, if several are open
    #[arg(long)]
    prompt: Option<String>,
    /// Tell the model why you deny its request, or what to change in its plan
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Wait until the turn ends or needs your input again
    #[arg(long)]
    wait: bool,
    /// Read one reply per line from stdin, to keep secrets off the command line
    #[arg(long, conflicts_with_all = ["answer", "reason"])]
    stdin: bool,
    /// `allow`, `always` or `deny` for a permission request, or one reply per question
    #[arg(required_unless_present = "stdin")]
    answer: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum QueueDecision {
    /// Send the messages that are waiting for your confirmation
    Confirm,
    /// Discard all waiting and unsent messages
    Withdraw,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum ExportFormat {
    /// A Markdown document
    Md,
    /// A JSON object with the session and its entries
    Json,
}

impl ConversationCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Send {
                id,
                image,
                as_text,
                wait,
                text,
            } => {
                let text = read_message(text)?;
                let images = read_images(&image)?;
                let session = context
                    .call(SendRequest {
                        id,
                        text,
                        as_text,
                        images,
                        wait,
                    })
                    .await?;
                print_turn(&session, wait, output)
            }
            Self::Answer(arguments) => answer(arguments, context, output).await?,
            Self::Interrupt { id } => {
                print_session(&context.call(InterruptRequest { id }).await?, output)
            }
            Self::Continue { id, wait } => {
                let session = context.call(ContinueRequest { id, wait }).await?;
                print_turn(&session, wait, output)
            }
            Self::Queued { id, decision } => queued(id, decision, context, output).await?,
            Self::MarkSeen { id } => {
                print_session(&context.call(AcknowledgeRequest { id }).await?, output)
            }
            Self::DismissNotices { id } => {
                print_session(&context.call(DismissNoticesRequest { id }).await?, output)
            }
            Self::Log { id, follow: false } => {
                let entries = context.query(LogRequest { id }).await?;
                output.print(&entries, || text::conversation::log(&entries))
            }
            Self::Log { id, follow: true } => follow::run(id, context.client(), output).await,
            Self::Export { id, format } => match format {
                ExportFormat::Md => export(id, context, output).await?,
                ExportFormat::Json => export(id, context, Output::Json).await?,
            },
        })
    }
}

async fn answer(arguments: AnswerArguments, context: &Context, output: Output) -> CommandResult {
    let answer = if arguments.stdin {
        read_replies_from_stdin()?
    } else {
        parse_answer(arguments.answer, arguments.reason)?
    };
    let request = AnswerRequest {
        id: arguments.id,
        prompt: arguments.prompt,
        answer,
        wait: arguments.wait,
    };
    let session = context.call(request).await?;
    Ok(print_turn(&session, arguments.wait, output))
}

fn read_replies_from_stdin() -> Result<Answer, Failure> {
    let replies: io::Result<Vec<String>> = io::stdin().lines().collect();
    replies
        .map(Answer::Replies)
        .map_err(|error| Failure::Usage(format!("Could not read the replies from stdin: {error}.")))
}

/// Interprets the words of `smoorctl answer` as a decision, or else as replies to questions.
fn parse_answer(words: Vec<String>, reason: Option<String>) -> Result<Answer, Failure> {
    let only_word = match words.as_slice() {
        [word] => Some(word.as_str()),
        _ => None,
    };
    match (only_word, reason) {
        (Some("deny"), Some(reason)) => Ok(Answer::DenyBecause(reason)),
        (_, Some(_)) => Err(Failure::Usage(
            "--reason can only be used with `deny`.".to_owned(),
        )),
        (Some("allow"), None) => Ok(Answer::Allow),
        (Some("always"), None) => Ok(Answer::Always),
        (Some("deny"), None) => Ok(Answer::Deny),
        (_, None) => Ok(Answer::Replies(words)),
    }
}

async fn queued(
    id: String,
    decision: Option<QueueDecision>,
    context: &Context,
    output: Output,
) -> CommandResult {
    // Taking a field from the engine's JSON keeps any values that this version does not know.
    Ok(match decision {
        None => {
            let session = context.call(ShowRequest { id }).await?;
            output.print(&json!(session)["queued"], || {
                text::conversation::queued(&session)
            })
        }
        Some(QueueDecision::Confirm) => {
            print_session(&context.call(ConfirmRequest { id }).await?, output)
        }
        Some(QueueDecision::Withdraw) => {
            // The messages are printed, so that their text is not lost.
            let withdrawal = context.call(WithdrawRequest { id }).await?;
            output.print(&json!(withdrawal)["withdrawn"], || {
                text::conversation::withdrawn(&withdrawal)
            })
        }
    })
}

async fn export(id: String, context: &Context, output: Output) -> CommandResult {
    let (session, entries) = context
        .with_engine(async |engine| {
            let session = engine.call(ShowRequest { id: id.clone() }).await?;
            let entries = engine.call(LogRequest { id }).await?;
            Ok((session, entries))
        })
        .await?;
    let document = json!({"session": session, "entries": entries});
    Ok(output.print(&document, || text::sanitize(&markdown(&session, &entries))))
}
