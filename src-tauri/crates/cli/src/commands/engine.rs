//! The commands that run the engine or report on it, and those that set up `smoorctl` itself.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, CommandFactory, Subcommand};
use clap_complete::Shell;
use smoor_api::{Client, DoctorRequest, Failure, Paths, QuitRequest, StatusRequest, WatchRequest};
use smoor_core::Refusal;
use smoor_engine::{Claim, Clock, Engine, Lifetime, claim};
use smoor_system::current_process::TerminationSignals;

use super::CommandResult;
use crate::arguments::Arguments;
use crate::context::Context;
use crate::output::{CommandStatus, Output, print_note};
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum EngineCommand {
    /// Run the engine without a window
    ///
    /// Commands that act on sessions need a running engine. The app, `run` and
    /// `attach` start one that exits when it is no longer needed. This one keeps
    /// running until Ctrl+C, SIGTERM or `quit` parks all sessions and ends it.
    ///
    /// To log every input, effect and state change, set SMOOR_LOG=debug. The log
    /// goes to stderr and to smoor.log in the data folder.
    #[command(verbatim_doc_comment)]
    Serve(ServeArguments),
    /// Park all sessions and end the engine
    ///
    /// Turns and commands that are running are stopped, and attached terminals are
    /// disconnected. The command returns when the engine has ended.
    #[command(verbatim_doc_comment)]
    Quit {
        /// Interrupt nothing: park each session as it finishes, and then quit. Returns at once
        #[arg(long)]
        when_idle: bool,
    },
    /// Show the pool's usage, today's spend and any notices
    Status,
    /// Stream the board and its changes as lines of JSON
    Events,
    /// Check the agents, their history, prices and Smoor's data
    Doctor,
    /// Print a completion script for your shell
    Completions {
        /// The shell to print the script for
        shell: Shell,
    },
    /// Write the man pages, for packaging
    #[command(hide = true)]
    Manual {
        /// The folder to write the pages to
        folder: PathBuf,
    },
}

#[derive(Debug, Args)]
pub(crate) struct ServeArguments {
    /// Run as the background engine of the app or a terminal, and exit when nobody needs it
    #[arg(long, hide = true)]
    on_demand: bool,
    /// Let a test advance the clock with lines on stdin: seconds awake, then seconds suspended
    #[cfg(debug_assertions)]
    #[arg(long, hide = true)]
    clock_from_stdin: bool,
}

impl ServeArguments {
    /// Returns the clock that the engine should use.
    fn clock(&self) -> Clock {
        #[cfg(debug_assertions)]
        if self.clock_from_stdin {
            return test_clock::driven_by_stdin();
        }
        Clock::system()
    }
}

impl EngineCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Serve(arguments) => serve(context.paths(), &arguments).await?,
            Self::Quit { when_idle } => {
                let quitting = context.call(QuitRequest { when_idle }).await?;
                if !when_idle {
                    // The data folder can be claimed once the engine has gone.
                    claim(context.paths()).await?;
                }
                output.print(&quitting, || text::engine::quitting(&quitting, when_idle))
            }
            Self::Status => {
                let status = context.call(StatusRequest {}).await?;
                output.print(&status, || text::engine::status(&status))
            }
            Self::Events => print_events(&context.client()).await?,
            Self::Doctor => {
                let checks = context.query(DoctorRequest {}).await?;
                output.print(&checks, || text::engine::checks(&checks))
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "smoorctl", &mut script);
                let script = String::from_utf8_lossy(&script);
                output.print(&script, || script.to_string())
            }
            Self::Manual { folder } => {
                let written = clap_mangen::generate_to(Arguments::command(), &folder);
                written.map_err(|error| Failure::NotSaved {
                    path: folder,
                    cause: error.to_string(),
                })?;
                CommandStatus::Success
            }
        })
    }
}

/// Runs the engine until it quits by itself, or until this process is asked to terminate.
async fn serve(paths: &Paths, arguments: &ServeArguments) -> CommandResult {
    let Claim::Ours(lock) = claim(paths).await? else {
        let data = paths.data.clone();
        return Err(Refusal::AlreadyRunning { data }.into());
    };
    let mut termination = TerminationSignals::catch();
    let lifetime = if arguments.on_demand {
        Lifetime::OnDemand
    } else {
        Lifetime::Permanent
    };
    let engine = Engine::serve(paths, lock, arguments.clock(), lifetime).await?;
    print_note(&format!(
        "Smoor is listening on {}. Press Ctrl+C to park all sessions and exit.",
        paths.socket().display()
    ));
    if let Ok(status) = engine.call(StatusRequest {}).await {
        for notice in &status.notices {
            print_note(notice);
        }
    }
    tokio::select! {
        () = termination.requested() => {}
        () = engine.finished() => {}
    }
    engine.quit().await;
    Ok(CommandStatus::Success)
}

/// Prints each update of the board until stdout is closed. Fails if the engine exits first.
async fn print_events(client: &Client) -> CommandResult {
    let mut updates = client.subscribe_raw(WatchRequest::default().into()).await?;
    loop {
        let update = updates.next().await?;
        if writeln!(io::stdout(), "{update}").is_err() {
            return Ok(CommandStatus::Success);
        }
    }
}

/// Lets the end-to-end tests skip the hours between keep-warm pings.
#[cfg(debug_assertions)]
mod test_clock {
    use std::io::{self, Write};
    use std::thread;
    use std::time::Duration;

    use smoor_engine::Clock;

    /// Returns a clock that each line of stdin advances. The line `270 60` adds 270 seconds awake
    /// and 60 seconds suspended. Each line is echoed once it has taken effect.
    pub(super) fn driven_by_stdin() -> Clock {
        let clock = Clock::system();
        let driven = clock.clone();
        thread::spawn(move || {
            for line in io::stdin().lines().map_while(Result::ok) {
                let (awake, suspended) = line.split_once(' ').unwrap_or((&line, ""));
                driven.advance(seconds(awake), seconds(suspended));
                writeln!(io::stdout(), "{line}").ok();
            }
        });
        clock
    }

    fn seconds(text: &str) -> Duration {
        Duration::from_secs(text.parse::<u32>().unwrap_or(0).into())
    }
}
