use std::path::{self, PathBuf};

use clap::builder::{
    BoolishValueParser, PathBufValueParser, PossibleValuesParser, TypedValueParser,
};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;
use smoor_api::{Advice, Grouping, RestoreRequest, SearchRequest};
use smoor_core::session::State;

/// Hosts, parks and restores coding-agent sessions.
#[derive(Debug, Parser)]
#[command(
    name = "smoorctl",
    version,
    after_help = "ID is a session's id, or a unique prefix of it.\n\
                  Exit status: 0 done, 1 failed (with --wait, also a turn that failed or was stopped), 2 wrong usage, 3 refused."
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
    Serve {
        /// For tests: each line of stdin, as in "270 0", puts the clock forward by seconds awake and asleep
        #[arg(long, hide = true)]
        clock_from_stdin: bool,
    },
    /// Show the pool, today's spend and any trouble
    Status,
    /// List sessions, newest first
    Ls {
        /// Only sessions in this state
        #[arg(long, value_parser = state())]
        state: Option<State>,
        /// Only this agent's sessions
        #[arg(long)]
        agent: Option<String>,
        /// Only sessions in this folder or under it
        #[arg(long, value_name = "DIR", value_parser = folder())]
        project: Option<PathBuf>,
        /// At most this many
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
    /// Print a conversation
    Log { id: String },
    /// Write a conversation to stdout, to keep or to share
    Export {
        id: String,
        /// Markdown, or the session and its entries as JSON
        #[arg(long, default_value = "md")]
        format: Format,
    },
    /// Add up tokens and their cost at API prices
    Spend {
        /// What each row adds up
        #[arg(long, default_value = "day", value_parser = grouping())]
        by: Grouping,
        /// The first day to count, as in 2026-03-01
        #[arg(long, value_name = "DAY", value_parser = day)]
        since: Option<Date>,
        /// The last day to count
        #[arg(long, value_name = "DAY", value_parser = day)]
        until: Option<Date>,
        /// Where days begin and end, as in Europe/Paris. By default, here
        #[arg(long, value_name = "ZONE")]
        tz: Option<String>,
        /// Print CSV
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
    /// Show what each keep-warm mode would have cost and saved, and name the best
    Advise {
        /// How much of your history to replay
        #[arg(long, value_name = "N", default_value_t = Advice::DEFAULT_DAYS, value_parser = clap::value_parser!(u16).range(1..))]
        days: u16,
        /// Make the best the default, in config.toml
        #[arg(long)]
        apply: bool,
    },
    /// Find the sessions whose prompts, replies, commands and file names have all these words
    Search {
        #[arg(required = true, value_name = "WORD")]
        words: Vec<String>,
        /// Only this agent's sessions
        #[arg(long)]
        agent: Option<String>,
        /// Only sessions in this folder or under it
        #[arg(long, value_name = "DIR", value_parser = folder())]
        project: Option<PathBuf>,
        /// Only what was said on this day or later, as in 2026-03-01
        #[arg(long, value_name = "DAY", value_parser = day)]
        since: Option<Date>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = SearchRequest::DEFAULT_LIMIT)]
        limit: usize,
    },
    /// Read all that is new in the agents' history: index it, copy it to the vault and prove it
    Sync,
    /// Check the agents, their history, the prices and Smoor's own data
    Doctor,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Start a session with its first message
    New {
        /// `smoorctl status` lists the agents
        #[arg(long)]
        agent: String,
        /// The folder to work in. Naming it counts as trusting it
        #[arg(long, value_name = "DIR", default_value = ".", value_parser = folder())]
        cwd: PathBuf,
        /// `smoorctl models` lists them
        #[arg(long)]
        model: Option<String>,
        /// How hard the model thinks. `smoorctl models` lists the levels
        #[arg(long)]
        effort: Option<String>,
        /// Work in a new git worktree of that folder, on a new branch
        #[arg(long)]
        worktree: bool,
        /// An image to send with it. It can be repeated
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
        /// One of the agent's own modes. By default it follows the agent's settings
        #[arg(long, value_name = "MODE")]
        permission_mode: Option<String>,
        /// Confirm a mode in which the agent neither asks nor is sandboxed
        #[arg(long, requires = "permission_mode")]
        skip_checks: bool,
        /// Start although the agent would ignore a settings file that has a mistake
        #[arg(long)]
        ignore_invalid_settings: bool,
        /// Return when the turn ends or needs you
        #[arg(long)]
        wait: bool,
        text: String,
    },
    /// Send a message, waking the session if it is parked
    Send {
        id: String,
        /// An image to send with it. It can be repeated
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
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
        /// With deny: tell the model why, or what to change in its plan
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Return when the turn ends or needs you again
        #[arg(long)]
        wait: bool,
        /// Read the replies from standard input, one a line, so that a secret is in no command line
        #[arg(long, conflicts_with_all = ["answer", "reason"])]
        stdin: bool,
        /// allow, always or deny; or one reply for each of the agent's questions
        #[arg(required_unless_present = "stdin")]
        answer: Vec<String>,
    },
    /// Change a session's model, effort or permission mode
    Set {
        id: String,
        /// `smoorctl models` lists them
        #[arg(long)]
        model: Option<String>,
        /// How hard the model thinks. `smoorctl models` lists the levels
        #[arg(long)]
        effort: Option<String>,
        /// One of the agent's own modes
        #[arg(long, value_name = "MODE")]
        permission_mode: Option<String>,
        /// Confirm a mode in which the agent neither asks nor is sandboxed
        #[arg(long, requires = "permission_mode")]
        skip_checks: bool,
    },
    /// List an agent's models, with their levels of effort
    Models { agent: String },
    /// Remove the worktree of a closed session, unless it has unsaved work. Its branch stays
    RemoveWorktree {
        id: String,
        /// Also if it has files that git ignores
        #[arg(long)]
        with_ignored: bool,
    },
    /// End the running turn
    Interrupt { id: String },
    /// Show the messages that wait or were not sent. Confirm those that wait for your word, or drop them all
    Queued {
        id: String,
        decision: Option<Decision>,
    },
    /// List the commands and subagents that outlived their turns
    Tasks { id: String },
    /// Stop one of them
    StopTask { id: String, task: String },
    /// List the processes that detached from a session's agent, such as a tmux server. Smoor leaves them running
    Detached {
        id: String,
        /// Stop this one, with all that runs under it
        #[arg(long, value_name = "PID")]
        stop: Option<u32>,
    },
    /// A kept session is not parked by the clock or closed automatically, and is evicted last
    Keep {
        id: String,
        #[arg(action = ArgAction::Set, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        kept: bool,
    },
    /// Keep a session's prompt cache warm between turns
    Warm {
        id: String,
        /// `default` follows the settings. `now` sends the next ping at once, and waits for it
        #[arg(value_name = "off|auto|1h..48h|default|now")]
        mode: String,
    },
    /// Stop all pings, or let them go on
    PauseWarm {
        #[arg(action = ArgAction::Set, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        paused: bool,
    },
    /// Limit what a session may spend
    Budget {
        id: String,
        /// `default` follows the settings
        #[arg(value_name = "USD|off|default", allow_negative_numbers = true)]
        usd: String,
    },
    /// Let a session that has a budget go on with a model that has no price. No budget counts that model
    AllowUnpriced { id: String },
    /// Clear what a session's agent has reported beside the conversation
    DismissNotices { id: String },
    /// Give a session a title. An empty one brings back the agent's own
    Rename { id: String, title: String },
    /// Select an external session's tmux pane, or say where it runs
    Focus { id: String },
    /// Print the board and then each change of it, one JSON object a line
    Events,
    /// Restore every session whose terminal was killed, or went down with the machine
    RestoreLost,
    /// End an idle session's process. The next message wakes it
    Park { id: String },
    /// Park every idle session that is not kept
    ParkIdle,
    /// Put a session in the closed-sessions store
    Close { id: String },
    /// Prove a session whole, then restore or wake it
    Restore {
        #[command(flatten)]
        session: Restoring,
        /// Put it back on the board without starting a process
        #[arg(long)]
        parked: bool,
        /// Start although the agent would ignore a settings file that has a mistake
        #[arg(long)]
        ignore_invalid_settings: bool,
    },
    /// Prove a session whole, then open it in the agent's own terminal UI, here
    Resume(Restoring),
    /// Remove a closed session's card, title, search entries and copy in the vault, for good
    Forget { id: String },
    /// Delete Smoor's copies of text that you have since edited out of a session's transcript, for good
    DropOldCopies { id: String },
}

