//! The layout of `smoorctl --help`, which lists the commands by topic.

use anstyle::Style;
use clap::Subcommand;

use crate::commands::{
    BackgroundCommand, ConversationCommand, EngineCommand, HistoryCommand, RestoreCommand,
    SessionCommand, SpendCommand, TerminalCommand,
};

/// The text that `smoorctl --help` prints below the options.
pub(super) const FOOTER: &str = "\
Run `smoorctl help COMMAND` for a command's arguments and flags.
Wherever a command takes a session's ID, a unique prefix of the id is enough.

Exit status:
  0  Success
  1  Failure. With --wait, also a turn that failed or was stopped
  2  Invalid usage
  3  Refused. The message gives the reason and what to do next";

/// The styles that clap uses for its own headings and command names.
const HEADING: Style = Style::new().bold().underline();
const LITERAL: Style = Style::new().bold();
/// The width of the column of command names.
const NAME_WIDTH: usize = 16;

/// Returns clap's help template. Clap cannot group subcommands, so the template lists them itself.
pub(super) fn template() -> String {
    let topics = [
        topic::<SessionCommand>("Sessions"),
        topic::<TerminalCommand>("Terminals"),
        topic::<ConversationCommand>("Conversation"),
        topic::<BackgroundCommand>("Background work"),
        topic::<RestoreCommand>("Restore"),
        topic::<SpendCommand>("Spend and keep-warm"),
        topic::<HistoryCommand>("History"),
        topic::<EngineCommand>("Engine"),
    ]
    .join("\n");
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{topics}\n\
         {HEADING}Options:{HEADING:#}\n{{options}}{{after-help}}"
    )
}

/// Lists the visible commands of `T` under a heading, each with its summary.
fn topic<T: Subcommand>(heading: &str) -> String {
    let parent = T::augment_subcommands(clap::Command::new("topic"));
    let mut text = format!("{HEADING}{heading}:{HEADING:#}\n");
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let name = command.get_name();
        let summary = command.get_about().cloned().unwrap_or_default();
        text += &format!("  {LITERAL}{name:NAME_WIDTH$}{LITERAL:#} {summary}\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use crate::arguments::Arguments;

    #[test]
    fn every_visible_command_is_listed_under_exactly_one_topic() {
        let help = Arguments::command().render_help().to_string();
        for command in Arguments::command().get_subcommands() {
            let row = format!("  {} ", command.get_name());
            let rows = help.lines().filter(|line| line.starts_with(&row));
            let expected = if command.is_hide_set() { 0 } else { 1 };
            assert_eq!(rows.count(), expected, "{command} in:\n{help}");
        }
    }

    #[test]
    fn the_overview_fits_in_80_columns() {
        let help = Arguments::command().render_help().to_string();
        for line in help.lines() {
            assert!(line.chars().count() <= 80, "{line}");
        }
    }
}
