//! The top level of the command line. The commands and their flags are in [`crate::commands`].

mod help;
pub(crate) mod parsers;

use clap::Parser;

use crate::commands::Command;

/// The help text of every `ID` argument.
pub(crate) const ID_HELP: &str = "The session's id, or a unique prefix of it";

/// Run, park and restore coding-agent sessions from a terminal
#[derive(Debug, Parser)]
#[command(
    name = "smoorctl",
    version,
    help_template = help::template(),
    after_help = help::FOOTER
)]
pub(crate) struct Arguments {
    /// Print results and errors as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_command_line_is_consistent() {
        Arguments::command().debug_assert();
    }

    #[test]
    fn every_command_and_argument_has_help() {
        for command in Arguments::command().get_subcommands() {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments() {
                assert!(
                    argument.get_help().is_some(),
                    "{command} {}",
                    argument.get_id()
                );
            }
        }
    }
}