#[derive(Debug, Args)]
pub(crate) struct Restoring {
    id: String,
    /// Run it in this folder. Naming it counts as trusting it
    #[arg(long, value_name = "DIR", value_parser = folder())]
    cwd: Option<PathBuf>,
    /// Move it to this agent home, if its own is gone. It is then sent through that home's account
    #[arg(long, value_name = "DIR", value_parser = folder())]
    home: Option<PathBuf>,
    /// Replace a transcript that is refused with the vault's copy. The file is moved to Smoor's data folder
    #[arg(long)]
    from_vault: bool,
    /// If it is damaged, go on with a repaired copy under a new id
    #[arg(long)]
    repair: bool,
    /// Accept a transcript that was cut or changed, if what is left is whole
    #[arg(long)]
    accept: bool,
    /// Let the agent take up its goal, queued input or scheduled prompts
    #[arg(long)]
    start_work: bool,
}

impl From<Restoring> for RestoreRequest {
    fn from(
        Restoring {
            id,
            cwd,
            home,
            from_vault,
            repair,
            accept,
            start_work,
        }: Restoring,
    ) -> Self {
        Self {
            id,
            cwd,
            home,
            trust: true,
            accept,
            from_vault,
            repair,
            start_work,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Md,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Decision {
    Confirm,
    Withdraw,
}

fn grouping() -> impl TypedValueParser<Value = Grouping> {
    PossibleValuesParser::new(["session", "day", "project", "model"])
        .try_map(|name| name.parse::<Grouping>())
}

fn day(text: &str) -> Result<Date, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "write a day of the calendar as year, month and day: 2026-03-01")
}

fn state() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(["live", "idle", "parked", "closed"])
        .try_map(|name| name.parse::<State>())
}

/// The engine has a working folder of its own, so it is given full paths.
fn folder() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(path::absolute)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_flag_has_its_help() {
        for command in Arguments::command().get_subcommands() {
            let bare = command
                .get_arguments()
                .find(|flag| !flag.is_positional() && flag.get_help().is_none());
            assert_eq!(bare.map(clap::Arg::get_id), None, "in {command}");
        }
    }
}
