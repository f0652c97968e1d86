use std::path::{self, PathBuf};

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use smoor_core::session::State;

/// Hosts, parks and restores coding-agent sessions.
#[derive(Debug, Parser)]
#[command(
    name = "smoorctl",
    version,
    after_help = "ID is a session's id, or a unique prefix of it.\n\
                  Exit status: 0 done, 1 failed, 2 wrong usage, 3 refused."
)]
pub(crate) struct Arguments {
    /// Print JSON, for errors too
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run the engine with no window, until SIGTERM or Ctrl-C parks everything
    Serve,
    /// Show the pool, today's spend and any trouble
    Status,
    /// List sessions, newest first
    Ls {
        #[arg(long, value_parser = state())]
        state: Option<State>,
        #[arg(long)]
        agent: Option<String>,
        /// Only sessions in this folder or under it
        #[arg(long, value_name = "DIR", value_parser = folder())]
        project: Option<PathBuf>,
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show one session
    Show { id: String },
    /// Prove that a session can be restored, and change nothing
    Check {
        id: String,
        /// The folder to restore it in, if not its own
        #[arg(long, value_name = "DIR", value_parser = folder())]
        cwd: Option<PathBuf>,
    },
    /// Start a session with its first message
    New {
        /// `smoorctl status` lists the agents
        #[arg(long)]
        agent: String,
        /// The folder to work in. Naming it counts as trusting it
        #[arg(long, value_name = "DIR", default_value = ".", value_parser = folder())]
        cwd: PathBuf,
        #[arg(long)]
        model: Option<String>,
        /// One of the agent's own modes. By default it asks before it acts
        #[arg(long, value_name = "MODE")]
        permission_mode: Option<String>,
        /// Return when the turn ends or needs you
        #[arg(long)]
        wait: bool,
        text: String,
    },
    /// Send a message, waking the session if it is parked
    Send {
        id: String,
        /// Return when the turn ends or needs you
        #[arg(long)]
        wait: bool,
        text: String,
    },
    /// Answer the open prompt
    Answer {
        id: String,
        /// Which prompt, if several are open
        #[arg(long)]
        prompt: Option<String>,
        /// Return when the turn ends or needs you again
        #[arg(long)]
        wait: bool,
        /// allow, always or deny; or one reply for each of the agent's questions
        #[arg(required = true)]
        answer: Vec<String>,
    },
    /// End an idle session's process. The next message wakes it
    Park { id: String },
    /// Put a session in the closed-sessions store
    Close { id: String },
    /// Prove a session whole, then restore or wake it
    Restore {
        id: String,
        /// Run it in this folder from now on. Naming it counts as trusting it
        #[arg(long, value_name = "DIR", value_parser = folder())]
        cwd: Option<PathBuf>,
        /// Put it back on the board without starting a process
        #[arg(long)]
        parked: bool,
        /// Accept a transcript that was cut or changed, if what is left is whole
        #[arg(long)]
        accept: bool,
    },
}

fn state() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(["live", "idle", "parked", "closed"]).try_map(|name| name.parse::<State>())
}

/// The engine has a working folder of its own, so it is given full paths.
fn folder() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(path::absolute)
}
