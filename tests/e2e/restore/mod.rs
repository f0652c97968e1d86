//! Proving, restoring and repairing sessions, and the vault.

mod codex;
mod differential;
mod forgetting;
mod healthy;
pub(crate) mod homes;
mod moving;
mod refusals;
mod remedies;
mod terminal;
mod vault;
