//! Terminal escape sequences in the output of commands, hooks and agents.

/// Removes the colours and other escape sequences that were meant for a terminal.
pub(crate) fn strip_ansi(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}
