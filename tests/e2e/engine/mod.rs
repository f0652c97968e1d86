//! The engine's socket, settings, log and subprocesses.

mod contract;
mod debug_log;
mod serving;
mod settings;
mod subprocesses;
