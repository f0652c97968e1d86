//! Detaches a background process from the process that starts it, on Windows.

use std::io::{self, Write};
use std::process::Command;

use crate::current_process::use_new_process_group;

/// Makes the command run apart from this process's console, so that it gets none of its events.
pub fn detach(command: &mut Command) {
    use_new_process_group(command);
}

/// Writes a last line to this process's standard output. The stream stays open, because closing it
/// would take unsafe code.
pub fn finish_output(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}
