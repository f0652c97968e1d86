//! Smoor's two programs, run as a user runs them, with the real agents and a simulated model.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod bad_input;
mod budgets;
mod choices;
mod claude_settings;
mod codex;
mod codex_settings;
mod contract;
mod desktop;
mod detached;
mod differential;
mod endings;
mod external;
mod faults;
mod forgetting;
mod healthy;
mod helper_programs;
mod history;
mod homes;
mod hosting;
mod input_events;
mod layers;
mod misbehaving;
mod moving;
mod notices;
mod parity;
mod paying;
mod pool;
mod privacy;
mod prompts;
mod released;
mod remedies;
mod reports;
mod restoring;
mod rig;
mod serving;
mod settings;
mod terminal;
mod transcript_labels;
mod tray;
mod vault;
mod warm;
mod window;
mod work;
mod worktrees;
