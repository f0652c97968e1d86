//! The commands that list, start, configure, park and close sessions.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Subcommand};
use smoor_api::{
    AdoptRequest, CatalogRequest, CloseRequest, EditRequest, FocusRequest, KeepRequest,
    ListRequest, NewRequest, ParkIdleRequest, ParkRequest, ProjectsRequest, RemoveWorktreeRequest,
    RenameRequest, SetInterfaceRequest, SetRequest, ShowRequest,
};
use smoor_core::session::{Interface, State};
use smoor_system::current_process;

use super::{CommandResult, print_bulk, print_session, print_turn, read_images, read_message};
use crate::arguments::{ID_HELP, parsers};
use crate::context::Context;
use crate::output::Output;
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum SessionCommand {
    /// List sessions, most recently active first
    Ls(ListArguments),
    /// List projects, most recently active first
    Projects,
    /// Show the details of a session
    Show {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Start a new session and send its first message
    New(NewArguments),
    /// Change a session's model, effort or permission mode
    Set {
        #[arg(help = ID_HELP)]
        id: String,
        #[command(flatten)]
        options: AgentOptions,
    },
    /// Switch a session between chat and the agent's terminal UI
    ///
    /// The session keeps its id and its history. If it is working, the switch waits
    /// until the work has ended. To cancel it, name the interface that is in use.
    #[command(verbatim_doc_comment)]
    Switch {
        #[arg(help = ID_HELP)]
        id: String,
        /// The interface to use from now on
        #[arg(value_parser = parsers::interface())]
        interface: Interface,
    },
    /// Move an external session into Smoor when it exits
    ///
    /// The session then becomes a parked terminal session. Smoor waits for you to
    /// exit the agent, and never stops it.
    #[command(verbatim_doc_comment)]
    Adopt {
        #[arg(help = ID_HELP)]
        id: String,
        /// Leave the session alone after all
        #[arg(long)]
        cancel: bool,
    },
    /// List an agent's models and their effort levels
    Models {
        /// The agent's id, as shown by `smoorctl status`
        agent: String,
    },
    /// Change a session's title
    Rename {
        #[arg(help = ID_HELP)]
        id: String,
        /// The new title, or "" to go back to the agent's own title
        title: String,
    },
    /// Pin or unpin a session
    ///
    /// Smoor never parks or closes a pinned session for inactivity. When the pool
    /// is full, pinned sessions are the last to be parked.
    #[command(verbatim_doc_comment, alias = "pin")]
    Keep {
        #[arg(help = ID_HELP)]
        id: String,
        /// `on` pins the session, and `off` unpins it
        #[arg(
            action = ArgAction::Set,
            value_name = "on|off",
            value_parser = BoolishValueParser::new(),
            hide_possible_values = true
        )]
        pinned: bool,
    },
    /// Go to a session's tmux pane, or say where it is running
    Focus {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Open a session's folder, or a file in it, in your editor
    Edit {
        #[arg(help = ID_HELP)]
        id: String,
        /// The file to open. A relative path starts at the session's folder
        file: Option<PathBuf>,
        /// Open the file at this line
        #[arg(long, value_name = "N", requires = "file")]
        line: Option<NonZeroU32>,
    },
    /// Stop an idle session's process until its next message
    Park {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Park all idle sessions that are not pinned
    ParkIdle,
    /// Close a session, which you can restore later
    Close {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Remove a closed session's git worktree
    ///
    /// The worktree's branch is kept. The command is refused if the worktree has
    /// uncommitted changes, or commits that are on no branch.
    #[command(verbatim_doc_comment)]
    RemoveWorktree {
        #[arg(help = ID_HELP)]
        id: String,
        /// Also delete files that git ignores
        #[arg(long)]
        with_ignored: bool,
    },
}

#[derive(Debug, Args)]
pub(crate) struct ListArguments {
    /// List only sessions in this state
    #[arg(long, value_parser = parsers::state())]
    state: Option<State>,
    /// List only this agent's sessions
    #[arg(long)]
    agent: Option<String>,
    /// List only this project, given by its name or by any folder in it
    #[arg(long, value_name = "NAME|DIR", value_parser = parsers::project())]
    project: Option<PathBuf>,
    /// List only sessions that need you: first the blocked, then the stopped, then the finished
    #[arg(long)]
    needs_you: bool,
    /// List only sessions whose title, folder, project or branch has each of these words
    #[arg(long, value_name = "WORDS")]
    filter: Option<String>,
    /// List at most N sessions
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Debug, Args)]
pub(crate) struct NewArguments {
    /// The agent to run, as shown by `smoorctl status`
    #[arg(long)]
    agent: String,
    /// The folder to work in. Smoor marks this folder as trusted
    #[arg(long, value_name = "DIR", default_value = ".", value_parser = parsers::folder())]
    cwd: PathBuf,
    /// Work in a new git worktree of the folder, on a new branch
    #[arg(long)]
    worktree: bool,
    /// Run the agent's terminal UI, which `smoorctl attach` shows
    #[arg(long)]
    terminal: bool,
    #[command(flatten)]
    options: AgentOptions,
    /// Start even if the agent would ignore one of its settings files as invalid
    #[arg(long)]
    ignore_invalid_settings: bool,
    /// Attach an image. Repeat this flag to attach several
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Wait until the turn ends or needs your input
    #[arg(long)]
    wait: bool,
    /// Send the message as plain text even if it begins with `!`. Smoor never runs it in a shell
    #[arg(long)]
    as_text: bool,
    /// The first message, or `-` to read it from stdin. A terminal session needs none
    #[arg(required_unless_present = "terminal")]
    text: Option<String>,
}

/// The options that `new` and `set` pass on to the agent.
#[derive(Debug, Args)]
pub(crate) struct AgentOptions {
    /// The model to use, as listed by `smoorctl models AGENT`
    #[arg(long)]
    model: Option<String>,
    /// The reasoning effort, as listed by `smoorctl models AGENT`
    #[arg(long)]
    effort: Option<String>,
    /// One of the agent's permission modes, to use instead of its configured mode
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<String>,
    /// Confirm a permission mode in which the agent never asks for permission and has no sandbox
    #[arg(long, requires = "permission_mode")]
    skip_checks: bool,
}

impl SessionCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Ls(arguments) => list(arguments, context, output).await?,
            Self::Projects => {
                let projects = context.query(ProjectsRequest {}).await?;
                output.print(&projects, || text::projects::list(&projects))
            }
            Self::Show { id } => {
                let session = context.query(ShowRequest { id }).await?;
                output.print(&session, || text::sessions::details(&session))
            }
            Self::New(arguments) => start(arguments, context, output).await?,
            Self::Set { id, options } => {
                let request = SetRequest {
                    id,
                    model: options.model,
                    effort: options.effort,
                    permission_mode: options.permission_mode,
                    skip_checks: options.skip_checks,
                };
                print_session(&context.call(request).await?, output)
            }
            Self::Switch { id, interface } => {
                let request = SetInterfaceRequest { id, interface };
                print_session(&context.call(request).await?, output)
            }
            Self::Adopt { id, cancel } => {
                let on_exit = !cancel;
                print_session(&context.call(AdoptRequest { id, on_exit }).await?, output)
            }
            Self::Models { agent } => {
                let agent = agent.into();
                let catalog = context.query(CatalogRequest { agent, cwd: None }).await?;
                let models = &serde_json::json!(catalog)["models"];
                output.print(models, || text::sessions::models(&catalog.models))
            }
            Self::Rename { id, title } => {
                print_session(&context.call(RenameRequest { id, title }).await?, output)
            }
            Self::Keep { id, pinned } => print_session(
                &context.call(KeepRequest { id, kept: pinned }).await?,
                output,
            ),
            Self::Focus { id } => {
                let focus = context.query(FocusRequest { id }).await?;
                output.print(&focus, || text::sanitize(&focus.message))
            }
            Self::Edit {
                id,
                file: path,
                line,
            } => edit(EditRequest { id, path, line }, context, output).await?,
            Self::Park { id } => print_session(&context.call(ParkRequest { id }).await?, output),
            Self::ParkIdle => {
                let sessions = context.call(ParkIdleRequest {}).await?;
                print_bulk(&sessions, "There are no idle sessions to park.", output)
            }
            Self::Close { id } => print_session(&context.call(CloseRequest { id }).await?, output),
            Self::RemoveWorktree { id, with_ignored } => {
                let session = context
                    .call(RemoveWorktreeRequest { id, with_ignored })
                    .await?;
                output.print(&session, || {
                    "Removed the worktree. Its branch was kept.".to_owned()
                })
            }
        })
    }
}

