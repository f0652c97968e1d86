//! A hosted session does what the same agent does in the user's terminal.
//!
//! Each test in `claude` and `codex` is a row of one table. A row runs the same scripted turn with
//! the same settings twice, in separate homes: in the agent's real terminal UI under tmux, and in
//! Smoor. It compares what was asked, what ran, how the turn ended and which files changed. Both
//! halves are also compared with the row's expectation, so that they cannot agree by both doing
//! nothing. A row that calls `differs` is a deliberate difference.

mod claude;
mod codex;
mod disk;
mod hosted;
mod row;
mod step;
mod terminal;
mod turn;
