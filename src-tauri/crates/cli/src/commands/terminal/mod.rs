//! The commands that show an agent's own terminal UI in the user's terminal.

mod attachment;
mod direct;
mod picker;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{env, process};

use clap::{Args, Subcommand};
use smoor_api::{
    ApiError, CheckRunRequest, Client, Environment, Failure, RunRequest, StatusRequest,
    TerminalSize, TerminalTraits,
};
use smoor_core::Refusal;
use smoor_engine::{CommandLineUse, EngineEnvironment, LocalAgent, connect_or_start};
use smoor_system::processes;

use self::attachment::{Attachment, Target};
use super::CommandResult;
use crate::arguments::{ID_HELP, parsers};
use crate::context::Context;

#[derive(Debug, Subcommand)]
pub(crate) enum TerminalCommand {
    /// Run an agent's own terminal UI here, as a session in the pool
    ///
    /// Smoor parks the session when it is idle, and any key wakes it. Ctrl+\ or
    /// closing the terminal detaches, and the session goes on.
    ///
    /// Uses that open no terminal UI go straight to the agent, so this is safe:
    ///   alias AGENT='smoorctl run AGENT --'
    #[command(verbatim_doc_comment)]
    Run(RunArguments),
    /// Open any session here, in its agent's own terminal UI
    ///
    /// A parked or closed session is verified and started. A chat session is
    /// switched to the terminal when its turn has ended. Ctrl+\ detaches.
    #[command(verbatim_doc_comment)]
    Attach {
        #[arg(help = ID_HELP)]
        id: String,
    },
}

#[derive(Debug, Args)]
pub(crate) struct RunArguments {
    /// The agent to run, as shown by `smoorctl status`
    agent: String,
    /// The folder to work in, instead of the current one
    #[arg(long, value_name = "DIR", value_parser = parsers::folder())]
    cwd: Option<PathBuf>,
    /// Work in a new git worktree of the folder, on a new branch
    #[arg(long)]
    worktree: bool,
    /// The agent's own arguments, after `--`
    #[arg(
        value_name = "ARGS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
}

impl TerminalCommand {
    pub(super) async fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Run(arguments) => run(arguments, context).await,
            Self::Attach { id } => attach(id, context).await,
        }
    }
}

async fn run(arguments: RunArguments, context: &Context) -> CommandResult {
    let agent = LocalAgent::find(context.paths(), &arguments.agent.as_str().into())?;
    let program = agent.program()?;
    let command_line_use = agent.classify(&arguments.arguments);
    if command_line_use == CommandLineUse::Direct || !is_at_terminal() {
        return Err(direct::exec(&program, &arguments));
    }
    // An agent that runs another agent does so on its own screen, and within its own slot.
    if is_inside_session(context).await {
        return Err(direct::exec(&program, &arguments));
    }
    let cwd = env::current_dir().ok().or(arguments.cwd.clone());
    let cwd = cwd.ok_or_else(|| {
        Failure::Usage("The current folder no longer exists. Change to another one.".to_owned())
    })?;

    let mut request = RunRequest {
        agent: arguments.agent.as_str().into(),
        cwd,
        folder: arguments.cwd.clone(),
        worktree: arguments.worktree,
        arguments: utf8_arguments(arguments.arguments.clone())?,
        environment: Environment::current(),
        picked: None,
        size: TerminalSize::default(),
        traits: TerminalTraits::default(),
    };
    if command_line_use == CommandLineUse::Unhosted {
        connect(context)
            .await?
            .call(CheckRunRequest(request))
            .await?;
        return Err(direct::exec(&program, &arguments));
    }

    Attachment::run(context, async |attachment| {
        if command_line_use == CommandLineUse::Picker {
            request.picked = picker::pick(&connect(context).await?, &request).await?;
            if request.picked.is_none() {
                return Ok(None);
            }
        }
        (request.size, request.traits) = attachment.describe_terminal().await;
        // The engine may have exited while the picker was open.
        let session = connect(context).await?.call(request).await?;
        Ok(Some(Target {
            id: session.id.to_string(),
            wake: !session.is_new,
        }))
    })
    .await
}

async fn attach(id: String, context: &Context) -> CommandResult {
    if !is_at_terminal() {
        return Err(Failure::Usage(format!(
            "`attach` needs a terminal as its input and its output. To read the session from a \
             script, run `smoorctl log {id}`."
        ))
        .into());
    }
    if is_inside_session(context).await {
        return Err(Refusal::Unsupported(
            "This command was started from inside a Smoor session, whose screen would then show \
             itself. Attach from another terminal."
                .to_owned(),
        )
        .into());
    }
    Attachment::run(context, async |_| Ok(Some(Target { id, wake: true }))).await
}

/// Returns a client of the running engine, and starts an engine if none runs.
async fn connect(context: &Context) -> Result<Client, ApiError> {
    connect_or_start(context.paths(), EngineEnvironment::Login).await
}

fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Whether this process descends from the running engine, and so from one of its agents.
async fn is_inside_session(context: &Context) -> bool {
    let status = context.client().call(StatusRequest {}).await;
    status.is_ok_and(|status| processes::ancestors(process::id()).any(|pid| pid == status.pid))
}

fn utf8_arguments(arguments: Vec<OsString>) -> Result<Vec<String>, Failure> {
    let arguments = arguments.into_iter().map(OsString::into_string);
    arguments.collect::<Result<_, _>>().map_err(|argument| {
        Failure::Usage(format!(
            "The argument \"{}\" is not valid UTF-8. Correct it, or run the agent directly.",
            argument.display()
        ))
    })
}