async fn list(arguments: ListArguments, context: &Context, output: Output) -> CommandResult {
    let request = ListRequest {
        state: arguments.state,
        agent: arguments.agent.map(Into::into),
        project: arguments.project,
        needs_you: arguments.needs_you.then_some(true),
        text: arguments.filter,
        limit: arguments.limit,
    };
    let if_empty = if request == ListRequest::default() {
        "No sessions yet: Smoor found no agent history. Start a session with `smoorctl new`."
    } else {
        "No sessions match these filters. Run `smoorctl ls` to see all sessions."
    };
    let sessions = context.query(request).await?;
    Ok(output.print(&sessions, || {
        if sessions.is_empty() {
            if_empty.to_owned()
        } else {
            text::sessions::list(&sessions)
        }
    }))
}

/// Starts the user's editor. An editor that runs in the terminal takes over from this process.
async fn edit(request: EditRequest, context: &Context, output: Output) -> CommandResult {
    let editor = context.query(request).await?;
    if editor.needs_terminal {
        let error = current_process::exec(editor.command());
        return Err(editor.failure(&error).into());
    }
    editor.spawn()?;
    Ok(output.print(&editor, || {
        text::sanitize(&format!("Opened {}.", editor.target.display()))
    }))
}

async fn start(arguments: NewArguments, context: &Context, output: Output) -> CommandResult {
    let request = NewRequest {
        traits: None,
        agent: arguments.agent.into(),
        cwd: arguments.cwd,
        interface: if arguments.terminal {
            Interface::Terminal
        } else {
            Interface::Chat
        },
        text: read_message(arguments.text.unwrap_or_default())?,
        as_text: arguments.as_text,
        images: read_images(&arguments.image)?,
        model: arguments.options.model,
        effort: arguments.options.effort,
        permission_mode: arguments.options.permission_mode,
        skip_checks: arguments.options.skip_checks,
        ignore_invalid_settings: arguments.ignore_invalid_settings,
        worktree: arguments.worktree,
        // Naming a folder on the command line counts as trusting it.
        trust: true,
        wait: arguments.wait,
    };
    let session = context.call(request).await?;
    Ok(print_turn(&session, arguments.wait, output))
}
