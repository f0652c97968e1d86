//! Hosted and external sessions: their turns, their processes and the pool.

mod activity;
mod background_work;
mod choices;
pub(crate) mod detached;
mod endings;
mod external;
mod hosting;
mod misbehaving;
mod pool;
mod prompts;
mod triage;
mod worktrees;
