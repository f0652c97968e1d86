//! Tests of what Smoor needs to host Codex's terminal UI.

mod codec;
mod command_line;
