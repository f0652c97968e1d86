//! A hosted agent behaves as it does in the user's terminal, with the same settings and bill.

pub(crate) mod billing;
pub(crate) mod claude_notices;
mod claude_settings;
mod codex_settings;
mod parity;
pub(crate) mod transcript_labels;
