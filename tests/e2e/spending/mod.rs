//! Budgets and keep-warm.

pub(crate) mod budgets;
// These tests control the engine's clock, which only a debug build allows.
#[cfg(debug_assertions)]
mod keep_warm;
