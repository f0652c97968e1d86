//! Budgets and keep-warm.

pub(crate) mod budgets;
mod keep_warm;
